"""Materials, textures and samplers."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from tileshade import shaders
from tileshade.formats.gltf.document import Document, Json
from tileshade.images.color import linear
from tileshade.images.files import decode_image
from tileshade.images.sampled import Filter, Wrap
from tileshade.scene.material import Material
from tileshade.scene.texture import Texture

_WRAPS: dict[int, Wrap] = {33071: "clamp", 33648: "mirror", 10497: "repeat"}
_NEAREST, _LINEAR = 9728, 9729


def _maps(material: Json) -> Iterator[tuple[str, Json]]:
    """Each map that a material has, under the name of its property."""
    pbr = material.get("pbrMetallicRoughness", {})
    slots = {
        "base_map": pbr.get("baseColorTexture"),
        "metallic_roughness_map": pbr.get("metallicRoughnessTexture"),
        "normal_map": material.get("normalTexture"),
        "occlusion_map": material.get("occlusionTexture"),
        "emission_map": material.get("emissiveTexture"),
    }
    return ((name, info) for name, info in slots.items() if info)


class Materials:
    """Reads each material, texture and image once."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._materials: dict[tuple[int | None, bool], tuple[Material, int]] = {}
        self._textures: dict[tuple[int, int | None], Texture] = {}

    def get(self, index: int | None, is_unlit: bool) -> tuple[Material, int]:
        """The material, and the set of UVs that its maps use. None is glTF's default material."""
        if (index, is_unlit) not in self._materials:
            source = {} if index is None else self._document.item("materials", index)
            self._materials[index, is_unlit] = self._read(source, is_unlit)
        return self._materials[index, is_unlit]

    def _read(self, material: Json, is_unlit: bool) -> tuple[Material, int]:
        pbr, extensions = material.get("pbrMetallicRoughness", {}), material.get("extensions", {})
        blends = material.get("alphaMode") == "BLEND"
        values: dict[str, Any] = {"color": linear(pbr.get("baseColorFactor", (1, 1, 1, 1)))}
        values |= {"cutout": material.get("alphaMode") == "MASK", "cutoff": material.get("alphaCutoff", 0.5)}
        maps = dict(_maps(material))
        if is_unlit or "KHR_materials_unlit" in extensions:
            shader = shaders.unlit_translucent if blends else shaders.unlit
            maps = {name: info for name, info in maps.items() if name == "base_map"}
        else:
            shader = shaders.standard_translucent if blends else shaders.standard
            strength = extensions.get("KHR_materials_emissive_strength", {}).get("emissiveStrength", 1)
            values |= {
                "metallic": pbr.get("metallicFactor", 1),
                "roughness": pbr.get("roughnessFactor", 1),
                "normal_scale": maps.get("normal_map", {}).get("scale", 1),
                "occlusion_strength": maps.get("occlusion_map", {}).get("strength", 1),
                "emission": linear([float(strength) * factor for factor in material.get("emissiveFactor", (0, 0, 0))]),
            }
        uv_set = next((info.get("texCoord", 0) for info in maps.values()), 0)
        for name, info in maps.items():
            if info.get("texCoord", 0) == uv_set:
                values[name] = self._texture(info["index"])
            else:
                self._document.skipped["maps on a second set of UVs"] = None
                values |= {"emission": (0, 0, 0)} if name == "emission_map" else {}
        return Material(shader.with_state(cull="off") if material.get("doubleSided") else shader, **values), uv_set

    def _texture(self, index: Any) -> Texture | None:
        texture = self._document.item("textures", index)
        if "source" not in texture:  # an extension supplies it, and is reported as one
            return None
        key = texture["source"], texture.get("sampler")
        if key not in self._textures:
            sampler = self._document.item("samplers", texture["sampler"]) if "sampler" in texture else {}
            wrap = _WRAPS.get(sampler.get("wrapS", 0), "repeat"), _WRAPS.get(sampler.get("wrapT", 0), "repeat")
            self._textures[key] = Texture(self._image(texture["source"]), filter=_filter(sampler), wrap=wrap)
        return self._textures[key]

    def _image(self, index: Any) -> NDArray[Any]:
        image = self._document.item("images", index)
        uri = image.get("uri", "")
        data = self._document.read_uri(uri) if uri else bytes(self._document.view(image["bufferView"]))
        return decode_image(data, uri if uri and not uri.startswith("data:") else f"image {index}")


def _filter(sampler: Json) -> Filter:
    has_mips = sampler.get("minFilter") not in (_NEAREST, _LINEAR)
    if sampler.get("magFilter") == _NEAREST:
        return "pixelated" if has_mips else "nearest"
    return "trilinear" if has_mips else "bilinear"
