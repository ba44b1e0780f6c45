"""A stencil portal: an invisible disc marks its pixels, and another world is drawn only there."""

import numpy as np

import tileshade as ts
from tileshade.shaders import diffuse, unlit

window = unlit.with_state(color_mask="", depth_write=False, stencil=ts.Stencil(1, passed="replace"))
inside, outside = ts.Stencil(1, "equal"), ts.Stencil(1, "notequal")
scene = ts.Scene(background=(0.72, 0.82, 0.92), ambient=(0.5, 0.5, 0.55))
scene.lights.append(ts.DirectionalLight(direction=(1, -2, -2), intensity=0.8))

# What stands in front of the window comes first, so that it keeps its pixels unmarked.
upright = ts.transform((0, 1.3, 0), (90, 0, 0))
scene.add(ts.Mesh.torus(1.2, 0.1), ts.Material(diffuse, color=(0.95, 0.75, 0.3)), upright)
scene.add(ts.Mesh.box(0.7), ts.Material(diffuse, color=(0.9, 0.35, 0.3)), ts.transform((-0.3, 0.35, 1.5), (0, 10, 0)))
scene.add(ts.Mesh.sphere(1.2), ts.Material(window), upright @ ts.transform(scale=(1, 0.001, 1)))

checks = ts.Texture(np.array([[255, 215], [215, 255]], np.uint8).repeat(8, 0).repeat(8, 1))
ground = ts.Mesh.plane(60)
ground.uvs = ground.uvs * 30
scene.add(ground, ts.Material(diffuse.with_state(stencil=outside), color=(0.6, 0.75, 0.55), base_map=checks))

space = unlit.with_state(stencil=inside, cull="off", point_size=2)
stars = np.random.default_rng(2).normal(size=(9000, 3))
scene.add(ts.Mesh.sphere(40), ts.Material(space, color=(0.05, 0.03, 0.15)))
scene.add(ts.Mesh.points(30 * stars / np.linalg.norm(stars, axis=1, keepdims=True)), ts.Material(space))
planet, lit = ts.transform((-1.9, 1.1, -6), (20, 0, -20)), diffuse.with_state(stencil=inside)
scene.add(ts.Mesh.sphere(), ts.Material(lit, color=(0.9, 0.55, 0.75)), planet)
scene.add(ts.Mesh.torus(1.7, 0.3), ts.Material(lit, color=(0.9, 0.85, 0.7)), planet @ ts.transform(scale=(1, 0.05, 1)))

camera = ts.Camera.perspective(position=(2, 1.7, 5), target=(0, 1.15, 0), fov=36)
ts.render(scene, camera, size=(640, 360)).save("portal.png")
