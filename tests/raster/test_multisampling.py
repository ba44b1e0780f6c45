"""Samples at Vulkan's standard locations, shaded once for each triangle and pixel."""

from typing import Annotated

import numpy as np
import pytest

import tileshade as ts
from tests.support import draw, in_pixels, layered, scene_of, sheet, soup, straight_through
from tileshade import dsl
from tileshade.dsl import SV_POSITION, SV_TARGET, float4

SIZE = (64, 32)
LOCATIONS = {
    4: [(0.375, 0.125), (0.875, 0.375), (0.125, 0.625), (0.625, 0.875)],
    8: [
        (0.5625, 0.3125), (0.4375, 0.6875), (0.8125, 0.5625), (0.3125, 0.1875),
        (0.1875, 0.8125), (0.0625, 0.4375), (0.6875, 0.9375), (0.9375, 0.0625),
    ],
}  # fmt: skip


@pytest.mark.parametrize("state", [{}, {"blend": "alpha"}])
@pytest.mark.parametrize("samples", [4, 8])
def test_each_sample_shows_its_nearest_triangle(samples, state):
    random = np.random.default_rng(samples)
    corners = random.uniform(0, SIZE, (80, 1, 2)) + random.normal(size=(80, 3, 2)) * 2 ** random.uniform(
        -1, 4, (80, 1, 1)
    )
    corners, depths, colors = np.round(corners * 128) / 128 + 1 / 256, random.random(80), random.random((80, 3))
    points = np.dstack(np.meshgrid(range(SIZE[0]), range(SIZE[1])))[:, :, None] + np.array(LOCATIONS[samples])
    expected, on_edge = np.zeros((*points.shape[:3], 4)), np.zeros(points.shape[:3], bool)
    for i in np.argsort(depths):
        x, y = np.moveaxis(corners[i] - points[..., None, :], -1, 0)
        sides = x * np.roll(y, 1, -1) - y * np.roll(x, 1, -1)
        expected[(sides > 0).all(-1) | (sides < 0).all(-1)] = (*colors[i], 1)
        on_edge |= (sides == 0).any(-1) & ((sides >= 0).all(-1) | (sides <= 0).all(-1))
    mesh = soup(in_pixels(corners, SIZE, depths.repeat(3)), colors=colors.repeat(3, 0))
    hdr, is_clear = draw(layered((mesh, state)), SIZE, "hdr", samples=samples).hdr, ~on_edge.any(-1)
    assert is_clear.mean() > 0.99
    np.testing.assert_allclose(hdr[is_clear], expected.mean(2)[is_clear], atol=1e-6)


def test_the_fragment_function_runs_at_the_centre():
    @dsl.fragment
    def frag(position: Annotated[float4, SV_POSITION]) -> Annotated[float4, SV_TARGET]:
        return float4(abs(dsl.frac(position.xy) - 0.5), 1, 1)

    scene = scene_of(
        soup(in_pixels([(1, 2), (60.3, 9), (20, 30.7)], SIZE)), ts.Shader(ts.Pass(straight_through, frag, "off"))
    )
    hdr = draw(scene, SIZE, "hdr", samples=4).hdr
    assert not hdr[..., :2].any()
    assert set(hdr[..., 2].flat) == {0, 0.25, 0.5, 0.75, 1}


def test_a_white_object_leaves_no_fringe_over_white():
    color = ts.render(scene_of(ts.Mesh.torus(), ts.shaders.unlit), size=SIZE).color
    alpha = color[..., 3:] / 255
    assert set(color[..., 3].flat) == {0, 64, 128, 191, 255}
    assert (color[..., :3] * alpha + 255 * (1 - alpha)).round().min() == 255


def test_data_outputs_ignore_the_samples():
    scene, material = ts.Scene(), ts.Material(ts.shaders.unlit)
    scene.add(ts.Mesh.sphere(0.8, 16, 8), material, ts.transform((-0.4, 0, 0)))
    scene.add_instances(ts.Mesh(np.zeros((0, 3))), material, np.tile(np.eye(4), (69_998, 1, 1)))
    scene.add(ts.Mesh.box(), material, ts.transform((0.4, 0, 0), (20, 30, 40)))
    names = "color", "depth", "object_id", "triangle_id", "barycentric"
    plain, smooth = (draw(scene, SIZE, *names, samples=samples) for samples in (1, 4))
    assert set(smooth.object_id.flat) == {0, 1, 70_000}
    np.testing.assert_array_equal(smooth.object_id > 0, smooth.depth > 0)
    for name in names[1:]:
        np.testing.assert_array_equal(getattr(smooth, name), getattr(plain, name))


@pytest.mark.parametrize("samples", [1, 8])
def test_alpha_to_coverage(samples):
    ramp = ts.Mesh(sheet((0, 0, 0)).positions, colors=[(1, 0, 0, 0), (1, 0, 0, 0), (1, 0, 0, 2)])
    behind = sheet((0, 1, 0, 1), (0.1, 0.1, 0.1))
    hdr = draw(layered((ramp, {"alpha_to_coverage": True}), (behind, {})), SIZE, "hdr", samples=samples).hdr
    share = np.round((np.arange(64) + 0.5) / 64 * samples) / samples
    np.testing.assert_allclose(hdr[7, :, :2], np.column_stack([share, 1 - share]), atol=1e-6)
