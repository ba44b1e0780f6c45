"""Exposure, tone mapping, bloom and ambient occlusion; and the depth and normals that shaders can read."""

from typing import Annotated

import numpy as np
import pytest

import tileshade as ts
from tests.support import draw, from_above, lit_ground, scene_of, sheet, srgb, straight_through
from tileshade import dsl, shaderlib
from tileshade.dsl import SV_POSITION, SV_TARGET, float4

RAMP = np.float32([[(0.02, 0.03, 0.05), (0.5, 0.3, 0.1), (0.9, 0.2, 0.2), (8, 4, 1), (0.18, 0.18, 0.18)]])


def developed(**effects):
    scene = lit_ground(shader=ts.shaders.unlit, base_map=ts.Texture(RAMP, filter="nearest"))
    scene.effects = ts.Effects(**effects)
    return draw(scene, (5, 5), "color", "hdr", "object_id", camera=from_above())


def test_exposure_counts_stops_and_leaves_hdr_alone():
    frame = developed(exposure=-2)
    np.testing.assert_allclose(frame.color[2, :, :3], srgb(RAMP[0] / 4), atol=0.6)
    np.testing.assert_allclose(frame.hdr[2, :, :3], RAMP[0], rtol=1e-3)
    assert frame.object_id.all()


def test_pbr_neutral_follows_its_specification():
    low, f90, start, desaturation = RAMP[0].min(1, keepdims=True), 0.04, 0.76, 0.15
    shifted = RAMP[0] - np.where(low <= 2 * f90, low - low**2 / (4 * f90), f90)
    peak = shifted.max(1, keepdims=True)
    new = 1 - (1 - start) ** 2 / (peak + 1 - 2 * start)
    g = 1 / (desaturation * (peak - new) + 1)
    expected = np.where(peak <= start, shifted, shifted * new / peak * g + new * (1 - g))
    np.testing.assert_allclose(developed(tone_map="neutral").color[2, :, :3], srgb(expected), atol=0.6)


def test_aces_puts_middle_grey_near_a_tenth_and_keeps_highlights_apart():
    color = developed(tone_map="aces").color[2]
    np.testing.assert_allclose(color[4, :3], srgb(np.float32(0.104)), atol=2)
    assert 255 >= color[3, 0] > color[3, 1] > color[3, 2] > 190


def test_bloom_spreads_its_share_of_what_is_above_the_threshold():
    scene = lit_ground(shader=ts.shaders.unlit, size=0.25, color=ts.linear(21, 1, 1))
    scene.background, scene.effects = (0, 0, 0), ts.Effects(bloom=0.02)
    light = (draw(scene, (128, 128), camera=from_above()).color[..., 0] / 255.0 + 0.055) / 1.055
    light = np.where(light > 0.0904, light**2.4, (light * 1.055 - 0.055) / 12.92)
    halo = light[64, 68:100]
    assert (np.diff(halo) <= 0).all()
    assert halo[0] > 4 * halo[6] > 0
    np.testing.assert_allclose(light, light[::-1, ::-1], atol=2e-3)
    assert 0.3 < (light.sum() - 64) / (64 * 20 * 0.02) < 1  # the rest falls on the square itself
    scene.effects = ts.Effects(bloom=1, bloom_threshold=30)
    assert np.count_nonzero(draw(scene, (128, 128), camera=from_above()).color[..., 0]) == 64


@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_ssao_dims_only_ambient_light_and_only_in_creases(scale):
    scene = lit_ground(ts.DirectionalLight((0, -1, 0), (0, 1, 0)), size=40 * scale)
    scene.add(ts.Mesh.box((9, 4, 1)), ts.Material(ts.shaders.diffuse), ts.transform((0, 0, -0.5 * scale), scale=scale))
    scene.ambient, scene.effects = (1, 0, 0), ts.Effects(ssao=1)
    camera = ts.Camera.perspective(np.array([0, 2, 2]) * scale, (0, 0, 0), near=0.1 * scale, far=100 * scale)
    hdr = draw(scene, (201, 200), "hdr", camera=camera).hdr
    assert hdr[99:101, :, 0].max() < 0.8
    assert min(hdr[:80, :, 0].min(), hdr[120:, :, 0].min()) > 0.98
    np.testing.assert_allclose(hdr[100:, :, 1], 1, atol=2e-3)


@dsl.fragment
def show_normals(position: Annotated[float4, SV_POSITION]) -> Annotated[float4, SV_TARGET]:
    return float4(shaderlib.opaque_normal(shaderlib.screen_uv(position)), 1)


def test_normals_come_from_depth_normals_passes_or_else_from_depth():
    bump = ts.Texture(np.float32([[(0.8, 0.5, 0.9)]]))
    scene = scene_of(sheet((0, 0, 0), (1, 1, 1)), ts.Shader(ts.Pass(straight_through, show_normals)))
    scene.add(ts.Mesh.plane(4), ts.Material(ts.shaders.normal_mapped, normal_map=bump))
    scene.add(ts.Mesh.plane(1), ts.Material(ts.shaders.unlit), ts.transform((0, 1, 0), (30, 0, 0)))
    hdr = draw(scene, (32, 32), "hdr", camera=from_above()).hdr
    np.testing.assert_allclose(hdr[[2, 16], 16, :3], [(0.6, 0.8, 0), (0, 0.75**0.5, 0.5)], atol=3e-3)


def test_a_soft_particle_fades_where_it_meets_the_ground():
    scene = lit_ground(shader=ts.shaders.unlit, color=(0, 0, 0))
    scene.add(ts.Mesh.plane(9), ts.Material(ts.shaders.particle, softness=1.5), ts.transform(rotation=(0, 0, 45)))
    x = (np.arange(16) + 0.5) / 4 - 2
    np.testing.assert_allclose(
        draw(scene, (16, 16), "hdr", camera=from_above()).hdr[8, :, 0], np.clip(x / 1.5, 0, 1), atol=2e-3
    )
