"""`@dsl.properties`: the values that a material sets, with their defaults."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, TypeVar, cast, dataclass_transform

import numpy as np

from tileshade.dsl.global_values import Global
from tileshade.dsl.layout import assemble, full_width, layout
from tileshade.dsl.structs import Struct, from_class, struct_class
from tileshade.dsl.textures import STOCK_IMAGES, ImageSource, Texture
from tileshade.dsl.types import Annotation, DslType, HandleType
from tileshade.errors import ShaderError, one_of
from tileshade.images.color import Linear, linear_rgba
from tileshade.images.sampled import SampledImage
from tileshade.ir.types import FLOATS, Type

T = TypeVar("T")


@dataclass(frozen=True)
class Property:
    kind: Literal["value", "color", "texture", "keyword"]
    default: Any
    range: tuple[float, float] | None = None
    holds_color: bool = False

    def image(self, value: str | ImageSource, decode: bool = True) -> SampledImage:
        """What a texture property samples. Without `decode`, sRGB texels are left as they are."""
        if isinstance(value, str):
            return STOCK_IMAGES[one_of("a stock texture", value, STOCK_IMAGES)]
        if not isinstance(value, ImageSource):
            raise ShaderError(f"expected a ts.Texture, got {type(value).__name__}")
        return value.image(self.holds_color, decode)


def color(*rgba: float | Linear) -> Any:
    """A colour, typed as sRGB. The shader sees it in linear light."""
    return Property("color", rgba[0] if len(rgba) == 1 else rgba)


def texture(default: str = "white", *, data: bool = False) -> Any:
    """A texture: "white", "black", "gray" or "bump" until one is set. A `data` or "bump" slot is never sRGB."""
    one_of("a stock texture", default, STOCK_IMAGES)
    return Property("texture", default, holds_color=not data and default != "bump")


def slider(default: float, low: float, high: float) -> Any:
    """A number with a usual range, for tools to show. Values outside it are allowed."""
    return Property("value", default, (low, high))


def keyword(default: bool | int = False) -> Any:
    """A compile-time switch. Each combination in use is compiled as its own variant."""
    return Property("keyword", default)


class Properties(Struct):
    """In a call from Python, colours given as tuples are sRGB, and vectors are taken as they are."""

    properties_: ClassVar[dict[str, Property]]
    constants_: ClassVar[type[Struct]]  # the fields that lie in a material's block of memory
    textures_: ClassVar[dict[str, Global[Any]]]

    @classmethod
    def field_value_(cls, field: str, value: Any) -> Any:
        declared = cls.properties_[field]
        if declared.kind == "color" and isinstance(value, tuple | list | np.ndarray | Linear):
            value = linear_rgba(value, f"{cls.__name__}.{field}")[: cls.color_size_(field)]
        elif declared.kind == "texture" and not isinstance(value, Texture):
            value = declared.image(value)
        return super().field_value_(field, value)

    @classmethod
    def color_size_(cls, field: str) -> int:
        return len(layout(cls.fields_[field].type).scalars)

    @classmethod
    def on_device_(cls, constants: Struct, keywords: Mapping[str, Any]) -> Self:
        """The value that a stage receives. `keywords` may also name stock textures, which fold to constants."""
        textures = {name: texture.value for name, texture in cls.textures_.items()}
        return cls(**dict(zip(constants.fields_, constants.parts_, strict=True)), **{**textures, **keywords})

    @classmethod
    def names_(cls, *kinds: str) -> list[str]:
        return [name for name, declared in cls.properties_.items() if declared.kind in kinds]


def _declaration(owner: str, name: str, type: DslType, default: Any) -> Property:
    is_texture = isinstance(type, HandleType) and issubclass(type.kind, Texture)
    if default is None:
        default = texture() if is_texture else assemble(type, itertools.repeat(0))
    declared = default if isinstance(default, Property) else Property("value", default)
    numeric = type if isinstance(type, Type) else None
    wanted = {
        "texture": (is_texture, "a texture"),
        "color": (numeric and numeric.kind in FLOATS and numeric.size >= 3, "half3, half4, float3 or float4"),
        "keyword": (numeric and numeric.kind not in FLOATS and numeric.size == 1, "bool or int"),
        "value": (not isinstance(type, HandleType), "a number, a vector, a matrix or a struct"),
    }
    fits, types = wanted[declared.kind]
    if not fits:
        raise ShaderError(f"{owner}.{name}: the type of a {declared.kind} property must be {types}")
    return declared


@dataclass_transform(kw_only_default=True)
def properties(cls: type[T]) -> type[T]:
    """Makes a class into a shader's properties. A stage receives them through a parameter of this type."""
    made = from_class(cls, Properties, sys._getframe(1))
    fields = made.fields_
    made.properties_ = {
        name: _declaration(cls.__name__, name, field.type, made.defaults_.get(name)) for name, field in fields.items()
    }
    made.defaults_ = {name: declared.default for name, declared in made.properties_.items()}
    constants = {name: Annotation(full_width(fields[name].type)) for name in made.names_("value", "color")}
    made.constants_ = struct_class(cls.__name__, constants, Struct)
    made.textures_ = {name: Global(name, fields[name].type) for name in made.names_("texture")}
    made()  # checks the defaults
    return cast("type[T]", made)
