"""Building 4x4 transforms."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tileshade.errors import Error
from tileshade.scene import checks


def transform(
    position: ArrayLike = (0, 0, 0), rotation: ArrayLike = (0, 0, 0), scale: ArrayLike = 1.0
) -> NDArray[np.float64]:
    """Scales, rotates and then moves.

    `rotation` is degrees about x, then y, then z, or a quaternion (x, y, z, w). `scale` is one factor or three.
    """
    matrix = np.eye(4)
    matrix[:3, :3] = _rotation(checks.numbers(rotation, "rotation")) * checks.triple(scale, "scale")
    matrix[:3, 3] = checks.shaped(position, "position", 3)
    return matrix


def _rotation(rotation: NDArray[np.float64]) -> NDArray[np.float64]:
    if rotation.shape != (4,):
        halves = np.radians(checks.shaped(rotation, "rotation", 3)) / 2
        x, y, z = (
            _rotation(np.append(axis * math.sin(half), math.cos(half)))
            for axis, half in zip(np.eye(3), halves, strict=True)
        )
        return z @ y @ x
    length = math.hypot(*checks.shaped(rotation, "rotation", 4))
    if length == 0:
        raise Error("a rotation's quaternion must not be zero")
    x, y, z, w = rotation / length
    turn = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.asarray(np.eye(3) + 2 * (w * turn + turn @ turn))
