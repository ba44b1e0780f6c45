"""The shader of the random scenes. `glsl/conformance.*` is its twin."""

from typing import Annotated

from tileshade import dsl
from tileshade.dsl import COLOR, FLAT, NOPERSPECTIVE, SV_POSITION, TEXCOORD0, float2, float4, frac, uint4


@dsl.properties
class Look:
    image: dsl.Texture2D[float4] = dsl.texture("white")
    discards: bool = dsl.keyword(False)


@dsl.struct
class Varyings:
    position: Annotated[float4, SV_POSITION]
    color: float4
    flat_color: Annotated[float4, FLAT]
    screen_color: Annotated[float4, NOPERSPECTIVE]
    uv: float2


@dsl.struct
class Targets:
    textured: Annotated[float4, dsl.SV_TARGET0]
    by_face: Annotated[float4, dsl.SV_TARGET1]
    ids: Annotated[uint4, dsl.SV_TARGET2]
    screen: Annotated[float4, dsl.SV_TARGET3]
    reversed: Annotated[float4, dsl.SV_TARGET4]
    wide: Annotated[float4, dsl.SV_TARGET5]
    depth: Annotated[float4, dsl.SV_TARGET6]
    pixel: Annotated[float4, dsl.SV_TARGET7]


@dsl.struct
class WithDepth:
    targets: Targets
    depth: Annotated[float, dsl.SV_DEPTH]


Front = Annotated[bool, dsl.SV_IS_FRONT_FACE]
Primitive = Annotated[int, dsl.SV_PRIMITIVE_ID]


@dsl.vertex
def vert(clip: float4, color: Annotated[float4, COLOR], uv: Annotated[float2, TEXCOORD0]) -> Varyings:
    return Varyings(clip, color, color, color, uv)


@dsl.fragment
def frag(v: Varyings, look: Look, front: Front, primitive: Primitive) -> Targets:
    textured = v.color * look.image.sample(v.uv)
    if look.discards:
        dsl.clip(v.color.r + v.color.g - 0.9)
    return Targets(
        textured,
        v.color if front else v.flat_color,
        uint4(primitive + 1, 4_000_000_000, v.position.xy),
        v.screen_color,
        v.color.abgr,
        v.color * 3 - 1,
        float4(v.position.z, 0, 1, 0.5),
        float4(frac(v.position.xy / 64), 0.25, 0.75),
    )


@dsl.fragment
def frag_with_depth(v: Varyings, look: Look, front: Front, primitive: Primitive) -> WithDepth:
    return WithDepth(frag(v, look, front, primitive), v.color.b * 0.5 + 0.25)
