"""A compiled kernel on a device, checked against the device's limits."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping

from tileshade import spirv
from tileshade.dsl.kernels import PUSH_WORDS
from tileshade.dsl.layout import round_up
from tileshade.errors import Error
from tileshade.ir.nodes import Module, Resource
from tileshade.runtime.adapters import DeviceInfo
from tileshade.runtime.api import Handle, Struct, call, fetch, vk
from tileshade.runtime.buffers import DeviceBuffer
from tileshade.runtime.connection import Connection
from tileshade.runtime.loop_budget import PROBE
from tileshade.runtime.textures import DeviceTexture

Bound = Mapping[Resource, DeviceBuffer | DeviceTexture]

_DESCRIPTORS = {
    "buffer": "STORAGE_BUFFER",
    "uniform": "UNIFORM_BUFFER",
    "texture": "COMBINED_IMAGE_SAMPLER",
    "texels": "UNIFORM_TEXEL_BUFFER",
}


class Kernel:
    """A module, with what each dispatch needs to know about it."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.resources = spirv.descriptors(module)
        self.written = module.written()
        by_quad = module.accessed_by_quad()
        self.element_words = {resource: 4 if resource in by_quad else 1 for resource in self.resources}

    def texel_buffers(self, info: DeviceInfo, bound: Bound) -> frozenset[Resource]:
        """The buffers to read as texel buffers, which lavapipe loads two to eight times as fast."""
        if not info.is_lavapipe or info.kind != "cpu":
            return frozenset()
        fitting = [
            resource
            for resource, value in bound.items()
            if isinstance(value, DeviceBuffer)
            and resource.kind == "buffer"
            and resource not in self.written
            and value.nbytes <= 4 * self.element_words[resource] * info.limits.texel_buffer_elements
        ]
        room = info.limits.sampled_images - sum(resource.kind == "texture" for resource in self.resources)
        return frozenset(fitting[: max(room, 0)])


def check_limit(info: DeviceInfo, subject: str, needed: int, limit: int, what: str) -> None:
    if needed > limit:
        device = f"the {info.profile} profile" if info.profile else info.name
        raise Error(f"{subject} needs {needed:,} {what}, and {device} allows {limit:,}")


class Pipeline:
    def __init__(self, connection: Connection, kernel: Kernel, texel_buffers: frozenset[Resource]) -> None:
        self._connection, self._kernel = connection, kernel
        self._kinds = ["texels" if resource in texel_buffers else resource.kind for resource in kernel.resources]
        self._types = [getattr(vk, f"VK_DESCRIPTOR_TYPE_{_DESCRIPTORS[kind]}") for kind in self._kinds]
        self._check_limits()
        compute = vk.VK_SHADER_STAGE_COMPUTE_BIT
        bindings = [(binding, type, 1, compute) for binding, type in enumerate(self._types)]
        info = Struct("VkDescriptorSetLayoutCreateInfo", bindingCount=len(bindings), pBindings=bindings)
        self._set_layout = connection.create(self, "DescriptorSetLayout", info)
        info = Struct(
            "VkPipelineLayoutCreateInfo",
            setLayoutCount=1,
            pSetLayouts=[self._set_layout],
            pushConstantRangeCount=1,
            pPushConstantRanges=[(compute, 0, 4 * PUSH_WORDS)],
        )
        self.layout = connection.create(self, "PipelineLayout", info)
        code = spirv.emit(kernel.module, texel_buffers)
        shader = connection.create(
            self, "ShaderModule", Struct("VkShaderModuleCreateInfo", codeSize=len(code), pCode=code)
        )
        stage = Struct("VkPipelineShaderStageCreateInfo", stage=compute, module=shader, pName="main")
        info = Struct("VkComputePipelineCreateInfo", stage=stage, layout=self.layout)
        with connection.idle() as device:
            pipeline = fetch("vkCreateComputePipelines", "VkPipeline", device, None, 1, info, None)
            self.handle = connection.own(self, "vkDestroyPipeline", pipeline)

    def _check_limits(self) -> None:
        info, module, counts = self._connection.info, self._kernel.module, Counter(self._kinds)
        counts["buffer"] -= any(resource.source is PROBE for resource in self._kernel.resources)  # not the kernel's own
        uniform_bytes = max((4 * resource.words for resource in self._kernel.resources), default=0)
        for needed, limit, what in (
            (math.prod(module.workgroup), info.limits.invocations, "invocations in a workgroup"),
            (module.workgroup[2], info.limits.workgroup_depth, "invocations along a workgroup's z"),
            (counts["buffer"] + counts["texels"], info.limits.storage_buffers, "storage buffers"),
            (counts["uniform"], info.limits.uniform_buffers, "uniform buffers"),
            (counts["texture"], info.limits.sampled_images, "textures"),
            (uniform_bytes, info.limits.uniform_bytes, "bytes in a uniform buffer"),
        ):
            check_limit(info, f"kernel {module.name!r}", needed, limit, what)

    def descriptor_set(self, owner: object, bound: Bound) -> Handle:
        """A set that lives as long as `owner`."""
        connection = self._connection
        sizes = list(Counter(self._types or [vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER]).items())
        info = Struct("VkDescriptorPoolCreateInfo", maxSets=1, poolSizeCount=len(sizes), pPoolSizes=sizes)
        pool = connection.create(owner, "DescriptorPool", info)
        info = Struct(
            "VkDescriptorSetAllocateInfo", descriptorPool=pool, descriptorSetCount=1, pSetLayouts=[self._set_layout]
        )
        with connection.idle() as device:
            handle = fetch("vkAllocateDescriptorSets", "VkDescriptorSet", device, info)
            for binding, resource in enumerate(self._kernel.resources):
                write = Struct(
                    "VkWriteDescriptorSet",
                    dstSet=handle,
                    dstBinding=binding,
                    descriptorCount=1,
                    descriptorType=self._types[binding],
                    **self._descriptor(resource, self._kinds[binding], bound[resource]),
                )
                call("vkUpdateDescriptorSets", device, 1, write, 0, None)
        return handle

    def _descriptor(self, resource: Resource, kind: str, value: DeviceBuffer | DeviceTexture) -> dict[str, object]:
        if isinstance(value, DeviceTexture):
            return {"pImageInfo": value.descriptor}
        info, words = self._connection.info, self._kernel.element_words[resource]
        check_limit(info, f"buffer {resource.name!r}", value.nbytes, info.limits.binding_bytes, "bytes in one binding")
        if kind == "texels":
            return {"pTexelBufferView": [value.texel_view(words)]}
        size = 4 * resource.words if kind == "uniform" else round_up(max(value.nbytes, 1), 4 * words)
        return {"pBufferInfo": [(value.handle, 0, size)]}
