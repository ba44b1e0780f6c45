"""Refuses effects where Vulkan leaves them undefined, since software drivers would run them all the same."""

from tileshade.errors import ShaderError
from tileshade.ir.dependence import Dependence
from tileshade.ir.nodes import Module, Op, Resource, walk


def check_effects(module: Module) -> None:
    for op in walk(module.body):
        if op.name == "discard" and module.stage != "fragment":
            raise ShaderError("only a fragment function can discard", op.span)
        if module.stage != "kernel" and _needs_workgroup(op):
            raise ShaderError("only a kernel has barriers, shared memory and wave operations", op.span)
    if module.has("barrier"):
        for op in Dependence(module.body).divergent():
            if op.name == "barrier":
                raise ShaderError(
                    "every invocation of a workgroup must reach a barrier, but this one is under a condition, or after "
                    "a `return`, that can differ between them",
                    op.span,
                )


def _needs_workgroup(op: Op) -> bool:
    return op.name in ("barrier", "wave") or (isinstance(op.attr, Resource) and op.attr.kind == "shared")
