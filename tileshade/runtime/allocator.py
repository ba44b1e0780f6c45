"""Device memory. A device may allow only 4,096 allocations, so small resources share slabs."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from tileshade.runtime.api import Handle, Struct, call, fetch, vk

_SMALLEST, _LARGEST_SHARED = 256, 1 << 20
_SLAB_BYTES, _LEAST_PIECES = 1 << 20, 8

_Pool = tuple[str, int, int]  # buffers or images, which may not share a page; a memory type; a size


@dataclass(frozen=True)
class Piece:
    memory: Handle
    offset: int
    address: Any  # None if the host cannot map it
    pool: _Pool | None  # None if it has its allocation to itself


class Allocator:
    def __init__(self, device: Handle, physical_device: Handle) -> None:
        self._device = device
        properties = fetch("vkGetPhysicalDeviceMemoryProperties", "VkPhysicalDeviceMemoryProperties", physical_device)
        self._flags = [properties.memoryTypes[index].propertyFlags for index in range(properties.memoryTypeCount)]
        self._free: defaultdict[_Pool, list[Piece]] = defaultdict(list)
        self._slabs: list[Handle] = []

    def take(self, kind: str, needs: Any, preferences: list[int]) -> Piece:
        allowed = [index for index in range(len(self._flags)) if needs.memoryTypeBits >> index & 1]
        type = next(index for wanted in preferences for index in allowed if self._flags[index] & wanted == wanted)
        size = max(_SMALLEST, needs.alignment, 1 << (needs.size - 1).bit_length())
        if size > _LARGEST_SHARED:
            return self._allocate(kind, type, needs.size, 1, None)[0]
        pool = kind, type, size
        if not self._free[pool]:
            pieces = self._allocate(kind, type, size, max(_LEAST_PIECES, min(_SLAB_BYTES // size, 256)), pool)
            self._slabs.append(pieces[0].memory)
            self._free[pool] += pieces
        return self._free[pool].pop()

    def _allocate(self, kind: str, type: int, size: int, count: int, pool: _Pool | None) -> list[Piece]:
        info = Struct("VkMemoryAllocateInfo", allocationSize=size * count, memoryTypeIndex=type)
        memory, start = fetch("vkAllocateMemory", "VkDeviceMemory", self._device, info, None), None
        if kind == "Buffer" and self._flags[type] & vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT:
            start = vk.ffi.cast("char*", fetch("vkMapMemory", "void*", self._device, memory, 0, size * count, 0))
        return [Piece(memory, at, start and start + at, pool) for at in range(0, size * count, size)]

    def give_back(self, piece: Piece) -> None:
        if piece.pool:
            self._free[piece.pool].append(piece)
        else:
            call("vkFreeMemory", self._device, piece.memory, None)

    def close(self) -> None:
        while self._slabs:
            call("vkFreeMemory", self._device, self._slabs.pop(), None)
