"""Reads what a dispatch must know from a compute module that another compiler made."""

from __future__ import annotations

import itertools
from collections import defaultdict
from dataclasses import dataclass
from typing import get_args

import numpy as np

from tileshade.errors import ShaderError
from tileshade.images.sampled import Shape
from tileshade.ir.nodes import Member, Resource
from tileshade.ir.types import FLOAT, INT, UINT, Type, vector
from tileshade.spirv import numbers

_CAPABILITY = 2 << 16 | numbers.OPCODES["Capability"]
_INSTRUCTIONS = {number: name for name, number in numbers.OPCODES.items()}
_FORMATS = {number: name for name, number in numbers.IMAGE_FORMATS.items()}
_STORAGE = {number: name for name, number in numbers.STORAGE_CLASSES.items()}


@dataclass(frozen=True)
class Reflection:
    workgroup: tuple[int, int, int]
    bindings: dict[int, Resource]  # in order; a resource's `source` is its binding
    written: frozenset[Resource]
    push: tuple[Member, ...]
    shared_bytes: int
    has_barrier: bool


def _text(words: list[int]) -> str:
    return np.array(words, "<u4").tobytes().partition(b"\0")[0].decode()


class _Reader:
    def __init__(self, code: bytes) -> None:
        self.by_name: defaultdict[str, list[list[int]]] = defaultdict(list)
        words, at = np.frombuffer(code, "<u4").tolist(), 5
        while at < len(words):
            self.by_name[_INSTRUCTIONS.get(words[at] & 0xFFFF, "")].append(words[at + 1 : at + (words[at] >> 16)])
            at += words[at] >> 16
        self.types = {
            o[0]: (name, o[1:]) for name, found in self.by_name.items() if name.startswith("Type") for o in found
        }
        self.names = {(o[0], None): _text(o[1:]) for o in self.by_name["Name"]} | {
            (o[0], o[1]): _text(o[2:]) for o in self.by_name["MemberName"]
        }
        self._decorations: dict[tuple[int, int | None, int], list[int]] = {
            (o[0], None, o[1]): o[2:] for o in self.by_name["Decorate"]
        } | {(o[0], o[1], o[2]): o[3:] for o in self.by_name["MemberDecorate"]}

    def decoration(self, target: int, name: str, member: int | None = None) -> list[int] | None:
        return self._decorations.get((target, member, numbers.DECORATIONS[name]))

    def numeric(self, type_id: int, name: str) -> Type:
        kind, operands = self.types.get(type_id, ("", []))
        if kind == "TypeVector":
            return vector(self.numeric(operands[0], name).kind, operands[1])
        if kind not in ("TypeInt", "TypeFloat") or operands[0] != 32:
            raise ShaderError(
                f"push constant {name!r} must be a 32-bit scalar or vector; put anything else in a buffer"
            )
        return FLOAT if kind == "TypeFloat" else INT if operands[1] else UINT

    def size(self, type_id: int) -> int:
        """The bytes that a type takes, without padding."""
        kind, operands = self.types.get(type_id, ("", []))
        if kind == "TypeStruct":
            return sum(map(self.size, operands))
        if kind == "TypeArray":
            return self.size(operands[0]) * next((o[2] for o in self.by_name["Constant"] if o[1] == operands[1]), 1)
        return self.size(operands[0]) * operands[1] if kind in ("TypeVector", "TypeMatrix") else 4

    def members(self, block: int) -> tuple[Member, ...]:
        names = [self.names.get((block, index), "") for index in range(len(self.types[block][1]))]
        return tuple(
            Member(name, self.numeric(type_id, name), (self.decoration(block, "Offset", index) or [0])[0])
            for index, (name, type_id) in enumerate(zip(names, self.types[block][1], strict=True))
        )

    def resource(self, variable: int, type_id: int, storage: str, binding: int) -> Resource:
        name = self.names.get((variable, None)) or self.names.get((type_id, None), f"binding {binding}")
        kind, operands = self.types.get(type_id, ("", []))
        if self.decoration(variable, "DescriptorSet") == [0]:
            if kind == "TypeStruct":
                return Resource(name, "uniform" if storage == "Uniform" else "buffer", binding)
            if kind == "TypeImage" and operands[1:4] == [numbers.DIMENSIONS["2d"], 0, 0] and operands[6] in _FORMATS:
                return Resource(name, "image", binding, format=_FORMATS[operands[6]])
            if kind == "TypeSampledImage" and (shape := _SHAPES.get(tuple(self.types[operands[0]][1][1:4]))):
                return Resource(name, "texture", binding, shape=shape)
        raise ShaderError(f"{name!r} must be one buffer, uniform block, sampler or image2D with a format, in set 0")


_SHAPES: dict[tuple[int, ...], Shape] = {
    (numbers.DIMENSIONS[shape], 0, int(shape == "layers")): shape for shape in get_args(Shape)
}


def capabilities(code: bytes) -> list[int]:
    """They are a module's first instructions, each of two words."""
    pairs = np.frombuffer(code[20 : 20 + (len(code) - 20) // 8 * 8], "<u4").reshape(-1, 2)
    return [int(number) for _, number in itertools.takewhile(lambda pair: pair[0] == _CAPABILITY, pairs)]


def reflect(code: bytes) -> Reflection:
    reader = _Reader(code)
    bindings: dict[int, Resource] = {}
    written: set[int] = set()
    push: tuple[Member, ...] = ()
    shared = 0
    for pointer, variable, storage, *_ in reader.by_name["Variable"]:
        type_id = reader.types[pointer][1][1]
        if _STORAGE.get(storage) == "PushConstant":
            push = reader.members(type_id)
        elif _STORAGE.get(storage) == "Workgroup":
            shared += reader.size(type_id)
        elif binding := reader.decoration(variable, "Binding"):
            resource = bindings[binding[0]] = reader.resource(variable, type_id, _STORAGE[storage], binding[0])
            if resource.kind in ("buffer", "image") and reader.decoration(type_id, "NonWritable", 0) is None:
                written.add(binding[0])
    x, y, z = next(mode[2:] for mode in reader.by_name["ExecutionMode"] if mode[1] == numbers.MODE_LOCAL_SIZE)
    return Reflection(
        workgroup=(x, y, z),
        bindings=dict(sorted(bindings.items())),
        written=frozenset(bindings[binding] for binding in written),
        push=push,
        shared_bytes=shared,
        has_barrier=bool(reader.by_name["ControlBarrier"]),
    )
