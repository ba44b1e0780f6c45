"""What a device keeps from one dispatch to the next: pipelines and textures."""

from __future__ import annotations

from functools import cached_property, lru_cache, partial
from typing import Any
from weakref import WeakKeyDictionary

from tileshade.dsl.functions import Function
from tileshade.dsl.kernels import Slot, compile_kernel
from tileshade.images.sampled import SampledImage
from tileshade.ir.half import HalfMode
from tileshade.runtime.buffers import DeviceBuffer
from tileshade.runtime.connection import Connection
from tileshade.runtime.loop_budget import make_probe, probe_loop_budget
from tileshade.runtime.pipelines import Kernel, Pipeline
from tileshade.runtime.textures import DeviceTexture

_KEPT = 256  # kernels; commands that were recorded with one that has been dropped still hold it


@lru_cache(_KEPT)
def compiled(
    function: Function,
    statics: tuple[tuple[str, Any, object], ...],
    aliases: tuple[tuple[Slot, Slot], ...],
    half: HalfMode,
    has_loop_budget: bool,
) -> Kernel:
    constants = {name: value for name, value, _ in statics}
    return Kernel(
        compile_kernel(function, constants, half, dict(aliases), probe_loop_budget if has_loop_budget else None)
    )


class DeviceCache:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.pipeline = lru_cache(_KEPT)(partial(Pipeline, connection))
        self._textures: WeakKeyDictionary[SampledImage, DeviceTexture] = WeakKeyDictionary()

    def texture(self, image: SampledImage) -> DeviceTexture:
        """The image on the device. It stays there for as long as the image lives on the host."""
        if image not in self._textures:
            self._textures[image] = DeviceTexture(self.connection, image)
        return self._textures[image]

    @cached_property
    def loop_probe(self) -> DeviceBuffer:
        return make_probe(self.connection)
