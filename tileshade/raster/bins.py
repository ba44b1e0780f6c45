"""Stage 3: put each triangle on the lists of the tiles that it may cover.

Tiles come in several sizes. A triangle takes the smallest size at which it touches only a few, so
binning is short work even for one that fills the screen. Lists are linked through the triangles'
own records, which lie in a heap: a `Header`, a `Shape`, then one link for each tile.
"""

from tileshade import dsl
from tileshade.dsl import asint, atomic_add, atomic_exchange, atomic_max, float2, float3, float4, int2, int4, max, min
from tileshade.raster.edges import PIXEL, SUBPIXEL_BITS, snap, twice_area
from tileshade.raster.records import ARENA_NEEDED, BLOCK
from tileshade.raster.view import BAND

# The log2 of a tile's side, and the most tiles that a triangle may touch. A band has fewer than 128 of the largest.
LEVELS = ((2, 4), (3, 32), (5, 32), (7, 32), (9, 128))
SLOT_BITS = 7  # a link is a record's place << SLOT_BITS | which of its links comes next; 0 ends a list
LINKS_START = 13  # in words

# The heap is cut into arenas, each with a counter on a cache line of its own, so that cores seldom collide.
ARENAS = 16
COUNTER_SPACING = 16
CLIP_COUNTER = ARENAS * COUNTER_SPACING


@dsl.struct
class Header:
    """Enough to reject a triangle."""

    first_block: int  # row << 16 | column
    last_block: int
    nearest: int  # the bits of its greatest depth
    key: int


@dsl.struct
class Shape:
    """Snapped corners, clockwise, and the depth at `a` with its change per pixel."""

    a: int2
    b: int2
    c: int2
    slope: float2
    depth: float


@dsl.struct
class Bins:
    heads: dsl.Buffer[int]  # the first link of each tile's list, level after level
    heap: dsl.Buffer[int4]
    counters: dsl.Buffer[int]
    status: dsl.Buffer[int]
    arena_size: int


def tile_count(width: int, rows: int) -> int:
    return sum((((width - 1) >> shift) + 1) * (((rows - 1) >> shift) + 1) for shift, _ in LEVELS)


@dsl.function
def tile_grid(level: dsl.Static[int]) -> tuple[int, int]:
    """Where a level starts in `heads`, and how many tiles it has in a row."""
    last = int2(BAND.value.frame.x, BAND.value.rows) - 1
    grids = [(last >> shift) + 1 for shift, _ in LEVELS]
    return sum(grid.x * grid.y for grid in grids[:level]), grids[level].x


@dsl.function
def pack_block(block: int2) -> int:
    return block.y << 16 | block.x


@dsl.function
def unpack_block(packed: int) -> int2:
    return int2(packed & 0xFFFF, packed >> 16)


@dsl.function
def bin_triangle(bins: Bins, arena: int, p: float4, q: float4, r: float4, key: int, culled_side: float) -> None:
    """Snaps, culls and bins a triangle whose clip positions lie within the near plane and the guard band."""
    (a, depth_a), (b, depth_b), (c, depth_c) = snap(p), snap(q), snap(r)
    band = BAND.value
    low = max((min(a, b, c) + (PIXEL - 1)) >> SUBPIXEL_BITS, 0)
    high = min((max(a, b, c) - 1) >> SUBPIXEL_BITS, int2(band.frame.x, band.rows) - 1)
    area, nearest = twice_area(a, b, c), max(depth_a, depth_b, depth_c)
    if any(low > high) or area == 0 or area * culled_side > 0 or nearest < 0:
        return
    u, v, rise = float2(b - a), float2(c - a), float3(depth_a, depth_b, depth_c) - depth_a
    slope = float2(rise.y * v.y - rise.z * u.y, rise.z * u.x - rise.y * v.x) * (PIXEL / area)
    header = Header(pack_block(low // BLOCK), pack_block(high // BLOCK), asint(abs(nearest)), key)
    shape = Shape(a, b if area > 0 else c, c if area > 0 else b, dsl.precise(slope), depth_a)
    link_to_tiles(bins, arena, header, shape, low, high)


@dsl.function
def link_to_tiles(bins: Bins, arena: int, header: Header, shape: Shape, low: int2, high: int2) -> None:
    first, extent, head, pitch = int2(0), int2(0), 0, 0
    for level, (shift, most) in reversed(list(enumerate(LEVELS))):
        tiles = (high >> shift) - (low >> shift) + 1
        if tiles.x * tiles.y <= most:
            first, extent = low >> shift, tiles
            head, pitch = tile_grid(level)
    count = extent.x * extent.y
    size = (LINKS_START + count + 3) // 4
    end = atomic_add(bins.counters, arena * COUNTER_SPACING, size) + size
    if end >= bins.arena_size:
        atomic_max(bins.status, ARENA_NEEDED, end + 1)
        return
    record = arena * bins.arena_size + end - size + 1  # never 0
    bins.heap.write_as(Header, record, header)
    bins.heap.write_as(Shape, record + 1, shape)
    head += first.y * pitch + first.x
    column = 0
    for slot in range(count):
        word = LINKS_START + slot
        bins.heap[record + word // 4][word % 4] = atomic_exchange(bins.heads, head + column, record << SLOT_BITS | slot)
        column += 1
        if column == extent.x:
            head, column = head + pitch, 0


@dsl.function
def follow(bins: Bins, link: int) -> tuple[int, int]:
    """The record that a link points to, and the next link."""
    record, word = link >> SLOT_BITS, LINKS_START + (link & ((1 << SLOT_BITS) - 1))
    return record, bins.heap[record + word // 4][word % 4]
