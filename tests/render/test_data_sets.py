import numpy as np
import pytest

import tileshade as ts
from tests.support import draw, scene_of

pytestmark = pytest.mark.any_device


@pytest.mark.parametrize("samples", [1, 4])
def test_normals_positions_and_uvs_of_a_turned_square(samples):
    mesh = ts.Mesh(
        [(-1, -1, 0), (1, -1, 0), (-1, 1, 0), (1, 1, 0)], [0, 1, 2, 2, 1, 3], uvs=[(0, 1), (1, 1), (0, 0), (1, 0)]
    )
    scene = scene_of(mesh, ts.shaders.unlit, ts.transform((0, 0, 1), (0, 60, 0), (2, 1, 1)))
    camera = ts.Camera.orthographic((0, 0, 5), (0, 0, 0), height=4)
    frame = draw(scene, (8, 8), "position", "normal", "uv", camera=camera, samples=samples)
    x, y = np.meshgrid([-0.75, -0.25, 0.25, 0.75], [0.75, 0.25, -0.25, -0.75])
    expected = {
        "position": np.dstack([x, y, 1 - 3**0.5 * x]),
        "normal": np.full((4, 4, 3), (0.75**0.5, 0, 0.5)),
        "uv": np.dstack([x + 1, 1 - y]) / 2,
    }
    for name, array in frame.outputs.items():
        np.testing.assert_allclose(array, np.pad(expected[name], ((2, 2), (2, 2), (0, 0))), atol=2e-3)


def test_views_equal_single_renders(tmp_path):
    scene = scene_of(ts.Mesh.torus(), ts.shaders.unlit)
    poses = [ts.transform((x, 0, 4)) for x in (-1, 0, 2)]
    with ts.Renderer(24, 16) as renderer:
        frames = renderer.render_views(scene, [ts.Camera.opengl(pose) for pose in poses], ("color", "depth"))
        for view, x in enumerate((-1, 0, 2)):
            single = renderer.render(scene, ts.Camera.perspective((x, 0, 4), (x, 0, 0)), "depth")
            assert single.depth.any()
            np.testing.assert_array_equal(frames[view].depth, single.depth)
    with pytest.raises(ts.Error, match="these are 3 views"):
        frames.save(tmp_path / "views.png")


def test_all_poses_are_set_as_one_array():
    scene = scene_of(ts.Mesh.box(), ts.shaders.unlit)
    scene.add(ts.Mesh.box(), ts.Material(ts.shaders.unlit))
    camera = ts.Camera.orthographic((0, 0, 5), (0, 0, 0), height=1)
    with ts.Renderer(3, 1) as renderer:
        for xs, ids in (((-1, 1), [1, 0, 2]), ((0, -1), [2, 1, 0])):
            scene.transforms = [ts.transform((x, 0, 0)) for x in xs]
            assert renderer.render(scene, camera, "object_id").object_id[0].tolist() == ids
