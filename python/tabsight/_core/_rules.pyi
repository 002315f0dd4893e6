from typing import Any, TypedDict, type_check_only

from tabsight._core._model import RuleModel
from tabsight._core._policy import Estimate
from tabsight._runtime import Runtime
from tabsight._table import Dataset

__all__ = ["fit_rules", "held_out_rules", "refit_rules", "scorecard"]

@type_check_only
class HeldOutOut(TypedDict):
    path: list[Estimate]
    stability: float | None

def fit_rules(dataset: Dataset, options: dict[str, Any], runtime: Runtime) -> RuleModel: ...
def refit_rules(
    dataset: Dataset,
    rules: list[str | tuple[RuleModel, int]],
    options: dict[str, Any],
    runtime: Runtime,
) -> RuleModel: ...
def held_out_rules(
    dataset: Dataset, options: dict[str, Any], n_folds: int, seed: int, runtime: Runtime
) -> HeldOutOut: ...
def scorecard(model: RuleModel, max_points: int) -> RuleModel: ...
