import copy

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tileshade as ts
from tileshade.dsl import NORMAL, TANGENT

pytestmark = pytest.mark.any_device
POINTS, ROW = np.eye(3), [[0, 1, 2]]
UNLIT = ts.Material(ts.shaders.unlit)


@pytest.mark.parametrize(
    ("mesh", "volume"),
    [(ts.Mesh.sphere(2), 4 / 3 * np.pi * 8), (ts.Mesh.box((1, 2, 3)), 6), (ts.Mesh.torus(2, 0.5), np.pi**2)],
)
def test_shapes_are_closed_and_face_outward(mesh, volume):
    assert np.linalg.det(mesh.positions[mesh.indices]).sum() / 6 == pytest.approx(volume, rel=0.01)
    used = mesh.indices[len(mesh.indices) // 4 : -len(mesh.indices) // 4]
    generated = ts.Mesh(mesh.positions, mesh.indices).attribute(NORMAL)
    assert np.sum(generated * mesh.normals, 1)[used].min() > 0.98


def test_generated_tangents_agree_with_an_exporters(samples):
    with_tangents = ts.load(samples / "gltf/NormalTangentMirrorTest/NormalTangentMirrorTest.glb").nodes[0].mesh
    mesh = ts.Mesh(with_tangents.positions, with_tangents.indices, with_tangents.normals, uvs=with_tangents.uvs)
    products = mesh.attribute(TANGENT) * with_tangents.tangents
    assert set(with_tangents.tangents[:, 3]) == {-1, 1}
    assert np.mean((products[:, :3].sum(1) > 0.98) & (products[:, 3] == 1)) > 0.98


def test_any_kind_of_array_gives_the_same_mesh_and_is_copied():
    source = np.arange(18, dtype=">f8").reshape(3, 6)[:, ::2]
    meshes = [ts.Mesh(source, np.array(ROW, "u1")), ts.Mesh(source.tolist(), (0, 1, 2))]
    source[0] = -1
    for mesh in meshes:
        assert (mesh.positions.dtype, mesh.positions[0].tolist(), mesh.indices.tolist()) == (np.float32, [0, 2, 4], ROW)


def test_a_refused_update_changes_nothing():
    mesh = ts.Mesh(POINTS, ROW)
    with pytest.raises(ts.Error, match="only 2 vertices"):
        mesh.positions = POINTS[:2]
    np.testing.assert_array_equal(mesh.positions, POINTS)


def test_an_assignment_that_would_have_no_effect_is_refused():
    scene = ts.Scene()
    node, group = scene.add(ts.Mesh.box(), UNLIT), scene.add_instances(ts.Mesh.box(), UNLIT, [np.eye(4)])
    targets = UNLIT, ts.Texture(POINTS), node, group, node.mesh, scene
    for target, name in zip(targets, ("color", "filter", "position", "transform", "uv", "light"), strict=True):
        with pytest.raises(AttributeError):
            setattr(target, name, 1)


def test_a_copied_material_is_its_own():
    red = copy.copy(UNLIT)
    red["color"] = (1, 0, 0)
    assert UNLIT["color"] == (1, 1, 1, 1)


angles = st.floats(-360, 360)


@given(angles, angles, angles)
def test_rotations_are_about_x_then_y_then_z(x, y, z):
    def about(axis, degrees):
        c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        return np.roll([[1, 0, 0], [0, c, -s], [0, s, c]], axis, (0, 1))

    expected = about(2, z) @ about(1, y) @ about(0, x) @ np.diag([1, 2, 3])
    np.testing.assert_allclose(ts.transform((4, 5, 6), (x, y, z), (1, 2, 3))[:3], np.c_[expected, (4, 5, 6)], atol=1e-9)


def test_ids_bounds_and_counts():
    scene = ts.Scene()
    first = scene.add(ts.Mesh.box(2), UNLIT, ts.transform(rotation=(0, 45, 0)))
    group = scene.add_instances(ts.Mesh.box(), UNLIT, [ts.transform((0, y, 0)) for y in (3, -5)])
    last = scene.add(ts.Mesh([*POINTS, (np.nan, 0, 0), (99, 99, 99)], [*ROW, [0, 1, 3]]), UNLIT)
    assert (first.id, group.ids.tolist(), last.id, scene.triangle_count) == (1, [2, 3], 4, 38)
    np.testing.assert_allclose(scene.bounds, [(-(2**0.5), -5.5, -(2**0.5)), (2**0.5, 3.5, 2**0.5)], rtol=1e-6)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: ts.Mesh(POINTS, [[0, 1, 2], [0, 3, 1]]), "^triangle 1 has index 3, but the mesh has only 3 vertices$"),
        (lambda: ts.Mesh(POINTS, [[0, 1, -1]]), "index -1"),
        (lambda: ts.Mesh(POINTS, [[0, 1, 2**32]]), "index 4294967296"),
        (lambda: ts.Mesh(POINTS, [[0, 1, 2.0]]), "indices must be integers"),
        (lambda: ts.Mesh(POINTS, [[0, 1, 2, 0]]), r"indices must have shape \(N, 3\)"),
        (lambda: ts.Mesh(POINTS, ROW, normals=POINTS[:2]), "3 positions but 2 normals"),
        (lambda: ts.Mesh([[0, 1], [2]], ROW), "positions must be an array of numbers"),
        (lambda: ts.Mesh(POINTS, ROW, colors=[(200, 100, 50)] * 3), "use uint8 for 0 to 255"),
        (lambda: ts.Material(ts.shaders.unlit, color=(255, 128, 0)), "from 0 to 1, not to 255"),
        (lambda: ts.Material(ts.shaders.standard, roughness=np.nan), "must not be NaN"),
        (lambda: ts.Texture.load(None), "must be a string or a Path"),
        (lambda: ts.Texture(np.zeros((5, 4, 4, 3)), shape="cube"), "six square faces"),
        (lambda: ts.Texture(np.zeros((4, 4, 5))), "must have shape"),
        (lambda: ts.Texture([[300]]), "from 0 to 255"),
        (lambda: ts.Texture(POINTS, wrap="tile"), "wrap must be one of"),
        (lambda: ts.Texture.load("missing.png"), "cannot read missing.png: No such file"),
        (lambda: ts.Texture.load(__file__), "cannot decode"),
        (lambda: ts.Material(ts.shaders.unlit, colour=(1, 1, 1)), "no property 'colour'; did you mean 'color'"),
        (lambda: ts.Material(ts.shaders.unlit, color="red"), "three or four finite numbers"),
        (lambda: ts.Material(ts.shaders.unlit, base_map=POINTS), "must be a ts.Texture"),
        (lambda: ts.Material(ts.shaders.standard, metallic=(1, 2)), "metallic: expected half, got int2"),
        (lambda: ts.Scene().add(ts.Mesh.box(), ts.shaders.unlit), "must be a ts.Material, not Shader"),
        (
            lambda: ts.Scene().add(ts.Mesh.box(), UNLIT, ts.transform((1, 2, 3)).T),
            "translation goes in the last column",
        ),
        (lambda: ts.Camera.perspective((1, 1, 1), (1, 1, 1)), "must not be zero"),
        (lambda: ts.Camera.perspective((0, 0, 1), (0, 0, 0), near=0), "near must be a finite number above 0"),
        (lambda: ts.Camera.perspective((0, 0, 1), (0, 0, 0), fov=180), "below 180"),
        (lambda: ts.DirectionalLight((0, 0, 0)), "must not be zero"),
        (lambda: ts.Pass(print, print), "must be decorated with @dsl.vertex"),
        (lambda: ts.shaders.unlit.with_state(cull="none"), "cull must be one of"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(ts.Error, match=message):
        mistake()
