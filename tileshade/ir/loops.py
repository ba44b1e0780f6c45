"""Moves a loop's test from its top to its bottom, under one more test before the loop.

lavapipe (Mesa 22 and 25) runs a pass to its end even when every lane has left, so a loop that is
tested at the top pays for its body once more than it runs it. Other drivers do not need this, and
SwiftShader runs some of the results wrongly.
"""

from __future__ import annotations

from dataclasses import replace

from tileshade.ir.nodes import EFFECTS, JUMPS, Block, Op


def rotate_loops(block: Block) -> None:
    rotated: Block = []
    for op in block:
        for inner in op.blocks:
            rotate_loops(inner)
        rotated += _rotated(op) if op.name == "loop" else [op]
    block[:] = rotated


def _rotated(loop: Op) -> Block:
    (body,) = loop.blocks
    place = next((i for i, op in enumerate(body) if op.blocks or op.name in {*EFFECTS, *JUMPS, "set", "wave"}), 0)
    head, test, rest = body[:place], body[place], body[place + 1 :]
    is_test = [[op.name for op in arm] for arm in test.blocks] == [[], ["break"]]
    if not is_test or not rest or rest[-1].name in JUMPS or _continues(rest):
        return [loop]
    (before, enters), (after, repeats) = (_copied(head, test.args[0]) for _ in range(2))
    body[:] = [*head, *rest, *after, replace(test, args=(repeats,))]
    return [*before, Op("if", None, (enters,), blocks=([loop], []), span=loop.span)]


def _continues(block: Block) -> bool:
    return any(op.name == "continue" or (op.name == "if" and any(map(_continues, op.blocks))) for op in block)


def _copied(ops: Block, value: Op) -> tuple[Block, Op]:
    copies: dict[Op, Op] = {}
    for op in ops:
        copies[op] = replace(op, args=tuple(copies.get(arg, arg) for arg in op.args))
    return list(copies.values()), copies.get(value, value)
