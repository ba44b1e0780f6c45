"""A colour, times a texture, times the mesh's colours. Lights play no part."""

from typing import Annotated

from tileshade import dsl
from tileshade.dsl import COLOR, POSITION, SV_POSITION, SV_TARGET, TEXCOORD0, float2, float3, float4
from tileshade.scene.shader import Pass, Shader
from tileshade.shaderlib import object_to_clip


@dsl.properties
class Unlit:
    """In float, so that a colour comes back exactly as it went in."""

    color: float4 = dsl.color(1, 1, 1, 1)
    base_map: dsl.Texture2D[float4] = dsl.texture("white")
    cutout: bool = dsl.keyword(False)  # discards where alpha is below the cutoff
    cutoff: float = dsl.slider(0.5, low=0, high=1)


@dsl.struct
class Varyings:
    position: Annotated[float4, SV_POSITION]
    uv: float2
    color: float4


@dsl.vertex
def vert(
    position: Annotated[float3, POSITION], uv: Annotated[float2, TEXCOORD0], color: Annotated[float4, COLOR]
) -> Varyings:
    return Varyings(object_to_clip(position), uv, color)


@dsl.fragment
def frag(v: Varyings, material: Unlit) -> Annotated[float4, SV_TARGET]:
    color = material.color * material.base_map.sample(v.uv) * v.color
    if material.cutout:
        dsl.clip(color.a - material.cutoff)
    return color


unlit = Shader(Pass(vert, frag))
unlit_translucent = unlit.with_state(blend="alpha", depth_write=False, order="depth")
