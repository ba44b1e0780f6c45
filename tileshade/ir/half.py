"""Gives `half` its width. Native mode needs no pass: the type goes to SPIR-V as Float16."""

from __future__ import annotations

from typing import Literal, get_args

import numpy as np

from tileshade.ir.builder import Builder, rewrite
from tileshade.ir.nodes import Module, Op, Variable

HalfMode = Literal["native", "emulate", "float"]
HALF_MODES: tuple[HalfMode, ...] = get_args(HalfMode)

_EXACT = {"construct", "extract", "select", "get", "negate", "abs", "min", "max", "precise"}
_SIGN = 0x80000000
_SMALLEST_NORMAL = 0x38800000  # 2 ** -14, as the bits of a float
_LARGEST = 0x477FE000  # 65504
_INFINITY = 0x7F800000


def lower_half(module: Module, mode: HalfMode) -> None:
    """Holds halves in floats. To emulate, rounds after every operation that can need it."""
    if mode == "native":
        return

    def widen(b: Builder, op: Op, args: list[Op]) -> Op | None:
        if isinstance(op.attr, Variable) and op.attr.type.kind == "half":
            op.attr.type = op.attr.type.with_kind("float")
        if op.result is None or op.type.kind != "half":
            return None
        wide = op.type.with_kind("float")
        if op.name == "const":
            with np.errstate(over="ignore"):
                return b.const(wide, np.array(op.attr, np.float16) if mode == "emulate" else op.attr)
        value = b.emit(op.name, wide, args, op.attr)
        if mode == "float" or op.name in _EXACT:
            return value
        return _round_to_half(b, b.emit("precise", wide, [value]))

    rewrite(module, widen)


def _round_to_half(b: Builder, value: Op) -> Op:
    """Rounds to nearest even by integer operations: drivers drop or botch a real conversion."""
    unsigned = value.type.with_kind("uint")
    bits = b.emit("bitcast", unsigned, [value])
    size = b("and", bits, _SIGN - 1)
    tie_break = b("and", b("shift_right", size, 13), 1)
    normal = b("and", b("add", size, b("add", tie_break, 0xFFF)), 0xFFFFE000)
    normal = b.select(b("greater", normal, _LARGEST), b("max", size, _INFINITY), normal)
    steps = b("round", b("multiply", b("abs", value), 2.0**24))
    subnormal = b.emit("bitcast", unsigned, [b("multiply", steps, 2.0**-24)])
    rounded = b.select(b("less", size, _SMALLEST_NORMAL), subnormal, normal)
    return b.emit("bitcast", value.type, [b("or", rounded, b("and", bits, _SIGN))])
