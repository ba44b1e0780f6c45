"""The cheapest lit shader: all its lighting, highlights included, is worked out at the vertices."""

from tileshade import dsl
from tileshade.dsl import float3, half, half3, half4
from tileshade.shaderlib import (
    Surface,
    SurfaceInput,
    Vertex,
    blinn_phong,
    object_to_world,
    object_to_world_normal,
    vertex_light,
    vertex_light_count,
    view_direction,
)
from tileshade.shaders.surface import surface_shader


@dsl.properties
class VertexLit:
    color: half4 = dsl.color(1, 1, 1, 1, main=True)
    base_map: dsl.Texture2D = dsl.texture("white", main=True)
    specular: half3 = dsl.color(0, 0, 0)
    smoothness: half = dsl.slider(0.3, low=0.01, high=1)
    emission: half3 = dsl.color(0, 0, 0)


@dsl.function
def vertex_highlights(v: Vertex, smoothness: half) -> float3:
    position, normal, total = object_to_world(v.position), object_to_world_normal(v.normal), float3(0)
    for index in range(vertex_light_count()):
        total += blinn_phong(normal, view_direction(position), vertex_light(index, position), smoothness)
    return total


@dsl.function
def add_highlights(v: Vertex, p: VertexLit) -> Vertex:
    v.custom.rgb = p.specular * vertex_highlights(v, p.smoothness)
    return v


@dsl.surface
def gouraud(i: SurfaceInput, p: VertexLit) -> Surface:
    texel = p.base_map.sample(i.uv)
    base = p.color * texel * i.color
    return Surface(albedo=base.rgb, alpha=base.a, emission=p.emission * texel.rgb + half3(i.custom.rgb))


vertex_lit = surface_shader(gouraud, "lambert", vertex=add_highlights, per_vertex=True, name="VertexLit")
