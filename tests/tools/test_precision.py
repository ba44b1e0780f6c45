import imageio.v3 as iio
import numpy as np
import pytest

from tests.support import PRELUDE
from tileshade.tools.cli import main

SHADER = """
from tileshade.shaderlib import object_to_clip, time
@dsl.struct
class Varyings:
    clip: Annotated[float4, SV_POSITION]
    place: float3
    uv: float2
@dsl.vertex
def vert(position: Annotated[float3, POSITION], uv: Annotated[float2, TEXCOORD0]) -> Varyings:
    return Varyings(object_to_clip(position), position * 400, uv)
@dsl.fragment
def frag(v: Varyings) -> Annotated[half4, SV_TARGET]:
    tint = half3(v.uv, 1) * 0.5
    {}
    return half4(color + tint * 0.1, 1)
shader = ts.Shader(ts.Pass(vert, frag))
"""
SCROLL = "color = half3(frac(half2(v.uv) + {}(time()) * 0.3), 0)"
DIRECTION = "color = abs(normalize({}3(v.place)))"


def compared(folder, line):
    (folder / "shader.py").write_text(PRELUDE + SHADER.format(line))
    status = main(["precision", str(folder / "shader.py"), "--time=5000.1", "--size=64", "-o", str(folder / "out.png")])
    return status, np.split(iio.imread(folder / "out.png")[28:].astype(int), 3, axis=1)


@pytest.mark.parametrize(("line", "fault"), [(SCROLL, "loses precision"), (DIRECTION, "overflows")])
def test_it_names_the_line_where_a_half_fails(tmp_path, capfd, line, fault):
    status, (wide, narrow, _) = compared(tmp_path, line.format("half"))
    printed = capfd.readouterr().out
    assert status == 1 and np.abs(wide - narrow).max() > 100
    assert f"shader.py:18: a half {fault}" in printed and line.format("half") in printed
    assert printed.count("shader.py:") == printed.count("shader.py:18:")


def test_the_same_line_in_float_passes(tmp_path, capfd):
    status, (wide, narrow, _) = compared(tmp_path, DIRECTION.format("float"))
    assert status == 0 and np.abs(wide - narrow).max() <= 1 and "shader.py:" not in capfd.readouterr().out
