"""`ts.Frame`: the arrays that a render gives."""

from __future__ import annotations

import io
import os
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade.errors import Error, one_of
from tileshade.images.files import IMAGE_SUFFIXES, as_path, encode_image, write_file
from tileshade.raster.targets import FRAME_OUTPUTS


class MissingOutput(Error, AttributeError):
    """An output that was not asked for."""


def file_kind(path: str | os.PathLike[str]) -> str:
    return one_of(f"the ending of {path}", as_path(path).suffix.lower(), (*IMAGE_SUFFIXES, ".npz"))


class Frame:
    """Each output that was asked for is an attribute. The arrays belong to the caller."""

    color: NDArray[np.uint8]
    hdr: NDArray[np.float32]
    depth: NDArray[np.float32]
    normal: NDArray[np.float32]
    position: NDArray[np.float32]
    uv: NDArray[np.float32]
    object_id: NDArray[np.uint32]
    triangle_id: NDArray[np.int32]
    barycentric: NDArray[np.float32]

    def __init__(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        vars(self).update(arrays)

    def __getattr__(self, name: str) -> Any:
        if name in FRAME_OUTPUTS:
            raise MissingOutput(f"this frame has no {name}; ask for it with outputs=({name!r}, ...)")
        raise AttributeError(f"a frame has no attribute {name!r}")

    def __getitem__(self, view: int) -> Frame:
        """One of the views that `render_views` gave."""
        return Frame({name: array[view] for name, array in self.outputs.items()})

    @property
    def outputs(self) -> dict[str, NDArray[Any]]:
        return {name: array for name, array in vars(self).items() if name in FRAME_OUTPUTS}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the colour as PNG or JPEG, or every output as `.npz`."""
        kind = file_kind(path)
        if kind == ".npz":
            archive = io.BytesIO()
            np.savez_compressed(archive, allow_pickle=False, **self.outputs)
            write_file(path, archive.getvalue())
        elif self.color.ndim == 4:
            raise Error(f"these are {len(self.color)} views; save one, as in frames[0].save(...), or all as .npz")
        else:
            write_file(path, encode_image(self.color, kind))

    def _repr_png_(self) -> bytes | None:
        return encode_image(self.color, ".png") if "color" in self.outputs and self.color.ndim == 3 else None

    def __repr__(self) -> str:
        return f"<Frame: {', '.join(f'{name} {array.shape}' for name, array in self.outputs.items())}>"
