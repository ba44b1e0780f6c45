"""`ts.Scene`: what is drawn, where, and in what light."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tileshade.errors import Error
from tileshade.images.color import Color, typed_rgba
from tileshade.scene import checks
from tileshade.scene.lights import DirectionalLight
from tileshade.scene.material import Material
from tileshade.scene.mesh import Mesh
from tileshade.scene.overrides import Overrides

MOST_OBJECTS = 1 << 21  # their transforms fill the smallest binding that Vulkan allows
_EXACT_BOUNDS_WORK = 1 << 24  # vertices times instances; past it, a group is bounded by its mesh's box


class Poses:
    """Every object's transform, in one array. Row i is the object with id i + 1."""

    def __init__(self) -> None:
        self._storage = np.empty((0, 4, 4))
        self.count = 0
        self.version = 0
        self.structure_version = 0  # of the scene's nodes, meshes and materials

    @property
    def array(self) -> NDArray[np.float64]:
        return self._storage[: self.count]

    def append(self, transforms: NDArray[Any]) -> range:
        rows = range(self.count, self.count + len(transforms))
        if rows.stop > MOST_OBJECTS:
            raise Error(f"a scene holds at most {MOST_OBJECTS:,} objects, and this would make {rows.stop:,}")
        if rows.stop > len(self._storage):
            self._storage = np.resize(self._storage, (max(rows.stop, 2 * self.count), 4, 4))
        self.count = rows.stop
        self.write(rows, transforms)
        return rows

    def write(self, rows: range, transforms: NDArray[Any]) -> None:
        self._storage[rows.start : rows.stop] = transforms
        self.version += 1


def _transforms(values: ArrayLike, what: str, *count: int | None) -> NDArray[Any]:
    array = checks.shaped(values, what, *count, 4, 4)
    if np.abs(array[..., 3, :] - (0, 0, 0, 1)).max(initial=0) > 1e-4:
        raise Error(f"the last row of {what} must be (0, 0, 0, 1); the translation goes in the last column")
    return array


class Instances:
    """Copies of one mesh with one material. Assign to `mesh`, `material` or `transforms` to change them.

    `group["color"] = array` gives each copy its own value of a property, and None takes that away again.
    """

    __slots__ = ("_material", "_mesh", "_poses", "overrides", "rows")

    def __init__(
        self, poses: Poses, mesh: Mesh, material: Material, transforms: NDArray[Any], /, **arrays: ArrayLike
    ) -> None:
        self._poses = poses
        self.overrides: Overrides | None = None
        self.mesh, self.material = mesh, material
        self.rows = range(len(transforms))
        for name, values in arrays.items():
            self[name] = values
        self.rows = poses.append(transforms)

    def __getitem__(self, name: str) -> Any:
        """A property's array, or the material's value where the copies share it."""
        arrays = self.overrides.arrays if self.overrides else {}
        return checks.read_only(arrays[name]) if name in arrays else self._material[name]

    def __setitem__(self, name: str, values: ArrayLike | None) -> None:
        overrides = self.overrides or Overrides(len(self.rows))
        overrides.set(self._material, name, values)
        if (kept := overrides if overrides.arrays else None) is not self.overrides:
            self.overrides = kept
            self._poses.structure_version += 1

    @property
    def mesh(self) -> Mesh:
        return self._mesh

    @mesh.setter
    def mesh(self, mesh: Mesh) -> None:
        self._mesh = checks.instance(mesh, Mesh, "mesh")
        self._poses.structure_version += 1

    @property
    def material(self) -> Material:
        return self._material

    @material.setter
    def material(self, material: Material) -> None:
        checks.instance(material, Material, "material")
        if self.overrides:
            self.overrides.constants(material, decode=False)  # refuses a shader that lacks one of them
        self._material = material
        self._poses.structure_version += 1

    @property
    def transforms(self) -> NDArray[np.float64]:
        return checks.read_only(self._poses.array[self.rows.start : self.rows.stop].copy())

    @transforms.setter
    def transforms(self, transforms: ArrayLike) -> None:
        self._poses.write(self.rows, _transforms(transforms, "transforms", len(self.rows)))

    @property
    def ids(self) -> NDArray[np.uint32]:
        return np.arange(self.rows.start + 1, self.rows.stop + 1, dtype=np.uint32)


