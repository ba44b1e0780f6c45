"""Draws one object of a scene at its second UVs."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade.raster.targets import Output
from tileshade.render.composer import Composer, Shot
from tileshade.render.selection import Selection
from tileshade.scene.camera import Camera
from tileshade.scene.scene import Scene

_NO_SHORTCUTS: dict[str, Any] = {"effects": None, "pixel_light_count": None, "shadow_distance": None}


@dataclass(frozen=True)
class Unwrapper:
    composer: Composer
    bounds: NDArray[Any]  # of all that shadows must cover

    def draw(self, scene: Scene, size: int, selection: Selection, **settings: Any) -> list[NDArray[Any]]:
        """Two targets for a meta pass, and otherwise one. `settings` replace the scene's."""
        changed, (low, high) = copy.copy(scene), self.bounds
        for name, value in (_NO_SHORTCUTS | settings).items():
            setattr(changed, name, value)
        span, middle = float(np.linalg.norm(high - low)) or 1.0, (low + high) / 2
        everything = Camera.orthographic(middle + np.array([0, 0, span]), middle, height=span, near=0, far=2 * span)
        targets = range(2 if selection.purpose == "meta" else 1)
        arrays = {Output("float4", target): np.empty((1, size, size, 4), np.float32) for target in targets}
        self.composer.paint(Shot(changed, everything, 0.0, (size, size), 1, selection), arrays)
        return [array[0] for array in arrays.values()]
