import imageio.v3 as iio
import numpy as np
import OpenEXR
import pytest

import tileshade as ts

pytestmark = pytest.mark.any_device


@pytest.mark.parametrize(("name", "plugin"), [("a.gif", "pillow"), ("a.mp4", "pyav")])
def test_views_make_a_video(tmp_path, name, plugin):
    colors = np.array([(255, 0, 0, 255), (0, 0, 255, 255), (0, 0, 0, 0)], np.uint8)
    ts.Frame({"color": np.tile(colors[:, None, None], (1, 15, 17, 1))}).save(tmp_path / name, fps=12.5)
    shown = iio.imread(tmp_path / name, plugin=plugin)[:, 7, 7, :3]
    np.testing.assert_allclose(shown, [(255, 0, 0), (0, 0, 255), (255, 255, 255)], atol=6)


def test_exr_keeps_every_bit(tmp_path):
    hdr = np.random.default_rng(1).exponential(50, (3, 5, 4)).astype(np.float32)
    ids = np.arange(15, dtype=np.uint32).reshape(3, 5) + 2**30
    ts.Frame({"hdr": hdr, "depth": hdr[..., 1], "object_id": ids, "uv": hdr[..., 2:]}).save(tmp_path / "a.exr")
    channels = OpenEXR.File(str(tmp_path / "a.exr"), separate_channels=True).channels()
    for name, expected in {"R": hdr[..., 0], "Z": hdr[..., 1], "object_id": ids, "uv.Y": hdr[..., 3]}.items():
        np.testing.assert_array_equal(channels[name].pixels, expected)
    np.testing.assert_array_equal(ts.Texture.load(tmp_path / "a.exr").array, hdr)
    (tmp_path / "cut.exr").write_bytes((tmp_path / "a.exr").read_bytes()[:-30])
    with pytest.raises(ts.Error, match="cannot decode"):
        ts.Texture.load(tmp_path / "cut.exr")


def test_depth_is_saved_in_millimetres_or_refused(tmp_path):
    frame = ts.Frame({"depth": np.array([[0, 1.2346, 65.5]], np.float32)})
    frame.save_depth(tmp_path / "a.png")
    with pytest.raises(ts.Error, match="do not fit 16 bits"):
        frame.save_depth(tmp_path / "a.png", scale=2000)
    assert iio.imread(tmp_path / "a.png").tolist() == [[0, 1235, 65500]]
