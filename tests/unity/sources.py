"""Frames for small Unity shaders, in each of the three families."""

import numpy as np

import tileshade as ts
from tests.support import draw, from_above, ground_points

PIXELS = 16
X, _, Z = ground_points(PIXELS).transpose(2, 0, 1)
U, V = X / 4 + 0.5, 0.5 - Z / 4  # Unity's, on the ground from above: v runs up the picture
GROUND = ts.Mesh.plane(4.0)
UNIVERSAL = '#include "Packages/com.unity.render-pipelines.universal/ShaderLibrary/Lighting.hlsl"'


def shader(subshader, properties="", ending=""):
    return f'Shader "Test/Own" {{\nProperties {{ {properties} }}\nSubShader {{\n{subshader}\n}}\n{ending}\n}}\n'


def cg(code, state=""):
    return f'Pass {{ {state}\nCGPROGRAM\n#pragma vertex vert\n#pragma fragment frag\n#include "UnityCG.cginc"\n{code}\nENDCG\n}}'


def fragment(body, before="", state=""):
    """A pass whose fragment function has `i.uv`, `i.world` and `i.normal`."""
    code = f"""{before}
    struct v2f {{ float4 pos : SV_POSITION; float2 uv : TEXCOORD0; float3 world : TEXCOORD1; float3 normal : NORMAL; }};
    v2f vert(appdata_base v) {{
        v2f o;
        o.pos = UnityObjectToClipPos(v.vertex);
        o.uv = v.texcoord;
        o.world = mul(unity_ObjectToWorld, v.vertex);
        o.normal = UnityObjectToWorldNormal(v.normal);
        return o;
    }}
    float4 frag(v2f i) : SV_Target {{
        {body}
    }}"""
    return cg(code, state)


def surface(options, code):
    return f"CGPROGRAM\n#pragma surface surf {options}\n{code}\nENDCG"


def universal(body, before=""):
    return f"""Tags {{ "RenderPipeline" = "UniversalPipeline" }}
    Pass {{ Tags {{ "LightMode" = "UniversalForward" }}
    HLSLPROGRAM
    #pragma vertex Vertex
    #pragma fragment Fragment
    #pragma multi_compile _ _MAIN_LIGHT_SHADOWS _MAIN_LIGHT_SHADOWS_CASCADE
    #pragma multi_compile _ _ADDITIONAL_LIGHTS_VERTEX _ADDITIONAL_LIGHTS
    {UNIVERSAL}
    {before}
    struct Attributes {{ float4 positionOS : POSITION; float3 normalOS : NORMAL; float2 uv : TEXCOORD0; UNITY_VERTEX_INPUT_INSTANCE_ID }};
    struct Varyings {{ float4 positionCS : SV_POSITION; float3 positionWS : TEXCOORD1; float3 normalWS : TEXCOORD2; float2 uv : TEXCOORD0; }};
    Varyings Vertex(Attributes IN) {{
        Varyings OUT = (Varyings)0;
        VertexPositionInputs inputs = GetVertexPositionInputs(IN.positionOS.xyz);
        OUT.positionCS = inputs.positionCS;
        OUT.positionWS = inputs.positionWS;
        OUT.normalWS = TransformObjectToWorldNormal(IN.normalOS);
        OUT.uv = IN.uv;
        return OUT;
    }}
    half4 Fragment(Varyings IN) : SV_Target {{ {body} }}
    ENDHLSL
    }}"""


def load(folder, text, name="own.shader"):
    (folder / name).write_text(text, encoding="utf-8")
    return ts.load_shader(folder / name)


def ground(loaded, *lights, transform=None, **values):
    scene = ts.Scene()
    scene.add(GROUND, ts.Material(loaded, **values), transform)
    scene.lights += lights
    return scene


def seen(scene, pixels=PIXELS, camera=None):
    return draw(scene, (pixels, pixels), "hdr", camera=camera or from_above(), half="float").hdr


def channels(*parts):
    return np.dstack(np.broadcast_arrays(X, *parts)[1:])
