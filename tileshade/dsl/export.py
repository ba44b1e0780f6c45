"""`ts.to_spirv`: a stage or a kernel as a standard module."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tileshade import spirv
from tileshade.dsl.functions import Function
from tileshade.dsl.kernels import compile_kernel
from tileshade.dsl.stages import Stage
from tileshade.errors import Error, one_of, suggestion
from tileshade.ir.half import HALF_MODES, HalfMode
from tileshade.ir.passes import finish


def to_spirv(function: Callable[..., Any], half: HalfMode = "float", **constants: Any) -> bytes:
    """A Vertex, Fragment or GLCompute module. `constants` are keywords or compile-time arguments, by name."""
    if not isinstance(function, Function) or function.role == "function":
        raise Error("to_spirv takes a function decorated with @dsl.vertex, @dsl.fragment or @dsl.kernel")
    one_of("half", half, HALF_MODES)
    if function.role == "kernel":
        _check_names(constants, [p.name for p in function.parameters if p.annotation.static])
        return spirv.emit(compile_kernel(function, constants, half))
    stage = Stage(function)
    _check_names(constants, stage.properties.names_("keyword") if stage.properties else [])
    return spirv.emit(finish(stage.module(constants), half))


def _check_names(given: dict[str, Any], known: list[str]) -> None:
    for name in given:
        if name not in known:
            raise Error(f"there is no keyword or compile-time argument {name!r}{suggestion(name, known)}")
