"""Short submissions, for a device whose watchdog resets it after a long one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from time import perf_counter

from tileshade.runtime.api import Handle
from tileshade.runtime.connection import Connection

_SHORT, _TOO_LONG = 0.02, 0.1  # seconds


@dataclass(eq=False)
class Segment:
    """A command buffer with one dispatch."""

    buffer: Handle
    is_indirect: bool = False
    seconds: float = math.inf  # at most, as far as is known


def submit_in_turns(connection: Connection, segments: Sequence[Segment], keep_alive: object) -> None:
    """Each runs alone until it is known to be quick, and again once it may have become slow."""
    start = 0
    while start < len(segments):
        end, expected = start + 1, segments[start].seconds
        while end < len(segments) and (expected := expected + segments[end].seconds) <= _SHORT:
            end += 1
        began = perf_counter()
        connection.execute([each.buffer for each in segments[start:end]], keep_alive)
        seconds = perf_counter() - began
        if end == start + 1:
            segments[start].seconds = seconds
        elif seconds > _TOO_LONG:
            for place in range(start, len(segments)):
                segments[place].seconds = seconds if place < end else math.inf
        start = end
