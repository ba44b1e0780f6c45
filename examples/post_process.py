"""A chain of passes that never leaves the device: draw in high dynamic range, blur what is bright, and combine."""

from typing import Annotated

import numpy as np

import tileshade as ts
from tileshade import dsl
from tileshade.dsl import SV_TARGET, exp, float2, float4
from tileshade.shaderlib import screen_size


@dsl.properties
class Step:
    source: dsl.Texture2D = dsl.texture("black")
    glow: dsl.Texture2D = dsl.texture("black")
    direction: float2 = float2(1, 0)


@dsl.fragment
def keep_bright(uv: float2, step: Step) -> Annotated[float4, SV_TARGET]:
    return dsl.max(step.source.sample(uv) - 1, 0)


@dsl.fragment
def blur(uv: float2, step: Step) -> Annotated[float4, SV_TARGET]:
    total = float4(0)
    for tap in range(-18, 19):
        total += float4(step.source.sample_level(uv + step.direction * tap / screen_size(), 0)) * exp(-tap * tap / 72)
    return total / 15


@dsl.fragment
def combine(uv: float2, step: Step) -> Annotated[float4, SV_TARGET]:
    light = step.source.sample(uv) + step.glow.sample(uv) * 0.7
    return 1 - exp(-light * (1 - dsl.dot(uv - 0.5, uv - 0.5)))


scene = ts.Scene(background=(0.03, 0.03, 0.06), ambient=(0.15, 0.15, 0.2))
scene.lights.append(ts.DirectionalLight(direction=(1, -2, -2), intensity=0.5))
scene.add(ts.Mesh.sphere(0.8), ts.Material(ts.shaders.standard, color=(0.4, 0.45, 0.6), roughness=0.3))
for turn, color in enumerate(np.array([(9, 0.6, 2), (0.4, 4, 9), (9, 4, 0.4)])):
    neon = ts.Material(ts.shaders.unlit, color=ts.linear(color))
    scene.add(ts.Mesh.torus(1.2 + 0.35 * turn, 0.025, 128), neon, ts.transform(rotation=(22, 0, 30 - 28 * turn)))
camera = ts.Camera.perspective(position=(0, 0, 6), target=(0, 0, 0), fov=28)

picture, ping, pong = ts.RenderTexture(640, 360), ts.RenderTexture(320, 180), ts.RenderTexture(320, 180)
blurring = ts.Shader.fullscreen(blur)
with ts.Renderer(640, 360, samples=4) as renderer:
    renderer.render_into(picture, scene, camera)
    renderer.fullscreen_into(ping, ts.Material(ts.Shader.fullscreen(keep_bright), source=picture))
    renderer.fullscreen_into(pong, ts.Material(blurring, source=ping, direction=(1, 0)))
    renderer.fullscreen_into(ping, ts.Material(blurring, source=pong, direction=(0, 1)))
    frame = renderer.fullscreen(ts.Material(ts.Shader.fullscreen(combine), source=picture, glow=ping))
frame.save("post_process.png")
