from typing import Any, Literal, TypedDict, type_check_only

import numpy as np
from numpy.typing import NDArray

from tabsight._complexity import ComplexityOptions, HardnessOptions
from tabsight._note import Note
from tabsight._runtime import Runtime
from tabsight._table import Dataset, Level

@type_check_only
class MeasuredOut(TypedDict):
    name: str
    group: str
    meaning: str
    higher_is_harder: bool
    n_rows: int
    values: NDArray[np.float64]
    chance: float | None
    per: Literal["table", "feature", "class pair", "row", "row pair"]
    indices: NDArray[np.int64]
    levels: list[Level | None]

@type_check_only
class ByClassOut(TypedDict):
    name: str
    values: list[float]
    chance: list[float]

@type_check_only
class ComplexityOut(TypedDict):
    task: str
    n_rows: int
    n_columns: int
    classes: list[Level]
    class_sizes: list[int]
    measures: list[MeasuredOut]
    by_class: list[ByClassOut]
    notes: list[Note]

@type_check_only
class HardnessOut(TypedDict):
    rows: NDArray[np.int64]
    scores: dict[str, NDArray[Any]]
    classes: list[Level]
    notes: list[Note]

def complexity(dataset: Dataset, options: ComplexityOptions, runtime: Runtime) -> ComplexityOut: ...
def instance_hardness(
    dataset: Dataset, options: HardnessOptions, runtime: Runtime
) -> HardnessOut: ...
def measure_name(name: str, task: str) -> str: ...
def is_measure_group(name: str) -> bool: ...
def summarize(
    values: NDArray[np.float64], summary: str, bins: int, range: tuple[float, float] | None
) -> list[float]: ...
