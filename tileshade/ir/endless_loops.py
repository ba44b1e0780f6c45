"""Stops a user's loop that would never end, which nothing else can do on a CPU.

An invocation counts the passes of all its loops that are not sure to end. Now and then it looks at an alarm, which it
raises itself past the limit, so the first to get there stops all the others too.
"""

from __future__ import annotations

from collections.abc import Hashable

from tileshade.ir.builder import Builder
from tileshade.ir.nodes import Module, Op, Resource, Variable, walk
from tileshade.ir.types import INT, UINT

MOST_PASSES = 100_000_000
SPENT, ALARM = 1, 2  # words of the buffer. The second gets the loop's line.
_BETWEEN_LOOKS = 1024


def _may_be_endless(op: Op) -> bool:
    """Invocations that wait for one another must leave together."""
    is_unbounded = op.name == "loop" and op.attr is None and op.span is not None and not op.span.in_library
    return is_unbounded and all(inner.name not in ("barrier", "wave") for inner in walk(op.blocks[0]))


def _skip_after_alarm(module: Module, loops: list[Op], alarms: Resource) -> None:
    """For a driver that stops loops itself, and a kernel that already reports that. Later invocations give up."""
    b = Builder()
    is_raised = b("not_equal", b.emit("load", UINT, [b.const(UINT, SPENT)], alarms), 0)
    module.body[:0] = b.scope.block * bool(loops)
    for loop in loops:
        loop.blocks[0].insert(0, Op("if", None, (is_raised,), blocks=([Op("break")], [])))


def guard_loops(module: Module, source: Hashable) -> None:
    """`source` names the buffer that has the alarm."""
    loops = list(filter(_may_be_endless, walk(module.body)))
    if alarms := next((each for each in module.resources() if each.source is source), None):
        _skip_after_alarm(module, loops, alarms)
        return
    alarms, passes = Resource("alarms", "buffer", source), Variable(INT, label="passes")
    for loop in loops:
        b = Builder()
        count = b("add", b.emit("get", INT, attr=passes), 1)
        b.emit("set", None, [count], passes)
        is_due = b("equal", b("and", count, _BETWEEN_LOOKS - 1), 0)
        with b.nested() as look:
            line = b.const(UINT, loop.span.line if loop.span else 1)
            raised = b.select(b("less", count, MOST_PASSES), b.const(UINT, 0), line)
            is_raised = b("not_equal", b.emit("atomic_max", UINT, [b.const(UINT, ALARM), raised], alarms), 0)
            due_again = Op("set", None, (b("subtract", count, 1),), passes)  # so that the loops around it look too
            b.emit("if", None, [is_raised], blocks=[[due_again, Op("break")], []])
        b.emit("if", None, [is_due], blocks=[look.block, []])
        loop.blocks[0][:0] = b.scope.block
    module.body[:0] = [Op("set", None, (Builder().const(INT, 0),), passes)] * bool(loops)
