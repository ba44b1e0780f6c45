"""The benchmark's two shaders. `glsl/` holds their twins, line for line."""

from math import pi
from typing import Annotated

import tileshade as ts
from tileshade import dsl
from tileshade.dsl import (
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
    lerp,
    normalize,
    rsqrt,
    saturate,
    sqrt,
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


SHADERS = {"lambert": ts.Shader(ts.Pass(lambert_vert, lambert_frag)), "pbr": ts.Shader(ts.Pass(pbr_vert, pbr_frag))}
