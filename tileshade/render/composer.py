"""A frame, from top to bottom: shadows, what shaders read of the opaque picture, the scene itself, and effects."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from tileshade.errors import Error
from tileshade.raster.targets import DATA, DEVICE_DEPTH, OF_THE_SURFACE, PICTURES, Output
from tileshade.render.drawing_order import OPAQUE_INPUTS
from tileshade.render.effects import Chains
from tileshade.render.illumination import Illumination, Lit
from tileshade.render.painter import Layer, Painter, Sinks, Sweep
from tileshade.render.selection import Purpose, Selection
from tileshade.render.views import Viewpoint
from tileshade.runtime import Device
from tileshade.runtime.commands import Half
from tileshade.scene import checks
from tileshade.scene.camera import Camera
from tileshade.scene.render_texture import RenderTexture
from tileshade.scene.scene import Scene
from tileshade.shaderlib import OPAQUE_COLOR, OPAQUE_DEPTH, OPAQUE_NORMAL
from tileshade.shaderlib.ambient import OCCLUSION
from tileshade.shaderlib.light_data import FEATURES, Features
from tileshade.shaderlib.shadows import SHADOW_MAPS

_KEPT_SIZES = 4


@dataclass(frozen=True)
class Shot:
    scene: Scene
    camera: Camera
    time: float
    size: tuple[int, int]
    samples: int = 1
    selection: Selection = Selection()  # what the scene and the device decide is filled in later


def sink_of(texture: RenderTexture) -> dict[Output, Layer]:
    return {Output(texture.format): Layer(texture.image())}


class Composer:
    def __init__(self, device: Device, decode: bool, half: Half) -> None:
        self.painter, self._illumination = Painter(device, decode, half), Illumination(device, decode)
        self._chains = lru_cache(_KEPT_SIZES)(Chains)
        info = device.info
        abilities = {"gpu": info.kind != "cpu", "float16": info.float16, "anisotropy": info.anisotropy > 1}
        self._abilities = frozenset(name for name, has in abilities.items() if has)

    def paint(self, shot: Shot, sinks: Sinks) -> None:
        describes = any(output.format in OF_THE_SURFACE for output in sinks)
        shot = replace(shot, selection=replace(shot.selection, describes=describes))
        sweep, lit = self._prepared(shot, is_shaded=any(output.format not in DATA for output in sinks))
        resident = self.painter.resident(sweep)
        sampled = {texture.image() for texture in resident.constants.textures if isinstance(texture, RenderTexture)}
        if any(sink.image in sampled for sink in sinks.values() if isinstance(sink, Layer)):
            raise Error("a material samples the render texture that is being drawn into; alternate between two")
        is_sorted = any(dict(program.folded)[FEATURES].sorted for program in resident.programs)
        lists = self._illumination.upload(shot.scene, lit.features.tiled, is_sorted)
        sweep = replace(sweep, globals={name: name.default for name in OPAQUE_INPUTS} | lit.globals | lists)
        for number, view in enumerate(lit.shadow_views):
            casting = _for(sweep, "shadow_caster", replacement=None, replacement_tag=None, only=None)
            self.painter.draw(
                replace(casting, view=view), {Output(DEVICE_DEPTH): Layer(lit.globals[SHADOW_MAPS], number)}
            )
        sweep = self._with_opaque_inputs(sweep, resident.globals & OPAQUE_INPUTS)
        self._draw_with_effects(sweep, sinks)

    def _prepared(self, shot: Shot, is_shaded: bool) -> tuple[Sweep, Lit]:
        scene, camera = checks.instance(shot.scene, Scene, "scene"), checks.instance(shot.camera, Camera, "camera")
        scene.check()
        view = Viewpoint(
            camera.world_to_view, camera.projection(*shot.size), shot.size, checks.number(shot.time, "time")
        )
        lit = self._illumination.update(
            scene, camera, view, has_shadows=is_shaded and shot.selection.path != "vertex_lit"
        )
        selection = replace(
            shot.selection,
            features=lit.features,
            keywords=tuple(sorted(scene.keywords.items())),
            max_lod=scene.max_lod,
            abilities=self._abilities,
            added_lights=lit.added_lights,
            skybox=None if shot.selection.only or shot.selection.replacement else scene.skybox,
        )
        return Sweep(scene, selection, view, shot.samples), lit

    def _with_opaque_inputs(self, sweep: Sweep, wanted: frozenset[Any]) -> Sweep:
        effects, chains = sweep.scene.effects, self._chains(sweep.view.size)
        has_occlusion, inputs = sweep.selection.features.occlusion, dict(sweep.globals)
        if wanted & {OPAQUE_DEPTH, OPAQUE_NORMAL} or has_occlusion:
            inputs[OPAQUE_DEPTH] = chains.texture("depth", "float")
            sinks = {Output("depth"): Layer(inputs[OPAQUE_DEPTH].image())}
            if OPAQUE_NORMAL in wanted:
                inputs[OPAQUE_NORMAL] = chains.texture("normal")
                sinks |= sink_of(inputs[OPAQUE_NORMAL])
            self.painter.draw(_for(sweep, "depth_normals" if OPAQUE_NORMAL in wanted else "depth_only"), sinks)
        if effects and has_occlusion:
            inputs[OCCLUSION] = self._run(chains.occlusion(effects), sweep.view, {OPAQUE_DEPTH: inputs[OPAQUE_DEPTH]})
        if OPAQUE_COLOR in wanted:
            behind = replace(
                sweep,
                selection=replace(sweep.selection, purpose="opaque", describes=False),
                samples=1,
                globals=dict(inputs),
            )
            inputs[OPAQUE_COLOR] = chains.texture("color")
            self.painter.draw(behind, sink_of(inputs[OPAQUE_COLOR]))
        return replace(sweep, globals=inputs)

    def _draw_with_effects(self, sweep: Sweep, sinks: Sinks) -> None:
        effects, shown = sweep.scene.effects, next((output for output in sinks if output.format in PICTURES), None)
        if not (effects and effects.changes_color and shown):
            self.painter.draw(sweep, sinks)
            return
        chains = self._chains(sweep.view.size)
        picture, others = (
            chains.texture("picture", "float4"),
            {key: sink for key, sink in sinks.items() if key != shown},
        )
        self.painter.draw(sweep, {**others, Output("hdr"): Layer(picture.image())})
        if isinstance(hdr := sinks.get(Output("hdr")), np.ndarray):
            hdr[:] = picture.numpy()
        bloom = chains.bloom(effects, picture) if effects.bloom else []
        if bloom:
            self._run(bloom, sweep.view, {})
        last = Sweep(chains.development(effects, picture, bloom), Selection(), sweep.view)
        self.painter.draw(last, {Output("srgb8" if self.painter.decode else "rgba8"): sinks[shown]})

    def _run(
        self, passes: list[tuple[Scene, RenderTexture]], view: Viewpoint, globals: dict[Any, Any]
    ) -> RenderTexture:
        """Gives the last pass's texture."""
        for scene, target in passes:
            width, height = target.size
            self.painter.draw(
                Sweep(scene, Selection(), replace(view, size=(width, height)), 1, globals), sink_of(target)
            )
        return passes[-1][1]


def _for(sweep: Sweep, purpose: Purpose, **changes: Any) -> Sweep:
    """The same objects with no lighting, so that a change of lights leaves them on the device."""
    plain = replace(
        sweep.selection,
        purpose=purpose,
        path="forward",
        features=Features(),
        added_lights=0,
        skybox=None,
        describes=False,
        **changes,
    )
    return replace(sweep, selection=plain, samples=1)
