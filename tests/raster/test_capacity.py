"""Lists grow, and frames and geometry are cut to fit. The picture stays the same."""

from typing import Annotated

import numpy as np
import pytest

import tileshade as ts
from tests.support import draw, in_pixels, limited, scene_of, soup
from tileshade import dsl
from tileshade.dsl import SV_POSITION, SV_TARGET, float4

OUTPUTS = ("color", "hdr", "depth", "object_id", "triangle_id", "barycentric")


def test_tiny_bindings_give_the_same_picture(device):
    random, scene = np.random.default_rng(5), ts.Scene(background=(0.2, 0.3, 0.4, 0.5), ambient=(0.3, 0.3, 0.3))
    scene.lights.append(ts.DirectionalLight((-1, -2, -3)))
    scene.add(
        ts.Mesh.torus(segments=200, sides=100), ts.Material(ts.shaders.diffuse), ts.transform(rotation=(60, 0, 0))
    )
    poses = [ts.transform(random.uniform(-1.5, 1.5, 3), scale=0.15) for _ in range(150)]
    scene.add_instances(ts.Mesh.sphere(1, 16, 8), ts.Material(ts.shaders.unlit, color=(1, 0, 0)), poses)
    scene.add(ts.Mesh.plane(100), ts.Material(ts.shaders.diffuse), ts.transform((0, -1, 0)))
    whole = draw(scene, (301, 203), *OUTPUTS)
    with limited(device, binding_bytes=1 << 18) as small:
        pieces = draw(scene, (301, 203), *OUTPUTS, device=small)
    assert len(np.unique(whole.object_id)) > 80
    for name in OUTPUTS:
        np.testing.assert_array_equal(getattr(pieces, name), getattr(whole, name), name)


def test_a_hundred_thousand_triangles_in_one_block():
    random, size = np.random.default_rng(6), (32, 32)
    pixels, depths = random.integers(8, 12, (100_000, 2)), (random.permutation(100_000) + 1) / 2**17
    corners = pixels[:, None] + np.array([(0.25, 0.25), (1, 0.25), (0.25, 1)])
    expected = np.full(size, -1)
    order = np.argsort(depths)
    expected[pixels[order, 1], pixels[order, 0]] = order
    frame = draw(scene_of(soup(in_pixels(corners, size, np.repeat(depths, 3)))), size, "triangle_id")
    np.testing.assert_array_equal(frame.triangle_id, expected)


def test_every_pixel_has_its_own_object():
    x, y = np.meshgrid(np.arange(320), np.arange(256))
    poses = np.tile(np.eye(4), (x.size, 1, 1))
    poses[:, 0, 3], poses[:, 1, 3] = x.ravel() - 159.5, 127.5 - y.ravel()
    scene = ts.Scene()
    group = scene.add_instances(
        soup([(-0.4, -0.4, 0), (0.4, -0.4, 0), (0, 0.4, 0)]), ts.Material(ts.shaders.unlit), poses
    )
    frame = draw(
        scene, (320, 256), "object_id", "color", camera=ts.Camera.orthographic((0, 0, 1), (0, 0, 0), height=256)
    )
    np.testing.assert_array_equal(frame.object_id.ravel(), group.ids)
    assert frame.color.min() == 255


@pytest.mark.parametrize("size", [(1, 1), (961, 541), (4096, 4096), (16384, 3), (3, 16384)])
def test_any_size(size):
    mesh = soup([(-1, 1, 0.5), (-1, -3, 0.5), (3, 1, 0.5)], colors=[(0, 0, 0), (0, 2, 0), (2, 0, 0)])
    hdr = draw(scene_of(mesh), size, "hdr").hdr
    assert np.abs(hdr[..., 0] - (np.arange(size[0]) + 0.5) / size[0]).max() < 1e-5
    assert np.abs(hdr[..., 1] - (np.arange(size[1])[:, None] + 0.5) / size[1]).max() < 1e-5


@pytest.mark.parametrize("samples", [1, 4])
def test_tiny_bindings_and_group_counts_give_the_same_layers(device, samples):
    random, scene, unlit = np.random.default_rng(7), ts.Scene(background=(0.2, 0.3, 0.4, 0.5)), ts.shaders.unlit
    marked = unlit.with_state(stencil=ts.Stencil(0, "equal", "invert"), scissor=(9, 21, 150, 90))
    for shader in (
        unlit.with_state(blend="alpha"),
        unlit,
        marked,
        unlit.with_state(fill="wireframe"),
        unlit.with_state(blend="alpha", order="depth"),
    ):
        poses = [ts.transform(random.uniform(-1.5, 1.5, 3), scale=0.3) for _ in range(20)]
        scene.add_instances(ts.Mesh.sphere(1, 8, 4), ts.Material(shader), poses, color=random.random((20, 4)))
    whole = draw(scene, (211, 133), *OUTPUTS, samples=samples)
    with limited(device, binding_bytes=1 << 19, group_count=200) as small:
        pieces = draw(scene, (211, 133), *OUTPUTS, samples=samples, device=small)
    assert len(np.unique(whole.object_id)) > 50
    for name in OUTPUTS:
        np.testing.assert_array_equal(getattr(pieces, name), getattr(whole, name), name)


@dsl.fragment
def laborious(position: Annotated[float4, SV_POSITION]) -> Annotated[float4, SV_TARGET]:
    state = dsl.uint(position.x)
    for _ in range(20_000):
        state = state * 1664525 + 1013904223
    dsl.clip(int(state >> 16 & 3) - 1)
    return float4(state >> 16)


def test_a_long_loop_at_every_pixel_is_not_cut_short():
    states = np.arange(16, dtype=np.uint32)
    for _ in range(20_000):
        states = states * np.uint32(1664525) + np.uint32(1013904223)
    hdr = ts.fullscreen(laborious, (16, 4), outputs="hdr").hdr
    np.testing.assert_array_equal(hdr[..., 0], np.tile((states >> 16) * (states >> 16 & 3 > 0), (4, 1)))
