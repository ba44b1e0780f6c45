"""The built-in shaders, which use only the public API."""

from tileshade.shaders.classic import (
    diffuse,
    diffuse_translucent,
    normal_mapped,
    normal_mapped_specular,
    parallax,
    parallax_specular,
    specular,
)
from tileshade.shaders.skybox_shader import skybox
from tileshade.shaders.standard_shader import (
    standard,
    standard_cutout,
    standard_glass,
    standard_mobile,
    standard_specular,
    standard_specular_translucent,
    standard_translucent,
)
from tileshade.shaders.stylized import rim_light, toon
from tileshade.shaders.unlit_shader import particle, unlit, unlit_translucent
from tileshade.shaders.vertex_lit_shader import vertex_lit

__all__ = [
    "diffuse", "diffuse_translucent", "normal_mapped", "normal_mapped_specular", "parallax", "parallax_specular",
    "particle", "rim_light", "skybox", "specular", "standard", "standard_cutout", "standard_glass", "standard_mobile",
    "standard_specular", "standard_specular_translucent", "standard_translucent", "toon", "unlit",
    "unlit_translucent", "vertex_lit",
]  # fmt: skip
