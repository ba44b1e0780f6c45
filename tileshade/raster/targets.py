"""The frame's outputs: their formats, and what they hold where nothing is drawn."""

from dataclasses import dataclass

from tileshade import dsl
from tileshade.dsl import float3, float4, min, select, uint
from tileshade.raster.scheduling import WORKGROUP, Thread


@dataclass(frozen=True)
class Format:
    dtype: str
    channels: tuple[int, ...] = ()
    word: str = ""  # the dtype of its buffer, where that differs
    empty: int = 0  # the bits of each word of the background


FORMATS = {
    "color": Format("u1", (4,), word="u4"),
    "hdr": Format("f4", (4,)),
    "depth": Format("f4"),
    "object_id": Format("u4"),
    "triangle_id": Format("i4", empty=0xFFFFFFFF),
    "barycentric": Format("f4", (3,)),
}
SHADED = frozenset({"color", "hdr"})


@dsl.struct
class Targets:
    """One band of each output, by rows."""

    color: dsl.Buffer[uint]
    hdr: dsl.Buffer[float4]
    depth: dsl.Buffer[float]
    object_id: dsl.Buffer[uint]
    triangle_id: dsl.Buffer[int]
    barycentric: dsl.Buffer[float]


@dsl.function
def encode_srgb(light: float3) -> float3:
    """From 0 to 1, a minimax fit in the square root. It is within 0.005 / 255 of the curve, and much faster."""
    root = dsl.sqrt(light)
    above = (-0.00778731 + 0.22217116 * root) + (1.74942342 + 0.71884026 * root) * light
    return select(light <= 0.0031308, light * 12.92, above / (0.16517756 + 1.517422 * root + light))


@dsl.function
def pack_color(color: float4, srgb: dsl.Static[bool]) -> uint:
    """A colour with straight alpha as four bytes. NaN becomes 0."""
    color = min(select(color > 0, color, 0.0), 1.0)
    if srgb:
        color.rgb = encode_srgb(color.rgb)
    r, g, b, a = dsl.int4(color * 255 + 0.5)
    return r | g << 8 | b << 16 | a << 24


@dsl.kernel(workgroup=WORKGROUP)
def clear_hdr(thread: Thread, hdr: dsl.Buffer[float4], color: float4) -> None:
    hdr[thread] = color
