"""A short cut for CPUs, where passing fragments through memory costs more than a simple shader does.

An invocation owns a block. It sorts the block's triangles in registers, and shades and blends them in turn. A block
is left as it was, for the general stages, if it has too many triangles, has another batch's, or has some that cross
where they are ordered by depth.
"""

from collections.abc import Sequence

from tileshade import dsl
from tileshade.dsl import asint, int2, int3, uint
from tileshade.raster.bins import Bins, Record, advance, lists_above
from tileshade.raster.coverage import first_depth, triangle_depths
from tileshade.raster.fragments import fragment_at, load_varyings, shade
from tileshade.raster.ordered.gather import pixels_within
from tileshade.raster.ordered.operations import compare, write_color
from tileshade.raster.ordered.sorting import precedes
from tileshade.raster.ordered.traits import Traits
from tileshade.raster.program import Program
from tileshade.raster.records import BLOCK, NO_KEY, PIXELS, Geometry, draw_of, fetch_triangle, placed, triangle_number
from tileshade.raster.resolve import store_pixel
from tileshade.raster.scheduling import WORKGROUP, Schedule, Spread, Thread
from tileshade.raster.surface import (
    NEAREST,
    OPEN,
    Canvas,
    Surface,
    background,
    block_grid,
    block_index,
    block_of,
    load_depths,
    load_keys,
)
from tileshade.raster.targets import Output

_MOST_TRIANGLES = 24
_MOST_BATCHES = 4  # each costs a sweep over the frame
_BINDINGS = 20
_SMALL, _TINY = 300, 40  # shaders, in operations. The second kind is compiled once for each pixel of a block.


def suits(schedule: Schedule, canvas: Canvas, traits: Traits, programs: Sequence[Program]) -> bool:
    has_room = schedule.is_cpu and schedule.bindings >= _BINDINGS and len(schedule.pixel_masks) == 1
    is_plain = {"depth", "blend"} <= dict(traits.rules).keys() and canvas.samples == len(canvas.targets) == 1
    return (
        has_room
        and is_plain
        and not (traits.has_offsets or traits.has_shader_depth or traits.has_stencil)
        and len(programs) <= _MOST_BATCHES
        and all(each.link.fragment_size <= _SMALL and not each.alpha_to_coverage for each in programs)
    )


def pixel_loop(program: Program) -> Sequence[int]:
    """A tuple is unrolled."""
    return tuple(range(len(PIXELS))) if program.link.fragment_size <= _TINY else range(len(PIXELS))


@dsl.function
def _sorted_triangles(bins: Bins, block: int3, by_depth: dsl.Static[bool]) -> tuple[list[int3], int]:
    """Each one's depth in the middle of the block, its number and its record, and how many there are."""
    links, entries, count = lists_above(bins, block), [int3(NEAREST)] * _MOST_TRIANGLES, 0
    while links[0] != 0 and count <= _MOST_TRIANGLES:
        record, links = advance(bins, links)
        t = bins.heap.read_as(Record, record)
        depth = asint(first_depth(t, block.xy * BLOCK + BLOCK // 2)) if by_depth else 0
        new, count = int3(depth, triangle_number(t.key), record), count + 1
        is_later = [precedes(new.xy, each.xy) if by_depth else new.y < each.y for each in entries]
        shifted = [new, *[each if later else new for each, later in zip(entries[:-1], is_later[:-1], strict=True)]]
        entries = [a if later else b for a, b, later in zip(shifted, entries, is_later, strict=True)]
    return entries, count


@dsl.kernel(workgroup=WORKGROUP)
def blend_in_place(
    thread: Thread,
    geometry: Geometry,
    bins: Bins,
    surface: Surface,
    blended: dsl.Buffer[int],
    pixels: dsl.Buffer[uint],
    spread: Spread,
    batch: int,
    program: dsl.Static[Program],
    format: dsl.Static[str],
    traits: dsl.Static[Traits],
    bits: dsl.Static[Sequence[int]],
    direct: dsl.Static[Output | None],
) -> None:
    """For each block that it finishes, `blended` gets one more than the number of fragments.

    With a `direct` output, nothing is drawn later, so colours go to its `pixels` and not to the surface.
    """
    block = block_of(spread.job(thread))
    if any(block >= block_grid()):
        return
    entries, count = _sorted_triangles(bins, block, traits.by_depth)
    if count == 0 or count > _MOST_TRIANGLES or draw_of(geometry, entries[0].y).batch != batch:
        return
    corner, index = block.xy * BLOCK, block_index(block)
    start, is_open = index * len(PIXELS), surface.marks[index] == OPEN
    depths, keys = load_depths(surface, block, index), load_keys(surface, index)
    colors = [
        surface.colors[start + bit] if is_open | (key != NO_KEY) else background(0, format)
        for bit, key in enumerate(keys)
    ]
    latest, fragments, is_sound = [int2(0)] * len(PIXELS), 0, True
    while is_sound and count > 0:
        _, number, record = entries[0]
        entries, count, draw = [*entries[1:], entries[-1]], count - 1, draw_of(geometry, number)
        is_sound, state = draw.batch == batch, traits.folded(geometry.states[draw.state])
        offered = triangle_depths(bins.heap.read_as(Record, record), corner)
        allowed = pixels_within(state.scissor, corner) if is_sound else 0
        t, properties = fetch_triangle(geometry, draw, number), program.properties(geometry.materials, draw.material)
        varyings = load_varyings(geometry, draw, program, t)
        with placed(geometry, draw):
            for bit in bits:
                depth = offered[bit]
                is_covered = (depth >= 0) & (allowed >> bit & 1 != 0)
                if traits.by_depth:
                    is_sound &= (not is_covered) | precedes(latest[bit], int2(depth, number))
                    latest[bit] = int2(depth, number) if is_covered else latest[bit]
                result = shade(geometry, draw, program, properties, fragment_at(block, bit, t), varyings, False)
                passes = is_covered & compare(state.depth.compare, depths[bit], depth)
                fragments += int(passes)
                passes &= not result.discarded
                color = write_color(state, result.colors[0], colors[bit], 0, format)
                colors[bit] = color if passes else colors[bit]
                if traits.writes_depth:
                    depths[bit], keys[bit] = (depth, number) if passes else (depths[bit], keys[bit])
    blended[index] = 1 + fragments if is_sound else 0
    if is_sound and direct is not None:
        for bit in bits:
            store_pixel(pixels, block, bit, colors[bit], background(0, format), direct.format)
    elif is_sound:
        surface.marks[index] = OPEN
        for bit, color in enumerate(colors):
            surface.colors[start + bit] = color
        if traits.writes_depth or not is_open:
            for bit, (depth, key) in enumerate(zip(depths, keys, strict=True)):
                surface.depths[start + bit], surface.keys[start + bit] = depth, key
        if not is_open:
            for bit in range(len(PIXELS)):
                surface.stencils[start + bit] = 0
