"""Prints the table in docs/performance.md."""

from __future__ import annotations

import sys
from statistics import geometric_mean

import numpy as np

import tileshade as ts
from benchmarks.compare import Pair, agreement, in_turns, options_of
from benchmarks.opengl import context
from benchmarks.shaders import SHADERS
from benchmarks.workloads import OPAQUE, SCENES, SHADERS_OF, textures

# Pictures match if this share of covered pixels is within this many 255ths.
MATCHING_SHARE, TOLERANCE = 0.999, 2


def main() -> int:
    parser = options_of("benchmarks", "Times tileshade beside moderngl.", SCENES, frames=21)
    parser.add_argument("--shaders", nargs="+", choices=SHADERS, default=list(SHADERS))
    parser.add_argument("--no-read-back", action="store_true", help="leave the timed frames on the device")
    options = parser.parse_args()

    info, opengl = ts.Device().info, context().info
    print(f"tileshade: {info.name}, {info.driver}\nmoderngl:  {opengl['GL_RENDERER']}, {opengl['GL_VERSION']}")
    if info.name.split()[0].lower() not in opengl["GL_RENDERER"].lower():
        print("These are different devices, so the ratios mean little.")
    print("\n| Scene | Shader | Covered | Matching | tileshade ms | moderngl ms | Speed-up | Device ms by stage |")
    print("|---|---|--:|--:|--:|--:|--:|---|")
    maps, ratios, all_match = textures(np.random.default_rng(options.seed)), {}, True
    for scene in options.scenes:
        workload = SCENES[scene](np.random.default_rng(options.seed), options.scale)
        for shader in (name for name in SHADERS_OF[scene] if name in options.shaders):
            pair = Pair(workload, shader, maps, tuple(options.size))
            draws = (pair.ours_unread, pair.theirs_unread) if options.no_read_back else (pair.ours, pair.theirs)
            ours, theirs = in_turns(draws, options.frames)
            pictures = pair.ours(0), pair.theirs(0)
            covered, matching = np.mean(pictures[0][..., 3] > 0), agreement(*pictures, TOLERANCE)
            ratios[scene, shader] = theirs / ours
            all_match &= matching >= MATCHING_SHARE
            figures = f"{covered:.0%} | {matching:.2%} | {ours:.1f} | {theirs:.1f} | {theirs / ours:.2f}x"
            print(f"| {scene} | {shader} | {figures} | {pair.stages()} |", flush=True)
            if options.pictures:
                ts.Frame({"color": np.hstack(pictures)}).save(options.pictures / f"{scene}-{shader}.png")
    opaque = [ratio for (scene, _), ratio in ratios.items() if scene in OPAQUE]
    if indoors := [ratio for (scene, _), ratio in ratios.items() if scene == "interior"]:
        opaque.append(geometric_mean(indoors))
    if opaque:
        print(f"| geometric mean of {len(opaque)} | | | | | | **{geometric_mean(opaque):.2f}x** | |")
    if not all_match:
        print(f"The pictures differ: under {MATCHING_SHARE:.1%} are within {TOLERANCE}/255.", file=sys.stderr)
    return 0 if all_match else 1


if __name__ == "__main__":
    sys.exit(main())
