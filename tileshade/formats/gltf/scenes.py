"""The node tree, flattened into a `Scene`."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade.errors import Error
from tileshade.formats.gltf.document import Document, Json
from tileshade.formats.gltf.materials import Materials
from tileshade.formats.gltf.meshes import is_unlit, read_primitive
from tileshade.images.files import read_file
from tileshade.scene import checks
from tileshade.scene.material import Material
from tileshade.scene.mesh import Mesh
from tileshade.scene.scene import Scene
from tileshade.scene.transforms import transform

_EXTENSIONS = {"KHR_materials_unlit", "KHR_materials_emissive_strength", "KHR_mesh_quantization"}


def load_gltf(path: Path, root: Path) -> Scene:
    data = read_file(path)
    try:
        document = Document(data, path.parent, root)
        scene = _read_scene(document)
    except Error as error:
        raise Error(f"cannot load {path}: {error}") from None
    except KeyError as error:
        raise Error(f"cannot load {path}: it lacks the required property {error}") from None
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        raise Error(f"cannot load {path}: it is not valid glTF ({error})") from None
    if document.skipped:
        warnings.warn(f"{path} is drawn without {', '.join(document.skipped)}", stacklevel=3)
    return scene


def _read_scene(document: Document) -> Scene:
    if missing := [name for name in document.json.get("extensionsRequired", []) if name not in _EXTENSIONS]:
        raise Error(f"it requires {', '.join(map(repr, missing))}, which tileshade does not support")
    document.skipped |= {
        repr(name): None for name in document.json.get("extensionsUsed", []) if name not in _EXTENSIONS
    }
    scene, materials = Scene(), Materials(document)
    meshes: dict[int, list[tuple[Mesh, Material]]] = {}
    for node, matrix in _walk(document):
        if "skin" in node:
            document.skipped["skinning"] = None
        if "mesh" in node:
            if any(node.get("weights", document.item("meshes", node["mesh"]).get("weights")) or ()):
                document.skipped["morph targets"] = None
            if node["mesh"] not in meshes:
                meshes[node["mesh"]] = list(_primitives(document, materials, node["mesh"]))
            for mesh, material in meshes[node["mesh"]]:
                scene.add(mesh, material, matrix)
    return scene


def _primitives(document: Document, materials: Materials, index: int) -> Iterator[tuple[Mesh, Material]]:
    definition = document.item("meshes", index)
    for number, primitive in enumerate(definition["primitives"]):
        material, uv_set = materials.get(primitive.get("material"), is_unlit(primitive))
        try:
            mesh = read_primitive(document, primitive, uv_set)
        except Error as error:
            raise Error(f"in mesh {index}, primitive {number}, {error}") from None
        if mesh:
            yield mesh, material


def _roots(document: Document) -> list[int]:
    if document.json.get("scenes"):
        return list(document.item("scenes", document.json.get("scene", 0)).get("nodes", []))
    nodes = document.json.get("nodes", [])
    children = {child for node in nodes for child in node.get("children", [])}
    return [index for index in range(len(nodes)) if index not in children]


def _walk(document: Document) -> Iterator[tuple[Json, NDArray[Any]]]:
    """Each node, depth first, with its transform to world space."""
    pending = [(index, np.eye(4)) for index in reversed(_roots(document))]
    seen = set()
    while pending:
        index, parent = pending.pop()
        node = document.item("nodes", index)
        if index in seen:
            raise Error(f"node {index} is reached twice, but nodes must form a tree")
        seen.add(index)
        if "matrix" in node:
            local = checks.shaped(node["matrix"], f"the matrix of node {index}", 16).reshape(4, 4).T
        else:
            local = transform(
                node.get("translation", (0, 0, 0)), node.get("rotation", (0, 0, 0, 1)), node.get("scale", 1)
            )
        yield node, parent @ local
        pending += [(child, parent @ local) for child in reversed(node.get("children", []))]
