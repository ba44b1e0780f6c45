"""Animations."""

from __future__ import annotations

from typing import get_args

import numpy as np

from tileshade.errors import Error, one_of
from tileshade.formats.gltf.accessors import read_accessor
from tileshade.formats.gltf.document import Document, Json
from tileshade.scene.animation import Animation, Channel, Interpolation, Track

_WIDTHS = {"translation": 3, "rotation": 4, "scale": 3}


def read_animations(document: Document) -> list[Animation]:
    animations = []
    for number, source in enumerate(document.json.get("animations", [])):
        known = [
            each
            for each in source["channels"]
            if "node" in each["target"] and each["target"]["path"] in get_args(Channel)
        ]
        try:
            tracks = tuple(_track(document, each["target"], source["samplers"][each["sampler"]]) for each in known)
        except Error as error:
            raise Error(f"in animation {number}, {error}") from None
        animations.append(Animation(str(source.get("name", number)), tracks))
    return animations


def _track(document: Document, target: Json, sampler: Json) -> Track:
    document.item("nodes", target["node"])
    interpolation = one_of("an interpolation", sampler.get("interpolation", "LINEAR"), get_args(Interpolation))
    times, values = (read_accessor(document, sampler[name]).astype(float) for name in ("input", "output"))
    if (
        not times.size
        or (np.diff(times.ravel()) < 0).any()
        or not np.isfinite(times).all()
        or not np.isfinite(values).all()
    ):
        raise Error("the times must rise, and they and their values must be finite")
    shape = times.size, 3 if interpolation == "CUBICSPLINE" else 1, _WIDTHS.get(target["path"], -1)
    return Track(target["node"], target["path"], interpolation, times.ravel(), values.reshape(shape))
