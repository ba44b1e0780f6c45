"""What a renderer keeps on its device, and how a scene gets from there into arrays or render textures."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from tileshade.errors import Error
from tileshade.images.color import linear_rgba
from tileshade.raster.rasterizer import Rasterizer
from tileshade.raster.settings import Settings
from tileshade.raster.targets import Output
from tileshade.raster.workspace import Scratch
from tileshade.render.resident import ResidentScene
from tileshade.render.uniforms import LightBuffers, view_record
from tileshade.runtime import Device
from tileshade.runtime.commands import Half
from tileshade.runtime.loop_budget import LoopBudgetSpent
from tileshade.scene.camera import Camera
from tileshade.scene.render_texture import RenderTexture
from tileshade.scene.scene import Poses, Scene
from tileshade.shaderlib.screen import OPAQUE_COLOR, OPAQUE_DEPTH

KEPT_SCENES = 16
Sinks = Mapping[Output, NDArray[Any] | RenderTexture]
_OPAQUE_OUTPUTS = {OPAQUE_COLOR: (Output("half4"), "half4"), OPAQUE_DEPTH: (Output("depth"), "float")}


@dataclass(frozen=True)
class Shot:
    scene: Scene
    camera: Camera
    time: float
    size: tuple[int, int]
    samples: int


class Painter:
    def __init__(self, device: Device, decode: bool, half: Half) -> None:
        self._device, self._decode, self._half = device, decode, half
        self._scratch, self._lights = Scratch(device), LightBuffers(device)
        self._residents: WeakKeyDictionary[Poses, ResidentScene] = WeakKeyDictionary()  # the latest is last
        self._latest: ResidentScene | None = None  # it keeps the scratch buffers for the next scene
        self._inputs: dict[tuple[str, tuple[int, int]], RenderTexture] = {}

    def paint(self, shot: Shot, sinks: Sinks) -> None:
        scene = shot.scene
        resident = self._residents.pop(scene.poses, None)
        if resident is None or not resident.refresh(scene):
            resident = ResidentScene(self._scratch, scene, self._decode)
        if any(sink in resident.texture_versions for sink in sinks.values() if isinstance(sink, RenderTexture)):
            raise Error("a material samples the render texture that is being drawn into; alternate between two")
        try:
            self._paint(resident, shot, sinks)
        except LoopBudgetSpent:
            if resident.is_careful:
                raise
            resident = ResidentScene(self._scratch, scene, self._decode, is_careful=True)
            self._paint(resident, shot, sinks)
        self._residents[scene.poses] = self._latest = resident
        for poses in list(self._residents)[:-KEPT_SCENES]:
            del self._residents[poses]

    def _paint(self, resident: ResidentScene, shot: Shot, sinks: Sinks) -> None:
        view = view_record(shot.camera, *shot.size, shot.time)
        background = tuple(linear_rgba(shot.scene.background, "background", self._decode))
        if not 0 <= background[3] <= 1:
            raise Error(f"a background's alpha runs from 0 to 1, not {background[3]:g}")
        lights = self._lights.update(shot.scene, self._decode)

        def draw(rasterizer: Rasterizer, sinks: Sinks, samples: int, *globals: Any) -> None:
            downloads = any(isinstance(sink, np.ndarray) for sink in sinks.values())
            settings = Settings(shot.size, samples, tuple(sinks), downloads, self._half, (*lights, *globals))
            for output, rows, buffer in rasterizer.draw(view, background, settings):
                if isinstance(sink := sinks[output], RenderTexture):
                    self._device.paint(sink.image(), buffer, rows)
                else:
                    shape = (len(rows), *sink.shape[1:])
                    with buffer.mapped() as words:
                        sink[rows.start : rows.stop] = words.view(sink.dtype)[: math.prod(shape)].reshape(shape)

        wanted = {name: kinds for name, kinds in _OPAQUE_OUTPUTS.items() if name in resident.opaque_inputs}
        inputs = {name: self._input(format, shot.size) for name, (_, format) in wanted.items()}
        if inputs:
            draw(resident.opaque, {output: inputs[name] for name, (output, _) in wanted.items()}, 1)
        draw(resident.whole, sinks, shot.samples, *inputs.items())

    def _input(self, format: str, size: tuple[int, int]) -> RenderTexture:
        if (format, size) not in self._inputs:
            self._inputs[format, size] = RenderTexture(*size, format)
        return self._inputs[format, size]
