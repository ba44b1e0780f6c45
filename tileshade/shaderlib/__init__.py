"""DSL code for shader authors. See docs/shaderlib.md."""

from tileshade.raster.view import OBJECT_TO_WORLD, VIEW, View, eye_depth, object_to_world_normal
from tileshade.shaderlib.ambient import (
    ambient_light,
    ambient_occlusion,
    apply_fog,
    evaluate_sh,
    indirect_light,
    project_sh,
    reflected_light,
)
from tileshade.shaderlib.brdf import (
    blinn_phong,
    cook_torrance,
    d_ggx,
    environment_brdf,
    f_schlick,
    halfway_vector,
    metallic_colors,
    standard_brdf,
    v_smith_ggx,
)
from tileshade.shaderlib.color import (
    hsv_to_rgb,
    linear_to_srgb,
    luminance,
    rgb_to_hsv,
    srgb_to_linear,
    tone_map_aces,
    tone_map_neutral,
)
from tileshade.shaderlib.deferred import GBuffer, gbuffer
from tileshade.shaderlib.light_data import LIGHTING, Light, Lighting
from tileshade.shaderlib.lights import (
    additional_light,
    additional_light_count,
    lambert,
    main_light,
    vertex_light,
    vertex_light_count,
    vertex_lighting,
)
from tileshade.shaderlib.noise import cellular_noise, fractal_noise, gradient_noise, random3, value_noise
from tileshade.shaderlib.screen import (
    OPAQUE_COLOR,
    OPAQUE_DEPTH,
    OPAQUE_NORMAL,
    opaque_color,
    opaque_depth,
    opaque_normal,
    screen_uv,
    soft_particle,
)
from tileshade.shaderlib.spaces import (
    camera_position,
    equirectangular_direction,
    equirectangular_uv,
    lightmap_to_clip,
    linear_01_depth,
    object_to_clip,
    object_to_world,
    object_to_world_tangent,
    parallax_offset,
    screen_size,
    screen_to_view,
    tangent_to_world,
    time,
    unpack_normal,
    view_direction,
    view_to_world,
    world_to_clip,
    world_to_object,
    world_to_screen,
    world_to_tangent,
    world_to_view,
)
from tileshade.shaderlib.surfaces import LIGHTING_MODELS, Surface, SurfaceInput, Vertex, direct_lighting

__all__ = [
    "LIGHTING", "LIGHTING_MODELS", "OBJECT_TO_WORLD", "OPAQUE_COLOR", "OPAQUE_DEPTH", "OPAQUE_NORMAL", "VIEW",
    "GBuffer", "Light", "Lighting", "Surface", "SurfaceInput", "Vertex", "View", "additional_light",
    "additional_light_count", "ambient_light", "ambient_occlusion", "apply_fog", "blinn_phong", "camera_position",
    "cellular_noise", "cook_torrance", "d_ggx", "direct_lighting", "environment_brdf", "equirectangular_direction",
    "equirectangular_uv", "evaluate_sh", "eye_depth", "f_schlick", "fractal_noise", "gbuffer", "gradient_noise",
    "halfway_vector", "hsv_to_rgb", "indirect_light", "lambert", "lightmap_to_clip", "linear_01_depth",
    "linear_to_srgb", "luminance", "main_light", "metallic_colors", "object_to_clip", "object_to_world",
    "object_to_world_normal", "object_to_world_tangent", "opaque_color", "opaque_depth", "opaque_normal",
    "parallax_offset", "project_sh", "random3", "reflected_light", "rgb_to_hsv", "screen_size", "screen_to_view",
    "screen_uv", "soft_particle", "srgb_to_linear", "standard_brdf", "tangent_to_world", "time", "tone_map_aces",
    "tone_map_neutral", "unpack_normal", "v_smith_ggx", "value_noise", "vertex_light", "vertex_light_count",
    "vertex_lighting", "view_direction", "view_to_world", "world_to_clip", "world_to_object", "world_to_screen",
    "world_to_tangent", "world_to_view",
]  # fmt: skip
