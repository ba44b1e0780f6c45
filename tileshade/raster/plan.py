"""Decides which draws take which path, and in what order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import cast

import numpy as np

from tileshade import dsl
from tileshade.dsl.layout import to_words
from tileshade.dsl.semantics import Semantic
from tileshade.dsl.types import DslType
from tileshade.raster.calls import DrawCall
from tileshade.raster.chunks import Chunk, build_chunk
from tileshade.raster.ordered.traits import Traits
from tileshade.raster.parts import cut_to_fit
from tileshade.raster.program import Finish
from tileshade.raster.records import CLUSTER, POSES_IN_A_VIEW, SurfacePoint
from tileshade.raster.scheduling import most_items
from tileshade.raster.states import State, state_record
from tileshade.runtime import Device, DeviceBuffer

_MOST_OPAQUE_RUNS = 8  # besides a leading one. Each costs a sweep over the frame.


@dataclass(frozen=True)
class Run:
    """Consecutive draws that take one path."""

    chunks: Sequence[Chunk]
    traits: Traits | None  # None on the opaque path
    finish: Finish | None = None


@dataclass(frozen=True)
class Phase:
    """Calls that are drawn before those of the next phase, even where they are sorted by depth."""

    calls: Sequence[DrawCall]
    finish: Finish | None = None  # only in the first phase, and only if all its calls are plain


def is_plain(call: DrawCall, cutouts: bool) -> bool:
    """Whether only the nearest fragment counts, so that the visibility buffer can find it."""
    state, program = call.state, call.batch.program
    is_nearest = state.depth_write and state.depth_test in ("less", "lequal") and not any(state.depth_offset)
    is_masked = set(state.color_mask) != set("rgba") or state.viewport or state.scissor or state.alpha_to_coverage
    is_tested = state.stencil or state.back_stencil or program.fragment.output(Semantic.SV_DEPTH)
    return is_nearest and not (state.blend or is_masked or is_tested) and (cutouts or not program.link.discards)


def _paths(calls: Sequence[DrawCall], cutouts: bool) -> list[tuple[bool, list[DrawCall]]]:
    """Runs of calls, and whether each is ordered. The ordered path can draw anything."""
    in_turn = (call for call in calls if call.state.order == "submission")
    runs = [(plain, list(run)) for plain, run in groupby(in_turn, lambda call: is_plain(call, cutouts))]
    sizes = {
        index: sum(len(call.mesh.indices) * len(call.instances) for call in run)
        for index, (plain, run) in enumerate(runs)
        if plain
    }
    opaque = {*sorted(sizes, key=lambda index: -sizes[index])[:_MOST_OPAQUE_RUNS], *(sizes.keys() & {0})}
    joined = groupby(range(len(runs)), lambda index: index not in opaque)
    paths = [(is_ordered, [call for index in indices for call in runs[index][1]]) for is_ordered, indices in joined]
    return [*paths, (True, [call for call in calls if call.state.order == "depth"])]


def build_plan(
    device: Device,
    phases: Sequence[Phase],
    transforms: DeviceBuffer,
    materials: DeviceBuffer,
    cutouts: bool,
    describes: bool,
    views: int,
) -> list[Run]:
    """Without `cutouts`, shaders that discard take the ordered path, where an invocation has less to do.

    With `describes`, it has room for the outputs that describe surfaces. Several `views` each get a copy
    of every draw, and their records end `transforms`.
    """
    paths = [(is_ordered, path, phase.finish) for phase in phases for is_ordered, path in _paths(phase.calls, cutouts)]
    budget = most_items(device.info) // (2 if describes else 1) // views
    cuts = [list(cut_to_fit(path, budget)) for _, path, _ in paths]
    fragments = {call.state: call.batch.program.fragment for phase in phases for call in phase.calls}
    records = {state: state_record(state, fragment) for state, fragment in fragments.items()}
    words = np.array([to_words(record, cast("DslType", State)) for record in records.values()], np.uint32)
    # Chunks are drawn one after another, so they share the room for the vertex stage's results.
    counts = [
        np.sum([(part.vertices * len(rows), part.result_quads * len(rows)) for _, part, rows in copies], 0) * views
        for copies in chain(*cuts)
    ]
    most_vertices, most_quads = (int(max(sizes, default=0)) for sizes in ([n for n, _ in counts], map(sum, counts)))
    shared = {
        "first_view": len(transforms) - views * POSES_IN_A_VIEW,
        "transforms": transforms,
        "materials": materials,
        "states": device.buffer(words.reshape(-1).view(dsl.dtype(State))),
        "vertices": device.empty((most_quads, 4), "u4"),
        "view_depths": device.empty(most_vertices, "f4"),
        "surfaces": device.empty(most_vertices * describes, dsl.dtype(SurfacePoint)),
    }
    plan, first, numbers = [], CLUSTER, {state: number for number, state in enumerate(records)}
    for (is_ordered, path, finish), cut in zip(paths, cuts, strict=True):
        chunks = []
        for copies in cut:
            chunks.append(build_chunk(device, copies, first, is_ordered, numbers, shared, views))
            first = chunks[-1].triangles.stop
        if chunks:
            plan.append(
                Run(chunks, Traits.of({c.state: records[c.state] for c in path}) if is_ordered else None, finish)
            )
    return plan
