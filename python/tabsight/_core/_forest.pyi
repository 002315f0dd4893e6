from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabsight._core._model import RuleModel
from tabsight._runtime import Runtime
from tabsight._table import Table

def fit_rules(
    features: Table,
    target: Table,
    weights: NDArray[np.float64] | None,
    options: dict[str, Any],
    runtime: Runtime,
) -> RuleModel: ...
def cross_validate_rules(
    features: Table,
    target: Table,
    weights: NDArray[np.float64] | None,
    options: dict[str, Any],
    folds: tuple[int, int, NDArray[np.uint32] | None] | list[tuple[Any, Any]],
    runtime: Runtime,
) -> tuple[RuleModel, float, float, int, list[list[float]]]: ...
def assign_folds(
    n_rows: int,
    n_folds: int,
    seed: int,
    strata: NDArray[np.uint32] | None = None,
    groups: NDArray[np.uint32] | None = None,
) -> NDArray[np.uint32]: ...
