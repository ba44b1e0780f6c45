"""Vulkan compute: devices, memory, textures, kernels and recorded commands."""

from tileshade.runtime.adapters import DeviceInfo, devices
from tileshade.runtime.buffers import DeviceBuffer
from tileshade.runtime.commands import Commands
from tileshade.runtime.device import Device, default_device

__all__ = ["Commands", "Device", "DeviceBuffer", "DeviceInfo", "default_device", "devices"]
