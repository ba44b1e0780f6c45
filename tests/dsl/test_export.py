"""Exported modules, in the driver's own graphics pipeline."""

import shutil
import subprocess
from typing import Annotated

import numpy as np
import pytest

import tileshade as ts
from benchmarks.compare import agreement
from tests.dsl.graphics import Graphics
from tests.support import draw, need, scene_of, srgb
from tileshade import dsl
from tileshade.dsl import (
    NORMAL,
    POSITION,
    SV_IS_FRONT_FACE,
    SV_POSITION,
    SV_TARGET,
    TANGENT,
    TEXCOORD0,
    float2,
    float3,
    float4,
    half4,
)
from tileshade.shaderlib import object_to_clip

SIZE = (400, 300)
CAMERA = ts.Camera.perspective((0.4, 0.9, 1.9), (0, 0, 0), near=0.1, far=20)
POSE = ts.transform((0.1, 0, 0), (25, 0, 10), (1, 1.4, 1))
MESH = ts.Mesh.torus(0.9, 0.4, 24, 12)


def smooth_texture(seed, low=0.1, high=0.9, layers=(), **options):
    """So that the two pipelines' different choices of mip level matter little."""
    phase = np.random.default_rng(seed).uniform(0, 6, (*layers, 1, 1, 3))
    waves = np.sin(np.add.outer(np.arange(64), np.arange(64))[..., None] * np.pi / 32 + phase)
    return ts.Texture(np.rint(255 * (low + (np.subtract(high, low)) * (waves + 1) / 2)).astype("u1"), **options)


def rows(name, matrix):
    return {f"{name}_{i}".lstrip("_"): row for i, row in enumerate(matrix)}


def both_pictures(device, shader, half, constants, **textures):
    shader = shader.with_state(cull="off")
    scene = scene_of(MESH, shader, POSE, **constants, **textures)
    scene.lights = [ts.DirectionalLight((0, -0.6, -0.8))]
    scene.ambient = ts.linear(0.1, 0.1, 0.1)
    frame = draw(scene, SIZE, "hdr", "triangle_id", camera=CAMERA, half=half)
    ours, ids = frame.hdr, frame.triangle_id

    cls, projection = shader.properties, CAMERA.projection(*SIZE)
    keywords = {name: constants[name] for name in cls.names_("keyword") if name in constants}
    values = {
        "view": rows("world_to_clip", projection @ CAMERA.world_to_view)
        | rows("view_to_clip", projection)
        | {"position": CAMERA.position, "eye": (*CAMERA.position, 1)},
        "object_to_world": rows("", POSE),
        "object_position_rest": {},
        "lighting": {
            "main_direction": (0, 0.6, 0.8),
            "main_color": (1, 1, 1),
            "main_shadow": 1,
            "ambient": (0.1,) * 3,
        },
        cls.__name__: {name: getattr(cls(**constants), name) for name in cls.names_("value", "color")},
        **{name: cls.properties_[name].image(texture) for name, texture in textures.items()},
    }
    corners = MESH.indices.ravel()
    attributes = {"COLOR": np.ones((len(corners), 4))}
    for key in (POSITION, NORMAL, TANGENT, TEXCOORD0):
        attributes[key.name] = np.c_[MESH.attribute(key), np.ones((MESH.vertex_count, 2))][corners, :4]
    modules = ts.export(shader.passes[0].vert, shader.passes[0].frag, half=half, **keywords)
    theirs = Graphics(device, SIZE).draw(modules, attributes, values)
    if device.info.is_swiftshader:  # it snaps to 1/16 of a pixel, and so gives some pixels on edges to the neighbour
        on_edge = np.any([ids != np.roll(ids, step, axis) for step in (1, -1) for axis in (0, 1)], 0)
        ours[on_edge] = theirs[on_edge] = 0
    return [np.dstack([srgb(picture[..., :3]), picture[..., 3] != 0]).round() for picture in (ours, theirs)]


