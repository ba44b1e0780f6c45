"""Toon shading, and a glow along the silhouette."""

from tileshade import dsl
from tileshade.dsl import dot, float3, half, half3, half4, saturate, smoothstep
from tileshade.shaderlib import Light, Surface, SurfaceInput, blinn_phong
from tileshade.shaders.surface import surface_shader


@dsl.properties
class Toon:
    color: half4 = dsl.color(1, 1, 1, 1, main=True)
    base_map: dsl.Texture2D = dsl.texture("white", main=True)
    specular: half3 = dsl.color(0.6, 0.6, 0.6)
    smoothness: half = dsl.slider(0.5, low=0.01, high=1)


@dsl.surface
def painted(i: SurfaceInput, p: Toon) -> Surface:
    base = p.color * p.base_map.sample(i.uv) * i.color
    return Surface(albedo=base.rgb, alpha=base.a, specular=p.specular, smoothness=p.smoothness)


@dsl.function
def two_tones(s: Surface, view: float3, light: Light) -> float3:
    facing = dot(half3(s.normal), half3(light.direction)) * light.shadow
    tone = 0.5 * (smoothstep(0, 0.04, facing) + smoothstep(0.45, 0.51, facing))
    spot = smoothstep(
        0.45, 0.55, blinn_phong(s.normal, view, Light(light.direction, half3(1), light.shadow), s.smoothness)
    )
    return (s.albedo * tone + s.specular * spot) * light.color


@dsl.properties
class RimLight:
    color: half4 = dsl.color(1, 1, 1, 1, main=True)
    base_map: dsl.Texture2D = dsl.texture("white", main=True)
    rim_color: half3 = dsl.color(0.4, 0.8, 1)
    rim_power: half = dsl.slider(3, low=0.5, high=8)


@dsl.surface
def rimmed(i: SurfaceInput, p: RimLight) -> Surface:
    base = p.color * p.base_map.sample(i.uv) * i.color
    rim = saturate(1 - dot(half3(i.world_normal), half3(i.view_direction)))
    return Surface(albedo=base.rgb, alpha=base.a, emission=p.rim_color * max(rim, 1e-4) ** p.rim_power)


toon = surface_shader(painted, two_tones, name="Toon")
rim_light = surface_shader(rimmed, "lambert", name="RimLight")
