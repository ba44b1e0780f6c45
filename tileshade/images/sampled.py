"""An image as a shader samples it: texels, mip levels, filter and wrap."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tileshade.images.color import linear_to_srgb, srgb_to_linear

Filter = Literal["nearest", "bilinear", "trilinear"]
Wrap = Literal["repeat", "clamp", "mirror"]

_STRIP_TEXELS = 1 << 16  # levels are reduced a strip at a time, so that the floats stay in the cache


@dataclass(frozen=True, eq=False)
class SampledImage:
    texels: NDArray[Any]  # (height, width, 4): uint8, or float32 in linear light
    srgb: bool = False  # only for uint8
    filter: Filter = "trilinear"
    wrap: tuple[Wrap, Wrap] = ("repeat", "repeat")

    @property
    def size(self) -> tuple[int, int]:
        return self.texels.shape[1], self.texels.shape[0]

    def levels(self) -> list[NDArray[Any]]:
        """The mip chain, averaged in linear light. Only trilinear filtering has more than one level."""
        levels = [self.texels]
        while self.filter == "trilinear" and max(levels[-1].shape[:2]) > 1:
            levels.append(self._reduce(levels[-1]))
        return levels

    def _reduce(self, level: NDArray[Any]) -> NDArray[Any]:
        height, width = level.shape[:2]
        reduced = np.empty((max(1, height // 2), max(1, width // 2), 4), level.dtype)
        rows = max(1, _STRIP_TEXELS // width)
        for top in range(0, len(reduced), rows):
            strip = self._decode(level[2 * top : 2 * (top + rows) + height % 2])
            across = _halve(_halve(strip, height, top).swapaxes(0, 1), width, 0)
            reduced[top : top + rows] = self._encode(across.swapaxes(0, 1))
        return reduced

    def _decode(self, texels: NDArray[Any]) -> NDArray[np.float32]:
        if texels.dtype != np.uint8:
            return texels
        if not self.srgb:
            return texels.astype(np.float32) * np.float32(1 / 255)
        light = _decoding_table().take(texels)
        light[..., 3] = texels[..., 3] * np.float32(1 / 255)
        return light

    def _encode(self, light: NDArray[np.float32]) -> NDArray[Any]:
        if self.texels.dtype != np.uint8:
            return light
        if not self.srgb:
            return (light * np.float32(255)).round()
        texels = _encoding_table().take((light * 65535 + 0.5).astype(np.uint16))
        texels[..., 3] = np.rint(light[..., 3] * 255)
        return texels

    @cached_property
    def _levels(self) -> list[NDArray[Any]]:
        return self.levels()

    def level_for(self, ddx: NDArray[Any], ddy: NDArray[Any]) -> float:
        """The mip level for a pixel that spans `ddx` and `ddy` in UV space."""
        return float(np.log2(max(np.hypot(*(ddx * self.size)), np.hypot(*(ddy * self.size)), 1)))

    def sample(self, uv: NDArray[Any], level: float) -> NDArray[Any]:
        """One filtered colour, by Vulkan's texel filtering equations."""
        if level <= 0:
            return self._filter(self.texels, uv)
        last = len(self._levels) - 1
        lower, blend = divmod(min(level, last), 1)
        fine, coarse = (self._filter(self._levels[min(int(lower) + i, last)], uv) for i in (0, 1))
        return np.asarray(fine + (coarse - fine) * blend)

    def _filter(self, level: NDArray[Any], uv: NDArray[Any]) -> NDArray[Any]:
        size = np.array(level.shape[1::-1])
        position = np.nan_to_num(uv.astype(np.float64)) * size
        corner, (u, v) = np.divmod(np.floor(position) if self.filter == "nearest" else position - 0.5, 1)
        columns, rows = (_wrap(int(corner[i]) + np.arange(2), size[i], self.wrap[i]) for i in (0, 1))
        weights = np.outer([1 - v, v], [1 - u, u])
        return np.tensordot(weights, self._decode(level[np.ix_(rows, columns)]), 2)


def _halve(values: NDArray[np.float32], length: int, first: int) -> NDArray[np.float32]:
    """Box-filters the first axis, of `length` in all, to half. `first` is the first output's index."""
    if length == 1:
        return values
    if length % 2 == 0:
        return (values[0::2] + values[1::2]) * np.float32(0.5)
    half = length // 2  # an output spans one whole input and parts of its two neighbours
    index = (first + np.arange(len(values) // 2, dtype=np.float32))[:, None, None]
    total: NDArray[np.float32] = values[:-1:2] * (half - index) + values[1::2] * half + values[2::2] * (index + 1)
    return total / np.float32(length)


def _wrap(indices: NDArray[Any], size: int, mode: Wrap) -> NDArray[Any]:
    if mode == "mirror":
        indices = np.minimum(indices % (2 * size), (-1 - indices) % (2 * size))
    return np.asarray(indices % size if mode == "repeat" else indices).clip(0, size - 1)


@cache
def _decoding_table() -> NDArray[np.float32]:
    return srgb_to_linear(np.arange(256) / 255).astype(np.float32)


@cache
def _encoding_table() -> NDArray[np.uint8]:
    return np.array(255 * linear_to_srgb(np.arange(65536) / 65535) + 0.5, np.uint8)
