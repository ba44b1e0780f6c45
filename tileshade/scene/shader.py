"""`ts.Shader` and `ts.Pass`: stage functions, with the state that they are drawn with."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, get_args

from tileshade.dsl.functions import expect_role
from tileshade.dsl.linking import check_fit
from tileshade.dsl.material_properties import Properties
from tileshade.dsl.stages import Stage
from tileshade.errors import Error, one_of
from tileshade.scene import checks

Cull = Literal["back", "front", "off"]
DepthTest = Literal["lequal", "less"]


@dataclass(frozen=True)
class Pass:
    """Depth tests are named by distance: "less" passes what is nearer."""

    vert: Callable[..., Any]
    frag: Callable[..., Any]
    cull: Cull = "back"
    depth_test: DepthTest = "lequal"
    depth_write: bool = True
    blend: None = None

    def __post_init__(self) -> None:
        one_of("cull", self.cull, get_args(Cull))
        one_of("depth_test", self.depth_test, get_args(DepthTest))
        if self.blend is not None or not self.depth_write:
            raise Error("only opaque passes are supported: blend must be None and depth_write True")
        check_fit(*self.stages)

    @cached_property
    def stages(self) -> tuple[Stage, Stage]:
        return Stage(expect_role(self.vert, "vertex")), Stage(expect_role(self.frag, "fragment"))


class Shader:
    """Passes, drawn in order. All their stages that take properties take the same class."""

    def __init__(self, *passes: Pass, name: str | None = None) -> None:
        if not passes:
            raise Error("a shader needs at least one ts.Pass")
        self._passes = tuple(checks.instance(each, Pass, "each argument of a shader") for each in passes)
        classes = list(dict.fromkeys(stage.properties for each in passes for stage in each.stages if stage.properties))
        if len(classes) > 1:
            raise Error(f"a shader has one properties class, not {' and '.join(cls.__name__ for cls in classes)}")
        self.properties: type[Properties] | None = classes[0] if classes else None
        self.name = name or (classes[0] if classes else passes[0].frag).__name__

    @property
    def passes(self) -> tuple[Pass, ...]:
        return self._passes

    def with_state(self, **state: Any) -> Shader:
        """The same shader with some state changed in every pass: `standard.with_state(cull="off")`."""
        for name in state:
            one_of("a pass's state", name, ("cull", "depth_test", "depth_write", "blend"))
        return Shader(*(replace(each, **state) for each in self.passes), name=self.name)

    def __repr__(self) -> str:
        return f"<Shader {self.name}>"
