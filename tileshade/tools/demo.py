"""The scene of `tileshade demo`: a knot among spheres, in a studio that its shaders compute.

The floor's shadows and the sky that the surfaces reflect are a few lines of shader code each.
"""

from __future__ import annotations

import colorsys
import itertools
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

import tileshade as ts
from tileshade import dsl
from tileshade.dsl import (
    NORMAL,
    POSITION,
    SV_POSITION,
    SV_TARGET,
    cross,
    dot,
    exp,
    float3,
    float4,
    frac,
    fwidth,
    length,
    lerp,
    normalize,
    reflect,
    saturate,
    smoothstep,
)
from tileshade.shaderlib import (
    ambient_brdf,
    main_light,
    object_to_world,
    object_to_world_normal,
    standard_brdf,
    view_direction,
    world_to_clip,
)

_BALL_RADIUS, _BALL_COUNT, _KNOT_HEIGHT = 0.4, 12, 1.45
_HORIZON = float3(0.62, 0.66, 0.72)


def _knot_curve(t: NDArray[Any]) -> NDArray[Any]:
    reach = 0.85 + 0.36 * np.cos(3 * t)
    return np.stack([reach * np.sin(2 * t), reach * np.cos(2 * t) - 0.2 + _KNOT_HEIGHT, 0.42 * np.sin(3 * t)], -1)


_ANGLES = 2 * np.pi * (np.arange(_BALL_COUNT) + 0.5) / _BALL_COUNT
_BALLS = [float4(2.5 * np.sin(angle), _BALL_RADIUS, 2.5 * np.cos(angle), _BALL_RADIUS) for angle in _ANGLES]
_KNOT = [float3(point) for point in _knot_curve(np.linspace(0, 2 * np.pi, 37))]
# Capsules that stand in for everything that casts a shadow: two ends and a radius.
_CASTERS = [(ball.xyz, ball.xyz, ball.w) for ball in _BALLS] + [(*ends, 0.22) for ends in itertools.pairwise(_KNOT)]


@dsl.struct
class Varyings:
    position: Annotated[float4, SV_POSITION]
    world: float3
    normal: float3


@dsl.properties
class Finish:
    color: float3 = dsl.color(1, 1, 1)
    metallic: float = dsl.slider(0, low=0, high=1)
    roughness: float = dsl.slider(0.25, low=0, high=1)


@dsl.vertex
def vert(position: Annotated[float3, POSITION], normal: Annotated[float3, NORMAL]) -> Varyings:
    world = object_to_world(position)
    return Varyings(world_to_clip(world), world, object_to_world_normal(normal))


@dsl.function
def surroundings(direction: float3, blur: float) -> float3:
    sky = lerp(_HORIZON, float3(0.1, 0.17, 0.33), dsl.sqrt(saturate(direction.y)))
    ground = lerp(float3(0.5, 0.48, 0.46), float3(0.06, 0.05, 0.05), dsl.sqrt(saturate(-direction.y)))
    color = lerp(ground, sky * 1.5, smoothstep(-blur, blur, direction.y))
    lamp = smoothstep(0.93 - blur, 0.93 + blur * 0.5, dot(direction, main_light().direction))
    return color + float3(2.6, 2.4, 2.1) * lamp


@dsl.function
def develop(light: float3) -> float4:
    return float4(1 - exp(-1.35 * light), 1)


@dsl.fragment
def polished(v: Varyings, finish: Finish) -> Annotated[float4, SV_TARGET]:
    normal, view = normalize(v.normal), view_direction(v.world)
    light = standard_brdf(finish.color, finish.metallic, finish.roughness, normal, view, main_light())
    mirror = ambient_brdf(finish.color * finish.metallic, finish.metallic, finish.roughness, abs(dot(normal, view)))
    light += mirror * surroundings(reflect(-view, normal), 0.02 + finish.roughness * 0.4)
    light += finish.color * (1 - finish.metallic) * lerp(float3(0.2), float3(0.3, 0.36, 0.46), normal.y * 0.5 + 0.5)
    return develop(light * lerp(0.45, 1, saturate(v.world.y * 2.5)))


@dsl.fragment
def floor(v: Varyings) -> Annotated[float4, SV_TARGET]:
    sun, sunlit, open_sky = main_light(), 1.0, 1.0
    for start, end, radius in _CASTERS:
        offset = start - v.world
        # Seen from the sun, the shadow is everything within `radius` of a line segment.
        beside, axis = cross(offset, sun.direction), cross(end - start, sun.direction)
        gap = length(beside + axis * saturate(-dot(beside, axis) / max(dot(axis, axis), 1e-6))) - radius
        penumbra = 0.02 + 0.05 * (start.y + end.y) / 2
        sunlit = min(sunlit, smoothstep(-penumbra, penumbra, gap))
        open_sky *= 1 - saturate(offset.y * radius**2 / length(offset) ** 3) * 0.85
    cell = v.world.xz * 1.25
    lines = saturate((0.012 - abs(frac(cell + 0.5) - 0.5)) / fwidth(cell) + 0.5) * saturate(0.03 / fwidth(cell))
    albedo = float3(0.62, 0.6, 0.58) * (1 - 0.4 * max(lines.x, lines.y))
    light = albedo * (sun.color * sun.direction.y * sunlit * 0.8 + float3(0.3, 0.36, 0.48) * open_sky)
    return develop(lerp(light, _HORIZON, smoothstep(3, 12, length(v.world))))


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
    scene = ts.Scene(background=ts.linear(develop(_HORIZON)))
    scene.lights.append(ts.DirectionalLight((0.55, -0.8, -0.4), color=(1, 0.96, 0.9), intensity=1.5))
    glossy, ball = ts.Shader(ts.Pass(vert, polished)), ts.Mesh.sphere(_BALL_RADIUS)
    scene.add(ts.Mesh.plane(200), ts.Material(ts.Shader(ts.Pass(vert, floor))))
    scene.add(_knot(), ts.Material(glossy, color=(1, 0.8, 0.45), metallic=1, roughness=0.18))
    for index, centre in enumerate(_BALLS):
        color = colorsys.hsv_to_rgb(index / _BALL_COUNT, 0.5 if index % 2 else 0.85, 0.95)
        scene.add(ball, ts.Material(glossy, color=color, metallic=index % 2, roughness=0.22), ts.transform(centre.xyz))
    return scene, ts.Camera.perspective((1.3, 3.1, 7.6), (0, 0.75, 0), fov=33, near=0.1)
