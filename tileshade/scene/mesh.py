"""`ts.Mesh`: indexed triangles, lines or points."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tileshade.dsl.semantics import ATTRIBUTES, Semantic
from tileshade.dsl.stages import Key
from tileshade.errors import Error, one_of, suggestion
from tileshade.images.color import BRIGHTEST_TYPED
from tileshade.scene import checks, shapes
from tileshade.scene.deformation import Deformation
from tileshade.scene.edits import Editable
from tileshade.scene.surfaces import vertex_normals, vertex_tangents

Topology = Literal["triangles", "lines", "points"]
_CORNERS: dict[Topology, int] = {"triangles": 3, "lines": 2, "points": 1}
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
        mesh.update(None, **{self._name: values})


class Mesh(Editable):
    """The arrays are copied. Normals and tangents that are left out are generated if a shader reads them.

    Colours of dtype uint8 or uint16 are scaled to run from 0 to 1. `attributes` are further arrays, each
    under the name of a vertex function's input or a semantic from TEXCOORD1 up. Without `indices`, vertices are
    taken in order.
    """

    __slots__ = (
        "_arrays",
        "_custom",
        "_deformation",
        "_generated",
        "_is_indexed",
        "_topology",
        "name",
        "structure_version",
    )
    positions, indices, normals, tangents, uvs, colors = (_Array() for _ in range(6))

    def __init__(
        self,
        positions: ArrayLike,
        indices: ArrayLike | None = None,
        normals: ArrayLike | None = None,
        tangents: ArrayLike | None = None,
        uvs: ArrayLike | None = None,
        colors: ArrayLike | None = None,
        attributes: Mapping[Key, ArrayLike] | None = None,
        topology: Topology = "triangles",
    ) -> None:
        super().__init__()
        self._arrays: dict[str, NDArray[Any]] = {}
        self.name = ""  # for tools to show
        self._deformation: Deformation | None = None
        self._custom: dict[Key, NDArray[Any]] = {}
        self._topology, self._is_indexed = one_of("topology", topology, _CORNERS), False
        self.structure_version = 0  # it stays the same while only the values of vertices change
        self.update(
            attributes, positions=positions, indices=indices, normals=normals, tangents=tangents, uvs=uvs, colors=colors
        )

    def update(self, attributes: Mapping[Key, ArrayLike | None] | None = None, **arrays: ArrayLike | None) -> None:
        """Replaces several arrays at once, as a change in the number of vertices needs. None removes one."""
        new, corners = (
            {name: array for name, array in self._arrays.items() if name not in arrays},
            _CORNERS[self._topology],
        )
        for name, values in arrays.items():
            one_of("a mesh's array", name, (*_WIDTHS, "indices"))
            if values is not None:
                new[name] = _indices(values, corners) if name == "indices" else _attribute(name, values)
        custom = _with_custom(self._custom, {} if attributes is None else attributes)
        if "positions" not in new:
            raise Error("a mesh needs positions")
        count = len(new["positions"])
        _check_fit(self._deformation, count)
        is_indexed = arrays["indices"] is not None if "indices" in arrays else self._is_indexed
        if not is_indexed and count % corners:
            raise Error(f"without indices, {self._topology} need a multiple of {corners} positions, not {count}")
        indices = new["indices"] if is_indexed else np.arange(count, dtype=np.uint32).reshape(-1, corners)
        for key, array in (*new.items(), *custom.items()):
            if key != "indices" and len(array) != count:
                raise Error(f"the mesh has {count} positions but {len(array)} {key}")
        if indices.size and not 0 <= indices.min() <= indices.max() < count:
            row, column = np.argwhere((indices < 0) | (indices >= count))[0]
            name = self._topology.removesuffix("s")
            raise Error(f"{name} {row} has index {indices[row, column]}, but the mesh has only {count} vertices")
        has_other_arrays = new.keys() != self._arrays.keys() or custom.keys() != self._custom.keys()
        if "indices" in arrays or has_other_arrays or count != self.vertex_count:
            self.structure_version += 1
        self._arrays = new | {"indices": indices.astype(np.uint32, copy=indices is not self._arrays.get("indices"))}
        self._custom, self._is_indexed = custom, is_indexed
        self._generated: dict[str, NDArray[Any]] = {}
        self._edited()

    @property
    def deformation(self) -> Deformation | None:
        return self._deformation

    @deformation.setter
    def deformation(self, deformation: Deformation | None) -> None:
        _check_fit(deformation, self.vertex_count)
        self._deformation = deformation
        self.structure_version += 1
        self._edited()

    def as_it_is(self) -> Mesh:
        """A copy that later edits and poses leave alone. It shares the arrays, which are never changed in place."""
        twin = copy.copy(self)
        twin._deformation = copy.copy(self._deformation)
        return twin

    @property
    def posed_hull(self) -> NDArray[Any] | None:
        """Points around it as it is deformed now, if it is."""
        return (
            self._deformation.hull(self.positions, (id(self), self.version))
            if self._deformation and self.vertex_count
            else None
        )

    @property
    def topology(self) -> Topology:
        return self._topology

    @property
    def attributes(self) -> Mapping[Key, NDArray[Any]]:
        """The custom arrays, read-only, each with a row for each vertex. `update` replaces them."""
        return MappingProxyType({key: checks.read_only(array) for key, array in self._custom.items()})

    @property
    def vertex_count(self) -> int:
        return len(self._arrays["positions"])

    @property
    def triangle_count(self) -> int:
        return len(self._arrays["indices"]) if self._topology == "triangles" else 0

    @property
    def bounds(self) -> NDArray[Any]:
        """The lowest and the highest corner of a box around its finite vertices."""
        if (hull := self.posed_hull) is not None:
            return np.array([hull.min(0), hull.max(0)])
        if "bounds" not in self._generated:
            points = self.positions[np.isfinite(self.positions).all(1)]
            self._generated["bounds"] = np.array([points.min(0), points.max(0)]) if len(points) else np.zeros((2, 3))
        return checks.read_only(self._generated["bounds"])

    def provides(self, key: Key) -> bool:
        name = _NAMES.get(key)
        can_generate = name == "normals" or (name == "tangents" and "uvs" in self._arrays)
        return key in self._custom or name in self._arrays or (can_generate and self._topology == "triangles")

    def attribute(self, key: Key) -> NDArray[Any]:
        """The array that a vertex function reads for a name, or for a semantic that the mesh `provides`."""
        if key is Semantic.SV_VERTEX_ID:
            return np.arange(self.vertex_count)[:, None]
        if key in self._custom:
            return self.attributes[key]
        if isinstance(key, str):
            semantic = next((each for each, name in _NAMES.items() if name in (key, f"{key}s")), None)
            hint = f"; for its {_NAMES[semantic]}, mark the input with {semantic}" if semantic else ""
            hint = suggestion(key, map(str, self._custom)) or hint or f"; give it attributes={{{key!r}: array}}"
            raise Error(f"a vertex function reads the custom attribute {key!r}, which {self!r} lacks{hint}")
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
    def points(cls, positions: ArrayLike, **arrays: Any) -> Mesh:
        """A point cloud."""
        return cls(positions, topology="points", **arrays)

    @classmethod
    def lines(cls, positions: ArrayLike, indices: ArrayLike | None = None, **arrays: Any) -> Mesh:
        """Separate segments, each from a pair of `indices` or of consecutive vertices."""
        return cls(positions, indices, topology="lines", **arrays)

    @classmethod
    def _shape(cls, make: Callable[..., dict[str, Any]], *sizes: Any) -> Mesh:
        mesh = cls(**make(*sizes))
        mesh.name = make.__name__
        return mesh

    @classmethod
    def sphere(cls, radius: float = 1.0, segments: int = 64, rings: int = 32) -> Mesh:
        return cls._shape(shapes.sphere, checks.number(radius, "radius", above=0), segments, rings)

    @classmethod
    def box(cls, size: ArrayLike = 1.0) -> Mesh:
        """`size` is one length, or three."""
        return cls._shape(shapes.box, checks.triple(size, "size"))

    @classmethod
    def plane(cls, size: float = 1.0) -> Mesh:
        """A square on the ground, facing +y."""
        return cls._shape(shapes.plane, checks.number(size, "size", above=0))

    @classmethod
    def torus(cls, radius: float = 1.0, thickness: float = 0.3, segments: int = 64, sides: int = 32) -> Mesh:
        """A ring around the y axis. `thickness` is the radius of its tube."""
        sizes = checks.number(radius, "radius", above=0), checks.number(thickness, "thickness", above=0)
        return cls._shape(shapes.torus, *sizes, segments, sides)

    def __repr__(self) -> str:
        return f"<Mesh: {self.vertex_count} vertices, {len(self.indices)} {self._topology}>"


def _check_fit(deformation: Deformation | None, count: int) -> None:
    if deformation is not None and len(checks.instance(deformation, Deformation, "a deformation").joints) != count:
        raise Error(f"the mesh has {count} positions, but its deformation is for {len(deformation.joints)}")


def _indices(values: ArrayLike, corners: int) -> NDArray[Any]:
    array = checks.numbers(values, "indices")
    if array.dtype.kind not in "iu" and array.size:
        raise Error(f"indices must be integers, not {array.dtype}")
    is_flat = array.ndim == 1 and array.size % corners == 0
    return checks.shaped(array.reshape(-1, corners) if is_flat else array, "indices", None, corners)


def _with_custom(old: Mapping[Key, NDArray[Any]], changes: Mapping[Key, ArrayLike | None]) -> dict[Key, NDArray[Any]]:
    if not isinstance(changes, Mapping):
        raise Error(f"attributes must be a dict of arrays, not {type(changes).__name__}")
    custom = {key: array for key, array in old.items() if key not in changes}
    for key, values in changes.items():
        if not isinstance(key, str) and (key in _NAMES or key not in ATTRIBUTES):
            raise Error(f"a custom attribute has a name, or a semantic from dsl.TEXCOORD1 to TEXCOORD7, not {key}")
        if values is not None:
            array = checks.numbers(values, f"attribute '{key}'")
            if array.shape[1:] not in ((), (1,), (2,), (3,), (4,)) or not array.ndim:
                raise Error(f"attribute '{key}' must have shape (N,) or (N, 1 to 4), not {array.shape}")
            if array.dtype.kind in "iu" and not -(2**31) <= array.min(initial=0) <= array.max(initial=0) < 2**32:
                raise Error(f"attribute '{key}' has integers that do not fit in 32 bits")
            custom[key] = np.array(array[:, None] if array.ndim == 1 else array)
    return custom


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
