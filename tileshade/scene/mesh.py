"""`ts.Mesh`: indexed triangles."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tileshade.dsl.semantics import Semantic
from tileshade.dsl.stages import Key
from tileshade.errors import Error, one_of
from tileshade.images.color import BRIGHTEST_TYPED
from tileshade.scene import checks, shapes
from tileshade.scene.edits import Editable
from tileshade.scene.surfaces import vertex_normals, vertex_tangents

_WIDTHS = {"positions": (3,), "normals": (3,), "tangents": (4, 3), "uvs": (2,), "colors": (4, 3)}
_NAMES: dict[Key, str] = {
    Semantic.POSITION: "positions",
    Semantic.NORMAL: "normals",
    Semantic.TANGENT: "tangents",
    Semantic.TEXCOORD0: "uvs",
    Semantic.COLOR: "colors",
}


class _Array:
    """One of a mesh's arrays. Reading gives a read-only array, or None, and assigning replaces it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, mesh: Mesh, owner: type | None = None) -> Any:
        if mesh is None:
            return self
        return checks.read_only(mesh._arrays[self._name]) if self._name in mesh._arrays else None

    def __set__(self, mesh: Mesh, values: ArrayLike | None) -> None:
        mesh.update(**{self._name: values})


class Mesh(Editable):
    """The arrays are copied. Normals and tangents that are left out are generated if a shader reads them.

    Colours of dtype uint8 or uint16 are scaled to run from 0 to 1.
    """

    __slots__ = ("_arrays", "_generated", "structure_version")
    positions, indices, normals, tangents, uvs, colors = (_Array() for _ in range(6))

    def __init__(
        self,
        positions: ArrayLike,
        indices: ArrayLike,
        normals: ArrayLike | None = None,
        tangents: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        colors: ArrayLike | None = None,
    ) -> None:
        super().__init__()
        self._arrays: dict[str, NDArray[Any]] = {}
        self.structure_version = 0  # it stays the same while only the values of vertices change
        self.update(positions=positions, indices=indices, normals=normals, tangents=tangents, uvs=uvs, colors=colors)

    def update(self, **arrays: ArrayLike | None) -> None:
        """Replaces several arrays at once, as a change in the number of vertices needs."""
        new = {name: array for name, array in self._arrays.items() if name not in arrays}
        for name, values in arrays.items():
            one_of("a mesh's array", name, (*_WIDTHS, "indices"))
            if values is not None:
                new[name] = _triangles(values) if name == "indices" else _attribute(name, values)
        if "positions" not in new or "indices" not in new:
            raise Error("a mesh needs positions and indices")
        count, indices = len(new["positions"]), new["indices"]
        for name in new.keys() - {"indices"}:
            if len(new[name]) != count:
                raise Error(f"the mesh has {count} positions but {len(new[name])} {name}")
        if indices.size and not 0 <= indices.min() <= indices.max() < count:
            row, column = np.argwhere((indices < 0) | (indices >= count))[0]
            raise Error(f"triangle {row} has index {indices[row, column]}, but the mesh has only {count} vertices")
        if "indices" in arrays or new.keys() != self._arrays.keys() or count != self.vertex_count:
            self.structure_version += 1
        self._arrays = new | {"indices": indices.astype(np.uint32, copy=indices is not self._arrays.get("indices"))}
        self._generated: dict[str, NDArray[Any]] = {}
        self._edited()

    @property
    def vertex_count(self) -> int:
        return len(self._arrays["positions"])

    @property
    def triangle_count(self) -> int:
        return len(self._arrays["indices"])

    def provides(self, key: Key) -> bool:
        name = _NAMES.get(key)
        return name in self._arrays or name == "normals" or (name == "tangents" and "uvs" in self._arrays)

    def attribute(self, key: Key) -> NDArray[Any]:
        """The array that a vertex function reads for a semantic that the mesh `provides`."""
        name = _NAMES[key]
        if name not in self._arrays and name not in self._generated:
            if name == "normals":
                self._generated[name] = vertex_normals(self.positions, self.indices).astype(np.float32)
            else:
                normals = self.attribute(Semantic.NORMAL)
                self._generated[name] = vertex_tangents(self.positions, self.indices, normals, self.uvs).astype(
                    np.float32
                )
        return checks.read_only((self._arrays | self._generated)[name])

    @classmethod
    def sphere(cls, radius: float = 1.0, segments: int = 64, rings: int = 32) -> Mesh:
        return cls(**shapes.sphere(checks.number(radius, "radius", above=0), segments, rings))

    @classmethod
    def box(cls, size: ArrayLike = 1.0) -> Mesh:
        """`size` is one length, or three."""
        return cls(**shapes.box(checks.triple(size, "size")))

    @classmethod
    def plane(cls, size: float = 1.0) -> Mesh:
        """A square on the ground, facing +y."""
        return cls(**shapes.plane(checks.number(size, "size", above=0)))

    @classmethod
    def torus(cls, radius: float = 1.0, thickness: float = 0.3, segments: int = 64, sides: int = 32) -> Mesh:
        """A ring around the y axis. `thickness` is the radius of its tube."""
        sizes = checks.number(radius, "radius", above=0), checks.number(thickness, "thickness", above=0)
        return cls(**shapes.torus(*sizes, segments, sides))

    def __repr__(self) -> str:
        return f"<Mesh: {self.vertex_count} vertices, {self.triangle_count} triangles>"


def _triangles(values: ArrayLike) -> NDArray[Any]:
    array = checks.numbers(values, "indices")
    if array.dtype.kind not in "iu" and array.size:
        raise Error(f"indices must be integers, not {array.dtype}")
    return checks.shaped(array.reshape(-1, 3) if array.ndim == 1 and array.size % 3 == 0 else array, "indices", None, 3)


def _attribute(name: str, values: ArrayLike) -> NDArray[Any]:
    array = checks.numbers(values, name)
    width = array.shape[1] if array.ndim == 2 and array.shape[1] in _WIDTHS[name] else _WIDTHS[name][0]
    checks.shaped(array, name, None, width, finite=False)
    if name == "colors" and array.dtype in (np.uint8, np.uint16):
        array = array / np.iinfo(array.dtype).max
    elif name == "colors" and array.dtype.kind in "iu" and array.max(initial=0) > BRIGHTEST_TYPED:
        raise Error(f"colors of {array.dtype} are ambiguous; use uint8 for 0 to 255, or floats to pass them unchanged")
    with np.errstate(over="ignore"):
        return np.array(array, np.float32, order="C")
