"""Optical flow, against a pinhole's formula."""

import numpy as np
import pytest

import tileshade as ts
from tests.support import draw, scene_of

INTRINSICS = np.array([[30, 0, 14], [0, 24, 9], [0, 0, 1]])


def pinhole(pose):
    return ts.Camera.opencv(INTRINSICS, pose)


def projected(points, pose):
    seen = (points @ pose[:3, :3].T + pose[:3, 3]) @ INTRINSICS.T
    return seen[..., :2] / seen[..., 2:]


@pytest.mark.parametrize("samples", [1, 4])
def test_flow_follows_the_camera_the_object_its_vertices_and_its_morph(samples):
    mesh, offset = ts.Mesh.box(), np.array([0.2, 0, 0.1])
    mesh.deformation = ts.Deformation(morph_positions=np.broadcast_to(offset, (1, mesh.vertex_count, 3)))
    here, there = ts.transform((0, 0, 3), (20, 30, 0)), ts.transform((0.3, 0, 3.5), (25, 10, 5))
    moved, rest = ts.transform((0, 0.2, 0), (0, 0, 15)), mesh.positions
    scene, renderer = scene_of(mesh, ts.shaders.unlit, moved), ts.Renderer(32, 20, samples)
    mesh.positions, mesh.deformation.morph_weights = rest * 1.1, [1]
    later = ts.Moment(scene, pinhole(there))
    mesh.positions, mesh.deformation.morph_weights, scene.transforms = rest, [0], [np.eye(4)]
    still = renderer.render(scene, pinhole(here), ("color", "position"))
    frame = renderer.render(scene, pinhole(here), ("color", "flow", "object_id"), flow_to=later)
    expected = projected(still.position * 1.1 + offset, there @ moved) - np.dstack(np.mgrid[:20, :32][::-1])
    assert frame.object_id.sum() > 50
    np.testing.assert_allclose(frame.flow, expected * frame.object_id[..., None], atol=0.01)
    np.testing.assert_array_equal(frame.color, still.color)


@pytest.mark.any_device
def test_each_view_has_its_own_flow_which_is_nan_behind_the_camera():
    scene, poses = scene_of(ts.Mesh.box(), ts.shaders.unlit), [ts.transform((x, 0, 3.5)) for x in (0, 0, 0.2)]
    ends = [pinhole(pose) for pose in (poses[0], poses[2], ts.transform((0, 0, -3)))]
    flow = ts.Renderer(32, 20).render_views(scene, map(pinhole, poses), "flow", flow_to=ends).flow
    assert not flow[0].any()
    np.testing.assert_allclose(flow[1:, 9, 14], [(30 * 0.2 / 3, 0), (np.nan, np.nan)], atol=1e-4)


@pytest.mark.any_device
def test_mistakes_are_named():
    scene, camera, renderer = scene_of(ts.Mesh.box(), ts.shaders.unlit), pinhole(np.eye(4)), ts.Renderer(4, 4)
    before = ts.Moment(scene, camera)
    with pytest.raises(ts.Error, match="go together"):
        draw(scene, (4, 4), "flow")
    with pytest.raises(ts.Error, match="another scene"):
        renderer.render(ts.Scene(), camera, "flow", flow_to=before)
    with pytest.raises(ts.Error, match="a list of 2 cameras"):
        renderer.render_views(scene, [camera] * 2, "flow", flow_to=camera)
    mesh, scene.nodes[0].mesh = scene.nodes[0].mesh, ts.Mesh.box()
    with pytest.raises(ts.Error, match="object 1 has another mesh"):
        renderer.render(scene, camera, "flow", flow_to=before)
    scene.nodes[0].mesh, mesh.indices = mesh, [0, 1, 2]
    with pytest.raises(ts.Error, match="object 1 has another mesh, or other indices"):
        renderer.render(scene, camera, "flow", flow_to=before)
