"""Prints the data-set figures in docs/performance.md, against pygfx, pyrender and trimesh."""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import tileshade as ts
from benchmarks.compare import in_turns
from benchmarks.peers import Pygfx, Pyrender, cap_memory

Run = Callable[[int], Any]
_SUN = (1, -2, -1)


def views(model: Path, kind: type[Pygfx | Pyrender]) -> tuple[Run, Run]:
    """tileshade takes as many samples as the peer does."""
    eyes = [(4 * np.sin(turn), 1, 4 * np.cos(turn)) for turn in np.arange(64) * np.pi / 32]
    cameras = [ts.Camera.perspective(eye, (0, 0, 0), fov=40, near=0.1, far=100) for eye in eyes]
    peer = kind((256, 256), cameras[0], ambient=0.13)
    peer.add_model(model)
    peer.add_sun(_SUN)
    scene, renderer = ts.load(model), ts.Renderer(256, 256, peer.samples)
    scene.lights, scene.ambient = [ts.DirectionalLight(_SUN)], ts.linear(0.13, 0.13, 0.13)
    return (
        lambda _: renderer.render_views(scene, cameras, ("color", "depth", "object_id", "normal")),
        lambda _: [peer.labels(camera) for camera in cameras],
    )


def moving(python_ms: list[float]) -> tuple[Run, Run]:
    """Each of tileshade's frames adds the processor time that its own thread took to `python_ms`."""
    random, scene, renderer = np.random.default_rng(1), ts.Scene(ambient=(0.4, 0.4, 0.4)), ts.Renderer(1280, 720)
    places, colors, mesh = random.uniform(-1, 1, (2000, 3)) * (16, 9, 4), random.random((50, 3)), ts.Mesh.box(0.5)
    scene.lights.append(ts.DirectionalLight(_SUN))
    eye = ts.Camera.perspective((0, 0, 30), (0, 0, 0), fov=40)
    theirs = Pygfx((1280, 720), eye, ambient=0.13)
    gfx, box = theirs.gfx, theirs.gfx.box_geometry(0.5, 0.5, 0.5)
    ours = [ts.Material(ts.shaders.standard, color=color) for color in colors]
    paints = [gfx.MeshStandardMaterial(color=tuple(color)) for color in colors]
    objects = [gfx.Mesh(box, paints[number % 50]) for number in range(len(places))]
    theirs.scene.add(*objects)
    theirs.add_sun(_SUN)
    for number in range(len(places)):
        scene.add(mesh, ours[number % 50])
    poses = np.array(scene.transforms)

    def own(frame: int) -> Any:
        poses[:, :3, 3] = places + np.sin(places + frame)
        start = time.thread_time()
        scene.transforms = poses
        picture = renderer.render(scene, eye).color
        python_ms.append(1000 * (time.thread_time() - start))
        return picture

    def peer(frame: int) -> Any:
        for each, place in zip(objects, places + np.sin(places + frame), strict=True):
            each.local.position = place
        return theirs.color(eye)

    return own, peer


def loading(folder: Path) -> tuple[Run, Run]:
    trimesh, path = import_module("trimesh"), folder / "large.glb"
    trimesh.creation.icosphere(9).export(path, include_normals=True)
    return lambda _: ts.load(path), lambda _: trimesh.load(path, process=False)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.data_sets", description=__doc__)
    parser.add_argument("model", type=Path, help="a glTF model about two units wide")
    model = parser.parse_args().model
    cap_memory()
    python_ms: list[float] = []
    with tempfile.TemporaryDirectory() as folder:
        jobs: dict[str, Callable[[], tuple[Run, Run]]] = {
            "64 views, against pygfx": lambda: views(model, Pygfx),
            "64 views, against pyrender": lambda: views(model, Pyrender),
            "2,000 moving objects, against pygfx": lambda: moving(python_ms),
            "Loading, against trimesh": lambda: loading(Path(folder)),
        }
        for name, job in jobs.items():
            ours, theirs = in_turns(job(), 5)
            print(f"{name}: {ours:.0f} / {theirs:.0f} ms ({theirs / ours:.2f}x)", flush=True)
    print(f"Python for a frame of the moving objects: {median(python_ms):.2f} ms")


if __name__ == "__main__":
    main()
