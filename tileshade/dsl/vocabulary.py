"""The names that shader code imports: types, semantics and intrinsics.

They are made from tables. `scripts/generate_stubs.py` writes `vocabulary.pyi` for editors and type checkers.
"""

from typing import Any

from tileshade.dsl import tracing
from tileshade.dsl.buffers import ATOMICS
from tileshade.dsl.matrices import MATRICES, determinant, mul, transpose
from tileshade.dsl.numeric import VECTORS, apply, bitcast, select
from tileshade.dsl.operations import INTRINSICS
from tileshade.dsl.semantics import Semantic
from tileshade.dsl.textures import ddx, ddy
from tileshade.dsl.types import half, map_leaves, uint
from tileshade.ir.nodes import Op


@tracing.builtin
def asfloat(x: Any) -> Any:
    """The same bits, as floats."""
    return bitcast(x, "float")


@tracing.builtin
def asint(x: Any) -> Any:
    """The same bits, as ints."""
    return bitcast(x, "int")


@tracing.builtin
def asuint(x: Any) -> Any:
    """The same bits, as uints."""
    return bitcast(x, "uint")


@tracing.builtin
def fwidth(x: Any) -> Any:
    """`abs(ddx(x)) + abs(ddy(x))`."""
    return apply("add", apply("abs", ddx(x)), apply("abs", ddy(x)))


@tracing.builtin
def precise(x: Any) -> Any:
    """`x`, computed exactly as written: the driver may not fuse or reorder the arithmetic behind it."""
    return map_leaves(lambda v: tracing.builder().emit("precise", v.type, [v]) if isinstance(v, Op) else v, x)


_WRITTEN_OUT = (half, uint, asfloat, asint, asuint, ddx, ddy, determinant, fwidth, mul, precise, select, transpose)
_NAMED = (*_WRITTEN_OUT, *VECTORS.values(), *MATRICES.values(), *INTRINSICS.values(), *ATOMICS)
_VOCABULARY = {item.__name__: item for item in _NAMED} | dict(Semantic.__members__)
globals().update(_VOCABULARY)
__all__ = sorted(_VOCABULARY)
