"""The entry point's code: arithmetic and structured control flow."""

from __future__ import annotations

from collections.abc import Collection

from tileshade.ir.intrinsics import TABLE
from tileshade.ir.nodes import JUMPS, Block, Module, Op, Port, Resource, Variable
from tileshade.ir.types import FLOATS, Type
from tileshade.spirv import numbers
from tileshade.spirv.assembler import Assembler, string
from tileshade.spirv.interface import Interface

_DIRECT = {"construct": "CompositeConstruct", "bitcast": "Bitcast", "select": "Select", "ddx": "DPdx", "ddy": "DPdy"}
_CONTRACTIBLE = {"FAdd", "FSub", "FMul", "FDiv", "FNegate", "Dot"}


def emit(module: Module, texel_buffers: Collection[Resource] = ()) -> bytes:
    """A SPIR-V module whose entry point is `main`. `texel_buffers` are read as uniform texel buffers."""
    asm = Assembler()
    interface = Interface(asm, module, texel_buffers)
    void = asm.shared_type("TypeVoid")
    main = asm.value("Function", void, 0, asm.shared_type("TypeFunction", void), section="function")
    asm.add("function", "Label", asm.new_id())
    _Code(asm, interface).block(module.body)
    asm.add("code", "Return")
    asm.add("code", "FunctionEnd")
    model = numbers.EXECUTION_MODELS[module.stage]
    asm.add("preamble", "EntryPoint", model, main, *string("main"), *interface.ports.values())
    asm.add("names", "Name", main, *string(module.name))
    if module.stage == "kernel":
        asm.add("preamble", "ExecutionMode", main, numbers.MODE_LOCAL_SIZE, *module.workgroup)
    elif module.stage == "fragment":
        asm.add("preamble", "ExecutionMode", main, numbers.MODE_ORIGIN_UPPER_LEFT)
    return asm.to_bytes()


def _conversion(source: Type, target: Type) -> str:
    if source.kind in FLOATS:
        return {"int": "ConvertFToS", "uint": "ConvertFToU"}.get(target.kind, "FConvert")
    if target.kind in FLOATS:
        return "ConvertSToF" if source.kind == "int" else "ConvertUToF"
    return "Bitcast"


class _Code:
    def __init__(self, asm: Assembler, interface: Interface) -> None:
        self._asm = asm
        self._interface = interface
        self._ids: dict[Op | Variable, int] = {}
        self._loops: list[dict[str, int]] = []  # where each kind of jump goes

    def block(self, block: Block) -> None:
        for op in block:
            args = [self._asm.constant(a.type, a.attr) if a.name == "const" else self._ids[a] for a in op.args]
            if op.name == "if":
                self._if(op, args[0])
            elif op.name == "loop":
                self._loop(op)
            elif op.name in JUMPS:
                self._asm.add("code", "Branch", self._loops[-1][op.name])
            elif op.name == "set":
                self._asm.add("code", "Store", self._variable(op.attr), args[0])
            elif isinstance(op.attr, Resource | Port):
                self._ids[op] = self._interface.emit(op, args)
            else:
                self._ids[op] = self._value(op, args)

    def _value(self, op: Op, args: list[int]) -> int:
        asm, type_id = self._asm, self._asm.type(op.type)
        if op.name == "precise":
            return args[0]
        if op.name == "get":
            return asm.value("Load", type_id, self._variable(op.attr))
        if op.name == "extract":
            return asm.value("CompositeExtract", type_id, args[0], op.attr)
        if op.name == "convert":
            return asm.value(_conversion(op.args[0].type, op.type), type_id, *args)
        instruction = _DIRECT.get(op.name) or TABLE[op.name].spirv[op.args[0].type.kind]
        assert isinstance(instruction, str), f"{op.name} was not expanded"
        result = asm.value(instruction, type_id, *args)
        if op.exact and instruction in _CONTRACTIBLE:
            asm.decorate(result, "NoContraction")
        return result

    def _variable(self, variable: Variable) -> int:
        if variable not in self._ids:
            self._ids[variable] = self._asm.variable("Function", self._asm.type(variable.type))
        return self._ids[variable]

    def _labelled(self, label: int, block: Block, following: int) -> None:
        self._asm.add("code", "Label", label)
        self.block(block)
        if not block or block[-1].name not in JUMPS:
            self._asm.add("code", "Branch", following)

    def _if(self, op: Op, condition: int) -> None:
        asm = self._asm
        then, otherwise, merge = asm.new_id(), asm.new_id(), asm.new_id()
        asm.add("code", "SelectionMerge", merge, 0)
        asm.add("code", "BranchConditional", condition, then, otherwise)
        self._labelled(then, op.blocks[0], merge)
        self._labelled(otherwise, op.blocks[1], merge)
        asm.add("code", "Label", merge)

    def _loop(self, op: Op) -> None:
        asm = self._asm
        header, body, again, merge = (asm.new_id() for _ in range(4))
        asm.add("code", "Branch", header)
        asm.add("code", "Label", header)
        asm.add("code", "LoopMerge", merge, again, 0)
        asm.add("code", "Branch", body)
        self._loops.append({"break": merge, "continue": again})
        self._labelled(body, op.blocks[0], again)
        self._loops.pop()
        self._labelled(again, [], header)
        asm.add("code", "Label", merge)
