"""PLY and STL."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade.errors import Error
from tileshade.formats.plain import NEUTRAL, parsed_by_trimesh, plain_material, stroke_material, text_of, vertex_colors
from tileshade.formats.ply_elements import Element, read_elements
from tileshade.formats.polygons import checked, creased_normals, shared_corners, triangulate, wound
from tileshade.formats.references import Companions
from tileshade.scene.mesh import Mesh
from tileshade.scene.scene import Scene
from tileshade.scene.surfaces import from_bottom_left

_MOST_PADDING = 1 << 16
_COLORS = "red green blue", "r g b", "diffuse_red diffuse_green diffuse_blue"


def read_stl(data: bytes) -> Scene:
    """Each solid is an object, with flat faces."""
    binary_size = 84 + 50 * int.from_bytes(data[80:84], "little")  # text would promise gigabytes
    data = data[:binary_size] if 0 <= len(data) - binary_size < _MOST_PADDING else text_of(data).encode()
    parsed, scene, material = parsed_by_trimesh("stl", data), Scene(), plain_material()
    for solid in parsed.get("geometry", {"": parsed}).values():
        scene.add(Mesh(solid["vertices"]), material)
    if not scene.triangle_count:
        raise Error("it is truncated, or has no triangles")
    return scene


def read_ply(data: bytes, files: Companions) -> Scene:
    (elements, comments), scene = read_elements(data), Scene()
    textures = re.findall(r"(?im)^\s*comment\s+TextureFile\s(.+)", "\n".join(comments))
    vertices, faces = (elements.get(name, Element()) for name in ("vertex", "face"))
    if (positions := vertices.columns("x y z")) is None:
        raise Error("it has no vertices")
    colors, face_colors = (
        None if (rgb := each.columns(*_COLORS)) is None else vertex_colors(rgb) for each in (vertices, faces)
    )
    name = "vertex_index" if "vertex_index" in faces.lengths else "vertex_indices"
    positions, sizes = positions.astype(float), faces.lengths[name] if faces.count else np.zeros(0, int)
    if len(sizes) and sizes[-1] < 3:
        raise Error("it is truncated, in its last face")
    if not len(sizes):
        scene.add(Mesh.points(positions, colors=colors), stroke_material(colors is not None))
        return scene
    corners = faces.values[name].astype(np.int64)
    rows, polygons = triangulate(positions[checked(corners, len(positions), "vertex")], sizes)
    vertex, normals = corners[rows].ravel(), vertices.columns("nx ny nz")
    normal = vertex
    if normals is None or not normals[vertex].any(1).all():
        normals, normal = creased_normals(positions, corners[rows])
    colors, color = (colors, vertex) if face_colors is None else (face_colors, np.repeat(polygons, 3))
    uvs, uv = _uvs(vertices, faces, vertex, rows.ravel())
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


def _uvs(
    vertices: Element, faces: Element, vertex: NDArray[Any], corner: NDArray[Any]
) -> tuple[NDArray[Any] | None, NDArray[Any]]:
    """Those of faces or of vertices, and the index of each corner's."""
    if (values := faces.values.get("texcoord", np.zeros(0))).size > 2 * corner.max():
        pairs, numbers = np.unique(values.astype(float).view(complex), return_inverse=True)
        return pairs.view(float).reshape(-1, 2), numbers[corner]
    return vertices.columns("s t", "u v", "texture_u texture_v"), vertex
