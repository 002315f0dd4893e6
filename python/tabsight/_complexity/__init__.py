"""How hard is it: data-complexity measures and instance hardness."""

from tabsight._complexity.entry_points import (
    analyse_complexity,
    analyse_hardness,
    complexity,
    instance_hardness,
)
from tabsight._complexity.hardness import InstanceHardness
from tabsight._complexity.options import ComplexityOptions, HardnessOptions
from tabsight._complexity.result import Complexity
from tabsight._complexity.summaries import summarize

__all__ = [
    "Complexity",
    "ComplexityOptions",
    "HardnessOptions",
    "InstanceHardness",
    "analyse_complexity",
    "analyse_hardness",
    "complexity",
    "instance_hardness",
    "summarize",
]
