"""Interpolation, derivatives and what a fragment function is given."""

from typing import Annotated

import numpy as np
import pytest

import tileshade as ts
from tests.support import draw, limited, scene_of, soup
from tileshade import dsl
from tileshade.dsl import POSITION, SV_POSITION, SV_TARGET, ddx, ddy, float2, float3, float4
from tileshade.shaderlib import object_to_clip

SIZE = (96, 64)
CAMERA = ts.Camera.perspective((0.3, 1, 2), (0, 0, 1), fov=50)
GROUND = ts.Mesh.plane(50)


@dsl.struct
class Varyings:
    position: Annotated[float4, SV_POSITION]
    place: float2
    label: int


@dsl.vertex
def vert(position: Annotated[float3, POSITION]) -> Varyings:
    return Varyings(object_to_clip(position), position.xz, 2**30 + 1 if position.x < 0 else -7)


def shaded(frag, **values):
    return draw(scene_of(GROUND, ts.Shader(ts.Pass(vert, frag)), **values), SIZE, "hdr", camera=CAMERA).hdr


def places():
    """Where each pixel's ray meets the ground, and how far along the view axis."""
    x, y = np.meshgrid(np.arange(SIZE[0]) + 0.5 - SIZE[0] / 2, SIZE[1] / 2 - np.arange(SIZE[1]) - 0.5)
    focal = SIZE[1] / 2 / np.tan(np.radians(25))
    rays = np.dstack([x / focal, y / focal, -np.ones_like(x)]) @ CAMERA.world_to_view[:3, :3]
    depth = -CAMERA.position[1] / rays[..., 1]
    return (CAMERA.position + rays * depth[..., None])[..., ::2], depth


def quad_difference(values, axis):
    pairs = np.moveaxis(values, axis, 0)
    return np.moveaxis(np.repeat(pairs[1::2] - pairs[::2], 2, 0), 0, axis)


def test_interpolation_is_perspective_correct_across_the_near_plane():
    @dsl.fragment
    def frag(v: Varyings) -> Annotated[float4, SV_TARGET]:
        return float4(v.place, v.position.w, 1)

    np.testing.assert_allclose(shaded(frag)[..., :3], np.dstack(places()), atol=2e-4)


def test_pixel_position_and_flat_integers():
    @dsl.fragment
    def frag(position: Annotated[float4, SV_POSITION], label: int) -> Annotated[float4, SV_TARGET]:
        return float4(position.xy, label == 2**30 + 1 or label == -7, 1)

    x, y = np.meshgrid(np.arange(SIZE[0]) + 0.5, np.arange(SIZE[1]) + 0.5)
    np.testing.assert_array_equal(shaded(frag)[..., :3], np.dstack([x, y, np.ones_like(x)]))


def test_derivatives_of_code_with_branches_and_loops():
    @dsl.function
    def wiggle(place: float2) -> float:
        total = place.y
        for step in range(6):
            if total > 1.5:
                break
            total += place.x * place.x + 0.1 * step
        if place.x > 0:
            return total * total
        return -total

    @dsl.fragment
    def frag(v: Varyings) -> Annotated[float4, SV_TARGET]:
        value = wiggle(v.place)
        return float4(value, ddx(value), ddy(value), 1)

    value, across, down, _ = np.moveaxis(shaded(frag), 2, 0)
    assert np.mean(np.abs(across - quad_difference(value, 1)) < 1e-3) > 0.999
    assert np.mean(np.abs(down - quad_difference(value, 0)) < 1e-3) > 0.999


def test_derivatives_inside_a_branch_and_a_loop_and_of_a_derivative():
    @dsl.fragment
    def frag(v: Varyings) -> Annotated[float4, SV_TARGET]:
        result, power = float4(0), 1.0
        if int(v.position.x) % 2 == 0:  # the partner pixel does not come this way
            result.x = ddx(v.place.x)
        for _ in range(int(v.position.y) % 3 + 1):
            power *= v.place.y
            result.y += ddy(power)
        result.z = ddy(ddx(v.place.x * v.place.y))
        return result

    x, z = np.moveaxis(places()[0], 2, 0)
    sums = np.cumsum([quad_difference(z**n, 0) for n in (1, 2, 3)], 0)[np.arange(SIZE[1]) % 3, np.arange(SIZE[1])]
    expected = [
        quad_difference(x, 1) * (np.arange(SIZE[0]) % 2 == 0),
        sums,
        quad_difference(quad_difference(x * z, 1), 0),
    ]
    np.testing.assert_allclose(shaded(frag)[..., :3], np.dstack(expected), atol=2e-4)


def test_minified_textures_use_mips_built_in_linear_light():
    checks = ts.Texture((np.indices((256, 256)).sum(0) % 2 * 255).astype("u1"))
    color = draw(
        scene_of(ts.Mesh.plane(), ts.shaders.unlit, base_map=checks),
        SIZE,
        camera=ts.Camera.perspective((0, 1, 1), (0, 0, 0)),
    ).color
    assert set(color[color[..., 3] > 0, 0]) <= {187, 188}


