"""Checks of kernels: arithmetic, control flow, memory and fp16."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

import tileshade as ts
from tileshade import dsl
from tileshade.dsl import Buffer, float2, float3, float3x3, float4, half, half2, int4
from tileshade.runtime.commands import Half
from tileshade.tools.selftest.checks import Check, Comparison

Thread = Annotated[int, dsl.SV_DISPATCH_THREAD_ID]
_COUNT = 1024


def _random(low: float, high: float) -> NDArray[np.float32]:
    return np.random.default_rng(1).uniform(low, high, (_COUNT, 4)).astype(np.float32)


def _after(device: ts.Device, kernel: Any, values: NDArray[Any], *args: Any, half: Half = "float") -> NDArray[Any]:
    buffer = device.buffer(values)
    device.run(kernel, buffer, *args, threads=_COUNT, half=half)
    return buffer.numpy()


@dsl.kernel
def _functions(i: Thread, values: Buffer[float4]) -> None:
    x, y, z, w = values[i]
    values[i] = float4(dsl.sin(x) + dsl.exp2(y), dsl.atan2(z, w), dsl.pow(abs(x) + 1, y), x % 0.75 + dsl.floor(z))


def functions(device: ts.Device) -> Comparison:
    """Float functions"""
    x, y, z, w = (values := _random(-2, 2)).T.astype(float)
    expected = np.sin(x) + 2**y, np.arctan2(z, w), (abs(x) + 1) ** y, x % 0.75 + np.floor(z)
    return Comparison(_after(device, _functions, values), np.transpose(expected), 5e-3)


@dsl.kernel
def _integers(i: Thread, values: Buffer[int4]) -> None:
    a, b, c, d = values[i]
    values[i] = int4(a // (b | 1), a % (b | 1), c >> (d & 7), a * c * d * 9973)


def integers(device: ts.Device) -> Comparison:
    """Integer division, shifts and wrapping"""
    a, b, c, d = (values := _random(-999, 999).astype(np.int32)).T
    expected = a // (b | 1), a % (b | 1), c >> (d & 7), a * c * d * 9973
    return Comparison(_after(device, _integers, values), np.transpose(expected))


@dsl.kernel
def _divisors(i: Thread, values: Buffer[int]) -> None:
    a, b = values[i], 360
    while True:
        if b == 0:
            break
        a, b = b, a % b
    values[i] = a


def loops(device: ts.Device) -> Comparison:
    """Loops that part ways"""
    return Comparison(_after(device, _divisors, values := np.arange(_COUNT)), np.gcd(values, 360))


@dsl.kernel
def _solve(i: Thread, values: Buffer[float4], matrix: float3x3) -> None:
    parts = [values[i].x, values[i].y, values[i].z]
    parts[i % 3] += 1
    values[i] = float4(dsl.inverse(matrix) @ float3(parts[0], parts[1], parts[2]), 0)


def matrices(device: ts.Device) -> Comparison:
    """Matrices and indexed lists"""
    matrix, values = np.array([(2, 1, 0), (0, 3, 1), (-1, 0, 2)], "f4"), _random(-1, 1)
    expected = np.linalg.solve(matrix, (values[:, :3] + np.eye(3)[np.arange(_COUNT) % 3]).T).T
    return Comparison(_after(device, _solve, values, matrix)[:, :3], expected, 1e-4)


@dsl.kernel(workgroup=64)
def _count(i: Thread, totals: Buffer[int]) -> None:
    squares = dsl.shared(int, 64)
    squares[i % 64] = i * i
    dsl.barrier()
    dsl.atomic_add(totals, i % 7, squares[63 - i % 64])


def sharing(device: ts.Device) -> Comparison:
    """Shared memory and atomics"""
    threads = np.arange(_COUNT)
    return Comparison(_after(device, _count, np.zeros(7, "i4")), np.bincount(threads % 7, (threads ^ 63) ** 2))


@dsl.kernel
def _look_up(i: Thread, values: Buffer[float4], texture: dsl.Texture2D[float4]) -> None:
    values[i] = texture.sample_level(float2(values[i].xy), 0)


def filtering(device: ts.Device) -> Comparison:
    """Bilinear filtering"""
    texture = ts.Texture(np.array([[(0, 0, 0), (255, 0, 0)], [(0, 255, 0), (255, 255, 0)]], "u1"), False, wrap="clamp")
    values = _random(0, 1)
    return Comparison(_after(device, _look_up, values, texture)[:, :2], np.clip(values[:, :2] * 2 - 0.5, 0, 1), 0.07)


@dsl.kernel
def _halves(i: Thread, values: Buffer[float4]) -> None:
    a, b = half2(values[i].xy)
    values[i] = float4(a + b, a * b, a / b, dsl.sqrt(half(abs(a))))


def _in_half(device: ts.Device, mode: Half, reach: float) -> tuple[NDArray[Any], NDArray[Any]]:
    a, b = (values := _random(-reach, reach).astype("f2")).T[:2]
    with np.errstate(all="ignore"):
        expected = np.transpose([a + b, a * b, a / b, np.sqrt(abs(a))])
    return _after(device, _halves, values.astype("f4"), half=mode), expected


def emulated_half(device: ts.Device) -> Comparison:
    """Emulated fp16, bit for bit, with overflow"""
    return Comparison(*_in_half(device, "emulate", 400))


def native_half(device: ts.Device) -> Comparison | None:
    """Native fp16, within three steps"""
    if not device.info.float16:
        return None
    got, expected = _in_half(device, "native", 8)
    return Comparison(got, expected, 3 * np.spacing(abs(expected)).astype(float))


CHECKS: list[Check] = [functions, integers, loops, matrices, sharing, filtering, emulated_half, native_half]
