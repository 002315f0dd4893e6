"""Recognising the objects of optional libraries, at no cost in import time."""

import sys
from importlib import import_module
from operator import attrgetter
from types import ModuleType


def imported(module: str) -> ModuleType | None:
    """Return `module` if the program uses it, waiting for any thread that is still importing it."""
    return import_module(module) if sys.modules.get(module) else None


def is_instance(data: object, module: str, *classes: str) -> bool:
    """Tell whether `data` is one of `module`'s classes; it cannot be if that is not imported."""
    library = imported(module)
    return library is not None and isinstance(data, attrgetter(*classes)(library))
