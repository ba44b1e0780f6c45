"""`ts.Material`: a shader, with values for its properties."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade.dsl.global_values import Global
from tileshade.dsl.layout import scalars, to_words, widen
from tileshade.dsl.material_properties import Property
from tileshade.dsl.textures import STOCK_IMAGES
from tileshade.errors import Error, ShaderError, suggestion
from tileshade.images.color import linear_rgba
from tileshade.images.sampled import SampledImage
from tileshade.scene import checks
from tileshade.scene.edits import Editable
from tileshade.scene.render_texture import RenderTexture
from tileshade.scene.shader import Shader
from tileshade.scene.texture import Texture

_TEXTURES = (Texture, RenderTexture)


class Material(Editable):
    """Properties are set by name: `material["color"] = ...`."""

    __slots__ = ("_constants", "_shader", "_values")

    def __init__(self, shader: Shader, /, **values: Any) -> None:
        super().__init__()
        self._constants: dict[bool, NDArray[np.uint32]] = {}
        self._shader = checks.instance(shader, Shader, "a material's shader")
        self._values = {name: declared.default for name, declared in self._declared.items()}
        for name, value in values.items():
            self[name] = value

    @property
    def shader(self) -> Shader:
        return self._shader

    @property
    def _declared(self) -> dict[str, Property]:
        return self._shader.properties.properties_ if self._shader.properties else {}

    def declaration(self, name: str) -> Property:
        if name not in self._declared:
            hint = suggestion(str(name), self._declared) or f"; it has {', '.join(self._declared) or 'none'}"
            raise Error(f"shader {self._shader.name} has no property {name!r}{hint}")
        return self._declared[name]

    def __getitem__(self, name: str) -> Any:
        """The value as it was given. To change it, assign to the material: this is a copy."""
        self.declaration(name)
        value = self._values[name]
        return checks.read_only(value) if isinstance(value, np.ndarray) else _detached(value)

    def __setitem__(self, name: str, value: Any) -> None:
        declared, cls = self.declaration(name), self._shader.properties
        assert cls
        if declared.kind == "texture":
            value = declared.default if value is None else value
            if not isinstance(value, _TEXTURES) and not (isinstance(value, str) and value in STOCK_IMAGES):
                stock = ", ".join(map(repr, STOCK_IMAGES))
                raise Error(f"{name!r} must be a ts.Texture, as from ts.Texture.load(path), or one of {stock}")
        elif hasattr(value, "__array__") and np.ndim(value):
            value = np.array(value)
        try:
            checked = cls.field_value_(name, linear_rgba(value, repr(name)) if declared.kind == "color" else value)
        except ShaderError as error:
            raise Error(error.message) from None
        if declared.kind == "value" and np.isnan(scalars(checked)).any():
            raise Error(f"{name!r} must not be NaN")
        self._values, self._constants = self._values | {name: _detached(value)}, {}  # a copy may share the old ones
        self._edited()

    @property
    def textures(self) -> list[Texture | RenderTexture]:
        return [value for value in self._values.values() if isinstance(value, _TEXTURES)]

    def keywords(self) -> tuple[tuple[str, Any], ...]:
        """What is folded into the compiled variant: keywords, and the textures that are not set."""
        folded = (name for name, declared in self._declared.items() if declared.kind in ("keyword", "texture"))
        return tuple((name, self._values[name]) for name in folded if not isinstance(self._values[name], _TEXTURES))

    def images(self, decode: bool) -> tuple[tuple[Global[Any], SampledImage], ...]:
        cls = self._shader.properties
        names = [name for name, value in self._values.items() if isinstance(value, _TEXTURES)]
        return tuple((cls.textures_[n], self._declared[n].image(self._values[n], decode)) for n in names) if cls else ()

    def constants(self, decode: bool) -> NDArray[np.uint32]:
        """The block of memory that shaders read, in quads."""
        cls = self._shader.properties
        if cls is None:
            return np.zeros((0, 4), np.uint32)
        if decode not in self._constants:
            values = {name: self._values[name] for name in cls.constants_.fields_}
            for name in cls.names_("color"):
                values[name] = linear_rgba(values[name], name, decode)[: cls.color_size_(name)]
            wide = [widen(value, cls.fields_[name].type) for name, value in values.items()]
            self._constants[decode] = to_words(cls.constants_.of_(wide), cls.constants_).reshape(-1, 4)
        return self._constants[decode]

    def __repr__(self) -> str:
        return f"<Material of {self._shader.name}>"


def _detached(value: Any) -> Any:
    if isinstance(value, list):
        return tuple(map(_detached, value))
    return value if isinstance(value, _TEXTURES) else copy.deepcopy(value)
