"""The `tileshade` command."""

from __future__ import annotations

import argparse
import ast
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

import tileshade as ts
from tileshade.ir.half import HALF_MODES
from tileshade.raster.coverage import SAMPLE_OFFSETS
from tileshade.raster.targets import FRAME_OUTPUTS
from tileshade.render.frame import file_kind
from tileshade.tools.compile import VIEWS, compile_file
from tileshade.tools.doctor import doctor


def _size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)(?:[xX](\d+))?", text)
    if not match:
        raise argparse.ArgumentTypeError(f"expected WIDTHxHEIGHT, such as 1280x720, not {text!r}")
    return int(match[1]), int(match[2] or match[1])


def _setting(text: str) -> tuple[str, object]:
    name, _, value = text.partition("=")
    try:
        return name, ast.literal_eval(value.capitalize() if value.lower() in ("true", "false") else value)
    except (ValueError, SyntaxError):
        raise argparse.ArgumentTypeError(f"expected NAME=VALUE, such as textured=True, not {text!r}") from None


def _add_compile(command: argparse.ArgumentParser) -> None:
    command.add_argument("file", type=Path)
    command.add_argument("-o", "--output", type=Path, default=Path(), metavar="FOLDER", help="default: this folder")
    command.add_argument("--half", choices=HALF_MODES, default="float", help="default: %(default)s")
    about = "fix a keyword or a compile-time argument (default: both values of each bool)"
    command.add_argument("--set", type=_setting, action="append", default=[], metavar="NAME=VALUE", help=about)
    command.add_argument("--show", choices=VIEWS, help="print each module in this form too")
    command.set_defaults(run=lambda o: compile_file(o.file, o.output, o.half, dict(o.set), o.show))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tileshade", description="Render with Python shaders on any Vulkan device.")
    parser.add_argument("--version", action="version", version=f"tileshade {ts.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    render = commands.add_parser("render", help="draw a glTF or GLB model")
    render.add_argument("model", type=Path)
    render.add_argument("--root", type=Path, help="the model may refer to files under this folder")
    demo = commands.add_parser("demo", help="draw a built-in scene")
    _add_compile(commands.add_parser("compile", help="write a Python file's shaders and kernels as SPIR-V"))
    check = commands.add_parser("doctor", help="check that this machine can render, and say how to fix it")
    for command, size, name in ((render, "1024x1024", "the model's name"), (demo, "1280x720", "demo")):
        about = f"a .png or .jpg, or a .npz of every output (default: {name}, with .png)"
        command.add_argument("-o", "--output", type=Path, help=about)
        command.add_argument("--size", type=_size, default=size, metavar="WxH", help="default: %(default)s")
        about = "anti-aliasing: samples for each pixel (default: %(default)s)"
        command.add_argument("--samples", type=int, choices=SAMPLE_OFFSETS, default=4, help=about)
    for command, run in ((render, _render), (demo, _demo), (check, lambda options: doctor(options.device))):
        command.add_argument("--device", help='an index, "gpu", "cpu" or part of a name (default: the best)')
        command.set_defaults(run=run)
    return parser


def _draw(scene: ts.Scene, camera: ts.Camera | None, output: Path, options: argparse.Namespace) -> int:
    outputs = FRAME_OUTPUTS if file_kind(output) == ".npz" else ("color",)
    ts.render(scene, camera, options.size, outputs, options.device, options.samples).save(output)
    print(f"wrote {output}")
    return 0


def _render(options: argparse.Namespace) -> int:
    scene = ts.load(options.model, options.root)
    if not any(len(node.mesh.indices) for node in scene.nodes):
        raise ts.Error(f"{options.model} has no triangles, lines or points to draw")
    return _draw(scene, None, options.output or Path(f"{options.model.stem}.png"), options)


def _demo(options: argparse.Namespace) -> int:
    from tileshade.tools.demo import demo_scene

    return _draw(*demo_scene(), options.output or Path("demo.png"), options)


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: print(f"tileshade: warning: {message}", file=sys.stderr)
        try:
            return int(options.run(options))
        except ts.Error as error:
            print(f"tileshade: {error}", file=sys.stderr)
        except MemoryError:
            print("tileshade: the host is out of memory", file=sys.stderr)
        except KeyboardInterrupt:
            return 130
    return 1
