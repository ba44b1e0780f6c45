"""`dsl.Global`: data that shader code can reach without a parameter, such as the camera."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Generic, TypeVar, cast

from tileshade.dsl import tracing
from tileshade.dsl.buffers import Buffer, DeviceMemory, TypedBuffer
from tileshade.dsl.layout import layout, round_up
from tileshade.dsl.numeric import convert
from tileshade.dsl.textures import Texture2D
from tileshade.dsl.types import DslType, HandleType, coerce, coerce_named, read_annotation
from tileshade.errors import ShaderError
from tileshade.ir.nodes import Resource
from tileshade.ir.types import UINT, UINT4

T = TypeVar("T")

_UNBOUND: Any = object()


def declare(name: str, type: DslType, source: Hashable) -> Any:
    """A value that the host supplies: a buffer, a texture, or else the contents of a uniform block."""
    if not isinstance(type, HandleType):
        resource = Resource(name, "uniform", source, round_up(layout(type).size, 4))
        return TypedBuffer(DeviceMemory(resource), UINT4).load(convert(0, UINT), type)
    if issubclass(type.kind, Buffer):
        if type.element is None:
            raise ShaderError(f"{name!r} needs the type of its elements, as in Buffer[float]")
        return TypedBuffer(DeviceMemory(Resource(name, "buffer", source)), type.element)
    return coerce(Texture2D(Resource(name, "texture", source)), type)


class Global(Generic[T]):
    """A named value with dynamic scope.

    Inside `with g.bound(x):`, in Python or in shader code, `g.value` is `x`. Elsewhere it is
    `default` in Python, and on the device it is whatever the dispatch binds to `g`.
    """

    def __init__(self, name: str, type: type[T] | Any, default: Any = _UNBOUND) -> None:
        self.name = name
        self.type: DslType = type if isinstance(type, HandleType) else read_annotation(type).type
        self._default = default
        self._bound: ContextVar[Any] = ContextVar(name, default=_UNBOUND)

    @property
    def value(self) -> T:
        value, trace = self._bound.get(), tracing.CURRENT.get()
        if value is _UNBOUND and trace:
            if self not in trace.globals:
                with trace.builder.outermost():
                    trace.globals[self] = declare(self.name, self.type, self)
            value = trace.globals[self]
        elif value is _UNBOUND:
            if self._default is _UNBOUND:
                raise ShaderError(f"{self.name!r} has no value here; give it one with `with ....bound(value):`")
            value = coerce(self._default, self.type)
        return cast("T", value)

    @tracing.builtin
    @contextmanager
    def bound(self, value: T) -> Iterator[None]:
        token = self._bound.set(coerce_named(value, self.type, self.name))
        try:
            yield
        finally:
            self._bound.reset(token)

    def __repr__(self) -> str:
        return f"Global({self.name!r})"
