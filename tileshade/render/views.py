"""A point of view: a camera's at some size, or a light's."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade import dsl
from tileshade.raster.view import View
from tileshade.scene import checks
from tileshade.scene.camera import Camera


@dataclass(frozen=True, eq=False)
class Viewpoint:
    world_to_view: NDArray[Any]
    projection: NDArray[Any]
    size: tuple[int, int]
    time: float

    @staticmethod
    def of(camera: Camera, size: tuple[int, int], time: float) -> Viewpoint:
        projection = checks.instance(camera, Camera, "camera").projection(*size)
        return Viewpoint(camera.world_to_view, projection, size, checks.number(time, "time"))

    @property
    def is_parallel(self) -> bool:
        return bool(self.projection[3, 3])

    @cached_property
    def view_to_world(self) -> NDArray[Any]:
        return np.linalg.inv(self.world_to_view)

    def depths(self, points: NDArray[Any]) -> NDArray[Any]:
        """How far along the view axis points in world space lie."""
        return np.asarray(-(points @ self.world_to_view[2, :3] + self.world_to_view[2, 3]))

    @cached_property
    def record(self) -> NDArray[Any]:
        view, to_world, (scale, offset) = np.zeros(1, dsl.dtype(View)), self.view_to_world, self.projection[2, 2:]
        view["world_to_view"], view["view_to_world"] = self.world_to_view, to_world
        view["view_to_clip"], view["clip_to_view"] = self.projection, np.linalg.inv(self.projection)
        view["world_to_clip"] = self.projection @ self.world_to_view
        view["eye"] = to_world[:, 2 if self.is_parallel else 3]
        view["position"] = to_world[:3, 3]
        view["position_rest"] = to_world[:3, 3] - view["position"]
        view["time"] = self.time
        view["depth_from_clip"] = (0, 0, -1 / scale, offset / scale) if self.is_parallel else (0, 0, 0, 1)
        return view
