"""Reflection models. `alpha` is roughness squared, and every direction is a unit vector off the surface.

Terms that a half cannot hold at low roughness are computed in float.
"""

from math import pi

from tileshade import dsl
from tileshade.dsl import cross, dot, exp2, float3, half, half3, half4, lerp, rsqrt, saturate, sqrt
from tileshade.shaderlib.lights import Light

_LEAST_ROUGHNESS = 0.045  # a perfect mirror would never catch a light that has no size


@dsl.function
def lambert(normal: half3, light: Light) -> half3:
    """The light that falls on a surface."""
    return light.color * saturate(dot(normal, light.direction))


@dsl.function
def d_ggx(normal: float3, halfway: float3, alpha: float) -> float:
    """The GGX distribution (Walter et al., 2007). The cross product gives 1 - NoH² without cancelling."""
    sine, cosine = cross(normal, halfway), dot(normal, halfway) * alpha
    ratio = alpha / (dot(sine, sine) + cosine * cosine)
    return ratio * ratio * (1 / pi)


@dsl.function
def v_smith_ggx(n_dot_v: float, n_dot_l: float, alpha: float) -> float:
    """Height-correlated Smith visibility (Heitz, 2014). It includes the 1 / (4 NoL NoV) of the BRDF."""
    seen = n_dot_l * sqrt(lerp(n_dot_v * n_dot_v, 1, alpha * alpha))
    lit = n_dot_v * sqrt(lerp(n_dot_l * n_dot_l, 1, alpha * alpha))
    return 0.5 / max(seen + lit, 1e-7)


@dsl.function
def f_schlick(f0: half3, v_dot_h: half) -> half3:
    """Fresnel reflectance (Schlick, 1994)."""
    return f0 + (1 - f0) * (1 - v_dot_h) ** 5


@dsl.function
def _reflectance(albedo: half3, metallic: half) -> half3:
    return lerp(half3(0.04), albedo, metallic)


@dsl.function
def standard_brdf(albedo: half3, metallic: half, roughness: half, normal: float3, view: float3, light: Light) -> float3:
    """The light that a metallic-roughness surface sends toward `view`: Lambert plus Cook-Torrance."""
    halfway = view + light.direction
    halfway *= rsqrt(max(dot(halfway, halfway), 1e-12))
    alpha = max(float(roughness), _LEAST_ROUGHNESS) ** 2
    n_dot_v, n_dot_l = abs(dot(normal, view)), saturate(dot(normal, light.direction))
    fresnel = f_schlick(_reflectance(albedo, metallic), saturate(dot(view, halfway)))
    # Lights are scaled so that Lambert needs no 1 / pi, which leaves a pi on the specular term.
    specular = pi * d_ggx(normal, halfway, alpha) * v_smith_ggx(n_dot_v, n_dot_l, alpha) if n_dot_l > 0 else 0.0
    return (albedo * (1 - metallic) * (1 - fresnel) + fresnel * specular) * (light.color * n_dot_l)


@dsl.function
def ambient_brdf(albedo: half3, metallic: half, roughness: half, n_dot_v: half) -> half3:
    """The share of uniform surrounding light that is reflected (Karis's 2014 fit of the split-sum table)."""
    fit = roughness * half4(-1, -0.0275, -0.572, 0.022) + half4(1, 0.0425, 1.04, -0.04)
    grazing = 1.04 * (min(fit.x * fit.x, exp2(-9.28 * n_dot_v)) * fit.x + fit.y)
    specular = _reflectance(albedo, metallic) * (fit.z - grazing) + max(fit.w + grazing, 0)
    return albedo * (1 - metallic) * (1 - specular) + specular
