from typing import Any, TypeAlias, TypedDict, final

import numpy as np
from numpy.typing import NDArray

from tabsight._clusters.encoders import Probes
from tabsight._clusters.idea import IdeaOptions
from tabsight._clusters.labels import Assignment
from tabsight._clusters.models import Quadratic
from tabsight._clusters.rowwise import CalledModel
from tabsight._clusters.smart import SmartOptions
from tabsight._clusters.stand_in import StandInOptions
from tabsight._note import Note
from tabsight._runtime import Runtime
from tabsight._table import Dataset, Level, Table

MAX_GRID_SIZE: int

_Codes: TypeAlias = NDArray[np.uint32]
_Floats: TypeAlias = NDArray[np.float64]

class _Encoded(TypedDict):
    engine: ClusterEngine | None
    unfinished: list[int]

class _Sample(TypedDict):
    rows: list[int]
    notes: list[Note]

class _Smart(TypedDict):
    clusters: list[int]
    overall: _Floats
    per_cluster: _Floats
    row_moves: NDArray[np.uint16]

class _Scores(TypedDict):
    clusters: list[int]
    overall: float
    per_cluster: list[float]

class _Idea(TypedDict):
    clusters: list[int]
    shares: _Floats
    by_cluster: dict[int, _Floats]
    local_rows: list[int]
    local: NDArray[Any]

class _Grid(TypedDict):
    numbers: list[float]
    rows: list[int] | None

class _Rule(TypedDict):
    text: str
    lines: list[str]
    alternatives: list[str]
    precision: float
    recall: float
    f1: float

class _Described(TypedDict):
    label: Level
    size: int
    rules: list[_Rule]

class _Descriptions(TypedDict):
    clusters: list[_Described]
    notes: list[Note]

class _Segment(TypedDict):
    label: Level
    size: int
    share: float
    typical_row: int

class _Trait(TypedDict):
    column: int
    is_mean: bool
    is_share: bool
    level: Level | None
    overall: float
    inside: list[float]
    effects: list[float]
    stands_out: list[bool]

class _Estimate(TypedDict):
    value: float
    low: float
    high: float

class _Outcome(TypedDict):
    measure: str
    classes: list[Level]
    sizes: list[int]
    estimates: list[list[_Estimate]]
    overall: list[_Estimate]
    p_value: float

class _Separation(TypedDict):
    value: float
    chance: float
    is_clear: bool

class _Profile(TypedDict):
    clusters: list[_Segment]
    traits: list[_Trait]
    outcome: _Outcome | None
    separation: _Separation | None
    notes: list[Note]

class _Explanations(TypedDict):
    clusters: list[int]
    runners_up: list[int]
    margins: list[float]
    contributions: _Floats

class _Change(TypedDict):
    column: int
    source: int
    distance: float

class _Counterfactual(TypedDict):
    cluster: int
    to: int
    changes: list[_Change]
    is_fewest: bool

class _Cover(TypedDict):
    columns: list[int]
    together: float
    alone: float

@final
class ClusterEngine:
    @staticmethod
    def quadratic(
        model: Quadratic, table: Table, soft: bool, noise: int | None, runtime: Runtime
    ) -> ClusterEngine: ...
    @staticmethod
    def encoded(
        model: Quadratic | None,
        probes: Probes,
        table: Table,
        soft: bool,
        noise: int | None,
        runtime: Runtime,
    ) -> _Encoded: ...
    def labels(self) -> _Codes: ...
    def memberships(self, runtime: Runtime) -> _Floats: ...

@final
class StandIn:
    @staticmethod
    def fit(
        table: Table, given: Assignment, options: StandInOptions, runtime: Runtime
    ) -> StandIn: ...
    @staticmethod
    def sample(given: Assignment, seed: int) -> _Sample: ...
    @staticmethod
    def checked_fidelity(given: Assignment, assigned: _Codes) -> float: ...
    def kind(self) -> str: ...
    def fidelity(self) -> float: ...
    def labels(self) -> _Codes: ...
    def notes(self) -> list[Note]: ...
    def engine(self, runtime: Runtime) -> ClusterEngine: ...
    def predict(self, table: Table, origins: _Codes | None, runtime: Runtime) -> _Codes: ...

@final
class SmartTally:
    @staticmethod
    def start(before: Assignment, n_groups: int, options: SmartOptions) -> SmartTally: ...
    def rounds(self) -> list[tuple[int, int]]: ...
    def shuffle(self, repeat: int) -> _Codes: ...
    def record(self, group: int, repeat: int, start: int, answer: NDArray[Any]) -> None: ...
    def finish(self, runtime: Runtime) -> _Smart: ...

@final
class IdeaTally:
    @staticmethod
    def start(before: Assignment, soft: bool, n_points: int, options: IdeaOptions) -> IdeaTally: ...
    def record(self, point: int, start: int, answer: NDArray[Any]) -> None: ...
    def finish(self) -> _Idea: ...

@final
class Choices:
    @staticmethod
    def of(table: Table, runtime: Runtime) -> Choices: ...

def put_columns(
    batch: tuple[NDArray[Any], list[tuple[int, NDArray[Any], NDArray[Any]]]],
) -> None: ...
def largest_memberships(answer: NDArray[Any]) -> _Codes: ...
def probe_rows(table: Table, sizes: list[int], runtime: Runtime) -> list[list[int]]: ...
def check_fitted_to(
    centres: _Floats, spread: float | None, points: _Floats, names: list[str] | None
) -> None: ...
def smart(
    engine: ClusterEngine, groups: list[list[int]], options: SmartOptions, runtime: Runtime
) -> _Smart: ...
def cluster_scores(before: Assignment, after: _Codes, metric: str, average: str) -> _Scores: ...
def cluster_confusion(before: Assignment, after: _Codes) -> _Codes: ...
def idea_grid(table: Table, spacing: str, size: int, runtime: Runtime) -> _Grid: ...
def idea(
    engine: ClusterEngine, axes: list[Table], options: IdeaOptions, runtime: Runtime
) -> _Idea: ...
def describe_clusters(
    dataset: Dataset, n_rules: int, noise: Level | None, seed: int, runtime: Runtime
) -> _Descriptions: ...
def profile_clusters(
    dataset: Dataset,
    outcome: Table | None,
    task: str,
    noise: Level | None,
    seed: int,
    runtime: Runtime,
) -> _Profile: ...
def unclustered_labels(labels: list[Level], noise: Level | None) -> list[int]: ...
def unclustered_note(n_rows: int) -> Note: ...
def noise_note(label: Level, n_rows: int, lacks: str) -> Note: ...
def explain_rows(
    model: ClusterEngine | CalledModel, rows: list[int], seed: int, runtime: Runtime
) -> _Explanations: ...
def counterfactual(
    model: ClusterEngine | CalledModel,
    choices: Choices,
    row: int,
    to: int | None,
    columns: list[int],
    seed: int,
    runtime: Runtime,
) -> _Counterfactual: ...
def covering_columns(
    model: ClusterEngine | CalledModel,
    groups: list[list[int]],
    importances: list[float],
    options: SmartOptions,
    runtime: Runtime,
) -> list[_Cover]: ...
def related_column_sets(table: Table, runtime: Runtime) -> list[list[int]]: ...
