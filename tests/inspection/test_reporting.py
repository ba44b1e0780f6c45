from typing import Annotated

import numpy as np
import pytest

import tileshade as ts
from tests.support import Thread, draw, scene_of, sheet, straight_through
from tileshade import dsl
from tileshade.dsl import SV_POSITION, SV_TARGET, float2, float4, half


@dsl.kernel
def chatty(i: Thread, values: dsl.Buffer[float]) -> None:
    if i == 2:
        print(f"value {values[i]:.2f} at {i}", float2(i, -1), half(0.5) * i, i > 1)
    values[i] += 1
    assert values[i] < 100, f"{values[i]} is too much"


@dsl.kernel
def silent(i: Thread, values: dsl.Buffer[float]) -> None:
    values[i] += 1


@dsl.kernel
def flood(i: Thread) -> None:
    print(i)


def test_a_kernel_prints_only_while_debugging(device, capfd):
    values = device.buffer(np.arange(4, dtype="f4") / 3)
    device.run(chatty, values, threads=4, debug=True)
    device.run(chatty, values, threads=4)
    assert capfd.readouterr().out == "test_reporting.py:15: value 0.67 at 2 float2(2.0, -1.0) 1.0 True\n"


def test_a_failed_assertion_is_raised_at_its_line(device):
    with pytest.raises(ts.ShaderError, match=r"(?s)test_reporting.py:17.*2 times in all: 201.0 is too much"):
        device.run(chatty, device.buffer([200.0, 200.0]), threads=2, debug=True)


def test_they_add_no_instructions_when_debugging_is_off():
    def opcodes(kernel):
        words, found = np.frombuffer(ts.to_spirv(kernel), "u4")[5:], []
        while len(words):
            found.append(words[0] & 0xFFFF)
            words = words[words[0] >> 16 :]
        return found

    assert opcodes(chatty) == opcodes(silent)


def test_the_output_is_capped(device, capfd):
    device.run(flood, threads=5000, debug=True)
    *lines, last = capfd.readouterr().out.splitlines()
    assert len(set(lines)) == 1000 and "4,000 more" in last


@dsl.fragment
def talking(position: Annotated[float4, SV_POSITION]) -> Annotated[float4, SV_TARGET]:
    dsl.clip(position.x - 7)
    if position.y < 2:
        print(position.x, position.y)
    return float4(1)


@pytest.mark.parametrize("blend", [None, "alpha"])
def test_each_fragment_that_is_not_discarded_prints_once(blend, capfd):
    scene = scene_of(sheet((1, 1, 1)), ts.Shader(ts.Pass(straight_through, talking, cull="off", blend=blend)))
    np.testing.assert_array_equal(draw(scene, (8, 8), debug=True).color, draw(scene, (8, 8)).color)
    assert sorted(line.split(": ")[1] for line in capfd.readouterr().out.splitlines()) == ["7.5 0.5", "7.5 1.5"]
