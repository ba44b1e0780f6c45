"""The built-in shaders. Each is one file that uses only the public API."""

from tileshade.shaders.diffuse_shader import diffuse
from tileshade.shaders.standard_shader import standard
from tileshade.shaders.unlit_shader import unlit

__all__ = ["diffuse", "standard", "unlit"]
