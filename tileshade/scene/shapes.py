"""The arrays of the built-in shapes. Each is centred on the origin."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade.errors import Error

Arrays = dict[str, Any]
_Surface = Callable[[NDArray[Any], NDArray[Any]], tuple[NDArray[Any], NDArray[Any]]]


def _grid(surface: _Surface, columns: int, rows: int) -> Arrays:
    """`surface` gives positions and normals for u and v, which run right and down as seen from outside."""
    if not all(isinstance(count, int | np.integer) and 0 < count <= 8192 for count in (columns, rows)):
        raise Error(f"a shape has from 1 to 8192 segments each way, not {columns} by {rows}")
    u, v = (axis.ravel() for axis in np.meshgrid(np.linspace(0, 1, columns + 1), np.linspace(0, 1, rows + 1)))
    corner = (np.arange(rows)[:, None] * (columns + 1) + np.arange(columns)).reshape(-1, 1)
    indices = (corner + np.array([0, columns + 1, 1, 1, columns + 1, columns + 2])).reshape(-1, 3)
    positions, normals = surface(u, v)
    return {"positions": positions, "indices": indices, "normals": normals, "uvs": np.stack([u, v], 1)}


def _around(u: NDArray[Any], radius: Any, height: Any) -> NDArray[Any]:
    """Points around the y axis. The seam is at the back, and its two sides meet exactly."""
    angle = 2 * np.pi * (u % 1)
    return np.stack(np.broadcast_arrays(-radius * np.sin(angle), height, -radius * np.cos(angle)), 1)


def sphere(radius: float, segments: int, rings: int) -> Arrays:
    def surface(u: NDArray[Any], v: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        normals = _around(u, np.sin(np.pi * (v % 1)), np.cos(np.pi * v))
        return normals * radius, normals

    return _grid(surface, segments, rings)


def torus(radius: float, thickness: float, segments: int, sides: int) -> Arrays:
    def surface(u: NDArray[Any], v: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        angle = 2 * np.pi * (v % 1)
        normals = _around(u, -np.cos(angle), np.sin(angle))
        return _around(u, radius, 0) + normals * thickness, normals

    return _grid(surface, segments, sides)


def _face(right: Any, up: Any, offset: float) -> Arrays:
    normal = np.cross(right, up)

    def surface(u: NDArray[Any], v: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
        return np.outer(u - 0.5, right) + np.outer(0.5 - v, up) + normal * offset, np.tile(normal, (len(u), 1))

    return _grid(surface, 1, 1)


def plane(size: float) -> Arrays:
    arrays = _face((1, 0, 0), (0, 0, -1), 0)
    return arrays | {"positions": arrays["positions"] * size}


def box(size: NDArray[Any]) -> Arrays:
    x, y, z = np.eye(3)
    faces = [_face(right, up, 0.5) for right, up in ((x, y), (-z, y), (-x, y), (z, y), (x, -z), (x, z))]
    arrays = {name: np.concatenate([face[name] for face in faces]) for name in faces[0]}
    first_vertices = np.repeat(4 * np.arange(6), 2)[:, None]
    return arrays | {"positions": arrays["positions"] * size, "indices": arrays["indices"] + first_vertices}
