"""`precise(x)` forbids the driver to fuse or reorder the arithmetic behind `x`.

Two kernels that compute a position from the same inputs then agree to the bit.
"""

from tileshade.ir.dependence import Dependence
from tileshade.ir.nodes import Module


def mark_precise(module: Module) -> None:
    dependence = Dependence(module.body)
    for op in dependence.slice(op for op in dependence.parent if op.name == "precise"):
        op.exact = True
