"""A moon, a lamp, and a spot light with a cookie, each with its shadows, in fog."""

import numpy as np

import tileshade as ts

night = (0.04, 0.05, 0.1)
scene, stone = ts.Scene(background=night, ambient=(0.1, 0.1, 0.14)), ts.Material(ts.shaders.standard, roughness=0.6)
scene.add(ts.Mesh.plane(100), stone)
ring = [ts.transform((1.3 * np.sin(angle) - 1.8, 0.6, 1.3 * np.cos(angle))) for angle in np.arange(7) * 2 * np.pi / 7]
scene.add_instances(ts.Mesh.box((0.22, 1.2, 0.22)), stone, ring)
scene.add(ts.Mesh.torus(0.5, 0.17), stone, ts.transform((2.2, 0.67, 0.3), (90, 20, 0)))
bulb = scene.add(
    ts.Mesh.sphere(0.08), ts.Material(ts.shaders.unlit, color=ts.linear(30, 15, 5)), ts.transform((-1.8, 0.8, 0))
)
bulb.cast_shadows = False

panes = ts.Texture(np.outer(*[np.arange(128) % 32 > 4] * 2))
scene.lights += [
    ts.DirectionalLight(direction=(-1, -1, 1), color=(0.5, 0.6, 1), intensity=0.15, shadows=True),
    ts.PointLight((-1.8, 0.8, 0), color=(1, 0.65, 0.35), intensity=2, range=6, shadows=True),
    ts.SpotLight((3, 4, -2), (0.5, 1, 0.7), 18, shadows=True, direction=(-0.9, -4, 2.8), angles=(35, 42), cookie=panes),
]
scene.fog, scene.effects = ts.Fog("squared", night, density=0.06), ts.Effects(tone_map="neutral", bloom=0.5)

camera = ts.Camera.perspective(position=(0, 3.6, 7), target=(0, 0.2, 0), fov=35)
ts.render(scene, camera, size=(640, 360)).save("lights.png")
