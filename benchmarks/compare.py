"""One workload, set up in both renderers."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tileshade as ts
from benchmarks.opengl import OpenGlRenderer
from benchmarks.shaders import SHADERS
from benchmarks.workloads import Workload

_GLSL = Path(__file__).parent / "glsl"
WARM_UP_FRAMES = 3


def agreement(ours: NDArray[Any], theirs: NDArray[Any], tolerance: int) -> float:
    """The share of the pixels that either picture covers where no channel differs by more than `tolerance`."""
    covered = (ours[..., 3] > 0) | (theirs[..., 3] > 0)
    return float(np.mean(np.abs(ours[covered].astype(int) - theirs[covered]).max(1) <= tolerance))


def in_turns(draws: Sequence[Callable[[int], Any]], frames: int) -> list[float]:
    """Each one's median milliseconds for a frame. They take turns, so all meet the same machine."""
    times: list[list[float]] = [[] for _ in draws]
    for frame in range(WARM_UP_FRAMES + frames):
        for draw, taken in zip(draws, times, strict=True):
            start = time.perf_counter()
            draw(frame)
            taken.append(time.perf_counter() - start)
    return [1000 * median(taken[WARM_UP_FRAMES:]) for taken in times]


class Pair:
    def __init__(
        self, workload: Workload, shader: str, maps: dict[str, NDArray[np.uint8]], size: tuple[int, int]
    ) -> None:
        self._workload = workload
        state, properties = SHADERS[shader].passes[0], SHADERS[shader].properties
        maps = {name: maps[name] for name in properties.names_("texture")} if properties else {}
        material = ts.Material(SHADERS[shader], **{name: ts.Texture(texels) for name, texels in maps.items()})
        self._scene, self._renderer = ts.Scene(workload.background), ts.Renderer(*size, workload.samples)
        for mesh, transform in workload.objects:
            self._scene.add(mesh, material, transform)
        vertex, fragment = (
            (_GLSL / stage.__name__.replace("_", ".")).read_text() for stage in (state.vert, state.frag)
        )
        uniforms = {name: material[name] for name in properties.names_("value")} if properties else {}
        self._opengl = OpenGlRenderer(
            size,
            (vertex, fragment),
            workload.objects,
            uniforms,
            cull=state.cull != "off",
            blend=bool(state.blend),
            samples=workload.samples,
            background=workload.background,
        )
        for name, texels in maps.items():
            self._opengl.add_texture(name, texels, srgb=name in ("base_map", "leaf_map"))

    def ours(self, frame: int) -> NDArray[np.uint8]:
        return self._renderer.render(self._scene, self._workload.camera(frame)).color

    def theirs(self, frame: int) -> NDArray[np.uint8]:
        return self._opengl.render(self._workload.camera(frame))
