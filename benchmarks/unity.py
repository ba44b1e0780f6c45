"""A Unity shader beside its hand-written twin. Run `python -m benchmarks.unity`."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import tileshade as ts
from benchmarks.compare import Pair, agreement, in_turns
from benchmarks.shaders import SHADERS
from benchmarks.workloads import SCENES, textures

FILE = Path(__file__).parent / "pbr.shader"
# In a new process with no caches. After another shader, neither the parsers nor the pipeline's own kernels count.
_FIRST_USE = """
import sys, time, numpy as np, tileshade as ts
scene, renderer = ts.Scene(), ts.Renderer(8, 8)
node = scene.add(ts.Mesh.sphere(), ts.Material(ts.shaders.unlit))
for file in sys.argv[1:]:
    start = time.perf_counter()
    shader = ts.load_shader(file)
    loaded = time.perf_counter()
    maps = {name: ts.Texture(np.zeros((8, 8, 4), "u1")) for name in shader.properties.names_("texture")}
    node.material = ts.Material(shader, **maps)
    renderer.render(scene, ts.Camera.framing(scene))
print(loaded - start, time.perf_counter() - loaded)
"""


def _first_use(title: str, *files: Path) -> None:
    environment = os.environ | {"TILESHADE_CACHE_DIR": "", "MESA_SHADER_CACHE_DISABLE": "true"}
    runs = [subprocess.check_output([sys.executable, "-c", _FIRST_USE, *files], env=environment) for _ in range(7)]
    loading, compiling = 1000 * np.median(np.array([each.split() for each in runs], float), 0)
    print(f"| Import / first compile, {title} | {loading:.0f} | {compiling:.0f} | {loading / compiling:.2f} |")


def main() -> None:
    print("| Milliseconds | Imported | Beside | Ratio |\n|---|--:|--:|--:|")
    _first_use("in a new process", FILE)
    with TemporaryDirectory() as folder:
        (other := Path(folder, "other.shader")).write_text('Shader "Other" { SubShader { Pass {} } }')
        _first_use("after another shader", other, FILE)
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
