"""A surface that burns away: `clip` against a noise texture, with a glowing rim."""

from typing import Annotated

import numpy as np

import tileshade as ts
from tileshade import dsl
from tileshade.dsl import NORMAL, POSITION, SV_IS_FRONT_FACE, SV_POSITION, SV_TARGET, float3, float4, half3
from tileshade.shaderlib import ambient_light, lambert, main_light, object_to_clip, object_to_world_normal


@dsl.properties
class Dissolve:
    color: half3 = dsl.color(0.35, 0.55, 0.85)
    ember: half3 = dsl.color(ts.linear(4, 0.9, 0.1))
    noise: dsl.Texture3D[float4] = dsl.texture("white", data=True)
    amount: float = dsl.slider(0.5, low=0, high=1)


@dsl.struct
class Varyings:
    position: Annotated[float4, SV_POSITION]
    place: float3
    normal: float3


@dsl.vertex
def vert(position: Annotated[float3, POSITION], normal: Annotated[float3, NORMAL]) -> Varyings:
    return Varyings(object_to_clip(position), position, object_to_world_normal(normal))


@dsl.fragment
def frag(v: Varyings, p: Dissolve, front: Annotated[bool, SV_IS_FRONT_FACE]) -> Annotated[float4, SV_TARGET]:
    noise = 0.7 * p.noise.sample(v.place * 0.2).r + 0.3 * p.noise.sample(v.place * 0.7).r
    left = noise - p.amount
    dsl.clip(left)
    light = ambient_light() + lambert(dsl.normalize(v.normal if front else -v.normal), main_light())
    return float4(dsl.lerp(p.ember, p.color * light * (1.0 if front else 0.3), dsl.smoothstep(0, 0.04, left)), 1)


shader = ts.Shader(ts.Pass(vert, frag, cull="off"))
noise = ts.Texture(np.random.default_rng(1).random((16, 16, 16)), filter="bilinear", shape="volume")
scene = ts.Scene(background=(0.08, 0.08, 0.1), ambient=(0.3, 0.3, 0.35))
scene.lights.append(ts.DirectionalLight(direction=(1, -2, -2)))
poses = [ts.transform((x, 0, 0)) for x in (-2.2, 0, 2.2)]
scene.add_instances(ts.Mesh.sphere(), ts.Material(shader, noise=noise), poses, amount=[0.35, 0.48, 0.6])

camera = ts.Camera.perspective(position=(0, 1, 10), target=(0, 0, 0), fov=22)
ts.render(scene, camera, size=(640, 360)).save("dissolve.png")
