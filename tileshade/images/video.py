"""GIF and MP4, from (frames, H, W, 4) bytes. Both are laid over white."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade.images.files import over_white
from tileshade.optional import optional_library

VIDEO_SUFFIXES = (".gif", ".mp4")


def encode_video(frames: NDArray[Any], suffix: str, fps: float) -> bytes:
    import imageio.v3 as iio

    pictures = [over_white(frame) for frame in frames]
    if suffix == ".gif":
        ticks = np.diff(np.round(np.arange(len(frames) + 1) * 100 / fps))  # it counts in hundredths of a second
        durations = (10 * np.maximum(ticks, 2)).tolist()
        duration = durations if len(frames) > 1 else durations[0]
        return iio.imwrite("<bytes>", pictures, plugin="pillow", extension=suffix, duration=duration, loop=0)
    optional_library("av", "writing .mp4")
    even = (0, 0), (0, frames.shape[1] % 2), (0, frames.shape[2] % 2), (0, 0)
    options: dict[str, Any] = {"codec": "libx264", "fps": fps, "out_pixel_format": "yuv420p"}
    return bytes(iio.imwrite("<bytes>", np.pad(pictures, even, "edge"), plugin="pyav", extension=suffix, **options))
