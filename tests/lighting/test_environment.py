"""Image-based light, against numerical integration."""

import numpy as np
import pytest

import tileshade as ts
from tests.support import draw, scene_of

FACING = ts.Camera.orthographic((0, 0, 3), (0, 0, 0))
SIZE = 48


def directions(width):
    around, down = np.meshgrid(
        ((np.arange(width) + 0.5) / width - 0.5) * 2 * np.pi, (np.arange(width // 2) + 0.5) * 2 * np.pi / width
    )
    return np.dstack([np.sin(down) * np.sin(around), np.cos(down), -np.sin(down) * np.cos(around)])


def sky(direction):
    """Two bands of harmonics, so that nine of them hold it exactly."""
    x, y, z = np.moveaxis(direction, -1, 0)
    return np.stack([1 + 0.8 * x, 1 + y * z - 0.4 * y, 0.5 + z * z + x * y], -1)


def on_ball(environment, shader, **values):
    scene = scene_of(ts.Mesh.sphere(1, 128, 64), shader, **values)
    scene.environment = environment
    x, y = np.meshgrid(*[(np.arange(SIZE) + 0.5) / SIZE * 2 - 1] * 2)
    inside = x * x + y * y < 0.85
    normals = np.column_stack([x[inside], -y[inside], np.sqrt(1 - x[inside] ** 2 - y[inside] ** 2)])
    return normals, draw(scene, (SIZE, SIZE), "hdr", camera=FACING).hdr[inside, :3]


def cube_of(function, size=32):
    u, v = np.meshgrid(*[(np.arange(size) + 0.5) / size * 2 - 1] * 2)
    one = np.ones_like(u)
    faces = np.moveaxis([(one, -v, -u), (-one, -v, u), (u, one, v), (u, -one, -v), (u, -v, one), (-u, -v, -one)], 1, -1)
    return ts.Texture(function(faces / np.linalg.norm(faces, axis=-1, keepdims=True)), shape="cube")


@pytest.mark.parametrize("shape", ["2d", "cube"])
def test_harmonics_give_the_integral_of_the_cosine(shape):
    turn, ways = ts.transform(rotation=(0, 70, 0))[:3, :3], directions(64).reshape(-1, 3)
    texture = cube_of(sky) if shape == "cube" else ts.Texture(sky(directions(256)))
    normals, seen = on_ball(ts.Environment(texture, 2, rotation=70), ts.shaders.diffuse)
    weights = np.maximum(normals @ ways.T, 0) * np.sqrt(1 - ways[:, 1] ** 2) * (2 * np.pi / 64) ** 2 / np.pi
    np.testing.assert_allclose(seen, 2 * weights @ sky(ways @ turn), rtol=0.01)


@pytest.mark.parametrize("roughness", [0, 0.3, 0.6, 1])
def test_a_metal_mirrors_the_environment_through_its_lobe(roughness):
    normals, seen = on_ball(
        ts.Environment(ts.Texture(sky(directions(256)))), ts.shaders.standard, metallic=1, roughness=roughness
    )
    mirrored, ways = 2 * normals * normals[:, 2:] - (0, 0, 1), directions(256).reshape(-1, 3)
    cosines, a2 = mirrored[::7] @ ways.T, max(roughness, 0.1) ** 4
    weights = np.maximum(cosines, 0) * np.sqrt(1 - ways[:, 1] ** 2) / ((1 + cosines) / 2 * (a2 - 1) + 1) ** 2
    np.testing.assert_allclose(seen[::7], weights @ sky(ways) / weights.sum(1, keepdims=True), atol=0.06)


@pytest.mark.parametrize("shader", [ts.shaders.standard, ts.shaders.standard_mobile])
def test_the_white_furnace(shader):
    white = ts.Environment(ts.Texture(np.ones((2, 4))))
    for metallic, roughness in [(0, 0), (0, 1), (1, 0), (1, 0.5), (1, 1)]:
        np.testing.assert_allclose(on_ball(white, shader, metallic=metallic, roughness=roughness)[1], 1, atol=0.01)


def test_a_skybox_lies_behind_everything_and_has_no_id():
    scene, camera = ts.Scene(), ts.Camera.perspective((0, 0, 0), (1, 0, 0), fov=90)
    scene.environment, scene.skybox = ts.Environment(ts.Texture(sky(directions(256)))), ts.Material(ts.shaders.skybox)
    dimming = ts.shaders.unlit.with_state(blend="alpha", cull="off")
    scene.add(ts.Mesh.sphere(5), ts.Material(dimming, color=(0, 0, 0, 0.5)))
    z, y = np.meshgrid(*[(np.arange(16) + 0.5) / 8 - 1] * 2)
    rays = np.dstack([np.ones_like(y), -y, z])
    expected = sky(rays / np.linalg.norm(rays, axis=-1, keepdims=True)) / 2
    for material in (scene.skybox, ts.Material(ts.shaders.skybox, cube_map=cube_of(sky))):
        scene.skybox = material
        frame = draw(scene, (16, 16), "hdr", "object_id", camera=camera)
        np.testing.assert_allclose(frame.hdr[..., :3], expected, atol=0.015)
        assert (frame.object_id == 1).all()


@pytest.mark.any_device
def test_radiance_files(tmp_path):
    header = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 8\n"
    encoded = bytes([2, 2, 0, 8, 136, 128, 8, *range(0, 256, 32), 132, 0, 132, 64, 136, 130])
    (path := tmp_path / "sky.hdr").write_bytes(header + encoded + bytes([128, 0, 0, 129] * 7 + [9, 9, 9, 0]))
    texels = ts.Environment.load(path).texture.array
    np.testing.assert_allclose(texels[0, :, :3].T, [[2] * 8, np.arange(8) / 2, [0] * 4 + [1] * 4], atol=0.01)
    np.testing.assert_allclose(texels[1, :, 0], [1] * 7 + [0], atol=0.01)
    path.write_bytes(header + encoded[:-3])
    with pytest.raises(ts.Error, match=r"sky\.hdr: it is damaged or cut short"):
        ts.Environment.load(path)


@pytest.mark.parametrize(("name", "columns"), [("NormalTangentTest", 2), ("NormalTangentMirrorTest", 4)])
def test_normal_mapped_mirrors_show_the_sky_above_the_ground(samples, name, columns):
    """In these models, each gold patch holds a real hemisphere or a normal-mapped one, with its UVs turned or mirrored."""
    scene = ts.load(samples / "gltf" / name / f"{name}.glb")
    scene.environment = ts.Environment(ts.Texture((directions(64)[..., 1] > 0).astype("f4")))
    low, high = scene.bounds
    camera = ts.Camera.orthographic((low + high) / 2 + (0, 0, 5), (low + high) / 2, height=max(high - low))
    hdr = draw(scene, (400, 400), "hdr", camera=camera).hdr
    across = np.flatnonzero(np.diff(hdr[..., 3].mean(0) > 0.4, prepend=False, append=False)).reshape(-1, 2)[-columns:]
    for left, right in across:
        middle = (left + right) // 2
        patches = np.flatnonzero(np.diff(hdr[:, middle, 3], prepend=0, append=0)).reshape(-1, 2)
        patches = [(top, bottom) for top, bottom in patches if bottom - top > 0.8 * (right - left)]
        assert len(patches) == 5
        for top, bottom in patches:
            above, below = (hdr[int(top + (bottom - top) * share), middle, 0] for share in (0.35, 0.65))
            assert above > 0.5 > 0.1 > below
