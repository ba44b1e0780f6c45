"""GLSL compute shaders, compiled by glslang."""

from __future__ import annotations

import shutil
import subprocess
import tempfile
from functools import lru_cache
from pathlib import Path

from tileshade.dsl.kernels import PUSH_BYTES, whole_groups_message
from tileshade.errors import Error, ShaderError
from tileshade.ir.nodes import Member
from tileshade.runtime.kernels import KEPT, Binding, Kernel
from tileshade.spirv.reflection import Reflection, reflect

GRID_BINDING = 63
# With `main` renamed, this ends a shader so that exactly `threads` invocations run it.
_TRIMMING = f"""
#undef main
layout(binding = {GRID_BINDING}) uniform tileshade_grid {{ uvec3 tileshade_thread_count; }};
void main() {{ if (all(lessThan(gl_GlobalInvocationID, tileshade_thread_count))) tileshade_main(); }}
"""


def glslang(source: str, stage: str = "comp", *flags: str) -> bytes:
    program = shutil.which("glslangValidator") or shutil.which("glslang")
    if not program:
        raise Error("GLSL needs the program glslangValidator or glslang; on Debian, install glslang-tools")
    with tempfile.TemporaryDirectory() as folder:
        name = f"kernel.{stage}"
        Path(folder, name).write_text(source.removeprefix("\ufeff"), encoding="utf-8")
        command = [program, "--target-env", "vulkan1.1", "--auto-map-bindings", *flags, "-o", "out.spv", name]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise ShaderError(
                f"glslang could not compile this:\n{done.stdout.removeprefix(name).strip() or done.stderr}"
            )
        return Path(folder, "out.spv").read_bytes()


@lru_cache(KEPT)
def compiled_glsl(source: str, is_trimmed: bool) -> tuple[Kernel, tuple[Member, ...]]:
    """The kernel, and its push constants."""
    code = glslang(source + _TRIMMING, "comp", "-Dmain=tileshade_main") if is_trimmed else glslang(source)
    found = reflect(code)
    _check(found, is_trimmed)
    bindings = tuple(Binding.of(number, r, r in found.written) for number, r in found.bindings.items())
    return Kernel("main", found.workgroup, bindings, found.shared_bytes, code), found.push


def _check(found: Reflection, is_trimmed: bool) -> None:
    if is_trimmed and found.has_barrier:
        raise Error(whole_groups_message("main", found.workgroup))
    if any(member.offset + 4 * member.type.size > PUSH_BYTES for member in found.push):
        raise ShaderError(f"push constants take at most {PUSH_BYTES} bytes; put more in a buffer")
