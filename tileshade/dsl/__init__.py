"""The shading language. See docs/language.md."""

from tileshade.dsl.buffers import Buffer as Buffer
from tileshade.dsl.functions import fragment as fragment
from tileshade.dsl.functions import function as function
from tileshade.dsl.functions import kernel as kernel
from tileshade.dsl.functions import vertex as vertex
from tileshade.dsl.global_values import Global as Global
from tileshade.dsl.layout import dtype as dtype
from tileshade.dsl.material_properties import color as color
from tileshade.dsl.material_properties import keyword as keyword
from tileshade.dsl.material_properties import properties as properties
from tileshade.dsl.material_properties import slider as slider
from tileshade.dsl.material_properties import texture as texture
from tileshade.dsl.structs import struct as struct
from tileshade.dsl.textures import Texture2D as Texture2D
from tileshade.dsl.types import Static as Static
from tileshade.dsl.vocabulary import *  # noqa: F403

if not __import__("typing").TYPE_CHECKING:  # keeps the submodules out of `import *`
    __all__ = [name for name, value in globals().items() if name[0] != "_" and not hasattr(value, "__file__")]
