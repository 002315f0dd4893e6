from typing import TypedDict, type_check_only

from tabsight._note import Note
from tabsight._runtime import Runtime
from tabsight._table import Dataset, Level
from tabsight._table.dataset import Task

@type_check_only
class _Overview(TypedDict):
    task: Task
    n_rows: int
    without_strays: list[int] | None
    constant: list[int]
    n_missing: list[int]
    classes: list[Level]
    means: list[float]
    notes: list[Note]

def overview(dataset: Dataset, runtime: Runtime) -> _Overview: ...
