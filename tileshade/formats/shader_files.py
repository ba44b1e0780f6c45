"""Shaders in Python files."""

from __future__ import annotations

import os
import runpy
import sys
import traceback
from typing import Any

from tileshade.errors import Error, ShaderError, Span
from tileshade.images.files import as_path, read_file
from tileshade.scene.shader import Shader


def run_file(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Runs a file as an import would, with its folder on the path, and gives what it defines."""
    file = as_path(path)
    if file.suffix.lower() != ".py":
        raise Error(f"cannot read {file}: a shader's name must end in .py")
    read_file(file)
    sys.path.insert(0, folder := str(file.resolve().parent))
    try:
        return runpy.run_path(str(file), run_name=file.stem)
    except Error:
        raise
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        if isinstance(error, SyntaxError) and error.text and error.lineno:
            start = len(error.text[: (error.offset or 1) - 1].encode())
            raise ShaderError(
                f"{type(error).__name__}: {error.msg}",
                Span(error.filename or str(file), error.lineno, start, start + 1, error.text),
            ) from error
        raise Error(f"{file}{f':{lines[-1]}' if lines else ''}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(folder)


def load_shader(path: str | os.PathLike[str]) -> Shader:
    """Runs a Python file, and gives the `ts.Shader` that it calls `shader`, or its only one."""
    shaders = {name: value for name, value in run_file(path).items() if isinstance(value, Shader)}
    if "shader" not in shaders and len(set(shaders.values())) != 1:
        raise Error(f"{path} must define one ts.Shader, or name one `shader`; it has {', '.join(shaders) or 'none'}")
    return shaders.get("shader") or shaders.popitem()[1]
