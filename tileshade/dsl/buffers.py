"""`dsl.Buffer[T]`: an array in device memory. In a call from Python, a NumPy array stands in."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Generic, Protocol, TypeVar, cast

import numpy as np

from tileshade.dsl import tracing
from tileshade.dsl.layout import dtype_of, from_words, layout, scalar_kinds, scalars, to_word
from tileshade.dsl.numeric import apply, bitcast, coerce_numeric, components, construct, convert, describe, lift
from tileshade.dsl.tracing import builtin
from tileshade.dsl.types import DslType, Handle, coerce, name_of, read_annotation
from tileshade.errors import ShaderError
from tileshade.ir.nodes import Resource
from tileshade.ir.types import INT, UINT, UINT4

T = TypeVar("T")
R = TypeVar("R")


class Buffer(Handle, Generic[T]):
    """Index it to read and write elements. `len` gives their number."""

    @classmethod
    def adopt_(cls, value: Any, element: DslType) -> Handle:
        if isinstance(value, np.ndarray):
            check_dtype(value.dtype, value.nbytes, element)
            if not value.flags.c_contiguous:
                raise ShaderError("an array that stands in for a buffer must be contiguous")
            return TypedBuffer(_HostMemory(value.reshape(-1).view(np.uint32)), element)
        if isinstance(value, TypedBuffer) and element not in (None, value.element):
            raise ShaderError(f"expected Buffer[{name_of(element)}], got Buffer[{name_of(value.element)}]")
        if not isinstance(value, Buffer):
            raise ShaderError(f"expected Buffer[{name_of(element)}], got {describe(value)}")
        return value

    def __getitem__(self, index: int) -> T:
        raise ShaderError("a device's buffer can be indexed only on the device; call `.numpy()` for a copy")

    def __setitem__(self, index: int, value: T) -> None:
        self[index]

    def __len__(self) -> int:
        raise NotImplementedError

    @builtin
    def read_as(self, type: type[R], index: int) -> R:
        """The value of another type that lies in memory from element `index` on."""
        buffer = _typed(self)
        return cast("R", buffer.load(buffer.address(index), read_annotation(type).type))

    @builtin
    def write_as(self, type: type[R], index: int, value: R) -> None:
        """Stores a value of another type from element `index` on. Its padding is left alone."""
        buffer = _typed(self)
        buffer.store(buffer.address(index), read_annotation(type).type, value)


def check_dtype(given: np.dtype[Any], size: int, element: DslType) -> None:
    """Refuses `size` bytes of `given` values as a buffer of `element`."""
    if "half" in scalar_kinds(element):
        raise ShaderError(f"buffers hold 32-bit values, so Buffer[{name_of(element)}] needs float in place of half")
    wanted = dtype_of(element)
    if given != wanted.base:
        raise ShaderError(f"Buffer[{name_of(element)}] needs an array of {wanted.base}, not {given}")
    if size % wanted.itemsize:
        raise ShaderError(
            f"an element of Buffer[{name_of(element)}] takes {wanted.itemsize} bytes, padding included, "
            f"and {size} is not a multiple of that; make the array with `dsl.dtype`"
        )


class Memory(Protocol):
    """Words, as the IR addresses them: `count` is 1 for a word or 4 for a quad."""

    def load(self, address: Any, count: int) -> Any: ...
    def store(self, address: Any, count: int, value: Any) -> None: ...
    def atomic(self, action: str, address: Any, value: Any) -> Any: ...
    def word_count(self) -> Any: ...


class _HostMemory:
    def __init__(self, words: np.ndarray[Any, Any]) -> None:
        self._words = words

    def _at(self, address: Any, count: int) -> np.ndarray[Any, Any]:
        start = int(address) * count
        if start + count > len(self._words):
            raise IndexError("buffer index out of range")
        return self._words[start : start + count]

    def load(self, address: Any, count: int) -> Any:
        return construct(UINT4 if count == 4 else UINT, self._at(address, count))

    def store(self, address: Any, count: int, value: Any) -> None:
        self._at(address, count)[:] = value

    def atomic(self, action: str, address: Any, value: Any) -> Any:
        before = convert(self.load(address, 1), UINT if isinstance(value, np.uint32) else INT)
        self.store(address, 1, to_word(value if action == "exchange" else apply(action, before, value)))
        return before

    def word_count(self) -> Any:
        return np.uint32(len(self._words))


class DeviceMemory:
    def __init__(self, resource: Resource) -> None:
        self._resource = resource

    def load(self, address: Any, count: int) -> Any:
        return tracing.builder().emit("load", UINT4 if count == 4 else UINT, [lift(address)], self._resource)

    def store(self, address: Any, count: int, value: Any) -> None:
        tracing.builder().emit("store", None, [lift(address), lift(value)], self._resource)

    def atomic(self, action: str, address: Any, value: Any) -> Any:
        # SwiftShader crashes on an atomic far out of range, even with robust buffer access.
        address = apply("min", address, apply("subtract", self.word_count(), 1))
        value = lift(value)
        return tracing.builder().emit(f"atomic_{action}", value.type, [lift(address), value], self._resource)

    def word_count(self) -> Any:
        return tracing.builder().emit("word_count", UINT, [], self._resource)


class TypedBuffer(Buffer[Any]):
    """A buffer as shader code holds it. Addresses count quads if the elements are whole quads, else words."""

    def __init__(self, memory: Memory, element: DslType) -> None:
        self.memory = memory
        self.element = element
        self._unit = 4 if layout(element).stride % 4 == 0 else 1

    def viewed_as(self, element: DslType) -> TypedBuffer:
        return TypedBuffer(self.memory, element)

    def address(self, index: Any) -> Any:
        return apply("multiply", coerce_numeric(index, UINT), layout(self.element).stride // self._unit)

    def load(self, address: Any, type: DslType) -> Any:
        steps = range(-(-layout(type).size // self._unit))
        return from_words(type, components([self.memory.load(apply("add", address, i), self._unit) for i in steps]))

    def store(self, address: Any, type: DslType, value: Any, offset: Any = 0) -> None:
        """Stores `value` `offset` words past an address, and touches no other word."""
        words = dict(zip(layout(type).scalar_offsets, map(to_word, scalars(coerce(value, type))), strict=True))
        if self._unit == 4 and isinstance(offset, int) and offset % 4 == 0:
            for start in range(0, layout(type).size, 4):
                if all(start + i in words for i in range(4)):
                    quad = construct(UINT4, *(words.pop(start + i) for i in range(4)))
                    self.memory.store(apply("add", address, (offset + start) // 4), 4, quad)
        first = apply("add", apply("multiply", address, self._unit), offset)
        for position, word in words.items():
            self.memory.store(apply("add", first, position), 1, word)

    def length(self) -> Any:
        return bitcast(apply("floor_divide", self.memory.word_count(), layout(self.element).stride), "int")

    def __getitem__(self, index: Any) -> Any:
        return self.load(self.address(index), self.element)

    def __setitem__(self, index: Any, value: Any) -> None:
        self.store(self.address(index), self.element, value)

    def __len__(self) -> int:
        return int(self.length())


def _typed(buffer: Any) -> TypedBuffer:
    if not isinstance(buffer, TypedBuffer):
        raise ShaderError(f"expected a buffer, got {describe(buffer)}")
    return buffer


def _atomic(action: str, meaning: str) -> Any:
    def atomic(buffer: Buffer[int], index: int, value: int) -> Any:
        typed = _typed(buffer)
        if typed.element not in (INT, UINT):
            raise ShaderError(f"atomics need a Buffer[int] or a Buffer[uint], not Buffer[{name_of(typed.element)}]")
        return typed.memory.atomic(action, typed.address(index), coerce(value, typed.element))

    atomic.__name__ = atomic.__qualname__ = f"atomic_{action}"
    atomic.__doc__ = f"In one indivisible step, {meaning}. Returns what the element held before."
    return builtin(atomic)


ATOMICS: Sequence[Any] = [
    _atomic("add", "adds `value` to an element"),
    _atomic("min", "lowers an element to `value`"),
    _atomic("max", "raises an element to `value`"),
    _atomic("and", "clears the bits of an element that `value` lacks"),
    _atomic("or", "sets the bits of an element that `value` has"),
    _atomic("xor", "flips the bits of an element that `value` has"),
    _atomic("exchange", "replaces an element with `value`"),
]
