"""Baking: what lies and what falls on an object, in the space of its second set of UVs."""

import copy
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from tileshade import dsl, shaderlib
from tileshade.dsl import NORMAL, POSITION, SV_POSITION, SV_TARGET, TEXCOORD1, float2, float3, float4
from tileshade.dsl.semantics import ATTRIBUTES
from tileshade.errors import Error
from tileshade.images.color import linear
from tileshade.raster.targets import Output
from tileshade.render.composer import Composer, Shot
from tileshade.render.light_records import SurfacePatch
from tileshade.render.selection import Selection
from tileshade.runtime import Device, default_device
from tileshade.scene import checks
from tileshade.scene.camera import Camera
from tileshade.scene.lights import Light
from tileshade.scene.material import Material
from tileshade.scene.mesh import Mesh
from tileshade.scene.nodes import Instances, Node
from tileshade.scene.passes import Pass
from tileshade.scene.scene import Scene
from tileshade.scene.shader import Shader
from tileshade.scene.texture import Texture

_PROBE_SIDE = 64  # a mesh's emission is read at this many points, squared
_PATCHES_AT_ONCE, _PATCH_SHADOW_RESOLUTION = 32, 256
_BORDER = 4  # texels


@dsl.struct
class Unwrapped:
    clip: Annotated[float4, SV_POSITION]
    position: float3
    normal: float3


@dsl.vertex
def unwrap(
    position: Annotated[float3, POSITION], normal: Annotated[float3, NORMAL], uv: Annotated[float2, TEXCOORD1]
) -> Unwrapped:
    world = shaderlib.object_to_world(position), shaderlib.object_to_world_normal(normal)
    return Unwrapped(shaderlib.lightmap_to_clip(uv), *world)


@dsl.fragment
def irradiance(v: Unwrapped) -> Annotated[float4, SV_TARGET]:
    white = shaderlib.Surface(normal=dsl.normalize(v.normal))
    direct = shaderlib.direct_lighting(_LAMBERT, white, white.normal, v.position, white.normal)
    return float4(direct + shaderlib.ambient_light(white.normal), 1)


_LAMBERT = shaderlib.LIGHTING_MODELS["lambert"][0]
_IRRADIANCE = Shader(Pass(unwrap, irradiance, cull="off"))


def _composer(device: Device | str | int | None) -> Composer:
    return Composer(device if isinstance(device, Device) else default_device(device), True, "float")


def _unwrapped(composer: Composer, scene: Scene, size: int, selection: Selection, targets: int) -> list[NDArray[Any]]:
    low, high = scene.bounds
    radius, middle = float(np.linalg.norm(high - low)) or 1.0, (low + high) / 2
    everything = Camera.orthographic(middle + np.array([0, 0, radius]), middle, height=radius, near=0, far=2 * radius)
    arrays = {Output("float4", target): np.empty((size, size, 4), np.float32) for target in range(targets)}
    composer.paint(Shot(scene, everything, 0.0, (size, size), 1, selection), arrays)
    return list(arrays.values())


def _checked(scene: Scene, node: Node, size: int) -> int:
    if checks.instance(node, Node, "what is baked") not in checks.instance(scene, Scene, "scene").nodes:
        raise Error("that node is not in this scene")
    if not node.mesh.provides(TEXCOORD1):
        raise Error("baking needs a second set of UVs: give the mesh attributes={dsl.TEXCOORD1: uvs}")
    return checks.whole(size, "size", 1, checks.LARGEST_SIDE)


def meta_maps(
    scene: Scene, node: Node, size: int = 256, device: Device | str | int | None = None
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Its albedo and emission, from its meta pass: linear, (size, size, 4), with alpha 0 where it has no texel."""
    size, selection = _checked(scene, node, size), Selection("meta", only=node.rows)
    albedo, emission = _unwrapped(_composer(device), _lit_by(scene, []), size, selection, 2)
    return albedo, emission


def _lit_by(scene: Scene, lights: list[Light], **settings: Any) -> Scene:
    lit = copy.copy(scene)
    for name, value in {
        "lights": lights,
        "effects": None,
        "pixel_light_count": None,
        "shadow_distance": None,
        **settings,
    }.items():
        setattr(lit, name, value)
    return lit


def _probe(composer: Composer, mesh: Mesh, material: Material) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Points spread evenly over a mesh: their positions, their shares of its area as vectors, and their emission."""
    count, corners = _PROBE_SIDE**2, np.nan_to_num(mesh.positions[mesh.indices]).astype(float)
    areas = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]) / 2
    sizes, steps = np.linalg.norm(areas, axis=1), (np.arange(count) + 0.5) / count
    ends = np.cumsum(sizes)
    rows = np.searchsorted(ends, steps * ends[-1])
    size = np.maximum(sizes[rows], 1e-300)
    outward, across = (
        np.sqrt(np.clip(1 - (ends[rows] - steps * ends[-1]) / size, 0, 1)),
        np.arange(count) * 0.6180339887 % 1,
    )
    weights = np.column_stack([1 - outward, outward * (1 - across), outward * across])[..., None]

    def at_points(values: NDArray[Any]) -> NDArray[Any]:
        own = values[mesh.indices[rows]]
        return np.asarray((own * weights).sum(1) if values.dtype.kind == "f" else own[:, 0])

    names = dict(zip(ATTRIBUTES, ("positions", "normals", "tangents", "colors", "uvs"), strict=False))
    arrays = {name: at_points(mesh.attribute(key)) for key, name in names.items() if mesh.provides(key)}
    pixels = np.column_stack(np.divmod(np.arange(count), _PROBE_SIDE)[::-1])
    custom = {key: at_points(values) for key, values in mesh.attributes.items()} | {
        TEXCOORD1: (pixels + 0.5) / _PROBE_SIDE
    }
    scene = Scene()
    node = scene.add(Mesh.points(attributes=custom, **arrays), material)
    emission = _unwrapped(composer, scene, _PROBE_SIDE, Selection("meta", only=node.rows), 2)[1].reshape(-1, 4)[:, :3]
    return arrays["positions"], areas[rows] * (ends[-1] / count / size[:, None]), emission


