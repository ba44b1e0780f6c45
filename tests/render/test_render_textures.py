"""Render textures, full-screen passes, the opaque picture, and textures that change."""

import copy
import pickle
from typing import Annotated

import numpy as np
import pytest

import tileshade as ts
from tests.support import FRONT, draw, layered, limited, scene_of, sheet, srgb, straight_through
from tileshade import dsl
from tileshade.dsl import SV_POSITION, SV_TARGET, float2, float4, half4, int2, int4, uint, uint4
from tileshade.runtime.textures import BoundImage
from tileshade.shaderlib import opaque_color, opaque_depth, screen_uv, time

Color = Annotated[float4, SV_TARGET]
Position = Annotated[float4, SV_POSITION]
UPRIGHT = ts.transform(rotation=(90, 0, 0))


@dsl.properties
class Source:
    source: dsl.Texture2D[float4] = dsl.texture("black")
    gain: float = 1.0


@dsl.fragment
def gradient(uv: float2, s: Source) -> Color:
    return float4(uv * s.gain, time(), 0.5)


@dsl.fragment
def mirrored(uv: float2, s: Source) -> Color:
    return s.source.sample(float2(1 - uv.x, uv.y)) * s.gain


def centres(width, height):
    return (np.dstack(np.meshgrid(np.arange(width), np.arange(height))) + 0.5) / (width, height)


def test_a_picture_is_one_function_and_one_call():
    hdr = ts.fullscreen(gradient, (7, 5), time=3, outputs="hdr", gain=2).hdr
    np.testing.assert_allclose(hdr, np.dstack([2 * centres(7, 5), np.full((5, 7, 2), (3, 1))]), atol=1e-6)


@pytest.mark.parametrize("binding_bytes", [1 << 27, 1 << 15])
def test_a_chain_of_passes_stays_on_the_device(device, monkeypatch, binding_bytes):
    first, second = ts.RenderTexture(70, 90, "float4"), ts.RenderTexture(70, 90)
    steps = [(first, gradient, None), (second, mirrored, first)]
    with limited(device, binding_bytes=binding_bytes) as small, ts.Renderer(70, 90, device=small) as renderer:
        last = ts.Material(ts.Shader.fullscreen(mirrored), source=second)
        with monkeypatch.context() as patch:
            patch.setattr(BoundImage, "download", lambda self: pytest.fail("read back"))
            for gain in (1, 3):
                for target, frag, source in steps:
                    renderer.fullscreen_into(target, ts.Material(ts.Shader.fullscreen(frag), source=source, gain=gain))
                hdr = renderer.fullscreen(last, "hdr").hdr
                np.testing.assert_allclose(hdr[..., :2], centres(70, 90) * gain**2, rtol=5e-3, atol=1e-3)
        renderer.fullscreen_into(first, ts.Material(ts.Shader.fullscreen(gradient), gain=3))
        elsewhere = ts.fullscreen(mirrored, (70, 90), outputs="hdr", source=first).hdr
        renderer.fullscreen_into(second, ts.Material(ts.Shader.fullscreen(gradient)))
    np.testing.assert_allclose(elsewhere[:, ::-1, :2], 3 * centres(70, 90), atol=1e-6)


@dsl.struct
class Everything:
    encoded: Annotated[half4, dsl.SV_TARGET0]
    bytes: Annotated[float4, dsl.SV_TARGET1]
    halves: Annotated[float4, dsl.SV_TARGET2]
    floats: Annotated[float2, dsl.SV_TARGET3]
    single: Annotated[float, dsl.SV_TARGET4]
    signed: Annotated[int4, dsl.SV_TARGET5]
    unsigned: Annotated[uint, dsl.SV_TARGET6]


@dsl.fragment
def everything() -> Everything:
    color = float4(0.25, 2, -1, 0.75)
    return Everything(
        color, color, float4(1000.3, 1e6, -0.1, 0), float2(1e30, -3.5), 0.1, int4(-(2**31), 7, 0, -1), 4_000_000_001
    )


@pytest.mark.parametrize("samples", [1, 4])
def test_eight_targets_keep_what_their_formats_can(samples):
    expected = {
        "srgb8": (round(srgb(0.25).item()), 255, 0, 191),
        "rgba8": (64, 255, 0, 191),
        "half4": (1000.5, np.inf, np.float16(-0.1), 0),
        "float4": np.float32((1e30, -3.5, 0, 1)),
        "float": np.float32(0.1),
        "int4": (-(2**31), 7, 0, -1),
        "uint": 4_000_000_001,
        "uint4": 0,
    }
    targets, depth = [ts.RenderTexture(5, 3, format) for format in expected], ts.RenderTexture(5, 3, "float")
    scene = scene_of(sheet((0, 0, 0)), ts.Shader(ts.Pass(straight_through, everything)))
    ts.Renderer(1, 1, samples).render_into(targets, scene, FRONT, depth)
    for target, value in zip(targets, expected.values(), strict=True):
        assert (target.numpy() == value).all(), target
    np.testing.assert_allclose(depth.numpy(), 1, atol=1e-6)


@dsl.properties
class Labels:
    labels: dsl.Texture2D[uint4] = dsl.texture("black")


