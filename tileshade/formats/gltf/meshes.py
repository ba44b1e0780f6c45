"""Accessors and primitives."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade.errors import Error, one_of
from tileshade.formats.gltf.document import Document, Json
from tileshade.scene.mesh import Mesh, Topology

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_POINTS, _LINES, _LINE_LOOP, _LINE_STRIP, _TRIANGLES, _STRIP, _FAN = range(7)
_TOPOLOGIES: tuple[Topology, ...] = ("points", "lines", "lines", "lines", "triangles", "triangles", "triangles")
MOST_ELEMENTS = 1 << 28  # in an accessor
_MOST_IMPLIED = 1 << 24  # in one that no bytes stand behind


def _elements(document: Document, source: Json, count: int, width: int, component: int) -> NDArray[Any]:
    dtype, data, start = (
        np.dtype(_COMPONENTS[component]),
        document.view(source["bufferView"]),
        source.get("byteOffset", 0),
    )
    size = width * dtype.itemsize
    stride = document.item("bufferViews", source["bufferView"]).get("byteStride") or size
    if start < 0 or stride < size or start + (count - 1) * stride + size > len(data):
        raise Error(
            f"{count:,} elements do not fit in bufferView {source['bufferView']}, which has {len(data):,} bytes"
        )
    return np.ndarray((count, width), dtype, data, start, (stride, dtype.itemsize))


def read_accessor(document: Document, index: Any) -> NDArray[Any]:
    accessor = document.item("accessors", index)
    count, component = accessor["count"], accessor["componentType"]
    if accessor["type"] not in _WIDTHS or component not in _COMPONENTS:
        raise Error(f"accessor {index} is a {accessor['type']} of component type {component}, which a mesh cannot use")
    width, most = _WIDTHS[accessor["type"]], MOST_ELEMENTS if "bufferView" in accessor else _MOST_IMPLIED
    if not 0 <= count <= most:
        raise Error(f"accessor {index} has {count:,} elements, and the limit is {most:,}")
    if "bufferView" in accessor:
        values = _elements(document, accessor, count, width, component)
    else:
        values = np.zeros((count, width), _COMPONENTS[component])
    if sparse := accessor.get("sparse"):
        rows = _elements(document, sparse["indices"], sparse["count"], 1, sparse["indices"]["componentType"])
        values = values.copy()
        values[rows[:, 0]] = _elements(document, sparse["values"], sparse["count"], width, component)
    if accessor.get("normalized") and values.dtype.kind != "f":
        values = np.maximum(values / np.float32(np.iinfo(values.dtype).max), -1)
    return values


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


def read_primitive(document: Document, primitive: Json, uv_set: int) -> Mesh | None:
    """None where there is nothing to draw."""
    attributes, mode = primitive["attributes"], one_of("a mode", primitive.get("mode", _TRIANGLES), range(7))
    if "POSITION" not in attributes:
        return None
    names = {"POSITION": "positions", "NORMAL": "normals", f"TEXCOORD_{uv_set}": "uvs", "COLOR_0": "colors"}
    if "NORMAL" in attributes:  # without normals, the specification says to ignore tangents
        names["TANGENT"] = "tangents"
    arrays: dict[str, Any] = {
        ours: read_accessor(document, attributes[name]) for name, ours in names.items() if name in attributes
    }
    if "indices" in primitive:
        vertices = read_accessor(document, primitive["indices"]).ravel()
    else:
        vertices = np.arange(len(arrays["positions"]))
    mesh = Mesh(indices=_indices(vertices, mode), topology=_TOPOLOGIES[mode], **arrays)
    if "normals" in arrays or mode < _TRIANGLES:
        return mesh
    corners = mesh.indices.ravel()  # it also asks for flat shading, so no vertex may be shared
    return Mesh(**{name: array[corners] for name, array in arrays.items()})
