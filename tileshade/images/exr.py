"""OpenEXR files."""

from __future__ import annotations

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade.errors import Error
from tileshade.images.limits import check_size
from tileshade.optional import optional_library

MAGIC = b"v/1\x01"


def decode_exr(data: bytes, name: str) -> NDArray[Any]:
    """Its colour, or else its first channel."""
    library = optional_library("OpenEXR", f"reading {name}")
    try:
        for part in library.File(io.BytesIO(data), header_only=True).parts:
            (left, top), (right, bottom) = (corner.tolist() for corner in part.header["dataWindow"])
            check_size(right - left + 1, bottom - top + 1, name)
        channels = library.File(io.BytesIO(data)).channels()
        return np.array((channels.get("RGBA") or channels.get("RGB") or channels[min(channels)]).pixels, np.float32)
    except (RuntimeError, ValueError) as error:
        raise Error(f"cannot decode {name} as an image: {error}") from None


def encode_exr(channels: Mapping[str, NDArray[Any]]) -> bytes:
    """Each channel is (H, W), of float32 or uint32."""
    library, stream = optional_library("OpenEXR", "writing .exr"), io.BytesIO()
    header = {"compression": library.ZIP_COMPRESSION, "type": library.scanlineimage}
    library.File(header, {name: np.ascontiguousarray(array) for name, array in channels.items()}).write(stream)
    return stream.getvalue()
