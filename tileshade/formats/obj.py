"""Wavefront OBJ and MTL, through tinyobjloader. It is given text, so it opens no file."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade.errors import Error
from tileshade.formats.plain import NEUTRAL, plain_material, stroke_material, text_of, vertex_colors
from tileshade.formats.polygons import checked, creased_normals, shared_corners, triangulate, wound
from tileshade.formats.references import Companions
from tileshade.optional import optional_library
from tileshade.scene.material import Material
from tileshade.scene.mesh import Mesh
from tileshade.scene.scene import Scene
from tileshade.scene.surfaces import from_bottom_left

_BAD_VERTEX = re.compile(r"\nv[ \t](?![ \t]*+[-+.\d][-+.\deE]*+(?:[ \t]++[-+.\d][-+.\deE]*+){2}(?:\s|#|$))")
_MTL_REWRITES = (
    (r"^[ \t]*Ke\b", "glow"),  # the library reads Ke, but does not give it
    (r"^[ \t]*Kd[ \t]+(\S+)[ \t]*$", r"Kd \1 \1 \1"),
    (r"[ \t]-[ost](?:[ \t]+[-+.\de]+(?=[ \t])){1,3}", ""),  # it would take a file's name for a missing number
)


def read_obj(data: bytes, files: Companions) -> Scene:
    text = "\n" + re.sub(r" #(?: .*)?(?=\n|$)", "", _text(data))
    if re.fullmatch(r"f(\s+\S+){0,2}\s*", text.rpartition("\n")[2]):
        raise Error("it is truncated, in its last face")
    if bad := _BAD_VERTEX.search(text):
        line = text.count("\n", 0, bad.end())
        raise Error(f"line {line} does not give a vertex three numbers, such as: v 0.5 1 -2")
    tinyobjloader = optional_library("tinyobjloader", "an OBJ file")
    reader, options = tinyobjloader.ObjReader(), tinyobjloader.ObjReaderConfig()
    options.triangulate = False
    if not reader.ParseFromString(text, _definitions(text, files), options):
        raise Error(f"it is not valid OBJ ({' '.join(reader.Error().split())})")
    vertices, scene = _Vertices(reader.GetAttrib()), Scene()
    materials = {number: _material(source, files) for number, source in enumerate(reader.GetMaterials()) if source.name}
    unnamed = plain_material(NEUTRAL if vertices.colors is None else (1, 1, 1))
    for shape in reader.GetShapes():
        for number, mesh in vertices.surfaces(shape.mesh):
            mesh.name = shape.name
            scene.add(mesh, materials.get(number, unnamed))
        if shape.lines.indices:
            scene.add(vertices.lines(shape.lines), stroke_material(vertices.colors is not None))
    if not scene.nodes:
        cloud = Mesh.points(vertices.positions, colors=vertices.colors)
        scene.add(cloud, stroke_material(vertices.colors is not None))
    return scene


def _text(data: bytes) -> str:
    return text_of(data).replace(" \\\n", " ")


class _Vertices:
    def __init__(self, source: Any) -> None:
        self.positions, self._normals, colors = (
            np.reshape(values, (-1, 3)) for values in (source.vertices, source.normals, source.colors)
        )
        if not len(self.positions):
            raise Error("it has no vertices, or it is not UTF-8 text")
        self._uvs = np.vstack([from_bottom_left(np.reshape(source.texcoords, (-1, 2))), (0, 0)])  # the last is for -1
        self.colors = vertex_colors(colors) if len(colors) == len(self.positions) and (colors != 1).any() else None

    def surfaces(self, source: Any) -> Iterator[tuple[int, Mesh]]:
        """A mesh for each material's number."""
        packed = source.numpy_indices()  # the wheels are built for NumPy 1, and give NumPy 2 a stride of 0
        corners = np.lib.stride_tricks.as_strided(packed, strides=(packed.itemsize,)).astype(np.int64).reshape(-1, 3)
        points = self.positions[checked(corners[:, 0], len(self.positions), "vertex")]
        triangles, polygons = triangulate(points, np.array(source.num_face_vertices, np.int64))
        numbers = np.array(source.material_ids, np.int64)[polygons]
        for number in np.unique(numbers):
            yield int(number), self._mesh(*corners[triangles[numbers == number].ravel()].T)

    def _mesh(self, vertex: NDArray[Any], normal: NDArray[Any], uv: NDArray[Any]) -> Mesh:
        normals = self._normals
        if (normal < 0).any() or not len(normals) or not normals[checked(normal, len(normals), "normal")].any(1).all():
            used, local = np.unique(vertex, return_inverse=True)
            normals, normal = creased_normals(self.positions[used], local.reshape(-1, 3))
        uv = np.where((uv >= 0) & (uv < len(self._uvs)), uv, -1)  # some exporters number UVs that they never write
        first, indices = shared_corners(vertex, normal, uv)
        points, normals = self.positions[vertex[first]], normals[normal.ravel()[first]]
        return Mesh(
            points,
            wound(indices, points, normals),
            normals,
            uvs=self._uvs[uv[first]],
            colors=None if self.colors is None else self.colors[vertex[first]],
        )

    def lines(self, source: Any) -> Mesh:
        path = checked(np.array([each.vertex_index for each in source.indices]), len(self.positions), "vertex")
        ends = np.delete(
            np.column_stack([path[:-1], path[1:]]), np.cumsum(source.num_line_vertices)[:-1] - 1, 0
        ).ravel()
        return Mesh.lines(self.positions[ends], colors=None if self.colors is None else self.colors[ends])


def _definitions(text: str, files: Companions) -> str:
    """An `mtllib` line names one file, which may have spaces, or several."""
    lines = re.findall(r"\n[ \t]*mtllib[ \t]+(.+)", text)
    names = [name for line in lines for name in re.split(r"(?i)(?<=\.mtl)\s+", line.strip())]
    joined = "\n".join(_text(files.read(name)) for name in dict.fromkeys(names))
    for pattern, replacement in _MTL_REWRITES:
        joined = re.sub(pattern, replacement, joined, flags=re.MULTILINE)
    return joined


def _material(source: Any, files: Companions) -> Material:
    base_map, emission_map = files.texture(source.diffuse_texname), files.texture(source.emissive_texname)
    color = (1, 1, 1) if base_map else NEUTRAL if source.diffuse_texname else np.clip(source.diffuse, 0, 1).tolist()
    glow = np.array(source.GetCustomParameter("glow").split()[:3], float)
    material = plain_material(
        tuple(color),
        source.dissolve if source.dissolve > 0 else 1,  # MeshLab writes "Tr 1" for opaque
        base_map=base_map,
        cutout=bool(base_map and source.alpha_texname),
        roughness=min(source.roughness or (2 / (max(source.shininess, 0) + 2)) ** 0.25, 1),
        metallic=np.clip(source.metallic, 0, 1),
        normal_map=files.texture(source.normal_texname),
        emission=(1, 1, 1) if emission_map else np.resize(glow, 3).clip(0, 1),
        emission_map=emission_map,
    )
    material.name = source.name
    return material
