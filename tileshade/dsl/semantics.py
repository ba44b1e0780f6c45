"""Semantics: what a stage's inputs and outputs mean. The names are HLSL's."""

from enum import Enum, auto


class Semantic(Enum):
    POSITION = auto()
    NORMAL = auto()
    TANGENT = auto()
    COLOR = auto()
    TEXCOORD0 = auto()
    TEXCOORD1 = auto()
    TEXCOORD2 = auto()
    TEXCOORD3 = auto()
    TEXCOORD4 = auto()
    TEXCOORD5 = auto()
    TEXCOORD6 = auto()
    TEXCOORD7 = auto()
    PSIZE = auto()
    SV_VERTEX_ID = auto()
    SV_INSTANCE_ID = auto()
    SV_PRIMITIVE_ID = auto()
    SV_POSITION = auto()
    SV_IS_FRONT_FACE = auto()
    SV_POINT_COORD = auto()
    SV_DEPTH = auto()
    SV_TARGET = auto()
    SV_TARGET0 = SV_TARGET
    SV_TARGET1 = auto()
    SV_TARGET2 = auto()
    SV_TARGET3 = auto()
    SV_TARGET4 = auto()
    SV_TARGET5 = auto()
    SV_TARGET6 = auto()
    SV_TARGET7 = auto()
    SV_DISPATCH_THREAD_ID = auto()
    SV_GROUP_ID = auto()
    SV_GROUP_THREAD_ID = auto()
    SV_GROUP_INDEX = auto()

    def __str__(self) -> str:
        return self.name


class Interpolation(Enum):
    """How a varying crosses a triangle, where it is not perspective-correct. The values are SPIR-V's names."""

    FLAT = "Flat"
    NOPERSPECTIVE = "NoPerspective"


ATTRIBUTES = [Semantic.POSITION, Semantic.NORMAL, Semantic.TANGENT, Semantic.COLOR]
ATTRIBUTES += [Semantic[f"TEXCOORD{number}"] for number in range(8)]
TARGETS = [Semantic[f"SV_TARGET{number}"] for number in range(8)]
