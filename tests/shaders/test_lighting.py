"""The built-in shaders, against the formulas and against physics."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tileshade as ts
from tests.support import draw, scene_of
from tileshade import shaderlib
from tileshade.dsl import float3

ABOVE = ts.Camera.orthographic((0, 3, 0), (0, 0, 0), height=0.5)


def ground(shader, lights, ambient=(0, 0, 0), transform=None, mesh=None, **values):
    scene = scene_of(mesh or ts.Mesh.plane(4), shader, transform, **values)
    scene.lights, scene.ambient = lights, ambient
    return draw(scene, (4, 4), "hdr", camera=ABOVE).hdr[1, 1, :3]


def unit(*vector):
    return np.array(vector) / np.linalg.norm(vector)


def test_a_white_surface_facing_a_unit_light_is_one():
    np.testing.assert_allclose(ground(ts.shaders.diffuse, [ts.DirectionalLight((0, -1, 0))]), 1, atol=1e-3)


def test_diffuse_sums_any_number_of_lights_and_the_ambient():
    random = np.random.default_rng(1)
    directions, colors = random.normal(size=(20, 3)), random.uniform(0, 1, (20, 3))
    lights = [ts.DirectionalLight(d, ts.linear(c), 0.3) for d, c in zip(directions, colors, strict=True)]
    cosines = np.maximum(-directions[:, 1] / np.linalg.norm(directions, axis=1), 0)
    expected = (0.3 * cosines @ colors + 0.21404) * (1, 0.5, 0.25)
    result = ground(ts.shaders.diffuse, lights, (0.5, 0.5, 0.5), color=ts.linear(1, 0.5, 0.25))
    np.testing.assert_allclose(result, expected, rtol=5e-3)


def test_normals_follow_the_inverse_transpose_and_back_faces_flip_theirs():
    squashed = ts.transform(scale=(1, 3, -1)) @ ts.transform(rotation=(0, 0, 30))
    expected = unit(-np.sin(np.radians(30)), np.cos(np.radians(30)) / 3, 0)[1]
    down = [ts.DirectionalLight((0, -1, 0))]
    np.testing.assert_allclose(ground(ts.shaders.diffuse, down, transform=squashed), expected, atol=2e-3)
    both_sides = ts.shaders.diffuse.with_state(cull="off")
    np.testing.assert_allclose(ground(both_sides, down, transform=ts.transform(rotation=(180, 0, 0))), 1, atol=2e-3)


def gltf_brdf(albedo, metallic, roughness, normal, view, light):
    """Appendix B of the glTF 2.0 specification, with height-correlated visibility, times pi NoL."""
    h, a2 = unit(*(view + light)), roughness**4
    n_v, n_l = normal @ view, normal @ light
    d = a2 / (np.pi * ((normal @ h) ** 2 * (a2 - 1) + 1) ** 2)
    v = 0.5 / (n_l * np.sqrt(a2 + (1 - a2) * n_v**2) + n_v * np.sqrt(a2 + (1 - a2) * n_l**2))
    f0 = 0.04 * (1 - metallic) + albedo * metallic
    f = f0 + (1 - f0) * (1 - view @ h) ** 5
    return ((1 - f) * albedo * (1 - metallic) / np.pi + f * d * v) * np.pi * n_l


@pytest.mark.parametrize(("metallic", "roughness"), [(0, 0.8), (1, 0.3), (0.5, 0.5)])
@pytest.mark.parametrize("mirror", [1, -1])
def test_standard_with_all_its_maps(metallic, roughness, mirror):
    def texture(*rgb):
        return ts.Texture(np.array([[rgb]], "f4"))

    bent, light, albedo = unit(0.3, 0.4, 0.9), unit(0.5, 1, -0.6), np.array([0.8, 0.4, 0.2])
    result = ground(
        ts.shaders.standard,
        [ts.DirectionalLight(-light)],
        transform=ts.transform(scale=(mirror, 1, 1)),
        base_map=texture(*albedo),
        metallic=1,
        roughness=1,
        metallic_roughness_map=texture(0, roughness, metallic),
        normal_map=texture(*(bent / 2 + 0.5)),
        occlusion_map=texture(0, 0, 0),  # it must not dim direct light
        emission=(1, 1, 1),
        emission_map=texture(0, 0.1, 0.2),
    )
    normal = np.array([bent[0] * mirror, bent[2], -bent[1]])  # the top of the plane's image is at -z
    expected = gltf_brdf(albedo, metallic, roughness, normal, unit(0, 1, 0), light) + (0, 0.1, 0.2)
    np.testing.assert_allclose(result, expected, rtol=0.02)


def test_a_white_furnace_and_occlusion():
    gray = ts.Texture(np.array([[0.25]]))
    np.testing.assert_allclose(ground(ts.shaders.standard, [], (1, 1, 1)), 1, atol=5e-3)
    np.testing.assert_allclose(ground(ts.shaders.standard, [], (1, 1, 1), occlusion_map=gray), 0.25, atol=5e-3)


@pytest.mark.any_device
@pytest.mark.parametrize("alpha", [0.05, 0.3, 1.0])
def test_the_ggx_distribution_integrates_to_one(alpha):
    angles = np.linspace(0, 1, 300) ** 2 * np.pi / 2
    density = np.array([shaderlib.d_ggx(float3(0, 0, 1), float3(np.sin(a), 0, np.cos(a)), alpha) for a in angles])
    assert np.trapezoid(density * np.cos(angles) * np.sin(angles) * 2 * np.pi, angles) == pytest.approx(1, abs=5e-3)


upward = st.tuples(st.floats(-1, 1), st.floats(-1, 1), st.floats(0.2, 1)).map(lambda v: unit(*v))


@pytest.mark.any_device
@given(upward, upward, st.floats(0, 1), st.floats(0.4, 1))
def test_the_brdf_is_reciprocal(a, b, metallic, roughness):
    def reflectance(view, light):
        lit = shaderlib.standard_brdf(
            (0.8, 0.5, 0.2), metallic, roughness, (0, 0, 1), view, shaderlib.Light(light, (1, 1, 1))
        )
        return np.array(lit) / light[2]

    np.testing.assert_allclose(reflectance(a, b), reflectance(b, a), rtol=0.02)
