"""What each sample of a band holds. Samples lie block after block, and within a block, as layers of 16 pixels.

Nothing is cleared in advance: a mark for each layer says how much of it is valid.
"""

from dataclasses import dataclass

from tileshade import dsl
from tileshade.dsl import asuint, int2, uint4
from tileshade.raster.records import BLOCK, NO_KEY, PIXELS
from tileshade.raster.targets import INTEGER_FORMATS, as_kept
from tileshade.raster.view import BAND

NEAREST = 0x7FFFFFFF
# The marks. At VISIBLE, depths and keys are valid, and so are the colours of samples that have a key.
UNTOUCHED, VISIBLE, OPEN = range(3)


@dataclass(frozen=True)
class Canvas:
    samples: int
    targets: tuple[str, ...]  # the format of each SV_TARGET


@dsl.struct
class Surface:
    marks: dsl.Buffer[int]
    depths: dsl.Buffer[int]  # the bits of floats, which order as ints do
    keys: dsl.Buffer[int]  # of the triangle that wrote each depth
    stencils: dsl.Buffer[int]
    colors: dsl.Buffer[uint4]  # for each sample, the bits of each target's
    deferred: dsl.Buffer[uint4]
    mixed: dsl.Buffer[int]  # for each block, a bit for each pixel whose samples show different triangles


@dsl.function
def block_grid() -> int2:
    return (int2(BAND.value.frame.x, BAND.value.rows) + (BLOCK - 1)) // BLOCK


@dsl.function
def block_index(block: int2) -> int:
    return block.y * block_grid().x + block.x


@dsl.function
def block_of(job: int) -> int2:
    """Four neighbouring jobs make a square, so that they mostly visit the same triangles. It may lie off the grid."""
    squares_across = (block_grid().x + 1) // 2
    row = job // 4 // squares_across
    return int2(job // 4 - row * squares_across, row) * 2 + int2(job & 1, job >> 1 & 1)


@dsl.function
def empty_depths(block: int2) -> list[int]:
    """Pixels past the band's edge start nearer than anything can be."""
    inside = int2(BAND.value.frame.x, BAND.value.rows) - block * BLOCK
    return [0 if x < inside.x and y < inside.y else NEAREST for x, y in PIXELS]


@dsl.function
def load_depths(surface: Surface, block: int2, layer: int) -> list[int]:
    depths = empty_depths(block)
    if surface.marks[layer] != UNTOUCHED:
        depths = [surface.depths[layer * len(PIXELS) + bit] for bit in range(len(PIXELS))]
    return depths


@dsl.function
def load_keys(surface: Surface, layer: int) -> list[int]:
    keys = [NO_KEY] * len(PIXELS)
    if surface.marks[layer] != UNTOUCHED:
        keys = [surface.keys[layer * len(PIXELS) + bit] for bit in range(len(PIXELS))]
    return keys


@dsl.function
def background(target: dsl.Static[int], format: dsl.Static[str]) -> uint4:
    """The scene's background fills the first target, unless that holds integers."""
    return as_kept(asuint(BAND.value.background), format) if target == 0 and format not in INTEGER_FORMATS else uint4(0)


@dsl.function
def open_block(surface: Surface, block: int2, canvas: Canvas) -> None:
    """Makes all that a block's samples hold valid."""
    first = block_index(block) * canvas.samples
    mark, inside = surface.marks[first], int2(BAND.value.frame.x, BAND.value.rows) - block * BLOCK
    empty = [background(target, format) for target, format in enumerate(canvas.targets)]
    for address in range(first * len(PIXELS), (first + (canvas.samples if mark != OPEN else 0)) * len(PIXELS)):
        surface.marks[address // len(PIXELS)], surface.stencils[address] = OPEN, 0
        if mark == UNTOUCHED:
            is_inside = all(int2(address, address // BLOCK) % BLOCK < inside)
            surface.depths[address], surface.keys[address] = 0 if is_inside else NEAREST, NO_KEY
        if surface.keys[address] == NO_KEY:
            for target, color in enumerate(empty):
                surface.colors[address * len(empty) + target] = color
