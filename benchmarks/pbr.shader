// The twin of `pbr_frag` in shaders.py, with as many passes as a shader for URP has.
Shader "Benchmarks/PBR"
{
    Properties
    {
        [MainTexture] base_map ("Albedo", 2D) = "white" {}
        [Normal] normal_map ("Normals", 2D) = "bump" {}
        [Normal] surface_map ("Occlusion, roughness and metal", 2D) = "white" {}
        _Position0 ("First light", Vector) = (6, 6, 8, 0)
        _Position1 ("Second light", Vector) = (-7, 2, 7, 0)
        _Position2 ("Third light", Vector) = (0, -7, 7, 0)
        _Position3 ("Fourth light", Vector) = (1, 8, -2, 0)
        _Radiance0 ("Its radiance", Vector) = (220, 200, 170, 0)
        _Radiance1 ("Its radiance", Vector) = (50, 70, 110, 0)
        _Radiance2 ("Its radiance", Vector) = (60, 35, 25, 0)
        _Radiance3 ("Its radiance", Vector) = (90, 90, 90, 0)
    }

    HLSLINCLUDE
    #include "Packages/com.unity.render-pipelines.universal/ShaderLibrary/Core.hlsl"

    TEXTURE2D_FLOAT(base_map);
    TEXTURE2D_FLOAT(normal_map);
    TEXTURE2D_FLOAT(surface_map);
    SAMPLER(sampler_base_map);

    CBUFFER_START(UnityPerMaterial)
        float4 _Position0;
        float4 _Position1;
        float4 _Position2;
        float4 _Position3;
        float4 _Radiance0;
        float4 _Radiance1;
        float4 _Radiance2;
        float4 _Radiance3;
    CBUFFER_END

    struct Attributes
    {
        float4 positionOS : POSITION;
        float3 normalOS : NORMAL;
        float4 tangentOS : TANGENT;
        float2 uv : TEXCOORD0;
        UNITY_VERTEX_INPUT_INSTANCE_ID
    };
    ENDHLSL

    SubShader
    {
        Tags { "RenderType" = "Opaque" "RenderPipeline" = "UniversalPipeline" }

        Pass
        {
            Name "Forward"
            Tags { "LightMode" = "UniversalForward" }

            HLSLPROGRAM
            #pragma vertex Vertex
            #pragma fragment Fragment

            struct Varyings
            {
                float4 positionCS : SV_POSITION;
                float3 positionWS : TEXCOORD0;
                float3 normalWS : TEXCOORD1;
                float4 tangentWS : TEXCOORD2;
                float2 uv : TEXCOORD3;
            };

            struct Point
            {
                float3 position;
                float3 normal;
                float3 view;
                float3 diffuse;
                float3 f0;
                float a2;
                float nDotV;
            };

            Varyings Vertex(Attributes input)
            {
                Varyings output;
                UNITY_SETUP_INSTANCE_ID(input);
                output.positionWS = TransformObjectToWorld(input.positionOS.xyz);
                output.positionCS = TransformWorldToHClip(output.positionWS);
                output.normalWS = TransformObjectToWorldNormal(input.normalOS);
                output.tangentWS.xyz = TransformObjectToWorldDir(input.tangentOS.xyz);
                output.tangentWS.w = input.tangentOS.w * GetOddNegativeScale();
                output.uv = input.uv;
                return output;
            }

            float Distribution(float nDotH, float a2)
            {
                float spread = nDotH * nDotH * (a2 - 1) + 1;
                return a2 / (PI * spread * spread);
            }

            float Visibility(float nDotL, float nDotV, float a2)
            {
                float seen = nDotL * sqrt(nDotV * nDotV * (1 - a2) + a2);
                float lit = nDotV * sqrt(nDotL * nDotL * (1 - a2) + a2);
                return 0.5 / (seen + lit);
            }

            float3 Fresnel(float3 f0, float cosine)
            {
                return f0 + (1 - f0) * pow(1 - cosine, 5);
            }

            float3 Shade(Point p, float3 position, float3 radiance)
            {
                float3 offset = position - p.position;
                float falloff = 1 / dot(offset, offset);
                float3 light = offset * sqrt(falloff);
                float3 halfway = (p.view + light) * rsqrt(dot(p.view + light, p.view + light));
                float nDotL = saturate(dot(p.normal, light));
                float d = Distribution(saturate(dot(p.normal, halfway)), p.a2);
                float v = Visibility(nDotL, p.nDotV, p.a2);
                float3 f = Fresnel(p.f0, saturate(dot(p.view, halfway)));
                return (p.diffuse * (1 - f) + f * (d * v)) * radiance * (falloff * nDotL);
            }

            float3 BumpedNormal(Varyings input)
            {
                float3 bump = SAMPLE_TEXTURE2D(normal_map, sampler_base_map, input.uv).xyz * 2 - 1;
                float3 bitangent = cross(input.normalWS, input.tangentWS.xyz) * input.tangentWS.w;
                return normalize(bump.x * input.tangentWS.xyz + bump.y * bitangent + bump.z * input.normalWS);
            }

            float4 Fragment(Varyings input) : SV_Target
            {
                float3 albedo = SAMPLE_TEXTURE2D(base_map, sampler_base_map, input.uv).rgb;
                float3 surface = SAMPLE_TEXTURE2D(surface_map, sampler_base_map, input.uv).rgb;

                Point p;
                p.position = input.positionWS;
                p.normal = BumpedNormal(input);
                p.view = normalize(_WorldSpaceCameraPos - input.positionWS);
                p.nDotV = abs(dot(p.normal, p.view)) + 1e-5;
                p.f0 = lerp(0.04, albedo, surface.b);
                p.diffuse = albedo * ((1 - surface.b) / PI);
                p.a2 = pow(surface.g, 4);

                float3 color = albedo * (0.03 * surface.r);
                color += Shade(p, _Position0.xyz, _Radiance0.rgb);
                color += Shade(p, _Position1.xyz, _Radiance1.rgb);
                color += Shade(p, _Position2.xyz, _Radiance2.rgb);
                color += Shade(p, _Position3.xyz, _Radiance3.rgb);
                return float4(color, 1);
            }
            ENDHLSL
        }

        Pass
        {
            Name "ShadowCaster"
            Tags { "LightMode" = "ShadowCaster" }
            ColorMask 0

            HLSLPROGRAM
            #pragma vertex ShadowVertex
            #pragma fragment ShadowFragment

            float4 ShadowVertex(Attributes input) : SV_POSITION
            {
                float3 position = TransformObjectToWorld(input.positionOS.xyz);
                float3 normal = TransformObjectToWorldNormal(input.normalOS);
                return TransformWorldToHClip(ApplyShadowBias(position, normal, _MainLightPosition.xyz));
            }

            half4 ShadowFragment() : SV_Target
            {
                return 0;
            }
            ENDHLSL
        }

        Pass
        {
            Name "DepthOnly"
            Tags { "LightMode" = "DepthOnly" }
            ColorMask 0

            HLSLPROGRAM
            #pragma vertex DepthVertex
            #pragma fragment DepthFragment

            float4 DepthVertex(Attributes input) : SV_POSITION
            {
                return TransformObjectToHClip(input.positionOS.xyz);
            }

            half4 DepthFragment() : SV_Target
            {
                return 0;
            }
            ENDHLSL
        }
    }
}
