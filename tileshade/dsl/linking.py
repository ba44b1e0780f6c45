"""Fits a vertex function to a fragment function, and finds what a variant really passes between them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tileshade.dsl.semantics import Semantic
from tileshade.dsl.stages import FRAGMENT_BUILT_INS, Key, Signal, Stage, stored
from tileshade.errors import ShaderError, suggestion
from tileshade.ir.dead_code import remove_dead_code


def check_fit(vertex: Stage, fragment: Stage) -> None:
    """Varyings match by semantic, or by name where they have none."""
    written, writer = {signal.key: signal for signal in vertex.outputs}, vertex.function.__name__
    for signal in fragment.inputs:
        if signal.key in FRAGMENT_BUILT_INS:
            continue
        source, reads = written.get(signal.key), f"{fragment.function.__name__} reads '{signal.key}'"
        if source is None:
            hint = suggestion(str(signal.key), map(str, written))
            raise ShaderError(f"{reads}, which {writer} does not return{hint}", signal.span)
        if stored(source.type) is not stored(signal.type):
            raise ShaderError(f"{reads} as {signal.type}, but {writer} returns it as {source.type}", signal.span)


@dataclass(frozen=True)
class Link:
    attributes: list[Signal]  # what the vertex function needs from the mesh
    varyings: list[Signal]  # what the fragment function needs from the vertex function
    constant_varyings: dict[Key, Any]  # and what it gets that is the same at every vertex
    discards: bool


def link(vertex: Stage, fragment: Stage, keywords: Mapping[str, Any], constant_attributes: Mapping[Key, Any]) -> Link:
    module = vertex.module(keywords, constant_attributes)
    keys = {str(signal.key): signal.key for signal in vertex.outputs}
    outputs = {keys[op.attr.name]: op for op in module.body if op.name == "output"}
    values = {key: op.args[0] for key, op in outputs.items() if key not in FRAGMENT_BUILT_INS}
    constant = {key: value.attr for key, value in values.items() if value.name == "const"}
    shading = fragment.module(keywords, constant)
    used = fragment.used_inputs(shading)
    varyings = [signal for signal in used if signal.key not in FRAGMENT_BUILT_INS]
    needed = {Semantic.SV_POSITION, *(signal.key for signal in varyings)}
    unused = {op for key, op in outputs.items() if key not in needed}
    module.body = [op for op in module.body if op not in unused]
    remove_dead_code(module)
    return Link(vertex.used_inputs(module), varyings, constant, shading.has("discard"))
