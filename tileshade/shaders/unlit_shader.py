"""A colour, times a texture, times the mesh's colours. Lights play no part."""

from typing import Annotated

from tileshade import dsl
from tileshade.dsl import COLOR, POSITION, SV_POSITION, SV_TARGET, TEXCOORD0, float2, float3, float4
from tileshade.scene.passes import Pass
from tileshade.scene.shader import Shader
from tileshade.shaderlib import apply_fog, object_to_clip, object_to_world, soft_particle
from tileshade.shaders.surface import SEE_THROUGH


@dsl.properties
class Unlit:
    """In float, so that a colour comes back exactly as it went in."""

    color: float4 = dsl.color(1, 1, 1, 1, main=True)
    base_map: dsl.Texture2D[float4] = dsl.texture("white", main=True)
    cutout: bool = dsl.keyword(False)  # discards where alpha is below the cutoff
    cutoff: float = dsl.slider(0.5, low=0, high=1)
    softness: float = dsl.slider(0.5, low=0, high=5)  # a particle fades over this distance to what lies behind


@dsl.struct
class Varyings:
    position: Annotated[float4, SV_POSITION]
    world_position: float3
    uv: float2
    color: float4


@dsl.vertex
def vert(
    position: Annotated[float3, POSITION], uv: Annotated[float2, TEXCOORD0], color: Annotated[float4, COLOR]
) -> Varyings:
    return Varyings(object_to_clip(position), object_to_world(position), uv, color)


@dsl.fragment
def frag(v: Varyings, material: Unlit) -> Annotated[float4, SV_TARGET]:
    color = material.color * material.base_map.sample(v.uv) * v.color
    if material.cutout:
        dsl.clip(color.a - material.cutoff)
    return float4(apply_fog(color.rgb, v.world_position), color.a)


@dsl.fragment
def soft_frag(v: Varyings, material: Unlit) -> Annotated[float4, SV_TARGET]:
    return frag(v, material) * float4(1, 1, 1, soft_particle(v.position, max(material.softness, 1e-30)))


unlit = Shader(Pass(vert, frag), tags={"render_type": "opaque"})
unlit_translucent = unlit.with_state(blend="alpha", **SEE_THROUGH)
particle = Shader(Pass(vert, soft_frag, cull="off"), name="Particle").with_state(blend="alpha", **SEE_THROUGH)
