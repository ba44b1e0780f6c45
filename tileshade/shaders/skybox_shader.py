"""For `scene.skybox`: the scene's environment, or a cube map of its own."""

from typing import Annotated

from tileshade import dsl
from tileshade.dsl import POSITION, SV_POSITION, SV_TARGET, float2, float3, float3x3, float4, half, half3, normalize
from tileshade.scene.passes import Pass
from tileshade.scene.shader import Shader
from tileshade.shaderlib import VIEW, reflected_light, screen_to_view


@dsl.properties
class Skybox:
    color: half3 = dsl.color(1, 1, 1, main=True)
    cube_map: dsl.TextureCube = dsl.texture("white")
    blur: half = dsl.slider(0, low=0, high=1)  # of the environment, as a roughness


@dsl.struct
class Varyings:
    position: Annotated[float4, SV_POSITION]
    direction: float3


@dsl.vertex
def vert(corner: Annotated[float2, POSITION]) -> Varyings:
    uv = corner * float2(0.5, -0.5) + 0.5
    ray = screen_to_view(uv, 1) - screen_to_view(uv, 0)
    return Varyings(float4(corner, 0, 1), float3x3(VIEW.value.view_to_world) @ ray)


@dsl.fragment
def frag(v: Varyings, p: Skybox) -> Annotated[float4, SV_TARGET]:
    sky = p.cube_map.sample(v.direction).rgb if p.cube_map.is_set else reflected_light(normalize(v.direction), p.blur)
    return float4(p.color * sky, 1)


skybox = Shader(Pass(vert, frag, cull="off", depth_write=False), queue="background", tags={"render_type": "background"})
