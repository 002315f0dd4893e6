"""Time every public call on each dataframe library, untidy shape and size, and through the crates.

Each figure after the first is a multiple of the same call's time on a clean array of that size.
"""

import argparse
import io
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import tabsight as ts
from benchmarks.measure import best_time
from benchmarks.shapes import LIBRARIES, SHAPES, Case, clean

SIZES = {
    "small": (150, 20),
    "medium": (10_000, 20),
    "large": (1_000_000, 20),
    "wide": (500, 20_000),
}
EVERY_SIZE = frozenset(SIZES)
NOT_WIDE, NOT_HUGE = EVERY_SIZE - {"wide"}, EVERY_SIZE - {"wide", "large"}
TARGETS = frozenset({"26 classes", "rare class"})
NUMBERS = frozenset({"float32", "ties"})
COLUMNS = NUMBERS | {"gaps", "text", "200 levels"}
# Calls that take longer than this on the clean array are timed on nothing else in Python.
SLOW_SECONDS = 5
Timed = Callable[[], object]


@dataclass(frozen=True)
class Call:
    """`prepare` does the untimed work; `shapes` are those that the call takes and could notice."""

    prepare: Callable[[Case], Timed]
    shapes: frozenset[str] = COLUMNS | TARGETS
    sizes: frozenset[str] = EVERY_SIZE


def weighted(function: Any, target: str | None, sizes: Any = EVERY_SIZE, **options: Any) -> Call:
    def prepare(case: Case) -> Timed:
        y = [] if target is None else [getattr(case, target)]
        return partial(function, case.X, *y, sample_weight=case.weights, **options)

    return Call(prepare, COLUMNS | {"weights"} | (TARGETS if target == "labels" else set()), sizes)


def fit_rules(X: Any, y: Any, sample_weight: Any = None, **options: Any) -> Any:
    estimator = ts.SirusRegressor if y.dtype.kind == "f" else ts.SirusClassifier
    return estimator(n_trees=2000, **options).fit(X, y, sample_weight)


def with_rules(method: str) -> Call:
    return Call(
        lambda c: partial(getattr(fit_rules(c.X, c.labels), method), c.X), COLUMNS, NOT_WIDE
    )


def on_centres(explain: Any, *arguments: Any, sizes: Any = EVERY_SIZE, **options: Any) -> Call:
    bind = ts.ClusterPredictor.from_centers
    return Call(
        lambda c: lambda: explain(bind(c.numbers[:8], c.X, **options), *arguments), NUMBERS, sizes
    )


def kraskov(case: Case) -> Timed:
    first = case.X.iloc[:, 0] if hasattr(case.X, "iloc") else case.X[:, 0]
    return partial(ts.mutual_information, first, case.values, n_neighbors=3)


def own_predict(case: Case) -> Timed:
    directions = case.numbers[:8].T
    return partial(ts.smart, lambda X: (np.asarray(X) @ directions).argmax(axis=1), case.X)


def stand_in(case: Case) -> Timed:
    return lambda: ts.smart(ts.ClusterPredictor.from_labels(case.numbers[:, 0] > 0, case.X))


def plot(analyse: Callable[[Case], Any]) -> Call:
    def prepare(case: Case) -> Timed:
        result = analyse(case)

        def draw() -> None:
            result.plot().figure.savefig(io.BytesIO(), format="png")

        draw()  # loads matplotlib and its fonts
        return draw

    return Call(prepare, frozenset({"26 classes"}), NOT_HUGE)


