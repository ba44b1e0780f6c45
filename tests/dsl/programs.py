"""Random typed programs, for checking the compiler against Python.

Integers may do anything. Exact floats stay small multiples of 1/4, so no rounding ever decides a
branch. One more float, `noise`, takes inexact arithmetic, and never steers anything.

`python -m tests.dsl.programs 5000` runs that many, and `... 100 200` runs those seeds.
"""

import multiprocessing
import random
import sys
import tempfile
from pathlib import Path

import numpy as np

import tileshade as ts
from tests.support import PRELUDE, import_source
from tileshade.runtime import default_device

INPUTS = 8
OPENING = f"""{PRELUDE}
@dsl.struct
class Inner:
    n: int
    v: float3

@dsl.struct
class State:
    n: int
    u: uint
    x: float
    noise: float
    v: int3
    inner: Inner
    row: Annotated[list[int], 4]

TABLE = [(7 * k * k + k) % 101 - 50 for k in range(24)]

@dsl.function
def tame(x):
    return clamp(floor(x * 4) / 4, -64, 64)

"""
FIELDS = {
    "int": ["s.n", "s.inner.n", "s.v.y"],
    "uint": ["s.u"],
    "float": ["s.x", "s.inner.v.z"],
    "int3": ["s.v"],
    "float3": ["s.inner.v"],
    "bool": [],
}


class Writer:
    def __init__(self, seed, name):
        self.random, self.name, self.helpers, self.count = random.Random(seed), name, [], 0

    def pick(self, *options):
        """Only the chosen option is evaluated."""
        option = self.random.choice(options)
        return option() if callable(option) else option

    def fresh(self):
        self.count += 1
        return f"t{self.count}"

    def expression(self, type, scope, depth=2):
        def e(other=type):
            return self.expression(other, scope, depth - 1)

        pick, number = self.pick, self.random.randint
        if depth <= 0 or self.random.random() < 0.15:
            literal = {
                "int": f"int({number(-9, 9)})", "uint": f"uint({pick(number(0, 9), 0x9E3779B9)})", "float": f"float({number(-20, 20) / 4})",
                "bool": f"(s.n > {number(-9, 9)})", "int3": "int3(1, -2, 3)", "float3": "float3(0.5, -2, 3)",
            }  # fmt: skip
            return pick(literal[type], *FIELDS[type], *(name for name, kind in scope.items() if kind == type))
        common = (lambda: f"({e()} if {e('bool')} else {e()})",)
        integer = (
            lambda: (
                f"({e()} {pick('+', '-', '*', '//', '%', '&', '|', '^', '<<', '>>')} {pick(e, lambda: number(1, 9))})"
            ),
            lambda: f"{pick('min', 'max')}({e()}, {e()})",
            lambda: f"({pick('-', '~')}{e()})",
        )
        floating = (
            lambda: f"tame({e()} {pick('+', '-', '*')} {e()})",
            lambda: f"{pick('abs', 'floor', 'frac', 'ceil', 'sign', 'saturate')}({e()})",
            lambda: f"{pick('min', 'max', 'step')}({e()}, {e()})",
        )
        own = {
            "int": (
                *integer, *integer, lambda: f"int({e(pick('float', 'uint', 'bool'))})", lambda: f"s.row[{e()} % 4 - {pick(0, 4)}]",
                lambda: f"{e('int3')}[{e()} % 3]", lambda: f"TABLE[{e()} % 24]", lambda: f"long[{e()} % 20]",
            ),
            "uint": (*integer, lambda: f"uint({e('int')})", lambda: f"countbits({e()})"),
            "float": (*floating, lambda: f"float({e('int')} % 16)", lambda: f"tame(dot({e('float3')}, {e('float3')}))"),
            "int3": (*integer, lambda: f"int3({e('int')}, {e()}.zx)", lambda: f"select({e()} < {e()}, {e()}, {e('int')})"),
            "float3": (*floating, lambda: f"float3({e()}.yy, {e('float')})", lambda: f"tame(cross({e()}, {e()}))"),
            "bool": (
                lambda: (lambda t: f"({e(t)} {pick('<', '<=', '==', '!=', '>')} {e(t)})")(pick("int", "uint", "float")),
                lambda: f"({e('int')} < {e('int')} <= {e('int')})", lambda: f"({e()} {pick('and', 'or')} {e()})",
                lambda: f"(not {e()})", lambda: f"{pick('any', 'all')}({e('int3')} > {e('int')})", lambda: f"({e('int')} % 2 == 0)",
            ),
        }  # fmt: skip
        return pick(*common, *own[type])

    def block(self, scope, depth, in_loop):
        scope, lines = dict(scope), []
        for _ in range(self.random.randint(1, 2)):
            lines += self.statement(scope, depth, in_loop)
        if self.random.random() < 0.3:
            lines.append(self.pick("return s", *("break", "continue") * 2 * in_loop))
        return [f"    {line}" for line in lines]

    def statement(self, scope, depth, in_loop, compound=False):
        def e(type):
            return self.expression(type, scope)

        def inner(in_loop=in_loop, **names):
            return self.block(scope | names, depth - 1, in_loop)

        pick, name, type = self.pick, self.fresh(), self.random.choice(list(FIELDS))
        variables = [n for n, kind in scope.items() if kind == type and n.startswith("t")]

        def declare(lines):
            scope[name] = type
            return lines

        simple = (
            lambda: declare([f"{name} = {e(type)}"]),
            lambda: [f"{pick(*FIELDS[type], *variables, name)} = {e(type)}"],
            lambda: [f"{pick('s.n', 's.v.z', 's.inner.n')} {pick('+=', '^=', '-=', '*=')} {e('int')}"],
            lambda: [f"s.{pick('row', 'v')}[{e('int')} % 3] {pick('=', '+=')} {e('int')}"],
            lambda: [f"long[{e('int')} % 20] {pick('=', '^=')} {e('int')}"],
            lambda: [f"s.v.{pick('xy', 'zx', 'yz')} = {e('int3')}.zy"],
            lambda: [f"s.n, s.inner.n = s.inner.n + {e('int')}, s.n"],
            lambda: [f"{name} = s.inner", f"s.inner.n = {e('int')}", f"s.n += {name}.n"],
            lambda: [f"{name} = long", f"long[{e('int')} % 20] += 1", f"s.n += {name}[3] - long[3] + sum({name})"],
            lambda: [
                f"s.noise = s.noise * 0.7 + {pick('sin', 'atan', 'cos')}({e('float')} / 21) + sqrt(abs({e('float')})) / 3"
            ],
            lambda: [f"s = {pick(*self.helpers)}(s)"] if self.helpers else ["pass"],
        )
        if depth <= 0 or (self.random.random() < 0.6 and not compound):
            return pick(*simple)
        orelse = ["else:", *inner()] if self.random.random() < 0.35 else []
        return pick(
            lambda: [f"if {e('bool')}:", *inner(), *orelse],
            lambda: [f"if {e('bool')}:", *inner(), f"elif {e('bool')}:", *inner(), *orelse],
            lambda: declare(
                [f"if {e('bool')}:", f"    {name} = {e(type)}", *inner(), "else:", f"    {name} = {e(type)}"]
            ),
            lambda: [
                f"for i{name} in range({e('int')} % 3, {e('int')} % 5, {pick(1, 1, 2, -1)}):",
                *inner(True, **{f"i{name}": "int"}),
                *orelse,
            ],
            lambda: [f"for i{name} in {pick('s.row', '(2, s.n)')}:", *inner(True, **{f"i{name}": "int"}), *orelse],
            lambda: [f"w{name} = 0", f"while w{name} < 3 and {e('bool')}:", f"    w{name} += 1", *inner(True), *orelse],
            lambda: [
                f"match {e('int')} % 4:",
                *(
                    f"    {line}"
                    for line in ("case 0 | 2:", *inner(), f"case 1 if {e('bool')}:", *inner(), "case _:", *inner())
                ),
            ],
        )

    def program(self):
        text = ""
        for name in (*[f"{self.name}_helper"] * (self.random.random() < 0.3), self.name):
            scope, is_main = {}, name == self.name
            body = [line for _ in range(1 + is_main) for line in self.statement(scope, 1 + is_main, False, True)]
            body += self.statement(scope, 0, False)
            if any("long" in line for line in body):
                body = ["long = [s.n + k for k in range(20)]", *body, "s.n += long[s.u % 20]"]
            lines = "".join(f"    {line}\n" for line in (*body, "return s"))
            text += f"@dsl.function\ndef {name}(s: State) -> State:\n{lines}\n"
            self.helpers.append(name)
        return text


