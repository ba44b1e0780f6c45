"""The built-in shaders. Each is one file that uses only the public API."""

from tileshade.shaders.diffuse_shader import diffuse, diffuse_translucent
from tileshade.shaders.standard_shader import standard, standard_translucent
from tileshade.shaders.unlit_shader import unlit, unlit_translucent

__all__ = ["diffuse", "diffuse_translucent", "standard", "standard_translucent", "unlit", "unlit_translucent"]
