"""Lets a renderer see in one comparison that no mesh, material or texture has changed."""

from typing import ClassVar


class Editable:
    """Subclasses have slots, so that assigning to a misspelt attribute is refused and not lost."""

    __slots__ = ("__weakref__", "version")
    latest_edit: ClassVar[object] = object()  # replaced whenever any of them is edited

    def __init__(self) -> None:
        self.version = 0

    def _edited(self) -> None:
        self.version += 1
        Editable.latest_edit = object()
