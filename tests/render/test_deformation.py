import numpy as np
import pytest

import tileshade as ts
from tests.support import scene_of

pytestmark = pytest.mark.any_device
CAMERA = ts.Camera.perspective((0, 1, 6), (0, 0, 0))
OUTPUTS = "position", "normal", "color"


@pytest.mark.parametrize(("influences", "targets"), [(2, 0), (6, 3)])
def test_the_device_poses_a_mesh_as_numpy_does(influences, targets):
    random, mesh = np.random.default_rng(influences), ts.Mesh.sphere()
    rest, count = mesh.positions.copy(), mesh.vertex_count
    joints, weights = np.tile(np.arange(influences), (count, 1)), np.exp(rest @ random.normal(size=(3, influences)))
    offsets = 0.2 * np.sin(rest @ random.normal(size=(targets, 3, 3)))
    mesh.deformation = deformation = ts.Deformation(joints, weights, morph_positions=offsets)
    scene = scene_of(mesh, ts.shaders.diffuse)
    scene.lights.append(ts.DirectionalLight((-1, -1, -1), shadows=True))
    with ts.Renderer(64, 64) as renderer:
        for _ in range(2):
            matrices = np.array(
                [ts.transform(random.normal(size=3) / 2, random.normal(size=3) * 15) for _ in joints[0]]
            )
            deformation.joint_matrices, deformation.morph_weights = matrices, random.normal(size=targets)
            skin = np.tensordot(weights / weights.sum(1, keepdims=True), matrices, 1)[:, :3]
            morphed = rest + np.tensordot(deformation.morph_weights, offsets, 1)
            points, normals = (np.einsum("nij,nj->ni", skin[..., :3], each) for each in (morphed, mesh.normals))
            points, normals = points + skin[..., 3], normals / np.linalg.norm(normals, axis=1, keepdims=True)
            posed = scene_of(ts.Mesh(points, mesh.indices, normals), ts.shaders.diffuse)
            posed.lights = scene.lights
            ours, expected = (renderer.render(each, CAMERA, OUTPUTS).outputs for each in (scene, posed))
            assert expected["normal"].any(2).mean() > 0.03
            for name, tolerance in zip(OUTPUTS, (1e-3, 1e-2, 3), strict=True):
                assert np.isclose(ours[name], expected[name], atol=tolerance).mean() > 0.995
            assert (scene.bounds[0] <= points).all()
            assert (points <= scene.bounds[1]).all()


def test_mistakes_are_named():
    with pytest.raises(ts.Error, match="joints with their weights"):
        ts.Deformation(joints=[[0]])
    with pytest.raises(ts.Error, match="uses joint 2, but there are only 1"):
        ts.Deformation([[2]], [[1]]).joint_matrices = [np.eye(4)]
    with pytest.raises(ts.Error, match="24 positions, but its deformation is for 1"):
        ts.Mesh.box().deformation = ts.Deformation([[0]], [[1]])
