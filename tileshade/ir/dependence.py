"""What each operation depends on, through its operands, its variables and the control flow around it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable

from tileshade.ir.nodes import ATOMICS, JUMPS, Block, Op, Variable

_SAME_IN_A_GROUP = ("WorkgroupId", "SubgroupSize")


class Dependence:
    def __init__(self, body: Block) -> None:
        self.parent: dict[Op, Op | None] = {}  # the `if` or `loop` around each operation, in program order
        self.assignments: defaultdict[Variable, list[Op]] = defaultdict(list)
        self.jumps: defaultdict[Op, list[Op]] = defaultdict(list)  # by loop
        self._scan(body, None, None)

    def _scan(self, block: Block, parent: Op | None, loop: Op | None) -> None:
        for op in block:
            self.parent[op] = parent
            if op.name == "set":
                self.assignments[op.attr].append(op)
            elif op.name in JUMPS and loop:
                self.jumps[loop].append(op)
            for inner in op.blocks:
                self._scan(inner, op, op if op.name == "loop" else loop)

    def ancestors(self, op: Op) -> list[Op]:
        parent = self.parent[op]
        return [parent, *self.ancestors(parent)] if parent else []

    def needs(self, op: Op) -> list[Op]:
        """The operations that decide directly what `op` gives, or whether it runs."""
        needed = [arg for arg in op.args if arg.name != "const"]
        if op.name == "get":
            needed += self.assignments[op.attr]
        elif op.name == "loop":
            needed += self.jumps[op]
        parent = self.parent[op]
        return [*needed, parent] if parent else needed

    def slice(self, roots: Iterable[Op], within: Callable[[Op], bool] = lambda op: True) -> set[Op]:
        """The roots and everything that they need, going no further than `within`."""
        return _reach(roots, self.needs, within)

    def affected(self, roots: Iterable[Op], within: Callable[[Op], bool] = lambda op: True) -> set[Op]:
        """The roots and everything that needs them, going no further than `within`."""
        users = defaultdict(list)
        for op in self.parent:
            for needed in self.needs(op):
                users[needed].append(op)
        return _reach(roots, users.__getitem__, within)

    def divergent(self) -> set[Op]:
        """What may give another result, or not run, in another invocation of the same workgroup."""
        inputs = (op for op in self.parent if op.name == "input" and op.attr.slot not in _SAME_IN_A_GROUP)
        return self.affected([*inputs, *(op for op in self.parent if op.name in ATOMICS or op.name == "wave")])


def _reach(roots: Iterable[Op], neighbours: Callable[[Op], list[Op]], within: Callable[[Op], bool]) -> set[Op]:
    found: set[Op] = set()
    pending = list(roots)
    while pending:
        op = pending.pop()
        if op not in found and op.name != "const" and within(op):
            found.add(op)
            pending += neighbours(op)
    return found
