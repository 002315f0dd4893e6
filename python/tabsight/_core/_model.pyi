from typing import Literal, TypedDict, final, type_check_only

import numpy as np
from numpy.typing import NDArray

from tabsight._note import Note
from tabsight._runtime import Runtime
from tabsight._table import Dataset, Kind, Level, Table

__all__ = ["RuleModel", "wrap_rule"]

@type_check_only
class FeatureOut(TypedDict):
    name: str
    kind: Kind
    cuts: list[float]
    levels: list[Level]
    spelling: Literal["verbatim", "tidy", "caseless"]
    is_dated_text: bool

@type_check_only
class ConditionOut(TypedDict):
    feature: str
    kind: Kind
    op: Literal["<", ">=", "in", "not in", "is missing", "is not missing"]
    threshold: float | None
    levels: list[Level]
    missing: bool
    quantile: int | None
    text: str

@type_check_only
class RuleOut(TypedDict):
    conditions: list[ConditionOut]
    effect: list[float]
    then: list[float]
    otherwise: list[float]
    support: tuple[int, int]
    points: int | None
    frequency: float | None
    weight: float
    text: str

@type_check_only
class LayoutOut(TypedDict):
    text: str
    heading: str
    header: list[str]
    rows: list[list[str]]
    footer: list[str]
    totals: list[list[str]]

@type_check_only
class ReasonsOut(TypedDict):
    texts: list[str]
    rows: NDArray[np.int64]
    rules: NDArray[np.int64]
    outputs: NDArray[np.int64]
    effects: NDArray[np.float64]

@type_check_only
class IntervalOut(TypedDict):
    value: float
    low: float
    high: float

@type_check_only
class EvaluationOut(TypedDict):
    rule: int
    output: int
    n_in: int
    n_out: int
    rate_in: IntervalOut
    rate_out: IntervalOut
    ratio: IntervalOut

@type_check_only
class BandOut(TypedDict):
    lowest: float
    highest: float
    points: tuple[int, int] | None
    n_rows: int
    predicted: float
    observed: IntervalOut
    times: list[float]
    survival: list[float]

@type_check_only
class ValidationOut(TypedDict):
    metric: Literal["auc", "r2", "deviance_explained", "concordance"]
    score: IntervalOut
    overall: BandOut
    bands: list[BandOut]
    cutoffs: list[dict[str, float]]
    time: float | None
    notes: list[Note]

@final
class RuleModel:
    def __new__(cls, text: str) -> RuleModel: ...
    @property
    def target(self) -> str: ...
    @property
    def task(self) -> Literal["classification", "regression", "rate", "survival"]: ...
    @property
    def classes(self) -> list[Level]: ...
    @property
    def positive(self) -> int | None: ...
    @property
    def clock(self) -> tuple[str, bool] | None: ...
    @property
    def last_event(self) -> float | None: ...
    @property
    def rate_unit(self) -> tuple[float, str]: ...
    @property
    def is_sirus(self) -> bool: ...
    @property
    def aggregation(self) -> Literal["weighted", "average"]: ...
    @property
    def scores_are_log_odds(self) -> bool: ...
    @property
    def features(self) -> list[FeatureOut]: ...
    @property
    def rules(self) -> list[RuleOut]: ...
    @property
    def intercept(self) -> list[float]: ...
    @property
    def mean(self) -> list[float]: ...
    @property
    def unit(self) -> float | None: ...
    @property
    def penalty(self) -> float | None: ...
    @property
    def n_trees(self) -> int: ...
    @property
    def notes(self) -> list[Note]: ...
    @property
    def printed_rules(self) -> list[RuleOut]: ...
    def exported(self) -> tuple[list[float], list[RuleOut]]: ...
    def with_positive(self, positive: Level) -> RuleModel: ...
    def feature_importances(self) -> list[float]: ...
    def layout(self, digits: int, max_rules: int | None) -> LayoutOut: ...
    def points_table(self) -> list[tuple[int, float]]: ...
    def baseline_at(self, time: float) -> float: ...
    def to_json(self, notes: list[Note], metadata: str) -> str: ...
    def to_sql(
        self, dialect: str, names: list[str], output: str, n: int, time: float | None
    ) -> list[str]: ...
    def predict(self, table: Table, runtime: Runtime) -> NDArray[np.float64]: ...
    def predict_survival(
        self, table: Table, times: list[float], runtime: Runtime
    ) -> NDArray[np.float64]: ...
    def classify(self, table: Table, runtime: Runtime) -> NDArray[np.uint32]: ...
    def points(self, table: Table, runtime: Runtime) -> NDArray[np.int32]: ...
    def explain(self, table: Table, runtime: Runtime) -> NDArray[np.float64]: ...
    def reasons(self, table: Table, n: int, runtime: Runtime) -> ReasonsOut: ...
    def evaluate(self, dataset: Dataset, runtime: Runtime) -> list[EvaluationOut]: ...
    def validate(
        self, dataset: Dataset, n_bands: int | None, time: float | None, runtime: Runtime
    ) -> ValidationOut: ...

def wrap_rule(text: str, width: int) -> list[str]: ...
