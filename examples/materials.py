"""Twelve of the built-in shaders, under the studio environment."""

from typing import Any

import numpy as np

import tileshade as ts
from tileshade import shaders

x, y = np.meshgrid(*[np.linspace(0, 2 * np.pi, 64, endpoint=False)] * 2)
height = np.clip(np.cos(x) + np.cos(y) + 0.5, 0, 1)  # studs
down, across = np.gradient(height * 4)
normals = np.dstack([-across, down, np.ones_like(height)])
bumps: dict[str, Any] = {"normal_map_tiling": (16, 8), "color": (0.85, 0.45, 0.25)}
bumps["normal_map"] = ts.Texture(normals / np.linalg.norm(normals, axis=2, keepdims=True) / 2 + 0.5)
raised: dict[str, Any] = {"height_map": ts.Texture(height), "height_map_tiling": (16, 8), "height": 0.01}
materials = [
    ts.Material(shaders.unlit, color=(0.9, 0.3, 0.3)),
    ts.Material(shaders.vertex_lit, color=(0.9, 0.6, 0.2), specular=(0.8, 0.8, 0.8)),
    ts.Material(shaders.diffuse, color=(0.4, 0.7, 0.3)),
    ts.Material(shaders.specular, color=(0.2, 0.5, 0.8), specular=(0.9, 0.9, 0.9)),
    ts.Material(shaders.normal_mapped, **bumps),
    ts.Material(shaders.parallax_specular, **bumps, **raised, specular=(0.8, 0.8, 0.8)),
    ts.Material(shaders.toon, color=(0.95, 0.45, 0.65)),
    ts.Material(shaders.rim_light, color=(0.1, 0.1, 0.25)),
    ts.Material(shaders.standard, color=(1, 0.8, 0.4), metallic=1, roughness=0.1),
    ts.Material(shaders.standard, color=(0.7, 0.1, 0.1), roughness=0.2),
    ts.Material(shaders.standard_mobile, color=(0.9, 0.9, 0.9), metallic=1, roughness=0.45),
    ts.Material(shaders.standard_glass, color=(0.3, 0.8, 0.7, 0.25), roughness=0.05),
]

scene, ball = ts.Scene(background=(0.25, 0.25, 0.28)), ts.Mesh.sphere(0.48)
scene.environment = ts.Environment.studio(0.6)
scene.lights.append(ts.DirectionalLight(direction=(0.6, -0.55, -0.6), intensity=0.6))
for index, material in enumerate(materials):
    scene.add(ball, material, ts.transform((1.2 * (index % 4) - 1.8, 1.1 - 1.1 * (index // 4), 0)))

camera = ts.Camera.orthographic(position=(0, 0, 5), target=(0, 0, 0), height=3.6)
ts.render(scene, camera, size=(640, 360)).save("materials.png")
