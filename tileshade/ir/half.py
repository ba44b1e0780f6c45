"""Gives `half` its width. In native mode the type goes to SPIR-V as Float16."""

from __future__ import annotations

from functools import partial
from typing import Literal, get_args

import numpy as np

from tileshade.ir import half_bits
from tileshade.ir.builder import Builder, rewrite
from tileshade.ir.nodes import Module, Op, Variable
from tileshade.ir.types import FLOAT, FLOAT2, HALF, HALF2, UINT

HalfMode = Literal["native", "emulate", "float"]
HALF_MODES: tuple[HalfMode, ...] = get_args(HalfMode)

_EXACT = {"construct", "extract", "select", "get", "negate", "abs", "min", "max", "precise"}


def lower_half(module: Module, mode: HalfMode, has_storage: bool) -> None:
    """Unless they are native, holds halves in floats. To emulate, rounds after every operation that needs it.

    It always rebuilds the module, and so simplifies it.
    `has_storage` says whether the device can address a buffer 16 bits at a time.
    """
    if module.has("load_half") or module.has("store_half"):
        rewrite(module, partial(_through_words, direct=mode == "native" and has_storage))
    if mode == "emulate" and module.has("normalize"):
        rewrite(module, _in_steps)
    rewrite(module, None if mode == "native" else partial(_widen, emulate=mode == "emulate"))


def _through_words(b: Builder, op: Op, args: list[Op], direct: bool) -> Op | None:
    if op.name not in ("load_half", "store_half") or (direct and op.attr.kind == "buffer"):
        return None
    word, shift = b("shift_right", args[0], 1), b("shift_left", b("and", args[0], 1), 4)
    if op.name == "load_half":
        bits = b("shift_right", b.emit("load", UINT, [word], op.attr), shift)
        return b.emit("extract", HALF, [b.emit("unpack_half", HALF2, [bits])], 0)
    # Another invocation may be writing the word's other half.
    bits = b.emit("pack_half", UINT, [b.emit("construct", HALF2, [args[1], b.const(HALF, 0)])])
    keep, new = b("invert", b("shift_left", 0xFFFF, shift)), b("shift_left", bits, shift)
    if op.attr.kind == "buffer":  # a store past the end changes nothing
        count = b.emit("word_count", UINT, [], op.attr)
        inside = b("less", word, count)
        keep, new = b.select(inside, keep, b.const(UINT, -1)), b.select(inside, new, b.const(UINT, 0))
        word = b("min", word, b("subtract", count, 1))
    b.emit("atomic_and", UINT, [word, keep], op.attr)
    return b.emit("atomic_or", UINT, [word, new], op.attr)


def _in_steps(b: Builder, op: Op, args: list[Op]) -> Op | None:
    """So that the square of the length overflows, as it does in hardware."""
    if op.name != "normalize" or op.type.kind != "half":
        return None
    length = b("length", *args)
    return b("divide", *args, b.emit("construct", op.type, [length] * op.type.size) if op.type.size > 1 else length)


def _widen(b: Builder, op: Op, args: list[Op], emulate: bool) -> Op | None:
    if isinstance(op.attr, Variable) and op.attr.type.kind == "half":
        op.attr.type = op.attr.type.with_kind("float")
    if op.name == "pack_half":
        low, high = (half_bits.encode(b, b.emit("extract", FLOAT, args, i)) for i in (0, 1))
        return b("or", low, b("shift_left", high, 16))
    if op.name == "unpack_half":
        return b.emit("construct", FLOAT2, [half_bits.decode(b, b("shift_right", args[0], i)) for i in (0, 16)])
    if op.result is None or op.type.kind != "half":
        return None
    wide = op.type.with_kind("float")
    if op.name == "const":
        with np.errstate(over="ignore"):
            return b.const(wide, np.array(op.attr, np.float16) if emulate else op.attr)
    value = b.emit(op.name, wide, args, op.attr)
    if not emulate or op.name in _EXACT:
        return value
    if op.name in ("divide", "sqrt"):
        value = half_bits.corrected(b, value, *args)
    return b.emit("precise", wide, [half_bits.rounded(b, value)])


def narrow_by_bits(module: Module) -> None:
    """Makes native halves from floats with integer operations. lavapipe's own conversion is three times as long."""

    def rule(b: Builder, op: Op, args: list[Op]) -> Op | None:
        if op.name != "convert" or (args[0].type.kind, op.type.kind) != ("float", "half"):
            return None
        floats = [b.emit("extract", FLOAT, args, i) for i in range(op.type.size)] if op.type.size > 1 else args
        halves = [b.emit("extract", HALF, [b.emit("unpack_half", HALF2, [half_bits.encode(b, x)])], 0) for x in floats]
        return b.emit("construct", op.type, halves) if op.type.size > 1 else halves[0]

    rewrite(module, rule)
