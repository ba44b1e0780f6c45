"""Prints the table in docs/pipeline.md."""

from __future__ import annotations

import argparse
import sys
from collections import defaultdict

from benchmarks.conformance.scenes import generate
from benchmarks.conformance.score import TOLERANCES, score


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.conformance", description="Compares with OpenGL.")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000)
    options = parser.parse_args()

    results: defaultdict[str, list[tuple[int, int, float]]] = defaultdict(list)
    for seed in range(options.first, options.first + options.count):
        case = generate(seed)
        result = score(case, case.render())
        results[result.kind].append((result.wrong.sum(), result.covered.sum(), result.covered.mean()))
        if result.matching < TOLERANCES[result.kind][1]:
            print(f"seed {seed} ({result.kind}): {result.matching:.3%}", flush=True)
    print("\n| Scenes | Count | Least cover | Tolerance | Matching | Worst scene | Scenes under the share |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    all_match = True
    for kind, (tolerance, share) in TOLERANCES.items():
        if rows := results[kind]:
            wrong, covered, cover = zip(*rows, strict=True)
            matching, each = 1 - sum(wrong) / sum(covered), [1 - bad / whole for bad, whole, _ in rows]
            all_match &= matching >= share
            figures = f"{matching:.4%} | {min(each):.2%} | {sum(value < share for value in each)}"
            print(f"| {kind} | {len(rows)} | {min(cover):.0%} | {tolerance}/255 on {share:.1%} | {figures} |")
    return 0 if all_match else 1


if __name__ == "__main__":
    sys.exit(main())
