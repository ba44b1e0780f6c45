"""ShaderLab's render state as a pass's, also where a material's properties set it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tileshade.errors import Error
from tileshade.state import Blend, Stencil

# Each lists its names in the order of the numbers that Unity's enumerations give them.
_COMPARISONS = "always never less equal lequal greater notequal gequal always"
_FACTORS = (
    "zero one dst_color src_color one_minus_dst_color src_alpha one_minus_src_color dst_alpha one_minus_dst_alpha "
    "src_alpha_saturate one_minus_src_alpha"
)
_OPERATIONS = "add subtract reverse_subtract min max"
_ACTIONS = "keep zero replace increment decrement invert increment_wrap decrement_wrap"
_SPELLINGS = {
    "sub": "subtract", "revsub": "reversesubtract", "incrsat": "increment", "decrsat": "decrement",
    "incrwrap": "incrementwrap", "decrwrap": "decrementwrap", "lessequal": "lequal", "greaterequal": "gequal",
    "true": "on", "false": "off",
}  # fmt: skip
_PRESETS = {
    ("one", "zero"): None,
    ("src_alpha", "one_minus_src_alpha"): "alpha",
    ("one", "one_minus_src_alpha"): "premultiplied",
    ("one", "one"): "additive",
    ("dst_color", "zero"): "multiply",
}
_STENCIL = {"comp": "compare", "pass": "passed", "fail": "failed", "zfail": "depth_failed"}
_BYTES = {"ref": "reference", "readmask": "read_mask", "writemask": "write_mask"}
STENCIL_COMMANDS = [*_BYTES, *(name + side for name in _STENCIL for side in ("", "front", "back"))]
COMMANDS = ["cull", "zwrite", "ztest", "blend", "blendop", "colormask", "offset", "alphatomask"]


def _number(word: str) -> float:
    try:
        return float(min(max(float(word), -1e6), 1e6) if word[-1:] in "0123456789." else "")
    except ValueError:
        raise Error(f"expected a number, not {word!r}") from None


def _choice(word: str, choices: str, **others: str) -> Any:
    names, word = choices.split(), _SPELLINGS.get(word.lower(), word.lower())
    known = {name.replace("_", ""): name for name in names} | others
    if (found := (known | {str(number): name for number, name in enumerate(names)}).get(word)) is None:
        raise Error(f"expected one of {', '.join(known)}, not {word!r}")
    return found


def _blend(factors: Sequence[str], operations: Sequence[str]) -> Any:
    """Unless the shader has factors for alpha, alpha stays the share of the pixel that is covered."""
    if len(factors) == 1:
        _choice(factors[0], "off")
        return None
    source, destination, *alpha = [_choice(each, _FACTORS) for each in factors]
    named = [_choice(each, _OPERATIONS) for each in operations]
    if set(named) == {"add"} and (source, destination) in _PRESETS and alpha in ([], [source, destination]):
        return _PRESETS[source, destination]
    covering: Any = ("one", destination) if destination in ("zero", "one_minus_src_alpha") else ("zero", "one")
    first, second = alpha or covering
    return Blend(source, destination, named[0], first, second, named[-1] if alpha else "add")


def _stencil(commands: Mapping[str, Sequence[str]], side: str) -> Stencil | None:
    settings: dict[str, Any] = {
        _BYTES[name]: int(_number(commands[name][0])) & 255 for name in _BYTES if name in commands
    }
    for name, field in _STENCIL.items():
        if words := commands.get(name + side) or commands.get(name):
            settings[field] = _choice(words[0], _COMPARISONS if name == "comp" else _ACTIONS)
    stencil = Stencil(**settings)
    return None if stencil.compare == "always" and stencil.passed == stencil.depth_failed == "keep" else stencil


def _channels(word: str) -> str:
    if word.isdecimal():
        return "".join(letter for bit, letter in zip((8, 4, 2, 1), "rgba", strict=True) if int(_number(word)) & bit)
    if set(word.lower()) - set("rgba"):
        raise Error(f"expected 0, or some of the letters RGBA, not {word!r}")
    return "".join(letter for letter in "rgba" if letter in word.lower())


def pass_state(commands: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """From each command in lower case, with its words."""
    first = {name: words[0] for name, words in commands.items()}
    front, back = _stencil(commands, "front"), _stencil(commands, "back")
    return {
        "cull": _choice(first.get("cull", "back"), "off front back", on="back"),
        "depth_test": _choice(first.get("ztest", "lequal"), _COMPARISONS, off="always", on="lequal", disabled="always"),
        "depth_write": _choice(first.get("zwrite", "on"), "off on") == "on",
        "blend": _blend(commands.get("blend", ["off"]), commands.get("blendop", ["add"])),
        "depth_offset": tuple(map(_number, commands.get("offset", "00"))),
        "color_mask": _channels(first.get("colormask", "rgba")),
        "stencil": front,
        "back_stencil": None if back == front else back or Stencil(),
        "alpha_to_coverage": _choice(first.get("alphatomask", "off"), "off on") == "on",
    }


@dataclass(frozen=True)
class Controls:
    """A pass's `controls`: ShaderLab commands, such as "Cull [_Cull]", whose brackets name keywords."""

    commands: tuple[str, ...]

    def __call__(self, keywords: Mapping[str, Any]) -> dict[str, Any]:
        words = [[str(int(keywords[w[1:-1]])) if w[0] == "[" else w for w in each.split()] for each in self.commands]
        try:
            return pass_state({name.lower(): rest for name, *rest in words})
        except Error as error:
            raise Error(f"in the state {', '.join(self.commands)}, {error}") from None
