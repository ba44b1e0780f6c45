"""Lines, points and wireframes."""

from typing import Annotated

import numpy as np
import pytest

import tileshade as ts
from tests.support import CLIP_SPACE, draw, in_pixels, scene_of, soup
from tileshade import dsl
from tileshade.dsl import POSITION, SV_POSITION, SV_TARGET, float2, float3, float4

SIZE = (96, 64)
CENTRES = np.dstack(np.meshgrid(np.arange(SIZE[0]), np.arange(SIZE[1]))) + 0.5


def along_and_inside(start, stop, width):
    """How far along a segment each pixel lies, and how many pixels inside its rectangle."""
    length = np.linalg.norm(stop - start)
    x, y = (stop - start) / length
    along, across = np.moveaxis((CENTRES - start) @ np.array([[x, -y], [y, x]]), -1, 0)
    return along / length, np.min([along, length - along, width / 2 - abs(across)], 0)


def assert_covers(covered, inside):
    assert covered[inside > 0.01].all()
    assert not covered[inside < -0.01].any()


@pytest.mark.parametrize("width", [1, 6.5])
@pytest.mark.parametrize("seed", range(3))
def test_a_line_is_a_rectangle_with_its_colours_along_it(seed, width):
    ends = np.random.default_rng(seed).uniform(0, SIZE, (2, 2))
    mesh = ts.Mesh.lines(in_pixels(ends, SIZE), colors=[(0, 0, 0, 1), (1, 0, 0, 1)])
    shader = CLIP_SPACE.with_state(line_width=width, cull="front", blend=ts.Blend("one", "one"))
    hdr, (along, inside) = draw(scene_of(mesh, shader), SIZE, "hdr").hdr, along_and_inside(*ends, width)
    assert set(hdr[..., 3].flat) == {0, 1}
    assert_covers(hdr[..., 3] > 0, inside)
    np.testing.assert_allclose(hdr[inside > 0.01, 0], along[inside > 0.01], atol=1e-5)


def test_a_line_from_behind_the_camera_is_clipped_and_perspective_correct():
    mesh = ts.Mesh.lines([(0, -1, 5), (0, -1, -45), (np.nan, 0, 0), (0, 0, -1), (1, 1, 2), (0, 0, 1)])
    camera = ts.Camera.perspective((0, 0, 0), (0, 0, -1), fov=90)
    frame = draw(scene_of(mesh, ts.shaders.unlit.with_state(line_width=2)), SIZE, "depth", "barycentric", camera=camera)
    distance = 32 / (np.arange(33, 64) + 0.5 - 32)
    assert np.count_nonzero(frame.depth) == 2 * len(distance)
    np.testing.assert_allclose(frame.depth[33:, 48], distance, rtol=1e-4)
    np.testing.assert_allclose(frame.barycentric[33:, 48, 1], (distance + 5) / 50, rtol=1e-4)


@dsl.struct
class Sized:
    position: Annotated[float4, SV_POSITION]
    size: Annotated[float, dsl.PSIZE]


@dsl.vertex
def sized(position: Annotated[float3, POSITION], size: float) -> Sized:
    return Sized(float4(position, 1), size)


@dsl.fragment
def place_in_point(v: Sized, at: Annotated[float2, dsl.SV_POINT_COORD]) -> Annotated[float4, SV_TARGET]:
    return float4(at, 0, 1)


def test_points_are_squares_of_their_own_size():
    middles, sizes = np.array([(20.2, 30.1), (-3, 60), (70, 20), (50, 50), (60, 60)]), [11.5, 20, 1.5, -4, np.nan]
    mesh = ts.Mesh.points(in_pixels(middles, SIZE), attributes={"size": sizes})
    frame = draw(scene_of(mesh, ts.Shader(ts.Pass(sized, place_in_point))), SIZE, "hdr", "triangle_id")
    assert set(frame.triangle_id.flat) == {-1, 0, 1, 2}
    for row in range(3):
        at, covered = (CENTRES - middles[row]) / sizes[row] + 0.5, frame.triangle_id == row
        np.testing.assert_array_equal(covered, (abs(at - 0.5) < 0.5).all(-1))
        np.testing.assert_allclose(frame.hdr[covered, :2], at[covered], atol=1e-5)


def test_a_point_cloud_shows_the_nearest_point_at_each_pixel():
    random = np.random.default_rng(4)
    pixels, depths = random.integers(0, SIZE, (20_001, 2)), (random.permutation(20_001) + 1) / 2**15
    colors, expected = random.random((20_001, 3), np.float32), np.zeros((*SIZE[::-1], 3), np.float32)
    order = np.argsort(depths)
    expected[pixels[order, 1], pixels[order, 0]] = colors[order]
    cloud = ts.Mesh.points(in_pixels(pixels + random.uniform(0.1, 0.9, pixels.shape), SIZE, depths), colors=colors)
    np.testing.assert_array_equal(draw(scene_of(cloud), SIZE, "hdr").hdr[..., :3], expected)


def test_a_wireframe_has_the_sides_of_the_triangles_that_are_not_culled():
    front = np.array([(10.3, 5.2), (30.1, 58.7), (80.9, 20.4)])
    mesh = soup(in_pixels([front[::-1] + 4, front], SIZE), colors=np.tile(np.eye(3), (2, 1)))
    shader = CLIP_SPACE.with_state(fill="wireframe", line_width=3, cull="back")
    frame = draw(scene_of(mesh, shader), SIZE, "hdr", "triangle_id")
    sides = [along_and_inside(front[i], front[(i + 1) % 3], 3) for i in range(3)]
    assert_covers(frame.triangle_id == 1, np.max([inside for _, inside in sides], 0))
    assert set(frame.triangle_id.flat) == {-1, 1}
    for i, (along, inside) in enumerate(sides):
        middle = (inside > 0.01) & (abs(along - 0.5) < 0.3)
        np.testing.assert_allclose(frame.hdr[middle, (i + 1) % 3], along[middle], atol=1e-5)


def test_triangles_lines_and_points_are_described_together():
    scene, material = ts.Scene(), ts.Material(CLIP_SPACE.with_state(line_width=3, point_size=3))
    corners = in_pixels([(0.5, 0.5), (40.5, 0.5), (0.5, 40.5)], SIZE)
    scene.add(ts.Mesh(corners), material)
    scene.add(ts.Mesh.lines(in_pixels([(50.5, 10.5), (90.5, 10.5)], SIZE)), material)
    scene.add(ts.Mesh.points(in_pixels([(70, 50)], SIZE)), material)
    frame, pixels = draw(scene, SIZE, "object_id", "barycentric"), ([10, 10, 50], [10, 60, 70])
    assert frame.object_id[pixels].tolist() == [1, 2, 3]
    np.testing.assert_allclose(frame.barycentric[pixels], [(0.5, 0.25, 0.25), (0.75, 0.25, 0), (1, 0, 0)], atol=1e-5)
