"""A kernel as an entry point: where each of its parameters comes from."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from tileshade.dsl import control, tracing
from tileshade.dsl.buffers import DeviceMemory
from tileshade.dsl.functions import Function, Parameter
from tileshade.dsl.global_values import declare
from tileshade.dsl.layout import assemble, from_word, scalar_kinds
from tileshade.dsl.numeric import apply, components, construct, convert
from tileshade.dsl.semantics import Semantic
from tileshade.dsl.statements import trace
from tileshade.dsl.structs import is_struct
from tileshade.dsl.types import DslType, HandleType
from tileshade.errors import ShaderError
from tileshade.ir.half import HalfMode
from tileshade.ir.nodes import Module, Port, Resource, walk
from tileshade.ir.passes import finish
from tileshade.ir.types import INTEGERS, UINT, UINT3, Type

# Push constants hold the first thread's id and the thread count, then the arguments that are plain values.
GRID_WORDS = 6
PUSH_WORDS = 32  # the least that Vulkan guarantees

Place = tuple[str, ...]  # a parameter's name, then the fields that lead into it


@dataclass(frozen=True)
class Slot:
    """A buffer, texture or plain value that the host supplies at each dispatch."""

    place: Place
    type: DslType

    @property
    def name(self) -> str:
        return ".".join(self.place)


def _holds_handles(candidate: DslType) -> bool:
    parts = candidate.part_types_ if is_struct(candidate) else ()
    return any(isinstance(part, HandleType) or _holds_handles(part) for part in parts)


def _slots(place: Place, type: Any) -> Iterator[Slot]:
    if not _holds_handles(type):
        yield Slot(place, type)
        return
    for name, field in type.fields_.items():
        yield from _slots((*place, name), field.type)


def host_parameters(kernel: Function) -> list[Parameter]:
    """The parameters that a dispatch gives arguments for."""
    return [parameter for parameter in kernel.parameters if not parameter.annotation.semantic]


def slots(kernel: Function) -> list[Slot]:
    found: list[Slot] = []
    for parameter in host_parameters(kernel):
        if not parameter.annotation.static:
            if parameter.annotation.type is None:
                raise ShaderError("a kernel's parameter needs a shader type, or dsl.Static[...]", parameter.span)
            found += _slots((parameter.name,), parameter.annotation.type)
    return found


def compile_kernel(
    kernel: Function,
    statics: Mapping[str, Any],
    half: HalfMode,
    aliases: Mapping[Slot, Slot] | None = None,
    after_loops: Callable[[], None] | None = None,
) -> Module:
    """`aliases` maps each slot to an earlier one that holds the same buffer. `after_loops` ends a kernel that loops."""
    kernel_slots = slots(kernel)
    words = GRID_WORDS + sum(len(scalar_kinds(s.type)) for s in kernel_slots if not isinstance(s.type, HandleType))
    if words > PUSH_WORDS:
        limit = PUSH_WORDS - GRID_WORDS
        raise ShaderError(f"a kernel takes at most {limit} numbers as arguments; put more in a buffer", kernel.span)
    push = DeviceMemory(Resource("arguments", "push", words=words))

    def entry() -> None:
        pushed = (push.load(convert(address, UINT), 1) for address in range(words))
        first, count = assemble(UINT3, pushed), assemble(UINT3, pushed)
        thread = apply("add", _built_in("GlobalInvocationId"), first)
        values: dict[Place, Any] = {}
        for slot in kernel_slots:
            if not isinstance(slot.type, HandleType):
                values[slot.place] = assemble(slot.type, (from_word(next(pushed), k) for k in scalar_kinds(slot.type)))
            elif aliases and slot in aliases:
                values[slot.place] = values[aliases[slot].place].viewed_as(slot.type.element)
            else:
                values[slot.place] = declare(slot.name, slot.type, slot)
        arguments = {p.name: _argument(p, thread, statics, values) for p in kernel.parameters}

        def run() -> tuple[control.Variables, bool]:
            if kernel(**arguments) is not None:
                raise ShaderError("a kernel returns nothing; write its results to a buffer", kernel.span)
            if after_loops and any(op.name == "loop" for op in walk(tracing.builder().scope.block)):
                after_loops()
            return {}, False

        control.branch(apply("all", apply("less", thread, count)), {}, run, lambda: ({}, False))

    return finish(Module(kernel.__name__, "kernel", trace(entry), kernel.workgroup), half)


def _built_in(name: str) -> Any:
    return tracing.builder().emit("input", UINT3, attr=Port(name, name))


def _argument(parameter: Parameter, thread: Any, statics: Mapping[str, Any], values: Mapping[Place, Any]) -> Any:
    annotation = parameter.annotation
    if annotation.static:
        if parameter.name not in statics:
            raise ShaderError(f"the compile-time argument {parameter.name!r} needs a value", parameter.span)
        return statics[parameter.name]
    if annotation.semantic is None:
        return _gather((parameter.name,), annotation.type, values)
    ids = {Semantic.SV_DISPATCH_THREAD_ID: thread, Semantic.SV_GROUP_THREAD_ID: _built_in("LocalInvocationId")}
    type = annotation.type
    if annotation.semantic not in ids:
        raise ShaderError(
            f"a kernel has no {annotation.semantic}; it has {' and '.join(map(str, ids))}", parameter.span
        )
    if not isinstance(type, Type) or type.kind not in INTEGERS or type.size > 3:
        raise ShaderError(f"{annotation.semantic} is one to three ints or uints", parameter.span)
    return construct(type, *components(ids[annotation.semantic])[: type.size])


def _gather(place: Place, type: Any, values: Mapping[Place, Any]) -> Any:
    if place in values:
        return values[place]
    return type.of_(_gather((*place, name), field.type, values) for name, field in type.fields_.items())