def _patches(composer: Composer, nodes: tuple[Instances, ...], count: int, lift: float) -> list[Light]:
    """Lights that stand in for the glowing surfaces, each with an equal share of their power."""
    probes: dict[tuple[Mesh, Material], Any] = {}
    found = []
    for node in (node for node in nodes if node.mesh.triangle_count):
        if (key := (node.mesh, node.material)) not in probes:
            probes[key] = _probe(composer, *key)
        positions, areas, emission = (values[probes[key][2].max(1) > 0] for values in probes[key])
        for transform in node.transforms if len(positions) else ():
            cofactors = np.cross(np.roll(transform[:3, :3], -1, 0), np.roll(transform[:3, :3], -2, 0))
            normals = areas @ cofactors.T * np.sign(np.linalg.det(transform))
            power = emission * np.linalg.norm(normals, axis=1, keepdims=True) / np.pi
            found.append(np.hstack([positions @ transform[:3, :3].T + transform[:3, 3], normals, power]))
    positions, normals, power = np.hsplit(np.concatenate([np.zeros((0, 9)), *found]), 3)
    if not power.any():
        return []
    ends, lights = np.cumsum(power.sum(1)), list[Light]()
    for row in np.searchsorted(ends, (np.arange(count) + 0.5) / count * ends[-1]):
        direction, color = checks.unit(normals[row], "a normal"), linear(power[row] / power[row].sum())
        where = positions[row] + direction * lift
        lights.append(SurfacePatch(where, color, ends[-1] / count, shadows=True, direction=direction, angles=(0, 180)))
    return lights


def _spread_outward(light: NDArray[Any], is_covered: NDArray[Any]) -> NDArray[Any]:
    """Fills the texels around each island with their neighbours' mean, so that filtering finds no dark seams."""
    texels, (height, width) = (
        np.dstack([light, np.ones(is_covered.shape, np.float32)]) * is_covered[..., None],
        is_covered.shape,
    )
    for _ in range(_BORDER):
        padded = np.pad(texels, ((1, 1), (1, 1), (0, 0)))
        around = np.sum([padded[y : y + height, x : x + width] for y in range(3) for x in range(3)], 0)
        texels = np.where(texels[..., 3:] > 0, texels, around / np.maximum(around[..., 3:], 1))
    return np.asarray(texels[..., :3])


def bake_lightmap(
    scene: Scene, node: Node, size: int = 256, emission_samples: int = 64, device: Device | str | int | None = None
) -> Texture:
    """The light that falls on an object from the `baked` lights, from glowing surfaces, and from all around."""
    size, composer = _checked(scene, node, size), _composer(device)
    scene.check()
    selection = Selection(replacement=_IRRADIANCE, only=node.rows)
    (total,) = _unwrapped(
        composer, _lit_by(scene, [light for light in scene.lights if light.baked]), size, selection, 1
    )
    count, lift = (
        checks.whole(emission_samples, "emission_samples", 0, 1 << 16),
        1e-4 * float(np.ptp(scene.bounds, axis=0).max()),
    )
    patches = _patches(composer, scene.nodes, count, lift) if count else []
    for start in range(0, len(patches), _PATCHES_AT_ONCE):
        dark = {"ambient": (0, 0, 0), "environment": None, "shadow_resolution": _PATCH_SHADOW_RESOLUTION}
        total[..., :3] += _unwrapped(
            composer, _lit_by(scene, patches[start : start + _PATCHES_AT_ONCE], **dark), size, selection, 1
        )[0][..., :3]
    return Texture(_spread_outward(total[..., :3], total[..., 3] > 0), filter="bilinear", wrap="clamp")
