"""Stage 4: find the nearest triangle at each pixel.

An invocation owns one block, keeps its depths and keys in registers, and walks the lists of the
tiles above it. The greatest (depth, key) wins, so the order of the lists cannot change the picture.
Triangles whose shader discards get passes of their own, which ask the shader about each pixel that would win.
"""

from typing import Literal

from tileshade import dsl
from tileshade.dsl import asint, atomic_max, firstbitlow, float2, int2, precise
from tileshade.raster.bins import LEVELS, Bins, Record, follow, tile_grid
from tileshade.raster.edges import PIXEL, edge
from tileshade.raster.fragments import fragment_at, shade
from tileshade.raster.patches import Patches, add_patches
from tileshade.raster.program import Program
from tileshade.raster.records import (
    BLOCK,
    CLUSTER,
    LIST_TOO_LONG,
    NO_KEY,
    PIXELS,
    Geometry,
    fetch_triangle,
    pack_block,
    placed,
    triangle_number,
)
from tileshade.raster.scheduling import WORKGROUP, Spread, Thread
from tileshade.raster.surface import Surface, block_grid, surface_start
from tileshade.raster.view import BAND

Resume = Literal["nothing", "depths", "depths and keys"]


@dsl.function
def lists_above(bins: Bins, pixel: int2) -> list[int]:
    """The first link of each list that is not empty, the largest tile's first, then zeros."""
    links = [0] * len(LEVELS)
    for level, (shift, _) in enumerate(LEVELS):
        start, pitch = tile_grid(level)
        head = bins.heads[start + (pixel.y >> shift) * pitch + (pixel.x >> shift)]
        if head != 0:
            links = [head, *links[:-1]]
    return links


@dsl.function
def triangle_depths(t: Record, corner: int2) -> list[int]:
    """A pixel outside an edge gets a negative depth, as does one past the far plane, and those never win."""
    edges = [edge(t.a, t.b, corner), edge(t.b, t.c, corner), edge(t.c, t.a, corner)]
    offset = float2(corner * PIXEL - t.a) * (1 / PIXEL)
    first_depth = t.depth + t.slope.x * offset.x + t.slope.y * offset.y
    depths = [0] * len(PIXELS)
    for index, (x, y) in enumerate(PIXELS):
        e0, e1, e2 = [e.x + e.z * y + e.y * x for e in edges]
        plane = precise(first_depth + t.slope.y * y + t.slope.x * x)
        depths[index] = min(asint(plane), t.nearest) | ((e0 | e1 | e2) >> 31)
    return depths


@dsl.function
def not_discarded(geometry: Geometry, program: Program, number: int, block: int2, wins: list[bool]) -> list[bool]:
    """Only the code that the discard depends on survives here, since the colour is not used."""
    draw = geometry.draws[geometry.triangle_owners[number // CLUSTER]]
    triangle, properties = fetch_triangle(geometry, draw, number), program.properties(geometry.materials, draw.material)
    kept = pending = sum(int(win) << bit for bit, win in enumerate(wins))
    with placed(geometry.transforms[draw.instance]):
        while pending != 0:
            bit = firstbitlow(pending)
            _, discarded = shade(geometry, draw, program, properties, fragment_at(block, bit, triangle))
            kept ^= int(discarded) << bit
            pending &= pending - 1
    return [kept >> bit & 1 != 0 for bit in range(len(PIXELS))]


@dsl.kernel(workgroup=WORKGROUP)
def resolve_visibility(
    thread: Thread,
    geometry: Geometry,
    bins: Bins,
    surface: Surface,
    patches: Patches,
    spread: Spread,
    most_visits: int,
    resume: dsl.Static[Resume],
    keep_depths: dsl.Static[bool],
    make_patches: dsl.Static[bool],
    cutout: dsl.Static[Program | None],
) -> None:
    # Four neighbouring invocations make a square, so that they mostly visit the same triangles.
    job, grid = spread.job(thread), block_grid()
    squares_across = (grid.x + 1) // 2
    row = job // 4 // squares_across
    block = int2(job // 4 - row * squares_across, row) * 2 + int2(job & 1, job >> 1 & 1)
    if any(block >= grid):
        return
    corner, start = block * BLOCK, surface_start(block)
    links = lists_above(bins, corner)
    if links[0] == 0 and (not make_patches if resume == "depths and keys" else not keep_depths):
        return

    # Pixels past the frame's edge start nearer than anything can be.
    inside = int2(BAND.value.frame.x, BAND.value.rows) - corner
    depths = [0 if x < inside.x and y < inside.y else 0x7FFFFFFF for x, y in PIXELS]
    keys = [NO_KEY] * len(PIXELS)
    if resume != "nothing":
        depths = [surface.depths[start + index] for index in range(len(PIXELS))]
    if resume == "depths and keys":
        keys = [surface.keys[start + index] for index in range(len(PIXELS))]

    visits = 0
    while True:
        # Each lane skips ahead by itself, so the costly part below has work in all of them.
        farthest = min(depths)
        found = 0
        while found == 0 and links[0] != 0 and visits < most_visits:
            record, link = follow(bins, links[0])
            links = [link, *links[1:]] if link != 0 else [*links[1:], 0]
            found = record if bins.heap.read_as(Record, record).nearest >= farthest else 0
            visits += 1
        if found == 0:
            break
        triangle = bins.heap.read_as(Record, found)
        offered = triangle_depths(triangle, corner)
        wins = [new + int(triangle.key > key) > old for new, old, key in zip(offered, depths, keys, strict=True)]
        if cutout is not None:
            wins = not_discarded(geometry, cutout, triangle_number(triangle.key), block, wins)
        depths = [new if win else old for win, new, old in zip(wins, offered, depths, strict=True)]
        keys = [triangle.key if win else key for win, key in zip(wins, keys, strict=True)]
    if links[0] != 0:
        atomic_max(bins.status, LIST_TOO_LONG, 1)

    for index, (depth, key) in enumerate(zip(depths, keys, strict=True)):
        surface.keys[start + index] = key
        if keep_depths:
            surface.depths[start + index] = depth
    if make_patches:
        add_patches(geometry, patches, bins.status, pack_block(block), keys)
