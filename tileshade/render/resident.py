"""A scene on the device, kept in step with the scene on the host."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from tileshade.raster.chunks import Batch, DrawCall, build_chunks
from tileshade.raster.program import Program
from tileshade.raster.records import pose_records
from tileshade.runtime import Device
from tileshade.scene.edits import Editable
from tileshade.scene.material import Material
from tileshade.scene.scene import Scene


class ResidentScene:
    def __init__(self, device: Device, scene: Scene, decode: bool) -> None:
        self._poses, self._decode = scene.poses, decode
        self._latest_edit = Editable.latest_edit
        self._structure_version, self._poses_version = scene.poses.structure_version, scene.poses.version
        materials = list(dict.fromkeys(node.material for node in scene.nodes))
        self._variants = {material: self._variant(material) for material in materials}
        self._material_versions = {material: material.version for material in materials}
        self._texture_versions = {texture: texture.version for material in materials for texture in material.textures}
        self._mesh_versions = {node.mesh: (node.mesh.structure_version, node.mesh.version) for node in scene.nodes}

        blocks = [material.constants(decode) for material in materials]
        self._starts = dict(zip(materials, np.cumsum([0, *map(len, blocks)]).tolist(), strict=False))
        self._materials = device.buffer(np.concatenate([np.zeros((0, 4), np.uint32), *blocks]))
        self._transforms = device.buffer(pose_records(scene.poses.array))
        self.chunks = build_chunks(device, list(self._draw_calls(scene)), self._transforms, self._materials)

    def _variant(self, material: Material) -> tuple[Any, Any]:
        return material.keywords(), material.images(self._decode)

    def _draw_calls(self, scene: Scene) -> Iterator[DrawCall]:
        for node in scene.nodes:
            keywords, images = self._variants[node.material]
            for each in node.material.shader.passes:
                vertex, fragment = each.stages
                absent = frozenset(signal.key for signal in vertex.inputs if not node.mesh.provides(signal.key))
                batch = Batch(Program(vertex, fragment, keywords, absent), images)
                yield DrawCall(node.mesh, batch, self._starts[node.material], node.rows, each.cull, each.depth_test)

    def refresh(self, scene: Scene) -> bool:
        """Uploads the transforms, vertices and material constants that have changed. False if more than those has."""
        if scene.poses is not self._poses or self._poses.structure_version != self._structure_version:
            return False
        if self._latest_edit is not (latest := Editable.latest_edit):
            if any(texture.version != version for texture, version in self._texture_versions.items()):
                return False
            for mesh, (structure, version) in self._mesh_versions.items():
                if mesh.structure_version != structure:
                    return False
                if mesh.version != version:
                    for chunk in self.chunks:
                        chunk.update_attributes(mesh)
                    self._mesh_versions[mesh] = structure, mesh.version
            for material, version in self._material_versions.items():
                if material.version != version:
                    if self._variant(material) != self._variants[material]:
                        return False
                    self._materials.write(material.constants(self._decode), self._starts[material])
                    self._material_versions[material] = material.version
            self._latest_edit = latest
        if self._poses.version != self._poses_version:
            self._transforms.write(pose_records(self._poses.array))
            self._poses_version = self._poses.version
        return True
