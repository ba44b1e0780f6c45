"""Prints the table in docs/pipeline.md."""

from __future__ import annotations

import argparse
import sys
from collections import defaultdict

import numpy as np

from benchmarks.conformance.scenes import generate
from benchmarks.conformance.score import TOLERANCES, Score, score


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.conformance", description="Compares with OpenGL.")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    options = parser.parse_args()

    results: defaultdict[str, list[Score]] = defaultdict(list)
    for seed in range(options.first, options.first + options.count):
        case = generate(seed)
        result = score(case, case.render())
        results[result.kind].append(result)
        if result.matching < TOLERANCES[result.kind][1]:
            print(f"seed {seed} ({result.kind}): {result.matching:.3%}", flush=True)
    print(
        "\n| Scenes | Count | Least cover | Tolerance | Matching | As stored | Worst scene | Scenes under the share |"
    )
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    all_match = True
    for kind, (tolerance, share) in TOLERANCES.items():
        if scores := results[kind]:
            covered, wrong, stored = np.sum(
                [(s.covered.sum(), s.wrong.sum(), s.wrong_as_stored.sum()) for s in scores], 0
            )
            each, cover = np.array([s.matching for s in scores]), min(s.covered.mean() for s in scores)
            all_match &= 1 - wrong / covered >= share
            figures = f"{1 - wrong / covered:.3%} | {1 - stored / covered:.3%} | {min(each):.2%} | {sum(each < share)}"
            print(f"| {kind} | {len(scores)} | {cover:.0%} | {tolerance}/255 on {share:.1%} | {figures} |")
    return 0 if all_match else 1


if __name__ == "__main__":
    sys.exit(main())
