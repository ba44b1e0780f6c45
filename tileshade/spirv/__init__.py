"""IR to SPIR-V 1.3, the version of Vulkan 1.1."""

from tileshade.spirv.function import emit
from tileshade.spirv.interface import Options, descriptors

__all__ = ["Options", "descriptors", "emit"]
