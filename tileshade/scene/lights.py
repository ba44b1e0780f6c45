"""Lights. A white diffuse surface that faces a light of intensity 1 comes out as 1."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tileshade.errors import Error
from tileshade.images.color import Color, linear_rgba
from tileshade.scene import checks


@dataclass(eq=False, slots=True)
class DirectionalLight:
    """`direction` is the way that the light travels. Its fields can be changed between frames."""

    direction: ArrayLike
    color: Color = (1, 1, 1)
    intensity: float = 1.0
    shadows: bool = False

    def __post_init__(self) -> None:
        self.as_shaded(decode=True)

    def as_shaded(self, decode: bool) -> tuple[NDArray[Any], NDArray[np.float64]]:
        """The unit direction toward the light, and its colour times its intensity."""
        if self.shadows:
            raise Error("shadows are not supported: a light's shadows must be False")
        color = linear_rgba(self.color, "a light's color", decode)[:3]
        return -checks.unit(self.direction, "a light's direction"), color * checks.number(self.intensity, "intensity")