def test_a_dependent_read_picks_its_own_mip_level():
    @dsl.properties
    class Maps:
        ramp: dsl.Texture2D[float4] = dsl.texture(data=True)
        checks: dsl.Texture2D[float4] = dsl.texture(data=True)
        stretch: float = 1.0

    @dsl.fragment
    def frag(v: Varyings, maps: Maps) -> Annotated[float4, SV_TARGET]:
        return maps.checks.sample(maps.ramp.sample(v.position.xy / 128).xy * maps.stretch)

    ramp = ts.Texture(np.dstack([*np.meshgrid(*[(np.arange(128) + 0.5) / 128] * 2), np.zeros((128, 128))]))
    checks = ts.Texture(np.indices((128, 128)).sum(0) % 2 * 1.0)
    sharp, blurred = (shaded(frag, ramp=ramp, checks=checks, stretch=stretch)[..., 0] for stretch in (1, 3))
    np.testing.assert_allclose(sharp, np.indices(SIZE[::-1]).sum(0) % 2, atol=0.02)
    np.testing.assert_allclose(blurred, 0.5, atol=0.02)


def test_triangle_ids_and_barycentrics_rebuild_the_position():
    frame = draw(scene_of(GROUND, ts.shaders.unlit), SIZE, "triangle_id", "barycentric", "depth", camera=CAMERA)
    rebuilt = np.einsum("hwc,hwcx->hwx", frame.barycentric, GROUND.positions[GROUND.indices[frame.triangle_id]])
    np.testing.assert_allclose(rebuilt[..., ::2], places()[0], atol=2e-4)
    np.testing.assert_allclose(frame.depth, places()[1], rtol=1e-4)


def test_a_sliver_never_extrapolates():
    random = np.random.default_rng(7)
    ends = random.uniform(-1, 1, (3000, 2, 3))
    corners = np.concatenate([ends, ends.mean(1, keepdims=True) + random.normal(size=(3000, 1, 3)) * 1e-7], 1)
    scene = scene_of(
        soup(corners, colors=random.uniform(0.25, 0.75, (9000, 3))), ts.shaders.unlit.with_state(cull="off")
    )
    hdr = draw(scene, (512, 512), "hdr").hdr
    colors = hdr[hdr[..., 3] > 0, :3]
    assert len(colors) > 20
    assert 0.25 <= colors.min() <= colors.max() <= 0.75


@dsl.properties
class Stripes:
    mask: dsl.Texture2D[float4] = dsl.texture(data=True)


@dsl.fragment
def striped(v: Varyings, stripes: Stripes) -> Annotated[float4, SV_TARGET]:
    dsl.clip(stripes.mask.sample(v.position.xy / float2(SIZE)).r - 0.5)
    return float4(1)


@pytest.mark.parametrize("binding_bytes", [1 << 27, 1 << 16])
def test_a_discarded_fragment_shows_what_is_behind_it(device, binding_bytes):
    masks = np.random.default_rng(8).random((3, *SIZE[::-1])) < 0.4
    heights, scene = (0.2, 0.4, 0.1), ts.Scene()
    for mask, height in zip(masks, heights, strict=True):
        material = ts.Material(ts.Shader(ts.Pass(vert, striped)), mask=ts.Texture(mask, filter="nearest"))
        scene.add(GROUND, material, ts.transform((0, height, 0)))
        scene.add(ts.Mesh.sphere(1, 32, 30), ts.Material(ts.shaders.unlit), ts.transform((0, -9, 0)))  # hidden
    scene.add(GROUND, ts.Material(ts.shaders.unlit, color=(0, 0, 0)), ts.transform((0, 0.15, 0)))
    with limited(device, binding_bytes=binding_bytes) as small:
        frame = draw(scene, SIZE, "color", "object_id", camera=CAMERA, device=small)
    np.testing.assert_array_equal(frame.object_id, np.select([masks[1], masks[0]], [3, 1], 7))
    np.testing.assert_array_equal(frame.color[..., 0], 255 * (masks[0] | masks[1]))


def test_a_discard_picks_its_mip_level_from_its_own_triangle():
    """Overlapping cutouts share an invocation, where one's result decides which is tried next."""
    random, texels = np.random.default_rng(9), np.zeros((32, 32, 4), np.float32)
    texels[8:24, 8:24] = 1  # its coarse levels are below the cutoff
    corners = random.uniform(-1, 1, (60, 1, 3)) + random.normal(size=(60, 3, 3)) * (1, 1, 0.1)
    mesh = soup(corners, uvs=np.tile([(0, 0), (1, 0), (0.5, 1)], (60, 1)))
    values = {"base_map": ts.Texture(texels), "cutout": True}
    shader = ts.shaders.unlit.with_state(cull="off")
    together = draw(scene_of(mesh, shader, **values), (256, 256), "depth").depth
    alone = [
        draw(scene_of(ts.Mesh(mesh.positions, row, uvs=mesh.uvs), shader, **values), (256, 256), "depth").depth
        for row in mesh.indices
    ]
    nearest = np.ma.masked_equal(alone, 0).min(0).filled(0)
    assert np.mean(nearest > 0) > 0.3
    np.testing.assert_allclose(together, nearest, atol=1e-3)


def test_discard_ends_a_loop_and_raises_in_python():
    @dsl.fragment
    def frag(position: Annotated[float4, SV_POSITION]) -> Annotated[float4, SV_TARGET]:
        n = int(position.x)
        while True:
            if n == 0:
                return float4(1)
            if n < 0:
                dsl.discard()
            n -= 3

    np.testing.assert_array_equal(shaded(frag)[5, :, 3], np.arange(SIZE[0]) % 3 == 0)
    assert frag(float4(6.5)) == (1, 1, 1, 1)
    with pytest.raises(dsl.Discarded):
        frag(float4(7.5))
