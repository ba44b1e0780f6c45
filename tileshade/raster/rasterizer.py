"""Draws frames: records the stages once, replays them for each band, and redoes what did not fit."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from numpy.typing import NDArray

from tileshade.raster.capacity import Capacity
from tileshade.raster.coverage import sample_reach
from tileshade.raster.plan import Run
from tileshade.raster.scheduling import Schedule
from tileshade.raster.settings import Settings
from tileshade.raster.stages import record_band
from tileshade.raster.steps import Steps
from tileshade.raster.targets import Output
from tileshade.raster.view import BAND, VIEW
from tileshade.raster.workspace import Scratch, Workspace, ceiling_of
from tileshade.runtime import Commands, DeviceBuffer

_KEPT_RECORDINGS = 4  # so that alternating between sets of outputs records nothing
_FRAMES_BEFORE_RETRY = 16  # of coarser cuts


@dataclass
class _Recording:
    steps: Steps
    clear: tuple[Sequence[float], Commands] | None = None  # with its background
    uses: int = 0


class Rasterizer:
    """Draws one plan."""

    def __init__(self, scratch: Scratch, plan: Sequence[Run], schedule: Schedule) -> None:
        self._scratch, self._schedule, self.plan = scratch, schedule, plan
        self._recordings: dict[Settings, _Recording] = {}

    def draw(
        self, view: NDArray[Any], background: Sequence[float], settings: Settings
    ) -> Iterator[tuple[Output, range, DeviceBuffer]]:
        """Gives each output band by band: its rows, and a buffer that holds them until the next is asked for.

        `view` is one record of `dsl.dtype(View)`.
        """
        self._scratch.view.write(view)
        sweeps = [settings]
        if settings.samples > 1:  # data describes the centres of pixels, where no sample lies
            data = tuple(output for output in settings.outputs if output not in settings.shaded)
            sweeps = [replace(settings, outputs=settings.shaded), replace(settings, samples=1, outputs=data)]
        premultiplied = [*(value * background[3] for value in background[:3]), background[3]]
        for sweep in (sweep for sweep in sweeps if sweep.outputs):
            step, height = sweep.band_rows(self._scratch.device.info, self.plan), sweep.size[1]
            for rows in (range(top, min(top + step, height)) for top in range(0, height, step)):
                self._scratch.band.write(
                    [(sweep.size, rows.start, len(rows), premultiplied, sample_reach(sweep.samples))]
                )
                for output, buffer in self._draw_band(background, sweep).outputs.items():
                    yield output, rows, buffer

    def _draw_band(self, background: Sequence[float], settings: Settings) -> Workspace:
        scratch = self._scratch
        recording = self._recordings.pop(settings, None)  # one that is interrupted is not used again
        if recording is None:
            capacity = scratch.latest_capacity.for_scene(ceiling_of(scratch.device.info, self.plan, settings))
        else:
            capacity = recording.steps.space.capacity
            if recording.uses >= _FRAMES_BEFORE_RETRY:
                capacity = capacity.relaxed()
        while True:
            if recording is None or recording.steps.space.capacity != capacity:
                recording = self._record(settings, capacity)
            steps = recording.steps
            if recording.clear is None or recording.clear[0] != background:
                clearing = Steps(scratch.device.commands(), steps.space, steps.settings, self._schedule)
                clearing.clear(background)
                recording.clear = background, clearing.commands
            recording.clear[1].submit()
            steps.commands.submit()
            with steps.space.status.mapped() as contents:
                status = contents.tolist()
            if not any(status):
                break
            capacity = capacity.corrected(status, steps.space.ceiling)
        recording.uses += 1
        scratch.latest_capacity = capacity
        self._recordings = dict([*self._recordings.items(), (settings, recording)][-_KEPT_RECORDINGS:])
        return steps.space

    def _record(self, settings: Settings, capacity: Capacity) -> _Recording:
        scratch = self._scratch
        for program in {batch.program for run in self.plan for chunk in run.chunks for batch in chunk.batches}:
            program.check_targets(settings.canvas.targets)
        bound = replace(settings, globals=(*settings.globals, (VIEW, scratch.view), (BAND, scratch.band)))
        steps = Steps(
            scratch.device.commands(), Workspace(scratch, self.plan, settings, capacity), bound, self._schedule
        )
        record_band(steps, self.plan)
        return _Recording(steps)
