"""The visibility buffer: for each pixel, the triangle that is nearest so far."""

from tileshade import dsl
from tileshade.dsl import int2
from tileshade.raster.records import BLOCK, PIXELS
from tileshade.raster.view import BAND


@dsl.struct
class Surface:
    """What is nearest so far, a block after a block. Depths are the bits of floats, which order as ints do."""

    depths: dsl.Buffer[int]
    keys: dsl.Buffer[int]


@dsl.function
def block_grid() -> int2:
    return (int2(BAND.value.frame.x, BAND.value.rows) + (BLOCK - 1)) // BLOCK


@dsl.function
def surface_start(block: int2) -> int:
    return (block.y * block_grid().x + block.x) * len(PIXELS)
