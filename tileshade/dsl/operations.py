"""What Python's operators, subscripts, assignments and built-in functions mean in the language.

The compiler and the Python runner both go through here, and differ only in control flow.
"""

from __future__ import annotations

import ast
import math
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import numpy as np

from tileshade.dsl import matrices
from tileshade.dsl.buffers import TypedBuffer
from tileshade.dsl.layout import layout, part_types
from tileshade.dsl.matrices import Matrix
from tileshade.dsl.numeric import (
    NUMERIC,
    PYTHON_NAMES,
    MemberError,
    Vector,
    apply,
    common_type,
    components,
    construct,
    convert,
    describe,
    is_literal,
    select,
    swizzle,
    swizzle_indices,
    type_of,
    with_components,
)
from tileshade.dsl.structs import Struct, is_struct
from tileshade.dsl.tracing import builtin
from tileshade.dsl.types import Aggregate, DslType, coerce, half, like, map_leaves, parts, rebind, uint
from tileshade.errors import ShaderError, suggestion
from tileshade.ir.intrinsics import FUNCTIONS
from tileshade.ir.nodes import Op
from tileshade.ir.types import BOOL, FLOAT, INT, INTEGERS, UINT, Type

OPERATOR_NAMES: dict[type[ast.AST], str] = {
    ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide", ast.FloorDiv: "floor_divide",
    ast.Mod: "modulo", ast.Pow: "power", ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor",
    ast.LShift: "shift_left", ast.RShift: "shift_right", ast.MatMult: "matmul", ast.USub: "negate",
    ast.UAdd: "positive", ast.Invert: "invert", ast.Eq: "equal", ast.NotEq: "not_equal", ast.Lt: "less",
    ast.LtE: "less_equal", ast.Gt: "greater", ast.GtE: "greater_equal", ast.Is: "is", ast.IsNot: "is_not",
    ast.In: "in", ast.NotIn: "not_in",
}  # fmt: skip


def _contains(item: Any, collection: Any) -> Any:
    if not isinstance(item, NUMERIC):
        return item in collection
    return reduce(partial(apply, "or"), [apply("equal", item, entry) for entry in elements(collection)], np.False_)


_SPECIAL: dict[str, Callable[..., Any]] = {
    "matmul": matrices.mul,
    "positive": lambda value: value,
    "is": operator.is_,
    "is_not": operator.is_not,
    "in": _contains,
    "not_in": lambda item, collection: apply("invert", _contains(item, collection)),
}


def operate(name: str, *operands: Any) -> Any:
    if name in _SPECIAL:
        return _SPECIAL[name](*operands)
    if any(isinstance(operand, Matrix) for operand in operands):
        if name not in ("add", "subtract", "multiply", "divide", "negate"):
            raise ShaderError("matrices take only +, -, *, / and @")
        return matrices.elementwise(name, *operands)
    is_sequence = any(isinstance(operand, tuple | list) for operand in operands)
    typed = [operand for operand in operands if isinstance(operand, NUMERIC) and not is_literal(operand)]
    if any(not is_sequence or type_of(operand).size > 1 for operand in typed):
        return apply(name, *operands)
    try:  # literals, and values that exist only at compile time, follow Python
        return getattr(operator, f"__{PYTHON_NAMES[name]}__")(*operands)
    except (TypeError, ValueError, ArithmeticError) as error:
        raise ShaderError(str(error)) from None


@dataclass(frozen=True)
class Range:
    start: Any
    stop: Any
    step: Any

    @property
    def type(self) -> Type:
        return common_type([self.start, self.stop])

    def __iter__(self) -> Iterator[Any]:
        if any(isinstance(bound, Op) for bound in (self.start, self.stop, self.step)):
            raise ShaderError("this range must be known at compile time; only a `for` statement takes one that is not")
        return map(self.type.dtype, range(self.start, self.stop, self.step))


