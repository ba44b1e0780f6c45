"""Subshaders, queues, light modes, fallbacks, replacements, keywords and the kinds of property."""

import pickle
from typing import Annotated

import numpy as np
import pytest

import tileshade as ts
from tests.support import FRONT, draw, from_above, lit_ground, scene_of, sheet, straight_through
from tileshade import dsl
from tileshade.dsl import SV_TARGET, float2, float3, float4

pytestmark = pytest.mark.any_device
Color = Annotated[float4, SV_TARGET]


@dsl.properties
class Marked:
    tint: float4 = dsl.color(0, 0, 0, 0, hdr=True, main=True, label="Tint")
    picture: dsl.Texture2D[float4] = dsl.texture("black", main=True)
    night: bool = dsl.keyword(False, scope="global")
    level: int = dsl.keyword(0)


@dsl.fragment
def shown(p: Marked) -> Color:
    return p.tint + p.picture.sample(float2(0.25)) + float4(p.night, p.level, 0, 0)


def numbered(number, **state):
    """A pass that adds a number to red."""

    @dsl.fragment
    def frag() -> Color:
        return float4(number, 0, 0, 0)

    return ts.Pass(straight_through, frag, **{"blend": "additive", **state})


PASSES = {
    mode: numbered(1 << bit, light_mode=mode)
    for bit, mode in enumerate(["always", "forward", "forward_base", "vertex", "meta", "forward_only"])
}
ALWAYS = [PASSES["always"], numbered(64), numbered(128)]


def red(shader, path="forward", **settings):
    scene = scene_of(sheet((0, 0, 0)), shader)
    for name, value in settings.items():
        setattr(scene, name, value)
    return draw(scene, (1, 1), "hdr", path=path).hdr[0, 0, 0]


@pytest.mark.parametrize(
    ("modes", "path", "total"),
    [
        ("always forward forward_base vertex meta", "forward", 3),
        ("always forward forward_base vertex meta", "deferred", 3),
        ("always forward forward_base vertex meta", "vertex_lit", 9),
        ("forward_base vertex", "forward", 4),
        ("vertex", "deferred", 8),
        ("forward_only", "deferred", 32),
        ("forward", "vertex_lit", 2),
    ],
)
def test_each_path_draws_its_light_modes_or_falls_back(modes, path, total):
    assert red(ts.Shader(*(PASSES[mode] for mode in modes.split())), path) == total


def test_the_first_subshader_that_fits_is_drawn_and_then_the_fallback(device):
    first, second, third = ALWAYS
    shader = ts.Shader(ts.SubShader(first, lod=300), ts.SubShader(second, lod=200), fallback=ts.Shader(third, lod=100))
    assert [red(shader, max_lod=lod) for lod in (None, 299, 100)] == [1, 64, 128]
    with pytest.raises(ts.Error, match=r"no subshader of <Shader frag> fits .* max_lod=99"):
        red(shader, max_lod=99)
    assert red(ts.Shader(ts.SubShader(first, requires=["float16"]), ts.SubShader(second))) == (
        1 if device.info.float16 else 64
    )
    assert red(ts.Shader(PASSES["forward"], fallback=ts.Shader(PASSES["vertex"])), "vertex_lit") == 8
    with pytest.raises(ts.Error, match="no pass for the forward path, only meta"):
        red(ts.Shader(PASSES["meta"]))


def test_a_missing_shadow_caster_comes_from_the_fallback():
    nothing = ts.Pass(straight_through, shown, depth_test="never", light_mode="shadow_caster")
    scene = lit_ground(ts.DirectionalLight((0, -1, 0), shadows=True))
    roof = scene.add(ts.Mesh.plane(9), ts.Material(ts.shaders.unlit), ts.transform((0, 1, 0), (180, 0, 0)))
    for fallback, light in [(None, 0), (ts.Shader(nothing), 1)]:
        roof.material = ts.Material(ts.Shader(*ts.shaders.unlit.passes, fallback=fallback))
        assert draw(scene, (1, 1), "hdr", camera=from_above()).hdr[0, 0, 0] == pytest.approx(light, abs=2e-3)


