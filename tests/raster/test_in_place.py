"""Blending in registers, against the general stages, which a device that is not a CPU takes."""

from dataclasses import replace

import numpy as np
import pytest

import tileshade as ts
from tests.support import draw, layered, soup

SIZE = (45, 30)


@pytest.fixture(scope="module")
def general(device):
    if device.info.kind != "cpu" or device.info.profile:
        pytest.skip("only CPUs blend in place")
    return ts.Device(replace(device.info, kind="integrated"))


def scatter(random, count, size, is_flat):
    corners = random.uniform(-1, 1, (count, 1, 3)) + random.uniform(-size, size, (count, 3, 3)) * (1, 1, not is_flat)
    return soup(corners * (1, 1, 0.2) + (0, 0, 0.5), colors=random.random((3 * count, 4)))


@pytest.mark.parametrize(
    ("state", "is_last"),
    [
        ({"blend": "alpha", "depth_write": False}, True),
        ({"blend": "alpha", "depth_write": False, "order": "depth"}, True),
        ({"blend": "additive", "scissor": (3, 2, 30, 25)}, False),
    ],
)
def test_short_lists_and_long_ones_give_the_general_picture(general, state, is_last):
    random = np.random.default_rng(5)
    crowd = scatter(random, 40, 1, False)
    crowd.positions = crowd.positions * (0.1, 0.1, 1)  # too many for the blocks in the middle
    layers = [scatter(random, 30, 0.8, True), scatter(random, 4, 0.8, False), crowd]
    scene = layered(
        (scatter(random, 6, 1, False), {}), *((mesh, state) for mesh in layers), background=(0.1, 0, 0.2, 0.5)
    )
    if not is_last:
        scene.add(scatter(random, 6, 1, False), scene.nodes[0].material)
    ours, theirs = (draw(scene, SIZE, "hdr", "triangle_id", device=device) for device in (None, general))
    assert len(np.unique(theirs.hdr)) > 1000
    np.testing.assert_allclose(ours.hdr, theirs.hdr, atol=1e-5)
    np.testing.assert_array_equal(ours.triangle_id, theirs.triangle_id)
