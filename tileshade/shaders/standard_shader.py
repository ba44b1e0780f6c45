"""The metallic-roughness model of glTF, with its maps and channels."""

from tileshade import dsl
from tileshade.dsl import half, half3, half4, lerp, saturate
from tileshade.shaderlib import Surface, SurfaceInput, unpack_normal
from tileshade.shaders.surface import surface_shader


@dsl.properties
class Standard:
    color: half4 = dsl.color(1, 1, 1, 1, main=True)
    base_map: dsl.Texture2D = dsl.texture("white", main=True)
    metallic: half = dsl.slider(0, low=0, high=1)
    roughness: half = dsl.slider(0.5, low=0, high=1)
    metallic_roughness_map: dsl.Texture2D = dsl.texture("white", data=True)  # roughness in green, metallic in blue
    normal_map: dsl.Texture2D = dsl.texture("bump")
    normal_scale: half = dsl.slider(1, low=0, high=2)
    occlusion_map: dsl.Texture2D = dsl.texture("white", data=True)  # in red
    occlusion_strength: half = dsl.slider(1, low=0, high=1)
    emission: half3 = dsl.color(0, 0, 0)
    emission_map: dsl.Texture2D = dsl.texture("white")
    cutout: bool = dsl.keyword(False)  # discards where alpha is below the cutoff
    cutoff: float = dsl.slider(0.5, low=0, high=1)


@dsl.surface
def physical(i: SurfaceInput, p: Standard) -> Surface:
    base, packed = p.color * p.base_map.sample(i.uv) * i.color, p.metallic_roughness_map.sample(i.uv)
    if p.cutout:
        dsl.clip(base.a - p.cutoff)
    s = Surface(albedo=base.rgb, alpha=base.a, emission=p.emission * p.emission_map.sample(i.uv).rgb)
    s.metallic, s.smoothness = saturate(p.metallic * packed.b), 1 - p.roughness * packed.g
    s.occlusion = lerp(1, p.occlusion_map.sample(i.uv).r, p.occlusion_strength)
    if p.normal_map.is_set:
        s.normal = unpack_normal(p.normal_map.sample(i.uv), p.normal_scale)
    return s


standard = surface_shader(physical, name="Standard")
standard_cutout = surface_shader(physical, alpha="cutout", name="Standard")
standard_translucent = surface_shader(physical, alpha="fade", name="Standard")
standard_glass = surface_shader(physical, alpha="transparent", name="Standard")
standard_mobile = surface_shader(physical, "standard_mobile", name="Standard")
