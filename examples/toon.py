from typing import Annotated

import tileshade as ts
from tileshade import dsl
from tileshade.dsl import (
    NORMAL,
    POSITION,
    SV_POSITION,
    SV_TARGET,
    TEXCOORD0,
    dot,
    float2,
    float3,
    float4,
    floor,
    half,
    half3,
    half4,
    normalize,
    saturate,
)
from tileshade.shaderlib import main_light, object_to_clip, object_to_world_normal


@dsl.properties
class Toon:
    color: half4 = dsl.color(1, 1, 1, 1)
    base_map: dsl.Texture2D = dsl.texture("white")
    bands: half = dsl.slider(3, low=1, high=8)
    textured: bool = dsl.keyword(True)


@dsl.struct
class Varyings:
    position: Annotated[float4, SV_POSITION]
    normal: half3
    uv: float2


@dsl.function
def banded(light: half, bands: half) -> half:
    return floor(saturate(light) * bands + 0.5) / bands


@dsl.vertex
def vert(
    position: Annotated[float3, POSITION],
    normal: Annotated[float3, NORMAL],
    uv: Annotated[float2, TEXCOORD0],
) -> Varyings:
    return Varyings(object_to_clip(position), half3(object_to_world_normal(normal)), uv)


@dsl.fragment
def frag(v: Varyings, toon: Toon) -> Annotated[half4, SV_TARGET]:
    color = toon.color
    if toon.textured:
        color *= toon.base_map.sample(v.uv)
    color.rgb *= banded(dot(normalize(v.normal), main_light().direction), toon.bands)
    return color


shader = ts.Shader(ts.Pass(vert, frag, cull="back"))
scene = ts.Scene(background=(0, 0, 0, 0))
node = scene.add(ts.Mesh.sphere(), ts.Material(shader, color=(1, 0.5, 0.2, 1)))
scene.lights.append(ts.DirectionalLight(direction=(-1, -2, -1)))
camera = ts.Camera.perspective(position=(0, 0, 3), target=(0, 0, 0), fov=60)

with ts.Renderer(1280, 720) as renderer:
    frame = renderer.render(scene, camera, outputs=("color", "depth", "object_id"))
frame.save("toon.png")

assert banded(0.6, 2) == 0.5  # the same function, run by Python
