"""The camera and the lights, as the records that shaders read."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade import dsl
from tileshade.dsl.layout import dtype_of, full_width
from tileshade.errors import Error
from tileshade.images.color import linear_rgba
from tileshade.raster.view import View
from tileshade.runtime import Device, DeviceBuffer
from tileshade.scene import checks
from tileshade.scene.camera import Camera
from tileshade.scene.lights import DirectionalLight
from tileshade.scene.scene import Scene
from tileshade.shaderlib.lights import ADDITIONAL_LIGHTS, LIGHTING, StoredLight

_LUMINANCE = (0.2126, 0.7152, 0.0722)


def view_record(camera: Camera, width: int, height: int, time: float) -> NDArray[Any]:
    view = np.zeros(1, dsl.dtype(View))
    projection, view_to_world = camera.projection(width, height), np.linalg.inv(camera.world_to_view)
    is_parallel = camera.kind == "orthographic"
    view["world_to_view"] = camera.world_to_view
    view["view_to_clip"] = projection
    view["world_to_clip"] = projection @ camera.world_to_view
    view["eye"] = view_to_world[:, 2 if is_parallel else 3]
    view["position"] = view_to_world[:3, 3]
    view["position_rest"] = view_to_world[:3, 3] - view["position"]
    view["time"] = checks.number(time, "time")
    view["depth_from_clip"] = (0, 0, camera.near - camera.far, camera.far) if is_parallel else (0, 0, 0, 1)
    return view


class LightBuffers:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._lighting = device.empty(1, dtype_of(full_width(LIGHTING.type)), on_host=True)
        self._additional = device.empty(8, dsl.dtype(StoredLight))

    def update(self, scene: Scene, decode: bool) -> tuple[tuple[dsl.Global[Any], DeviceBuffer], ...]:
        if not isinstance(scene.lights, list | tuple):
            raise Error("scene.lights must be a list; add a light with scene.lights.append(light)")
        lights: list[Any] = [
            checks.instance(light, DirectionalLight, "a light").as_shaded(decode) for light in scene.lights
        ]
        lights.sort(key=lambda light: -light[1] @ _LUMINANCE)
        main, *others = lights or [((0, 0, 1), (0, 0, 0))]
        record: Any = main, linear_rgba(scene.ambient, "ambient", decode)[:3], len(others)
        self._lighting.write([record])
        if len(others) > len(self._additional):
            self._additional = self._device.empty(2 * len(others), dsl.dtype(StoredLight))
        self._additional.write(others)
        return (LIGHTING, self._lighting), (ADDITIONAL_LIGHTS, self._additional)
