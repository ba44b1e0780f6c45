"""A whole picture from one fragment function: sphere tracing a distance field (Hart, 1996)."""

from typing import Annotated

import tileshade as ts
from tileshade import dsl
from tileshade.dsl import SV_TARGET, cos, dot, exp, float2, float3, float4, length, lerp, normalize, saturate, sin
from tileshade.shaderlib import screen_size, time

EYE, SUN = float3(0, 1.5, 5), normalize(float3(-0.6, 0.7, 0.5))
HORIZON, ZENITH = float3(0.8, 0.75, 0.7), float3(0.1, 0.3, 0.7)


@dsl.function
def blobs(at: float3) -> float:
    """Four spheres, melted together by a soft minimum."""
    total = 0.0
    for index in range(4):
        angle = time() + 1.7 * index
        centre = float3(0.8 * sin(angle), 0.95 + 0.3 * sin(2.3 * angle), 0.5 * cos(angle))
        total += exp(-5 * min(length(at - centre) - 0.42, 12))
    return -dsl.log(total) / 5


@dsl.function
def march(start: float3, way: float3) -> tuple[float, float]:
    """How far a ray goes, up to 10, and the narrowest angle by which it misses the blobs."""
    travelled, clearance = 0.05, 1.0
    for _ in range(80):
        step = blobs(start + way * travelled)
        clearance = min(clearance, step / travelled)
        travelled += step
        if step < 1e-3 or travelled > 10:
            break
    return min(travelled, 10), clearance


@dsl.fragment
def picture(uv: float2) -> Annotated[float4, SV_TARGET]:
    way = normalize(float3((uv - 0.5) * screen_size() / screen_size().y * float2(1, -1) - float2(0, 0.22), -1.5))
    distance, _ = march(EYE, way)
    if distance < 10:
        at = EYE + way * distance
        normal = normalize(
            float3(
                *[blobs(at + axis * 0.01) - blobs(at - axis * 0.01) for axis in dsl.float3x3(1, 0, 0, 0, 1, 0, 0, 0, 1)]
            )
        )
        albedo, shine = float3(0.85, 0.2, 0.1), saturate(dot(normal, normalize(SUN - way))) ** 60
    elif way.y < 0:
        distance = -EYE.y / way.y
        at, normal, shine = EYE + way * distance, float3(0, 1, 0), 0.0
        wave = sin(at.x * 3.14) * sin(at.z * 3.14)
        albedo = float3(0.45 + 0.12 * dsl.clamp(wave / dsl.fwidth(wave), -1, 1) * exp(-0.002 * distance**2))
    else:
        return float4(lerp(HORIZON, ZENITH, saturate(way.y * 4)), 1)
    sunlight = saturate(dot(normal, SUN)) * saturate(8 * march(at, SUN)[1])
    color = albedo * (sunlight + lerp(HORIZON, ZENITH, 0.5 + 0.3 * normal.y) * 0.4) + shine * sunlight
    return float4(lerp(HORIZON, color, exp(-0.001 * distance**2)), 1)


ts.fullscreen(picture, size=(640, 360), time=1.0).save("raymarch.png")
