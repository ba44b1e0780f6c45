"""Model files."""

from __future__ import annotations

import os
import warnings
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from tileshade.errors import Error, enough_memory
from tileshade.formats.gltf.scenes import read_gltf
from tileshade.formats.plain import vertex_colors
from tileshade.formats.references import Companions, Folder
from tileshade.images.files import as_path, read_file
from tileshade.scene.scene import Scene

MODEL_SUFFIXES = (".gltf", ".glb", ".obj", ".ply", ".stl")
_MOST_NAMED = 8


@runtime_checkable
class Exportable(Protocol):
    def export(self, *, file_type: str) -> Any: ...


def load(
    path: str | os.PathLike[str] | Exportable, root: str | os.PathLike[str] | None = None, scene: int | None = None
) -> Scene:
    """Reads a model. The files that it refers to must lie under `root`: by default, the folder above its own.

    `scene` is the number of one of a glTF file's scenes. A trimesh scene or mesh may stand for the file.
    """
    if isinstance(path, Exportable):
        return _from_trimesh(path)
    file = as_path(path)
    if (kind := file.suffix.lower()) not in MODEL_SUFFIXES:
        raise Error(f"cannot read {file}: a model's name must end in one of {', '.join(MODEL_SUFFIXES)}")
    data, skipped = read_file(file), dict[str, None]()
    folder = Folder(file.parent, Path(os.path.realpath(file.parent / ".." if root is None else root)))
    try:
        with enough_memory():
            loaded = _read(kind, data, folder, skipped, scene)
    except Error as error:
        raise Error(f"cannot load {file}: {error}") from None
    except KeyError as error:
        raise Error(f"cannot load {file}: it lacks the required property {error}") from None
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        raise Error(f"cannot load {file}: it is not a valid {kind} file ({error})") from None
    if skipped:
        more = f", and {len(skipped) - _MOST_NAMED} more" * (len(skipped) > _MOST_NAMED)
        warnings.warn(f"{file} is drawn without {', '.join([*skipped][:_MOST_NAMED])}{more}", stacklevel=2)
    return loaded


def _from_trimesh(source: Exportable) -> Scene:
    """It exports sRGB vertex colours, where glTF has linear ones."""
    scene = read_gltf(source.export(file_type="glb"), Folder(Path(), Path(os.devnull)), {}, None)
    for mesh in {node.mesh for node in scene.nodes if node.mesh.colors is not None}:
        mesh.colors = vertex_colors(mesh.colors)
    return scene


def _read(kind: str, data: bytes, folder: Folder, skipped: dict[str, None], scene: int | None) -> Scene:
    if kind in (".gltf", ".glb"):
        return read_gltf(data, folder, skipped, scene)
    if scene:
        raise Error("only glTF files have several scenes")
    from tileshade.formats import obj, scans

    if kind == ".obj":
        return obj.read_obj(data, Companions(folder, skipped))
    return scans.read_ply(data, Companions(folder, skipped)) if kind == ".ply" else scans.read_stl(data)
