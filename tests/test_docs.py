"""The examples in the docs run, and the docs name every intrinsic."""

import re
import shutil

import pytest

from tests.support import ROOT, import_source, need
from tileshade import dsl, shaderlib
from tileshade.dsl import vocabulary

PAGES = {path.name: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}


@pytest.mark.parametrize("page", [name for name, text in sorted(PAGES.items()) if "```python" in text])
def test_a_pages_examples_run_in_order(page, tmp_path, monkeypatch):
    need("#version" not in PAGES[page] or shutil.which("glslangValidator"), "glslang")
    source = "\n".join(re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL))
    assert "assert " in source
    monkeypatch.chdir(tmp_path)
    import_source(tmp_path, source)


@pytest.mark.any_device
def test_every_function_is_documented():
    words = set(re.findall(r"\w+", " ".join(PAGES.values())))
    words |= {f"atomic{word}" for word in words}
    functions = [
        name
        for module in (vocabulary, shaderlib)
        for name in module.__all__
        if getattr(getattr(module, name), "is_builtin", False)
    ]
    assert dsl.lerp.__name__ in functions
    assert [name for name in functions if name not in words] == []
