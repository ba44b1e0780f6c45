"""The IR: one function with every call inlined, as a tree of blocks of operations.

An operation is also the value that it gives, and may be used later in its own block or in blocks
nested there. A value leaves a block only through a `Variable`.

| Operation                       | `args`                    | `attr`          | Gives               |
|---------------------------------|---------------------------|-----------------|---------------------|
| a row of `intrinsics.TABLE`     | operands, all of one type |                 | what the row says   |
| `const` (in no block)           |                           | the components  | the constant        |
| `construct`                     | one scalar per component  |                 | a vector            |
| `extract`                       | vector                    | component       | a scalar            |
| `convert`, `bitcast`            | value                     |                 | another kind        |
| `select`                        | condition, then, else     |                 | one of the two      |
| `get`, `set`                    | none; value               | `Variable`      | its value; nothing  |
| `if` (two blocks)               | condition                 |                 |                     |
| `loop` (one block, repeated)    |                           |                 |                     |
| `break`, `continue` (last)      |                           |                 |                     |
| `input`, `output`               | none; value               | `Port`          | its value; nothing  |
| `load`, `store`                 | address; address, value   | `Resource`      | uint or uint4       |
| `atomic_add` and its kin        | address, value            | `Resource`      | the value before    |
| `word_count`                    |                           | `Resource`      | a buffer's length   |
| `sample`, `_level`, `_grad`     | uv; lod; ddx, ddy         | `Resource`      | float4              |
| `texture_size`                  | level                     | `Resource`      | int2                |
| `ddx`, `ddy`                    | value                     |                 | its derivative      |
| `quad_pixel`                    | int2                      | lane            | see `derivatives`   |
| `precise`                       | value                     |                 | see `precise`       |

Buffers hold 32-bit words. The address of a uint counts words, and that of a uint4 counts quads of
four words.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from tileshade.errors import Span
from tileshade.ir.types import Type

Stage = Literal["kernel", "vertex", "fragment"]

ATOMICS = frozenset(f"atomic_{name}" for name in ("add", "min", "max", "and", "or", "xor", "exchange"))
WRITES = ATOMICS | {"store"}
JUMPS = frozenset({"break", "continue"})


@dataclass(eq=False)
class Variable:
    type: Type


@dataclass(frozen=True, eq=False)
class Resource:
    """Something that the host binds. `source` tells the host what."""

    name: str
    kind: Literal["buffer", "uniform", "push", "texture"]
    source: Hashable = None
    words: int = 0  # the size of a uniform or push block


@dataclass(frozen=True)
class Port:
    """A stage's input or output: a SPIR-V built-in by name, or a location."""

    name: str
    slot: str | int


@dataclass(eq=False, slots=True, repr=False)
class Op:
    name: str
    result: Type | None = None
    args: tuple[Op, ...] = ()
    attr: Any = None
    blocks: tuple[list[Op], ...] = ()
    span: Span | None = None
    exact: bool = False  # the driver may not fuse or reorder it

    @property
    def type(self) -> Type:
        assert self.result is not None, f"{self.name} gives no value"
        return self.result

    def __repr__(self) -> str:
        return f"<{self.name} {self.result}>"


Block = list[Op]


def walk(block: Block) -> Iterator[Op]:
    """Every operation in program order, each before the contents of its blocks."""
    for op in block:
        yield op
        for inner in op.blocks:
            yield from walk(inner)


@dataclass(eq=False)
class Module:
    name: str
    stage: Stage
    body: Block = field(default_factory=list)
    workgroup: tuple[int, int, int] = (1, 1, 1)

    def resources(self) -> list[Resource]:
        """The resources in use, in order of first use."""
        return list({op.attr: None for op in walk(self.body) if isinstance(op.attr, Resource)})

    def written(self) -> set[Resource]:
        return {op.attr for op in walk(self.body) if op.name in WRITES}

    def accessed_by_quad(self) -> set[Resource]:
        moves = (op for op in walk(self.body) if op.name in ("load", "store"))
        return {op.attr for op in moves if (op.result or op.args[1].type).size == 4}
