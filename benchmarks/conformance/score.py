"""How well the two pictures of a case agree."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.conformance import reference
from benchmarks.conformance.scenes import Case
from tileshade.images.color import srgb_to_linear

# For each kind of scene: how many 255ths a channel may be off, and the share of covered pixels that must be within it.
TOLERANCES = {"plain": (2, 0.999), "multisampled": (4, 0.999), "minified": (12, 0.99)}


@dataclass(frozen=True)
class Score:
    kind: str
    covered: NDArray[np.bool_]
    wrong: NDArray[np.bool_]
    wrong_as_stored: NDArray[np.bool_]  # without the allowance for sRGB

    @property
    def matching(self) -> float:
        return float(1 - self.wrong.sum() / self.covered.sum())


def _error(ours: NDArray[Any], theirs: NDArray[Any]) -> NDArray[Any]:
    """The worst channel's, in 255ths. Above 1 it is relative, and integers must be equal."""
    difference = np.abs(ours.astype(float) - theirs)
    scale = 255 / np.maximum(np.abs(theirs), 1) if ours.dtype.kind == "f" else 1 if ours.dtype == np.uint8 else 255
    return np.asarray((difference * scale).max(-1))


def _error_as_blended(ours: NDArray[Any], theirs: NDArray[Any], format: str) -> NDArray[Any]:
    """An sRGB channel may also match in linear light, where a subtraction turns one step near white into many."""
    if format != "srgb8":
        return _error(ours, theirs)
    stored = np.abs(ours.astype(float) - theirs)
    light = 255 * np.abs(srgb_to_linear(ours / 255) - srgb_to_linear(theirs / 255))
    return np.asarray(np.maximum(np.minimum(stored, light)[..., :3].max(-1), stored[..., 3]))


def score(case: Case, ours: list[NDArray[Any]]) -> Score:
    kind = "minified" if case.is_minified else "multisampled" if case.samples > 1 else "plain"
    theirs, empty = reference.render(case), replace(case, draws=[]).render()
    errors = map(_error_as_blended, ours, theirs, case.targets), map(_error, ours, theirs)
    wrong, wrong_as_stored = (~(np.max(list(each), 0) <= TOLERANCES[kind][0]) for each in errors)
    drawn = np.any([(picture != clear).any(-1) for picture, clear in zip(ours, empty, strict=True)], 0)
    return Score(kind, drawn | wrong, wrong, wrong_as_stored)
