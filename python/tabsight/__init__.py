"""Four questions about a table.

Which columns matter, how hard the problem is, which few rules predict it, and what makes its
clusters.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from tabsight import datasets
from tabsight._core import __version__
from tabsight._runtime import TableWarning

# Which columns matter

# How hard is it
from tabsight._complexity import (
    Complexity,
    InstanceHardness,
    complexity,
    instance_hardness,
    summarize,
)

# Which rules predict it

# What makes these clusters

# Names that need scikit-learn, which is slow to import, and the modules that hold them.
_ON_FIRST_USE: dict[str, str] = {
    # Which columns matter
    #
    # Which rules predict it
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _ON_FIRST_USE:
            raise AttributeError(f"module 'tabsight' has no attribute {name!r}")
        return getattr(import_module(_ON_FIRST_USE[name]), name)

    def __dir__() -> list[str]:
        return list(__all__)


__all__ = [
    "TableWarning",
    "__version__",
    "datasets",
    # Which columns matter
    #
    # How hard is it
    "Complexity",
    "InstanceHardness",
    "complexity",
    "instance_hardness",
    "summarize",
    #
    # Which rules predict it
    #
    # What makes these clusters
]
