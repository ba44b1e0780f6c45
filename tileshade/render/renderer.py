"""`ts.Renderer`."""

from __future__ import annotations

import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, Self

from tileshade.errors import Error, one_of
from tileshade.images.color import linear_rgba
from tileshade.raster.rasterizer import Rasterizer
from tileshade.raster.stages import Settings
from tileshade.raster.targets import FORMATS
from tileshade.render.frame import Frame
from tileshade.render.resident import ResidentScene
from tileshade.render.uniforms import LightBuffers, view_record
from tileshade.runtime import Device, default_device
from tileshade.runtime.adapters import refuse_fork
from tileshade.runtime.commands import Half, half_mode
from tileshade.scene import checks
from tileshade.scene.camera import Camera
from tileshade.scene.scene import Scene


@dataclass
class _Resources:
    rasterizer: Rasterizer
    lights: LightBuffers
    scene: ResidentScene | None = None


class Renderer:
    """Draws frames of one size. It keeps the last scene on the device, so drawing that one again is quick."""

    def __init__(
        self,
        width: int,
        height: int,
        samples: int = 1,
        color_space: Literal["linear", "gamma"] = "linear",
        half: Half = "auto",
        path: Literal["forward"] = "forward",
        device: Device | str | int | None = None,
    ) -> None:
        self._size = checks.size(width, height)
        if samples != 1:
            raise Error(f"multisampling is not supported: samples must be 1, not {samples!r}")
        one_of("path", path, ("forward",))
        self._is_linear = one_of("color_space", color_space, ("linear", "gamma")) == "linear"
        self.device = device if isinstance(device, Device) else default_device(device)
        self._half = half_mode(self.device.info, half)
        self._lock = threading.Lock()
        self._resources: _Resources | None = _Resources(Rasterizer(self.device, *self._size), LightBuffers(self.device))

    @property
    def width(self) -> int:
        return self._size[0]

    @property
    def height(self) -> int:
        return self._size[1]

    def render(
        self,
        scene: Scene,
        camera: Camera,
        outputs: Iterable[str] = ("color",),
        time: float = 0.0,
        path: Literal["forward"] | None = None,
    ) -> Frame:
        is_several = isinstance(outputs, Iterable) and not isinstance(outputs, str)
        names = [one_of("an output", str(name), FORMATS) for name in (outputs if is_several else [outputs])]
        if not names:
            raise Error(f"ask for at least one output: {', '.join(FORMATS)}")
        one_of("path", path or "forward", ("forward",))
        checks.instance(scene, Scene, "scene")
        view = view_record(checks.instance(camera, Camera, "camera"), *self._size, time)
        background = tuple(linear_rgba(scene.background, "background", self._is_linear))
        if not 0 <= background[3] <= 1:
            raise Error(f"a background's alpha runs from 0 to 1, not {background[3]:g}")
        refuse_fork()
        with self._lock:
            held = self._resources
            if held is None:
                raise Error("this renderer is closed")
            if held.scene is None or not held.scene.refresh(scene):
                held.scene = ResidentScene(self.device, scene, self._is_linear)
            lights = held.lights.update(scene, self._is_linear)
            settings = Settings(frozenset(names), self._is_linear, self._half, lights)
            arrays = held.rasterizer.draw(held.scene.chunks, view, background, settings)
        return Frame({name: arrays[name] for name in names})

    def close(self) -> None:
        """Frees this renderer's device memory. Frames that it gave stay valid."""
        self._resources = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
