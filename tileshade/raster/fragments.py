"""From a visible pixel back to its triangle, and its place on that triangle."""

from tileshade import dsl
from tileshade.dsl import dot, firstbitlow, float2, float3, int2, max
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
from tileshade.raster.view import BAND
from tileshade.raster.visibility import Surface, surface_start


@dsl.struct
class Fragment:
    pixel: int2  # in the whole frame
    address: int  # in the band's outputs
    triangle: Triangle


@dsl.function
def first_fragment(geometry: Geometry, surface: Surface, draw: Draw, patch: Patch, mask: int) -> Fragment:
    """The fragment for the lowest bit of `mask`."""
    band, block, bit = BAND.value, unpack_block(patch.block), firstbitlow(mask)
    pixel = block * BLOCK + int2(bit % BLOCK, bit // BLOCK)
    triangle = fetch_triangle(geometry, draw, triangle_number(surface.keys[surface_start(block) + bit]))
    return Fragment(pixel + int2(0, band.top), pixel.y * band.frame.x + pixel.x, triangle)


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