CALLS = {
    "rank_features": weighted(ts.rank_features, "labels"),
    "rank_features, jmi": weighted(ts.rank_features, "labels", method="jmi"),
    "rank_features, backward": weighted(ts.rank_features, "labels", NOT_WIDE, direction="backward"),
    "rank_features, k=auto": weighted(ts.rank_features, "labels", k="auto"),
    "score_matrix": Call(lambda c: lambda: ts.rank_features(c.X, c.labels, k=20).score_matrix()),
    "selector": Call(lambda c: partial(ts.MutualInfoSelector().fit_transform, c.X, c.labels)),
    "discretize": weighted(ts.discretize, None),
    "discretize, kmeans": weighted(ts.discretize, None, bins="kmeans"),
    "entropy": weighted(ts.entropy, None),
    "mutual_information": weighted(ts.mutual_information, "labels"),
    "mutual_information, Kraskov": Call(kraskov, NUMBERS | {"text", "200 levels"}, NOT_WIDE),
    "information matrix": weighted(ts.mutual_information_matrix, None, NOT_WIDE),
    "complexity": Call(lambda c: partial(ts.complexity, c.X, c.labels)),
    "complexity, regression": Call(lambda c: partial(ts.complexity, c.X, c.values), COLUMNS),
    "difficulty": weighted(ts.difficulty, "labels"),
    "suspect_rows": weighted(ts.suspect_rows, "values"),
    "instance_hardness": Call(
        lambda c: partial(ts.instance_hardness, c.X, c.labels, max_rows="auto")
    ),
    "SIRUS": weighted(fit_rules, "labels"),
    "SIRUS, regression": weighted(fit_rules, "values"),
    "SIRUS, depth 3": weighted(fit_rules, "labels", max_depth=3),
    "sirus_cv": weighted(ts.sirus_cv, "labels", NOT_HUGE, n_repeats=1, n_trees=500),
    "predict_proba": with_rules("predict_proba"),
    "explain": with_rules("explain"),
    "smart": on_centres(ts.smart),
    "idea, fuzzy": on_centres(ts.idea, "x0", fuzziness=2),
    "idea, two features": on_centres(ts.idea, ["x0", "x1"]),
    "smart, stand-in": Call(stand_in, COLUMNS, NOT_HUGE),
    "smart, own predict": Call(own_predict, NUMBERS, NOT_WIDE),
    "profile_clusters": weighted(ts.profile_clusters, "labels"),
    "smart, related": on_centres(partial(ts.smart, features="related"), sizes=NOT_WIDE),
    "explain a cluster's rows": on_centres(ts.ClusterPredictor.explain, range(100)),
    "counterfactual": on_centres(ts.ClusterPredictor.counterfactual, 0),
    "describe_clusters": Call(lambda c: partial(ts.describe_clusters, c.X, c.labels)),
    "plot, ranking": plot(lambda c: ts.rank_features(c.X, c.labels)),
    "plot, hardness": plot(lambda c: ts.instance_hardness(c.X, c.labels)),
    "plot, complexity": plot(lambda c: ts.complexity(c.X, c.labels)),
    "plot, smart": plot(lambda c: CALLS["smart"].prepare(c)()),
    "plot, idea": plot(lambda c: CALLS["idea, fuzzy"].prepare(c)()),
    "plot, rules": plot(lambda c: fit_rules(c.X, c.labels).rules_),
    "report": Call(lambda c: lambda: ts.report(c.X, c.labels).to_html(), sizes=NOT_HUGE),
}


def crate_times(case: Case, names: list[str]) -> dict[str, float]:
    """Time those of the calls that ``benchmarks/crates`` knows, on the same table."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cells.bin")
        np.column_stack([case.X, case.labels, case.values]).tofile(path)
        command = ["cargo", "run", "-q", "--release", "-p", "tabsight-benchmarks", "--"]
        output = subprocess.check_output([*command, path, str(len(case.X)), *names], text=True)
    return {name: float(time) for name, time in (line.split("\t") for line in output.splitlines())}


def time_variant(call: Call, case: Case, budget: float) -> float | None:
    """None if the call refuses the table: 200 levels in 150 rows are identifiers, say."""
    try:
        return best_time(call.prepare(case), budget)
    except ValueError:
        return None


def survey(size: str, names: list[str], budget: float) -> list[tuple[float, str]]:
    """Print a line per call, and return every ratio with what it belongs to."""
    base = clean(*SIZES[size])
    cases = {name: change(base) for name, change in (LIBRARIES | SHAPES).items()}
    in_rust, gaps = crate_times(base, names), []
    header = "".join(f"{name:>11}" for name in ["crate", *cases])
    print(f"\n{'{:,} × {:,}'.format(*SIZES[size]):28}{'array, ms':>10}{header}")
    for name in names:
        call = CALLS[name]
        seconds = best_time(call.prepare(base), budget)
        times = {"crate": in_rust.get(name)} | {
            variant: time_variant(call, case, budget)
            if variant in call.shapes | set(LIBRARIES) and seconds < SLOW_SECONDS
            else None
            for variant, case in cases.items()
        }
        cells = "".join(f"{time / seconds:11.2f}" if time else " " * 11 for time in times.values())
        print(f"{name:28}{1000 * seconds:10.2f}{cells}", flush=True)
        gaps += [(time / seconds, f"{name}; {size}; {key}") for key, time in times.items() if time]
    return gaps


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.survey", description=__doc__)
    parser.add_argument("calls", nargs="*", help="time the calls whose names start like these")
    parser.add_argument("--sizes", nargs="*", choices=SIZES, default=list(SIZES))
    parser.add_argument("--budget", type=float, default=0.2, help="seconds of repeats per figure")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    chosen = [name for name in CALLS if name.startswith(tuple(arguments.calls or [""]))]
    gaps = []
    for size in arguments.sizes:
        gaps += survey(size, [it for it in chosen if size in CALLS[it].sizes], arguments.budget)
    print("\nThe widest gaps")
    for ratio, what in sorted(gaps, reverse=True)[:30]:
        print(f"{ratio:6.1f}×  {what}")
    for modules in ("numpy, polars", "tabsight"):
        seconds = best_time(
            partial(subprocess.check_call, [sys.executable, "-c", f"import {modules}"])
        )
        print(f"import {modules}: {seconds:.3f} s")


if __name__ == "__main__":
    main()
