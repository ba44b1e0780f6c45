"""What the viewer shows, and how it answers the page. It knows nothing of the web."""

from __future__ import annotations

import argparse
import io
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import tileshade as ts
from tileshade.dsl.layout import scalars
from tileshade.errors import one_of
from tileshade.images.color import Linear, linear_to_srgb, typed_rgba
from tileshade.ir.types import Type
from tileshade.raster.targets import FRAME_OUTPUTS
from tileshade.render.inspection.pictures import as_picture
from tileshade.render.studio import with_light
from tileshade.scene import checks
from tileshade.tools.dressing import dress, is_file, named_shader, property_values, subject

OUTPUTS = [name for name in FRAME_OUTPUTS if name not in ("hdr", "flow")]
_BACKDROP = (0.11, 0.12, 0.15)
_FOV, _LARGEST_SIDE, _MOST_FRAGMENTS = 35, 4096, 64


class Session:
    def __init__(self, options: argparse.Namespace) -> None:
        self._options, self._values = options, property_values(options.set)
        self._scene = scene = subject(options.model, options.root)
        scene.background = _BACKDROP
        scene.environment = options.environment and ts.Environment.load(options.environment)
        self._originals = [node.material for node in scene.nodes]
        self._middle, self._radius = scene.bounds.mean(0), float(np.linalg.norm(np.ptp(scene.bounds, axis=0))) / 2 or 1
        self._renderer, self._settings = ts.Renderer(1, 1, device=options.device), tuple[Any, ...]()
        self._animation: int | None = None
        self._latest: ts.Frame | None = None
        self.file = Path(options.shader) if options.shader and is_file(options.shader) else None
        self.error = ""
        if not self.file:
            dress(scene, options.shader and named_shader(options.shader), self._values)

    @property
    def about(self) -> dict[str, Any]:
        names = [Path(each).name for each in (self._options.model, self._options.shader) if each]
        halves = ["auto", "float", "emulate", *["native"] * self._renderer.device.info.float16]
        switches = {"output": OUTPUTS, "path": ["forward", "deferred", "vertex_lit"], "half": halves}
        animations = [each.name or f"Animation {number}" for number, each in enumerate(self._scene.animations)]
        return {"title": " · ".join(names) or "sphere", "switches": switches, "animations": animations}

    def reload(self) -> None:
        """Values that were set on the page stay, where they still fit."""
        try:
            dress(self._scene, named_shader(str(self.file)), {}, self._originals)
        except (ts.Error, SystemExit) as error:
            self.error = str(error) or "the shader's file called exit()"
            return
        self.error = ""
        for name, value in self._values.items():
            with suppress(ts.Error):
                self._set(name, value)

    def _set(self, name: str, value: Any) -> None:
        for material in {node.material for node in self._scene.nodes}:
            if material.shader.properties and name in material.shader.properties.properties_:
                material[name] = value
        self._values[name] = value

    @property
    def controls(self) -> list[dict[str, Any]]:
        """From the first material. Each sets every material that has its property."""
        material, controls = self._scene.nodes[0].material, []
        cls = material.shader.properties
        for name, declared in cls.properties_.items() if cls else ():
            type, value = cls and cls.fields_[name].type, material[name]
            if isinstance(type, Type) and declared.kind != "tiling" and not declared.is_global:
                kind = "color" if declared.kind == "color" and not declared.is_hdr else type.kind
                numbers = typed_rgba(value, name)[: type.size] if declared.kind == "color" else np.ravel(scalars(value))
                if kind == "color" and isinstance(value, Linear):
                    numbers[:3] = linear_to_srgb(numbers[:3])
                values = np.nan_to_num(np.resize(numbers, type.size).astype(float)).tolist()
                controls.append(
                    {
                        "name": name,
                        "label": declared.label or name,
                        "kind": kind,
                        "range": declared.range,
                        "value": values,
                    }
                )
        return controls

    def _arguments(self, state: Mapping[str, Any]) -> tuple[ts.Scene, ts.Camera, dict[str, Any]]:
        scene, size = self._scene, [checks.whole(side, "a side", 1, _LARGEST_SIDE) for side in state["size"]]
        if (settings := (*size, state["half"])) != self._settings:
            self._renderer = ts.Renderer(
                size[0], size[1], self._options.samples, half=state["half"], device=self._options.device
            )
            self._settings = settings
        for name, value in state["values"].items():
            self._set(name, value)
        if (chosen := state["animation"]) is not None or self._animation is not None:
            scene.animate(chosen, 0 if chosen is None else state["time"] % (scene.animation(chosen).duration or 1))
            self._animation = chosen
        reach = self._radius / math.sin(math.radians(_FOV / 2)) * max(1, size[1] / size[0])
        pose = ts.transform(self._middle + self._radius * np.array(state["target"]), (-state["pitch"], state["yaw"], 0))
        distance = reach * state["zoom"]
        camera = ts.Camera.opengl(pose @ ts.transform((0, 0, distance)), _FOV, distance / 1000, distance + 100 * reach)
        return with_light(scene, camera), camera, {"time": state["time"], "path": state["path"]}

    def frame(self, state: Mapping[str, Any]) -> tuple[bytes, dict[str, Any]]:
        """A JPEG, and what to say with it."""
        (scene, camera, settings), output = self._arguments(state), one_of("output", state["output"], OUTPUTS)
        start = time.perf_counter()
        self._latest = self._renderer.render(scene, camera, output, **settings)
        milliseconds, picture = 1000 * (time.perf_counter() - start), as_picture(output, self._latest.outputs[output])
        if output != "color":
            picture = np.where(picture[..., 3:] > 0, picture, np.multiply((*_BACKDROP, 1), 255).astype("u1"))
        encoded = io.BytesIO()
        Image.frombuffer("RGBX", picture.shape[1::-1], picture, "raw", "RGBX", 0, 1).save(encoded, "JPEG", quality=92)
        return encoded.getvalue(), {"milliseconds": milliseconds}

    def explanation(self, state: Mapping[str, Any]) -> dict[str, Any]:
        return {"explanation": self._latest.explain() if self._latest else ""}

    def history(self, state: Mapping[str, Any]) -> dict[str, Any]:
        scene, camera, settings = self._arguments(state)
        fragments, names = self._renderer.capture(scene, camera, **settings).history(*state["pixel"]), []
        for each in fragments[-_MOST_FRAGMENTS:]:
            node = next((node for node in scene.nodes if each.object_id - 1 in node.rows), None)
            shown = each.color and np.nan_to_num(linear_to_srgb(each.color[:3])).clip(0, 1).tolist()
            name = (node.mesh.name or f"Object {each.object_id}") if node else "Sky"
            color = each.color and " ".join(f"{value:.3g}" for value in each.color)
            names.append(
                asdict(replace(each, hit=None, result=()))
                | {"name": name, "shown": shown, "color": color, "depth": f"{each.depth:.5g}"}
            )
        return {"pixel": state["pixel"], "fragments": names, "count": len(fragments)}
