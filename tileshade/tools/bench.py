"""`tileshade bench`: a few scenes, timed on the user's own device."""

from __future__ import annotations

import time
from collections.abc import Iterator
from dataclasses import replace
from statistics import median

import numpy as np

import tileshade as ts
from tileshade.scene import checks
from tileshade.tools.demo import demo_scene

_WARM_UP_FRAMES = 2


def _scenes() -> Iterator[tuple[str, ts.Scene, ts.Camera]]:
    random, camera = np.random.default_rng(1), ts.Camera.perspective((0, 0, 3), (0, 0, 0), fov=45)
    painted = ts.Material(ts.shaders.standard, base_map=ts.Texture(random.integers(0, 256, (512, 512, 3), np.uint8)))
    glass = ts.Material(ts.shaders.unlit_translucent, color=(0.3, 0.6, 1, 0.3))
    places = random.uniform((-2.2, -1.2, -1), (2.2, 1.2, 0), (500, 3))
    for name, mesh, material, transforms in (
        ("model", ts.Mesh.sphere(1, 100, 75), painted, [np.eye(4)]),
        ("crowd", ts.Mesh.sphere(0.17, 24, 12), painted, [ts.transform(place) for place in places]),
        ("dense", ts.Mesh.sphere(1, 1000, 500), painted, [np.eye(4)]),
        ("glass", ts.Mesh.plane(0.35), glass, [ts.transform(place, (90, 0, 0)) for place in places]),
    ):
        scene = ts.Scene(ambient=(0.3, 0.3, 0.3))
        scene.add_instances(mesh, material, transforms)
        scene.lights.append(ts.DirectionalLight((-1, -2, -2)))
        yield name, scene, camera
    yield "demo", *demo_scene()


def bench(size: tuple[int, int], samples: int, frames: int, device: str | None) -> int:
    checks.whole(frames, "--frames", 1, 10_000)
    with ts.Renderer(*size, samples, device=device) as renderer:
        info = renderer.device.info
        print(
            f"{info.name}, {info.driver}\n{size[0]}x{size[1]}, {samples} samples, read back; the median of {frames}\n"
        )
        print(f"{'scene':<7}{'triangles':>10}{'ms':>9}{'fps':>8}  device ms by stage")
        for name, scene, camera in _scenes():
            times = []
            for frame in range(_WARM_UP_FRAMES + frames):
                turned = replace(camera, world_to_view=camera.world_to_view @ ts.transform(rotation=(0, frame % 5, 0)))
                start = time.perf_counter()
                renderer.render(scene, turned)
                times.append(time.perf_counter() - start)
            taken, stats = median(times[_WARM_UP_FRAMES:]), renderer.render(scene, turned, stats=True).stats
            print(
                f"{name:<7}{scene.triangle_count:>10,}{1000 * taken:>9.2f}{1 / taken:>8.1f}  {stats.summary}",
                flush=True,
            )
    return 0
