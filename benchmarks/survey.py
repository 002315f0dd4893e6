"""Time every public call on each dataframe library, untidy shape and size, and through the crates.

Each figure after the first is a multiple of the same call's time on a clean array of that size.
"""

import argparse
import inspect
import io
import subprocess
import sys
import tempfile
import time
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
    "narrow": (100_000, 4),
    "wide": (500, 20_000),
}
# Only the searches for neighbours take another route on few columns.
EVERY_SIZE = frozenset(SIZES) - {"narrow"}
NOT_WIDE, NOT_HUGE = EVERY_SIZE - {"wide"}, EVERY_SIZE - {"wide", "large"}
TARGETS = frozenset({"26 classes", "rare class"})
NUMBERS = frozenset({"float32", "ties"})
COLUMNS = NUMBERS | {"gaps", "text", "200 levels", "wild", "copies"}
# Calls that take longer than this on the clean array are timed on nothing else in Python.
SLOW_SECONDS = 5
Timed = Callable[[], object]
Timer = Callable[[Timed], float]


@dataclass(frozen=True)
class Call:
    """`prepare` does the untimed work; `shapes` are those that the call takes and could notice."""

    prepare: Callable[[Case], Timed]
    shapes: frozenset[str] = COLUMNS | TARGETS
    sizes: frozenset[str] = EVERY_SIZE


def weighted(function: Any, target: str | None, sizes: Any = EVERY_SIZE, **options: Any) -> Call:
    """A call on a table and a target, with weights and groups if it takes them."""
    takes = inspect.signature(function).parameters

    def prepare(case: Case) -> Timed:
        data = [case.X] if target is None else case.with_target(target)
        given = {"sample_weight": case.weights, "groups": case.groups}
        extras = {name: value for name, value in given.items() if value is not None}
        return partial(function, *data, **extras, **options)

    applies = {
        "weights": "sample_weight" in takes,
        "groups": "groups" in takes,
        "lazy": target in ("labels", "values"),
    } | dict.fromkeys(TARGETS, target == "labels")
    return Call(prepare, COLUMNS | {shape for shape in applies if applies[shape]}, sizes)


def fit(estimator: str, **options: Any) -> Any:
    return getattr(ts, estimator)(**options).fit


SIRUS, RULES = fit("SirusClassifier", n_trees=2000), fit("RuleClassifier")


def fitted(fit_model: Any, method: str, *, with_labels: bool = False) -> Call:
    def prepare(case: Case) -> Timed:
        model = fit_model(case.X, case.labels)
        return partial(getattr(model, method), case.X, *[case.labels] * with_labels)

    return Call(prepare, COLUMNS, NOT_WIDE)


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
    "rank_features, cmim": weighted(ts.rank_features, "labels", method="cmim"),
    "rank_features, resamples": weighted(ts.rank_features, "labels", k=5, n_resamples=20),
    "rank_pairs": weighted(ts.rank_pairs, "labels", NOT_WIDE),
    "score_matrix": Call(lambda c: lambda: ts.rank_features(c.X, c.labels, k=20).score_matrix()),
    "selector": Call(lambda c: partial(ts.MutualInfoSelector().fit_transform, c.X, c.labels)),
    "discretize": weighted(ts.discretize, None),
    "discretize, kmeans": weighted(ts.discretize, None, bins="kmeans"),
    "entropy": weighted(ts.entropy, None),
    "mutual_information": weighted(ts.mutual_information, "labels"),
    "mutual_information, Kraskov": Call(kraskov, NUMBERS | {"text", "200 levels"}, NOT_WIDE),
    "information matrix": weighted(ts.mutual_information_matrix, None, NOT_WIDE),
    "complexity": weighted(ts.complexity, "labels", SIZES),
    "complexity, regression": weighted(ts.complexity, "values", SIZES),
    "complexity, N1": weighted(ts.complexity, "labels", {"narrow"}, measures="N1"),
    "instance_hardness": weighted(ts.instance_hardness, "labels", SIZES, max_rows="auto"),
    "difficulty": weighted(ts.difficulty, "labels"),
    "suspect_rows": weighted(ts.suspect_rows, "values"),
    "rules": weighted(RULES, "labels"),
    "rules, monotone": weighted(fit("RuleClassifier", monotone={"x2": 1}), "labels"),
    "rules, regression": weighted(fit("RuleRegressor"), "values"),
    "rules, rate": weighted(fit("RuleRegressor"), "rate"),
    "rules, survival": weighted(fit("RuleRegressor"), "survival"),
    "refit": fitted(RULES, "refit", with_labels=True),
    "scorecard": Call(lambda c: RULES(c.X, c.labels).scorecard, COLUMNS, NOT_WIDE),
    "reasons": fitted(RULES, "reasons"),
    "validate": fitted(RULES, "validate", with_labels=True),
    "SIRUS": weighted(SIRUS, "labels"),
    "SIRUS, regression": weighted(fit("SirusRegressor", n_trees=2000), "values"),
    "SIRUS, depth 3": weighted(fit("SirusClassifier", n_trees=2000, max_depth=3), "labels"),
    "sirus_cv": weighted(ts.sirus_cv, "labels", NOT_HUGE, n_repeats=1, n_trees=500),
    "predict_proba": fitted(SIRUS, "predict_proba"),
    "explain": fitted(SIRUS, "explain"),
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
    "plot, rules": plot(lambda c: SIRUS(c.X, c.labels).rules_),
    "plot, profile": plot(lambda c: ts.profile_clusters(c.X, c.labels)),
    "report": Call(lambda c: lambda: ts.report(c.X, c.labels).to_html()),
}


