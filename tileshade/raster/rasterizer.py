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


@dataclass(frozen=True)
class _Recording:
    chunks: Sequence[Chunk]
    settings: Settings
    capacity: Capacity
    space: Workspace
    commands: Commands


class Rasterizer:
    def __init__(self, device: Device, width: int, height: int) -> None:
        self._device, self._width, self._height = device, width, height
        self._rows = band_rows(device.info, width, height)
        self._view = device.empty(1, dsl.dtype(View), on_host=True)
        self._band = device.empty(1, dsl.dtype(Band), on_host=True)
        self._recording: _Recording | None = None

    def draw(self, chunks: Sequence[Chunk], view: NDArray[Any], settings: Settings) -> dict[str, NDArray[Any]]:
        """New arrays for the outputs. `view` is one record of `dsl.dtype(View)`."""
        self._view.write(view)
        size = (self._height, self._width)
        arrays = {name: np.empty(size + FORMATS[name].channels, FORMATS[name].dtype) for name in settings.outputs}
        for top in range(0, self._height, self._rows):
            rows = min(self._rows, self._height - top)
            self._band.write([((self._width, self._height), top, rows)])
            space = self._draw_band(chunks, settings)
            for name, array in arrays.items():
                with space.outputs[name].mapped() as band:
                    array[top : top + rows] = band[:rows].view(array.dtype).reshape(rows, *array.shape[1:])
        return arrays

    def _draw_band(self, chunks: Sequence[Chunk], settings: Settings) -> Workspace:
        info, recording = self._device.info, self._recording
        triangles = max((len(chunk.triangles) for chunk in chunks), default=0)
        if recording is None or recording.chunks is not chunks:
            recording = self._record(chunks, settings, Capacity.guess(info, self._width * self._rows, triangles))
        elif recording.settings != settings:
            recording = self._record(chunks, settings, recording.capacity)
        while True:
            recording.commands.submit()
            with recording.space.status.mapped() as contents:
                status = contents.tolist()
            if not any(status):
                return recording.space
            recording = self._record(chunks, settings, recording.capacity.corrected(info, status, triangles))

    def _record(self, chunks: Sequence[Chunk], settings: Settings, capacity: Capacity) -> _Recording:
        device, self._recording = self._device, None
        space = Workspace(device, self._width, self._rows, settings.outputs, chunks, capacity)
        bound = replace(settings, globals={**settings.globals, VIEW: self._view, BAND: self._band})
        stages = Stages(device.commands(), space, bound, Schedule.for_device(device.info), self._width, self._rows)
        stages.record(chunks, capacity.slices)
        self._recording = _Recording(chunks, settings, capacity, space, stages.commands)
        return self._recording
