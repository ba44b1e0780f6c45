"""The elements of a PLY file, as arrays.

trimesh parses the text form. It takes every binary list to be as long as the first, so NumPy reads that form here.
"""

from __future__ import annotations

import re
import struct
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tileshade.errors import Error
from tileshade.formats.plain import parsed_by_trimesh, text_of

_CODES = {"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I", "float": "f", "double": "d"}
_CODES |= {np.dtype(code).name: code for code in "bBhHiIqQefd"}
_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}


@dataclass
class Element:
    count: int = 0
    types: dict[str, list[str]] = field(default_factory=dict)  # for a list, that of its length comes first
    values: dict[str, NDArray[Any]] = field(default_factory=dict)  # lists lie end to end
    lengths: dict[str, NDArray[Any]] = field(default_factory=dict)  # of the lists

    def columns(self, *choices: str) -> NDArray[Any] | None:
        """The first set of properties, such as "x y z", that it has."""
        names = next((each.split() for each in choices if self.values.keys() >= set(each.split())), None)
        return np.column_stack([self.values[name] for name in names]) if names else None


def read_elements(data: bytes) -> tuple[dict[str, Element], list[str]]:
    """With the header's comments."""
    if not (end := re.search(rb"(?<=[\r\n])[ \t]*end_header[ \t]*(?:\r\n|\r|\n|$)", data)):
        raise Error("it is truncated or is not PLY: it has no end_header")
    header = data[: end.start()]
    start = end.end() - (end[0].endswith(b"\r\n") and b"\n" not in header)  # there, the \n is data
    order, elements, comments = _header(text_of(header))
    if not order:
        _read_text(elements, text_of(data[start:]))
    for name, element in elements.items() if order else ():
        try:
            start = _read_binary(element, data, start, order)
        except (ValueError, struct.error):
            raise Error(f"it is truncated: its header promises {element.count:,} of {name!r}") from None
    return elements, comments


def _header(text: str) -> tuple[str, dict[str, Element], list[str]]:
    order, elements, comments, latest = "", dict[str, Element](), [], None
    for number, line in enumerate(text.split("\n"), 1):
        match line.lower().split():
            case [] | ["ply"] | ["obj_info", *_]:
                pass
            case ["comment", *_]:
                comments.append(line)
            case ["format", form, _] if form in _ORDERS:
                order = _ORDERS[form]
            case ["element", name, count] if count.isdecimal():
                latest = elements[name] = Element(int(count))
            case ["property", "list", length, item, name] if latest and {length, item} <= _CODES.keys():
                latest.types[name] = [_CODES[length], _CODES[item]]
            case ["property", item, name] if latest and item in _CODES:
                latest.types[name] = [_CODES[item]]
            case _:
                raise Error(f"line {number} is not one that a PLY header may have: {line[:60]!r}")
    return order, elements, comments


def _read_text(elements: dict[str, Element], text: str) -> None:
    lines = ["ply", "format ascii 1.0"]
    for name, element in elements.items():
        lines.append(f"element {name} {element.count}")
        for key, types in element.types.items():
            lines.append(f"property {'list ' * (len(types) > 1)}{' '.join(np.dtype(t).name for t in types)} {key}")
    body, promised = re.sub(r"\n\s+", "\n", text).strip(), sum(element.count for element in elements.values())
    if (found := body.count("\n") + bool(body)) < promised:
        raise Error(f"it is truncated: its header promises {promised:,} lines of data, and it has {found:,}")
    tidy = "\n".join([*lines, "end_header", body]).encode()
    parsed = parsed_by_trimesh("ply", tidy, fix_texture=False, skip_materials=True)["metadata"]["_ply_raw"]
    for name, element in elements.items():
        for key, types in element.types.items() if element.count else ():
            rows = parsed[name]["data"][key]
            rows = rows if rows.dtype == object else np.atleast_2d(rows) if element.count == 1 else rows
            element.values[key] = np.concatenate(rows) if rows.dtype == object else rows.reshape(-1)
            if len(types) > 1:
                lengths = list(map(len, rows)) if rows.dtype == object else [rows[0].size] * len(rows)
                element.lengths[key] = np.array(lengths, np.int64)


def _read_binary(element: Element, data: bytes, start: int, order: str) -> int:
    """Gives where it ends."""
    if not (element.count and element.types):
        return start
    first = {
        key: int(lengths[0])
        for key, lengths in zip(element.types, _lengths(element, data, start, order, 1).T, strict=True)
    }
    fields: list[Any] = []
    for key, (*length, item) in element.types.items():
        fields += [(f"{key} length", order + code) for code in length] + [(key, order + item, (first[key],))]
    if element.count * np.dtype(fields).itemsize <= len(data) - start:
        rows = np.frombuffer(data, fields, element.count, start)
        lengths = {key: rows[f"{key} length"] for key, types in element.types.items() if len(types) > 1}
        if all((each == first[key]).all() for key, each in lengths.items()):
            element.values = {key: rows[key].astype(types[-1]).reshape(-1) for key, types in element.types.items()}
            element.lengths = {key: each.astype(np.int64) for key, each in lengths.items()}
            return start + rows.nbytes
    return _read_ragged(element, data, start, order)


def _lengths(element: Element, data: bytes, start: int, order: str, count: int) -> NDArray[np.int64]:
    """For the first rows: how many values each property has."""
    steps = [
        (struct.Struct(order + "".join(types[:-1])), np.dtype(types[-1]).itemsize) for types in element.types.values()
    ]
    lengths = []
    for _ in range(count):
        for prefix, size in steps:
            lengths.append(length := prefix.unpack_from(data, start)[0] if prefix.size else 1)
            start += prefix.size + size * length
            if length < 0 or start > len(data):
                raise ValueError
    return np.array(lengths, np.int64).reshape(count, len(steps))


def _read_ragged(element: Element, data: bytes, start: int, order: str) -> int:
    lengths, types = _lengths(element, data, start, order, element.count), element.types.values()
    prefixes, sizes = (
        [struct.calcsize(order + "".join(each[part])) for each in types] for part in (slice(-1), slice(-1, None))
    )
    runs = np.dstack([np.broadcast_to(prefixes, lengths.shape), lengths * sizes])  # of bytes, in the file's order
    owners = np.repeat(np.tile(np.arange(runs[0].size, dtype=np.int16), len(runs)), runs.reshape(-1))
    raw = np.frombuffer(data, np.uint8, len(owners), start)
    for number, (key, (*length, item)) in enumerate(element.types.items()):
        element.values[key] = raw[owners == 2 * number + 1].view(order + item).astype(item)
        element.lengths |= {key: lengths[:, number]} if length else {}
    return start + len(owners)
