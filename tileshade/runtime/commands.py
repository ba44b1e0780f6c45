"""Dispatches, recorded once and submitted any number of times."""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from tileshade import dsl
from tileshade.dsl.functions import expect_role
from tileshade.dsl.layout import to_words
from tileshade.dsl.types import HandleType, coerce_named
from tileshade.errors import Error, one_of
from tileshade.images.sampled import SampledImage
from tileshade.ir.half import HALF_MODES, HalfMode
from tileshade.ir.nodes import Resource
from tileshade.runtime.adapters import DeviceInfo
from tileshade.runtime.api import vk
from tileshade.runtime.arguments import Arguments, check_buffer
from tileshade.runtime.buffers import DeviceBuffer
from tileshade.runtime.cache import DeviceCache, compiled
from tileshade.runtime.loop_budget import PROBE, check_probe
from tileshade.runtime.recorder import Recorder
from tileshade.runtime.textures import DeviceTexture

Half = HalfMode | Literal["auto"]
Extent = int | Sequence[int]
_UNLIMITED = 2**32 - 1


def half_mode(info: DeviceInfo, half: Half) -> HalfMode:
    one_of("half", half, ("auto", *HALF_MODES))
    if half == "native" and not info.float16:
        raise Error(f"{info.name} has no native fp16; half='emulate' gives the same results on any device")
    return ("native" if info.float16 else "float") if half == "auto" else half


class Commands:
    def __init__(self, cache: DeviceCache) -> None:
        self._cache = cache
        self._info = cache.connection.info
        self._recorder = Recorder(cache.connection)

    @property
    def barrier_count(self) -> int:
        """How many barriers the hazards between commands have called for."""
        return self._recorder.barrier_count

    def dispatch(
        self,
        kernel: Callable[..., None],
        *args: Any,
        threads: Extent | None = None,
        groups: Extent | None = None,
        indirect: tuple[DeviceBuffer, int] | None = None,
        half: Half = "auto",
        globals: Mapping[dsl.Global[Any], Any] | None = None,
    ) -> None:
        """As `Device.run`. `indirect` is a buffer, and the byte offset of three group counts in it."""
        function = expect_role(kernel, "kernel")
        if sum(size is not None for size in (threads, groups, indirect)) != 1:
            raise Error("give the size of the dispatch as either threads= or groups=")
        arguments, has_budget = Arguments(function, args), self._info.has_loop_budget
        code = compiled(function, arguments.statics, arguments.aliases, half_mode(self._info, half), has_budget)
        sources: dict[Any, Any] = dict(
            [*arguments.handles.items(), *(globals or {}).items(), (PROBE, self._cache.loop_probe)]
        )
        bound = {resource: self._bind(resource, sources) for resource in code.resources}
        pipeline = self._cache.pipeline(code, code.texel_buffers(self._info, bound))
        record, compute = self._recorder.record, vk.VK_PIPELINE_BIND_POINT_COMPUTE
        descriptors = pipeline.descriptor_set(self._recorder, bound)
        record("vkCmdBindPipeline", compute, pipeline.handle, reads=[pipeline])
        record("vkCmdBindDescriptorSets", compute, pipeline.layout, 0, 1, [descriptors], 0, None)
        reads = list(bound.values())
        writes = [value for resource, value in bound.items() if resource in code.written]

        def push(first: Sequence[int], count: Sequence[int]) -> None:
            data = np.array([*first, *count, *arguments.words], np.uint32)
            stage = vk.VK_SHADER_STAGE_COMPUTE_BIT
            record("vkCmdPushConstants", pipeline.layout, stage, 0, data.nbytes, vk.ffi.from_buffer(data))

        if indirect:
            push((0, 0, 0), (_UNLIMITED,) * 3)
            record("vkCmdDispatchIndirect", indirect[0].handle, indirect[1], reads=[*reads, indirect[0]], writes=writes)
            return
        shape = function.workgroup
        count = _extent(threads) if groups is None else list(map(operator.mul, _extent(groups), shape))
        if max(count) > 2**31:
            raise Error(f"a dispatch has at most 2**31 threads along an axis, not {max(count):,}")
        for first, group_counts in _pieces(count, shape, self._info.limits.group_count):
            push(first, count)
            record("vkCmdDispatch", *group_counts, reads=reads, writes=writes)

    def _bind(self, resource: Resource, sources: Mapping[Any, Any]) -> DeviceBuffer | DeviceTexture:
        source: Any = resource.source
        if source not in sources:
            raise Error(f"this kernel reads the global {resource.name!r}; give it a value with globals={{...}}")
        value, what = sources[source], repr(resource.name)
        if resource.kind == "texture":
            image = value if isinstance(value, SampledImage) else coerce_named(value, source.type, what).source
            return self._cache.texture(image)
        if isinstance(source.type, HandleType):
            check_buffer(value, source.type, what)
        elif not isinstance(value, DeviceBuffer):
            words = to_words(coerce_named(value, source.type, what), source.type)
            value = DeviceBuffer(self._cache.connection, words.shape, words.dtype)
            value.write(words)
        if value.connection is not self._cache.connection:
            raise Error(f"{what} is a buffer of another device")
        if value.nbytes + 12 < 4 * resource.words:
            raise Error(f"{what} needs {4 * resource.words} bytes, and its buffer has {value.nbytes}")
        return value  # type: ignore[no-any-return]

    def fill(self, buffer: DeviceBuffer, word: int = 0) -> None:
        """Sets every 32 bits of a buffer to `word`."""
        if buffer.nbytes:
            self._recorder.record("vkCmdFillBuffer", buffer.handle, 0, buffer.nbytes, word, writes=[buffer])

    def download(self, buffer: DeviceBuffer) -> None:
        """Makes what the buffer now holds readable through `buffer.mapped()` after each submission."""
        buffer.record_download(self._recorder)

    def submit(self) -> None:
        """Runs the commands and waits for them."""
        with self._cache.connection.idle():
            self._recorder.submit()
            check_probe(self._cache.loop_probe)


def _extent(extent: Any) -> list[int]:
    sizes = list(extent) if isinstance(extent, Sequence) else [extent]
    if not 1 <= len(sizes) <= 3 or not all(isinstance(size, int | np.integer) and size >= 0 for size in sizes):
        raise Error(f"threads and groups are one to three integers, none negative, not {extent!r}")
    return [*map(int, sizes), 1, 1][:3]


def _pieces(threads: list[int], shape: Sequence[int], limit: int) -> Iterator[tuple[list[int], list[int]]]:
    """Cuts a grid to fit the device's group count: the first thread and the group counts of each piece."""
    groups = [-(-count // size) for count, size in zip(threads, shape, strict=True)]
    for starts in itertools.product(*(range(0, count, limit) for count in groups)):
        counts = [min(limit, count - start) for count, start in zip(groups, starts, strict=True)]
        yield list(map(operator.mul, starts, shape)), counts
