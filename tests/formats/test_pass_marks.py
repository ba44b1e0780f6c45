"""Khronos's feature tests, which print what a pass looks like beside each result."""

import numpy as np
import pytest

import tileshade as ts
from tests.support import from_above

pytestmark = pytest.mark.any_device


def model(samples, name):
    return ts.load(next((samples / "gltf" / name).glob("*.gl*")))


def picture(samples, name, side=300):
    scene = model(samples, name)
    return ts.render(scene, ts.Camera.framing(scene, toward=(0, 0, 1)), size=(side, side)).color[..., :3].astype(int)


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


def test_alpha_modes_fill_their_frames_up_to_their_marks(samples):
    pixels = picture(samples, "AlphaBlendModeTest", 600)

    def stripes(x, y):
        """They are cyan and yellow, and the marble behind them is never greener than it is red."""
        return (pixels[y - 2 : y + 2, x - 12 : x + 12] @ (-1, 1, 0)).mean()

    assert min(stripes(125, y) for y in (252, 294, 336)) > 25
    assert stripes(217, 252) < 5 < stripes(217, 294) < stripes(217, 336) - 8
    for x, mark in ((308, 270), (400, 294), (490, 318)):
        assert stripes(x, mark - 6) < 0 < 25 < stripes(x, mark + 6)
    for x in (138, 230):  # a green tick, and no red cross
        tick = pixels[357:365, x - 5 : x + 5] @ (-1, 1, 0)
        assert tick.max() > 30 > -tick.min()


@pytest.mark.parametrize("toward", [*np.eye(3), *-np.eye(3)])
def test_each_arrow_points_at_its_target(samples, toward):
    camera = ts.Camera.orthographic(20 * toward, (0, 0, 0), up=np.roll(toward, 1), height=9.4)
    albedo = ts.render(model(samples, "OrientationTest"), camera, (200, 200), "albedo").albedo
    is_painted = (np.abs(albedo - albedo[100, 100]) < 0.01).all(2)
    painted = np.argwhere(is_painted) - 99.5
    target = painted[np.linalg.norm(painted, axis=1) > 84].mean(0)
    rows, columns = np.rint(99.5 + np.linspace(0, 1, 60)[:, None] * target).astype(int).T
    assert is_painted.mean() < 0.1 < 0.9 < is_painted[rows, columns].mean()


def test_texture_coordinates_put_each_chequer_in_its_outer_corner(samples):
    is_dark = picture(samples, "TextureCoordinateTest", 600).max(2) < 70
    for corner in (is_dark, is_dark[::-1], is_dark[:, ::-1], is_dark[::-1, ::-1]):
        assert corner[42:62, 42:130].mean() > 0.25 > 0.01 > corner[190:225, 130:225].mean()


def test_the_second_uvs_show_the_logo_and_not_the_warning(samples):
    green = picture(samples, "MultiUVTest", 600)[..., 1]
    stems = green[300, [125, 205, 293, 347, 412]]  # of the swoosh, and of g, l, T and F
    assert stems.min() > 245 > 225 > green[[100, 300, 500, 330], [300, 182, 300, 380]].max()


def test_both_primitives_are_morphed_by_half(samples):
    frame = ts.render(model(samples, "MorphPrimitivesTest"), from_above(1), (200, 200), ("position", "object_id"))
    for number in (1, 2):
        assert frame.position[frame.object_id == number][:, 1].max() == pytest.approx(0.2 / 2, abs=0.003)


@pytest.mark.parametrize(
    ("name", "x", "share"), [("Step", 0, 0), ("Linear", -3.296, 1 / 4), ("CubicSpline", 3.34, 3 / 16 - 2 / 64)]
)
def test_each_cube_shrinks_by_its_own_curve(samples, name, x, share):
    scene = model(samples, "InterpolationTest")
    scene.animate(f"{name} Scale", (1 + 9 / 4) / 24)  # a quarter of the way from 1 at frame 1 to a half at frame 10
    ids = ts.render(scene, ts.Camera.orthographic((x, 0, 9), (x, 0, 0), height=2.2), (220, 220), "object_id").object_id
    assert np.count_nonzero(ids[110]) == pytest.approx(200 * (1 - share / 2), abs=1.5)


def test_all_seven_primitive_modes_draw(samples):
    scene = model(samples, "MeshPrimitiveModes")
    ids = ts.render(scene, ts.Camera.framing(scene, toward=(0, 0, 1)), (300, 300), "object_id").object_id
    points, lines, loop, strip, *filled = np.bincount(ids.ravel())[1:]
    assert 0 < points < min(lines, loop, strip) and max(lines, loop, strip) * 5 < min(filled)
    np.testing.assert_allclose(filled, [np.mean(filled)] * 3, rtol=0.02)
