from typing import Any, TypedDict, type_check_only

import numpy as np
from numpy.typing import NDArray

from tabsight._core._model import RuleModel
from tabsight._note import Note
from tabsight._rules.cross_validation import Fold, RandomFolds
from tabsight._runtime import Runtime
from tabsight._table import Dataset

@type_check_only
class CrossValidationOut(TypedDict):
    best: RuleModel
    p0_pred: float
    p0_stab: float
    points: list[dict[str, float]]
    notes: list[Note]

def fit_sirus(dataset: Dataset, options: dict[str, Any], runtime: Runtime) -> RuleModel: ...
def cross_validate_sirus(
    dataset: Dataset, options: dict[str, Any], folds: RandomFolds | list[Fold], runtime: Runtime
) -> CrossValidationOut: ...
def assign_folds(
    n_rows: int,
    n_folds: int,
    seed: int,
    strata: NDArray[np.uint32] | None = None,
    groups: NDArray[np.uint32] | None = None,
) -> NDArray[np.uint32]: ...
