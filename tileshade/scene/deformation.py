"""`ts.Deformation`: a mesh's morph targets and skin, which the device applies before any shader sees it."""

from __future__ import annotations

from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tileshade.errors import Error
from tileshade.scene import checks
from tileshade.scene.edits import Editable

_CORNERS = np.array(list(product((False, True), repeat=3)))


class Deformation(Editable):
    """`joints` and `weights` are (N, K). Each kind of morph offset is (targets, N, 3). All are copied.

    Assign to `joint_matrices` (joints, 4, 4) and `morph_weights` (targets,) to pose it.
    """

    __slots__ = ("_boxes", "_joint_matrices", "_last_joint", "_morph_weights", "joints", "morphs", "weights")

    def __init__(
        self,
        joints: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        morph_positions: ArrayLike | None = None,
        morph_normals: ArrayLike | None = None,
        morph_tangents: ArrayLike | None = None,
    ) -> None:
        super().__init__()
        if (joints is None) != (weights is None) or (joints is None and morph_positions is None):
            raise Error("a deformation needs joints with their weights, or morph_positions, or both")
        given = None if morph_positions is None else checks.shaped(morph_positions, "morph_positions", None, None, 3)
        unskinned = np.zeros((0 if given is None else given.shape[1], 0), int)
        indices = checks.shaped(unskinned if joints is None else joints, "joints", None, None)
        shares = checks.shaped(indices if weights is None else weights, "weights", *indices.shape).astype(np.float32)
        if indices.dtype.kind not in "iu" or min(indices.min(initial=0), shares.min(initial=0)) < 0:
            raise Error("joints must be integers, and neither they nor their weights may be negative")
        shares[:, :1] += shares.sum(1, keepdims=True) == 0
        self.joints = checks.read_only(np.where(shares > 0, indices, 0).astype(np.int64))
        self.weights = checks.read_only(shares / np.maximum(shares.sum(1, keepdims=True), 1e-30))
        shape = (0 if given is None else len(given), len(indices), 3)
        kinds = {"morph_positions": morph_positions, "morph_normals": morph_normals, "morph_tangents": morph_tangents}
        offsets = [
            np.zeros(shape) if values is None else checks.shaped(values, name, *shape) for name, values in kinds.items()
        ]
        self.morphs = checks.read_only(np.array(offsets, np.float32))  # (3, targets, N, 3)
        self._boxes: tuple[object, NDArray[Any], NDArray[Any], NDArray[Any]] | None = None
        self._last_joint = int(self.joints.max(initial=-1))
        self.joint_matrices = np.tile(np.eye(4), (self._last_joint + 1, 1, 1))
        self.morph_weights = np.zeros(shape[0])

    @property
    def joint_matrices(self) -> NDArray[Any]:
        """From the mesh's rest pose to its object space."""
        return checks.read_only(self._joint_matrices)

    @joint_matrices.setter
    def joint_matrices(self, values: ArrayLike) -> None:
        matrices = checks.shaped(values, "joint_matrices", None, 4, 4)
        if len(matrices) <= self._last_joint:
            raise Error(f"a vertex uses joint {self._last_joint}, but there are only {len(matrices)} joints")
        self._joint_matrices = np.array(matrices, float)
        self._edited()

    @property
    def morph_weights(self) -> NDArray[Any]:
        return checks.read_only(self._morph_weights)

    @morph_weights.setter
    def morph_weights(self, values: ArrayLike) -> None:
        self._morph_weights = np.array(checks.shaped(values, "morph_weights", self.morphs.shape[1]), float)
        self._edited()

    def hull(self, positions: NDArray[Any], version: object) -> NDArray[Any]:
        """Points whose convex hull holds the posed mesh: the corners of a box for each joint's vertices."""
        if self._boxes is None or self._boxes[0] != version:
            pulls = self.weights > 0
            used, finite = np.unique(self.joints[pulls]), np.nan_to_num(positions, posinf=0, neginf=0)
            groups = [finite[((self.joints == joint) & pulls).any(1)] for joint in used] or [finite]
            reach = np.array([self.morphs[0].min(1), self.morphs[0].max(1)])
            self._boxes = version, used, np.array([(group.min(0), group.max(0)) for group in groups]), reach
        _, used, boxes, reach = self._boxes
        boxes = boxes + np.sort(reach * self._morph_weights[:, None], 0).sum(1)
        corners = np.where(_CORNERS, boxes[:, 1:], boxes[:, :1])
        matrices = self._joint_matrices[used] if len(used) else np.eye(4)[None]
        return np.asarray(corners @ matrices[:, :3, :3].swapaxes(1, 2) + matrices[:, None, :3, 3]).reshape(-1, 3)
