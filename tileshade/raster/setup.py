"""Stage 2: gather each triangle's corners, clip the few that need it, and pass them on to be binned."""

from tileshade import dsl
from tileshade.dsl import atomic_add, dot, float2, float4, int2, max, min, precise
from tileshade.raster.binning import bin_triangle
from tileshade.raster.bins import ARENAS, CLIP_COUNTER, Bins
from tileshade.raster.edges import GUARD_BAND
from tileshade.raster.records import CLIPPING_NEEDED, Draw, Geometry, draw_of, fetch_triangle, view_of
from tileshade.raster.scheduling import WORKGROUP, Span, Spread, Thread, span
from tileshade.raster.view import BAND, handedness

_HUGE = 1e30
_MOST_CORNERS = 8  # each of the five planes can add one


@dsl.function
def guard_band(pixels: int = GUARD_BAND) -> float2:
    """Its half-width, in clip space."""
    return 1 + 2 * pixels / float2(BAND.value.frame)


@dsl.function
def clipping_planes(pixels: int = GUARD_BAND) -> list[float4]:
    """The near plane and a guard band's four. The far plane is a test on each pixel's depth."""
    guard = guard_band(pixels)
    sides = [(float4(sign, 0, 0, guard.x), float4(0, sign, 0, guard.y)) for sign in (-1, 1)]
    return [float4(0, 0, -1, 1), *[pair[axis] for axis in (0, 1) for pair in sides]]


@dsl.function
def is_finite(corner: float4) -> bool:
    return all(abs(corner) < _HUGE)


@dsl.function
def needs_no_clipping(corner: float4) -> bool:
    """False for NaN and infinity."""
    return (
        all(abs(corner.xy) <= precise(guard_band() * corner.w))
        and -_HUGE < corner.z <= corner.w
        and 0 < corner.w < _HUGE
    )


@dsl.function
def may_be_seen(a: float4, b: float4, c: float4) -> bool:
    beyond_a_side = any(min(a.xyz - a.w, b.xyz - b.w, c.xyz - c.w) > 0) or any(
        max(a.xy + a.w, b.xy + b.w, c.xy + c.w) < 0
    )
    return not beyond_a_side and all(is_finite(v) for v in (a, b, c))


@dsl.function
def key_flips(geometry: Geometry, draw: Draw) -> int2:
    """For clockwise and anticlockwise triangles. Under a mirroring transform, what was in front stays in front."""
    return draw.flips.yx if handedness(geometry.transforms[draw.instance].rows) > 0 else draw.flips


@dsl.kernel(workgroup=WORKGROUP)
def set_up_triangles(
    thread: Thread,
    geometry: Geometry,
    bins: Bins,
    to_clip: dsl.Buffer[int],
    spread: Spread,
    first: int,
    group: int,
    run: dsl.Static[int],
) -> None:
    job = spread.job(thread)
    if job >= spread.jobs:
        return
    start = first + job * run
    draw = draw_of(geometry, start)
    if draw.group != group:
        return
    flips = key_flips(geometry, draw)
    for number in range(start, start + run):
        t = fetch_triangle(geometry, draw, number)
        if needs_no_clipping(t.a) & needs_no_clipping(t.b) & needs_no_clipping(t.c):
            bin_triangle(bins, job // WORKGROUP % ARENAS, view_of(draw), t.a, t.b, t.c, number, flips)
        elif may_be_seen(t.a, t.b, t.c):
            to_clip[atomic_add(bins.counters, CLIP_COUNTER, 1)] = number


@dsl.kernel(workgroup=1)
def count_clipped(bins: Bins, clipped: dsl.Buffer[Span], clips: bool) -> None:
    if not clips:
        bins.status[CLIPPING_NEEDED] |= bins.counters[CLIP_COUNTER]
    clipped[0] = span(0, bins.counters[CLIP_COUNTER])


@dsl.function
def clip_polygon(corners: list[float4], count: int, plane: float4) -> tuple[list[float4], int]:
    """Keeps the part where `dot(plane, corner) >= 0` (Sutherland and Hodgman, 1974)."""
    kept, kept_count = corners, 0
    previous = corners[count - 1]
    for index in range(count):
        current = corners[index]
        is_inside = precise(dot(plane, current)) >= 0
        if is_inside != (precise(dot(plane, previous)) >= 0):
            # Always from the inside out, so that the two triangles on an edge cut it at the same point.
            inner, outer = (current, previous) if is_inside else (previous, current)
            kept[kept_count] = precise(
                inner + (outer - inner) * (dot(plane, inner) / (dot(plane, inner) - dot(plane, outer)))
            )
            kept_count += 1
        if is_inside:
            kept[kept_count] = current
            kept_count += 1
        previous = current
    return kept, min(kept_count, _MOST_CORNERS)


@dsl.kernel(workgroup=WORKGROUP)
def clip_triangles(thread: Thread, geometry: Geometry, bins: Bins, to_clip: dsl.Buffer[int]) -> None:
    if thread >= bins.counters[CLIP_COUNTER]:
        return
    number = to_clip[thread]
    draw = draw_of(geometry, number)
    t, planes = fetch_triangle(geometry, draw, number), clipping_planes()
    corners, count = [t.a, t.b] + [t.c] * (_MOST_CORNERS - 2), 3
    for plane in range(len(planes)):
        corners, count = clip_polygon(corners, count, planes[plane])
    # Depth is anchored at a triangle's first corner, and distant depths need the most precision.
    hub = 0
    for index in range(1, count):
        if corners[index].z * corners[hub].w < corners[hub].z * corners[index].w:
            hub = index
    for step in range(1, count - 1):
        a, b, c = corners[hub], corners[(hub + step) % count], corners[(hub + step + 1) % count]
        if min(a.w, b.w, c.w) > 0:
            bin_triangle(bins, thread % ARENAS, view_of(draw), a, b, c, number, key_flips(geometry, draw))
