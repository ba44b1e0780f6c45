"""binary16 by integer operations. Drivers drop or botch their own conversions, each in a different way."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tileshade.ir.nodes import Op

if TYPE_CHECKING:
    from tileshade.ir.builder import Builder

# All as the bits of a float.
_SIGN = 0x80000000
_INFINITY = 0x7F800000
_SMALLEST_NORMAL = 0x38800000  # 2 ** -14
_LARGEST = 0x477FE000  # 65504
_BIAS = 0x38000000  # the difference between the two formats' exponent biases
_DROPPED_BITS = 13


def _bits(b: Builder, value: Op) -> Op:
    return b.emit("bitcast", value.type.with_kind("uint"), [value])


def _float(b: Builder, bits: Op) -> Op:
    return b.emit("bitcast", bits.type.with_kind("float"), [bits])


def _nudged(b: Builder, size: Op) -> Op:
    """Dropping its low bits now rounds it, with ties to even."""
    return b("add", size, b("add", b("and", b("shift_right", size, _DROPPED_BITS), 1), 0xFFF))


def _least_steps(b: Builder, value: Op) -> Op:
    return b("round", b("multiply", b("abs", value), 2.0**24))


def rounded(b: Builder, value: Op) -> Op:
    """The nearest half, ties to even, as a float."""
    size = b("and", _bits(b, value), _SIGN - 1)
    normal = b("and", _nudged(b, size), 0xFFFFE000)
    normal = b.select(b("greater", normal, _LARGEST), b("max", size, _INFINITY), normal)
    subnormal = b("multiply", _least_steps(b, value), 2.0**-24)
    result = b.select(b("less", size, _SMALLEST_NORMAL), _bits(b, subnormal), normal)
    return _float(b, b("or", result, b("and", _bits(b, value), _SIGN)))


def corrected(b: Builder, estimate: Op, x: Op, divisor: Op | None = None) -> Op:
    """Moves an estimate of `x / divisor`, or of `sqrt(x)`, to the right side of the nearest tie between halves.

    Vulkan lets both be a few ULP off. A tie has 12 bits, so multiplying it back is exact in a float.
    """
    size = b("abs", estimate)
    binade = b("max", b("and", _bits(b, size), _INFINITY), _SMALLEST_NORMAL)
    half_step = _float(b, b("subtract", binade, 11 << 23))
    per_step = _float(b, b("subtract", (254 + 10) << 23, binade))
    tie = b("multiply", b("mad", b("floor", b("multiply", size, per_step)), 2, 1), half_step)
    remainder = b("subtract", b("abs", x), b("multiply", tie, b("abs", divisor) if divisor else tie))
    better = _float(
        b, b("or", _bits(b, b("mad", b("sign", remainder), half_step, tie)), b("and", _bits(b, estimate), _SIGN))
    )
    return b.select(b("and", b("greater", size, 2.0**-26), b("less", size, 2.0**17)), better, estimate)


def encode(b: Builder, value: Op) -> Op:
    """A float as the 16 bits of the nearest half."""
    size = b("and", _bits(b, value), _SIGN - 1)
    normal = b("min", b("shift_right", b("subtract", _nudged(b, size), _BIAS), _DROPPED_BITS), 0x7C00)
    subnormal = b.emit("convert", size.type, [_least_steps(b, value)])
    result = b.select(b("less", size, _SMALLEST_NORMAL), subnormal, normal)
    result = b.select(b("greater", size, _INFINITY), b.const(size.type, 0x7E00), result)
    return b("or", result, b("and", b("shift_right", _bits(b, value), 16), 0x8000))


def decode(b: Builder, bits: Op) -> Op:
    """The half in the low 16 bits, as a float."""
    size = b("and", bits, 0x7FFF)
    shifted = b("shift_left", size, _DROPPED_BITS)
    normal = b.select(b("less", size, 0x7C00), b("add", shifted, _BIAS), b("or", shifted, _INFINITY))
    subnormal = b("multiply", b.emit("convert", bits.type.with_kind("float"), [size]), 2.0**-24)
    result = b.select(b("less", size, 0x400), _bits(b, subnormal), normal)
    return _float(b, b("or", result, b("shift_left", b("and", bits, 0x8000), 16)))
