"""The reference: the driver's own graphics pipeline, through moderngl. The tests compare against it too."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, cast

import moderngl
import numpy as np
from numpy.typing import NDArray

import tileshade as ts
from tileshade.dsl.semantics import Semantic
from tileshade.images.sampled import SampledImage

_SRGB8_ALPHA8, _FRAMEBUFFER_SRGB = 0x8C43, 0x8DB9
_INPUTS = {
    "position": Semantic.POSITION,
    "normal": Semantic.NORMAL,
    "tangent": Semantic.TANGENT,
    "uv": Semantic.TEXCOORD0,
    "color": Semantic.COLOR,
}
# From tileshade's clip space to OpenGL's, upside down, so that the rows are read back top first.
_TO_OPENGL = np.array([[1, 0, 0, 0], [0, -1, 0, 0], [0, 0, -2, 1], [0, 0, 0, 1]])


@cache
def context() -> moderngl.Context:
    settings: dict[str, Any] = {"backend": "egl"}
    return moderngl.create_context(standalone=True, **settings)


def _columns(matrix: NDArray[Any]) -> bytes:
    return matrix.T.astype("f4").tobytes()


class OpenGlRenderer:
    """Draws objects with one program. Whatever does not change between frames is prepared here."""

    def __init__(
        self,
        size: tuple[int, int],
        sources: tuple[str, str],
        objects: Sequence[tuple[ts.Mesh, NDArray[Any]]],
        uniforms: Mapping[str, Any],
        srgb: bool = True,
        cull: bool = True,
        blend: bool = False,
        samples: int = 1,
        background: tuple[Any, ...] = (0, 0, 0, 0),
    ) -> None:
        gl = context()
        self._size, self._cull, self._blend, self._background = size, cull, blend, background
        self._program = cast("Any", gl.program(vertex_shader=sources[0], fragment_shader=sources[1]))
        color = gl.texture(size, 4, internal_format=_SRGB8_ALPHA8 if srgb else None)
        self._target = self._resolved = gl.framebuffer(color, gl.depth_renderbuffer(size))
        if samples > 1:
            many = gl.texture(size, 4, samples=samples, internal_format=_SRGB8_ALPHA8 if srgb else None)
            self._target = gl.framebuffer(many, gl.depth_renderbuffer(size, samples=samples))
            self._resolved = gl.framebuffer(color)
        self._textures: list[moderngl.Texture] = []
        for name, value in uniforms.items():
            self._program[name].write(np.asarray(value, "f4").tobytes())
        self._draws = []
        for mesh, transform in objects:
            arrays = {name: mesh.attribute(key) for name, key in _INPUTS.items() if self._program.get(name, None)}
            layout = " ".join(f"{array.shape[1]}f" for array in arrays.values())
            vertices = [(gl.buffer(np.hstack(list(arrays.values()))), layout, *arrays)]
            matrices = {"object_to_world": transform, "normal_to_world": np.linalg.inv(transform[:3, :3]).T}
            writes = [(self._program[n], _columns(m)) for n, m in matrices.items() if self._program.get(n, None)]
            self._draws.append((gl.vertex_array(self._program, vertices, gl.buffer(mesh.indices)), writes))

    def add_texture(self, name: str, texels: NDArray[np.uint8], srgb: bool) -> None:
        size = texels.shape[1], texels.shape[0]
        texture = context().texture(size, 4, texels.tobytes(), internal_format=_SRGB8_ALPHA8 if srgb else None)
        texture.build_mipmaps()
        # The same levels on both sides: drivers round theirs differently, which shifts a normal map's highlights.
        for level, reduced in enumerate(SampledImage(texels, srgb).levels()):
            texture.write(reduced.tobytes(), level=level)
        self._program[name].value = len(self._textures)
        self._textures.append(texture)

    def render(self, camera: ts.Camera) -> NDArray[np.uint8]:
        self.draw(camera)
        picture = np.empty((self._size[1], self._size[0], 4), np.uint8)
        self._resolved.read_into(picture, components=4)
        return picture

    def draw(self, camera: ts.Camera) -> None:
        gl = context()
        gl.enable_only(gl.DEPTH_TEST | (gl.CULL_FACE if self._cull else 0) | (gl.BLEND if self._blend else 0))
        gl.blend_func = cast("Any", (gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA, gl.ONE, gl.ONE_MINUS_SRC_ALPHA))
        gl.enable_direct(_FRAMEBUFFER_SRGB)
        gl.depth_func, gl.front_face = "<=", "cw"
        self._target.depth_mask = True
        self._target.clear(*self._background)
        self._target.depth_mask = not self._blend
        self._target.use()
        for unit, texture in enumerate(self._textures):
            texture.use(unit)
        if self._program.get("world_to_clip", None):
            self._program["world_to_clip"].write(
                _columns(_TO_OPENGL @ camera.projection(*self._size) @ camera.world_to_view)
            )
        if self._program.get("camera_position", None):
            self._program["camera_position"].value = tuple(camera.position)
        for vertex_array, writes in self._draws:
            for uniform, data in writes:
                uniform.write(data)
            vertex_array.render()
        if self._resolved is not self._target:
            gl.copy_framebuffer(self._resolved, self._target)
