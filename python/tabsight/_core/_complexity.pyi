from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabsight._runtime import Runtime
from tabsight._table import Table

def complexity(
    features: Table,
    targets: Table,
    task: str,
    groups: list[str],
    measures: list[str],
    eps: float,
    max_rows: int | str | None,
    seed: int,
    runtime: Runtime,
) -> dict[str, Any]: ...
def instance_hardness(
    features: Table,
    targets: Table,
    task: str,
    n_neighbors: int,
    max_rows: int | str | None,
    seed: int,
    runtime: Runtime,
) -> dict[str, Any]: ...
def measure_name(name: str, task: str) -> str: ...
def summarize(
    values: NDArray[np.float64], summary: str, bins: int, range: tuple[float, float] | None
) -> list[float]: ...
