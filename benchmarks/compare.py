"""One workload, set up in both renderers."""

from __future__ import annotations

import argparse
import os
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tileshade as ts
from benchmarks.opengl import OpenGlRenderer, context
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


def options_of(program: str, about: str | None, scenes: Iterable[str], frames: int) -> argparse.ArgumentParser:
    """The interior is left out unless TILESHADE_SAMPLE_DIR says where its model is."""
    parser, names = argparse.ArgumentParser(prog=f"python -m {program}", description=about), list(scenes)
    usable = [name for name in names if name != "interior" or os.environ.get("TILESHADE_SAMPLE_DIR")]
    parser.add_argument("--scenes", nargs="+", choices=usable, default=usable)
    parser.add_argument("--size", nargs=2, type=int, default=(1920, 1080), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the triangles or the objects")
    parser.add_argument("--frames", type=int, default=frames)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pictures", type=Path, metavar="FOLDER", help="save each pair of pictures here")
    return parser


class Pair:
    """Each side is set up when it is first drawn."""

    def __init__(
        self, workload: Workload, shader: str, maps: dict[str, NDArray[np.uint8]], size: tuple[int, int]
    ) -> None:
        self._workload, self._size, self._shader = workload, workload.size or size, SHADERS[shader]
        properties = self._shader.properties
        self._maps = {name: maps[name] for name in properties.names_("texture")} if properties else {}
        self._material = ts.Material(self._shader, **{name: ts.Texture(texels) for name, texels in self._maps.items()})
        self._scene = ts.Scene(workload.background)
        for mesh, transform in workload.objects:
            self._scene.add(mesh, self._material, transform)

    @cached_property
    def _renderer(self) -> ts.Renderer:
        return ts.Renderer(*self._size, self._workload.samples)

    @cached_property
    def _target(self) -> ts.RenderTexture:
        return ts.RenderTexture(*self._size, "srgb8")

    @cached_property
    def _opengl(self) -> OpenGlRenderer:
        state, properties, workload = self._shader.passes[0], self._shader.properties, self._workload
        vertex, fragment = (
            (_GLSL / stage.__name__.replace("_", ".")).read_text() for stage in (state.vert, state.frag)
        )
        opengl = OpenGlRenderer(
            self._size,
            (vertex, fragment),
            workload.objects,
            {name: self._material[name] for name in properties.names_("value")} if properties else {},
            cull=state.cull != "off",
            blend=bool(state.blend),
            samples=workload.samples,
            background=workload.background,
        )
        for name, texels in self._maps.items():
            opengl.add_texture(name, texels, srgb=name in ("base_map", "leaf_map"))
        return opengl

    def ours(self, frame: int) -> NDArray[np.uint8]:
        return self._renderer.render(self._scene, self._workload.camera(frame)).color

    def theirs(self, frame: int) -> NDArray[np.uint8]:
        return self._opengl.render(self._workload.camera(frame))

    def ours_unread(self, frame: int) -> None:
        self._renderer.render_into(self._target, self._scene, self._workload.camera(frame))

    def theirs_unread(self, frame: int) -> None:
        self._opengl.draw(self._workload.camera(frame))
        context().finish()

    def stages(self, frames: int = 3) -> str:
        """The device's milliseconds, in the quickest of a few frames."""
        runs = [self._renderer.render(self._scene, self._workload.camera(i), stats=True).stats for i in range(frames)]
        return min(runs, key=lambda stats: stats.total).summary
