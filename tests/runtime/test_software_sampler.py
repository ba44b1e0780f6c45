"""Filtering in the DSL, against the driver's own sampler."""

import gc
from dataclasses import replace

import numpy as np
import pytest

import tileshade as ts
from tests.support import Thread
from tileshade import dsl
from tileshade.dsl import float2, float4, int2

Map = dsl.Texture2D[float4]


@dsl.kernel
def read(i: Thread, places: dsl.Buffer[float4], results: dsl.Buffer[float4], a: Map, b: Map, c: Map) -> None:
    at, level = places[i].xy, places[i].z
    for slot, texture in enumerate((a, b, c)):
        results[12 * i + 4 * slot] = texture.sample_level(at, level)
        results[12 * i + 4 * slot + 1] = texture.sample_grad(at, float2(level * 0.05, 0.01), float2(0, 0.02))
        results[12 * i + 4 * slot + 2] = texture.fetch(int2(at * 9), int(level))
        results[12 * i + 4 * slot + 3] = float4(texture.size(int(level)), texture.level_count(), 0)


@pytest.fixture(scope="module")
def both(device):
    if not (device.info.is_lavapipe and device.info.profile is None):
        pytest.skip("only lavapipe filters in the DSL")
    return [ts.Device(replace(device.info, filters_in_software=flag)) for flag in (True, False)]


def reads(device, textures):
    places, results = (
        np.random.default_rng(1).uniform((-2, -2, -1, 0), (2, 2, 6, 1), (200, 4)),
        device.empty((2400, 4), "f4"),
    )
    device.run(read, device.buffer(places), results, *textures, threads=200)
    return results.numpy()


@pytest.mark.parametrize(
    ("sizes", "filter", "wrap"),
    [
        ([(13, 21)] * 3, "trilinear", ("repeat", "mirror")),
        ([(16, 16)] * 3, "bilinear", "clamp"),
        ([(1, 40), (32, 8), (1, 1)], "trilinear", ("clamp", "repeat")),
    ],
)
def test_textures_read_as_the_drivers_do_before_and_after_an_edit(both, sizes, filter, wrap):
    random = np.random.default_rng(2)
    textures = [
        ts.Texture(random.integers(0, 256, (*size, channels), "u1"), srgb, filter, wrap)
        for size, channels, srgb in zip(sizes, (4, 4, 3), (True, False, True), strict=True)
    ]
    for _ in range(2):
        np.testing.assert_allclose(*(reads(device, textures) for device in both), atol=4.5 / 255)
        textures[2].write([[(9, 200, 30, 40)]])  # it is no longer opaque


def test_a_texture_joins_one_bundle_and_planes_go_with_their_textures(both):
    device = ts.Device(both[0].info)
    shared, *own = (ts.Texture(np.zeros((8, 8, 3), "u1"), False) for _ in range(5))
    for first in (0, 2):
        reads(device, [*own[first : first + 2], shared])
    held = device._cache.planes._planes
    assert sorted(plane.shape[1] for planes in held.values() for plane in planes.values()) == [1, 1, 1, 4]
    del shared, own
    gc.collect()
    assert not held