def test_queues_order_objects_and_past_2500_go_back_to_front():
    scene, painted = ts.Scene(), ts.shaders.unlit.with_state(depth_test="always", cull="off")
    renderer, upright = ts.Renderer(1, 1), ts.transform(rotation=(90, 0, 0))

    def top(*objects, camera=FRONT):
        for queue, z in objects:
            scene.add(ts.Mesh.plane(), ts.Material(painted.with_state(queue=queue)), ts.transform((0, 0, z)) @ upright)
        return renderer.render(scene, camera, "object_id").object_id[0, 0]

    assert top(("geometry+1", 0), ("geometry", 1), ("background", 2)) == 1
    assert top((2500, 1), (2500, -1)) == 5
    assert top(("transparent", 1), ("transparent", -1), ("transparent - 1", 2)) == 6
    assert top(camera=ts.Camera.perspective((0, 0, -3), (0, 0, 0))) == 7
    scene.nodes[5].mesh.positions = scene.nodes[5].mesh.positions + np.array([0, -3, 0])
    assert top(camera=ts.Camera.perspective((0, 0, -3), (0, 0, 0))) == 6
    scene.add(ts.Mesh.plane(), ts.Material(painted.with_state(order="depth")), upright)
    assert top(("overlay", -2)) == 10


def test_a_replacement_takes_the_values_that_fit_it_and_chooses_by_tag():
    scene, renderer = scene_of(sheet((0, 0, 0)), ts.shaders.diffuse, color=(1, 0, 1)), ts.Renderer(1, 1)

    def replaced(shader, tag=None):
        return renderer.render(scene, FRONT, "hdr", replacement=shader, replacement_tag=tag).hdr[0, 0, :3].tolist()

    own = ts.Shader(ts.Pass(straight_through, shown))
    assert replaced(own) == [1, 0, 1]
    scene.nodes[0].material["color"] = (0, 1, 0)
    assert replaced(own) == [0, 1, 0]
    tagged = [
        ts.SubShader(each, tags={"render_type": kind}) for each, kind in zip(ALWAYS, ("cutout", "opaque"), strict=False)
    ]
    assert replaced(ts.Shader(*tagged), "render_type") == [64, 0, 0]
    assert replaced(ts.Shader(tagged[0]), "render_type") == [0, 0, 0]


def test_keywords_compile_only_the_variants_in_use():
    scene, renderer = (
        scene_of(sheet((0, 0, 0)), ts.Shader(ts.Pass(straight_through, shown)), tint=(0, 0, 500)),
        ts.Renderer(1, 1),
    )
    material, seen = scene.nodes[0].material, []
    for night, level in [(False, 0), (True, 0), (True, 3), (False, 0)]:
        scene.keywords["night"], material["level"] = night, level
        seen.append(renderer.render(scene, FRONT, "hdr").hdr[0, 0, :3].tolist())
    assert seen == [[0, 0, 500], [1, 0, 500], [1, 3, 500], [0, 0, 500]]
    assert (material.main_color, material.main_texture) == ((0, 0, 500), "black")
    assert renderer.variant_count == 3
    with pytest.raises(ts.Error, match="global keyword"):
        material["night"] = True


def test_tiling_and_offset_apply_on_the_device_and_in_python():
    ramp = ts.Texture(np.arange(16, dtype="f4").reshape(4, 4), filter="nearest")
    scene, renderer = (
        scene_of(sheet((0, 0, 0)), ts.Shader(ts.Pass(straight_through, shown)), picture=ramp),
        ts.Renderer(1, 1),
    )
    for tiling, offset, texel in [((1.5, 0.5), (0, 0), 1), ((0.5, 2.5), (0.5, 0.25), 14)]:
        scene.nodes[0].material["picture_tiling"], scene.nodes[0].material["picture_offset"] = tiling, offset
        assert renderer.render(scene, FRONT, "hdr").hdr[0, 0, 0] == texel
        assert shown(Marked(picture=ramp, picture_tiling=tiling, picture_offset=offset)).r == texel


def test_a_lit_scene_pickles():
    scene = lit_ground(ts.SpotLight((0, 2, 0), shadows=True), shader=ts.shaders.toon.with_state(cull="off"))
    scene.add(ts.Mesh.box(0.3), ts.Material(ts.fixed_function("primary double")), ts.transform((0, 1, 0))).layer = 3
    scene.environment, scene.fog, scene.effects = ts.Environment.studio(), ts.Fog(), ts.Effects("aces")
    first, second = (
        draw(each, (16, 16), camera=from_above()).color for each in (scene, pickle.loads(pickle.dumps(scene)))
    )
    assert len(np.unique(first[..., 0])) > 3
    np.testing.assert_array_equal(first, second)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: ts.Shader(*ALWAYS, queue="opaque"), "a queue is a number, or one of background"),
        (lambda: ts.Shader(ts.SubShader(*ALWAYS), lod=1), "no passes or settings of its own"),
        (lambda: ts.Shader(*ALWAYS, fallback="Diffuse"), "a fallback must be a ts.Shader"),
        (lambda: numbered(1, light_mode="ForwardBase"), "light_mode must be one of"),
        (lambda: ts.Material(ts.shaders.standard, base_map_tilling=float3(1).xy), "did you mean 'base_map_tiling'"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ts.Error, match=message):
        mistake()
