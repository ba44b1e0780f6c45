"""`pixel_light_count`: which lights are per pixel, which per vertex, and which become harmonics."""

from typing import Annotated

import numpy as np
import pytest

import tileshade as ts
from tests.support import draw, from_above, lit_ground
from tileshade import dsl, shaderlib
from tileshade.dsl import NORMAL, POSITION, SV_POSITION, SV_TARGET, float3, float4

UP = float3(0, 1, 0)
Color = Annotated[float4, SV_TARGET]


@dsl.struct
class Varyings:
    clip: Annotated[float4, SV_POSITION]
    position: float3
    at_vertex: float3


@dsl.vertex
def vert(position: Annotated[float3, POSITION], normal: Annotated[float3, NORMAL]) -> Varyings:
    world = shaderlib.object_to_world(position)
    return Varyings(shaderlib.world_to_clip(world), world, shaderlib.vertex_lighting(world, normal))


@dsl.fragment
def by_kind(v: Varyings) -> Color:
    """Light from pixel, vertex and harmonic lights, in red, green and blue."""
    per_pixel = shaderlib.direct_lighting(LAMBERT, shaderlib.Surface(normal=UP), UP, v.position, UP)
    return float4(per_pixel.r, v.at_vertex.r, shaderlib.ambient_light(UP).r, 1)


LAMBERT = shaderlib.LIGHTING_MODELS["lambert"][0]
HEAD_ON = 1 / 4 + 1 / 2 + 5 / 16  # what three bands of harmonics make of a cosine's peak


def sun(intensity, **options):
    return ts.DirectionalLight((0, -1, 0), intensity=intensity, **options)


def lamp(arriving, height=100.0, **options):
    return ts.PointLight((0, height, 0), intensity=arriving * height**2, **options)


def sums(count, *lights):
    """Intensities are powers of two, so that a sum names its lights."""
    scene = lit_ground(*lights, shader=ts.Shader(ts.Pass(vert, by_kind)), size=0.1)
    scene.pixel_light_count = count
    total = draw(scene, (1, 1), "hdr", camera=from_above(0.1), half="float").hdr[0, 0, :3]
    return (total / (1, 1, HEAD_ON)).round().tolist()


def test_by_default_every_light_is_per_pixel():
    assert sums(None, sun(1), lamp(2, importance="not_important"), *map(lamp, (4, 8, 16, 32, 64))) == [127, 0, 0]


def test_the_brightest_directional_light_is_per_pixel_whatever_the_count():
    assert sums(0, sun(1), lamp(4), sun(2)) == [2, 5, 0]


def test_important_lights_are_per_pixel_and_use_up_the_count():
    assert sums(1, lamp(1, importance="important"), lamp(2, importance="important"), lamp(4)) == [3, 4, 0]


def test_lights_that_are_not_important_never_are():
    assert sums(9, lamp(1), lamp(2, importance="not_important"), sun(4, importance="not_important")) == [1, 6, 0]


def test_the_brightest_at_the_object_fill_the_count():
    assert sums(3, sun(1), lamp(2, height=9000), lamp(8, height=10), lamp(4), lamp(16)) == [25, 6, 0]


def test_four_more_are_per_vertex_and_the_rest_are_harmonics():
    assert sums(1, *map(lamp, (8, 1, 64, 16, 2, 32, 4))) == [64, 60, 3]


def test_equal_lights_are_each_counted_once():
    assert sums(2, *[lamp(1) for _ in range(9)]) == [2, 4, 3]


def test_lights_that_cannot_reach_take_no_place():
    away = ts.SpotLight((0, 1, 0), intensity=32, direction=(1, 0, 0))
    assert sums(1, away, lamp(8, range=50), lamp(4, culling_mask=2), sun(16, culling_mask=2), lamp(1), lamp(2)) == [
        2,
        1,
        0,
    ]


def test_each_object_has_its_own_lights_and_a_surface_shader_uses_all_three_kinds():
    scene = ts.Scene()
    scene.add_instances(
        ts.Mesh.plane(0.01), ts.Material(ts.shaders.diffuse), [ts.transform((x, 0, 0)) for x in (-50, 50)]
    )
    scene.lights = [ts.PointLight((x, 1, 0), color, range=9) for x, color in [(-50, (1, 0, 0)), (50, (0, 1, 0))] * 7]
    scene.pixel_light_count = 2
    with ts.Renderer(1, 1) as renderer:
        for x, channel in [(-50, 0), (50, 1)]:
            camera = ts.Camera.orthographic((x, 3, 0), (x, 0, 0), height=0.01)
            np.testing.assert_allclose(
                renderer.render(scene, camera, "hdr").hdr[0, 0, :3], np.eye(3)[channel] * (6 + HEAD_ON), rtol=4e-3
            )


@dsl.fragment
def base(v: Varyings) -> Color:
    return float4(shaderlib.lambert(UP, shaderlib.main_light(v.position, UP)).r, v.at_vertex.r, 0, 1)


@dsl.fragment
def add(v: Varyings) -> Color:
    return float4(shaderlib.lambert(UP, shaderlib.main_light(v.position, UP)).r, 0, 1, 0)  # blue counts the passes


@pytest.mark.parametrize(("count", "expected"), [(None, [15, 0, 3]), (2, [9, 6, 1]), (0, [1, 14, 0])])
def test_forward_base_and_forward_add_run_as_written(count, expected):
    passes = (
        ts.Pass(vert, base, light_mode="forward_base"),
        ts.Pass(vert, add, blend="additive", depth_write=False, light_mode="forward_add"),
    )
    scene = lit_ground(sun(1), lamp(2), lamp(64, range=5), lamp(8), lamp(4), shader=ts.Shader(*passes), size=0.1)
    scene.pixel_light_count = count
    assert draw(scene, (1, 1), "hdr", camera=from_above(0.1)).hdr[0, 0, :3].round().tolist() == expected
