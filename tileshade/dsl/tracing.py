"""The compilation in progress, if there is one.

The language's operations are written once. On ordinary values they compute, and on values that
exist only on the device (`Op`) they add to the current trace. Constants fold for free.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from tileshade.ir.builder import Builder

F = TypeVar("F", bound=Callable[..., Any])


@dataclass
class Trace:
    inline: Callable[[Any, dict[str, Any]], Any]  # (function, arguments by name) -> result
    sample_cube: Callable[..., Any] | None = None  # if set, cubes are bound as layers, and this filters them
    builder: Builder = field(default_factory=Builder)
    globals: dict[object, Any] = field(default_factory=dict)  # the value of each `Global` met so far
    stack: list[object] = field(default_factory=list)  # the functions being inlined


CURRENT: ContextVar[Trace | None] = ContextVar("trace", default=None)


def builder() -> Builder:
    trace = CURRENT.get()
    assert trace, "a device value has outlived its compilation"
    return trace.builder


def builtin(function: F) -> F:
    """Marks plain Python that works on the language's values, so that shader code may call it."""
    function.is_builtin = True  # type: ignore[attr-defined]
    return function
