"""Libraries that only some features need."""

from importlib import import_module
from typing import Any

from tileshade.errors import Error


def optional_library(name: str, purpose: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise Error(f"{purpose} needs another library; run: pip install {name}") from None
