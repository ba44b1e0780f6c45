"""A scene on the device, kept in step with the scene on the host."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tileshade.dsl.semantics import ATTRIBUTES
from tileshade.errors import Error
from tileshade.raster.calls import Batch, DrawCall
from tileshade.raster.plan import build_plan
from tileshade.raster.program import Program
from tileshade.raster.rasterizer import Rasterizer
from tileshade.raster.records import pose_records
from tileshade.raster.scheduling import Schedule
from tileshade.raster.workspace import Scratch
from tileshade.scene.edits import Editable
from tileshade.scene.material import Material
from tileshade.scene.overrides import Overrides
from tileshade.scene.scene import Scene
from tileshade.shaderlib.screen import OPAQUE_COLOR, OPAQUE_DEPTH


class _Source(NamedTuple):
    """Where a block of constants comes from."""

    material: Material
    overrides: Overrides | None

    @property
    def version(self) -> tuple[int, int]:
        return self.material.version, self.overrides.version if self.overrides else 0

    def constants(self, decode: bool) -> NDArray[np.uint32]:
        return self.overrides.constants(self.material, decode) if self.overrides else self.material.constants(decode)


class ResidentScene:
    """It holds no reference to the scene. With `is_careful`, each invocation runs a user's function only once."""

    def __init__(self, scratch: Scratch, scene: Scene, decode: bool, is_careful: bool = False) -> None:
        device, nodes, self._decode, self.is_careful = scratch.device, scene.nodes, decode, is_careful
        self._latest_edit = Editable.latest_edit
        self._structure_version, self._poses_version = scene.poses.structure_version, scene.poses.version
        self._versions = {source: source.version for source in (_Source(n.material, n.overrides) for n in nodes)}
        self._variants = {material: self._variant(material) for material, _ in self._versions}
        self.texture_versions = {texture: texture.version for each in self._variants for texture in each.textures}
        self._mesh_versions = {node.mesh: (node.mesh.structure_version, node.mesh.version) for node in nodes}

        blocks = [source.constants(decode) for source in self._versions]
        if (size := sum(block.nbytes for block in blocks)) > (most := device.info.limits.binding_bytes):
            raise Error(
                f"the properties of materials and instances take {size:,} bytes, and {device.name} binds {most:,}"
            )
        self._starts = dict(zip(self._versions, np.cumsum([0, *map(len, blocks)]).tolist(), strict=False))
        self._materials = device.buffer(np.concatenate([np.zeros((0, 4), np.uint32), *blocks]))
        self._instance_ids = np.zeros(scene.poses.count, np.int32)
        for rows in (node.rows for node in nodes if len(node.rows) > 1):
            self._instance_ids[rows.start : rows.stop] = np.arange(len(rows))
        self._transforms = device.buffer(pose_records(scene.poses.array, self._instance_ids))

        def rasterizer(calls: list[DrawCall]) -> Rasterizer:
            plan = build_plan(device, calls, self._transforms, self._materials, cutouts=not is_careful)
            return Rasterizer(scratch, plan, Schedule.for_device(device.info, is_careful))

        calls = list(self._draw_calls(scene))
        reads = [call.batch.program.link.globals & {OPAQUE_COLOR, OPAQUE_DEPTH} for call in calls]
        self.whole, self.opaque_inputs = rasterizer(calls), set().union(*reads)
        behind = [call for call, read in zip(calls, reads, strict=True) if not (read or call.state.is_translucent)]
        self.opaque = rasterizer(behind if self.opaque_inputs else [])  # what those inputs show

    def _variant(self, material: Material) -> tuple[Any, Any]:
        return material.keywords(), material.images(self._decode)

    def _draw_calls(self, scene: Scene) -> Iterator[DrawCall]:
        for node in scene.nodes:
            mesh, material = node.mesh, node.material
            keywords, images = self._variants[material]
            start = self._starts[_Source(material, node.overrides)]
            step = len(material.constants(self._decode)) if node.overrides else 0
            for each in material.shader.passes:
                vertex, fragment = each.stages
                absent = frozenset(s.key for s in vertex.inputs if s.key in ATTRIBUTES and not mesh.provides(s.key))
                is_outlined = each.fill == "wireframe" and mesh.topology == "triangles"
                features = "outlines" if is_outlined else mesh.topology, bool(each.viewport), each.alpha_to_coverage
                batch = Batch(Program(vertex, fragment, keywords, absent, *features), images)
                yield DrawCall(mesh, batch, each, node.rows, start, step)

    def refresh(self, scene: Scene) -> bool:
        """Uploads the transforms, vertices and material constants that have changed. False if more than those has."""
        poses = scene.poses
        if poses.structure_version != self._structure_version:
            return False
        if self._latest_edit is not (latest := Editable.latest_edit):
            if any(texture.version != version for texture, version in self.texture_versions.items()):
                return False
            for mesh, (structure, version) in self._mesh_versions.items():
                if mesh.structure_version != structure:
                    return False
                if mesh.version != version:
                    for run in (*self.whole.plan, *self.opaque.plan):
                        for chunk in run.chunks:
                            chunk.update_attributes(mesh)
                    self._mesh_versions[mesh] = structure, mesh.version
            for source, versions in self._versions.items():
                if source.version != versions:
                    if self._variant(source.material) != self._variants[source.material]:
                        return False
                    self._materials.write(source.constants(self._decode), self._starts[source])
                    self._versions[source] = source.version
            self._latest_edit = latest
        if poses.version != self._poses_version:
            self._transforms.write(pose_records(poses.array, self._instance_ids))
            self._poses_version = poses.version
        return True