def _range(*bounds: Any) -> Range:
    if not 1 <= len(bounds) <= 3 or any(type_of(bound) not in (INT, UINT) for bound in bounds):
        raise ShaderError(f"`range` takes one to three integers, not {', '.join(map(describe, bounds)) or 'none'}")
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    if not isinstance(step, Op) and step == 0:
        raise ShaderError("the step of a range must not be 0")
    return Range(start, stop, step)


def elements(value: Any) -> list[Any]:
    """What iterating over a value gives."""
    if isinstance(value, NUMERIC) and type_of(value).size > 1:
        return components(value)
    if isinstance(value, tuple | list | Matrix | Range | np.ndarray):
        return list(value)
    raise ShaderError(f"cannot iterate over {describe(value)}")


def attribute(value: Any, name: str) -> Any:
    if isinstance(value, NUMERIC):
        return swizzle(value, name)
    try:
        return getattr(value, name)
    except MemberError:
        raise
    except AttributeError as error:
        public = [known for known in dir(value) if not known.startswith("_")]
        raise MemberError(f"{error}{suggestion(name, public)}") from None


def _check_index(index: Any, length: int) -> None:
    if type_of(index) not in (INT, UINT):
        raise ShaderError(f"an index must be an int, not {describe(index)}")
    if not isinstance(index, Op) and not -length <= index < length:
        raise ShaderError(f"index {index} is out of range for {length} elements")


def _picks(index: Op, length: int) -> list[Any]:
    """For each position, whether an index that is known only on the device means it."""
    index = select(apply("less", index, 0), apply("add", index, length), index)
    return [apply("equal", index, position) for position in range(length)]


def _select_tree(condition: Any, then: Any, otherwise: Any) -> Any:
    return map_leaves(lambda a, b: a if a is b else select(condition, a, b), then, otherwise)


def subscript(value: Any, index: Any) -> Any:
    if isinstance(value, TypedBuffer | dict) or (isinstance(index, slice) and isinstance(value, tuple | list)):
        return value[index]
    if isinstance(index, tuple):
        return reduce(subscript, index, value)
    items = elements(value)
    _check_index(index, len(items))
    if not isinstance(index, Op):
        return items[index]
    chosen = items[0]
    for picked, item in zip(_picks(index, len(items))[1:], items[1:], strict=True):
        chosen = _select_tree(picked, item, chosen)
    return chosen


READ_ONLY = "only variables and buffers can be assigned to; copy this value to a variable first"

# The way from a variable to the part that is assigned: a str for an attribute, anything else for an index.
Path = Sequence[Any]


def _single_steps(path: Path) -> list[Any]:
    return [index for step in path for index in (step if isinstance(step, tuple) else (step,))]


def follow(value: Any, path: Path) -> Any:
    for step in path:
        value = attribute(value, step) if isinstance(step, str) else subscript(value, step)
    return value


def assign(root: Any, path: Path, new: Any) -> Any:
    """`root` with one part replaced. A buffer on the way is written to, and `root` itself comes back."""
    if not path:
        return new
    step, *rest = _single_steps(path)
    if isinstance(root, TypedBuffer):
        _store(root, step, rest, new)
        return root
    old = follow(root, [step])
    part = assign(old, rest, new)
    if rest and part is old:
        return root
    if isinstance(step, str):
        if isinstance(root, NUMERIC):
            return with_components(root, swizzle_indices(type_of(root), step), part)
        if isinstance(root, Struct):
            return root.replace_(step, part)
    elif isinstance(root, (*NUMERIC, list, Matrix)):
        return _with_element(root, step, old, part)
    raise ShaderError(f"a part of {describe(root)} cannot be assigned in shader code")


def _with_element(root: Any, index: Any, old: Any, new: Any) -> Any:
    items = elements(root)
    new = coerce(new, type_of(old) if isinstance(old, NUMERIC) else type(old) if isinstance(old, Aggregate) else None)
    if isinstance(index, Op):
        items = [_select_tree(picked, new, item) for picked, item in zip(_picks(index, len(items)), items, strict=True)]
    else:
        items[index] = rebind(old, new)
    return construct(type_of(root), *items) if parts(root) is None else like(root, items)


