"""Every shape of texture and every way to read one: the device against Python, and Python against the texels."""

import numpy as np
import pytest

import tileshade as ts
from tests.support import Thread
from tileshade import dsl
from tileshade.dsl import float2, float3, float4, int2, int3

SHAPES = {
    "2d": (dsl.Texture2D, (12, 20)),
    "layers": (dsl.Texture2DArray, (3, 12, 20)),
    "volume": (dsl.Texture3D, (6, 8, 5)),
    "cube": (dsl.TextureCube, (6, 16, 16)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_device_reads_as_python_does(device, shape):
    kind, size = SHAPES[shape]

    @dsl.kernel
    def read(i: Thread, places: dsl.Buffer[float4], results: dsl.Buffer[float4], texture: kind[float4]) -> None:
        p = places[i]
        at = p.xy if shape == "2d" else p.xyz
        step = float2(0.02 + p.w * 0.05, 0) if shape in ("2d", "layers") else float3(0.02 + p.w * 0.05, 0, 0)
        results[5 * i] = texture.sample_level(at, p.w)
        results[5 * i + 1] = texture.sample_grad(at, step, step * 0) if shape != "cube" else float4(0)
        results[5 * i + 2] = float4(texture.size(int(p.w)).xy, texture.size().yx) / texture.level_count()
        if shape != "cube":
            results[5 * i + 3] = texture.fetch(int2(at * 9) if shape == "2d" else int3(at * 9), int(p.w * 2) - 1)
        if shape != "volume":
            results[5 * i + 4] = float4(texture.sample_compare(at, 0.5))

    random = np.random.default_rng(3)
    texture = ts.Texture(random.choice([0.2, 0.3, 0.7, 0.8], (*size, 4)), wrap="mirror", shape=shape)
    places = random.uniform((-1, -1, -1, 0), (2, 2, 3, 2), (64, 4)).astype("f4")
    if shape == "cube":  # away from the corners, where drivers may differ
        places[:, :3] = [
            random.permutation([1, *random.uniform(0, (1, 0.6))]) * random.choice([-2, 2], 3) for _ in places
        ]
    expected = np.zeros((5 * 64, 4), "f4")
    results = device.buffer(expected)
    device.run(read, device.buffer(places), results, texture, threads=64)
    for i in range(64):
        read(i, places, expected, texture)
    error = np.abs(results.numpy() - expected).reshape(64, 5, 4).max((0, 2))
    assert (error <= [0.01, 0.04, 1e-5, 1e-3, 0.01]).all(), error  # drivers approximate the logarithm of a gradient


@pytest.mark.any_device
def test_known_texels():
    @dsl.function
    def look(cube: dsl.TextureCube[float4], volume: dsl.Texture3D[float4], depths: dsl.Texture2D):
        faces = [
            cube.sample(float3(d)).x for d in ((2, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1))
        ]
        return (
            faces,
            volume.sample(float3(0.5, 0.5, 0.5)).x,
            volume.sample_level(float3(0), 9).x,
            depths.sample_compare(float2(0.375, 0.5), 0.5),
        )

    cube = ts.Texture(np.arange(6.0).reshape(6, 1, 1), shape="cube")
    volume = ts.Texture(np.array([0, 1.0, 3, 8]).reshape(4, 1, 1), shape="volume")
    assert look(cube, volume, ts.Texture([[0.2, 0.9]], wrap="clamp")) == ([0, 1, 2, 3, 4, 5], 2, 3, 0.75)
    with pytest.raises(ts.ShaderError, match="expected TextureCube, got Texture3D"):
        look(volume, volume, "white")


@pytest.mark.any_device
def test_a_whole_fragment_function_runs_in_python():
    from tileshade.shaders.unlit_shader import Unlit, Varyings, frag

    texture = ts.Texture(np.array([[(255, 0, 0), (0, 188, 255)]], "u1"), wrap="clamp")
    v = Varyings(float4(0), (0, 0, 0), float2(0.75, 0.5), float4(1))
    np.testing.assert_allclose(frag(v, Unlit(base_map=texture, color=(1, 1, 0.5))), (0, 0.5029, 0.2140, 1), atol=1e-4)
    assert frag(v, Unlit()) == (1, 1, 1, 1)
