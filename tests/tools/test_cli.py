import imageio.v3 as iio
import numpy as np
import pytest

from tests.formats.test_gltf import glb
from tests.support import python
from tileshade.tools.cli import main


def test_render_writes_the_picture_or_every_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "square.glb").write_bytes(glb())
    assert (
        main(["render", "square.glb", "--size", "64x32"])
        == main(["render", "square.glb", "-o", "all.npz", "--size", "16"])
        == 0
    )
    picture = iio.imread("square.glb.png")
    assert picture.shape == (32, 64, 4)
    assert picture[16, 32, 0] > picture[16, 32, 1] > picture[16, 32, 2]
    with np.load("all.npz") as arrays:
        assert arrays["object_id"][8, 8] == 1


def test_the_demo_is_opaque_and_colourful(tmp_path):
    assert main(["demo", "-o", str(tmp_path / "demo.png"), "--size", "320x180"]) == 0
    picture = iio.imread(tmp_path / "demo.png")
    assert picture[..., 3].min() == 255
    assert picture[..., :3].max(2).min() > 20  # NaN would come out black
    assert 0.1 < np.mean(np.ptp(picture[..., :3], axis=2) > 40) < 0.4


def test_doctor_reports_and_renders(device, capfd):
    assert main(["doctor"]) == 0
    report = capfd.readouterr().out
    assert "Validation" not in report
    assert all(word in report for word in ("loader", device.name, "fp16", "limits", "test render  correct"))


@pytest.mark.any_device
@pytest.mark.parametrize(
    ("arguments", "contents", "message"),
    [
        (["render", "gone.glb"], b"", "cannot read gone.glb: No such file or directory"),
        (["render", "model.glb"], glb()[:100], "truncated"),
        (["render", "model.glb"], glb()[:-2] + b"\x09\0", "index 9, but the mesh has only 4 vertices"),
        (["render", "model.glb", "-o", "out.bmp"], glb(), "must be one of '.png'"),
        (["render", "model.glb", "--size", "99999x1"], glb(), "from 1 to 16384"),
    ],
    ids=["missing", "truncated", "index", "format", "size"],
)
def test_a_failure_is_one_line_and_writes_nothing(tmp_path, monkeypatch, capfd, arguments, contents, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "model.glb").write_bytes(contents)
    assert main(arguments) == 1
    (line,) = capfd.readouterr().err.splitlines()
    assert message in line
    assert [path.name for path in tmp_path.iterdir()] == ["model.glb"]


@pytest.mark.any_device
def test_no_driver_is_one_line_that_says_what_to_install(tmp_path):
    hidden = dict.fromkeys(("VK_DRIVER_FILES", "VK_ICD_FILENAMES"), str(tmp_path / "none.json"))
    demo, doctor = (python("-m", "tileshade", command, cwd=tmp_path, **hidden) for command in ("demo", "doctor"))
    assert demo.returncode == doctor.returncode == 1
    (line,) = demo.stderr.splitlines()
    assert line.startswith("tileshade: no Vulkan 1.1 driver was found")
    assert "install" in line
    assert line.removeprefix("tileshade: ") in doctor.stdout


@pytest.mark.any_device
def test_bench_times_each_scene_and_its_stages(capfd):
    assert main(["bench", "--size", "32", "--frames", "1"]) == 0
    rows = [line.split() for line in capfd.readouterr().out.splitlines()[4:]]
    assert [row[0] for row in rows] == ["model", "crowd", "dense", "glass", "demo"]
    assert rows[2][1] == "1,000,000" and "set-up" in rows[2]
    assert all(float(row[2]) * float(row[3]) == pytest.approx(1000, rel=0.1) for row in rows)
