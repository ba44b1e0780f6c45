"""Lays a list of draw calls out in device buffers, cut into chunks that each fit a binding."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from tileshade import dsl
from tileshade.dsl.layout import round_up
from tileshade.dsl.stages import Key
from tileshade.images.sampled import SampledImage
from tileshade.raster.program import Program
from tileshade.raster.records import CLUSTER, Draw, Geometry
from tileshade.raster.scheduling import WORKGROUP
from tileshade.runtime import Device, DeviceBuffer, DeviceInfo

CULLED_SIDES = {"back": 1, "front": -1, "off": 0}
KEY_FLIPS = {"lequal": 0, "less": -1}
_MOST_BATCHES = 1 << 15  # in a chunk: one invocation loops over them


class MeshData(Protocol):
    @property
    def indices(self) -> NDArray[Any]: ...
    @property
    def vertex_count(self) -> int: ...
    def attribute(self, key: Key) -> NDArray[Any]: ...


@dataclass(frozen=True)
class Batch:
    """What draws must share to share dispatches."""

    program: Program
    textures: tuple[tuple[dsl.Global[Any], SampledImage], ...]


@dataclass(frozen=True)
class DrawCall:
    mesh: MeshData
    batch: Batch
    material: int  # where its constants start, in quads
    instances: range  # rows of the transforms
    cull: str
    depth_test: str


@dataclass(frozen=True)
class Chunk:
    geometry: Geometry
    batches: Mapping[Batch, range]  # with the numbers of their vertices
    triangles: range  # their numbers
    cutouts: Mapping[int, range]  # for each batch whose shader discards, a range that holds all its triangles
    places: Mapping[int, Sequence[tuple[_Part, int]]]  # by the id of a mesh: where each part's attributes start

    def update_attributes(self, mesh: MeshData) -> None:
        """Uploads a mesh's vertices again. Its indices, and which attributes it has, must be as they were."""
        for part, start in self.places.get(id(mesh), ()):
            cast("DeviceBuffer", self.geometry.attributes).write(part.packed_attributes(), start)


