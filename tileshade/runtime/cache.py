"""What a device keeps from one dispatch to the next: pipelines, samplers and textures."""

from __future__ import annotations

from functools import cached_property, lru_cache, partial
from weakref import WeakKeyDictionary

from tileshade.images.sampled import Filter, SampledImage, Wrap
from tileshade.runtime.api import Handle
from tileshade.runtime.buffers import DeviceBuffer
from tileshade.runtime.connection import Connection
from tileshade.runtime.kernels import KEPT
from tileshade.runtime.loop_budget import make_probe
from tileshade.runtime.pipelines import Pipeline
from tileshade.runtime.textures import BoundImage, sampler_info, upload_texture


class DeviceCache:
    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.pipeline = lru_cache(KEPT)(partial(Pipeline, connection))
        self._samplers: dict[object, Handle] = {}
        self._textures: WeakKeyDictionary[SampledImage, BoundImage] = WeakKeyDictionary()

    def sampler(self, filter: Filter, wrap: tuple[Wrap, Wrap]) -> Handle:
        if (filter, wrap) not in self._samplers:
            self._samplers[filter, wrap] = self.connection.create(self, "Sampler", sampler_info(filter, wrap))
        return self._samplers[filter, wrap]

    def texture(self, image: SampledImage) -> BoundImage:
        """The image on the device. It stays there for as long as the image lives on the host."""
        if image not in self._textures:
            self._textures[image] = upload_texture(self.connection, image, self.sampler(image.filter, image.wrap))
        return self._textures[image]

    @cached_property
    def loop_probe(self) -> DeviceBuffer:
        return make_probe(self.connection)
