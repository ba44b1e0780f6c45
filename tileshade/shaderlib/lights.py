"""The scene's lights, as shaders see them."""

import numpy as np

from tileshade import dsl
from tileshade.dsl import half3


@dsl.struct
class Light:
    direction: half3  # unit, from the surface toward the light
    color: half3  # linear, times the intensity


@dsl.struct
class Lighting:
    main: Light = Light(half3(0, 0, 1), half3(1, 1, 1))
    ambient: half3 = half3(0, 0, 0)
    additional_count: int = 0


@dsl.struct
class StoredLight:
    direction: dsl.float3
    color: dsl.float3


LIGHTING: dsl.Global[Lighting] = dsl.Global("lighting", Lighting, default=Lighting())
ADDITIONAL_LIGHTS: dsl.Global[dsl.Buffer[StoredLight]] = dsl.Global(
    "additional_lights", dsl.Buffer[StoredLight], default=np.zeros(0, dsl.dtype(StoredLight))
)


@dsl.function
def main_light() -> Light:
    """The brightest directional light. It is black in a scene with none."""
    return LIGHTING.value.main


@dsl.function
def additional_light_count() -> int:
    return LIGHTING.value.additional_count


@dsl.function
def additional_light(index: int) -> Light:
    stored = ADDITIONAL_LIGHTS.value[index]
    return Light(stored.direction, stored.color)


@dsl.function
def ambient_light() -> half3:
    return LIGHTING.value.ambient
