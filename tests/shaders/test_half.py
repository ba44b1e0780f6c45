"""The built-in shaders in 16 bits: the same picture, and most of the arithmetic."""

import numpy as np
import pytest

import tileshade as ts
from benchmarks.compare import agreement
from benchmarks.precision import LIT, half_share, pictures


@pytest.mark.any_device
@pytest.mark.parametrize("name", LIT)
def test_most_fragment_arithmetic_is_half(name):
    assert half_share(getattr(ts.shaders, name)) >= 0.5


@pytest.mark.parametrize("name", ["standard", "standard_mobile", "parallax_specular", "toon"])
def test_half_gives_the_picture_of_float(device, name):
    """`python -m benchmarks.precision` checks them all."""
    for exact, rounded in pictures(getattr(ts.shaders, name), "native" if device.info.float16 else "emulate"):
        assert np.isfinite(rounded.hdr).all()
        assert agreement(exact.color, rounded.color, 2) >= 0.995
