"""`tileshade render`: one model's materials, lights, cameras and frames."""

from __future__ import annotations

import argparse
import warnings
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import tileshade as ts
from tileshade.render.frame import default_outputs
from tileshade.render.studio import with_light
from tileshade.scene import checks
from tileshade.tools.dressing import dress, named_shader, property_values, subject

MOST_FRAMES = 3600


def moves(options: argparse.Namespace) -> bool:
    return bool(options.turntable) or options.animation is not None


def _is_blank(frame: ts.Frame) -> bool:
    """Whether its first output has nothing but what is in its corner, and black."""
    pixels = np.atleast_3d(next(iter(frame.outputs.values())))
    return all(
        not np.any((rows != pixels[0, 0]).any(2) & (rows[..., :3] > 0).any(2)) for rows in (pixels[::16], pixels)
    )


class Stage:
    """What the options ask of every model."""

    def __init__(self, options: argparse.Namespace, kind: str) -> None:
        self._options, self._moves = options, moves(options)
        if self._moves and kind not in (".gif", ".mp4", ".npz"):
            raise ts.Error(f"a turntable or an animation goes in a .gif, .mp4 or .npz, not a {kind}")
        if options.outputs and kind not in (".npz", ".exr"):
            raise ts.Error(f"--outputs go in a .npz or .exr, not a {kind}")
        if options.poses and kind != ".npz":
            raise ts.Error(f"--poses go in a .npz, not a {kind}")
        if "flow" in (options.outputs or ()) and not self._moves:
            raise ts.Error("flow leads to the next frame, so it needs --turntable or --animation")
        if options.turntable and options.camera is not None:
            raise ts.Error("give either --turntable or --camera")
        checks.whole(1 if options.turntable is None else options.turntable, "--turntable", 1, MOST_FRAMES)
        checks.number(options.fps, "--fps", above=0)
        self._outputs = options.outputs or default_outputs(kind)
        self._shader = options.shader and named_shader(options.shader, options.root)
        self._values = property_values(options.set)
        self._environment = options.environment and ts.Environment.load(options.environment)

    def draw(self, renderer: ts.Renderer, model: Path) -> ts.Frame:
        scene, options = subject(model, self._options.root), self._options
        self._dress(scene)
        if options.up == "z" and (options.animation is not None or options.camera is not None):
            raise ts.Error("--up z is for models with no animation or camera of their own")
        scene.transforms = ts.transform(rotation=(-90 * (options.up == "z"), 0, 0)) @ scene.transforms
        times = self._times(scene)
        cameras = [] if options.camera is not None else self._framings(scene, times)
        stacks: dict[str, NDArray[Any]] = {}
        for number, time in enumerate(times):
            following = None
            if "flow" in self._outputs:
                later = time + 1 / options.fps
                following = ts.Moment(scene, self._posed(scene, later, cameras, (number + 1) % len(times)), later)
            camera = self._posed(scene, time, cameras, number)
            frame = renderer.render(with_light(scene, camera), camera, self._outputs, time, flow_to=following)
            arrays = frame.outputs
            if number == 0 and _is_blank(frame) and (explanation := frame.explain()):
                warnings.warn(f"{model} comes out empty or black. {explanation}", stacklevel=1)
            if options.poses:
                arrays["intrinsics"], arrays["world_to_camera"] = camera.as_opencv(*options.size)
            if not self._moves:
                return ts.Frame(arrays)
            for name, array in arrays.items():
                if number == 0:
                    stacks[name] = np.empty((len(times), *array.shape), array.dtype)
                stacks[name][number] = array
        return ts.Frame(stacks)

    def _posed(self, scene: ts.Scene, time: float, cameras: list[ts.Camera], number: int) -> ts.Camera:
        """Poses the scene, and gives a frame's camera."""
        self._pose(scene, time)
        if not cameras and not 0 <= (chosen := self._options.camera) < len(scene.cameras):
            raise ts.Error(f"there is no camera {chosen}; it has {len(scene.cameras)}, numbered from 0")
        return cameras[number] if cameras else scene.cameras[self._options.camera]

    def _dress(self, scene: ts.Scene) -> None:
        dress(scene, self._shader, self._values)
        scene.environment, scene.background = self._environment, self._options.background
        if self._options.light:
            scene.lights = [ts.DirectionalLight(direction, shadows=True) for direction in self._options.light]

    def _times(self, scene: ts.Scene) -> list[float]:
        options, duration = self._options, 0.0
        if options.animation is not None:
            duration = scene.animation(options.animation).duration
        count = options.turntable or max(round(duration * options.fps), 1)
        if count > MOST_FRAMES:
            raise ts.Error(f"the animation has {count:,} frames, past the limit of {MOST_FRAMES:,}; lower --fps")
        return [number / options.fps for number in range(count)]

    def _pose(self, scene: ts.Scene, time: float) -> None:
        if (name := self._options.animation) is not None:
            scene.animate(name, time % (scene.animation(name).duration or 1))

    def _framings(self, scene: ts.Scene, times: list[float]) -> list[ts.Camera]:
        """One lens and distance, which see every frame."""
        options = self._options
        aspect = options.size[0] / options.size[1]
        if not self._moves:
            return [ts.Camera.framing(scene, aspect, options.toward)]
        boxes = []
        for time in times if options.animation is not None else times[:1]:
            self._pose(scene, time)
            boxes.append(scene.bounds)
        box = np.array([np.min(boxes, (0, 1)), np.max(boxes, (0, 1))])
        angles = np.linspace(0, 360 if options.turntable else 0, len(times), endpoint=False)
        turns = [ts.transform(rotation=(0, angle, 0)) @ ts.transform(-box.mean(0)) for angle in angles]
        corners, swept = ts.Mesh.points(list(product(*box.T))), ts.Scene()
        swept.add_instances(corners, ts.Material(ts.shaders.unlit), turns)
        camera = ts.Camera.framing(swept, aspect, options.toward)
        return [replace(camera, world_to_view=camera.world_to_view @ turn) for turn in turns]