@dsl.fragment
def large(position: Position) -> Annotated[uint, SV_TARGET]:
    return 2**31 + uint(position.x)


@dsl.fragment
def low_bits(position: Position, p: Labels) -> Color:
    return float4(p.labels.fetch(int2(position.xy)) & 255)


def test_integers_are_fetched_exactly_on_the_device_and_in_python():
    labels, renderer = ts.RenderTexture(4, 1, "uint"), ts.Renderer(4, 1)
    renderer.fullscreen_into(labels, ts.Material(ts.Shader.fullscreen(large)))
    assert ts.fullscreen(low_bits, (4, 1), outputs="hdr", labels=labels).hdr[0, :, 0].tolist() == [0, 1, 2, 3]
    assert low_bits(float4(3.5, 0.5, 0, 1), Labels(labels=labels)) == (3, 0, 0, 1)
    assert pickle.loads(pickle.dumps(labels)).numpy().tolist() == [[2**31 + x for x in range(4)]]


def test_a_render_texture_keeps_its_picture_when_its_device_closes(device):
    target = ts.RenderTexture(4, 2, "float4")
    with ts.Device(device.info) as own:
        ts.Renderer(1, 1, device=own).fullscreen_into(target, ts.Material(ts.Shader.fullscreen(gradient)))
    np.testing.assert_allclose(target.numpy()[..., :2], centres(4, 2), atol=1e-6)


def test_mistaken_targets_are_named():
    renderer, target = ts.Renderer(4, 4), ts.RenderTexture(4, 4)
    plain = ts.Material(ts.Shader.fullscreen(gradient))
    for targets, material, message in [
        (target, ts.Material(ts.Shader.fullscreen(mirrored), source=target), "alternate between two"),
        ([target, ts.RenderTexture(4, 5)], plain, "of one size"),
        ([target, target], plain, "different render textures"),
        (ts.RenderTexture(4, 4, "int4"), plain, "returns float4 as SV_TARGET, but its render texture holds int4"),
        (target, ts.Material(ts.shaders.unlit), "not a full-screen shader"),
    ]:
        with pytest.raises(ts.Error, match=message):
            renderer.fullscreen_into(targets, material)
    with pytest.raises(ts.Error, match="holds float4, and cannot give uint4"):
        ts.Material(ts.Shader.fullscreen(low_bits), labels=target)


@dsl.fragment
def looking_through(position: Position) -> Color:
    uv = float2(1, 0) + screen_uv(position) * float2(-1, 1)
    return float4(opaque_color(uv).rg, min(opaque_depth(uv), 100), 1)


def test_a_pass_sees_the_opaque_picture_even_of_later_objects():
    scene = layered(
        (sheet((0, 9, 0, 0.5), (0.7, 0.7, 0.7)), {"blend": "alpha", "depth_write": False}), background=(0, 0.25, 0, 1)
    )
    scene.add(sheet((0, 0, 0), (0.9, 0.9, 0.9)), ts.Material(ts.Shader(ts.Pass(straight_through, looking_through))))
    scene.add(ts.Mesh.plane(10), ts.Material(ts.shaders.unlit, color=(1, 0, 0)), ts.transform((-5, 0, 0)) @ UPRIGHT)
    np.testing.assert_allclose(
        draw(scene, (4, 2), "hdr").hdr[0, :, :3], [(0, 0.25, 100)] * 2 + [(1, 0, 3)] * 2, atol=1e-5
    )


def test_a_texture_is_updated_in_place(monkeypatch):
    texture, renderer = ts.Texture(np.zeros((3, 5), "u2"), srgb=False), ts.Renderer(5, 3)
    material = ts.Material(ts.Shader.fullscreen(mirrored), source=texture)
    assert not renderer.fullscreen(material, "hdr").hdr[..., 0].any()
    monkeypatch.setattr(ts.Device, "commands", lambda self: pytest.fail("recorded again"))
    expected = np.random.default_rng(3).integers(0, 65536, (3, 5), "u2")
    texture.array = expected
    expected[1:, 3:] = 9
    texture.write(expected[1:, 3:], x=3, y=1)
    copy.copy(texture).array = expected * 0
    np.testing.assert_allclose(renderer.fullscreen(material, "hdr").hdr[:, ::-1, 0], expected / 65535, atol=1e-3)
    with pytest.raises(ts.Error, match="2x2 texels do not fit at x=4, y=1"):
        texture.write(expected[1:, 3:], x=4, y=1)


@dsl.fragment
def squashed(uv: float2, s: Source) -> Color:
    return s.source.sample(uv)


def test_anisotropy_keeps_stripes_that_trilinear_filtering_blurs(device):
    if device.info.anisotropy < 8:
        pytest.skip("this device has no anisotropic filtering")
    stripes = np.tile(np.float32([0, 0, 0, 0, 1, 1, 1, 1]), (64, 8))
    plain, sharp = (
        ts.fullscreen(squashed, (64, 8), outputs="hdr", source=ts.Texture(stripes, anisotropy=most)).hdr[..., 0]
        for most in (1, 16)
    )
    np.testing.assert_allclose(plain, 0.5, atol=0.02)
    assert (sharp[:, 5::8] - sharp[:, 1::8]).min() > 0.8
