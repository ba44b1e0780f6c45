"""Refuses effects where Vulkan leaves them undefined, since software drivers would run them all the same."""

from tileshade.errors import ShaderError
from tileshade.ir.dependence import Dependence
from tileshade.ir.nodes import ATOMICS, Module, Op, Resource, walk

_SAME_IN_A_GROUP = ("WorkgroupId", "SubgroupSize")


def check_effects(module: Module) -> None:
    for op in walk(module.body):
        if op.name == "discard" and module.stage != "fragment":
            raise ShaderError("only a fragment function can discard", op.span)
        if module.stage != "kernel" and _needs_workgroup(op):
            raise ShaderError("only a kernel has barriers, shared memory and wave operations", op.span)
    if module.has("barrier"):
        dependence = Dependence(module.body)
        for op in dependence.affected(filter(_differs_in_a_group, dependence.parent)):
            if op.name == "barrier":
                raise ShaderError(
                    "every invocation of a workgroup must reach a barrier, but this one is under a condition, or after "
                    "a `return`, that can differ between them",
                    op.span,
                )


def _needs_workgroup(op: Op) -> bool:
    return op.name in ("barrier", "wave") or (isinstance(op.attr, Resource) and op.attr.kind == "shared")


def _differs_in_a_group(op: Op) -> bool:
    return op.name in ATOMICS or op.name == "wave" or (op.name == "input" and op.attr.slot not in _SAME_IN_A_GROUP)
