"""From a visible pixel back to its triangle, its place on that triangle, and its colour."""

from tileshade import dsl
from tileshade.dsl import dot, firstbitlow, float2, float3, float4, int2, max
from tileshade.dsl.fragment_functions import quad_pixel
from tileshade.dsl.material_properties import Properties
from tileshade.raster.program import Program
from tileshade.raster.records import (
    BLOCK,
    Draw,
    Geometry,
    Patch,
    Triangle,
    fetch_triangle,
    triangle_number,
    unpack_block,
)
from tileshade.raster.surface import Surface, surface_start
from tileshade.raster.view import BAND, OBJECT_TO_WORLD, handedness


@dsl.struct
class Fragment:
    pixel: int2  # in the whole frame
    address: int  # in the band's outputs
    triangle: Triangle


@dsl.function
def fragment_at(block: int2, bit: int, triangle: Triangle) -> Fragment:
    band, pixel = BAND.value, block * BLOCK + int2(bit % BLOCK, bit // BLOCK)
    return Fragment(pixel + int2(0, band.top), pixel.y * band.frame.x + pixel.x, triangle)


@dsl.function
def first_fragment(geometry: Geometry, surface: Surface, draw: Draw, patch: Patch, mask: int) -> Fragment:
    """The visible fragment for the lowest bit of `mask`."""
    block, bit = unpack_block(patch.block), firstbitlow(mask)
    return fragment_at(
        block, bit, fetch_triangle(geometry, draw, triangle_number(surface.keys[surface_start(block) + bit]))
    )


@dsl.function
def barycentrics(fragment: Fragment, offset: float2) -> tuple[float3, bool]:
    """Perspective-correct weights `offset` pixels from a fragment, and whether the corners run anticlockwise.

    They are worked out in homogeneous coordinates (Olano and Greer, 1997), so they hold for the
    whole triangle, however it was clipped.
    """
    t = fragment.triangle
    step = float2(2, -2) / float2(BAND.value.frame)
    centre = float2(fragment.pixel) * step + (step * 0.5 + float2(-1, 1))
    w = float3(t.a.w, t.b.w, t.c.w)
    x = float3(t.a.x, t.b.x, t.c.x) - centre.x * w
    y = float3(t.a.y, t.b.y, t.c.y) - centre.y * w
    areas = dsl.cross(x, y)
    anticlockwise = dot(areas, float3(1)) > 0
    sign = 1.0 if anticlockwise else -1.0
    # Coverage comes from snapped corners, so the centre can lie just outside the true triangle. On a
    # sliver, extrapolating even that far would give wild values.
    weights = max(areas * sign, 1e-37)
    weights += (dsl.cross(y, w) * (offset.x * step.x) + dsl.cross(w, x) * (offset.y * step.y)) * sign
    return weights * (1 / dot(weights, float3(1))), anticlockwise


@dsl.function
def shade(
    geometry: Geometry, draw: Draw, program: Program, properties: dsl.Static[Properties | None], fragment: Fragment
) -> tuple[float4, bool]:
    """Runs the user's fragment function: its colour, and whether it discards."""
    t = fragment.triangle
    starts = [draw.first_varying + corner * program.varying_quads for corner in t.corners.xyz]
    varyings = [[geometry.vertices[start + quad] for quad in range(program.varying_quads)] for start in starts]

    pixel = quad_pixel(fragment.pixel)  # derivatives rerun what follows for a neighbouring pixel
    weights, anticlockwise = barycentrics(fragment, float2(pixel - fragment.pixel))
    z, w = t.a.zw * weights.x + t.b.zw * weights.y + t.c.zw * weights.z
    position = float4(float2(pixel) + 0.5, z / w, w)
    front = anticlockwise == (handedness(OBJECT_TO_WORLD.value) > 0)
    return program.run_fragment(varyings, weights, position, front, properties)
