"""What a frame was drawn from, so that it can be explained later."""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tileshade.errors import Error
from tileshade.render.composer import Shot
from tileshade.runtime import Device
from tileshade.runtime.commands import Half

_KEPT = 4  # the latest frames keep their scenes alive. All of them would, in a list of thumbnails, keep every model.
_latest: deque[weakref.ref[Origin]] = deque(maxlen=_KEPT)


class Origin:
    def __init__(self, device: Device, decode: bool, half: Half, shots: Sequence[Shot]) -> None:
        self._settings, self._kept, self._scene = (device, decode, half), [shots[0].scene], weakref.ref(shots[0].scene)
        nothing: Any = None
        self._shots = [replace(shot, scene=nothing, flow_to=None) for shot in shots]
        if len(_latest) == _KEPT and (oldest := _latest[0]()):
            oldest._kept.clear()
        _latest.append(weakref.ref(self))

    def explain(self, view: int) -> str:
        from tileshade.render.inspection.explain import explain
        from tileshade.render.inspection.recording import Recording

        if (scene := self._scene()) is None:
            raise Error("this frame's scene is gone; keep it in a variable, or explain the frame before drawing others")
        return explain(Recording(*self._settings, replace(self._shots[view], scene=scene)))
