"""Khronos's feature tests, which print what a pass looks like beside each result."""

import numpy as np
import pytest

import tileshade as ts

pytestmark = pytest.mark.any_device


def picture(samples, name):
    scene = ts.load(samples / "gltf" / name / f"{name}.glb")
    return ts.render(scene, ts.Camera.framing(scene, toward=(0, 0, 1)), size=(300, 300)).color[..., :3].astype(int)


@pytest.mark.parametrize(
    ("name", "reach", "pairs"),
    [
        ("TextureSettingsTest", 11, [((162, y), (218, y)) for y in range(68, 260, 27)]),
        ("NegativeScaleTest", 11, [((x, y), (250, y)) for x in (150, 200) for y in (80, 110)]),
        ("VertexColorTest", 29, [((x, 104), (x, 222)) for x in (75, 150, 230)]),
        ("TextureEncodingTest", 12, [((x, y), (100, y)) for x in (154, 208, 262) for y in (114, 168, 222)]),
    ],
)
def test_each_result_has_the_colour_of_its_sample(samples, name, reach, pairs):
    pixels = picture(samples, name)
    for pair in pairs:
        result, sample = (pixels[y - reach : y + reach, x - reach : x + reach].mean((0, 1)) for x, y in pair)
        assert result.max() > 40
        np.testing.assert_allclose(result, sample, atol=12)


def test_unlit_shapes_have_their_base_colours(samples):
    np.testing.assert_allclose(picture(samples, "UnlitTest")[150, [75, 225]], [(255, 128, 0), (0, 128, 255)], atol=1)
