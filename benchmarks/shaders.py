"""The benchmark's shaders. `glsl/` holds their twins, line for line."""

from math import pi
from typing import Annotated

import tileshade as ts
from tileshade import dsl
from tileshade.dsl import (
    COLOR,
    NORMAL,
    POSITION,
    SV_POSITION,
    SV_TARGET,
    TANGENT,
    TEXCOORD0,
    cross,
    dot,
    float2,
    float3,
    float4,
    floor,
    int2,
    lerp,
    normalize,
    rsqrt,
    saturate,
    sqrt,
    uint,
)
from tileshade.shaderlib import (
    camera_position,
    object_to_clip,
    object_to_world,
    object_to_world_normal,
    object_to_world_tangent,
    world_to_clip,
)


@dsl.properties
class Lambert:
    albedo: float3 = float3(0.8, 0.5, 0.3)
    to_light: float3 = float3(0.48, 0.6, 0.64)


@dsl.struct
class LambertVaryings:
    position: Annotated[float4, SV_POSITION]
    normal: float3


@dsl.vertex
def lambert_vert(position: Annotated[float3, POSITION], normal: Annotated[float3, NORMAL]) -> LambertVaryings:
    return LambertVaryings(object_to_clip(position), object_to_world_normal(normal))


@dsl.fragment
def lambert_frag(v: LambertVaryings, p: Lambert) -> Annotated[float4, SV_TARGET]:
    return float4(p.albedo * (0.1 + 0.9 * saturate(dot(normalize(v.normal), p.to_light))), 1)


@dsl.properties
class Pbr:
    base_map: dsl.Texture2D[float4] = dsl.texture("white")
    normal_map: dsl.Texture2D[float4] = dsl.texture("bump")
    surface_map: dsl.Texture2D[float4] = dsl.texture("white", data=True)
    light_positions: dsl.float4x3 = dsl.float4x3((6, 6, 8), (-7, 2, 7), (0, -7, 7), (1, 8, -2))
    light_colors: dsl.float4x3 = dsl.float4x3((220, 200, 170), (50, 70, 110), (60, 35, 25), (90, 90, 90))


@dsl.struct
class PbrVaryings:
    position: Annotated[float4, SV_POSITION]
    world: float3
    normal: float3
    tangent: float4
    uv: float2


@dsl.vertex
def pbr_vert(
    position: Annotated[float3, POSITION],
    normal: Annotated[float3, NORMAL],
    tangent: Annotated[float4, TANGENT],
    uv: Annotated[float2, TEXCOORD0],
) -> PbrVaryings:
    world = object_to_world(position)
    return PbrVaryings(
        world_to_clip(world), world, object_to_world_normal(normal), object_to_world_tangent(tangent), uv
    )


@dsl.fragment
def pbr_frag(v: PbrVaryings, p: Pbr) -> Annotated[float4, SV_TARGET]:
    albedo = p.base_map.sample(v.uv).rgb
    occlusion, roughness, metallic = p.surface_map.sample(v.uv).rgb
    bump = p.normal_map.sample(v.uv).xyz * 2 - 1
    n = normalize(bump.x * v.tangent.xyz + bump.y * cross(v.normal, v.tangent.xyz) * v.tangent.w + bump.z * v.normal)
    view = normalize(camera_position() - v.world)
    n_dot_v = abs(dot(n, view)) + 1e-5
    f0 = lerp(float3(0.04), albedo, metallic)
    a2 = roughness**4
    color = albedo * (0.03 * occlusion)
    for position, radiance in zip(p.light_positions, p.light_colors, strict=True):
        offset = position - v.world
        falloff = 1 / dot(offset, offset)
        light = offset * sqrt(falloff)
        halfway = (view + light) * rsqrt(dot(view + light, view + light))
        n_dot_l, n_dot_h = saturate(dot(n, light)), saturate(dot(n, halfway))
        d = a2 / (pi * (n_dot_h * n_dot_h * (a2 - 1) + 1) ** 2)
        seen, lit = sqrt(n_dot_v * n_dot_v * (1 - a2) + a2), sqrt(n_dot_l * n_dot_l * (1 - a2) + a2)
        visibility = 0.5 / (n_dot_l * seen + n_dot_v * lit)
        fresnel = f0 + (1 - f0) * (1 - saturate(dot(view, halfway))) ** 5
        brdf = albedo * ((1 - metallic) / pi) * (1 - fresnel) + fresnel * (d * visibility)
        color += brdf * radiance * (falloff * n_dot_l)
    return float4(color, 1)


@dsl.properties
class Cutout:
    leaf_map: dsl.Texture2D[float4] = dsl.texture("white")


@dsl.struct
class CardVaryings:
    position: Annotated[float4, SV_POSITION]
    color: float4
    uv: float2


@dsl.vertex
def card_vert(
    position: Annotated[float3, POSITION], color: Annotated[float4, COLOR], uv: Annotated[float2, TEXCOORD0]
) -> CardVaryings:
    return CardVaryings(object_to_clip(position), color, uv)


@dsl.fragment
def glass_frag(v: CardVaryings) -> Annotated[float4, SV_TARGET]:
    return float4(v.color.rgb * (0.5 + 0.5 * v.uv.x), v.color.a)


@dsl.fragment
def cutout_frag(v: CardVaryings, p: Cutout) -> Annotated[float4, SV_TARGET]:
    leaf = p.leaf_map.sample(v.uv)
    dsl.clip(leaf.a - 0.5)
    return float4(leaf.rgb * v.color.g, 1)


@dsl.vertex
def clouds_vert(position: Annotated[float3, POSITION]) -> Annotated[float4, SV_POSITION]:
    return float4(position.xy, 0.5, 1)


@dsl.function
def lattice(cell: int2) -> float:
    state = uint(cell.x) * 374761393 + uint(cell.y) * 668265263
    return float((state ^ state >> 13) * 1274126177 >> 8) / 16777216


@dsl.fragment
def clouds_frag(pixel: Annotated[float4, SV_POSITION]) -> Annotated[float4, SV_TARGET]:
    at, weight, density = pixel.xy / 300 + camera_position().xy + 8, 0.5, 0.0
    for _ in range(6):
        cell, t = int2(floor(at)), dsl.smoothstep(0, 1, at - floor(at))
        upper = lerp(lattice(cell), lattice(cell + int2(1, 0)), t.x)
        lower = lerp(lattice(cell + int2(0, 1)), lattice(cell + int2(1, 1)), t.x)
        density += weight * lerp(upper, lower, t.y)
        at, weight = at * 2.03, weight / 2
    return float4(lerp(float3(0.05, 0.2, 0.6), float3(1), dsl.smoothstep(0.4, 0.8, density)), 1)


_GLASS = ts.Shader(ts.Pass(card_vert, glass_frag, cull="off", depth_write=False, blend="alpha"))
SHADERS = {
    "lambert": ts.Shader(ts.Pass(lambert_vert, lambert_frag)),
    "pbr": ts.Shader(ts.Pass(pbr_vert, pbr_frag)),
    "blended": _GLASS,
    "sorted": _GLASS.with_state(order="depth"),
    "cutout": ts.Shader(ts.Pass(card_vert, cutout_frag, cull="off")),
    "clouds": ts.Shader(ts.Pass(clouds_vert, clouds_frag, cull="off")),
}
