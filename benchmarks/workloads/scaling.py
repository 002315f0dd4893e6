"""tabsight beside itself: two threads against one, and dataframes against the array."""

from collections.abc import Callable
from functools import partial
from typing import Any

import tabsight as ts
from benchmarks import inputs
from benchmarks.shapes import as_frame
from benchmarks.workload import Peer, Workload
from benchmarks.workloads.clusters import idea, smart
from benchmarks.workloads.ranking import TALL, WIDE, matrix

Call = Callable[..., object]


def peng(shape: tuple[int, int], convert: Callable[[Any], Any] = lambda X: X) -> Call:
    X, y = inputs.classification(*shape)
    return partial(ts.rank_features, convert(X), y, method="peng", k=50, bins=10)


def sirus() -> Call:
    X, y = inputs.classification(100_000, 20)
    return lambda n_jobs: ts.SirusClassifier(n_trees=1000, n_jobs=n_jobs).fit(X, y)


LARGE: dict[str, Callable[[], Call]] = {
    "peng-tall": partial(peng, TALL),
    "peng-wide": partial(peng, WIDE),
    "matrix": matrix,
    "complexity": lambda: partial(ts.complexity, *inputs.classification(10_000, 20)),
    "sirus": sirus,
    "smart-kmeans": partial(smart, "kmeans"),
    "smart-mixture": partial(smart, "mixture"),
    "idea": idea,
}
LIBRARIES: dict[str, Callable[[Any], Any]] = {
    "pandas": lambda X: as_frame(X).to_pandas(),
    "polars": as_frame,
    "pyarrow": lambda X: as_frame(X).to_arrow(),
}


def on_threads(name: str, n_jobs: int) -> Call:
    return partial(LARGE[name](), n_jobs=n_jobs)


ARRAYS = {shape: Peer("the array", partial(peng, shape)) for shape in (TALL, WIDE)}
WORKLOADS = [
    *(
        Workload(
            f"threads/{name}",
            f"{name} on two threads",
            partial(on_threads, name, 2),
            Peer("one thread", partial(on_threads, name, 1)),
            floor=1.7,
        )
        for name in LARGE
    ),
    *(
        Workload(
            f"frames/{library}-{name}",
            f"peng from {library}, {shape[0]:,} × {shape[1]:,}",
            partial(peng, shape, convert),
            ARRAYS[shape],
            floor=1 / 1.5,
        )
        for name, shape in (("tall", TALL), ("wide", WIDE))
        for library, convert in LIBRARIES.items()
    ),
]
