"""The classic family: matte and glossy surfaces, each flat, normal-mapped or with parallax."""

from tileshade import dsl
from tileshade.dsl import half, half3, half4
from tileshade.shaderlib import Surface, SurfaceInput, parallax_offset, unpack_normal
from tileshade.shaders.surface import surface_shader


@dsl.properties
class Diffuse:
    color: half4 = dsl.color(1, 1, 1, 1, main=True)
    base_map: dsl.Texture2D = dsl.texture("white", main=True)


@dsl.surface
def matte(i: SurfaceInput, p: Diffuse) -> Surface:
    base = p.color * p.base_map.sample(i.uv) * i.color
    return Surface(albedo=base.rgb, alpha=base.a)


@dsl.properties
class Detailed:
    """A map that is not set costs nothing, so one class serves the rest of the family."""

    color: half4 = dsl.color(1, 1, 1, 1, main=True)
    base_map: dsl.Texture2D = dsl.texture("white", main=True)  # its alpha is the gloss
    normal_map: dsl.Texture2D = dsl.texture("bump")
    normal_scale: half = dsl.slider(1, low=0, high=2)
    height_map: dsl.Texture2D = dsl.texture("gray", data=True)
    height: half = dsl.slider(0.03, low=0, high=0.1)  # in UV
    specular: half3 = dsl.color(0.5, 0.5, 0.5)
    smoothness: half = dsl.slider(0.3, low=0.01, high=1)


@dsl.surface
def detailed(i: SurfaceInput, p: Detailed) -> Surface:
    uv = i.uv
    if p.height_map.is_set:
        uv += parallax_offset(p.height_map.sample(uv).r, p.height, i.tangent_view_direction)
    texel = p.base_map.sample(uv)
    base = p.color * texel * i.color
    s = Surface(albedo=base.rgb, alpha=base.a, specular=p.specular * texel.a, smoothness=p.smoothness)
    if p.normal_map.is_set:
        s.normal = unpack_normal(p.normal_map.sample(uv), p.normal_scale)
    return s


diffuse = surface_shader(matte, "lambert", name="Diffuse")
diffuse_translucent = surface_shader(matte, "lambert", alpha="fade", name="Diffuse")
normal_mapped = parallax = surface_shader(detailed, "lambert", name="NormalMapped")
specular = normal_mapped_specular = parallax_specular = surface_shader(detailed, "blinn_phong", name="Specular")
