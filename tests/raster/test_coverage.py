"""Which pixels a triangle covers, against exact integer arithmetic and the driver's own pipeline."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tileshade as ts
from benchmarks.compare import agreement
from tests.support import CLIP_SPACE, FRONT, draw, in_pixels, scene_of, soup

SIZE = (128, 64)  # powers of two, so that positions reach the rasterizer unrounded


def covered(corners, size):
    """Vulkan's rule, in 64-bit integers, for corners in 1/256 of a pixel."""
    a, b, c = np.asarray(corners, np.int64)
    area = (b - a)[0] * (c - a)[1] - (b - a)[1] * (c - a)[0]
    x, y = np.meshgrid(np.arange(size[0]) * 256 + 128, np.arange(size[1]) * 256 + 128)
    inside = np.full(x.shape, area != 0)
    for p, q in ((a, b), (b, c), (c, a)) if area > 0 else ((a, c), (c, b), (b, a)):
        dx, dy = q - p
        side = dx * (y - p[1]) - dy * (x - p[0])
        inside &= (side > 0) | ((side == 0) & (dy < 0 or (dy == 0 and dx > 0)))
    return inside


coordinate = st.one_of(
    st.integers(-20, 280).map(lambda half_pixels: half_pixels * 128),  # on pixel centres, where ties are
    st.integers(0, 128 * 256),
    st.integers(-8000 * 256, 8000 * 256),  # edge functions far past 32 bits
)


@given(st.lists(st.lists(st.tuples(coordinate, coordinate), min_size=3, max_size=3), min_size=1, max_size=12))
def test_coverage_is_exact_and_the_last_of_equals_wins(triangles):
    expected = np.full(SIZE[::-1], -1)
    for row, corners in enumerate(triangles):
        expected[covered(corners, SIZE)] = row
    frame = draw(scene_of(soup(in_pixels(np.array(triangles) / 256, SIZE))), SIZE, "triangle_id")
    np.testing.assert_array_equal(frame.triangle_id, expected)


@pytest.mark.parametrize("seed", range(3))
def test_slivers_and_every_tile_size(seed):
    random, size = np.random.default_rng(seed), (1024, 512)
    starts = random.integers(0, (1024 * 256, 512 * 256), (40, 1, 2))
    lengths = (random.normal(size=(40, 1, 2)) * 2 ** random.uniform(8, 18, (40, 1, 1))).astype(int)
    widths = (random.normal(size=(40, 3, 2)) * 2 ** random.uniform(4, 15, (40, 1, 1))).astype(int)
    triangles = starts + lengths * [[0], [1], [1]] + widths
    expected = np.full(size[::-1], -1)
    for row, corners in enumerate(triangles):
        expected[covered(corners, size)] = row
    np.testing.assert_array_equal(
        draw(scene_of(soup(in_pixels(triangles / 256, size))), size, "triangle_id").triangle_id, expected
    )


def assert_each_pixel_once(mesh, size, camera, shader):
    """If no pixel is covered twice, the first triangle to cover each is also the last."""
    last, first = (
        draw(scene_of(mesh, shader.with_state(depth_test=test)), size, "triangle_id", camera=camera).triangle_id
        for test in ("lequal", "less")
    )
    assert last.min() >= 0
    np.testing.assert_array_equal(first, last)


@pytest.mark.parametrize("snap", [0.5, 1 / 256, 1e-9])
def test_shared_edges_cover_each_pixel_exactly_once(snap):
    grid = ts.Mesh.torus(segments=40, sides=24)
    points = grid.uvs * (160, 96) - 16 + np.random.default_rng(3).uniform(-0.9, 0.9, grid.uvs.shape)
    assert_each_pixel_once(
        ts.Mesh(in_pixels(np.round(points / snap) * snap, SIZE), grid.indices), SIZE, FRONT, CLIP_SPACE
    )


