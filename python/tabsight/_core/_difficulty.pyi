from typing import Literal, Self, TypeAlias, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from tabsight._core._policy import Score
from tabsight._note import Note
from tabsight._runtime import Runtime
from tabsight._table import Dataset, Level

_Floats: TypeAlias = NDArray[np.float64]
_Rows: TypeAlias = NDArray[np.int64]

MAX_MODEL_LEVELS: int

@type_check_only
class _Split(TypedDict):
    train: _Rows
    weights: _Floats | None
    test: _Rows
    columns: list[int]
    is_nominal: list[bool]

@type_check_only
class _Outcome(TypedDict):
    values: _Floats
    times: _Floats | None
    classes: list[Level]
    weights: _Floats | None
    groups: NDArray[np.uint32] | None

@type_check_only
class _HeldOutRules(TypedDict):
    predicted: _Floats
    stability: float | None

@type_check_only
class _Drift(TypedDict):
    column: str
    distance: float
    p_value: float

@type_check_only
class _Shift(TypedDict):
    copies: list[tuple[int, int]]
    in_groups: list[tuple[int, int]]
    drift: list[_Drift]

@type_check_only
class _Suspects(TypedDict):
    scores: _Floats
    suggested: _Floats
    copy_of: _Rows
    has_conflict: NDArray[np.bool_]
    n_coinciding: int
    n_wrong: float

@final
class Problem:
    def __new__(
        cls, dataset: Dataset, max_rows: int, test_start: int | None, seed: int, runtime: Runtime
    ) -> Self: ...
    @property
    def task(self) -> Literal["classification", "regression", "rate", "survival"]: ...
    @property
    def n_train(self) -> int: ...
    @property
    def n_folds(self) -> int: ...
    @property
    def shape(self) -> tuple[int, int]: ...
    @property
    def notes(self) -> list[Note]: ...
    def training_size(self, share: float) -> int: ...
    def strongest_columns(self, count: int, runtime: Runtime) -> list[str]: ...
    def input_rows(self) -> _Rows: ...
    def outcome(self) -> _Outcome: ...
    def exposure(self, hazards: _Floats) -> _Floats | None: ...
    def splits(self, share: float, runtime: Runtime) -> list[_Split]: ...
    def matrix(self, rows: _Rows, columns: list[int]) -> _Floats: ...
    def linear(self, share: float, runtime: Runtime) -> _Floats: ...
    def rules(self, share: float, runtime: Runtime) -> _HeldOutRules: ...
    def score(
        self,
        predicted: _Floats,
        rows: Literal["folds", "test", "new_test"],
        n_folds: int | None = None,
    ) -> Score | None: ...
    def shift(self, runtime: Runtime) -> _Shift: ...
    def suspects(self, predictions: list[_Floats]) -> _Suspects: ...

def choose_settings(losses: _Floats) -> list[int]: ...
