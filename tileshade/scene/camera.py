"""`ts.Camera`. View space has x right and y up, and looks along -z. Clip space has reversed depth."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tileshade.errors import Error
from tileshade.scene import checks
from tileshade.scene.scene import Scene

_FILL = 0.9  # how much of the picture `framing` fills


@dataclass(frozen=True, eq=False)
class Camera:
    """Make one with `perspective`, `orthographic`, `opencv`, `opengl` or `framing`. To move it, make another."""

    kind: Literal["perspective", "orthographic", "opencv"]
    world_to_view: NDArray[np.float64]
    lens: Any  # the field of view, the height, or the intrinsics
    near: float
    far: float

    def __post_init__(self) -> None:
        checks.number(self.near, "near", above=-math.inf if self.kind == "orthographic" else 0)
        if self.far != math.inf or self.kind == "orthographic":
            checks.number(self.far, "far", above=self.near)

    @classmethod
    def perspective(
        cls,
        position: ArrayLike,
        target: ArrayLike,
        up: ArrayLike = (0, 1, 0),
        fov: float = 60,
        near: float = 0.01,
        far: float = 1000,
    ) -> Camera:
        """`fov` is vertical, in degrees."""
        return cls("perspective", look_at(position, target, up), checks.number(fov, "fov", 0, 180), near, far)

    @classmethod
    def orthographic(
        cls,
        position: ArrayLike,
        target: ArrayLike,
        up: ArrayLike = (0, 1, 0),
        height: float = 2,
        near: float = 0.01,
        far: float = 1000,
    ) -> Camera:
        """`height` is how much of the world the picture spans from top to bottom."""
        return cls("orthographic", look_at(position, target, up), checks.number(height, "height", 0), near, far)

    @classmethod
    def opencv(cls, intrinsics: ArrayLike, world_to_camera: ArrayLike, near: float = 0.01, far: float = 1000) -> Camera:
        """x right, y down and z forward, with pixel centres on integers. The pose is (4, 4) or (3, 4)."""
        lens = checks.shaped(intrinsics, "intrinsics", 3, 3).astype(np.float64)
        pose = checks.numbers(world_to_camera, "world_to_camera")
        pose = checks.shaped(np.vstack([pose, (0, 0, 0, 1)]) if pose.shape == (3, 4) else pose, "world_to_camera", 4, 4)
        if min(lens[0, 0], lens[1, 1]) <= 0 or np.linalg.det(pose) <= 0 or not np.allclose(pose[3], (0, 0, 0, 1)):
            raise Error("the focal lengths must be positive, and world_to_camera must be a rotation and a translation")
        return cls("opencv", np.diag([1.0, -1, -1, 1]) @ pose, lens, near, far)

    @classmethod
    def opengl(cls, camera_to_world: ArrayLike, fov: float = 60, near: float = 0.01, far: float = 1000) -> Camera:
        """x right, y up and z backward, as in pyrender and Blender. `fov` is vertical, in degrees."""
        pose = checks.shaped(camera_to_world, "camera_to_world", 4, 4).astype(np.float64)
        if np.linalg.det(pose) <= 0 or not np.allclose(pose[3], (0, 0, 0, 1)):
            raise Error("camera_to_world must be a rotation and a translation")
        return cls("perspective", np.linalg.inv(pose).astype(np.float64), checks.number(fov, "fov", 0, 180), near, far)

    @classmethod
    def framing(cls, scene: Scene, aspect: float = 1.0, toward: ArrayLike = (0.6, 0.3, 1), fov: float = 30) -> Camera:
        """The nearest camera that sees the whole scene, with a margin. `toward` points from the scene to it."""
        low, high = checks.instance(scene, Scene, "what is framed").bounds
        radius = math.dist(low, high) / 2 or 1.0
        right, up, back = look_at(checks.unit(toward, "toward"), (0, 0, 0), (0, 1, 0))[:3, :3]
        slope = _FILL * math.tan(math.radians(checks.number(fov, "fov", 0, 180)) / 2)
        slopes = np.array([slope * checks.number(aspect, "aspect", 0), slope])
        # Each side of the view's pyramid is slid in until it touches the scene.
        sides = [sign * axis + back * tilt for sign in (1, -1) for axis, tilt in zip((right, up), slopes, strict=True)]
        *touching, nearest = scene.reach(np.array([*sides, back]))
        positive, negative = np.reshape(touching, (2, 2))
        x, y = (positive - negative) / 2
        position = x * right + y * up + max(*(positive + negative) / (2 * slopes), nearest + radius / 10) * back
        far = math.dist(position, low) + 100 * radius
        return cls.perspective(position, position - back * radius, fov=fov, near=radius / 100, far=far)

    @property
    def position(self) -> NDArray[Any]:
        return np.linalg.inv(self.world_to_view)[:3, 3]

    def as_opencv(self, width: int, height: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The intrinsics for a picture of this size, and world_to_camera, as `opencv` takes them."""
        if self.kind == "orthographic":
            raise Error("an orthographic camera has no intrinsics")
        flip, to_pixels = np.diag([1.0, -1, -1, 1]), [[width, 0, width - 1], [0, -height, height - 1], [0, 0, 2]]
        return to_pixels @ (self.projection(width, height) @ flip)[[0, 1, 3], :3] / 2, flip @ self.world_to_view

    def projection(self, width: int, height: int) -> NDArray[np.float64]:
        """From view space to clip space, for a picture of this size."""
        near, far, matrix = self.near, self.far, np.zeros((4, 4))
        if self.kind == "orthographic":
            matrix[0, 0], matrix[1, 1], matrix[3, 3] = 2 / self.lens * height / width, 2 / self.lens, 1
            matrix[2, 2:] = 1 / (far - near), far / (far - near)
            return matrix
        if self.kind == "perspective":
            focal = 1 / math.tan(math.radians(self.lens) / 2)
            matrix[0, 0], matrix[1, 1] = focal * height / width, focal
        else:
            (fx, skew, cx), (_, fy, cy), _ = self.lens
            matrix[0, :3] = 2 * fx / width, -2 * skew / width, 1 - (2 * cx + 1) / width
            matrix[1, 1:3] = 2 * fy / height, (2 * cy + 1) / height - 1
        matrix[2, 2:] = near / (far - near), near / (1 - near / far)
        matrix[3, 2] = -1
        return matrix


def _cross(a: Any, b: Any) -> NDArray[np.float64]:
    """`np.cross` takes a tenth of a small frame's time."""
    return np.array([a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]], np.float64)


def look_at(position: ArrayLike, target: ArrayLike, up: ArrayLike) -> NDArray[np.float64]:
    eye = checks.shaped(position, "position", 3).astype(np.float64)
    back = checks.unit(eye - checks.shaped(target, "target", 3), "the distance from a camera to its target")
    right = _cross(checks.unit(up, "up"), back)
    if math.hypot(*right) < 1e-9:  # looking straight along `up`, as a top view does
        right = _cross(back, _cross((1, 0, 0) if abs(back[0]) < 0.9 else (0, 0, -1), back))
    right /= math.hypot(*right)
    matrix = np.eye(4)
    matrix[:3, :3] = right, _cross(back, right), back
    matrix[:3, 3] = -matrix[:3, :3] @ eye
    return matrix
