"""DSL code for shader authors: spaces, lights and BRDF terms. See docs/shaderlib.md."""

from tileshade.raster.view import OBJECT_TO_WORLD, VIEW, View
from tileshade.shaderlib.brdf import ambient_brdf, d_ggx, f_schlick, lambert, standard_brdf, v_smith_ggx
from tileshade.shaderlib.lights import (
    ADDITIONAL_LIGHTS,
    LIGHTING,
    Light,
    Lighting,
    additional_light,
    additional_light_count,
    ambient_light,
    main_light,
)
from tileshade.shaderlib.screen import OPAQUE_COLOR, OPAQUE_DEPTH, opaque_color, opaque_depth, screen_uv
from tileshade.shaderlib.spaces import (
    camera_position,
    object_to_clip,
    object_to_world,
    object_to_world_normal,
    object_to_world_tangent,
    screen_size,
    tangent_to_world,
    time,
    unpack_normal,
    view_direction,
    world_to_clip,
    world_to_view,
)

__all__ = [
    "ADDITIONAL_LIGHTS", "LIGHTING", "OBJECT_TO_WORLD", "OPAQUE_COLOR", "OPAQUE_DEPTH", "VIEW", "Light", "Lighting",
    "View", "additional_light", "additional_light_count", "ambient_brdf", "ambient_light", "camera_position", "d_ggx",
    "f_schlick", "lambert", "main_light", "object_to_clip", "object_to_world", "object_to_world_normal",
    "object_to_world_tangent", "opaque_color", "opaque_depth", "screen_size", "screen_uv", "standard_brdf",
    "tangent_to_world", "time", "unpack_normal", "v_smith_ggx", "view_direction", "world_to_clip", "world_to_view",
]  # fmt: skip
