"""The rasterizer's own buffers, and how they grow when a frame does not fit."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from tileshade import dsl
from tileshade.dsl.layout import divide_up, round_up
from tileshade.errors import Error
from tileshade.raster.bins import ARENAS, CLIP_COUNTER, Bins, tile_count
from tileshade.raster.chunks import Chunk, most_items
from tileshade.raster.patches import Patches
from tileshade.raster.records import ARENA_NEEDED, BLOCK, CLUSTER, LIST_TOO_LONG, PATCHES_NEEDED, PIXELS, Patch
from tileshade.raster.scheduling import Span
from tileshade.raster.surface import Surface
from tileshade.raster.targets import FORMATS, Targets
from tileshade.runtime import Device, DeviceBuffer, DeviceInfo

_HEADROOM = 1.25  # so that a list that creeps up from frame to frame does not grow every time


@dataclass(frozen=True)
class Capacity:
    """A first guess, which counts from the device then correct."""

    arena: int  # quads in each arena of the heap
    patches: int
    slices: int = 1  # how many pieces each chunk's triangles are binned in

    def for_scene(self, info: DeviceInfo, pixels: int, triangles: int) -> Capacity:
        """A guess for new geometry. It keeps the room that the last needed, since most changes are small."""
        most = most_items(info)
        arena, patches = min(4096 + 3 * triangles // ARENAS, most // ARENAS), min(64 + pixels // 8, most)
        return Capacity(max(arena, self.arena), max(patches, self.patches))

    def corrected(self, info: DeviceInfo, status: Sequence[int], triangles: int) -> Capacity:
        """What to try next, after a frame that ended with `status`."""
        most = most_items(info)
        arena = max(self.arena, min(int(status[ARENA_NEEDED] * _HEADROOM), most // ARENAS))
        patches = max(self.patches, min(int(status[PATCHES_NEEDED] * _HEADROOM), most))
        pieces = max(divide_up(status[ARENA_NEEDED], arena), 4 if status[LIST_TOO_LONG] else 1)
        capacity = replace(self, arena=arena, patches=patches, slices=min(self.slices * pieces, triangles // CLUSTER))
        if capacity == self:
            raise Error(f"the bindings of {info.name} are too small for this frame")
        return capacity


def band_rows(info: DeviceInfo, width: int, height: int) -> int:
    """At 16 bytes a pixel, a band fits one binding, as do its patches if every pixel has its own."""
    most = max(BLOCK, most_items(info) // round_up(width, BLOCK) // BLOCK * BLOCK)
    bands = divide_up(height, most)
    return min(height, round_up(divide_up(height, bands), BLOCK))


class Workspace:
    def __init__(
        self,
        device: Device,
        width: int,
        rows: int,
        outputs: Collection[str],
        chunks: Sequence[Chunk],
        capacity: Capacity,
    ) -> None:
        def ints(count: int) -> DeviceBuffer:
            return device.empty(count, "i4")

        pixels = round_up(width, BLOCK) * round_up(rows, BLOCK)
        spans = 1 + max((len(chunk.batches) for chunk in chunks), default=0)
        keeps_depths = len(chunks) > 1 or capacity.slices > 1 or any(chunk.cutouts for chunk in chunks)
        self.status = ints(3)
        self.heads, self.counters = ints(tile_count(width, rows)), ints(CLIP_COUNTER + 1)
        self.clipped = device.empty(1, dsl.dtype(Span))
        self.bins = Bins(self.heads, ints(4 * ARENAS * capacity.arena), self.counters, self.status, capacity.arena)
        self.to_clip = ints(max((len(chunk.triangles) for chunk in chunks), default=0))
        self.surface = Surface(ints(pixels if keeps_depths else len(PIXELS)), ints(pixels))
        self.patch_counts, self.spans = ints(spans), device.empty(spans, dsl.dtype(Span))
        found, in_order = (device.empty(capacity.patches, dsl.dtype(Patch)) for _ in range(2))
        self.patches = Patches(found, self.patch_counts, in_order, self.spans)
        self.outputs = {
            name: device.empty(
                (rows if name in outputs else 0, width, *(() if form.word else form.channels)), form.word or form.dtype
            )
            for name, form in FORMATS.items()
        }
        self.targets = Targets(**self.outputs)
