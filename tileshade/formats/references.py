"""The files that a model refers to."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from tileshade.errors import Error
from tileshade.images.files import read_file


@dataclass(frozen=True)
class Folder:
    path: Path
    root: Path  # nothing outside it is opened

    def find(self, name: str) -> Path:
        """Takes either kind of slash, and any letter case."""
        path = self.path
        for step in PurePosixPath(name.replace("\\", "/")).parts:
            path = Path(os.path.realpath(self._entry(path, step)))
        if not path.is_relative_to(self.root):
            raise Error(f"it refers to {name!r}, outside {self.root}; to allow that, pass a wider folder as the root")
        return path

    def read(self, name: str) -> bytes:
        return read_file(self.find(name))

    def _entry(self, folder: Path, name: str) -> Path:
        if os.path.lexists(folder / name) or not Path(os.path.realpath(folder)).is_relative_to(self.root):
            return folder / name
        pattern = re.compile(re.escape(name).replace("\N{REPLACEMENT CHARACTER}", "."), re.IGNORECASE)
        return min((entry for entry in folder.glob("*") if pattern.fullmatch(entry.name)), default=folder / name)
