"""PLY and STL, through trimesh's readers."""

from __future__ import annotations

import io
import re
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade.errors import Error
from tileshade.formats.plain import NEUTRAL, plain_material, stroke_material, text_of, vertex_colors
from tileshade.formats.polygons import checked, creased_normals, shared_corners, triangulate, wound
from tileshade.formats.references import Companions
from tileshade.scene.mesh import Mesh
from tileshade.scene.scene import Scene
from tileshade.scene.surfaces import from_bottom_left

_MOST_PADDING = 1 << 16


def _parsed(kind: str, data: bytes, **options: bool) -> Any:
    read = getattr(import_module(f"trimesh.exchange.{kind}"), f"load_{kind}")
    try:
        return read(io.BytesIO(data), **options)
    except Exception as error:  # it has no error class of its own
        hint = "; binary PLY is read only if all its faces have the same number of corners" * ("length" in str(error))
        raise Error(f"it is truncated or is not valid {kind.upper()} ({error}){hint}") from None


def read_stl(data: bytes) -> Scene:
    """Each solid is an object, with flat faces."""
    binary_size = 84 + 50 * int.from_bytes(data[80:84], "little")  # text would promise gigabytes
    data = data[:binary_size] if 0 <= len(data) - binary_size < _MOST_PADDING else text_of(data).encode()
    parsed, scene, material = _parsed("stl", data), Scene(), plain_material()
    for solid in parsed.get("geometry", {"": parsed}).values():
        scene.add(Mesh(solid["vertices"]), material)
    if not scene.triangle_count:
        raise Error("it is truncated, or has no triangles")
    return scene


def read_ply(data: bytes, files: Companions) -> Scene:
    header, end, body = data.partition(b"end_header")
    textures = re.findall(r"(?im)^comment\s+TextureFile\s(.+)", text_of(header))
    header = _tidy(re.sub(rb"[\r\n](comment|obj_info)[^\r\n]*", b"", header))
    data = header + (_tidy(end + body) if b"format ascii" in header else end + body)
    parsed, scene = _parsed("ply", data, fix_texture=False, skip_materials=True), Scene()
    if not len(positions := np.asarray(parsed.get("vertices", ()), float)):
        raise Error("it has no vertices")
    elements = parsed["metadata"]["_ply_raw"]
    colors, face_colors = (
        None if parsed.get(name) is None else vertex_colors(parsed[name]) for name in ("vertex_colors", "face_colors")
    )
    corners, sizes = _faces(elements.get("face"))
    for name, count in (("vertex", len(positions)), ("face", len(sizes))):
        if count != (promised := elements.get(name, {}).get("length", 0)):
            raise Error(f"it is truncated: its header promises {promised:,} of {name!r}, and it has {count:,}")
    if len(sizes) and sizes[-1] < 3:
        raise Error("it is truncated, in its last face")
    if not len(sizes):
        scene.add(Mesh.points(positions, colors=colors), stroke_material(colors is not None))
        return scene
    rows, polygons = triangulate(positions[checked(corners, len(positions), "vertex")], sizes)
    vertex, normals = corners[rows].ravel(), parsed.get("vertex_normals")
    has_normals = normals is not None and normals[vertex].any(1).all()
    normals, normal = (normals, vertex) if has_normals else creased_normals(positions, corners[rows])
    colors, color = (colors, vertex) if face_colors is None else (face_colors, np.repeat(polygons, 3))
    uvs, uv = _uvs(elements, vertex, rows.ravel())
    if len(textures) > 1:
        raise Error("it has several textures, and only one is read from PLY; save it as OBJ or glTF")
    base_map = files.texture(textures[0]) if textures and uvs is not None else None
    first, indices = shared_corners(vertex, normal, color, uv)
    points, normals = positions[vertex[first]], normals[normal.ravel()[first]]
    colors = None if colors is None or base_map else colors[color[first]]
    uvs = None if uvs is None else from_bottom_left(uvs[uv[first]])
    mesh = Mesh(points, wound(indices, points, normals), normals, uvs=uvs, colors=colors)
    scene.add(mesh, plain_material(NEUTRAL if colors is None and not base_map else (1, 1, 1), base_map=base_map))
    return scene


def _uvs(elements: Any, vertex: NDArray[Any], corner: NDArray[Any]) -> tuple[NDArray[Any] | None, NDArray[Any]]:
    """Those of faces or of vertices, and the index of each corner's."""
    if "texcoord" in elements["face"]["properties"]:
        lists = elements["face"]["data"]["texcoord"]
        values = lists["f1"] if lists.dtype.names else np.concatenate(lists) if lists.dtype == object else lists
        if values.size > 2 * corner.max():
            pairs, numbers = np.unique(np.ravel(values).astype(float).view(complex), return_inverse=True)
            return pairs.view(float).reshape(-1, 2), numbers[corner]
    for names in (("s", "t"), ("u", "v"), ("texture_u", "texture_v")):
        if set(names) <= set(elements["vertex"]["properties"]):
            return np.column_stack([elements["vertex"]["data"][name] for name in names]), vertex
    return None, vertex


def _tidy(lines: bytes) -> bytes:
    return re.sub(r"\n\s+", "\n", text_of(lines)).lstrip().encode()


def _faces(element: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """The polygons' corners and sizes, before trimesh made fans of them."""
    if not element or not element["length"]:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    lists = element["data"]["vertex_index" if "vertex_index" in element["properties"] else "vertex_indices"]
    if lists.dtype.names:
        if (lists["f0"] != lists["f0"][0]).any():
            raise Error("its faces differ in their number of corners; save it as ASCII, or with triangles only")
        lists = lists["f1"]
    if lists.dtype == object:
        return np.concatenate(lists).astype(np.int64), np.array([len(each) for each in lists])
    lists = np.atleast_2d(lists)
    return lists.ravel().astype(np.int64), np.full(len(lists), lists.shape[1])
