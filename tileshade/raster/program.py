"""A user's two stage functions, as the compile-time argument that the kernels call."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from tileshade import dsl
from tileshade.dsl import float4, tracing, uint4
from tileshade.dsl.layout import divide_up, from_word, scalars, to_word
from tileshade.dsl.linking import Link, link
from tileshade.dsl.material_properties import Properties
from tileshade.dsl.semantics import Semantic
from tileshade.dsl.stages import Key, Signal, Stage
from tileshade.dsl.tracing import builtin
from tileshade.ir.discards import catch_discards
from tileshade.ir.types import FLOATS

# What a vertex function reads for an attribute that the mesh lacks. Any other is (0, 0, 0, 1).
_ABSENT: dict[Key, tuple[float, ...]] = {Semantic.COLOR: (1, 1, 1, 1), Semantic.TANGENT: (1, 0, 0, 1)}
_PADDING = (0.0, 0.0, 0.0, 1.0)


def _quads(signals: Sequence[Signal]) -> int:
    return divide_up(sum(signal.type.size for signal in signals), 4)


def _deal(signals: Sequence[Signal], words: Iterator[Any]) -> dict[Key, list[Any]]:
    """Signals lie one after another, with no padding."""
    return {signal.key: [next(words) for _ in range(signal.type.size)] for signal in signals}


@dsl.function
def _interpolate(a: float, b: float, c: float, weights: dsl.float3) -> float:
    """In this form, a value that is the same at all three corners comes back exactly."""
    return a + (b - a) * weights.y + (c - a) * weights.z


@dataclass(frozen=True)
class Program:
    vertex: Stage
    fragment: Stage
    keywords: tuple[tuple[str, Any], ...]
    absent: frozenset[Key]  # the attributes that the mesh lacks

    @property
    def link(self) -> Link:
        return _link(self)

    @property
    def absent_values(self) -> dict[Key, Any]:
        return {key: _ABSENT.get(key, _PADDING) for key in self.absent}

    @property
    def attribute_quads(self) -> int:
        return _quads(self.link.attributes)

    @property
    def varying_quads(self) -> int:
        return _quads(self.link.varyings)

    def pack_attributes(self, arrays: Mapping[Key, NDArray[Any]], packed: NDArray[np.float32]) -> None:
        """Interleaves a mesh's arrays into `packed`, which has a row for each vertex."""
        columns = _deal(self.link.attributes, iter(packed.T))
        for key, targets in columns.items():
            for index, target in enumerate(targets):
                target[:] = arrays[key][:, index] if index < arrays[key].shape[1] else _PADDING[index]

    @builtin
    def properties(self, materials: dsl.Buffer[uint4], start: int) -> Properties | None:
        cls = self.vertex.properties or self.fragment.properties
        return cls.on_device_(materials.read_as(cls.constants_, start), dict(self.keywords)) if cls else None

    @builtin
    def run_vertex(self, packed: list[uint4], properties: Properties | None) -> tuple[float4, list[uint4], float4]:
        """The clip position, the packed varyings, and the position that the mesh gave."""
        words = (from_word(word, "float") for word in scalars(packed))
        inputs = self.absent_values | _deal(self.link.attributes, words)
        outputs = self.vertex.call(lambda signal: inputs.get(signal.key, _PADDING), properties)
        varyings = [*map(to_word, scalars([outputs[signal.key] for signal in self.link.varyings])), 0, 0, 0]
        position = [*inputs.get(Semantic.POSITION, ()), 0, 0, 0][:3]
        quads = [uint4(*varyings[4 * quad : 4 * quad + 4]) for quad in range(self.varying_quads)]
        return outputs[Semantic.SV_POSITION], quads, float4(*position, 1)

    @builtin
    def run_fragment(
        self,
        corners: list[list[uint4]],
        weights: dsl.float3,
        position: float4,
        front: bool,
        properties: Properties | None,
    ) -> tuple[float4, bool]:
        """The colour, and whether it is discarded. Integer varyings come from the first of the `corners`."""
        inputs = {Semantic.SV_POSITION: position, Semantic.SV_IS_FRONT_FACE: front, **self.link.constant_varyings}
        words = _deal(self.link.varyings, zip(*map(scalars, corners), strict=True))
        for signal in self.link.varyings:
            values = [[from_word(word, signal.type.kind) for word in trio] for trio in words[signal.key]]
            smooth = signal.type.kind in FLOATS
            inputs[signal.key] = [_interpolate(a, b, c, weights) if smooth else a for a, b, c in values]
        call = partial(self.fragment.call, lambda signal: inputs.get(signal.key, _PADDING), properties)
        outputs, discarded = catch_discards(tracing.builder(), call)
        return float4(outputs[Semantic.SV_TARGET]), cast("bool", discarded)


@lru_cache(256)
def _link(program: Program) -> Link:
    return link(program.vertex, program.fragment, dict(program.keywords), program.absent_values)