@pytest.mark.parametrize("half", ["float", "emulate", "native"])
def test_the_standard_shader_gives_the_same_picture(device, half):
    if half == "native" and not device.info.float16:
        pytest.skip("needs native fp16")
    maps = {
        name: smooth_texture(i)
        for i, name in enumerate(["base_map", "metallic_roughness_map", "occlusion_map", "emission_map"])
    }
    maps["normal_map"] = smooth_texture(9, (0.35, 0.35, 0.9), (0.65, 0.65, 1))
    if half == "native":  # lavapipe's graphics pipeline truncates what it samples to half, and highlights magnify that
        for name in ("normal_map", "metallic_roughness_map"):
            maps[name] = ts.Texture(maps[name].array / 256, filter="nearest")  # so these are exact in a half
    ours, theirs = both_pictures(
        device, ts.shaders.standard, half, {"metallic": 0.5, "roughness": 1, "emission": (0.3, 0.3, 0.3)}, **maps
    )
    assert np.mean(ours[..., 3]) > 0.3
    assert agreement(ours, theirs, tolerance=2) >= 0.999


@dsl.properties
class Showcase:
    sky: dsl.TextureCube = dsl.texture()
    layers: dsl.Texture2DArray[float4] = dsl.texture()
    holes: bool = dsl.keyword(False)
    tint: half4 = dsl.color(1, 0.9, 0.8, 1)


@dsl.struct
class Varyings:
    unused: float3
    frame: dsl.float2x3
    position: Annotated[float4, SV_POSITION]
    uv: Annotated[float2, TEXCOORD0]
    band: int


@dsl.vertex
def vert(
    position: Annotated[float3, POSITION], normal: Annotated[float3, NORMAL], uv: Annotated[float2, TEXCOORD0]
) -> Varyings:
    return Varyings(position, dsl.float2x3(position, normal), object_to_clip(position), uv, int(uv.x * 24 + 0.5) % 3)


@dsl.fragment
def frag(
    band: int,
    coordinates: Annotated[float2, TEXCOORD0],
    frame: dsl.float2x3,
    pixel: Annotated[float4, SV_POSITION],
    front: Annotated[bool, SV_IS_FRONT_FACE],
    p: Showcase,
) -> Annotated[half4, SV_TARGET]:
    if p.holes:
        dsl.clip((pixel.x // 20 + pixel.y // 20) % 2 - 0.5 + float(not front))
    color = p.sky.sample(frame[1]) * p.layers.sample_bias(float3(coordinates, band), 1) * p.tint
    face = dsl.normalize(dsl.cross(dsl.ddy(frame[0]), dsl.ddx(frame[0])))
    return half4(color.rgb * 0.5 + abs(face) * 0.3 + (0 if front else pixel.z + pixel.w * 0.1), 1)


@pytest.mark.parametrize("holes", [False, True])
def test_discard_derivatives_and_flat_varyings_give_the_same_picture(device, holes):
    sky = ts.Texture(
        np.random.default_rng(1).uniform(0.3, 1, (6, 1, 1, 3)).repeat(4, 1).repeat(4, 2),
        filter="bilinear",
        shape="cube",
    )
    textures = {"sky": sky, "layers": smooth_texture(2, layers=(3,), shape="layers")}
    ours, theirs = both_pictures(device, ts.Shader(ts.Pass(vert, frag)), "float", {"holes": holes}, **textures)
    assert agreement(ours, theirs, tolerance=2) >= 0.999


@pytest.mark.any_device
def test_a_module_has_names_lines_and_a_description():
    need(shutil.which("spirv-dis"), "SPIRV-Tools")
    vertex, fragment = ts.export(vert, frag)
    text = subprocess.run(["spirv-dis", "-"], input=fragment.spirv, capture_output=True).stdout.decode()
    line = frag.__wrapped__.__code__.co_firstlineno + 12
    assert all(part in text for part in ("OpEntryPoint Fragment", '"test_export.py"', '"face"', '"tint"', f" {line} "))
    assert "OpKill" not in text
    assert [port["name"] for port in vertex.description["outputs"] if "location" in port] == [
        "frame[0]",
        "frame[1]",
        "TEXCOORD0",
        "band",
    ]
    assert {(b["set"], b["name"], b["kind"]) for b in fragment.description["bindings"]} == {
        (1, "Showcase", "uniform"), (1, "sky", "texture"), (1, "layers", "texture"),
    }  # fmt: skip
    with pytest.raises(ts.Error, match="did you mean 'holes'"):
        ts.to_spirv(frag, hole=True)
