"""Draws a case with OpenGL. moderngl has no stencil buffers, so this calls OpenGL itself, in moderngl's context."""

from __future__ import annotations

import ctypes
import os
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.conformance.scenes import Case, Draw
from benchmarks.conformance.shaders import frag_with_depth
from benchmarks.opengl import context
from tileshade.images.sampled import SampledImage

os.environ["PYOPENGL_PLATFORM"] = "egl"
GL: Any = import_module("OpenGL.GL")

_GLSL = Path(__file__).parent.parent / "glsl"
_FORMATS = {
    "rgba8": (GL.GL_RGBA8, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, "u1"),
    "srgb8": (GL.GL_SRGB8_ALPHA8, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, "u1"),
    "half4": (GL.GL_RGBA16F, GL.GL_RGBA, GL.GL_FLOAT, "f4"),
    "float4": (GL.GL_RGBA32F, GL.GL_RGBA, GL.GL_FLOAT, "f4"),
    "uint4": (GL.GL_RGBA32UI, GL.GL_RGBA_INTEGER, GL.GL_UNSIGNED_INT, "u4"),
}
_RENAMED = {
    "increment": "incr", "decrement": "decr", "increment_wrap": "incr_wrap", "decrement_wrap": "decr_wrap",
    "add": "func_add", "subtract": "func_subtract", "reverse_subtract": "func_reverse_subtract",
    "clamp": "clamp_to_edge", "mirror": "mirrored_repeat",
}  # fmt: skip
_BY_DISTANCE = {"less": "greater", "lequal": "gequal", "greater": "less", "gequal": "lequal"}  # depth is reversed


def _named(name: str) -> Any:
    return getattr(GL, f"GL_{_RENAMED.get(name, name).upper()}")


def _switch(capability: Any, is_on: object) -> None:
    (GL.glEnable if is_on else GL.glDisable)(capability)


@cache
def _program(with_depth: bool) -> Any:
    version, rest = (_GLSL / "conformance.frag").read_text().split("\n", 1)
    fragment = "\n".join([version, "#define WITH_DEPTH" * with_depth, rest])
    return context().program(vertex_shader=(_GLSL / "conformance.vert").read_text(), fragment_shader=fragment)


def _framebuffer(case: Case, samples: int) -> tuple[int, Any]:
    framebuffer, buffers = GL.glGenFramebuffers(1), GL.glGenRenderbuffers(len(case.targets) + 1)
    GL.glBindFramebuffer(GL.GL_FRAMEBUFFER, framebuffer)
    places = [GL.GL_COLOR_ATTACHMENT0 + number for number in range(len(case.targets))]
    formats = [*(_FORMATS[name][0] for name in case.targets), GL.GL_DEPTH32F_STENCIL8]
    for buffer, format, place in zip(buffers, formats, [*places, GL.GL_DEPTH_STENCIL_ATTACHMENT], strict=True):
        GL.glBindRenderbuffer(GL.GL_RENDERBUFFER, buffer)
        GL.glRenderbufferStorageMultisample(GL.GL_RENDERBUFFER, samples, format, *case.size)
        GL.glFramebufferRenderbuffer(GL.GL_FRAMEBUFFER, place, GL.GL_RENDERBUFFER, buffer)
    GL.glDrawBuffers(places)
    return framebuffer, buffers


def _set_state(state: Any, size: tuple[int, int]) -> None:
    _switch(GL.GL_CULL_FACE, state.cull != "off")
    GL.glCullFace(GL.GL_FRONT if state.cull == "front" else GL.GL_BACK)
    GL.glDepthFunc(_named(_BY_DISTANCE.get(state.depth_test, state.depth_test)))
    GL.glDepthMask(state.depth_write)
    GL.glPolygonOffset(*(-value for value in state.depth_offset))
    GL.glColorMask(*(name in state.color_mask for name in "rgba"))
    GL.glViewport(*state.viewport or (0, 0, *size))
    GL.glScissor(*state.scissor or (0, 0, *size))
    for face, stencil in zip((GL.GL_FRONT, GL.GL_BACK), state.stencils, strict=True):
        GL.glStencilFuncSeparate(face, _named(stencil.compare), stencil.reference, stencil.read_mask)
        GL.glStencilOpSeparate(face, *map(_named, (stencil.failed, stencil.depth_failed, stencil.passed)))
        GL.glStencilMaskSeparate(face, stencil.write_mask)
    _switch(GL.GL_BLEND, state.blend)
    if state.blend:
        color, alpha = state.blending.equations
        GL.glBlendFuncSeparate(*map(_named, (*color[:2], *alpha[:2])))
        GL.glBlendEquationSeparate(_named(color[2]), _named(alpha[2]))
        GL.glBlendColor(*state.blending.constant)


