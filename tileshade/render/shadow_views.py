"""Where each shadow map looks from: cascades fitted to what the camera sees, a cone, or the faces of a cube."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade.render.boxes import Boxes
from tileshade.render.views import Viewpoint
from tileshade.scene.camera import look_at
from tileshade.scene.lights import DirectionalLight, Light, PointLight, SpotLight
from tileshade.shaderlib.light_data import MOST_CASCADES

_CASCADE_RATIO = 3  # of a cascade's far end to its near end, until there are too many
_MARGIN = 6  # in texels, for the filter and the biases
_WIDEST_CONE = 120  # in degrees. A wider one gets a cube.
_CORNERS = np.array(list(product((0, 1), repeat=3)))
_EDGES = np.array([(corner, corner | bit) for corner in range(8) for bit in (1, 2, 4) if not corner & bit])


def _clipped_edges(corners: NDArray[Any], planes: NDArray[Any]) -> NDArray[Any]:
    """The ends of what lies inside the planes, of a hexahedron's edges."""
    start, stop = corners[_EDGES.T]
    before, after = (ends @ planes[:, :3].T + planes[:, 3] for ends in (start, stop))
    with np.errstate(all="ignore"):
        crossing = before / (before - after)
    enters, leaves = np.where(before < 0, crossing, 0).max(1), np.where(after < 0, crossing, 1).min(1)
    kept = (enters <= leaves) & ~((before < 0) & (after < 0)).any(1)
    return np.concatenate([start[kept] + (stop - start)[kept] * along[kept, None] for along in (enters, leaves)])


@dataclass(frozen=True)
class ShadowViews:
    camera: Viewpoint
    near: float
    far: float
    boxes: Boxes
    resolution: int

    @cached_property
    def _scene_box(self) -> NDArray[Any]:
        """With room for vertex functions to move things."""
        low, high = self.boxes.extent(np.eye(3))
        margin = 0.1 * (high - low) + 1e-5 * math.dist(low, high) + 1e-30
        return np.array([low - margin, high + margin])

    def _seen(self, near: float, far: float) -> NDArray[Any]:
        """The corners of the part of the scene's box that the camera sees between two depths."""
        camera, (low, high) = self.camera, self._scene_box
        on_near_plane = np.c_[2 * _CORNERS[:, :2] - 1, np.ones((8, 2))] @ np.linalg.inv(camera.projection).T
        points, depths = on_near_plane[:, :3] / on_near_plane[:, 3:], np.where(_CORNERS[:, 2:], far, near)
        points = np.c_[points[:, :2] * (1 if camera.is_parallel else depths / -points[:, 2:]), -depths, np.ones(8)]
        x, y, _, w = camera.projection
        sides = np.array([w + x, w - x, w + y, w - y, (0, 0, -1, -near), (0, 0, 1, far)]) @ camera.world_to_view
        walls = np.c_[np.r_[np.eye(3), -np.eye(3)], np.r_[-low, high]]
        frustum = (points @ camera.view_to_world.T)[:, :3]
        return np.vstack([_clipped_edges(frustum, walls), _clipped_edges(low + _CORNERS * (high - low), sides)])

    @cached_property
    def splits(self) -> list[float]:
        """The depths where cascades start and end. It is empty if the camera sees nothing."""
        camera, (low, high) = self.camera, self._scene_box
        farthest = min(self.far, camera.depths(low + _CORNERS * (high - low)).max())
        if farthest <= self.near or not len(depths := camera.depths(self._seen(self.near, farthest))):
            return []
        near, far = max(depths.min(), self.near), depths.max()
        if camera.is_parallel or far <= near:
            return [near, far]
        start = min(far, max(near, self.boxes.distance_from(camera.view_to_world[:3, 3]), far * 1e-4))
        count = min(MOST_CASCADES, max(1, math.ceil(math.log(far / start, _CASCADE_RATIO))))
        return [near, *np.geomspace(start, far, count + 1)[1:].tolist()]

    def of(self, light: Light) -> list[Viewpoint]:
        if isinstance(light, DirectionalLight):
            rotation = look_at((0, 0, 0), light.direction, (0, 1, 0))[:3, :3]
            return [self._cascade(rotation, self._seen(near, far)) for near, far in pairwise(self.splits)]
        assert isinstance(light, PointLight)
        if isinstance(light, SpotLight) and light.angles[1] <= _WIDEST_CONE:
            return [self._cone(light, light.direction, light.angles[1])]
        return [self._cone(light, sign * axis, 90) for axis in np.eye(3) for sign in (1, -1)]

    def _cascade(self, rotation: NDArray[Any], seen: NDArray[Any]) -> Viewpoint:
        """Its size comes in steps and its place in whole texels, so that edges do not crawl as the camera moves."""
        points = (seen if len(seen) else self._scene_box) @ rotation.T
        low, high = points.min(0), points.max(0)
        needed = max(*(high - low)[:2], 1e-6 * math.dist(*self._scene_box)) / (1 - 2 * _MARGIN / self.resolution)
        side = 2 ** (math.ceil(8 * math.log2(needed)) / 8)
        middle = np.round((low + high)[:2] / 2 * self.resolution / side) * side / self.resolution
        floor = low[2] - side
        height = max(self.boxes.extent(rotation)[1, 2], high[2]) + math.dist(*self._scene_box) - floor
        world_to_view = np.r_[np.c_[rotation, -np.r_[middle, floor]], [[0, 0, 0, 1]]]
        return self._viewpoint(world_to_view, np.diag([2 / side, 2 / side, 1 / height, 1]))

    def _cone(self, light: PointLight, direction: Any, angle: float) -> Viewpoint:
        world_to_view = look_at((0, 0, 0), direction, (0, 1, 0))
        world_to_view[:3, 3] = -world_to_view[:3, :3] @ np.asarray(light.position)
        scale = (1 - 2 * _MARGIN / self.resolution) / math.tan(math.radians(angle) / 2)
        near = 1e-5 * min(light.range or math.inf, math.dist(*self._scene_box))
        return self._viewpoint(
            world_to_view, np.array([[scale, 0, 0, 0], [0, scale, 0, 0], [0, 0, 0, near], [0, 0, -1, 0]])
        )

    def _viewpoint(self, world_to_view: NDArray[Any], projection: NDArray[Any]) -> Viewpoint:
        return Viewpoint(world_to_view, projection, (self.resolution, self.resolution), self.camera.time)
