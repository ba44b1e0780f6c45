"""Primitives, with their skins and morph targets."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import count, takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade.dsl.semantics import Semantic
from tileshade.errors import one_of
from tileshade.formats.gltf.accessors import read_accessor
from tileshade.formats.gltf.document import Document, Json
from tileshade.formats.gltf.draco import DRACO, decompress
from tileshade.formats.gltf.materials import UvChannel
from tileshade.scene.deformation import Deformation
from tileshade.scene.mesh import Mesh, Topology

_POINTS, _LINES, _LINE_LOOP, _LINE_STRIP, _TRIANGLES, _STRIP, _FAN = range(7)
_TOPOLOGIES: tuple[Topology, ...] = ("points", "lines", "lines", "lines", "triangles", "triangles", "triangles")
_NAMES = {"POSITION": "positions", "NORMAL": "normals", "TANGENT": "tangents", "COLOR_0": "colors"}


def _indices(vertices: NDArray[Any], mode: int) -> NDArray[Any]:
    if corners := {_POINTS: 1, _LINES: 2, _TRIANGLES: 3}.get(mode):
        return vertices[: len(vertices) // corners * corners].reshape(-1, corners)
    if mode in (_LINE_LOOP, _LINE_STRIP):
        return np.stack([vertices, np.roll(vertices, -1)], 1)[: None if mode == _LINE_LOOP else -1]
    i = np.arange(len(vertices) - 2)
    return vertices[np.stack([i, i + 1 + i % 2, i + 2 - i % 2] if mode == _STRIP else [i + 1, i + 2, 0 * i], 1)]


def is_unlit(primitive: Json) -> bool:
    """The specification recommends no lighting for points and lines that lack normals."""
    return primitive.get("mode", _TRIANGLES) in range(_TRIANGLES) and "NORMAL" not in primitive["attributes"]


def read_primitive(document: Document, primitive: Json, channels: Sequence[UvChannel], is_skinned: bool) -> Mesh | None:
    """None where there is nothing to draw. `channels` say what its first and second UVs are."""
    mode = one_of("a mode", primitive.get("mode", _TRIANGLES), range(7))
    if "POSITION" not in primitive["attributes"]:
        return None
    arrays = decompress(document, primitive) if DRACO in primitive.get("extensions", {}) else {}
    named = {**primitive["attributes"], **({"indices": primitive["indices"]} if "indices" in primitive else {})}
    arrays |= {
        name: read_accessor(document, index) for name, index in named.items() if name not in arrays and name[0] != "_"
    }
    vertices = arrays.pop("indices").ravel() if "indices" in arrays else np.arange(len(arrays["POSITION"]))
    indices: Any = _indices(vertices, mode)
    order: Any = slice(None)
    if "NORMAL" not in arrays:  # the specification then asks for no tangents, and for flat shading
        arrays.pop("TANGENT", None)
        if mode >= _TRIANGLES:
            order, indices = Mesh(arrays["POSITION"], indices).indices.ravel(), None

    own = {ours: arrays[name][order] for name, ours in _NAMES.items() if name in arrays}
    uvs = [
        channel.applied(arrays[name][order]) if (name := f"TEXCOORD_{channel.number}") in arrays else None
        for channel in channels
    ]
    second = {Semantic.TEXCOORD1: uvs[1]}
    mesh = Mesh(indices=indices, uvs=uvs[0], attributes=second, topology=_TOPOLOGIES[mode], **own)  # type: ignore[arg-type]
    parts = _morphs(document, primitive.get("targets", []), len(arrays["POSITION"]), order)
    if is_skinned and (sets := list(takewhile(lambda number: f"JOINTS_{number}" in arrays, count()))):
        parts |= {
            name.lower(): np.hstack([arrays[f"{name}_{n}"][order] for n in sets]) for name in ("JOINTS", "WEIGHTS")
        }
    mesh.deformation = Deformation(**parts) if parts else None
    return mesh


def _morphs(document: Document, targets: list[Json], vertices: int, order: Any) -> dict[str, Any]:
    def offsets(target: Json, name: str) -> Any:
        return (read_accessor(document, target[name]) if name in target else np.zeros((vertices, 3), np.float32))[order]

    return {
        f"morph_{_NAMES[name]}": [offsets(target, name) for target in targets] for name in list(_NAMES)[:3] if targets
    }
