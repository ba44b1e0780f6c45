"""Stage 6 of the opaque path: run the user's fragment function, once for each visible triangle at each pixel."""

from tileshade import dsl
from tileshade.dsl import firstbitlow, uint
from tileshade.raster.fragments import fragment_at, load_varyings, pixel_address, shade
from tileshade.raster.patches import Patches
from tileshade.raster.program import Program
from tileshade.raster.records import PIXELS, Geometry, draw_of, fetch_triangle, placed, triangle_number, unpack_block
from tileshade.raster.scheduling import WORKGROUP, Thread
from tileshade.raster.surface import Canvas, Surface, block_index
from tileshade.raster.targets import Output, as_kept, store, unblended

MOST_DIRECT = 2


@dsl.kernel(workgroup=WORKGROUP)
def shade_patches(
    thread: Thread,
    geometry: Geometry,
    surface: Surface,
    patches: Patches,
    first_output: dsl.Buffer[uint],
    second_output: dsl.Buffer[uint],
    batch: int,
    pixels: int,
    program: dsl.Static[Program],
    canvas: dsl.Static[Canvas],
    direct: dsl.Static[tuple[Output, ...]],
) -> None:
    """Shades the pixels that have a bit in `pixels`. Colours go to the `direct` outputs, or else to the surface."""
    span = patches.spans[1 + batch]
    if thread >= span.count:
        return
    patch = patches.sorted[span.first + thread]
    draw, block = draw_of(geometry, patch.number), unpack_block(patch.block)
    properties = program.properties(geometry.materials, draw.material)
    start, mask, latest = block_index(block) * canvas.samples * len(PIXELS), patch.mask & pixels, patch.number
    with placed(geometry.transforms[draw.instance]):
        while mask != 0:
            bit = firstbitlow(mask)
            addresses = [start + sample * len(PIXELS) + bit for sample in range(canvas.samples)]
            numbers = [triangle_number(surface.keys[address]) for address in addresses]
            number, is_last = numbers[0], True
            if canvas.samples > 1:  # this draw's triangles at the pixel take turns, from the latest down
                number = max(each if each <= latest else 0 for each in numbers)
                is_last = max(each if each < number else 0 for each in numbers) < draw.first_triangle
                latest = patch.number if is_last else number - 1
            mask &= mask - int(is_last)
            t = fetch_triangle(geometry, draw, number)
            varyings, fragment = load_varyings(geometry, draw, program, t), fragment_at(block, bit, t)
            colors = shade(geometry, draw, program, properties, fragment, varyings, canvas.samples > 1).colors
            for buffer, output in zip((first_output, second_output), direct, strict=False):
                store(buffer, pixel_address(block, bit), unblended(colors[output.target], output.format), output.format)
            for target, format in enumerate(() if len(direct) > 0 else canvas.targets):
                color = as_kept(unblended(colors[target], format), format)
                for address, each in zip(addresses, numbers, strict=True):
                    if canvas.samples == 1 or each == number:
                        surface.colors[address * len(canvas.targets) + target] = color
