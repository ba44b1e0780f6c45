"""What a module shares with the outside: buffers, textures, inputs and outputs."""

from __future__ import annotations

from collections.abc import Collection

from tileshade.ir.nodes import ATOMICS, Module, Op, Port, Resource
from tileshade.ir.types import FLOAT, INT, INTEGERS, UINT, UINT4
from tileshade.spirv import numbers
from tileshade.spirv.assembler import Assembler

_STORAGE = {"buffer": "StorageBuffer", "uniform": "Uniform", "push": "PushConstant"}
_SAMPLING = {"sample_level": numbers.IMAGE_LOD, "sample_grad": numbers.IMAGE_GRAD}


def descriptors(module: Module) -> list[Resource]:
    """The resources of descriptor set 0. Each one's binding is its index here."""
    return [resource for resource in module.resources() if resource.kind != "push"]


class Interface:
    """Declares a module's global variables, and emits the operations that touch them."""

    def __init__(self, asm: Assembler, module: Module, texel_buffers: Collection[Resource]) -> None:
        self.ports: dict[tuple[str, Port], int] = {}
        self._asm = asm
        self._stage = module.stage
        self._texel_buffers = texel_buffers
        # Arrays in uniform blocks have a stride of 16 bytes, so those are always quads.
        self._quads = module.accessed_by_quad() | {r for r in module.resources() if r.kind == "uniform"}
        written = module.written()
        self._variables = {resource: self._declare(resource, resource in written) for resource in module.resources()}
        for binding, resource in enumerate(descriptors(module)):
            asm.decorate(self._variables[resource], "DescriptorSet", 0)
            asm.decorate(self._variables[resource], "Binding", binding)

    def emit(self, op: Op, args: list[int]) -> int:
        """Emits an operation whose `attr` is a resource or a port. Returns its id, or 0."""
        asm = self._asm
        if op.name == "input":
            return asm.value("Load", asm.type(op.type), self._port("Input", op))
        if op.name == "output":
            asm.add("code", "Store", self._port("Output", op), args[0])
            return 0
        if op.attr.kind == "texture":
            return self._texture(op, args)
        if op.name == "word_count":
            return self._word_count(op.attr)
        if op.attr in self._texel_buffers:
            return self._fetch(op, args[0])
        pointer = self._element(op.attr, args[0], (op.result or op.args[1].type).size == 4)
        if op.name in ATOMICS:
            return self._atomic(op, pointer, args[1])
        if op.name == "load":
            return asm.value("Load", asm.type(op.type), pointer)
        asm.add("code", "Store", pointer, args[1])
        return 0

    def _image_type(self, resource: Resource) -> int:
        texel, dimensions = (FLOAT, numbers.DIM_2D) if resource.kind == "texture" else (UINT, numbers.DIM_BUFFER)
        # Not depth, not arrayed, one sample, read through a sampler, of unknown format.
        return self._asm.shared_type("TypeImage", self._asm.type(texel), dimensions, 0, 0, 0, 1, 0)

    def _declare(self, resource: Resource, written: bool) -> int:
        asm = self._asm
        if resource.kind == "texture":
            sampled = asm.shared_type("TypeSampledImage", self._image_type(resource))
            return asm.variable("UniformConstant", sampled, resource.name)
        if resource in self._texel_buffers:
            asm.require("SampledBuffer")
            return asm.variable("UniformConstant", self._image_type(resource), resource.name)
        element = UINT4 if resource in self._quads else UINT
        if resource.kind == "buffer":
            array = asm.new_type("TypeRuntimeArray", asm.type(element))
        else:
            array = asm.new_type("TypeArray", asm.type(element), asm.uint(-(-resource.words // element.size)))
        asm.decorate(array, "ArrayStride", 4 * element.size)
        block = asm.new_type("TypeStruct", array)
        asm.decorate(block, "Block")
        asm.add("decorations", "MemberDecorate", block, 0, numbers.DECORATIONS["Offset"], 0)
        if resource.kind == "buffer" and not written:
            asm.add("decorations", "MemberDecorate", block, 0, numbers.DECORATIONS["NonWritable"])
        return asm.variable(_STORAGE[resource.kind], block, resource.name)

    def _port(self, storage: str, op: Op) -> int:
        asm, port = self._asm, op.attr
        if (storage, port) not in self.ports:
            type = op.result or op.args[0].type
            variable = self.ports[storage, port] = asm.variable(storage, asm.type(type), port.name)
            if isinstance(port.slot, str):
                asm.decorate(variable, "BuiltIn", numbers.BUILT_INS[port.slot])
            else:
                asm.decorate(variable, "Location", port.slot)
                if self._stage == "fragment" and storage == "Input" and type.kind in INTEGERS:
                    asm.decorate(variable, "Flat")
        return self.ports[storage, port]

    def _indices(self, resource: Resource, address: int, whole_quad: bool) -> list[int]:
        """The element at an address, and then the component, for one word of a quad."""
        asm = self._asm
        if whole_quad or resource not in self._quads:
            return [address]
        return [
            asm.value("ShiftRightLogical", asm.type(UINT), address, asm.uint(2)),
            asm.value("BitwiseAnd", asm.type(UINT), address, asm.uint(3)),
        ]

    def _element(self, resource: Resource, address: int, whole_quad: bool) -> int:
        asm = self._asm
        pointer = asm.pointer(_STORAGE[resource.kind], asm.type(UINT4 if whole_quad else UINT))
        indices = self._indices(resource, address, whole_quad)
        return asm.value("AccessChain", pointer, self._variables[resource], asm.uint(0), *indices)

    def _texel_image(self, resource: Resource) -> int:
        return self._asm.value("Load", self._image_type(resource), self._variables[resource])

    def _fetch(self, op: Op, address: int) -> int:
        asm = self._asm
        element, *component = self._indices(op.attr, address, op.type.size == 4)
        texel = asm.value("ImageFetch", asm.type(UINT4), self._texel_image(op.attr), element)
        if op.type.size == 4:
            return texel
        if component:
            return asm.value("VectorExtractDynamic", asm.type(UINT), texel, *component)
        return asm.value("CompositeExtract", asm.type(UINT), texel, 0)

    def _word_count(self, resource: Resource) -> int:
        asm = self._asm
        if resource in self._texel_buffers:
            asm.require("ImageQuery")
            count = asm.value("ImageQuerySize", asm.type(UINT), self._texel_image(resource))
        else:
            count = asm.value("ArrayLength", asm.type(UINT), self._variables[resource], 0)
        return asm.value("IMul", asm.type(UINT), count, asm.uint(4)) if resource in self._quads else count

    def _atomic(self, op: Op, pointer: int, value: int) -> int:
        asm, action = self._asm, op.name.removeprefix("atomic_").capitalize()
        signed = op.type is INT
        prefix = {"Add": "I", "Min": "S" if signed else "U", "Max": "S" if signed else "U"}.get(action, "")
        order = asm.uint(numbers.SCOPE_DEVICE), asm.uint(numbers.SEMANTICS_RELAXED)
        word = asm.value("Bitcast", asm.type(UINT), value) if signed else value
        before = asm.value(f"Atomic{prefix}{action}", asm.type(UINT), pointer, *order, word)
        return asm.value("Bitcast", asm.type(INT), before) if signed else before

    def _texture(self, op: Op, args: list[int]) -> int:
        asm, image_type = self._asm, self._image_type(op.attr)
        sampled = asm.value("Load", asm.shared_type("TypeSampledImage", image_type), self._variables[op.attr])
        if op.name == "texture_size":
            asm.require("ImageQuery")
            return asm.value("ImageQuerySizeLod", asm.type(op.type), asm.value("Image", image_type, sampled), *args)
        if op.name == "sample":
            return asm.value("ImageSampleImplicitLod", asm.type(op.type), sampled, *args)
        return asm.value("ImageSampleExplicitLod", asm.type(op.type), sampled, args[0], _SAMPLING[op.name], *args[1:])
