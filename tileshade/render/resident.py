"""A selection of a scene on the device, kept in step with the scene on the host."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade.raster.plan import build_plan
from tileshade.raster.rasterizer import Rasterizer
from tileshade.raster.records import pose_records
from tileshade.raster.scheduling import Schedule
from tileshade.raster.workspace import Scratch
from tileshade.render.constants import Constants
from tileshade.render.drawing_order import DrawingOrder
from tileshade.render.selection import Selection
from tileshade.render.views import Viewpoint
from tileshade.scene.edits import Editable
from tileshade.scene.mesh import Mesh
from tileshade.scene.scene import Scene


class ResidentScene:
    """It holds no reference to the scene. With `is_careful`, each invocation runs a user's function only once."""

    def __init__(
        self, scratch: Scratch, scene: Scene, selection: Selection, view: Viewpoint, decode: bool, is_careful: bool
    ) -> None:
        device, nodes, self.is_careful = scratch.device, scene.nodes, is_careful
        self._latest_edit = Editable.latest_edit
        self._structure_version, self._poses_version = scene.poses.structure_version, scene.poses.version
        self._mesh_versions = {node.mesh: (node.mesh.structure_version, node.mesh.version) for node in nodes}
        self._instance_ids = np.zeros(scene.poses.count + (selection.skybox is not None), np.int32)
        for rows in (node.rows for node in nodes if len(node.rows) > 1):
            self._instance_ids[rows.start : rows.stop] = np.arange(len(rows))
        self._transforms = device.buffer(self._pose_records(scene))
        self.constants = Constants(decode, dict(selection.keywords))
        self._order = DrawingOrder(scene, selection, self.constants, view, cutouts=not is_careful)
        plan = build_plan(
            device,
            self._order.phases,
            self._transforms,
            self.constants.upload(device),
            not is_careful,
            selection.describes,
        )
        self.rasterizer = Rasterizer(scratch, plan, Schedule.for_device(device.info, is_careful))
        self.programs = {call.batch.program for phase in self._order.phases for call in phase.calls}
        self._posed: dict[Mesh, object] = {mesh: None for mesh in self._mesh_versions if mesh.deformation}
        self._device = device
        self._deform()
        self.globals = frozenset[Any]().union(*(program.link.globals for program in self.programs))

    def _pose_records(self, scene: Scene) -> NDArray[Any]:
        """The sky's comes last."""
        sky = np.tile(np.eye(4), (len(self._instance_ids) - scene.poses.count, 1, 1))
        return pose_records(
            np.concatenate([scene.poses.array, sky]) if len(sky) else scene.poses.array, self._instance_ids
        )

    def _deform(self) -> None:
        for mesh, posed in self._posed.items():
            if mesh.deformation and (versions := (mesh.version, mesh.deformation.version)) != posed:
                for chunk in (chunk for run in self.rasterizer.plan for chunk in run.chunks):
                    chunk.deform(self._device, mesh)
                self._posed[mesh] = versions

    def refresh(self, scene: Scene, view: Viewpoint) -> bool:
        """Uploads the transforms, vertices and material constants that have changed. False if more than those has."""
        if scene.poses.structure_version != self._structure_version or not self._order.holds_for(scene, view):
            return False
        if self._latest_edit is not (latest := Editable.latest_edit):
            for mesh, (structure, version) in self._mesh_versions.items():
                if mesh.structure_version != structure:
                    return False
                if mesh.version != version:
                    for chunk in (chunk for run in self.rasterizer.plan for chunk in run.chunks):
                        chunk.update_attributes(mesh)
                    self._mesh_versions[mesh] = structure, mesh.version
            self._deform()
            if not self.constants.refresh():
                return False
            self._latest_edit = latest
        if scene.poses.version != self._poses_version:
            self._transforms.write(self._pose_records(scene))
            self._poses_version = scene.poses.version
        return True
