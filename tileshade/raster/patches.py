"""Stage 5: group the visible pixels into patches, and sort the patches by the batch that shades them."""

from tileshade import dsl
from tileshade.dsl import atomic_add, atomic_max
from tileshade.raster.records import CLUSTER, PATCHES_NEEDED, Geometry, Patch, triangle_number
from tileshade.raster.scheduling import WORKGROUP, Span, Thread, span


@dsl.struct
class Patches:
    found: dsl.Buffer[Patch]
    counts: dsl.Buffer[int]  # of all patches, then of each batch's
    sorted: dsl.Buffer[Patch]
    spans: dsl.Buffer[Span]  # in the same order as `counts`


@dsl.function
def add_patches(geometry: Geometry, patches: Patches, status: dsl.Buffer[int], block: int, keys: list[int]) -> None:
    """A draw's triangles have consecutive numbers, so each pass of the loop peels off the latest draw."""
    numbers = [triangle_number(key) for key in keys]
    latest = max(numbers)
    while latest > 0:
        owner = geometry.triangle_owners[latest // CLUSTER]
        draw = geometry.draws[owner]
        mask = sum(1 << bit if number >= draw.first_triangle else 0 for bit, number in enumerate(numbers))
        slot = atomic_add(patches.counts, 0, 1)
        if slot < len(patches.found):
            patches.found[slot] = Patch(block, mask, owner, atomic_add(patches.counts, 1 + draw.batch, 1))
        else:
            atomic_max(status, PATCHES_NEEDED, slot + 1)
        numbers = [number if number < draw.first_triangle else 0 for number in numbers]
        latest = max(numbers)


@dsl.kernel(workgroup=1)
def lay_out_patches(patches: Patches, batch_count: int) -> None:
    total = 0
    for batch in range(1, batch_count + 1):
        patches.spans[batch] = span(total, patches.counts[batch])
        total += patches.counts[batch]
    patches.spans[0] = span(0, total)


@dsl.kernel(workgroup=WORKGROUP)
def sort_patches(thread: Thread, geometry: Geometry, patches: Patches) -> None:
    if thread < patches.spans[0].count:
        patch = patches.found[thread]
        patches.sorted[patches.spans[1 + geometry.draws[patch.draw].batch].first + patch.rank] = patch
