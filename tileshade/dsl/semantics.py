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
    SV_POSITION = auto()
    SV_IS_FRONT_FACE = auto()
    SV_TARGET = auto()
    SV_DISPATCH_THREAD_ID = auto()
    SV_GROUP_ID = auto()
    SV_GROUP_THREAD_ID = auto()
    SV_GROUP_INDEX = auto()

    def __str__(self) -> str:
        return self.name
