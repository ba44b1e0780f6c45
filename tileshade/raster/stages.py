"""The pipeline, from top to bottom: the commands that draw one band."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from tileshade import dsl
from tileshade.dsl import float4
from tileshade.dsl.layout import divide_up
from tileshade.raster.chunks import Chunk
from tileshade.raster.patches import lay_out_patches, sort_patches
from tileshade.raster.records import BLOCK, CLUSTER, PIXELS
from tileshade.raster.scheduling import WORKGROUP, Schedule, Span
from tileshade.raster.setup import clip_triangles, count_clipped, set_up_triangles
from tileshade.raster.shading import describe_patches, shade_patches
from tileshade.raster.targets import FORMATS, SHADED, clear_hdr, pack_color
from tileshade.raster.vertex import shade_vertices
from tileshade.raster.visibility import Resume, resolve_visibility
from tileshade.raster.workspace import Workspace
from tileshade.runtime import Commands, DeviceBuffer
from tileshade.runtime.commands import Half


@dataclass(frozen=True)
class Settings:
    """What recorded commands depend on, besides the geometry."""

    outputs: frozenset[str]
    srgb: bool
    half: Half
    globals: tuple[tuple[dsl.Global[Any], DeviceBuffer], ...]


@dataclass(frozen=True)
class Stages:
    commands: Commands
    space: Workspace
    settings: Settings
    schedule: Schedule
    width: int
    rows: int

    def record(self, chunks: Sequence[Chunk], slices: int) -> None:
        self.commands.fill(self.space.status)
        for chunk in chunks:
            self._shade_vertices(chunk)
            passes = _passes(chunk, slices)
            for number, (triangles, cutout) in enumerate(passes):
                is_last = number == len(passes) - 1
                self._bin(chunk, triangles, cutout)
                self._resolve_visibility(
                    chunk,
                    cutout,
                    resume="depths and keys" if number else "nothing" if chunk is chunks[0] else "depths",
                    keep_depths=not is_last or chunk is not chunks[-1],
                    make_patches=is_last,
                )
            self._sort_patches(chunk)
            self._shade_patches(chunk)
        for buffer in (self.space.status, *(self.space.outputs[name] for name in self.settings.outputs)):
            self.commands.download(buffer)

    def _dispatch(self, *args: Any, textures: Any = (), **size: Any) -> None:
        self.commands.dispatch(
            *args, half=self.settings.half, globals=dict([*self.settings.globals, *textures]), **size
        )

    def record_clear(self, background: Sequence[float]) -> None:
        """`background` is linear, with straight alpha."""
        color = float4(*background)
        for name in self.settings.outputs:
            buffer = self.space.outputs[name]
            if name == "hdr":
                self._dispatch(clear_hdr, buffer, float4(color.rgb * color.a, color.a), threads=self.width * self.rows)
            else:
                word = pack_color(color, self.settings.srgb) if name == "color" else FORMATS[name].empty
                self.commands.fill(buffer, int(word))

    def _shade_vertices(self, chunk: Chunk) -> None:
        run, with_depth = self.schedule.run, "depth" in self.settings.outputs
        for batch, numbers in chunk.batches.items():
            args = chunk.geometry, numbers.start, numbers.stop, batch.program, run, with_depth
            self._dispatch(
                shade_vertices, *args, groups=divide_up(len(numbers), run * WORKGROUP), textures=batch.textures
            )

    def _bin(self, chunk: Chunk, triangles: range, cutout: int) -> None:
        space, run = self.space, self.schedule.run
        self.commands.fill(space.heads)
        self.commands.fill(space.counters)
        spread, groups = self.schedule.spread(len(triangles) // run)
        args = chunk.geometry, space.bins, space.to_clip
        self._dispatch(set_up_triangles, *args, spread, triangles.start, cutout, run, groups=groups)
        self._dispatch(count_clipped, space.bins, space.clipped, threads=1)
        self._dispatch(clip_triangles, *args, indirect=(space.clipped, 0))

    def _resolve_visibility(
        self, chunk: Chunk, cutout: int, resume: Resume, keep_depths: bool, make_patches: bool
    ) -> None:
        space, square = self.space, 2 * BLOCK
        batch = list(chunk.batches)[cutout] if cutout in chunk.cutouts else None
        self.commands.fill(space.patch_counts)
        spread, groups = self.schedule.spread(4 * divide_up(self.width, square) * divide_up(self.rows, square))
        most_visits = self.schedule.most_visits // (len(PIXELS) if batch else 1)
        args = chunk.geometry, space.bins, space.surface, space.patches, spread, most_visits
        constants = resume, keep_depths, make_patches, batch and batch.program
        self._dispatch(resolve_visibility, *args, *constants, groups=groups, textures=batch.textures if batch else ())

    def _over_span(self, index: int) -> Any:
        return partial(self._dispatch, indirect=(self.space.spans, index * dsl.dtype(Span).itemsize))

    def _sort_patches(self, chunk: Chunk) -> None:
        self._dispatch(lay_out_patches, self.space.patches, len(chunk.batches), threads=1)
        self._over_span(0)(sort_patches, chunk.geometry, self.space.patches)

    def _shade_patches(self, chunk: Chunk) -> None:
        args = chunk.geometry, self.space.surface, self.space.patches, self.space.targets
        if shaded := self.settings.outputs & SHADED:
            for index, batch in enumerate(chunk.batches):
                constants = batch.program, shaded, self.settings.srgb
                self._over_span(1 + index)(shade_patches, *args, index, *constants, textures=batch.textures)
        if described := self.settings.outputs - SHADED:
            self._over_span(0)(describe_patches, *args, described)


def _passes(chunk: Chunk, slices: int) -> list[tuple[range, int]]:
    """The triangles of each visibility pass, and the batch that may discard in it, or -1. Opaque ones go first."""
    groups = {-1: chunk.triangles, **chunk.cutouts}
    passes = [(piece, cutout) for cutout, triangles in groups.items() for piece in _cut(triangles, slices)]
    # The last pass makes the patches, which with a shader's own buffers would be too many bindings.
    return [*passes, (range(0), -1)] if chunk.cutouts else passes


def _cut(triangles: range, slices: int) -> list[range]:
    step = divide_up(len(triangles), slices * CLUSTER) * CLUSTER
    return [triangles[start : start + step] for start in range(0, len(triangles), step)]
