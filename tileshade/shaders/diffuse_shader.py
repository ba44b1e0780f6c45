"""A matte surface, lit by every light and the ambient colour."""

from typing import Annotated

from tileshade import dsl
from tileshade.dsl import (
    COLOR,
    NORMAL,
    POSITION,
    SV_IS_FRONT_FACE,
    SV_POSITION,
    SV_TARGET,
    TEXCOORD0,
    float2,
    float3,
    float4,
    half3,
    half4,
    normalize,
)
from tileshade.scene.shader import Pass, Shader
from tileshade.shaderlib import (
    additional_light,
    additional_light_count,
    ambient_light,
    lambert,
    main_light,
    object_to_clip,
    object_to_world_normal,
)


@dsl.properties
class Diffuse:
    color: half4 = dsl.color(1, 1, 1, 1)
    base_map: dsl.Texture2D = dsl.texture("white")


@dsl.struct
class Varyings:
    position: Annotated[float4, SV_POSITION]
    normal: half3
    uv: float2
    color: float4


@dsl.vertex
def vert(
    position: Annotated[float3, POSITION],
    normal: Annotated[float3, NORMAL],
    uv: Annotated[float2, TEXCOORD0],
    color: Annotated[float4, COLOR],
) -> Varyings:
    return Varyings(object_to_clip(position), object_to_world_normal(normal), uv, color)


@dsl.fragment
def frag(v: Varyings, material: Diffuse, front: Annotated[bool, SV_IS_FRONT_FACE]) -> Annotated[float4, SV_TARGET]:
    normal = normalize(v.normal if front else -v.normal)
    light = float3(ambient_light() + lambert(normal, main_light()))
    for index in range(additional_light_count()):
        light += lambert(normal, additional_light(index))
    return material.color * material.base_map.sample(v.uv) * v.color * float4(light, 1)


diffuse = Shader(Pass(vert, frag))
diffuse_translucent = diffuse.with_state(blend="alpha", depth_write=False, order="depth")
