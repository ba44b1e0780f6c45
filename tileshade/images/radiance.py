"""Radiance pictures (.hdr), which imageio reads only through plugins that it downloads."""

from __future__ import annotations

import re

import numpy as np
from numpy.typing import NDArray

from tileshade.errors import Error
from tileshade.images.limits import check_size


def decode_radiance(data: bytes, name: str) -> NDArray[np.float32]:
    """Rows of RGBE pixels, flat or run-length encoded (Ward, 1991)."""
    header = re.search(rb"\n\r?\n([+-])Y (\d{1,9}) ([+-])X (\d{1,9})\r?\n", data)
    if not header or b"xyze" in data[: header.start()]:
        raise Error(f"cannot decode {name}: it is not a Radiance picture of RGB rows")
    height, width, at = int(header[2]), int(header[4]), header.end()
    check_size(width, height, name)
    if not 0 < height * width <= 16 * len(data):  # a run of 127 takes two bytes
        raise Error(f"cannot decode {name}: {len(data):,} bytes cannot hold {width}x{height} pixels")
    pixels = np.empty((height, width, 4), np.uint8)
    try:
        for row in pixels:
            if data[at : at + 4] == bytes([2, 2, width >> 8 & 0x7F, width & 255]) and width >= 8:
                planes, at = _unpacked(data, at + 4, 4 * width)
                row[:] = np.frombuffer(planes, np.uint8).reshape(4, width).T
            else:
                row[:], at = np.frombuffer(data, np.uint8, 4 * width, at).reshape(width, 4), at + 4 * width
    except (IndexError, ValueError):
        raise Error(f"cannot decode {name}: it is damaged or cut short") from None
    exponents = pixels[..., 3:].astype(np.int32)
    light: NDArray[np.float32] = np.ldexp(pixels[..., :3] + np.float32(0.5), exponents - 136) * (exponents > 0)
    return light[:: -1 if header[1] == b"+" else 1, :: -1 if header[3] == b"-" else 1]


def _unpacked(data: bytes, at: int, size: int) -> tuple[bytearray, int]:
    planes = bytearray()
    while len(planes) < size:
        count = data[at]
        planes += data[at + 1 : at + 2] * (count - 128) if count > 128 else data[at + 1 : at + 1 + count]
        at += 2 if count > 128 else 1 + count
    return planes, at
