"""Lets a renderer see in one comparison that no mesh, material or texture has changed."""

from typing import ClassVar


class Editable:
    latest_edit: ClassVar[object] = object()  # replaced whenever any of them is edited
    version = 0

    def _edited(self) -> None:
        self.version += 1
        Editable.latest_edit = object()
