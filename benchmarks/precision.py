"""Prints the table in docs/materials.md: each built-in shader in `half` against `float`."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

import tileshade as ts
from benchmarks.compare import agreement
from benchmarks.workloads import textures
from tileshade.ir.intrinsics import TABLE
from tileshade.ir.nodes import walk
from tileshade.ir.types import FLOATS
from tileshade.shaderlib.light_data import FEATURES, Features

LIT = [name for name in ts.shaders.__all__ if not name.startswith(("unlit", "particle", "skybox"))]
MATCHING_SHARE, TOLERANCE, LEAST_HALF = 0.995, 2, 0.5


def half_share(shader: ts.Shader) -> float:
    """Of the scalar floating-point operations of its fragment function, with all maps, a sun and an environment."""
    folded: Any = ((FEATURES, Features(environment=True)),)
    counts: Counter[str] = Counter()
    for op in walk(shader.passes[0].stages[1].module({}, folded=folded).body):
        if op.name in TABLE and op.args[0].type.kind in FLOATS:
            counts[op.args[0].type.kind] += op.args[0].type.size
    return counts["half"] / counts.total()


def _material(shader: ts.Shader, maps: dict[str, ts.Texture], **values: Any) -> ts.Material:
    known = shader.properties.properties_ if shader.properties else {}
    return ts.Material(shader, **{name: value for name, value in {**maps, **values}.items() if name in known})


def pictures(shader: ts.Shader, half: Any, size: tuple[int, int] = (320, 160)) -> Iterator[tuple[ts.Frame, ts.Frame]]:
    """In float and in half: balls from mirror-smooth to rough, at the origin and 10 km from it."""
    made = textures(np.random.default_rng(1), 64)
    maps = {"base_map": made["base_map"], "normal_map": made["normal_map"], "height_map": made["surface_map"]}
    images, ball = {name: ts.Texture(texels) for name, texels in maps.items()}, ts.Mesh.sphere(0.5)
    with ts.Renderer(*size, half="float") as exact, ts.Renderer(*size, half=half) as rounded:
        for origin in (np.zeros(3), np.array([1e4, -3e3, 5e3])):
            scene = ts.Scene()
            scene.environment = ts.Environment.studio(0.5)
            scene.lights += [
                ts.DirectionalLight((1, -2, -2)),
                ts.PointLight(origin + np.array([1, 0.5, 2]), intensity=3),
            ]
            for column, roughness in enumerate((0, 0.1, 0.4, 1)):
                for row in (0, 1):
                    finish = {"roughness": roughness, "smoothness": max(1 - roughness, 0.01), "metallic": row}
                    material = _material(shader, images, color=(0.9, 0.7, 0.5, 0.8), specular=(0.5, 0.5, 0.5), **finish)
                    scene.add(ball, material, ts.transform(origin + np.array([column - 1.5, row - 0.5, 0])))
            scene.skybox = ts.Material(shader) if shader is ts.shaders.skybox else None
            for node in scene.nodes if scene.skybox else ():
                scene.remove(node)
            camera = ts.Camera.perspective(origin + np.array([0, 0, 4]), origin, fov=29)
            yield exact.render(scene, camera, ("color", "hdr")), rounded.render(scene, camera, ("color", "hdr"))


def main() -> int:
    modes = ["emulate", *["native"] * ts.Device().info.float16]
    print(f"| Shader | Half arithmetic | {' | '.join(modes)} |\n|---|--:|{'--:|' * len(modes)}")
    is_good = True
    for name in ts.shaders.__all__:
        shader, shares = getattr(ts.shaders, name), []
        for mode in modes:
            pairs = list(pictures(shader, mode, (960, 480)))
            shares.append(min(agreement(exact.color, rounded.color, TOLERANCE) for exact, rounded in pairs))
            is_good &= shares[-1] >= MATCHING_SHARE and all(np.isfinite(rounded.hdr).all() for _, rounded in pairs)
        is_good &= name not in LIT or half_share(shader) >= LEAST_HALF
        arithmetic = f"{half_share(shader):.0%}" if name in LIT else ""
        print(f"| {name} | {arithmetic} | {' | '.join(f'{share:.2%}' for share in shares)} |", flush=True)
    return 0 if is_good else 1


if __name__ == "__main__":
    sys.exit(main())
