"""What a check is."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

import tileshade as ts


@dataclass(frozen=True)
class Comparison:
    """Arrays of three axes are pictures, with values from 0 to 1."""

    got: NDArray[Any]
    expected: ArrayLike
    tolerance: ArrayLike = 0
    counted: ArrayLike = True  # where the answer is certain

    @property
    def wrong(self) -> NDArray[np.bool_]:
        is_close = np.isclose(self.got, self.expected, rtol=0, atol=self.tolerance)
        return np.asarray(~is_close & np.asarray(self.counted))


Check = Callable[[ts.Device], Comparison | None]  # None where the device lacks the feature. Its docstring is its title.
