"""Catches loops that lavapipe before Mesa 25 cuts short.

All the loops of an invocation share a budget of 65,535 iterations there, and once it is spent every
loop silently stops after one. So a kernel that may spend it ends with one more loop, which should run
several times: the driver may peel off a pass or two.
"""

from __future__ import annotations

from tileshade import dsl
from tileshade.errors import Error
from tileshade.runtime.buffers import DeviceBuffer
from tileshade.runtime.connection import Connection

ITERATIONS = 65535
PROBE: dsl.Global[dsl.Buffer[int]] = dsl.Global("loop_probe", dsl.Buffer[int])
_CLEAR = (8, 0)  # the number of iterations, which the driver must not know in advance; the alarm


class LoopBudgetSpent(Error):
    """The work may still fit if each invocation is given less of it."""


@dsl.function
def probe_loop_budget() -> None:
    wanted = PROBE.value[0]
    done = 0
    while done < wanted:
        done += 1
    if done != wanted:
        PROBE.value[1] = 1


def make_probe(connection: Connection) -> DeviceBuffer:
    probe = DeviceBuffer(connection, (2,), "i4", on_host=True)
    probe.write(_CLEAR)
    return probe


def check_probe(probe: DeviceBuffer) -> None:
    if probe.numpy()[1]:
        probe.write(_CLEAR)
        raise LoopBudgetSpent(
            f"a shader ran more than {ITERATIONS:,} loop iterations in one invocation, where this Mesa stops them; "
            "shorten the loops or split the work"
        )
