"""Two glowing panels light a room through lightmaps. The scene has no lights at all."""

import tileshade as ts
from tileshade import dsl

scene, white = ts.Scene(background=(0, 0, 0), ambient=(0.08, 0.08, 0.08)), ts.Material(ts.shaders.diffuse)
square, ball = ts.Mesh.plane(), ts.Mesh.sphere(0.6)
for mesh in (square, ball):
    mesh.update(attributes={dsl.TEXCOORD1: mesh.uvs})
lit = [
    scene.add(square, white, ts.transform(scale=8)),
    scene.add(square, white, ts.transform((0, 2, -1.5), (90, 0, 0), (8, 1, 4))),
    scene.add(ball, white, ts.transform((0, 0.6, 0))),
]
for side, glow in [(-1, ts.linear(9, 3, 0.6)), (1, ts.linear(0.8, 3.5, 9))]:
    panel = ts.Material(ts.shaders.standard, color=(0, 0, 0), emission=glow)
    scene.add(square, panel, ts.transform((2.4 * side, 1.3, 0), (0, 0, 110 * side), (1.2, 1, 0.9)))
for node in lit:
    node.lightmap = ts.bake_lightmap(scene, node, size=96, emission_samples=32)

camera = ts.Camera.perspective(position=(0, 2, 6), target=(0, 0.7, 0), fov=33)
ts.render(scene, camera, size=(640, 360)).save("lightmap.png")