@pytest.mark.parametrize("seed", range(4))
def test_clipped_shared_edges_cover_each_pixel_exactly_once(seed):
    random = np.random.default_rng(seed)
    room = ts.Mesh.box((2, 3, 400)) if seed % 2 else ts.Mesh.sphere(1, 5, 3)
    camera = ts.Camera.perspective(
        random.uniform(-0.2, 0.2, 3), random.normal(size=3) * 9, fov=110, near=10.0 ** -(seed + 1)
    )
    shader = ts.shaders.unlit.with_state(cull="off")
    counts = sum(
        draw(scene_of(ts.Mesh(room.positions, row), shader), (161, 97), "object_id", camera=camera).object_id
        for row in room.indices
    )
    assert set(counts.flat) == {1}


VERTEX = """#version 330
uniform mat4 world_to_clip; in vec3 position; in vec4 color; out vec4 v_color;
void main() { gl_Position = world_to_clip * vec4(position, 1); v_color = color; }"""
FRAGMENT = "#version 330\nin vec4 v_color; out vec4 target; void main() { target = vec4(v_color.rgb, 1); }"


@pytest.mark.parametrize("seed", range(6))
def test_random_triangles_match_the_drivers_own_pipeline(opengl, seed):
    random, size, cull = np.random.default_rng(seed), (961, 541), seed % 2 == 0
    centres = random.uniform((-4, -2.5, -6), (4, 2.5, 1), (800, 1, 3))
    corners = centres + random.normal(size=(800, 3, 3)) * 2 ** random.uniform(-4, 0.5, (800, 1, 1))
    corners[:16] = random.uniform((-2, -1.2, 2), (2, 1.2, 2.8), (16, 1, 3)) + random.normal(size=(16, 3, 3)) * (
        0.3,
        0.3,
        1,
    )
    camera = ts.Camera.perspective((0, 0, 3), (0, 0, 0), near=0.5, far=9)
    crossing = np.flatnonzero((corners[..., 2].min(1) < 2.5) & (corners[..., 2].max(1) > 2.5))
    mesh = soup(corners, colors=random.uniform(0, 1, (2400, 4)))
    shader = ts.shaders.unlit.with_state(cull="back" if cull else "off")
    ours = draw(scene_of(mesh, shader), size, "color", "triangle_id", camera=camera, color_space="gamma")
    theirs = opengl.OpenGlRenderer(size, (VERTEX, FRAGMENT), [(mesh, np.eye(4))], {}, srgb=False, cull=cull).render(
        camera
    )
    assert np.mean(ours.triangle_id >= 0) > 0.6
    assert np.isin(crossing, ours.triangle_id).any()
    assert agreement(ours.color, theirs, tolerance=2) >= 0.999


def test_bad_triangles_are_skipped():
    good = [(-1, -1, 0.5), (3, -1, 0.5), (-1, 3, 0.5)]
    bad = [[(0, 0, 0.9), (1, 0, 0.9), (0, 1, value)] for value in (np.nan, np.inf, -np.inf)]
    bad += [[(0, 0, 0.9), (value, 0, 0.9), (0, 1, 0.9)] for value in (np.nan, np.inf, 0)]
    assert set(draw(scene_of(soup([good, *bad])), SIZE, "triangle_id").triangle_id.flat) == {0}


@pytest.mark.parametrize(("cull", "seen"), [("back", {0}), ("front", {1}), ("off", {0, 1})])
@pytest.mark.parametrize("mirror", [1, -1])
def test_anticlockwise_faces_are_front_even_when_mirrored(cull, seen, mirror):
    mesh = soup([(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 0), (0, -1, 0), (-1, 0, 0)])
    scene = scene_of(mesh, ts.shaders.unlit.with_state(cull=cull), ts.transform(scale=(mirror, 1, 1)))
    assert set(draw(scene, SIZE, "triangle_id").triangle_id.flat) == seen | {-1}


def test_equal_depths_resolve_as_drawing_in_order_would():
    square = soup([(-1, -1, 0.5), (3, -1, 0.5), (-1, 3, 0.5)])
    for tests, winner in [("le le le", 3), ("lt lt lt", 1), ("lt le lt", 2), ("le lt le lt", 3)]:
        scene = ts.Scene()
        for test in tests.split():
            scene.add(square, ts.Material(CLIP_SPACE.with_state(depth_test={"le": "lequal", "lt": "less"}[test])))
        assert set(draw(scene, SIZE, "object_id").object_id.flat) == {winner}
