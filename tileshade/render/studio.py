"""Light for a scene that has none."""

from __future__ import annotations

import copy

import numpy as np

from tileshade.images.color import typed_rgba
from tileshade.scene.camera import Camera
from tileshade.scene.lights import DirectionalLight
from tileshade.scene.scene import Scene
from tileshade.scene.surroundings import Environment
from tileshade.scene.transforms import nearest_rotation

_KEY_LIGHT = (0.6, -0.55, -0.6)  # the way that it travels in view space, from the studio's main soft box


def in_studio(scene: Scene, camera: Camera) -> Scene:
    """The same objects, in a studio that turns with the camera."""
    lit, to_world = copy.copy(scene), np.linalg.inv(camera.world_to_view)[:3, :3]
    lit.lights = [DirectionalLight(to_world @ _KEY_LIGHT, (1, 0.98, 0.94), 0.3)]
    lit.environment = Environment.studio(rotation=nearest_rotation(to_world))  # an OpenCV pose may hold a scale
    return lit


def has_light(scene: Scene) -> bool:
    is_lit = scene.lights or scene.environment or any(node.lightmap for node in scene.nodes)
    return bool(is_lit or typed_rgba(scene.ambient, "ambient")[:3].any())


def with_light(scene: Scene, camera: Camera) -> Scene:
    return scene if has_light(scene) else in_studio(scene, camera)
