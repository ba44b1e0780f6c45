"""Device timestamps between recorded commands."""

from __future__ import annotations

from collections.abc import Iterator

from tileshade.runtime.api import Handle, Struct, call, vk
from tileshade.runtime.recorder import Recorder

_POOL_SIZE = 64


class Stopwatch:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._pools: list[Handle] = []
        self._names: list[str] = []
        self.lap("")

    def lap(self, name: str) -> None:
        """Gives a name to what has been recorded since the last lap."""
        recorder, query = self._recorder, len(self._names) % _POOL_SIZE
        if query == 0:
            info = Struct("VkQueryPoolCreateInfo", queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=_POOL_SIZE)
            self._pools.append(recorder.connection.create(recorder, "QueryPool", info))
            recorder.record("vkCmdResetQueryPool", self._pools[-1], 0, _POOL_SIZE)
        recorder.record("vkCmdWriteTimestamp", vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, self._pools[-1], query)
        self._names.append(name)

    def laps(self) -> Iterator[tuple[str, float]]:
        """Each one's name and milliseconds, in the latest submission."""
        connection = self._recorder.connection
        ticks, flags = vk.ffi.new("uint64_t[]", len(self._names)), vk.VK_QUERY_RESULT_64_BIT
        with connection.idle() as device:
            for first, pool in zip(range(0, len(ticks), _POOL_SIZE), self._pools, strict=True):
                count = min(_POOL_SIZE, len(ticks) - first)
                results = 8 * count, ticks + first, 8, flags | vk.VK_QUERY_RESULT_WAIT_BIT
                call("vkGetQueryPoolResults", device, pool, 0, count, *results)
        for lap, name in enumerate(self._names[1:]):
            yield name, (ticks[lap + 1] - ticks[lap]) % 2**connection.info.clock_bits * connection.info.tick_ns / 1e6
