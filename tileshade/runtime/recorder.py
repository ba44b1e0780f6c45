"""A command buffer that places its own barriers, from what each command reads and writes."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from tileshade.errors import Error
from tileshade.runtime.api import Struct, call, fetch, vk
from tileshade.runtime.connection import Connection
from tileshade.runtime.pacing import Segment, submit_in_turns


class Recorder:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.barrier_count = 0
        self._used: list[object] = []
        self._reads: set[object] = set()  # since the last barrier
        self._writes: set[object] = set()
        self._ended = False
        info = Struct("VkCommandPoolCreateInfo", queueFamilyIndex=connection.info.queue_family)
        self._pool = connection.create(self, "CommandPool", info)
        self.segments = [self._begin()]
        self._barrier()  # against earlier submissions

    def _begin(self) -> Segment:
        with self.connection.idle() as device:
            allocation = Struct("VkCommandBufferAllocateInfo", commandPool=self._pool, commandBufferCount=1)
            buffer = fetch("vkAllocateCommandBuffers", "VkCommandBuffer", device, allocation)
            call("vkBeginCommandBuffer", buffer, Struct("VkCommandBufferBeginInfo"))
        return Segment(buffer)

    def end_dispatch(self, is_indirect: bool) -> None:
        """Where there is a watchdog, a submission may end here."""
        if self.connection.info.has_watchdog:
            with self.connection.idle():
                call("vkEndCommandBuffer", self.segments[-1].buffer)
            self.segments[-1].is_indirect = is_indirect
            self.segments.append(self._begin())

    def record(self, name: str, *args: Any, reads: Collection[object] = (), writes: Collection[object] = ()) -> None:
        """Adds a command. What it reads and writes stays alive as long as the recorder does."""
        if self._ended:
            raise Error("commands cannot be added after the first submission; start again with device.commands()")
        if not self._writes.isdisjoint([*reads, *writes]) or not self._reads.isdisjoint(writes):
            self._barrier()
            self.barrier_count += 1
        self._reads.update(reads)
        self._writes.update(writes)
        self._used += [*reads, *writes]
        with self.connection.idle():
            call(name, self.segments[-1].buffer, *args)

    def _barrier(self) -> None:
        stages = vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | vk.VK_PIPELINE_STAGE_TRANSFER_BIT
        stages |= vk.VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT
        written = vk.VK_ACCESS_SHADER_WRITE_BIT | vk.VK_ACCESS_TRANSFER_WRITE_BIT
        read = vk.VK_ACCESS_SHADER_READ_BIT | vk.VK_ACCESS_UNIFORM_READ_BIT | vk.VK_ACCESS_TRANSFER_READ_BIT
        read |= vk.VK_ACCESS_INDIRECT_COMMAND_READ_BIT | vk.VK_ACCESS_HOST_READ_BIT
        barrier = Struct("VkMemoryBarrier", srcAccessMask=written, dstAccessMask=written | read)
        later = stages | vk.VK_PIPELINE_STAGE_HOST_BIT
        self.record("vkCmdPipelineBarrier", stages, later, 0, 1, barrier, 0, None, 0, None)
        self._reads.clear()
        self._writes.clear()

    def submit(self, *following: Recorder) -> None:
        """Runs the commands, and then those of the others, and waits. They can be submitted again."""
        recorders = self, *following
        if len(set(recorders)) < len(recorders) or any(each.connection is not self.connection for each in following):
            raise Error("commands that are submitted together must be different, and of one device")
        with self.connection.idle():
            segments = [each for recorder in recorders for each in recorder._finished()]
            if self.connection.info.has_watchdog:
                submit_in_turns(self.connection, segments, recorders)
            else:
                self.connection.execute([each.buffer for each in segments], recorders)

    def _finished(self) -> list[Segment]:
        if not self._ended:
            self._barrier()  # so that the host sees the results
            call("vkEndCommandBuffer", self.segments[-1].buffer)
            self._ended = True
        return self.segments
