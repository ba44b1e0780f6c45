"""Removes whatever no effect depends on. The mark that derivatives need stays until they are lowered."""

from tileshade.ir.dependence import Dependence
from tileshade.ir.nodes import EFFECTS, Block, Module


def remove_dead_code(module: Module) -> None:
    dependence = Dependence(module.body)
    live = dependence.slice(op for op in dependence.parent if op.name in EFFECTS or op.name == "quad_pixel")

    def sweep(block: Block) -> None:
        block[:] = [op for op in block if op in live]
        for op in block:
            for inner in op.blocks:
                sweep(inner)

    sweep(module.body)
