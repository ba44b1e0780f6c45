"""The metallic-roughness model of glTF, with its maps and channels."""

from typing import Annotated

from tileshade import dsl
from tileshade.dsl import (
    COLOR,
    NORMAL,
    POSITION,
    SV_IS_FRONT_FACE,
    SV_POSITION,
    SV_TARGET,
    TANGENT,
    TEXCOORD0,
    dot,
    float2,
    float3,
    float4,
    half,
    half3,
    half4,
    lerp,
    normalize,
    saturate,
)
from tileshade.scene.shader import Pass, Shader
from tileshade.shaderlib import (
    additional_light,
    additional_light_count,
    ambient_brdf,
    ambient_light,
    main_light,
    object_to_clip,
    object_to_world,
    object_to_world_normal,
    object_to_world_tangent,
    standard_brdf,
    tangent_to_world,
    unpack_normal,
    view_direction,
)


@dsl.properties
class Standard:
    color: half4 = dsl.color(1, 1, 1, 1)
    base_map: dsl.Texture2D = dsl.texture("white")
    metallic: half = dsl.slider(0, low=0, high=1)
    roughness: half = dsl.slider(0.5, low=0, high=1)
    metallic_roughness_map: dsl.Texture2D = dsl.texture("white", data=True)  # roughness in green, metallic in blue
    normal_map: dsl.Texture2D = dsl.texture("bump")
    normal_scale: half = dsl.slider(1, low=0, high=2)
    occlusion_map: dsl.Texture2D = dsl.texture("white", data=True)  # in red
    occlusion_strength: half = dsl.slider(1, low=0, high=1)
    emission: half3 = dsl.color(0, 0, 0)
    emission_map: dsl.Texture2D = dsl.texture("white")
    cutout: bool = dsl.keyword(False)  # discards where alpha is below the cutoff
    cutoff: float = dsl.slider(0.5, low=0, high=1)


@dsl.struct
class Varyings:
    position: Annotated[float4, SV_POSITION]
    world_position: float3
    normal: float3
    tangent: float4
    uv: float2
    color: float4


@dsl.vertex
def vert(
    position: Annotated[float3, POSITION],
    normal: Annotated[float3, NORMAL],
    tangent: Annotated[float4, TANGENT],
    uv: Annotated[float2, TEXCOORD0],
    color: Annotated[float4, COLOR],
) -> Varyings:
    return Varyings(
        object_to_clip(position),
        object_to_world(position),
        object_to_world_normal(normal),
        object_to_world_tangent(tangent),
        uv,
        color,
    )


@dsl.fragment
def frag(v: Varyings, material: Standard, front: Annotated[bool, SV_IS_FRONT_FACE]) -> Annotated[float4, SV_TARGET]:
    base = material.color * material.base_map.sample(v.uv) * half4(v.color)
    if material.cutout:
        dsl.clip(base.a - material.cutoff)
    packed = material.metallic_roughness_map.sample(v.uv)
    metallic, roughness = saturate(material.metallic * packed.b), saturate(material.roughness * packed.g)
    normal = v.normal
    if material.normal_map.is_set:
        bent = unpack_normal(material.normal_map.sample(v.uv), material.normal_scale)
        normal = tangent_to_world(bent, v.normal, v.tangent)
    normal = normalize(normal if front else -normal)
    view = view_direction(v.world_position)

    light = standard_brdf(base.rgb, metallic, roughness, normal, view, main_light())
    for index in range(additional_light_count()):
        light += standard_brdf(base.rgb, metallic, roughness, normal, view, additional_light(index))
    occlusion = lerp(1, material.occlusion_map.sample(v.uv).r, material.occlusion_strength)
    light += ambient_light() * occlusion * ambient_brdf(base.rgb, metallic, roughness, abs(dot(normal, view)))
    return float4(light + material.emission * material.emission_map.sample(v.uv).rgb, base.a)


standard = Shader(Pass(vert, frag))
standard_translucent = standard.with_state(blend="alpha", depth_write=False, order="depth")
