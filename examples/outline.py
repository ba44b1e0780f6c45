"""An outline in two passes: the object, and then its back faces, pushed outward by a fixed number of pixels."""

from typing import Annotated

import tileshade as ts
from tileshade import dsl
from tileshade.dsl import NORMAL, POSITION, SV_POSITION, SV_TARGET, float3, float4, half3, half4, normalize
from tileshade.shaderlib import main_light, object_to_clip, object_to_world_normal, screen_size


@dsl.properties
class Inked:
    color: half3 = dsl.color(1, 1, 1)
    ink: half4 = dsl.color(0, 0, 0)
    width: float = dsl.slider(4, low=0, high=20)  # in pixels


@dsl.struct
class Varyings:
    position: Annotated[float4, SV_POSITION]
    normal: float3


@dsl.vertex
def vert(position: Annotated[float3, POSITION], normal: Annotated[float3, NORMAL]) -> Varyings:
    return Varyings(object_to_clip(position), object_to_world_normal(normal))


@dsl.fragment
def frag(v: Varyings, p: Inked) -> Annotated[float4, SV_TARGET]:
    light = dsl.dot(normalize(v.normal), main_light().direction)
    edge = dsl.fwidth(light)
    return float4(p.color * dsl.lerp(0.45, 1, dsl.smoothstep(0.2 - edge, 0.2 + edge, light)), 1)


@dsl.vertex
def inflate(
    position: Annotated[float3, POSITION], normal: Annotated[float3, NORMAL], p: Inked
) -> Annotated[float4, SV_POSITION]:
    clip, beside = object_to_clip(position), object_to_clip(position + normal * 0.01)
    outward = normalize((beside.xy / beside.w - clip.xy / clip.w) * screen_size() + 1e-9)
    clip.xy += outward * (2 * p.width / screen_size()) * clip.w
    return clip


@dsl.fragment
def ink(p: Inked) -> Annotated[half4, SV_TARGET]:
    return p.ink


shader = ts.Shader(ts.Pass(vert, frag), ts.Pass(inflate, ink, cull="front"))
scene = ts.Scene(background=(1, 0.97, 0.9))
scene.lights.append(ts.DirectionalLight(direction=(1, -2, -1)))
scene.add(ts.Mesh.sphere(), ts.Material(shader, color=(1, 0.45, 0.3)), ts.transform((-1.6, 0, 0)))
scene.add(ts.Mesh.torus(1, 0.4), ts.Material(shader, color=(0.3, 0.75, 0.7)), ts.transform((1.3, 0, 0), (40, 0, 20)))

camera = ts.Camera.orthographic(position=(0, 0, 5), target=(0, 0, 0), height=3.6)
ts.render(scene, camera, size=(640, 360)).save("outline.png")
