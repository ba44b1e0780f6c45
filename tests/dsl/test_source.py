"""Where a function's source and the values that it names come from."""

import linecache
import os
import subprocess
import sys
import traceback

import pytest

import tileshade as ts
from tests.dsl.both import check
from tests.support import PRELUDE, ROOT, import_source, python
from tileshade import dsl
from tileshade.dsl import float4


def test_functions_made_in_a_loop_each_keep_their_index(device):
    made = []
    for index in range(3):

        @dsl.function
        def add(v: float4) -> float:
            return v.x + index  # noqa: B023

        made.append(add)
    for number, function in enumerate(made):
        check(device, function, [10], [10 + number])


def test_postponed_annotations_with_types_local_to_a_factory(device, tmp_path):
    source = """
def make(vector):
    @dsl.struct
    class Box:
        inside: vector

    @dsl.function
    def unbox(box: Box) -> vector:
        copy: vector = box.inside
        return copy

    @dsl.function
    def use(v: float4) -> float:
        return unbox(Box(v.wz)).y
    return use
"""
    module = import_source(tmp_path, "from __future__ import annotations\n" + PRELUDE + source)
    check(device, module.make(dsl.float2), [(1, 2, 3, 4)], [3])


def test_the_imported_version_is_compiled_after_the_file_and_constants_change(device, tmp_path):
    source = PRELUDE + "GAINS = [2.0]\n@dsl.function\ndef f(v: float4) -> float:\n    return v.x * GAINS[0]\n"
    module = import_source(tmp_path, source, "edited")
    (tmp_path / "edited.py").write_text("# moved down\n" + source.replace("*", "+"))
    linecache.checkcache()
    module.GAINS[0] = 5.0
    check(device, module.f, [3], [6])


def test_a_factory_never_compiles_an_edit_that_python_has_not_seen(device, tmp_path):
    factory = "def make():\n    @dsl.function\n    def f(v: float4) -> float:\n        return v.x + 1\n    return f\n"
    modules = {
        name: import_source(tmp_path, PRELUDE + factory + tail, name)
        for name, tail in (("used", "make()"), ("unused", ""))
    }
    for name in modules:
        (tmp_path / f"{name}.py").write_text(PRELUDE + factory.replace("+ 1", "+ 100"))
    check(device, modules["used"].make(), [1], [2])
    with pytest.raises(ts.ShaderError, match="has changed since it was imported"):
        modules["unused"].make()


def test_a_notebook_cell(device):
    """IPython compiles each cell under a made-up name, and puts its lines in `linecache`."""
    cell, name = PRELUDE + "@dsl.function\ndef f(v: float4) -> float:\n    return -v.x\n", "<ipython-input-1-abc>"
    linecache.cache[name] = (len(cell), None, cell.splitlines(keepends=True), name)
    namespace = {}
    exec(compile(cell, name, "exec"), namespace)
    check(device, namespace["f"], [3], [-3])


@pytest.mark.any_device
def test_code_without_source_says_what_to_do():
    done = python("-c", f"exec({PRELUDE + '@dsl.function' + chr(10) + 'def f(): pass'!r})")
    assert "cannot read the source of 'f'" in done.stderr
    assert "in a file or a notebook cell" in done.stderr


@pytest.mark.any_device
def test_python_runs_it_at_its_own_file_and_line_with_its_own_names():
    @dsl.function
    def fragile(x: float) -> float:
        doubled = x * 2
        assert doubled < 3
        return doubled

    with pytest.raises(AssertionError) as caught:
        fragile(2)
    frame, _ = list(traceback.walk_tb(caught.tb))[-1]
    assert traceback.extract_tb(caught.tb)[-1].line == "assert doubled < 3"
    assert (frame.f_code.co_filename, frame.f_locals["doubled"]) == (__file__, 4)


@pytest.mark.any_device
def test_pdb_stops_in_a_shader_and_sees_its_variables(tmp_path):
    source = "@dsl.function\ndef f(x: half) -> half:\n    color = half3(x, 1, 2)\n    breakpoint()\n    color.x += 1\n    return color.x\nf(0.5)\n"
    (tmp_path / "stepped.py").write_text(PRELUDE + source)
    env = {**os.environ, "PYTHONPATH": str(ROOT), "PYTHONBREAKPOINT": "pdb.set_trace"}
    commands = "until 10\np color.zyx\nc\n"
    done = subprocess.run(
        [sys.executable, tmp_path / "stepped.py"], input=commands, capture_output=True, text=True, env=env, timeout=60
    )
    assert "-> return color.x" in done.stdout
    assert "half3(2.0, 1.0, 1.5)" in done.stdout
