"""Noise from integer hashes, so it is the same on every device and in Python."""

from itertools import product

from tileshade import dsl
from tileshade.dsl import dot, float3, floor, int3, uint3

_CORNERS = [int3(*corner) for corner in product((0, 1), repeat=3)]


@dsl.function
def random3(cell: int3) -> float3:
    """Three numbers from 0 to 1 for each cell: the pcg3d hash (Jarzynski and Olano, 2020)."""
    state = uint3(cell) * 1664525 + 1013904223
    for shift in (16, 8):
        state.x += state.y * state.z
        state.y += state.z * state.x
        state.z += state.x * state.y
        state = state ^ state >> shift if shift == 16 else state >> shift
    return float3(state) * 2.0**-24


@dsl.function
def _blended(values: list[float], within: float3) -> float:
    """Between a cell's eight corners, along Perlin's quintic."""
    for weight in (within**3 * (within * (within * 6 - 15) + 10)).zyx:
        values = [dsl.lerp(low, high, weight) for low, high in zip(values[::2], values[1::2], strict=True)]
    return values[0]


@dsl.function
def value_noise(at: float3) -> float:
    """From 0 to 1, with one bump for each unit."""
    return _blended([random3(int3(floor(at)) + corner).x for corner in _CORNERS], at - floor(at))


@dsl.function
def gradient_noise(at: float3) -> float:
    """From about -1 to 1 (Perlin, 1985)."""
    cell, within = int3(floor(at)), at - floor(at)
    return _blended([dot(2 * random3(cell + corner) - 1, within - float3(corner)) for corner in _CORNERS], within)


@dsl.function
def fractal_noise(at: float3, octaves: int = 4) -> float:
    """Octaves of gradient noise, each twice as fine and half as strong."""
    total, weight = 0.0, 1.0
    for _ in range(octaves):
        total += weight * gradient_noise(at)
        at, weight = at * 2 + 17.3, weight / 2
    return total


@dsl.function
def cellular_noise(at: float3) -> float:
    """The distance to the nearest of points that are scattered one to each unit cube (Worley, 1996)."""
    nearest = 3.0
    for index in range(27):
        step = int3(index, index // 3, index // 9) % 3 - 1
        nearest = min(nearest, dsl.length(float3(step) + random3(int3(floor(at)) + step) - (at - floor(at))))
    return nearest
