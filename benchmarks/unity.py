"""A Unity shader beside its hand-written twin. Run `python -m benchmarks.unity`."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import tileshade as ts
from benchmarks.compare import Pair, agreement, in_turns
from benchmarks.shaders import SHADERS
from benchmarks.workloads import SCENES, textures

FILE = Path(__file__).parent / "pbr.shader"
# In a new process with no caches. Another shader is drawn first, so the pipeline's own kernels do not count.
_FIRST_USE = f"""
import time, numpy as np, tileshade as ts
scene, renderer, texture = ts.Scene(), ts.Renderer(8, 8), lambda: ts.Texture(np.zeros((8, 8, 4), "u1"))
node = scene.add(ts.Mesh.sphere(), ts.Material(ts.shaders.unlit))
renderer.render(scene, camera := ts.Camera.framing(scene))
start = time.perf_counter()
shader = ts.load_shader({str(FILE)!r})
loaded = time.perf_counter()
node.material = ts.Material(shader, base_map=texture(), normal_map=texture(), surface_map=texture())
renderer.render(scene, camera)
print(loaded - start, time.perf_counter() - loaded)
"""


def main() -> None:
    environment = os.environ | {"TILESHADE_CACHE_DIR": "", "MESA_SHADER_CACHE_DISABLE": "true"}
    runs = [subprocess.check_output([sys.executable, "-c", _FIRST_USE], env=environment).split() for _ in range(7)]
    loading, compiling = 1000 * np.median(np.array(runs, float), 0)
    print("| Milliseconds | Imported | Beside | Ratio |\n|---|--:|--:|--:|")
    print(f"| Import / first compile | {loading:.0f} | {compiling:.0f} | {loading / compiling:.2f} |")
    SHADERS["imported"], maps = ts.load_shader(FILE), textures(np.random.default_rng(1))
    for scene in ("model", "crowd", "dense"):
        workload = SCENES[scene](np.random.default_rng(1), 1)
        draws = [Pair(workload, name, maps, (1920, 1080)).ours for name in ("imported", "pbr")]
        imported, twin = in_turns(draws, 21)
        if agreement(draws[0](0), draws[1](0), 2) < 0.999:
            sys.exit(f"the two pictures of {scene} differ")
        print(f"| {scene} / its twin | {imported:.1f} | {twin:.1f} | {imported / twin:.2f} |", flush=True)


if __name__ == "__main__":
    main()
