"""Five kernels of different kinds. `glsl/` holds their twins."""

from typing import Annotated

from tileshade import dsl
from tileshade.dsl import atomic_add, barrier, dot, float2, float3, float4, int2, rsqrt, uint

Thread = Annotated[uint, dsl.SV_DISPATCH_THREAD_ID]
BODIES, SIDE = 2048, 256


@dsl.kernel(workgroup=64)
def saxpy(i: Thread, xs: dsl.Buffer[float], ys: dsl.Buffer[float], a: float) -> None:
    ys[i] += a * xs[i]


@dsl.kernel(workgroup=64)
def mandelbrot(i: Thread, counts: dsl.Buffer[int], limit: int) -> None:
    c = float2(i % 1024, i // 1024) / 400 - float2(2, 1.28)
    z, count = float2(0), 0
    while count < limit and dot(z, z) < 4:
        z = float2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c
        count += 1
    counts[i] = count


@dsl.kernel(workgroup=64)
def gravity(i: Thread, bodies: dsl.Buffer[float4], forces: dsl.Buffer[float4]) -> None:
    here, total = bodies[i].xyz, float3(0)
    for j in range(BODIES):
        other = bodies[j]
        offset = other.xyz - here
        inverse = rsqrt(dot(offset, offset) + 0.01)
        total += offset * (other.w * inverse * inverse * inverse)
    forces[i] = float4(total, 0)


@dsl.kernel(workgroup=(8, 8))
def matmul(
    at: Annotated[int2, dsl.SV_DISPATCH_THREAD_ID],
    local: Annotated[int2, dsl.SV_GROUP_THREAD_ID],
    left: dsl.Buffer[float],
    right: dsl.Buffer[float],
    product: dsl.Buffer[float],
) -> None:
    rows, columns = dsl.shared(float, 64), dsl.shared(float, 64)
    total = 0.0
    for start in range(0, SIDE, 8):
        rows[local.y * 8 + local.x] = left[at.y * SIDE + start + local.x]
        columns[local.y * 8 + local.x] = right[(start + local.y) * SIDE + at.x]
        barrier()
        for k in range(8):
            total += rows[local.y * 8 + k] * columns[k * 8 + local.x]
        barrier()
    product[at.y * SIDE + at.x] = total


@dsl.kernel(workgroup=64)
def histogram(i: Thread, bins: dsl.Buffer[uint]) -> None:
    state = i
    for _ in range(4):
        state = (state ^ state >> 15) * 0x2C1B3C6D + 1
    atomic_add(bins, state >> 16, 1)