def crate_times(case: Case, names: list[str]) -> dict[str, float]:
    """Time those of the calls that ``benchmarks/crates`` knows, on the same table."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cells.bin")
        np.column_stack([case.X, case.labels, case.values]).tofile(path)
        command = ["cargo", "run", "-q", "--release", "-p", "tabsight-benchmarks", "--"]
        output = subprocess.check_output([*command, path, str(len(case.X)), *names], text=True)
    return {name: float(it) for name, it in (line.split("\t") for line in output.splitlines())}


def time_variant(call: Call, case: Case, timer: Timer) -> float | None:
    """None if the call refuses the table: 200 levels in 150 rows are identifiers, say."""
    try:
        return timer(call.prepare(case))
    except ValueError:
        return None


def survey(size: str, names: list[str], timer: Timer, *, crates: bool) -> list[tuple[float, str]]:
    """Print a line per call, and return every ratio with what it belongs to."""
    base = clean(*SIZES[size])
    cases = {name: change(base) for name, change in (LIBRARIES | SHAPES).items()}
    in_rust, gaps = crate_times(base, names) if crates else {}, []
    header = "".join(f"{name:>11}" for name in ["crate", *cases])
    print(f"\n{'{:,} × {:,}'.format(*SIZES[size]):28}{'array, ms':>10}{header}")
    for name in names:
        call = CALLS[name]
        seconds = timer(call.prepare(base))
        times = {"crate": in_rust.get(name)} | {
            variant: time_variant(call, case, timer)
            if variant in call.shapes | set(LIBRARIES) and seconds < SLOW_SECONDS
            else None
            for variant, case in cases.items()
        }
        cells = "".join(f"{it / seconds:11.2f}" if it else " " * 11 for it in times.values())
        print(f"{name:28}{1000 * seconds:10.2f}{cells}", flush=True)
        gaps += [(it / seconds, f"{name}; {size}; {key}") for key, it in times.items() if it]
    return gaps


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.survey", description=__doc__)
    parser.add_argument("calls", nargs="*", help="time the calls whose names start like these")
    parser.add_argument("--sizes", nargs="*", choices=SIZES, default=list(SIZES))
    parser.add_argument("--budget", type=float, default=0.2, help="seconds of repeats per figure")
    parser.add_argument(
        "--cpu", action="store_true", help="on a busy machine: processor time, without the crates"
    )
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu else time.perf_counter
    timer = partial(best_time, budget=arguments.budget, clock=clock)
    warnings.simplefilter("ignore")
    chosen = [name for name in CALLS if name.startswith(tuple(arguments.calls or [""]))]
    gaps = []
    for size in arguments.sizes:
        names = [name for name in chosen if size in CALLS[name].sizes]
        gaps += survey(size, names, timer, crates=not arguments.cpu)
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
