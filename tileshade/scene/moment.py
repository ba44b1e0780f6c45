"""`ts.Moment`: where everything was, for optical flow."""

from __future__ import annotations

from tileshade.errors import Error
from tileshade.scene import checks
from tileshade.scene.camera import Camera
from tileshade.scene.scene import Scene


class Moment:
    """A scene's transforms, vertices and deformations as they are now, with a camera and the `time` of shaders."""

    def __init__(self, scene: Scene, camera: Camera, time: float = 0.0) -> None:
        self.transforms = checks.instance(scene, Scene, "a moment's scene").transforms
        self.camera, self.time = checks.instance(camera, Camera, "a moment's camera"), checks.number(time, "time")
        self.meshes = {mesh: mesh.as_it_is() for mesh in {node.mesh for node in scene.nodes}}
        self._poses, self._worn = scene.poses, {node.rows: node.mesh for node in scene.nodes}

    def check_fit(self, scene: Scene) -> None:
        if scene.poses is not self._poses:
            raise Error("flow_to is a moment of another scene")
        if scene.poses.count != len(self.transforms):
            raise Error("objects have been added since the moment in flow_to; add them all before taking it")
        for node in scene.nodes:
            mesh = node.mesh
            if node.rows and (
                self._worn[node.rows] is not mesh or self.meshes[mesh].structure_version != mesh.structure_version
            ):
                change = "has another mesh, or other indices or attributes, than at the moment in flow_to"
                raise Error(f"object {node.rows.start + 1} {change}")