def _store(buffer: TypedBuffer, index: Any, path: Path, new: Any) -> None:
    """Stores only the words that are named: other invocations may be writing the rest of the element."""
    address, type = buffer.address(index), buffer.element
    offset: Any = 0
    for position, step in enumerate(path):
        if isinstance(step, str) and isinstance(type, Type):
            indices = swizzle_indices(type, step)
            if position + 1 < len(path):
                raise ShaderError("assign to one swizzle of a buffer's element at a time")
            value = with_components(convert(0, type), indices, new)
            for i in indices:
                buffer.store(address, type.scalar, components(value)[i], operate("add", offset, i))
            return
        step = _field_index(type, step) if isinstance(step, str) else step
        offset = operate("add", offset, subscript(layout(type).part_offsets, step))
        type = part_types(type)[0 if isinstance(step, Op) else step]
    buffer.store(address, type, new, offset)


def _field_index(owner: DslType, name: str) -> int:
    if not is_struct(owner):
        raise MemberError(f"a matrix has no attribute {name!r}")
    return owner.index_(name)


def _intrinsic(name: str, parameters: Sequence[str]) -> Callable[..., Any]:
    def intrinsic(*operands: Any) -> Any:
        if name in ("min", "max", "all", "any") and len(operands) == 1 and not isinstance(operands[0], NUMERIC):
            return reduce(partial(apply, {"all": "and", "any": "or"}.get(name, name)), operands[0])
        if name in ("min", "max") and len(operands) != 2:
            return intrinsic(elements(operands[0]) if len(operands) == 1 else operands)
        if len(operands) != len(parameters):
            raise ShaderError(f"`{name}` takes ({', '.join(parameters)}), and got {len(operands)} arguments")
        if name in ("all", "any"):
            operands = (convert(operands[0], type_of(operands[0]).with_kind("bool")),)
        return apply(name, *operands)

    intrinsic.__name__ = intrinsic.__qualname__ = name
    return builtin(intrinsic)


INTRINSICS = {row.name: _intrinsic(row.name, row.parameters.split()) for row in FUNCTIONS}


def _to_integers(name: str) -> Callable[[Any], Any]:
    """As in Python, `round`, `math.floor` and the like give an int for a scalar."""

    def rounded(value: Any) -> Any:
        result = value if type_of(value).kind in INTEGERS else apply(name, value)
        return convert(result, INT) if type_of(result).size == 1 else result

    return rounded


_PYTHON_FUNCTIONS: dict[Any, Callable[..., Any]] = {
    **{getattr(math, name): INTRINSICS[name] for name in INTRINSICS if hasattr(math, name)},
    **{getattr(math, name): _to_integers(name) for name in ("floor", "ceil", "trunc")},
    **{function: INTRINSICS[function.__name__] for function in (abs, min, max, all, any)},
    round: _to_integers("round"),
    pow: partial(operate, "power"),
    float: partial(construct, FLOAT),
    int: partial(construct, INT),
    bool: partial(construct, BOOL),
    range: _range,
    len: lambda value: value.length() if isinstance(value, TypedBuffer) else len(elements(value)),
    sum: lambda values, start=0: reduce(partial(operate, "add"), _listed(values), start),
    tuple: lambda values=(): tuple(_listed(values)),
    list: lambda values=(): _listed(values),
    reversed: lambda values: tuple(reversed(elements(values))),
    enumerate: lambda values, start=0: tuple(enumerate(_listed(values), start)),
    zip: lambda *values, strict=False: tuple(zip(*map(_listed, values), strict=strict)),
}


def _listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Iterator) else elements(values)


def meaning_of(function: Any) -> Callable[..., Any] | None:
    """What calling `function` does in the language. None for plain Python that the device cannot run."""
    if getattr(function, "is_builtin", False) is True:
        return function  # type: ignore[no-any-return]
    if isinstance(function, type) and issubclass(function, Vector | Aggregate | half | uint):
        return function
    return _PYTHON_FUNCTIONS.get(function) if callable(function) else None
