"""The checked options of `complexity` and `instance_hardness`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from tabsight import _options
from tabsight._complexity.summaries import Summary, named_summaries

MaxRows: TypeAlias = int | Literal["auto"] | None


@dataclass
class ComplexityOptions:
    """The options of `complexity` that do not concern reading."""

    measures: Sequence[str] = ()
    summary: Summary | Iterable[Summary] = ("mean", "sd")
    eps: float = 0.15
    max_rows: MaxRows = "auto"
    chance: bool = True
    seed: int = 0

    def __post_init__(self) -> None:
        self.summary = list(named_summaries(self.summary).values())
        self.eps = _options.number("eps", self.eps)
        self.max_rows = _check_max_rows(self.max_rows)
        self.chance = _options.flag("chance", self.chance)


@dataclass
class HardnessOptions:
    """The options of `instance_hardness` that do not concern reading."""

    n_neighbors: int = 5
    max_rows: MaxRows = None
    seed: int = 0

    def __post_init__(self) -> None:
        self.n_neighbors = _options.integer("n_neighbors", self.n_neighbors)
        self.max_rows = _check_max_rows(self.max_rows)


def _check_max_rows(max_rows: MaxRows) -> MaxRows:
    if max_rows is None or max_rows == "auto":
        return max_rows
    return _options.integer("max_rows", max_rows, other='or "auto" or None')
