"""What the formats with no colour management or winding rules share."""

from __future__ import annotations

import io
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade import shaders
from tileshade.errors import Error
from tileshade.images.color import srgb_to_linear
from tileshade.scene.material import Material

_SOLID, _TRANSLUCENT = (each.with_state(cull="off") for each in (shaders.standard, shaders.standard_translucent))
_STROKE = shaders.unlit.with_state(point_size=3)
NEUTRAL = (0.8, 0.8, 0.8)


def text_of(data: bytes) -> str:
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read()


def parsed_by_trimesh(kind: str, data: bytes, **options: bool) -> Any:
    read = getattr(import_module(f"trimesh.exchange.{kind}"), f"load_{kind}")
    try:
        return read(io.BytesIO(data), **options)
    except Exception as error:  # it has no error class of its own
        raise Error(f"it is truncated or is not valid {kind.upper()} ({error})") from None


def plain_material(color: tuple[float, ...] = NEUTRAL, alpha: float = 1, **values: Any) -> Material:
    return Material(_TRANSLUCENT if alpha < 1 else _SOLID, color=(*color, alpha), **values)


def stroke_material(is_colored: bool) -> Material:
    """For lines and points."""
    return Material(_STROKE, color=(1, 1, 1) if is_colored else (0.5, 0.5, 0.5))


def vertex_colors(srgb: NDArray[Any]) -> NDArray[Any]:
    """Linear, from 0-1, 0-255 or 16 bits."""
    is_whole = srgb.dtype.kind in "iu" or srgb.max(initial=0) > 2
    white = 65535 if srgb.dtype == np.uint16 and srgb.max(initial=0) > 255 else 255 if is_whole else 1
    return srgb_to_linear(np.clip(srgb[:, :3] / white, 0, 1))
