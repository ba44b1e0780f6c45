"""Stage 6: run the user's fragment function, once for each visible pixel."""

from tileshade import dsl
from tileshade.dsl import float2, float3, float4
from tileshade.raster.fragments import barycentrics, first_fragment, shade
from tileshade.raster.patches import Patches
from tileshade.raster.program import Program
from tileshade.raster.records import Geometry, placed
from tileshade.raster.scheduling import WORKGROUP, Thread
from tileshade.raster.surface import Surface
from tileshade.raster.targets import Targets, pack_color


@dsl.kernel(workgroup=WORKGROUP)
def shade_patches(
    thread: Thread,
    geometry: Geometry,
    surface: Surface,
    patches: Patches,
    targets: Targets,
    batch: int,
    program: dsl.Static[Program],
    outputs: dsl.Static[frozenset[str]],
    srgb: dsl.Static[bool],
) -> None:
    span = patches.spans[1 + batch]
    if thread >= span.count:
        return
    patch = patches.sorted[span.first + thread]
    draw = geometry.draws[patch.draw]
    properties = program.properties(geometry.materials, draw.material)
    mask = patch.mask
    with placed(geometry.transforms[draw.instance]):
        while mask != 0:
            fragment = first_fragment(geometry, surface, draw, patch, mask)
            mask &= mask - 1
            color = shade(geometry, draw, program, properties, fragment)[0].rgb
            if "color" in outputs:
                targets.color[fragment.address] = pack_color(float4(color, 1), srgb)
            if "hdr" in outputs:
                targets.hdr[fragment.address] = float4(color, 1)


@dsl.kernel(workgroup=WORKGROUP)
def describe_patches(
    thread: Thread,
    geometry: Geometry,
    surface: Surface,
    patches: Patches,
    targets: Targets,
    outputs: dsl.Static[frozenset[str]],
) -> None:
    """Writes the outputs that need no shading."""
    if thread >= patches.spans[0].count:
        return
    patch = patches.sorted[thread]
    draw = geometry.draws[patch.draw]
    mask = patch.mask
    while mask != 0:
        fragment = first_fragment(geometry, surface, draw, patch, mask)
        mask &= mask - 1
        weights, _ = barycentrics(fragment, float2(0))
        corners = fragment.triangle.corners
        if "depth" in outputs:
            depths = float3(*[geometry.view_depths[draw.first_vertex + corner] for corner in corners.xyz])
            targets.depth[fragment.address] = dsl.dot(depths, weights)
        if "object_id" in outputs:
            targets.object_id[fragment.address] = draw.instance + 1
        if "triangle_id" in outputs:
            targets.triangle_id[fragment.address] = corners.w
        if "barycentric" in outputs:
            for index, weight in enumerate(weights):
                targets.barycentric[3 * fragment.address + index] = weight
