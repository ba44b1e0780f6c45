"""`dsl.Texture2D`, and the derivatives that choose its mip levels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar, cast, runtime_checkable

import numpy as np

from tileshade.dsl import tracing
from tileshade.dsl.numeric import coerce_numeric, construct, convert, describe, lift, type_of
from tileshade.dsl.tracing import builtin
from tileshade.dsl.types import DslType, Handle
from tileshade.errors import ShaderError
from tileshade.images.sampled import SampledImage
from tileshade.ir.nodes import Op, Resource
from tileshade.ir.types import FLOAT, FLOAT2, FLOAT4, FLOATS, INT, INT2, Type, vector

if TYPE_CHECKING:
    import typing_extensions

    from tileshade.dsl.vocabulary import float2, float4, int2

    Texel = typing_extensions.TypeVar("Texel", default=float4)
else:
    Texel = TypeVar("Texel")
V = TypeVar("V")

_HALF4 = vector("half", 4)
_STOCK_COLORS = {"white": (1, 1, 1, 1), "black": (0, 0, 0, 1), "gray": (0.5, 0.5, 0.5, 1), "bump": (0.5, 0.5, 1, 1)}
STOCK_IMAGES = {name: SampledImage(np.array([[rgba]], np.float32)) for name, rgba in _STOCK_COLORS.items()}


@runtime_checkable
class ImageSource(Protocol):
    """What `ts.Texture` is to this layer."""

    def image(self, holds_color: bool, decode: bool = True) -> SampledImage: ...


class Texture2D(Handle, Generic[Texel]):
    """A filtered image. It gives `half4`, and a `Texture2D[float4]` gives full precision."""

    def __init__(self, source: Resource | SampledImage, texel: Type = _HALF4) -> None:
        self.source = source
        self._texel = texel

    @classmethod
    def adopt_(cls, value: Any, element: DslType) -> Handle:
        if element not in (None, _HALF4, FLOAT4):
            raise ShaderError("a texture gives half4 or float4")
        if isinstance(value, ImageSource):
            value = Texture2D(value.image(holds_color=True))
        if not isinstance(value, Texture2D):
            raise ShaderError(f"expected Texture2D, got {describe(value)}")
        return Texture2D(value.source, FLOAT4 if element is FLOAT4 else _HALF4)

    @property
    def is_set(self) -> bool:
        """False for a stock texture, such as "white". It is known at compile time."""
        return self.source not in STOCK_IMAGES.values()

    @builtin
    def sample(self, uv: float2) -> Texel:
        """The colour at `uv`, from the mip level that suits the size of the pixel."""
        return self._read("sample", coerce_numeric(uv, FLOAT2))

    @builtin
    def sample_level(self, uv: float2, level: float) -> Texel:
        return self._read("sample_level", coerce_numeric(uv, FLOAT2), coerce_numeric(level, FLOAT))

    @builtin
    def sample_grad(self, uv: float2, ddx: float2, ddy: float2) -> Texel:
        """As `sample`, given how far `uv` moves from one pixel to the next, across and down."""
        return self._read("sample_grad", *(coerce_numeric(value, FLOAT2) for value in (uv, ddx, ddy)))

    @builtin
    def size(self) -> int2:
        """Width and height, in texels."""
        if isinstance(self.source, Resource):
            return cast("int2", tracing.builder().emit("texture_size", INT2, [lift(convert(0, INT))], self.source))
        return cast("int2", construct(INT2, self.source.size))

    def _read(self, name: str, *args: Any) -> Texel:
        if isinstance(self.source, Resource):
            color: Any = tracing.builder().emit(name, FLOAT4, [lift(arg) for arg in args], self.source)
        elif not self.is_set:
            color = self.source.texels[0, 0]
        elif tracing.CURRENT.get():
            raise ShaderError("a texture reaches the device only as a property or as a kernel's argument")
        else:
            uv, *rest = map(np.asarray, args)
            level = self.source.level_for(*rest) if name == "sample_grad" else float(rest[0]) if rest else 0.0
            color = self.source.sample(uv, level)
        return cast("Texel", construct(self._texel, color))


def _derivative(name: str, value: Any) -> Any:
    type = type_of(value)
    if type.kind not in FLOATS:
        raise ShaderError(f"`{name}` does not take {type}")
    if not isinstance(value, Op):
        return convert(0, type)
    wide = type.with_kind("float")  # SPIR-V has derivatives of 32-bit floats only
    return convert(tracing.builder().emit(name, wide, [convert(value, wide)]), type)


@builtin
def ddx(value: V) -> V:
    """How much `value` grows from the left pixel of a 2x2 quad to the right one. 0 in Python."""
    return cast("V", _derivative("ddx", value))


@builtin
def ddy(value: V) -> V:
    """How much `value` grows from the upper pixel of a 2x2 quad to the lower one. 0 in Python."""
    return cast("V", _derivative("ddy", value))


@builtin
def quad_pixel(pixel: int2) -> int2:
    """Lets a kernel take derivatives. They measure how values change with the pixel that this returns."""
    value = coerce_numeric(pixel, INT2)
    return cast(
        "int2", tracing.builder().emit("quad_pixel", INT2, [lift(value)], 0) if tracing.CURRENT.get() else value
    )