class Node(Instances):
    """One object."""

    __slots__ = ()

    @property
    def id(self) -> int:
        return self.rows.stop

    @property
    def transform(self) -> NDArray[np.float64]:
        return self.transforms.reshape(4, 4)

    @transform.setter
    def transform(self, transform: ArrayLike) -> None:
        self._poses.write(self.rows, _transforms(transform, "a transform"))


class Scene:
    __slots__ = ("__weakref__", "_nodes", "ambient", "background", "lights", "poses")

    def __init__(self, background: Color = (0, 0, 0, 0), ambient: Color = (0, 0, 0)) -> None:
        typed_rgba(background, "background")
        typed_rgba(ambient, "ambient")
        self.background = background
        self.ambient = ambient
        self.lights: list[DirectionalLight] = []
        self.poses = Poses()
        self._nodes: dict[Instances, None] = {}

    @property
    def nodes(self) -> tuple[Instances, ...]:
        """What has been added, in the order that it is drawn."""
        return tuple(self._nodes)

    def add(self, mesh: Mesh, material: Material, transform: ArrayLike | None = None) -> Node:
        node = Node(
            self.poses, mesh, material, _transforms(np.eye(4) if transform is None else transform, "a transform")[None]
        )
        self._nodes[node] = None
        return node

    def add_instances(
        self, mesh: Mesh, material: Material, transforms: ArrayLike, **properties: ArrayLike
    ) -> Instances:
        """Each of `properties` has a row for each transform, and replaces the material's value."""
        group = Instances(self.poses, mesh, material, _transforms(transforms, "transforms", None), **properties)
        self._nodes[group] = None
        return group

    def remove(self, node: Instances) -> None:
        """Its ids are not used again."""
        if not isinstance(node, Instances) or node not in self._nodes:
            raise Error("that node is not in this scene")
        del self._nodes[node]
        self.poses.structure_version += 1

    @property
    def triangle_count(self) -> int:
        return sum(node.mesh.triangle_count * len(node.rows) for node in self._nodes)

    @property
    def bounds(self) -> NDArray[np.float64]:
        """The lowest and the highest corner of a box around every triangle. Zeros for an empty scene."""
        return self.reach(np.vstack([-np.eye(3), np.eye(3)])).reshape(2, 3) * [[-1], [1]] + 0.0

    def reach(self, directions: NDArray[Any]) -> NDArray[np.float64]:
        """For each row of `directions`, its greatest dot product with any vertex in world space."""
        rows: defaultdict[Mesh, list[int]] = defaultdict(list)
        for node in self._nodes:
            rows[node.mesh] += node.rows
        reaches = [r for mesh in rows if (r := _reach(mesh, self.poses.array[rows[mesh]], directions)) is not None]
        return np.array(np.max(reaches, 0) if reaches else np.zeros(len(directions)), np.float64)


def _reach(mesh: Mesh, transforms: NDArray[Any], directions: NDArray[Any]) -> NDArray[Any] | None:
    is_used = np.zeros(mesh.vertex_count, bool)
    is_used[mesh.indices] = True
    points = mesh.positions[is_used & np.isfinite(mesh.positions).all(1)]
    if not (len(points) and len(transforms)):
        return None
    if len(transforms) > 1 and len(points) * len(transforms) > _EXACT_BOUNDS_WORK:
        points = np.stack(np.meshgrid(*zip(points.min(0), points.max(0), strict=True)), -1).reshape(8, 3)
    local = (direction @ transforms[:, :3] for direction in directions)
    return np.array([((row[:, :3] @ points.T).max(1) + row[:, 3]).max() for row in local])
