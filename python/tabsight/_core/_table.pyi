from typing import Any, Literal, TypedDict, type_check_only

import numpy as np
from numpy.typing import NDArray

from tabsight._note import Note
from tabsight._runtime import Runtime
from tabsight._table import Factor, Kind, Level, Table

@type_check_only
class _Reading(TypedDict):
    kind: Kind
    values: NDArray[Any]
    levels: list[Level]

@type_check_only
class _TaskChoice(TypedDict):
    task: Literal["classification", "regression"]
    notes: list[Note]

def choose_task(distinct: Table, counts: list[int]) -> _TaskChoice: ...
def encode_text(frame: Any, index: int, name: str) -> tuple[NDArray[np.uint32], list[Level]]: ...
def may_be_date(text: str) -> bool: ...
def may_hold_dates(frame: Any) -> list[int]: ...
def read_factor(factor: Factor, as_labels: bool) -> _Reading: ...
def unknown_column(name: str, known: list[str]) -> str: ...
def check_contents(table: Table, fitted: Table, runtime: Runtime) -> None: ...
def stratum_sizes(counts: list[int], size: int, floor: int) -> list[int]: ...