def most_items(info: DeviceInfo) -> int:
    """How many 16-byte items one binding holds and one indirect dispatch covers. Links reach no further."""
    return min(info.limits.binding_bytes // 16, info.limits.group_count * WORKGROUP, 1 << 23)


class _Part:
    """Some rows of a mesh, with only the vertices that they use."""

    def __init__(self, mesh: MeshData, program: Program, rows: range) -> None:
        self.mesh, self.program, self.rows = mesh, program, rows
        self._indices = mesh.indices[rows.start : rows.stop]
        self._used: NDArray[Any] | slice = slice(None)
        self._vertex_count = mesh.vertex_count
        if len(rows) < len(mesh.indices) or mesh.vertex_count > self._indices.size:
            self._used, inverse = np.unique(self._indices, return_inverse=True)
            self._indices, self._vertex_count = inverse.reshape(-1, 3), len(self._used)
        self.vertices = round_up(self._vertex_count, CLUSTER)
        self.triangles = round_up(len(rows), CLUSTER)
        self.attribute_quads = self.vertices * program.attribute_quads
        self.varying_quads = self.vertices * program.varying_quads
        self.cost = max(self.triangles, self.vertices * _quads_per_vertex(program))

    def packed_indices(self) -> NDArray[np.int32]:
        """The triangles that pad the last cluster have no area."""
        indices = np.zeros((self.triangles, 4), np.int32)
        indices[: len(self.rows), :3] = self._indices
        indices[: len(self.rows), 3] = np.arange(self.rows.start, self.rows.stop)
        return indices

    def packed_attributes(self) -> NDArray[np.uint32]:
        rows = np.zeros((self.vertices, 4 * self.program.attribute_quads), np.float32)
        arrays = {signal.key: self.mesh.attribute(signal.key)[self._used] for signal in self.program.link.attributes}
        self.program.pack_attributes(arrays, rows[: self._vertex_count])
        return rows.view(np.uint32).reshape(-1, 4)


def _quads_per_vertex(program: Program) -> int:
    return max(program.attribute_quads, 1 + program.varying_quads)


def _split(mesh: MeshData, program: Program, budget: int) -> list[_Part]:
    count = len(mesh.indices)
    whole = _Part(mesh, program, range(count))
    if whole.cost <= budget:
        return [whole] if count else []
    step = (budget // _quads_per_vertex(program) - CLUSTER) // 3
    return [_Part(mesh, program, range(start, min(start + step, count))) for start in range(0, count, step)]


_Run = tuple[DrawCall, _Part, range]  # one part, for consecutive instances


def _runs_by_chunk(calls: Sequence[DrawCall], budget: int) -> Iterator[list[_Run]]:
    """Keeps the order of drawing: call, instance, triangle."""
    parts: dict[tuple[int, Program], list[_Part]] = {}
    runs: list[_Run] = []
    batches: set[Batch] = set()
    room = budget
    for call in calls:
        key = (id(call.mesh), call.batch.program)
        if key not in parts:
            parts[key] = _split(call.mesh, call.batch.program, budget)
        groups = [call.instances] if len(parts[key]) < 2 else [range(i, i + 1) for i in call.instances]
        for instances, part in ((group, part) for group in groups for part in parts[key]):
            while instances:
                if part.cost > room or len(batches) == _MOST_BATCHES:
                    yield runs
                    runs, batches, room = [], set(), budget
                fitting, instances = instances[: room // part.cost], instances[room // part.cost :]
                runs.append((call, part, fitting))
                batches.add(call.batch)
                room -= part.cost * len(fitting)
    if runs:
        yield runs


def _starts(sizes: Any) -> NDArray[np.int64]:
    return np.cumsum(np.r_[0, sizes[:-1]], dtype=np.int64)


def build_chunks(
    device: Device, calls: Sequence[DrawCall], transforms: DeviceBuffer, materials: DeviceBuffer
) -> list[Chunk]:
    all_runs = list(_runs_by_chunk(calls, most_items(device.info) - CLUSTER))
    # Chunks are drawn one after another, so they share the room for the vertex stage's results.
    counts = [
        (sum(p.vertices * len(i) for _, p, i in runs), sum(p.varying_quads * len(i) for _, p, i in runs))
        for runs in all_runs
    ]
    shared = {
        "transforms": transforms,
        "materials": materials,
        "vertices": device.empty((max(map(sum, counts), default=0), 4), "u4"),
        "view_depths": device.empty(max((vertices for vertices, _ in counts), default=0), "f4"),
    }
    return [_build_chunk(device, runs, shared) for runs in all_runs]


def _build_chunk(device: Device, runs: list[_Run], shared: Mapping[str, DeviceBuffer]) -> Chunk:
    parts = list(dict.fromkeys(part for _, part, _ in runs))
    first_index = dict(zip(parts, _starts([part.triangles for part in parts]), strict=True))
    first_attribute = dict(zip(parts, _starts([part.attribute_quads for part in parts]), strict=True))
    indices = np.concatenate([part.packed_indices() for part in parts])
    attributes = np.concatenate([part.packed_attributes() for part in parts])
    places: defaultdict[int, list[tuple[_Part, int]]] = defaultdict(list)
    for part in parts:
        places[id(part.mesh)].append((part, first_attribute[part]))

    def per_draw(values: list[Any]) -> NDArray[np.int64]:
        return np.repeat(np.array(values, np.int64), [len(instances) for _, _, instances in runs])

    batches = {batch: index for index, batch in enumerate(dict.fromkeys(call.batch for call, _, _ in runs))}
    vertices, triangles = per_draw([p.vertices for _, p, _ in runs]), per_draw([p.triangles for _, p, _ in runs])
    draws = np.zeros(len(vertices), dsl.dtype(Draw))
    draws["first_triangle"] = CLUSTER + _starts(triangles)
    draws["first_index"] = per_draw([first_index[part] for _, part, _ in runs])
    draws["first_varying"] = vertices.sum() + _starts(per_draw([part.varying_quads for _, part, _ in runs]))
    draws["instance"] = np.concatenate([np.arange(i.start, i.stop) for _, _, i in runs])
    draws["material"] = per_draw([call.material for call, _, _ in runs])
    draws["batch"] = per_draw([batches[call.batch] for call, _, _ in runs])
    draws["first_attribute"] = per_draw([first_attribute[part] for _, part, _ in runs])
    draws["culled_side"] = per_draw([CULLED_SIDES[call.cull] for call, _, _ in runs])
    draws["key_flip"] = per_draw([KEY_FLIPS[call.depth_test] for call, _, _ in runs])
    discards = [batch.program.link.discards for batch in batches]
    draws["cutout"] = np.where(np.take(discards, draws["batch"]), draws["batch"], -1)
    cutouts = {}
    for index in np.flatnonzero(discards).tolist():
        own = np.flatnonzero(draws["batch"] == index)
        cutouts[index] = range(draws["first_triangle"][own[0]], draws["first_triangle"][own[-1]] + triangles[own[-1]])
    by_batch = np.argsort(draws["batch"], kind="stable")  # so that one dispatch covers a batch's vertices
    draws["first_vertex"][by_batch] = _starts(vertices[by_batch])
    ends = np.cumsum(np.bincount(draws["batch"], vertices)).astype(int).tolist()

    geometry = Geometry(
        draws=device.buffer(draws),
        vertex_owners=device.buffer(np.repeat(by_batch, vertices[by_batch] // CLUSTER)),
        triangle_owners=device.buffer(np.repeat(np.r_[0, : len(draws)], np.r_[1, triangles // CLUSTER])),
        indices=device.buffer(indices),
        attributes=device.buffer(attributes),
        **shared,
    )
    vertex_numbers = dict(zip(batches, map(range, [0, *ends], ends), strict=False))
    return Chunk(geometry, vertex_numbers, range(CLUSTER, CLUSTER + int(triangles.sum())), cutouts, places)
