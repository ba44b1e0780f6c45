"""Prints the data-set figures in docs/performance.md, against pygfx and trimesh."""

from __future__ import annotations

import argparse
import resource
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

import tileshade as ts
from benchmarks.compare import in_turns
from benchmarks.lighting import MOST_MEMORY

Run = Callable[[int], Any]
_SUN = (1, -2, -1)


def _pygfx(size: tuple[int, int]) -> tuple[Any, Any, Any, Callable[[Any], Any]]:
    """The module, a lit scene, its camera, and a function that draws a scene by its fastest route."""
    gfx = import_module("pygfx")
    canvas = import_module("rendercanvas.offscreen").RenderCanvas(size=size, pixel_ratio=1)
    renderer, scene = gfx.WgpuRenderer(canvas, pixel_scale=1, ppaa="none"), gfx.Scene()
    camera, sun = gfx.PerspectiveCamera(40), gfx.DirectionalLight()
    sun.local.position = np.negative(_SUN)
    scene.add(sun, gfx.AmbientLight())

    def draw(shown: Any) -> Any:
        renderer.render(shown, camera, flush=False)
        return renderer.snapshot()

    return gfx, scene, camera, draw


def views(model: Path) -> tuple[Run, Run]:
    """pygfx draws and reads only the colour, which flatters it."""
    eyes = [(4 * np.sin(turn), 1, 4 * np.cos(turn)) for turn in np.arange(64) * np.pi / 32]
    scene, renderer = ts.load(model), ts.Renderer(256, 256)
    scene.lights, scene.ambient = [ts.DirectionalLight(_SUN)], (0.4, 0.4, 0.4)
    cameras = [ts.Camera.perspective(eye, (0, 0, 0), fov=40) for eye in eyes]
    gfx, theirs, camera, draw = _pygfx((256, 256))
    theirs.add(gfx.load_gltf(model, quiet=True).scene)

    def peer(_: int) -> Any:
        pictures = []
        for eye in eyes:
            camera.local.position = eye
            camera.look_at((0, 0, 0))
            pictures.append(draw(theirs))
        return pictures[0]

    return lambda _: renderer.render_views(scene, cameras, ("color", "depth", "object_id", "normal")).color[0], peer


def moving() -> tuple[Run, Run]:
    random, scene, renderer = np.random.default_rng(1), ts.Scene(ambient=(0.4, 0.4, 0.4)), ts.Renderer(1280, 720)
    places, colors, mesh = random.uniform(-1, 1, (2000, 3)) * (16, 9, 4), random.random((50, 3)), ts.Mesh.box(0.5)
    scene.lights.append(ts.DirectionalLight(_SUN))
    gfx, theirs, camera, draw = _pygfx((1280, 720))
    camera.local.position, box = (0, 0, 30), gfx.box_geometry(0.5, 0.5, 0.5)
    ours = [ts.Material(ts.shaders.standard, color=color) for color in colors]
    paints = [gfx.MeshStandardMaterial(color=tuple(color)) for color in colors]
    objects = [gfx.Mesh(box, paints[number % 50]) for number in range(len(places))]
    theirs.add(*objects)
    for number in range(len(places)):
        scene.add(mesh, ours[number % 50])
    poses, eye = np.array(scene.transforms), ts.Camera.perspective((0, 0, 30), (0, 0, 0), fov=40)

    def own(frame: int) -> Any:
        poses[:, :3, 3] = places + np.sin(places + frame)
        scene.transforms = poses
        return renderer.render(scene, eye).color

    def peer(frame: int) -> Any:
        for each, place in zip(objects, places + np.sin(places + frame), strict=True):
            each.local.position = place
        return draw(theirs)

    return own, peer


def loading(folder: Path) -> tuple[Run, Run]:
    trimesh, path = import_module("trimesh"), folder / "large.glb"
    trimesh.creation.icosphere(9).export(path, include_normals=True)
    return lambda _: ts.load(path), lambda _: trimesh.load(path, process=False)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.data_sets", description=__doc__)
    parser.add_argument("model", type=Path, help="a glTF model about two units wide")
    model = parser.parse_args().model
    resource.setrlimit(resource.RLIMIT_AS, (MOST_MEMORY, MOST_MEMORY))
    with tempfile.TemporaryDirectory() as folder:
        pairs = {"64 views": views(model), "2,000 moving objects": moving(), "loading": loading(Path(folder))}
        for name, pair in pairs.items():
            ours, theirs = in_turns(pair, 5)
            print(f"{name}: tileshade {ours:.0f} ms, peer {theirs:.0f} ms, {theirs / ours:.2f}x")


if __name__ == "__main__":
    main()