def disagreement(device, folder, seed):
    """None if Python and the device agree on a program, and otherwise a report."""
    source = Writer(seed, "program").program()
    kernel = "@dsl.kernel(workgroup=8)\ndef run(i: Annotated[int, SV_DISPATCH_THREAD_ID], states: dsl.Buffer[State]) -> None:\n"
    module = import_source(folder, f"{OPENING}{source}{kernel}    states[i] = program(states[i])\n")
    numbers, states = np.random.default_rng(seed), np.zeros(INPUTS, ts.dsl.dtype(module.State))
    for field in (states["n"], states["v"], states["row"], states["inner"]["n"]):
        field[:] = numbers.integers(-12, 12, field.shape)
    for field in (states["x"], states["inner"]["v"]):
        field[:] = numbers.integers(-40, 40, field.shape) / 4
    states["u"] = numbers.integers(0, 2**32, INPUTS)
    buffer = device.buffer(states)
    device.run(module.run, buffer, threads=INPUTS)
    for i in range(INPUTS):
        module.run(i, states)
    found = buffer.numpy()
    is_close = np.allclose(found["noise"], states["noise"], rtol=1e-5, atol=2e-3)
    found["noise"] = states["noise"]
    return (
        None if is_close and (found == states).all() else f"seed {seed}:\n{source}\nPython:\n{states}\ndevice:\n{found}"
    )


def _try(seed):
    with tempfile.TemporaryDirectory() as scratch:
        return disagreement(default_device(), Path(scratch), seed)


def main(seeds):
    """Programs run in a second process, so that a driver that crashes or hangs is reported too."""
    context, failures = multiprocessing.get_context("spawn"), 0
    pool = context.Pool(1)
    for seed in seeds:
        try:
            report = pool.apply_async(_try, [seed]).get(timeout=20)
        except multiprocessing.TimeoutError:
            report = f"seed {seed}: the driver crashed or hung"
            pool.terminate()
            pool = context.Pool(1)
        except ts.Error as error:
            report = f"seed {seed}: {error}"
        if report:
            failures += 1
            print(report, flush=True)
    pool.terminate()
    print(f"{failures} of {len(seeds)} programs failed on {ts.devices()[0].driver}")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(range(*map(int, sys.argv[1:]))))
