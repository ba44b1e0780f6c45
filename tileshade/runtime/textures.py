"""Mip-mapped textures on the device, each with its sampler."""

from __future__ import annotations

from typing import Any

import numpy as np

from tileshade.errors import Error
from tileshade.images.sampled import SampledImage
from tileshade.runtime.api import Struct, fetch, vk
from tileshade.runtime.buffers import DeviceBuffer
from tileshade.runtime.connection import Connection
from tileshade.runtime.recorder import Recorder

_WRAPS = {"repeat": "REPEAT", "clamp": "CLAMP_TO_EDGE", "mirror": "MIRRORED_REPEAT"}


def _format(connection: Connection, image: SampledImage) -> tuple[int, type[np.generic]]:
    if image.texels.dtype == np.uint8:
        return vk.VK_FORMAT_R8G8B8A8_SRGB if image.srgb else vk.VK_FORMAT_R8G8B8A8_UNORM, np.uint8
    full = vk.VK_FORMAT_R32G32B32A32_SFLOAT
    support = fetch("vkGetPhysicalDeviceFormatProperties", "VkFormatProperties", connection.info.handle, full)
    if support.optimalTilingFeatures & vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT:
        return full, np.float32
    return vk.VK_FORMAT_R16G16B16A16_SFLOAT, np.float16  # every device can filter this one


class DeviceTexture:
    def __init__(self, connection: Connection, image: SampledImage) -> None:
        (width, height), limit = image.size, connection.info.limits.texture_size
        if max(width, height) > limit:
            raise Error(f"a {width}x{height} texture is too large for {connection.info.name}, whose limit is {limit}")
        format, dtype = _format(connection, image)
        levels = [level.astype(dtype, copy=False) for level in image.levels()]
        info = Struct(
            "VkImageCreateInfo",
            imageType=vk.VK_IMAGE_TYPE_2D,
            format=format,
            extent=(width, height, 1),
            mipLevels=len(levels),
            arrayLayers=1,
            samples=vk.VK_SAMPLE_COUNT_1_BIT,
            usage=vk.VK_IMAGE_USAGE_SAMPLED_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT,
        )
        self._image = connection.create(self, "Image", info)
        self._all_levels = (vk.VK_IMAGE_ASPECT_COLOR_BIT, 0, len(levels), 0, 1)
        connection.allocate(self, "Image", self._image, [vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, 0])
        self._upload(connection, levels)
        view = Struct(
            "VkImageViewCreateInfo",
            image=self._image,
            viewType=vk.VK_IMAGE_VIEW_TYPE_2D,
            format=format,
            subresourceRange=self._all_levels,
        )
        self.descriptor = Struct(
            "VkDescriptorImageInfo",
            sampler=connection.create(self, "Sampler", _sampler(image)),
            imageView=connection.create(self, "ImageView", view),
            imageLayout=vk.VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL,
        )

    def _upload(self, connection: Connection, levels: list[Any]) -> None:
        texel_count = sum(level.size // 4 for level in levels)
        staging = DeviceBuffer(connection, (texel_count, 4), levels[0].dtype, on_host=True)
        recorder, start = Recorder(connection), 0
        copying = vk.VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL
        self._transition(recorder, vk.VK_IMAGE_LAYOUT_UNDEFINED, copying)
        for index, level in enumerate(levels):
            staging.write(level.reshape(-1, 4), start)
            region = Struct(
                "VkBufferImageCopy",
                bufferOffset=start * 4 * level.itemsize,
                imageSubresource=(vk.VK_IMAGE_ASPECT_COLOR_BIT, index, 0, 1),
                imageExtent=(level.shape[1], level.shape[0], 1),
            )
            recorder.record("vkCmdCopyBufferToImage", staging.handle, self._image, copying, 1, region, reads=[staging])
            start += level.size // 4
        self._transition(recorder, copying, vk.VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL)
        recorder.submit()

    def _transition(self, recorder: Recorder, old: int, new: int) -> None:
        stages = vk.VK_PIPELINE_STAGE_TRANSFER_BIT | vk.VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT
        barrier = Struct(
            "VkImageMemoryBarrier",
            srcAccessMask=vk.VK_ACCESS_TRANSFER_WRITE_BIT,
            dstAccessMask=vk.VK_ACCESS_TRANSFER_WRITE_BIT | vk.VK_ACCESS_SHADER_READ_BIT,
            oldLayout=old,
            newLayout=new,
            image=self._image,
            subresourceRange=self._all_levels,
        )
        recorder.record("vkCmdPipelineBarrier", stages, stages, 0, 0, None, 0, None, 1, barrier, reads=[self])


def _sampler(image: SampledImage) -> Struct:
    filter = vk.VK_FILTER_NEAREST if image.filter == "nearest" else vk.VK_FILTER_LINEAR
    across, down = (getattr(vk, f"VK_SAMPLER_ADDRESS_MODE_{_WRAPS[wrap]}") for wrap in image.wrap)
    blends_levels = image.filter == "trilinear"
    return Struct(
        "VkSamplerCreateInfo",
        magFilter=filter,
        minFilter=filter,
        mipmapMode=vk.VK_SAMPLER_MIPMAP_MODE_LINEAR if blends_levels else vk.VK_SAMPLER_MIPMAP_MODE_NEAREST,
        addressModeU=across,
        addressModeV=down,
        maxLod=vk.VK_LOD_CLAMP_NONE if blends_levels else 0.0,
    )
