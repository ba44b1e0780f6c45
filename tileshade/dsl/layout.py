"""How values lie in memory: std430, with matrices by rows, as in NumPy.

Every scalar takes one 32-bit word. A `half` is stored as a float, and a `bool` as 0 or 1.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, cast

import numpy as np

from tileshade.dsl.numeric import apply, bitcast, components, construct, convert, type_of
from tileshade.dsl.structs import Struct
from tileshade.dsl.types import Aggregate, DslType, parts, read_annotation
from tileshade.errors import ShaderError
from tileshade.ir.types import FLOATS, UINT, Kind, Type

_STORED: dict[Kind, str] = {"bool": "<u4", "int": "<i4", "uint": "<u4", "half": "<f4", "float": "<f4"}


@dataclass(frozen=True)
class Layout:
    """All in words."""

    size: int
    alignment: int
    part_offsets: tuple[int, ...]  # of each field, row or component
    scalar_offsets: tuple[int, ...]  # of every scalar, in the order of `scalars`

    @property
    def stride(self) -> int:
        return round_up(self.size, self.alignment)


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple


def part_types(type: DslType) -> tuple[DslType, ...]:
    if isinstance(type, Type):
        return (type.scalar,) * type.size
    return _aggregate(type).part_types_


def _aggregate(candidate: DslType) -> type[Aggregate]:
    if not isinstance(candidate, type):
        raise ShaderError("only scalars, vectors, matrices and structs of them can be stored")
    return candidate


def layout(type: DslType) -> Layout:
    return _layout(cast("Hashable", type))


@lru_cache(1024)
def _layout(type: Any) -> Layout:
    if isinstance(type, Type):
        offsets = tuple(range(type.size))
        return Layout(type.size, 4 if type.size == 3 else type.size, offsets, offsets)
    end, alignment, starts = 0, 1, []
    scalar_offsets: list[int] = []
    for part in map(layout, part_types(type)):
        starts.append(round_up(end, part.alignment))
        scalar_offsets += [starts[-1] + offset for offset in part.scalar_offsets]
        end, alignment = starts[-1] + part.size, max(alignment, part.alignment)
    return Layout(round_up(end, alignment), alignment, tuple(starts), tuple(scalar_offsets))


def scalar_kinds(type: DslType) -> list[Kind]:
    if isinstance(type, Type):
        return [type.kind] * type.size
    return [kind for part in part_types(type) for kind in scalar_kinds(part)]


def scalars(value: Any) -> list[Any]:
    inner = parts(value)
    return components(value) if inner is None else [scalar for part in inner for scalar in scalars(part)]


def assemble(type: DslType, scalars: Iterator[Any]) -> Any:
    """The inverse of `scalars`. It takes as many as it needs, and converts them."""
    if isinstance(type, Type):
        return construct(type, *[next(scalars) for _ in range(type.size)])
    return _aggregate(type).of_([assemble(part, scalars) for part in part_types(type)])


def to_word(scalar: Any) -> Any:
    return bitcast(scalar, "uint") if type_of(scalar).kind in FLOATS else convert(scalar, UINT)


def from_word(word: Any, kind: Kind) -> Any:
    if kind == "bool":
        return apply("not_equal", word, 0)
    return bitcast(word, "float" if kind == "half" else kind)


def from_words(type: DslType, words: Sequence[Any] | np.ndarray[Any, Any]) -> Any:
    """The value that lies at the start of `words`."""
    places = zip(layout(type).scalar_offsets, scalar_kinds(type), strict=True)
    return assemble(type, (from_word(words[offset], kind) for offset, kind in places))


def to_words(value: Any, type: DslType) -> np.ndarray[Any, np.dtype[np.uint32]]:
    """A host value's memory, padding included."""
    words = np.zeros(layout(type).stride, np.uint32)
    words[list(layout(type).scalar_offsets)] = [to_word(scalar) for scalar in scalars(value)]
    return words


def dtype(annotation: Any) -> np.dtype[Any]:
    """The NumPy dtype of a type's values in a buffer: `np.zeros(100, dsl.dtype(Particle))`."""
    return dtype_of(read_annotation(annotation).type)


def dtype_of(type: DslType, padded: bool = True) -> np.dtype[Any]:
    if isinstance(type, Type):
        size = layout(type).stride if padded else type.size
        return np.dtype((_STORED[type.kind], (size,) if size > 1 else ()))
    cls = _aggregate(type)
    if not issubclass(cls, Struct):
        return np.dtype(("<f4", (len(cls.part_types_), layout(cls.part_types_[0]).stride)))
    formats = [dtype_of(part, padded=False) for part in cls.part_types_]
    offsets, size = [4 * offset for offset in layout(cls).part_offsets], 4 * layout(cls).stride
    return np.dtype({"names": list(cls.fields_), "formats": formats, "offsets": offsets, "itemsize": size})
