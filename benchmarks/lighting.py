"""Prints the lighting figures in docs/performance.md: many lights against few, and a shadow against pyrender's."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tileshade as ts
from benchmarks.compare import in_turns
from benchmarks.peers import Pyrender, cap_memory
from benchmarks.workloads import pebble

SIZE = (1920, 1080)
Draw = Callable[[int], NDArray[Any]]


def _hall(lights: list[ts.PointLight]) -> tuple[Draw, float]:
    """Pebbles on a floor that fills the frame, and how many of the lights reach a pixel on average."""
    random, scene, material = np.random.default_rng(1), ts.Scene(), ts.Material(ts.shaders.standard, roughness=0.4)
    scene.add(ts.Mesh.plane(60), material)
    poses = [ts.transform((x, 0.1, z), scale=0.3) for x, z in random.uniform((-9, -6), (9, 5), (60, 2))]
    scene.add_instances(pebble(random, 24, 12), material, poses)
    scene.lights += lights
    renderer = ts.Renderer(*SIZE)

    def camera(frame: int) -> ts.Camera:
        return ts.Camera.perspective((0.2 * np.sin(frame), 10, 5), (0, 0, 0), fov=45)

    depth = renderer.render(scene, camera(0), "depth").depth[4::8, 4::8]
    x, y = np.meshgrid(np.arange(4.5, SIZE[0], 8) - SIZE[0] / 2, SIZE[1] / 2 - np.arange(4.5, SIZE[1], 8))
    rays = np.dstack([x, y, np.full(x.shape, -SIZE[1] / 2 / np.tan(np.radians(22.5)))])
    points = camera(0).position + rays / -rays[..., 2:] @ camera(0).world_to_view[:3, :3] * depth[..., None]
    reach = sum(np.mean(np.linalg.norm(points - light.position, axis=-1) < light.range) for light in lights)
    return lambda frame: renderer.render(scene, camera(frame)).color, float(reach)


def many_lights(frames: int) -> list[NDArray[Any]]:
    random = np.random.default_rng(2)
    few, many = (
        [ts.PointLight(p, random.uniform(0.3, 1, 3), power, reach) for p in random.uniform(low, high, (count, 3))]
        for count, power, reach, low, high in [
            (4, 4, 60, (-8, 3, -5), (8, 4, 4)),
            (256, 0.15, 1.11, (-9, 0.3, -7), (9, 0.6, 4)),
        ]
    )
    (draw_few, few_reach), (draw_many, many_reach) = _hall(few), _hall(many)
    few_ms, many_ms = in_turns((draw_few, draw_many), frames)
    print(
        f"4 lights, {few_reach:.2f} a pixel: {few_ms:.0f} ms. 256 lights, {many_reach:.2f} a pixel: {many_ms:.0f} ms."
    )
    print(f"256 lights cost {many_ms / few_ms:.2f}x")
    return [draw_few(0), draw_many(0)]


def _pyrender(model: Path, floor: float, sun: NDArray[Any], camera: Callable[[int], ts.Camera]) -> Draw:
    peer, plane = Pyrender(SIZE, camera(0), ambient=0.2), ts.Mesh.plane(8)
    pyrender = peer.pyrender
    grey = pyrender.MetallicRoughnessMaterial(
        baseColorFactor=(0.6, 0.6, 0.6, 1), metallicFactor=0.0, roughnessFactor=0.5
    )
    ground = pyrender.Primitive(plane.positions, plane.normals, indices=plane.indices, material=grey)
    peer.scene.add(pyrender.Mesh([ground]), pose=ts.transform((0, floor, 0)))
    peer.add_model(model)
    peer.add_sun(sun)
    return lambda frame: peer.color(camera(frame), pyrender.RenderFlags.SHADOWS_DIRECTIONAL)


def shadow(model: Path, frames: int) -> list[NDArray[Any]]:
    """pyrender always takes four samples, and reads the depth back too."""
    scene, sun, renderer = ts.load(model), np.array([1, -2, -1.0]), ts.Renderer(*SIZE, samples=4)
    floor = scene.bounds[0, 1]
    scene.add(
        ts.Mesh.plane(8), ts.Material(ts.shaders.standard, color=ts.linear(0.6, 0.6, 0.6)), ts.transform((0, floor, 0))
    )
    scene.lights.append(ts.DirectionalLight(sun, shadows=True))
    scene.background, scene.ambient = (0, 0, 0), ts.linear(0.2, 0.2, 0.2)

    def camera(frame: int) -> ts.Camera:
        return ts.Camera.perspective((1.5 + 0.3 * np.sin(frame), 1.2, 4), (0, -0.1, 0), fov=40, near=0.1, far=100)

    draws = (lambda frame: renderer.render(scene, camera(frame)).color, _pyrender(model, floor, sun, camera))
    ours, theirs = in_turns(draws, frames)
    print(f"{model.stem} with a shadow: tileshade {ours:.0f} ms, pyrender {theirs:.0f} ms, {theirs / ours:.2f}x")
    return [draw(0) for draw in draws]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.lighting", description="Times lights and shadows.")
    parser.add_argument(
        "model", type=Path, nargs="?", help="a glTF model about two units wide, to compare with pyrender"
    )
    parser.add_argument("--frames", type=int, default=15)
    parser.add_argument("--pictures", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    cap_memory()
    pictures = {"lights": many_lights(options.frames)}
    if options.model:
        pictures["shadow"] = shadow(options.model, options.frames)
    for name, pair in pictures.items() if options.pictures else ():
        ts.Frame({"color": np.hstack(pair)}).save(options.pictures / f"{name}.png")


if __name__ == "__main__":
    main()
