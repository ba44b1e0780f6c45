"""Whole error messages, carets included. Each case in `errors.txt` is a faulty shader, then what it must report.

After a deliberate change, `UPDATE_SNAPSHOTS=1 pytest tests/dsl/test_errors.py` rewrites them, to be reviewed.
"""

import os
from pathlib import Path

import pytest

import tileshade as ts
from tests.support import PRELUDE, draw, import_source, scene_of

CASES = Path(__file__).with_name("errors.txt")
OPENING = f"""{PRELUDE}from tileshade.shaderlib import *
Color = Annotated[half4, SV_TARGET]
@dsl.struct
class Varyings:
    position: Annotated[float4, SV_POSITION]
    uv: float2
@dsl.vertex
def vert(position: Annotated[float3, POSITION]) -> Varyings:
    return Varyings(object_to_clip(position), position.xy)
@dsl.fragment
def frag(v: Varyings) -> Color:
    return half4(1)
"""


def cases():
    named = (case.split("\n", 1) for case in CASES.read_text(encoding="utf-8").split("=== ")[1:])
    return {name: body.split("---\n") for name, body in named}


@pytest.mark.any_device
@pytest.mark.parametrize("name", cases())
def test_error(name, tmp_path):
    source, expected = cases()[name]
    with pytest.raises(ts.ShaderError) as caught:
        module = import_source(tmp_path, OPENING + source, "shader")
        if hasattr(module, "compute"):
            ts.to_spirv(module.compute)
        draw(scene_of(ts.Mesh.box(), ts.Shader(ts.Pass(module.vert, module.frag))), (4, 4))
    message = str(caught.value).replace(f"{tmp_path}{os.sep}", "") + "\n\n"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        updated = cases() | {name: (source, message)}
        CASES.write_text("".join(f"=== {n}\n{s}---\n{m}" for n, (s, m) in updated.items()), encoding="utf-8")
    assert message == expected
