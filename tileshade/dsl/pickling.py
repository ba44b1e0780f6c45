"""Pickles shader functions that another process cannot import, with their source and all that they name."""

from __future__ import annotations

import io
import pickle
import sys
from functools import reduce
from pkgutil import resolve_name
from typing import Any

import cloudpickle  # type: ignore[import-untyped]


def _is_importable(function: Any) -> bool:
    module, path = sys.modules.get(function.__module__), function.__qualname__.split(".")
    return (
        function.__module__ != "__main__"
        and reduce(lambda owner, name: getattr(owner, name, None), path, module) is function
    )


def _library_name(value: Any) -> str | None:
    """The library's own objects, such as `VIEW`, must stay themselves."""
    modules = [(name, vars(module)) for name, module in sys.modules.copy().items() if name.startswith("tileshade.")]
    return next((f"{name}:{key}" for name, scope in modules for key, each in scope.items() if each is value), None)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Takes such functions apart itself, since a struct and its methods refer to each other."""

    kind: type

    def reducer_override(self, value: Any) -> Any:
        if type(value) is self.kind and not vars(value)["recipe"] and not _is_importable(value):
            return (
                object.__new__,
                (self.kind,),
                {name: part for name, part in vars(value).items() if name != "_runnable"},
            )
        if type(value).__module__.startswith("tileshade.") and (name := _library_name(value)):
            return resolve_name, (name,)
        return super().reducer_override(value)


def reduced(function: Any) -> str | tuple[Any, ...]:
    if _is_importable(function):
        return str(function.__qualname__)
    pickler = _Pickler(stream := io.BytesIO())
    pickler.kind = type(function)
    pickler.dump(function)
    return pickle.loads, (stream.getvalue(),)
