"""The matrix and the lookup textures with which a ForwardAdd pass may work out its own attenuation."""

from tileshade import dsl
from tileshade.dsl import cross, dot, float2, float3, float4, float4x4, lerp, max, normalize, rsqrt, saturate
from tileshade.shaderlib.lights import added_light, falloff
from tileshade.unity.lights import is_spot
from tileshade.unity.textures import Supplied

_W = 1 / 64  # of z. It is small, since shaders take the squared distance from all four components.


@dsl.function
def _scale() -> float:
    return max(added_light().inverse_range, 1e-4)


@dsl.function
def unity_WorldToLight() -> float4x4:
    """The light is at the origin, shines along z, and reaches to 1."""
    light = added_light()
    z = -light.axis if is_spot() else float3(0, 0, 1)
    x = normalize(cross(float3(0, 1, 0) if abs(z.y) < 0.9 else float3(1, 0, 0), z))
    a, b, c = [float4(axis, -dot(axis, light.position)) * _scale() for axis in (x, cross(z, x), z)]
    return float4x4(a, b, c, c * _W if is_spot() else float4(0, 0, 0, 1))


@dsl.function
def _by_distance(squared: float2, level: float) -> float4:
    return float4(falloff(max(squared.x / _scale() ** 2, 1e-9), added_light().inverse_range))


@dsl.function
def _by_direction(uv: float2, level: float) -> float4:
    light, slope = added_light(), (uv - 0.5) * _W
    cone = saturate(rsqrt(1 + dot(slope, slope)) * light.cone_scale + light.cone_offset)
    return float4(cone * lerp(1, cone, light.cone_softness)) if is_spot() else _by_distance(uv, level)


LightMatrix0, LightTexture0, LightTextureB0 = unity_WorldToLight, Supplied(_by_direction), Supplied(_by_distance)
