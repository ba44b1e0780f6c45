"""The scene of `tileshade demo`: a golden knot among spheres."""

from __future__ import annotations

import colorsys
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tileshade as ts
from tileshade import dsl
from tileshade.dsl import frac, fwidth, half3, saturate
from tileshade.shaderlib import Surface, SurfaceInput

_BALL_RADIUS, _BALL_COUNT, _KNOT_HEIGHT = 0.4, 12, 1.45
_HORIZON = (0.74, 0.77, 0.82)


@dsl.surface
def tiles(i: SurfaceInput) -> Surface:
    cell = i.world_position.xz * 1.25
    lines = saturate((0.012 - abs(frac(cell + 0.5) - 0.5)) / fwidth(cell) + 0.5) * saturate(0.03 / fwidth(cell))
    return Surface(albedo=half3(0.5, 0.49, 0.48) * (1 - 0.4 * max(lines.x, lines.y)))


def _knot_curve(t: NDArray[Any]) -> NDArray[Any]:
    reach = 0.85 + 0.36 * np.cos(3 * t)
    return np.stack([reach * np.sin(2 * t), reach * np.cos(2 * t) - 0.2 + _KNOT_HEIGHT, 0.42 * np.sin(3 * t)], -1)


def _knot(segments: int = 384, sides: int = 48) -> ts.Mesh:
    """A torus, bent along the curve."""
    torus = ts.Mesh.torus(segments=segments, sides=sides)
    t, around = 2 * np.pi * torus.uvs[:, 0].astype(float), 2 * np.pi * torus.uvs[:, 1:]
    before, centre, after = (_knot_curve(t + step) for step in (-1e-3, 0, 1e-3))
    side = np.cross(after - before, (0, 0, 1))
    axes = [axis / np.linalg.norm(axis, axis=1, keepdims=True) for axis in (side, np.cross(side, after - before))]
    normals = axes[0] * np.cos(around) + axes[1] * np.sin(around)
    return ts.Mesh(centre + 0.22 * normals, torus.indices[:, ::-1], normals)


def demo_scene() -> tuple[ts.Scene, ts.Camera]:
    scene, ball = ts.Scene(background=_HORIZON), ts.Mesh.sphere(_BALL_RADIUS)
    scene.lights.append(ts.DirectionalLight((0.6, -0.75, -0.5), color=(1, 0.96, 0.9), intensity=0.9, shadows=True))
    scene.environment, scene.fog = ts.Environment.studio(), ts.Fog("linear", _HORIZON, start=9, end=22)
    scene.effects, scene.shadow_distance = ts.Effects(tone_map="neutral", ssao=1, ssao_radius=0.5), 16
    scene.shadow_resolution = 2048
    scene.add(ts.Mesh.plane(200), ts.Material(ts.surface_shader(tiles, "lambert")))
    scene.add(_knot(), ts.Material(ts.shaders.standard, color=(1, 0.8, 0.45), metallic=1, roughness=0.22))
    for index in range(_BALL_COUNT):
        angle, color = (
            2 * np.pi * (index + 0.5) / _BALL_COUNT,
            colorsys.hsv_to_rgb(index / _BALL_COUNT, 0.5 if index % 2 else 0.85, 0.9),
        )
        place = ts.transform((2.5 * np.sin(angle), _BALL_RADIUS, 2.5 * np.cos(angle)))
        scene.add(ball, ts.Material(ts.shaders.standard, color=color, metallic=index % 2, roughness=0.22), place)
    return scene, ts.Camera.perspective((1.3, 3.1, 7.6), (0, 0.75, 0), fov=33, near=0.1)