def _set_texture(image: SampledImage) -> None:
    levels, is_bytes = image.levels(), image.texels.dtype == np.uint8
    internal, layout, type, _ = _FORMATS["srgb8" if image.srgb else "rgba8" if is_bytes else "float4"]
    for number, level in enumerate(levels):
        GL.glTexImage2D(GL.GL_TEXTURE_2D, number, internal, *level.shape[1::-1], 0, layout, type, level)
    smooth = GL.GL_NEAREST if image.filter == "nearest" else GL.GL_LINEAR
    parameters = {
        GL.GL_TEXTURE_MAG_FILTER: smooth,
        GL.GL_TEXTURE_MIN_FILTER: GL.GL_LINEAR_MIPMAP_LINEAR if len(levels) > 1 else smooth,
        GL.GL_TEXTURE_WRAP_S: _named(image.wrap[0]),
        GL.GL_TEXTURE_WRAP_T: _named(image.wrap[1]),
    }
    for name, value in parameters.items():
        GL.glTexParameteri(GL.GL_TEXTURE_2D, name, value)


def _draw(draw: Draw) -> None:
    program, texture = _program(draw.state.frag is frag_with_depth), GL.glGenTextures(1)
    GL.glActiveTexture(GL.GL_TEXTURE0)
    GL.glBindTexture(GL.GL_TEXTURE_2D, texture)
    _set_texture(draw.texture.image(True) if draw.texture else SampledImage(np.ones((1, 1, 4), np.float32)))
    program["discards"].value = draw.discards
    vertices = context().buffer(np.hstack([draw.mesh.attributes["clip"], draw.mesh.colors, draw.mesh.uvs], dtype="f4"))
    array = context().vertex_array(program, [(vertices, "4f 4f 2f", "clip", "color", "uv")])
    array.render()
    array.release()
    vertices.release()
    GL.glDeleteTextures([texture])


def _read(case: Case, number: int, source: int, resolved: int) -> NDArray[Any]:
    place, (_, layout, type, dtype) = GL.GL_COLOR_ATTACHMENT0 + number, _FORMATS[case.targets[number]]
    GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, source)
    GL.glBindFramebuffer(GL.GL_DRAW_FRAMEBUFFER, resolved)
    GL.glReadBuffer(place)
    GL.glDrawBuffer(place)
    GL.glBlitFramebuffer(0, 0, *case.size, 0, 0, *case.size, GL.GL_COLOR_BUFFER_BIT, GL.GL_NEAREST)
    GL.glBindFramebuffer(GL.GL_READ_FRAMEBUFFER, resolved)
    GL.glReadBuffer(place)
    pixels = np.empty((*case.size[::-1], 4), dtype)
    GL.glReadPixels(0, 0, *case.size, layout, type, ctypes.c_void_p(pixels.ctypes.data))
    return pixels


def render(case: Case) -> list[NDArray[Any]]:
    context()
    resolved, drawn = _framebuffer(case, 0), _framebuffer(case, case.samples if case.samples > 1 else 0)
    own = (GL.GL_STENCIL_TEST, GL.GL_SCISSOR_TEST, GL.GL_POLYGON_OFFSET_FILL, GL.GL_DEPTH_TEST)
    for capability in (*own, GL.GL_FRAMEBUFFER_SRGB):
        GL.glEnable(capability)
    GL.glClipControl(GL.GL_LOWER_LEFT, GL.GL_ZERO_TO_ONE)
    GL.glProvokingVertex(GL.GL_FIRST_VERTEX_CONVENTION)
    GL.glFrontFace(GL.GL_CW)
    plain = case.draws[0].state
    _set_state(plain, case.size)
    GL.glClearBufferfi(GL.GL_DEPTH_STENCIL, 0, 0, 0)
    for number, format in enumerate(case.targets):
        clear = GL.glClearBufferuiv if format == "uint4" else GL.glClearBufferfv
        clear(GL.GL_COLOR, number, (0, 0, 0, 0) if number else case.background)
    for draw in case.draws:
        _set_state(draw.state, case.size)
        _draw(draw)
    _set_state(plain, case.size)
    pictures = [_read(case, number, drawn[0], resolved[0]) for number in range(len(case.targets))]

    for framebuffer, buffers in (resolved, drawn):
        GL.glDeleteFramebuffers(1, [framebuffer])
        GL.glDeleteRenderbuffers(len(buffers), buffers)
    for capability in own:  # others share the context
        GL.glDisable(capability)
    GL.glClipControl(GL.GL_LOWER_LEFT, GL.GL_NEGATIVE_ONE_TO_ONE)
    return pictures
