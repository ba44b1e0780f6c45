"""Panes and a ring that pass through one another. Translucent shaders sort every pixel, so no order is needed."""

import tileshade as ts
from tileshade.shaders import standard_translucent, unlit_translucent

scene = ts.Scene(background=(1, 1, 1), ambient=(0.6, 0.6, 0.6))
scene.lights.append(ts.DirectionalLight(direction=(1, -2, -2)))
pane = unlit_translucent.with_state(cull="off")
for color, rotation in [((1, 0.1, 0.1), (0, 0, 0)), ((0.1, 0.8, 0.2), (90, 0, 0)), ((0.1, 0.3, 1), (0, 0, 90))]:
    scene.add(ts.Mesh.plane(2), ts.Material(pane, color=(*color, 0.6)), ts.transform(rotation=rotation))
ring = ts.Material(standard_translucent.with_state(cull="off"), color=(1, 0.7, 0.1, 0.5), roughness=0.25)
scene.add(ts.Mesh.torus(1.15, 0.12), ring, ts.transform(rotation=(14, 0, 16)))

camera = ts.Camera.perspective(position=(3, 2.4, 4.4), target=(0, 0, 0), fov=27)
ts.render(scene, camera, size=(640, 360)).save("glass.png")
