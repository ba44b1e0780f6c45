"""Sorts a dispatch's Python arguments into compile-time values, resources and push constants."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

from tileshade import dsl
from tileshade.dsl.buffers import check_dtype
from tileshade.dsl.functions import Function
from tileshade.dsl.kernels import Slot, host_parameters, slots
from tileshade.dsl.layout import scalars, to_word
from tileshade.dsl.numeric import describe
from tileshade.dsl.types import HandleType, coerce_named, full_width
from tileshade.errors import Error, ShaderError
from tileshade.runtime.buffers import DeviceBuffer


class Arguments:
    def __init__(self, kernel: Function, values: Sequence[Any]) -> None:
        parameters = host_parameters(kernel)
        named = kernel.defaults | {parameter.name: value for parameter, value in zip(parameters, values, strict=False)}
        if len(values) > len(parameters) or any(parameter.name not in named for parameter in parameters):
            names = ", ".join(parameter.name for parameter in parameters)
            raise Error(f"kernel {kernel.__name__!r} takes ({names}), and got {len(values)} arguments")
        # 1, 1.0 and True are equal in Python, but compile differently.
        self.statics: tuple[tuple[str, Any, Any], ...] = tuple(
            (p.name, named[p.name], type(named[p.name])) for p in parameters if p.annotation.static
        )
        try:
            hash(self.statics)
        except TypeError as error:
            raise Error(f"compile-time arguments must be immutable, such as tuples: {error}") from None
        self.handles: dict[Slot, Any] = {}
        self.words: list[int] = []
        for slot in slots(kernel):
            value = reduce(getattr, slot.place[1:], named[slot.place[0]])
            what = f"argument {slot.name!r} of {kernel.__name__}"
            if not isinstance(slot.type, HandleType):
                self.words += [int(to_word(s)) for s in scalars(coerce_named(value, full_width(slot.type), what))]
                continue
            if issubclass(slot.type.kind, dsl.Buffer):
                check_buffer(value, slot.type, what)
            self.handles[slot] = value

    @property
    def aliases(self) -> tuple[tuple[Slot, Slot], ...]:
        """Each slot that holds the same buffer as an earlier one, with that slot."""
        first: dict[int, Slot] = {}
        buffers = [(slot, value) for slot, value in self.handles.items() if isinstance(value, DeviceBuffer)]
        return tuple((slot, first[id(value)]) for slot, value in buffers if first.setdefault(id(value), slot) != slot)


def check_buffer(value: Any, type: HandleType, what: str) -> None:
    if not isinstance(value, DeviceBuffer):
        raise Error(f"{what} must come from `device.buffer(array)`, not be {describe(value)}")
    if type.element is None:
        raise Error(f"{what} needs the type of its elements, as in Buffer[float]")
    try:
        check_dtype(value.dtype, value.nbytes, type.element)
    except ShaderError as error:
        raise Error(f"{what}: {error}") from None
