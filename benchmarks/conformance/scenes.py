"""The generator. A seed decides the size, the targets, the geometry and the state of every draw."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

import tileshade as ts
from benchmarks.conformance.shaders import frag, frag_with_depth, vert
from tileshade.state import Comparison, Cull, Factor, Operation, StencilAction

_TARGETS = (
    ("rgba8",),
    ("srgb8",),
    ("float4",),
    ("half4", "rgba8"),
    ("float4", "srgb8", "uint4", "rgba8"),
    ("rgba8", "half4", "uint4", "float4", "srgb8", "float4", "float4", "rgba8"),
)


@dataclass(frozen=True)
class Draw:
    mesh: ts.Mesh
    state: ts.Pass
    texture: ts.Texture | None
    discards: bool


@dataclass(frozen=True)
class Case:
    size: tuple[int, int]
    samples: int
    is_minified: bool
    targets: tuple[str, ...]
    background: tuple[float, ...]  # linear, and opaque
    draws: list[Draw]

    def render(self, device: ts.Device | None = None) -> list[NDArray[Any]]:
        scene, textures = ts.Scene(ts.linear(self.background)), [ts.RenderTexture(*self.size, f) for f in self.targets]
        for draw in self.draws:
            scene.add(draw.mesh, ts.Material(ts.Shader(draw.state), image=draw.texture, discards=draw.discards))
        with ts.Renderer(*self.size, self.samples, device=device) as renderer:
            renderer.render_into(textures, scene, ts.Camera.perspective((0, 0, 1), (0, 0, 0)))
        return [texture.numpy() for texture in textures]


class _Generator:
    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self.size = int(self.random.integers(120, 260)), int(self.random.integers(120, 260))
        self.is_minified = self.chance(0.15)

    def chance(self, probability: float) -> bool:
        return bool(self.random.random() < probability)

    def pick(self, options: Sequence[Any]) -> Any:
        return options[int(self.random.integers(len(options)))]

    def mesh(self, corners: NDArray[Any], depths: NDArray[Any]) -> ts.Mesh:
        random, count = self.random, depths.size
        w = random.uniform(1, 2.5, (count, 1))
        clip = np.column_stack([corners.reshape(-1, 2), depths.ravel(), np.ones(count)]) * w
        uvs = corners.reshape(-1, 2) * (4 if self.is_minified else 0.7) + random.uniform(-0.1, 0.1, (count, 2))
        return ts.Mesh(np.zeros((count, 3)), uvs=uvs, colors=random.random((count, 4)), attributes={"clip": clip})

    def soup(self) -> ts.Mesh:
        """Some triangles pass the sides of the frame, and a few the near or the far plane."""
        random, count = self.random, self.random.integers(4, 30)
        corners = random.uniform(-1, 1, (count, 1, 2)) + random.normal(size=(count, 3, 2)) * random.uniform(0.1, 0.7)
        return self.mesh(corners, random.uniform(0.1, 0.9, (count, 1)) + random.normal(0, 0.1, (count, 3)))

    def texture(self) -> ts.Texture:
        wrap = self.pick(("repeat", "clamp", "mirror"))
        if self.is_minified:
            coarse = self.random.integers(0, 256, (16, 16, 4), np.uint8)
            return ts.Texture(coarse.repeat(8, 0).repeat(8, 1), self.chance(0.5), "trilinear", wrap)
        texels = self.random.integers(0, 256, (*self.random.integers(1, 8, 2), 4), np.uint8)
        if self.chance(0.3):
            return ts.Texture(texels / 255, False, "bilinear", wrap)
        return ts.Texture(texels, self.chance(0.5), self.pick(("nearest", "bilinear")), wrap)

    def blend(self) -> Any:
        if self.chance(0.3):
            return self.pick(("alpha", "premultiplied", "additive", "multiply"))
        choices = [self.pick(get_args(kind)) for kind in (Factor, Factor, Operation) * 2]
        return ts.Blend(*choices, constant=tuple(self.random.random(4)))  # type: ignore[misc]

    def stencil(self) -> ts.Stencil:
        masks = [self.pick((255, 255, 1, 6, 0xF3)) for _ in range(2)]
        actions = [self.pick(get_args(StencilAction)) for _ in range(3)]
        return ts.Stencil(self.pick((0, 1, 1, 2, 255)), self.pick((*get_args(Comparison), "always")), *actions, *masks)

    def rectangle(self) -> tuple[int, ...]:
        return tuple(self.random.integers((-20, -20, 40, 40), (60, 60, *self.size)).tolist())

    def state(self, is_repeat: bool) -> dict[str, Any]:
        """A third of all draws keep the defaults, so that the two paths take turns."""
        options: dict[str, tuple[float, Callable[[], Any]]] = {
            "depth_test": (0.6, lambda: self.pick(get_args(Comparison))),
            "depth_write": (0.4, lambda: False),
            "blend": (0.6, self.blend),
            "stencil": (0.5, self.stencil),
            "back_stencil": (0.25, self.stencil),
            "color_mask": (0.2, lambda: "".join(name for name in "rgba" if self.chance(0.6))),
            "scissor": (0.15, self.rectangle),
            "viewport": (0 if is_repeat else 0.1, self.rectangle),
            "depth_offset": (0.5 if is_repeat else 0.1, lambda: np.array([2, 64]) * self.pick((-1, 1))),
        }
        if self.chance(1 / 3):
            return {"depth_test": self.pick(("less", "lequal"))}
        return {name: make() for name, (probability, make) in options.items() if self.chance(probability)}

    def draw(self, earlier: Sequence[Draw]) -> Draw:
        """Drawing a mesh again gives equal depths."""
        is_repeat = self.chance(0.25)
        state = self.state(is_repeat)
        fragment = frag_with_depth if len(state) > 1 and not is_repeat and self.chance(0.15) else frag
        return Draw(
            self.pick(earlier).mesh if is_repeat else self.soup(),
            ts.Pass(vert, fragment, self.pick(get_args(Cull)), **state),
            self.texture() if self.chance(0.8 if self.is_minified else 0.4) else None,
            self.chance(0.25),
        )


def generate(seed: int) -> Case:
    make = _Generator(seed)
    corners = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * make.random.uniform(0.8, 1.1, (4, 2))
    backdrop = make.mesh(corners[[0, 1, 2, 0, 2, 3]], make.random.uniform(0.05, 0.4, 6))  # over half of the frame
    draws = [Draw(backdrop, ts.Pass(vert, frag), None, False)]
    for _ in range(make.random.integers(3, 9)):
        draws.append(make.draw(draws))
    samples, background = 4 if make.chance(0.25) else 1, (*make.random.random(3).tolist(), 1.0)
    return Case(make.size, samples, make.is_minified, make.pick(_TARGETS), background, draws)
