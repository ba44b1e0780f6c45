"""Cube maps on SwiftShader, which fills the texels around each face only before a draw, and never for a kernel.

There the faces are bound as the layers of an array, and filtered across their edges here.
"""

from __future__ import annotations

from typing import Any

from tileshade import dsl
from tileshade.dsl import clamp, ddx, ddy, dot, float2, float3, float3x3, float4, length, lerp, log2, max, sign
from tileshade.images.filtering import FACES

_FACES = tuple(float3x3(face) for face in FACES)


@dsl.function
def _face(direction: float3) -> int:
    size = abs(direction)
    axis = 2 if size.z >= max(size.x, size.y) else 1 if size.y >= size.x else 0
    return 2 * axis + int(direction[axis] < 0)


@dsl.function
def _on_face(faces: dsl.Texture2DArray[float4], direction: float3, level: int) -> float4:
    face = _face(direction)
    local = _FACES[face] @ direction
    return faces.sample_level(float3(local.yz / local.x * 0.5 + 0.5, face), level)


@dsl.function
def _seamless(faces: dsl.Texture2DArray[float4], direction: float3, level: int) -> float4:
    axes = _FACES[_face(direction)]
    local = axes @ direction
    place = local.yz / local.x
    overhang = max((abs(place) - 1) * (faces.size(level).x / 2) + 0.5, 0)
    past = sign(place) * 1.0001
    across = _on_face(faces, float3(1, past.x, place.y) @ axes, level)
    down = _on_face(faces, float3(1, place.x, past.y) @ axes, level)
    weights = overhang - overhang.x * overhang.y * (2 / 3)  # past a corner lies the mean of the three texels there
    return _on_face(faces, direction, level) * (1 - dot(weights, float2(1))) + across * weights.x + down * weights.y


@dsl.function
def sample_cube(faces: dsl.Texture2DArray[float4], name: str, direction: float3, rest: tuple[Any, ...]) -> float4:
    """`name` and `rest` are those of the IR's operation."""
    if name == "sample_level":
        level = rest[0]
    else:
        axes = _FACES[_face(direction)]
        local = axes @ direction
        steps = [axes @ step for step in (rest if name == "sample_grad" else (ddx(direction), ddy(direction)))]
        across, down = [length(step.yz * local.x - local.yz * step.x) for step in steps]
        level = log2(max(across, down, 1e-30) * faces.size().x / (2 * local.x**2))
        level += rest[0] if name == "sample_bias" else 0
    level = clamp(level, 0, faces.level_count() - 1)
    fine = int(level)
    return lerp(_seamless(faces, direction, fine), _seamless(faces, direction, int(dsl.ceil(level))), level - fine)
