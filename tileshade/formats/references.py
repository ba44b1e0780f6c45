"""The files that a model refers to."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath

from tileshade.errors import Error
from tileshade.images.files import decode_image, read_file
from tileshade.scene.texture import Texture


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


class Companions:
    """Files that a model can be drawn without. One that cannot be read is noted in `skipped`."""

    def __init__(self, folder: Folder, skipped: dict[str, None]) -> None:
        self._folders, self._skipped = [folder], skipped
        self._textures: dict[str, Texture | None] = {}

    def read(self, name: str) -> bytes:
        """Later names are also looked for beside this file."""
        with self._optional(name):
            path = self._find(name)
            self._folders.append(Folder(path.parent, self._folders[0].root))
            return read_file(path)
        return b""

    def texture(self, name: str) -> Texture | None:
        if (name := name.strip()) and name not in self._textures:
            self._textures[name] = None
            with self._optional(name):
                self._textures[name] = Texture(decode_image(read_file(self._find(name)), name))
        return self._textures.get(name)

    @contextmanager
    def _optional(self, name: str) -> Iterator[None]:
        try:
            yield
        except Error as error:
            self._skipped[f"{name!r} ({error})"] = None

    def _find(self, name: str) -> Path:
        """Exporters write paths from the artist's machine, so the bare name is tried too."""
        name, problems = name.strip('"'), []
        for each in (name, PureWindowsPath(name).name):
            for folder in reversed(self._folders):
                try:
                    if os.path.isfile(path := folder.find(each)):
                        return path
                except Error as error:
                    problems.append(error)
        raise problems[0] if problems else Error("there is no such file")
