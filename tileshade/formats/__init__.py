"""Model files."""

from __future__ import annotations

import os
from pathlib import Path

from tileshade.errors import Error
from tileshade.formats.gltf.scenes import load_gltf
from tileshade.images.files import as_path
from tileshade.scene.scene import Scene

_LOADERS = {".gltf": load_gltf, ".glb": load_gltf}


def load(path: str | os.PathLike[str], root: str | os.PathLike[str] | None = None, scene: int | None = None) -> Scene:
    """Reads a model. The files that it refers to must lie under `root`: by default, the folder above its own.

    `scene` is the number of one of a glTF file's scenes.
    """
    file = as_path(path)
    if file.suffix.lower() not in _LOADERS:
        raise Error(f"cannot read {file}: a model's name must end in {' or '.join(_LOADERS)}")
    return _LOADERS[file.suffix.lower()](
        file, Path(os.path.realpath(file.parent / ".." if root is None else root)), scene
    )
