"""Stage 3: put each triangle on the lists of the tiles that it may cover.

Tiles come in several sizes. A triangle takes the smallest size at which it touches only a few, so
binning is short work even for one that fills the screen. Lists are linked through the triangles'
own records, which lie in a heap: a `Record`, then one link for each tile.
"""

from tileshade import dsl
from tileshade.dsl import (
    asint,
    atomic_add,
    atomic_exchange,
    atomic_max,
    ceil,
    clamp,
    float2,
    float3,
    float4,
    floor,
    int2,
    int3,
    int4,
    max,
    min,
    select,
)
from tileshade.raster.edges import PIXEL, SUBPIXEL_BITS, snap, twice_area
from tileshade.raster.records import ARENA_NEEDED, BLOCK, CULLED
from tileshade.raster.view import BAND

# The log2 of a tile's side, and the most tiles that a triangle may touch. A band has under 256 of the largest.
LEVELS = ((2, 100), (4, 200), (6, 200), (8, 256))
SLOT_BITS = 8  # a link is a record's place << SLOT_BITS | which of its links comes next; 0 ends a list
LINKS_START = 11  # in words
_FEW_TILES = 3  # a triangle whose box has no more of the smallest is linked to them all
_ROUNDING = 1 / 32  # of a pixel: more than floats can be off, anywhere in the guard band

# The heap is cut into arenas, each with a counter on a cache line of its own, so that cores seldom collide.
ARENAS = 16
COUNTER_SPACING = 16
CLIP_COUNTER = ARENAS * COUNTER_SPACING


@dsl.struct
class Record:
    """A triangle, ready to be rasterized."""

    a: int2  # snapped corners, clockwise
    b: int2
    c: int2
    slope: float2  # the change in depth per pixel
    depth: float  # at `a`
    nearest: int  # the bits of its greatest depth
    key: int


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
def tile_grid(level: dsl.Static[int], view: int) -> tuple[int, int]:
    """Where a level of a view starts in `heads`, and how many tiles it has in a row."""
    last = int2(BAND.value.frame.x, BAND.value.rows) - 1
    grids = [(last >> shift) + 1 for shift, _ in LEVELS]
    sizes = [grid.x * grid.y for grid in grids]
    return view * sum(sizes) + sum(sizes[:level]), grids[level].x


@dsl.function
def bin_triangle(bins: Bins, arena: int, view: int, p: float4, q: float4, r: float4, number: int, flips: int2) -> None:
    """Snaps, culls and bins a triangle whose clip positions lie within the near plane and the guard band.

    `flips` are for corners that run clockwise, and anticlockwise.
    """
    (a, depth_a), (b, depth_b), (c, depth_c) = snap(p), snap(q), snap(r)
    band = BAND.value
    low = max((min(a, b, c) + (PIXEL - 1 - band.reach)) >> SUBPIXEL_BITS, 0)
    high = min((max(a, b, c) + (band.reach - 1)) >> SUBPIXEL_BITS, int2(band.frame.x, band.rows) - 1)
    area, nearest = twice_area(a, b, c), max(depth_a, depth_b, depth_c)
    flip = flips.x if area > 0 else flips.y
    if any(low > high) or area == 0 or flip == CULLED or nearest < 0:
        return
    u, v, rise = float2(b - a), float2(c - a), float3(depth_a, depth_b, depth_c) - depth_a
    slope = float2(rise.y * v.y - rise.z * u.y, rise.z * u.x - rise.y * v.x) * (PIXEL / area)
    if area < 0:
        b, c = c, b
    link_to_tiles(
        bins,
        arena,
        view,
        Record(a, b, c, dsl.precise(slope), depth_a, asint(abs(nearest)), number ^ flip),
        low,
        high,
        abs(area),
    )


