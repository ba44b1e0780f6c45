"""A frame that is kept on the device, sweep by sweep, so that any part of it can be drawn again."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from tileshade.raster.calls import DrawCall
from tileshade.raster.chunks import Chunk
from tileshade.raster.records import CULLED
from tileshade.raster.stats import Stats
from tileshade.raster.targets import Output, empty_output
from tileshade.render.composer import Composer, Shot
from tileshade.render.painter import Painter, Sweep
from tileshade.render.resident import ResidentScene
from tileshade.runtime import Device, DeviceBuffer
from tileshade.runtime.commands import Half


@dataclass(eq=False)
class KeptSweep:
    painter: Painter
    resident: ResidentScene
    sweep: Sweep

    @cached_property
    def calls(self) -> list[DrawCall]:
        """In the order of drawing."""
        return list({id(call): call for chunk in self.resident.rasterizer.chunks for call in chunk.calls}.values())

    @cached_property
    def buffers(self) -> dict[Chunk, dict[str, Any]]:
        """Each chunk's geometry on the host, after the vertex stage, with the number of each draw's call."""
        rasterizer, numbers = self.resident.rasterizer, {id(call): number for number, call in enumerate(self.calls)}
        rasterizer.mark(self.sweep.view.record, self.painter.settings(self.sweep, {}))
        shared: dict[DeviceBuffer, NDArray[Any]] = {}
        fields: dict[Chunk, dict[str, Any]] = {}
        for chunk in rasterizer.chunks:
            own = dict(zip(vars(type(chunk.elsewhere))["fields_"], cast("Any", chunk.elsewhere).parts_, strict=True))
            shared |= {
                each: each.numpy() for each in own.values() if isinstance(each, DeviceBuffer) and each not in shared
            }
            fields[chunk] = {
                name: shared[each] if isinstance(each, DeviceBuffer) else each for name, each in own.items()
            }
            fields[chunk]["calls"] = np.take(
                [numbers[id(call)] for call in chunk.calls], fields[chunk]["draws"]["call"]
            )
        return fields

    def draw(self, output: str, stats: Stats | None = None) -> NDArray[Any]:
        array, painter = empty_output(output, 1, self.sweep.view.size), self.painter
        painter.scratch.stats = stats
        painter.redraw(self.resident, self.sweep, {painter.output(output): array})
        return np.asarray(array[0])

    @contextmanager
    def only(self, calls: Collection[int]) -> Iterator[None]:
        """Culls every triangle of the other calls."""
        try:
            for chunk, fields in self.buffers.items():
                draws = fields["draws"].copy()
                draws["flips"][~np.isin(fields["calls"], list(calls))] = CULLED
                cast("DeviceBuffer", chunk.geometry.draws).write(draws)
            yield
        finally:
            for chunk, fields in self.buffers.items():
                cast("DeviceBuffer", chunk.geometry.draws).write(fields["draws"])

    def fragments(self) -> NDArray[np.int64]:
        """How many each call shades."""
        counts, total = {chunk: chunk.fragment_counts for chunk in self.buffers}, np.zeros(len(self.calls), np.int64)
        counted = replace(self, sweep=replace(self.sweep, counts_draws=True))
        for _ in range(2):  # the first time, a band may be drawn twice
            for buffer in counts.values():
                buffer.write(np.zeros(len(buffer)))
            counted.draw("hdr", Stats())
        for chunk, buffer in counts.items():
            np.add.at(total, self.buffers[chunk]["calls"], buffer.numpy())
        return total


class Recording:
    """It has a composer to itself, so later frames, poses and material values leave it as it is."""

    def __init__(self, device: Device, decode: bool, half: Half, shot: Shot) -> None:
        painter = (composer := Composer(device, decode, half)).painter
        self.shot, self.half, drawn = shot, half, list[tuple[ResidentScene, Sweep]]()
        self.color, painter.drawn = empty_output("color", 1, shot.size)[0], drawn
        composer.paint(replace(shot, flow_to=None), {painter.output("color"): self.color[None]})
        painter.drawn = None
        self.sweeps = [KeptSweep(painter, resident, sweep) for resident, sweep in drawn]
        self.main = [each for each in self.sweeps if each.sweep.scene is shot.scene][-1]

    def overdraw(self) -> NDArray[np.int32]:
        """How many fragments lie at each pixel. The scene must be as it was."""
        sweep, counts = self.main.sweep, empty_output("hdr", 1, self.shot.size)
        selection = replace(sweep.selection, purpose="overdraw", skybox=None)
        self.main.painter.scratch.stats = None
        self.main.painter.draw(replace(sweep, selection=selection, samples=1), {Output("hdr"): counts})
        return np.asarray(np.rint(counts[0, ..., 0]), np.int32)
