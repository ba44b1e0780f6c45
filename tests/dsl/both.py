"""Runs a function in Python and on the device."""

import numpy as np

from tests.support import Thread
from tileshade import dsl
from tileshade.dsl import float4


@dsl.kernel
def apply_to_rows(i: Thread, rows: dsl.Buffer[float4], function: dsl.Static[object]) -> None:
    rows[i] = float4(function(rows[i]))


def check(device, function, inputs, expected, **options):
    """`function` takes a float4, and gives a scalar or four components."""
    inputs = np.array([np.resize(row, 4) for row in inputs], "f4")
    expected = [np.broadcast_to(row, 4) for row in expected]
    rows = device.buffer(inputs)
    device.run(apply_to_rows, rows, function, threads=len(inputs), **options)
    np.testing.assert_allclose([float4(function(row)) for row in inputs], expected, rtol=1e-6, err_msg="in Python")
    np.testing.assert_allclose(rows.numpy(), expected, rtol=1e-6, err_msg="on the device")
