"""An open device: its queue, its memory, and the lifetime of everything made on it."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tileshade.errors import Error
from tileshade.runtime.adapters import FLOAT16_EXTENSION, DeviceInfo, is_forked, refuse_fork
from tileshade.runtime.api import Handle, Struct, call, fetch, vk

_WAIT_SLICE_NS = 50_000_000  # between slices, Python can see Ctrl-C


def _open(info: DeviceInfo) -> Handle:
    extensions = [FLOAT16_EXTENSION] * info.float16 + list(info.extensions & {"VK_KHR_portability_subset"})
    queue = Struct("VkDeviceQueueCreateInfo", queueFamilyIndex=info.queue_family, queueCount=1, pQueuePriorities=[1.0])
    create = Struct(
        "VkDeviceCreateInfo",
        pNext=Struct("VkPhysicalDeviceShaderFloat16Int8Features", shaderFloat16=1) if info.float16 else vk.ffi.NULL,
        queueCreateInfoCount=1,
        pQueueCreateInfos=queue,
        enabledExtensionCount=len(extensions),
        ppEnabledExtensionNames=extensions,
        pEnabledFeatures=Struct("VkPhysicalDeviceFeatures", robustBufferAccess=1),
    )
    return fetch("vkCreateDevice", "VkDevice", info.handle, create, None)


class Connection:
    def __init__(self, info: DeviceInfo) -> None:
        refuse_fork()
        self.info = info
        self._lock = threading.RLock()
        self._handle: Handle = _open(info)
        self._queue = fetch("vkGetDeviceQueue", "VkQueue", self._handle, info.queue_family, 0)
        self._memory = fetch("vkGetPhysicalDeviceMemoryProperties", "VkPhysicalDeviceMemoryProperties", info.handle)
        self._fence = fetch("vkCreateFence", "VkFence", self._handle, Struct("VkFenceCreateInfo"), None)
        self._in_flight: object = None
        self._owned: dict[int, list[tuple[str, Handle]]] = {}  # by the owner's id: (destructor, handle)
        self._finalizer = weakref.finalize(self, _destroy_device, self._handle, self._fence, self._owned)
        self._finalizer.atexit = False  # the process is ending, and the device may still be busy

    @contextmanager
    def idle(self) -> Iterator[Handle]:
        """Holds the device for this thread, once work that an interrupted wait left running has ended."""
        refuse_fork()
        with self._lock:
            if not self._finalizer.alive:
                raise Error("the device is closed")
            self._wait()
            yield self._handle

    def create(self, owner: object, kind: str, info: Struct) -> Handle:
        """Makes a Vulkan object, such as a "Buffer", that is destroyed with `owner` or with the device."""
        with self.idle() as device:
            return self.own(owner, f"vkDestroy{kind}", fetch(f"vkCreate{kind}", f"Vk{kind}", device, info, None))

    def own(self, owner: object, destructor: str, handle: Handle) -> Handle:
        if id(owner) not in self._owned:
            self._owned[id(owner)] = []
            weakref.finalize(owner, self._release, id(owner)).atexit = False
        self._owned[id(owner)].append((destructor, handle))
        return handle

    def allocate(self, owner: object, kind: str, handle: Handle, preferences: list[int]) -> Handle:
        """Binds memory to a "Buffer" or an "Image". `preferences` are sets of property flags, best first."""
        with self.idle() as device:
            needs = fetch(f"vkGet{kind}MemoryRequirements", "VkMemoryRequirements", device, handle)
            types = [index for index in range(self._memory.memoryTypeCount) if needs.memoryTypeBits >> index & 1]
            flags = {index: self._memory.memoryTypes[index].propertyFlags for index in types}
            index = next(index for wanted in preferences for index in types if flags[index] & wanted == wanted)
            info = Struct("VkMemoryAllocateInfo", allocationSize=needs.size, memoryTypeIndex=index)
            memory = self.own(owner, "vkFreeMemory", fetch("vkAllocateMemory", "VkDeviceMemory", device, info, None))
            call(f"vkBind{kind}Memory", device, handle, memory, 0)
            return memory

    def execute(self, command_buffer: Handle, keep_alive: Any) -> None:
        """Submits and waits. `keep_alive` is held until the device has finished, even after Ctrl-C."""
        submit = Struct("VkSubmitInfo", commandBufferCount=1, pCommandBuffers=[command_buffer])
        with self.idle() as device:
            call("vkResetFences", device, 1, [self._fence])
            call("vkQueueSubmit", self._queue, 1, submit, self._fence)
            self._in_flight = keep_alive
            self._wait()

    def _wait(self) -> None:
        while self._in_flight is not None:
            if call("vkWaitForFences", self._handle, 1, [self._fence], 1, _WAIT_SLICE_NS) != vk.VK_TIMEOUT:
                self._in_flight = None

    def _release(self, owner: int) -> None:
        if not is_forked():
            with self._lock:
                _destroy(self._handle, self._owned.pop(owner, []))

    def close(self) -> None:
        if self._finalizer.alive and not is_forked():
            with self.idle():
                self._finalizer()


def _destroy(device: Handle, objects: list[tuple[str, Handle]]) -> None:
    for destructor, handle in reversed(objects):
        call(destructor, device, handle, None)


def _destroy_device(device: Handle, fence: Handle, owned: dict[int, list[tuple[str, Handle]]]) -> None:
    if not is_forked():
        while owned:
            _destroy(device, owned.popitem()[1])
        call("vkDestroyFence", device, fence, None)
        call("vkDestroyDevice", device, None)
