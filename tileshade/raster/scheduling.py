"""How work is spread over invocations, which differs between CPUs and GPUs."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Annotated

from tileshade import dsl
from tileshade.dsl import int2, int3
from tileshade.dsl.layout import divide_up
from tileshade.raster.records import CLUSTER, PIXELS
from tileshade.runtime import DeviceInfo
from tileshade.runtime.loop_budget import ITERATIONS

WORKGROUP = 128
Thread = Annotated[int, dsl.SV_DISPATCH_THREAD_ID]
LaneThread = Annotated[int2, dsl.SV_DISPATCH_THREAD_ID]


def most_items(info: DeviceInfo) -> int:
    """How many 16-byte items one binding holds and one indirect dispatch covers. Links reach no further."""
    return min(info.limits.binding_bytes // 16, info.limits.group_count * WORKGROUP, 1 << 23)


@dsl.function
def quotient(dividend: int, divisor: int) -> int:
    """`//` for dividends from 0 to 2 ** 20. CPUs divide integers one lane at a time, and GPUs in software."""
    return int((dividend + 0.5) * (1 / divisor))


@dsl.struct
class Span:
    """A run of jobs that the device has counted, and the indirect size of a dispatch over it."""

    groups: int3
    first: int
    count: int


@dsl.function
def span(first: int, count: int, lanes: int = 1) -> Span:
    return Span(int3((count + WORKGROUP - 1) // WORKGROUP, lanes, 1), first, count)


@dsl.function
def share_of(thread: int2, jobs: int, lanes: dsl.Static[int]) -> tuple[int, int]:
    """For a dispatch with a row for each lane: the job, and a bit for each pixel of its block that is this lane's.

    The lanes of a job are neighbours, so that they read the same memory.
    """
    if lanes == 1:
        return thread.x, (1 << len(PIXELS)) - 1
    number = thread.y * ((jobs + WORKGROUP - 1) // WORKGROUP * WORKGROUP) + thread.x
    return number // lanes, 1 << number % lanes


@dsl.struct
class Spread:
    """Maps threads to jobs.

    CPU drivers hand each core one contiguous range of workgroups, and idle cores steal nothing, so
    jobs are dealt out like cards: every core gets a share of each part of the screen or the mesh.
    """

    jobs: int
    cores: int
    groups_per_core: int

    @dsl.function
    def job(self, thread: int) -> int:
        """It may be past the last job."""
        group = thread // WORKGROUP
        core = quotient(group, self.groups_per_core)
        return ((group - core * self.groups_per_core) * self.cores + core) * WORKGROUP + thread % WORKGROUP


@dataclass(frozen=True)
class Schedule:
    run: int  # vertices or triangles for each invocation. Starting one costs a CPU as much as a vertex does.
    cores: int
    most_visits: int  # triangles for one block or sample. Past it, the host cuts the work into slices or rounds.
    lanes: int  # the invocations that share a block's pixels: 1, or one for each
    bindings: int  # storage buffers for a kernel
    is_cpu: bool

    @staticmethod
    def for_device(info: DeviceInfo, is_careful: bool) -> Schedule:
        """With `is_careful`, a user's function has an invocation's loop budget to itself."""
        is_cpu = info.kind == "cpu"
        run, cores = (CLUSTER, min(os.cpu_count() or 1, 32)) if is_cpu else (1, 1)
        # Four lanes that are out of step can spend eight iterations of a loop budget on each visit.
        most_visits = ITERATIONS // 8 - 100 if info.is_old_lavapipe else 2**31 - 1
        lanes = len(PIXELS) if is_careful or not is_cpu else 1
        return Schedule(1 if is_careful else run, cores, most_visits, lanes, info.limits.storage_buffers, is_cpu)

    def spread(self, jobs: int) -> tuple[Spread, int]:
        """The kernel's argument, and the number of workgroups to dispatch."""
        groups_per_core = divide_up(jobs, WORKGROUP * self.cores)
        return Spread(jobs, self.cores, groups_per_core), groups_per_core * self.cores


class Pace:
    """The size of a band on a device with a watchdog. It starts small, and follows the slowest shading dispatch."""

    def __init__(self) -> None:
        self._samples, self._seconds, self._may_grow = 1 << 18, 0.0, False

    def saw(self, seconds: float, is_whole: bool) -> None:
        self._seconds, self._may_grow = max(self._seconds, seconds), not is_whole

    def next_frame(self) -> int:
        if self._seconds > 0.15:
            self._samples = max(self._samples // 4, 1 << 12)
        elif self._may_grow and self._seconds < 0.025:
            self._samples = min(self._samples * 4, 1 << 24)
        self._seconds = 0
        return self._samples
