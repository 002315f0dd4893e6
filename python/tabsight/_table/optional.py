"""Recognising the objects of optional libraries, at no cost in import time."""

import sys
from operator import attrgetter


def is_instance(data: object, module: str, *classes: str) -> bool:
    """Tell whether `data` is one of `module`'s classes; it cannot be if that is not imported."""
    library = sys.modules.get(module)
    return library is not None and isinstance(data, attrgetter(*classes)(library))
