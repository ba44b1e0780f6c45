"""Shaders in Python, drawn by a tile rasterizer made of Vulkan compute kernels."""

from tileshade import dsl, shaderlib, shaders
from tileshade.dsl.export import export, to_spirv
from tileshade.errors import Error, ShaderError
from tileshade.formats import load
from tileshade.formats.shader_files import load_shader
from tileshade.images.color import linear
from tileshade.render.frame import Frame
from tileshade.render.renderer import Renderer
from tileshade.render.shortcut import fullscreen, render  # from here on, `tileshade.render` is the function
from tileshade.runtime import Device, DeviceInfo, devices
from tileshade.scene.camera import Camera
from tileshade.scene.lights import DirectionalLight
from tileshade.scene.material import Material
from tileshade.scene.mesh import Mesh
from tileshade.scene.render_texture import RenderTexture
from tileshade.scene.scene import Instances, Node, Scene
from tileshade.scene.shader import Pass, Shader
from tileshade.scene.texture import Texture
from tileshade.scene.transforms import transform
from tileshade.state import Blend, Stencil

__version__ = "0.1.0"
__all__ = [
    "Blend", "Camera", "Device", "DeviceInfo", "DirectionalLight", "Error", "Frame", "Instances", "Material", "Mesh",
    "Node", "Pass", "RenderTexture", "Renderer", "Scene", "Shader", "ShaderError", "Stencil", "Texture", "devices",
    "dsl", "export", "fullscreen", "linear", "load", "load_shader", "render", "shaderlib", "shaders", "to_spirv",
    "transform",
]  # fmt: skip
