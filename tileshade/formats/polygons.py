"""From a file's polygons to triangles with normals."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade.errors import Error
from tileshade.optional import optional_library

_CREASE = math.cos(math.radians(44))  # just under a chamfer's angle
_MOST_SMOOTH_GROUPS = 8  # at one vertex


def checked(indices: NDArray[Any], count: int, what: str) -> NDArray[Any]:
    if indices.size and not 0 <= indices.min() <= indices.max() < count:
        raise Error(f"it refers to a {what} that it does not have; it has {count:,}")
    return indices


def triangulate(points: NDArray[Any], sizes: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Rows of three indices into `points`, which lists each polygon's corners in turn, and the polygon of each row."""
    starts, rows = np.cumsum(sizes) - sizes, [np.zeros((0, 3), np.int64)]
    for size in np.unique(sizes[sizes >= 3]):
        rings = starts[sizes == size, None] + np.arange(size)
        if size > 3:
            spokes = points[rings[:, 1:]] - points[rings[:, :1]]
            areas = np.nan_to_num(np.cross(spokes[:, :-1], spokes[:, 1:]))
            normals = areas.sum(1)
            folds = (np.einsum("ptk,pk->pt", areas, normals) < 0).any(1)  # where a fan would leave the polygon
            rows += [
                ring[_ears(points[ring], normal)] for ring, normal in zip(rings[folds], normals[folds], strict=True)
            ]
            rings = rings[~folds]
        rows.append(rings[:, [(0, corner, corner + 1) for corner in range(1, size - 1)]].reshape(-1, 3))
    triangles = np.concatenate(rows)
    polygons = np.repeat(np.arange(len(sizes)), sizes)[triangles[:, 0]]
    order = np.argsort(polygons, kind="stable")
    return triangles[order], polygons[order]


def _ears(ring: NDArray[Any], normal: NDArray[Any]) -> NDArray[Any]:
    triangulate_float64 = optional_library("mapbox_earcut", "a concave polygon").triangulate_float64
    flat = np.ascontiguousarray((ring - ring[0]) @ np.linalg.svd(normal[None])[2][1:].T, np.float64)
    triangles = np.asarray(triangulate_float64(flat, np.array([len(ring)], np.uint32))).reshape(-1, 3)
    return np.where((_areas(ring, triangles) @ normal < 0)[:, None], triangles[:, ::-1], triangles)


def _areas(points: NDArray[Any], triangles: NDArray[Any]) -> NDArray[Any]:
    first, second, third = points[triangles.T]
    return np.nan_to_num(np.cross(second - first, third - first))


def creased_normals(positions: NDArray[Any], triangles: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Normals that are smooth except across sharp edges, and the index of each corner's."""
    areas, vertices = _areas(positions, triangles), triangles.ravel()
    directions = _unit(areas)
    groups, left = np.arange(len(vertices)), np.arange(len(vertices))
    for _ in range(_MOST_SMOOTH_GROUPS):
        seeds = np.full(len(positions), len(vertices))
        np.minimum.at(seeds, vertices[left], left)
        leaders = seeds[vertices[left]]
        joins = (np.einsum("ck,ck->c", directions[left // 3], directions[leaders // 3]) > _CREASE) | (left == leaders)
        groups[left[joins]], left = leaders[joins], left[~joins]
    groups = (np.cumsum(groups == np.arange(len(groups))) - 1)[groups]
    sums = np.column_stack([np.bincount(groups, np.repeat(component, 3)) for component in areas.T])
    return _unit(sums), groups.reshape(-1, 3)


def wound(indices: NDArray[Any], positions: NDArray[Any], normals: NDArray[Any]) -> NDArray[Any]:
    """Triangles whose fronts are on the side of their normals."""
    triangles = indices.reshape(-1, 3)
    is_backward = np.einsum("tk,tck->t", _areas(positions, triangles), normals[triangles]) < 0
    return np.where(is_backward[:, None], triangles[:, ::-1], triangles)


def _unit(vectors: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300))


def shared_corners(*indices: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """One corner for each different combination of the indices, and which of those each corner is."""
    first, numbers = np.zeros(0, np.int64), indices[0].ravel().astype(np.int64)
    for more in indices[1:]:
        keys = numbers * (more.max(initial=0) + 2) + more.ravel() + 1
        _, first, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return first, numbers
