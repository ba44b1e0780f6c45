"""Draco-compressed primitives, through the optional DracoPy."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade.errors import Error
from tileshade.formats.gltf.accessors import as_declared
from tileshade.formats.gltf.document import Document, Json
from tileshade.optional import optional_library

DRACO = "KHR_draco_mesh_compression"


def decompress(document: Document, primitive: Json) -> dict[str, NDArray[Any]]:
    """Its attributes by name, and its "indices". Empty where the file has plain ones too."""
    if "bufferView" in document.item("accessors", primitive["attributes"]["POSITION"]):
        return {}
    library = optional_library("DracoPy", f"reading {DRACO}")
    compressed = primitive["extensions"][DRACO]
    data = bytes(document.view(compressed["bufferView"]))
    try:
        decoded = library.decode(data)
    except Exception as error:  # its own errors share no base class
        raise Error(f"its Draco data does not decode ({error})") from None
    arrays = {"indices": np.asarray(decoded.faces)} if hasattr(decoded, "faces") else {}
    for name, number in compressed["attributes"].items():
        accessor = document.item("accessors", primitive["attributes"][name])
        arrays[name] = as_declared(np.asarray(decoded.get_attribute_by_unique_id(number)["data"]), accessor)
    return arrays
