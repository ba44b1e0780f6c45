"""What lies behind a surface: the picture of every pass that neither blends nor reads these."""

from tileshade import dsl
from tileshade.dsl import float2, float4, half3, int2
from tileshade.dsl.textures import STOCK_IMAGES
from tileshade.shaderlib.spaces import screen_size

_NOTHING = STOCK_IMAGES["black"]
OPAQUE_COLOR: dsl.Global[dsl.Texture2D] = dsl.Global("opaque_color", dsl.Texture2D, default=_NOTHING)
OPAQUE_DEPTH: dsl.Global[dsl.Texture2D[float4]] = dsl.Global("opaque_depth", dsl.Texture2D[float4], default=_NOTHING)


@dsl.function
def screen_uv(position: float4) -> float2:
    """From a fragment's SV_POSITION: (0, 0) at the top left of the frame, and (1, 1) at the bottom right."""
    return position.xy / screen_size()


@dsl.function
def opaque_color(uv: float2) -> half3:
    """Linear, and filtered bilinearly."""
    return OPAQUE_COLOR.value.sample_level(uv, 0).rgb


@dsl.function
def opaque_depth(uv: float2) -> float:
    """The distance along the view axis, or 1e30 where there is only background."""
    depth = OPAQUE_DEPTH.value.fetch(int2(uv * float2(OPAQUE_DEPTH.value.size()))).r
    return depth if depth != 0 else 1e30
