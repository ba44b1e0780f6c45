"""Draws frames: records the stages once, replays them for each band, and redoes what did not fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade import dsl
from tileshade.raster.chunks import Chunk
from tileshade.raster.scheduling import Schedule
from tileshade.raster.stages import Settings, Stages
from tileshade.raster.targets import FORMATS
from tileshade.raster.view import BAND, VIEW, Band, View
from tileshade.raster.workspace import Capacity, Workspace, band_rows
from tileshade.runtime import Commands, Device

_KEPT_RECORDINGS = 2  # so that alternating between two sets of outputs records nothing
_FRAMES_BEFORE_RETRY = 16  # of fewer slices, in case what needed them has passed


@dataclass
class _Recording:
    capacity: Capacity
    stages: Stages
    clear: tuple[Sequence[float], Commands] | None = None  # with its background
    uses: int = 0


class Rasterizer:
    def __init__(self, device: Device, width: int, height: int) -> None:
        self._device, self._width, self._height = device, width, height
        self._rows = band_rows(device.info, width, height)
        self._view = device.empty(1, dsl.dtype(View), on_host=True)
        self._band = device.empty(1, dsl.dtype(Band), on_host=True)
        self._chunks: Sequence[Chunk] = ()
        self._capacity = Capacity(0, 0)
        self._recordings: dict[Settings, _Recording] = {}

    def draw(
        self, chunks: Sequence[Chunk], view: NDArray[Any], background: Sequence[float], settings: Settings
    ) -> dict[str, NDArray[Any]]:
        """New arrays for the outputs. `view` is one record of `dsl.dtype(View)`."""
        if chunks is not self._chunks:
            self._recordings, self._chunks = {}, chunks
            self._capacity = self._capacity.for_scene(self._device.info, self._width * self._rows, self._most_triangles)
        self._view.write(view)
        size = (self._height, self._width)
        arrays = {name: np.empty(size + FORMATS[name].channels, FORMATS[name].dtype) for name in settings.outputs}
        for top in range(0, self._height, self._rows):
            rows = min(self._rows, self._height - top)
            self._band.write([((self._width, self._height), top, rows)])
            space = self._draw_band(background, settings)
            for name, array in arrays.items():
                with space.outputs[name].mapped() as band:
                    array[top : top + rows] = band[:rows].view(array.dtype).reshape(rows, *array.shape[1:])
        return arrays

    @property
    def _most_triangles(self) -> int:
        return max((len(chunk.triangles) for chunk in self._chunks), default=0)

    def _draw_band(self, background: Sequence[float], settings: Settings) -> Workspace:
        recording = self._recordings.pop(settings, None)  # one that is interrupted is not used again
        if recording and recording.uses >= _FRAMES_BEFORE_RETRY:
            self._capacity = replace(self._capacity, slices=max(1, self._capacity.slices // 4))
        while True:
            if recording is None or recording.capacity != self._capacity:
                recording = None  # frees its memory first
                recording = self._record(settings)
            if recording.clear is None or recording.clear[0] != background:
                clearing = replace(recording.stages, commands=self._device.commands())
                clearing.record_clear(background)
                recording.clear = background, clearing.commands
            recording.clear[1].submit()
            recording.stages.commands.submit()
            with recording.stages.space.status.mapped() as contents:
                status = contents.tolist()
            if not any(status):
                break
            self._capacity = self._capacity.corrected(self._device.info, status, self._most_triangles)
        recording.uses += 1
        self._recordings = dict([*self._recordings.items(), (settings, recording)][-_KEPT_RECORDINGS:])
        return recording.stages.space

    def _record(self, settings: Settings) -> _Recording:
        device = self._device
        space = Workspace(device, self._width, self._rows, settings.outputs, self._chunks, self._capacity)
        bound = replace(settings, globals=(*settings.globals, (VIEW, self._view), (BAND, self._band)))
        stages = Stages(device.commands(), space, bound, Schedule.for_device(device.info), self._width, self._rows)
        stages.record(self._chunks, self._capacity.slices)
        return _Recording(self._capacity, stages)
