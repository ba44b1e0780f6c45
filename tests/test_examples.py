import imageio.v3 as iio
import numpy as np
import pytest

from tests.support import ROOT, python, srgb


def test_the_toon_example_draws_its_four_bands(tmp_path):
    done = python(ROOT / "examples" / "toon.py", cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    picture = iio.imread(tmp_path / "toon.png")
    covered = picture[..., 3] == 255
    radius = 360 / np.tan(np.radians(30)) / np.sqrt(3**2 - 1)
    assert covered.sum() == pytest.approx(np.pi * radius**2, rel=0.01)
    np.testing.assert_allclose(np.unique(picture[covered, 0]), srgb(np.arange(4) / 3), atol=1)
    assert picture[200, 730, 0] > picture[520, 550, 0]  # lit from the upper right


@pytest.mark.any_device
def test_mypy_accepts_swizzles_and_catches_wrong_shapes(tmp_path):
    (tmp_path / "shader.py").write_text(
        "from tileshade import dsl\n"
        "from tileshade.dsl import cross, float2, float3, half4\n"
        "@dsl.function\n"
        "def f(color: half4, uv: float2) -> float3:\n"
        "    color.rgb *= color.wzy + uv.xyx\n"
        "    color.xy = uv.z\n"
        "    cross(color.rgb, uv)\n"
        "    return color * 2\n"
    )
    report = python("-m", "mypy", "--strict", tmp_path / "shader.py", cwd=ROOT).stdout
    assert [line.split(":")[1] for line in report.splitlines() if ": error:" in line] == ["6", "7", "8"]


def test_the_benchmark_draws_matching_pictures(opengl, device):
    if device.name.split()[0] not in opengl.context().info["GL_RENDERER"]:
        pytest.skip("OpenGL is on another device, which filters textures differently")
    done = python("-m", "benchmarks", "--scenes", "model", "--frames", "1", cwd=ROOT, VK_INSTANCE_LAYERS="")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "| model | pbr | 30% |" in done.stdout
