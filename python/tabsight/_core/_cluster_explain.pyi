from typing import Any, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from tabsight._clusters.labels import Assignment
from tabsight._clusters.models import Quadratic, Scaler
from tabsight._note import Note
from tabsight._runtime import Runtime
from tabsight._table import Level, Table

MAX_GRID_SIZE: int

_Codes: TypeAlias = NDArray[np.uint32]
_Floats: TypeAlias = NDArray[np.float64]
_SmartOptions: TypeAlias = tuple[str, str, int, int]
_Smart: TypeAlias = tuple[list[int], _Floats, _Floats, NDArray[np.uint16]]
_IdeaOptions: TypeAlias = tuple[bool, bool, tuple[int, int] | list[int]]
_Idea: TypeAlias = tuple[list[int], _Floats, list[tuple[int, _Floats]], list[int], NDArray[Any]]

@final
class ClusterEngine:
    @staticmethod
    def quadratic(
        model: Quadratic, table: Table, soft: bool, noise: int | None, runtime: Runtime
    ) -> ClusterEngine: ...
    def labels(self) -> _Codes: ...
    def memberships(self, runtime: Runtime) -> _Floats: ...

@final
class StandIn:
    @staticmethod
    def fit(
        table: Table,
        given: Assignment,
        distance: str,
        scalers: list[Scaler],
        seed: int,
        runtime: Runtime,
    ) -> StandIn: ...
    @staticmethod
    def sample(given: Assignment, seed: int) -> tuple[list[int], list[Note]]: ...
    @staticmethod
    def check_fidelity(given: Assignment, assigned: _Codes) -> None: ...
    def labels(self) -> _Codes: ...
    def notes(self) -> list[Note]: ...
    def engine(self, runtime: Runtime) -> ClusterEngine: ...
    def predict(self, table: Table, origins: _Codes | None, runtime: Runtime) -> _Codes: ...

@final
class SmartTally:
    @staticmethod
    def start(before: Assignment, n_groups: int, options: _SmartOptions) -> SmartTally: ...
    def rounds(self) -> list[tuple[int, int]]: ...
    def shuffle(self, repeat: int) -> _Codes: ...
    def record(self, group: int, repeat: int, start: int, answer: NDArray[Any]) -> None: ...
    def finish(self, runtime: Runtime) -> _Smart: ...

@final
class IdeaTally:
    @staticmethod
    def start(
        before: Assignment, soft: bool, n_points: int, options: _IdeaOptions
    ) -> IdeaTally: ...
    def record(self, point: int, start: int, answer: NDArray[Any]) -> None: ...
    def finish(self) -> _Idea: ...

def put_columns(
    batch: tuple[NDArray[Any], list[tuple[int, NDArray[Any], NDArray[Any]]]],
) -> None: ...
def largest_memberships(answer: NDArray[Any]) -> _Codes: ...
def smart(
    engine: ClusterEngine, groups: list[list[int]], options: _SmartOptions, runtime: Runtime
) -> _Smart: ...
def cluster_scores(
    before: Assignment, after: _Codes, metric: str, average: str
) -> tuple[list[int], float, list[float]]: ...
def cluster_confusion(before: Assignment, after: _Codes) -> _Codes: ...
def idea_grid(
    table: Table, spacing: str, size: int, runtime: Runtime
) -> tuple[list[float], list[int] | None]: ...
def idea(
    engine: ClusterEngine, axes: list[Table], options: _IdeaOptions, runtime: Runtime
) -> _Idea: ...
def describe_clusters(
    table: Table,
    labels: Table,
    weights: _Floats | None,
    n_rules: int,
    noise: Level | None,
    seed: int,
    runtime: Runtime,
) -> tuple[list[tuple[Level, int, list[tuple[str, float, float, float]]]], list[str]]: ...