@dsl.function
def choose_level(view: int, low: int2, high: int2, area: float) -> tuple[int, int, int, int]:
    """The finest level that suits a triangle: its shift, start and pitch, and the most tiles that can be touched."""
    chosen = 0, 0, 0, 0
    for level, (shift, most) in reversed(list(enumerate(LEVELS))):
        tiles = (high >> shift) - (low >> shift) + 1
        # Every tile that a triangle touches lies inside the triangle grown by one tile each way.
        count = min(tiles.x * tiles.y, int(area / (2 * (PIXEL << shift) ** 2.0)) + 2 * (tiles.x + tiles.y) + 5)
        if count <= most:
            start, pitch = tile_grid(level, view)
            chosen = shift, start, pitch, count
    return chosen


@dsl.function
def pixels_between(t: Record, top: int, bottom: int) -> tuple[int, int]:
    """No pixel in these rows is covered outside the two columns that this gives."""
    ends = float3(t.a.x, t.b.x, t.c.x), float3(t.a.y, t.b.y, t.c.y)
    x, y = [end * (1 / PIXEL) for end in ends]
    rise, reach = y.yzx - y, BAND.value.reach * (1 / PIXEL)
    slope = (x.yzx - x) / rise
    # Corners run clockwise, so an edge that climbs bounds the left. Each is taken where it allows the most.
    margin = reach + _ROUNDING
    at = x + (select((rise < 0) == (slope > 0), top - reach, bottom + reach) - y) * slope
    left, right = int3(ceil(clamp(at - margin, -1, 1e9))), int3(floor(clamp(at + margin, -1, 1e9)))
    return max(*select(rise < 0, left, 0)), min(*select(rise > 0, right, 1 << 30))


@dsl.function
def link_to_tiles(bins: Bins, arena: int, view: int, triangle: Record, low: int2, high: int2, area: float) -> None:
    shift, (start, pitch) = LEVELS[0][0], tile_grid(0, view)
    tiles = (high >> shift) - (low >> shift) + 1
    count = tiles.x * tiles.y
    is_tiny = count <= _FEW_TILES
    if not is_tiny:
        shift, start, pitch, count = choose_level(view, low, high, area)
    size = (LINKS_START + count + 3) // 4
    end = atomic_add(bins.counters, arena * COUNTER_SPACING, size) + size
    if end >= bins.arena_size:
        atomic_max(bins.status, ARENA_NEEDED, end + 1)
        return
    record = arena * bins.arena_size + end - size + 1  # never 0
    bins.heap.write_as(Record, record, triangle)
    slot = 0
    for row in range(low.y >> shift, (high.y >> shift) + 1):
        first, last = low.x, high.x
        if not is_tiny:
            first, last = pixels_between(triangle, max(row << shift, low.y), min(((row + 1) << shift) - 1, high.y))
            first, last = max(first, low.x), min(last, high.x)
        for column in range(first >> shift, (last >> shift) + 1 if first <= last else 0):
            word = LINKS_START + slot
            link = atomic_exchange(bins.heads, start + row * pitch + column, record << SLOT_BITS | slot)
            bins.heap[record + word // 4][word % 4] = link
            slot += 1


@dsl.function
def lists_above(bins: Bins, block: int3) -> list[int]:
    """The first link of each list that is not empty, the largest tile's first, then zeros."""
    links, pixel = [0] * len(LEVELS), block.xy * BLOCK
    for level, (shift, _) in enumerate(LEVELS):
        start, pitch = tile_grid(level, block.z)
        head = bins.heads[start + (pixel.y >> shift) * pitch + (pixel.x >> shift)]
        if head != 0:
            links = [head, *links[:-1]]
    return links


@dsl.function
def advance(bins: Bins, links: list[int]) -> tuple[int, list[int]]:
    """The record that the first link points to, and the links that are left."""
    record, word = links[0] >> SLOT_BITS, LINKS_START + (links[0] & ((1 << SLOT_BITS) - 1))
    link = bins.heap[record + word // 4][word % 4]
    return record, [link, *links[1:]] if link != 0 else [*links[1:], 0]
