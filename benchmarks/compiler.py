"""The compiler beside glslang: how long each takes, and how fast its code runs. Run `python -m benchmarks.compiler`."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import tileshade as ts
from benchmarks import kernels
from tileshade.runtime.glsl import glslang

_GLSL = Path(__file__).parent / "glsl"
# In a new process, so that nothing is warm: from reading the shader's file to having both modules.
_COMPILE = """
import time, tileshade as ts
start = time.perf_counter()
from benchmarks.shaders import pbr_frag, pbr_vert
ts.to_spirv(pbr_vert), ts.to_spirv(pbr_frag)
print(time.perf_counter() - start)
"""


def _seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _medians(measures: Sequence[Callable[[], float]], rounds: int) -> list[float]:
    """In milliseconds. The measures take turns."""
    rows = [[measure() for measure in measures] for _ in range(rounds)]
    return [1000 * median(column) for column in zip(*rows, strict=True)]


def _compile_times() -> list[float]:
    def ours() -> float:
        return float(subprocess.check_output([sys.executable, "-c", _COMPILE], cwd=_GLSL.parent.parent))

    def theirs() -> None:
        for stage in ("vert", "frag"):  # -R accepts OpenGL's loose uniforms
            glslang((_GLSL / f"pbr.{stage}").read_text(), stage, "-R", "--auto-map-locations")

    return _medians([ours, partial(_seconds, theirs)], 7)


def _cases() -> dict[str, tuple[list[Any], Any]]:
    """Each kernel's arguments and workgroup counts."""
    random = partial(np.random.default_rng(1).random, dtype=np.float32)
    square = kernels.SIDE, kernels.SIDE
    return {
        "saxpy": ([random(1 << 22), random(1 << 22), 0.5], (1 << 16) - 1),
        "mandelbrot": ([np.zeros(1 << 20, "i4"), 64], 1 << 14),
        "gravity": ([random((kernels.BODIES, 4)), random((kernels.BODIES, 4))], kernels.BODIES // 64),
        "matmul": ([random(square), random(square), random(square)], (kernels.SIDE // 8,) * 2),
        "histogram": ([np.zeros(1 << 16, "u4")], 1 << 15),
    }


def _run_times(device: ts.Device, name: str, args: list[Any], groups: Any) -> list[float]:
    """Both work on the same buffers, since where memory lies moves a time by more than the code does."""
    bound = [device.buffer(arg) if isinstance(arg, np.ndarray) else arg for arg in args]
    arrays = [(buffer, arg) for buffer, arg in zip(bound, args, strict=True) if isinstance(arg, np.ndarray)]
    measures, results = [], []
    for code in (getattr(kernels, name), (_GLSL / f"{name}.comp").read_text()):
        commands = device.commands()
        commands.dispatch(code, *bound, groups=groups)
        for buffer, array in arrays:
            buffer.write(array)
        commands.submit()
        results.append(arrays[-1][0].numpy())
        measures.append(partial(_seconds, commands.submit))
    if np.isclose(results[0], results[1], rtol=1e-3, atol=1e-3).mean() < 0.999:
        sys.exit(f"{name} and its twin give different results")
    return _medians(measures, 41)


def main() -> None:
    device = ts.Device()
    print(f"{device.name}, {device.info.driver}\n\n| Measure | tileshade ms | glslang ms | Ratio |\n|---|--:|--:|--:|")
    rows = {"compile the PBR shader": _compile_times}
    rows |= {f"run {name}": partial(_run_times, device, name, *case) for name, case in _cases().items()}
    for title, measure in rows.items():
        ours, theirs = measure()
        print(f"| {title} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    main()
