"""Chooses between `httpx` and its fork `httpx2`, which share an interface but no classes."""

import importlib
import importlib.util
import sys
from types import ModuleType

_NAMES = ["httpx2", "httpx"]


def library_of(kind: type) -> ModuleType | None:
    """The one that has this class or a base of it."""
    packages = (base.__module__.partition(".")[0] for base in kind.__mro__)
    return next((sys.modules[name] for name in packages if name in _NAMES), None)


def default_library() -> ModuleType:
    """That of an SDK which is in use, since each refuses a client of the other."""
    for sdk in ["anthropic", "openai"]:
        client = getattr(sys.modules.get(sdk), "DefaultHttpxClient", object)
        if library := library_of(client):
            return library
    for name in filter(importlib.util.find_spec, _NAMES):
        return importlib.import_module(name)
    raise ModuleNotFoundError("Toolfold's HTTP hook needs httpx or httpx2; install either")
