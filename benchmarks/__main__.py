"""Prints the table in docs/performance.md."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from statistics import geometric_mean

import numpy as np

import tileshade as ts
from benchmarks.compare import Pair, agreement, in_turns
from benchmarks.opengl import context
from benchmarks.shaders import SHADERS
from benchmarks.workloads import OPAQUE, SCENES, SHADERS_OF, textures

# Pictures match if this share of covered pixels is within this many 255ths.
MATCHING_SHARE, TOLERANCE = 0.999, 2


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Times tileshade beside moderngl.")
    parser.add_argument("--scenes", nargs="+", choices=SCENES, default=list(SCENES))
    parser.add_argument("--shaders", nargs="+", choices=SHADERS, default=list(SHADERS))
    parser.add_argument("--size", nargs=2, type=int, default=(1920, 1080), metavar=("WIDTH", "HEIGHT"))
    parser.add_argument("--frames", type=int, default=21)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pictures", type=Path, metavar="FOLDER", help="save each pair of pictures here")
    options = parser.parse_args()

    info, opengl = ts.Device().info, context().info
    print(f"tileshade: {info.name}, {info.driver}\nmoderngl:  {opengl['GL_RENDERER']}, {opengl['GL_VERSION']}")
    if info.name.split()[0].lower() not in opengl["GL_RENDERER"].lower():
        print("These are different devices, so the ratios mean little.")
    print("\n| Scene | Shader | Covered | Matching | tileshade ms | moderngl ms | Speed-up |")
    print("|---|---|--:|--:|--:|--:|--:|")
    maps, ratios, all_match = textures(np.random.default_rng(options.seed)), {}, True
    for scene in options.scenes:
        workload = SCENES[scene](np.random.default_rng(options.seed))
        for shader in (name for name in SHADERS_OF[scene] if name in options.shaders):
            pair = Pair(workload, shader, maps, tuple(options.size))
            ours, theirs = in_turns((pair.ours, pair.theirs), options.frames)
            pictures = pair.ours(0), pair.theirs(0)
            covered, matching = np.mean(pictures[0][..., 3] > 0), agreement(*pictures, TOLERANCE)
            ratios[scene, shader] = theirs / ours
            all_match &= matching >= MATCHING_SHARE
            figures = f"{covered:.0%} | {matching:.2%} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.2f}x"
            print(f"| {scene} | {shader} | {figures} |", flush=True)
            if options.pictures:
                ts.Frame({"color": np.hstack(pictures)}).save(options.pictures / f"{scene}-{shader}.png")
    if opaque := [ratio for (scene, _), ratio in ratios.items() if scene in OPAQUE]:
        print(f"| geometric mean of the first {len(opaque)} | | | | | | **{geometric_mean(opaque):.2f}x** |")
    if not all_match:
        print(f"The pictures differ: under {MATCHING_SHARE:.1%} are within {TOLERANCE}/255.", file=sys.stderr)
    return 0 if all_match else 1


if __name__ == "__main__":
    sys.exit(main())
