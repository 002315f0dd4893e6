"""`report`: which analyses it runs, and how."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any, TypeVar

from tabsight import _options
from tabsight._clusters import ClusterPredictor, describe_clusters, idea, smart
from tabsight._complexity import complexity, instance_hardness
from tabsight._complexity.entry_points import Task, check_task, read_problem
from tabsight._ranking import rank_features
from tabsight._report.related import related_columns
from tabsight._report.result import Report
from tabsight._runtime import Progress, Runtime
from tabsight._table import SAMPLE_ROWS, CodesSource, Dataset, Source, is_lazy, open_table
from tabsight._table.lazy import open_header

if TYPE_CHECKING:
    from tabsight._rules.cross_validation import SirusCV

T = TypeVar("T")

_N_FOLDS, _N_REPEATS = 5, 3
_MAX_RULES, _RULES_PER_CLASS = 10, 3
_N_CURVES = 2


def report(
    X: Any,
    y: Any = None,
    clusters: Any = None,
    *,
    task: Task = "auto",
    title: str | None = None,
    categorical: Any = (),
    exclude: Any = (),
    sample_rows: int = SAMPLE_ROWS,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> Report:
    """Run every analysis that applies, and gather the results in one page.

    Parameters
    ----------
    X : table of shape (n_rows, n_columns)
    y : column name or vector of shape (n_rows,), optional
        With a target, the report ranks the columns, measures the difficulty and finds rules.
        Without one, it shows which columns go together.
    clusters : fitted model, ClusterPredictor, column name or vector of labels, optional
        A clustering to explain.
    task : {"auto", "classification", "regression"}
        As in `complexity`.
    title : str, optional
        The page's title.
    categorical, exclude : list of column names
        Columns that hold codes, and columns to leave out.
    sample_rows : int
        How many rows of a lazy or Dask table the analyses other than the ranking read.
    random_state : int, numpy generator or None
    n_jobs : int or None
        Threads to use; None is every core.
    progress : bool or "auto"
        Whether long steps show a bar.

    Returns
    -------
    Report

    Examples
    --------
    >>> import tabsight as ts
    >>> crashes = ts.datasets.load_nass_cds().head(3000)
    >>> r = ts.report(crashes, "dead", exclude=["injSeverity", "weight"])
    >>> r.ranking.features[0], r.complexity.task
    ('dvcat', 'classification')
    """
    check_task(task)
    sample_rows = _options.integer("sample_rows", sample_rows)
    running = {"random_state": _options.seed(random_state), "n_jobs": n_jobs, "progress": progress}
    excluded, header = _options.names(exclude), open_header(X)
    reading = {"categorical": categorical, "exclude": [*excluded, *_as_name(header, clusters)]}

    result = Report(title=None if title is None else str(title))
    if y is not None:
        _analyse_target(result, X, header, y, task, reading | running, sample_rows)
    elif clusters is None:
        result.related = related_columns(X, reading | {"sample_rows": sample_rows}, running)
    if clusters is not None:
        reading["exclude"] = [*excluded, *_as_name(header, y)]
        _analyse_clusters(result, X, clusters, reading, running, sample_rows)
    return result


def _analyse_target(
    result: Report,
    X: Any,
    header: Source,
    y: Any,
    task: Task,
    options: dict[str, Any],
    sample_rows: int,
) -> None:
    # A ranking has no `task`, and would bin classes that are numbered.
    target, ranking = y, dict(options)
    if task == "classification" and header.is_name(y):
        ranking["categorical"] = [*_options.names(options["categorical"]), y]
    elif task == "classification":
        target = CodesSource(open_table(y, vector_name="y"))
    # Faults in the table surface in these two, and end the call.
    result.ranking = rank_features(X, target, **ranking)
    # The stopping rule steers the picks, so these need not be the first of that ranking.
    result.selected = rank_features(X, target, k="auto", **ranking).features

    if is_lazy(X):
        # One sample serves the three parts that would each draw it.
        reading = (options["categorical"], options["exclude"], sample_rows)
        runtime = Runtime(options["n_jobs"], options["progress"])
        X = read_problem(X, y, task, *reading, options["random_state"], runtime)
    options = options | {"task": task, "sample_rows": sample_rows}
    result.complexity = _attempt(result, "the difficulty", lambda: complexity(X, y, **options))
    result.hardness = _attempt(
        result, "the hardest rows", lambda: instance_hardness(X, y, max_rows="auto", **options)
    )
    n_classes = 0 if result.complexity is None else len(result.complexity.classes)
    options |= {
        "n_folds": _N_FOLDS,
        "n_repeats": _N_REPEATS,
        "max_rules": max(_MAX_RULES, _RULES_PER_CLASS * n_classes),
    }
    result.cv = _attempt(result, "the rules", lambda: _cross_validate(X, y, options))


def _cross_validate(X: Any, y: Any, options: dict[str, Any]) -> SirusCV:
    """Run `sirus_cv` on a table, or on a lazy table's sample as if it had drawn that itself."""
    from tabsight._rules.cross_validation import sirus_cv

    if not isinstance(X, Dataset):
        return sirus_cv(X, y, **options)
    # The excluded columns were never collected.
    on_sample: dict[str, Any] = options | {"exclude": (), "sample_weight": X.weights}
    cv = sirus_cv(X.source, y, **on_sample)
    model = cv.best_estimator.set_params(exclude=options["exclude"])
    model.notes_[:0] = cv.notes[:0] = X.notes
    return cv


def _analyse_clusters(
    result: Report,
    X: Any,
    clusters: Any,
    reading: dict[str, Any],
    running: dict[str, Any],
    sample_rows: int,
) -> None:
    options: dict[str, Any] = reading | running | {"sample_rows": sample_rows}
    predictor: ClusterPredictor | None
    if isinstance(clusters, ClusterPredictor) or _is_model(clusters):
        is_bound = isinstance(clusters, ClusterPredictor)
        predictor = clusters if is_bound else ClusterPredictor(clusters, X, **options)
        assert predictor is not None
        table, source = predictor._data.table, predictor._data.source
        known: dict[str, Any] = {
            option: [name for name in _options.names(names) if name in source]
            for option, names in reading.items()
        }
        noise = predictor._settings.noise
        result.cluster_rules = describe_clusters(
            table, predictor.labels, noise=noise, **known, **running
        )
    else:
        result.cluster_rules = describe_clusters(X, clusters, **options)
        predictor = _attempt(
            result, "SMART and IDEA", lambda: ClusterPredictor.from_labels(clusters, X, **options)
        )
    if predictor is not None:
        found = result.smart = smart(predictor, **running)
        leading = zip(found.features[:_N_CURVES], found.importance, strict=False)
        result.idea = [idea(predictor, name, **running) for name, value in leading if value > 0]


def _attempt(result: Report, part: str, analyse: Callable[[], T]) -> T | None:
    """Run an analysis that may not suit a sound table: too few rows or too many classes, say."""
    try:
        return analyse()
    except ValueError as refusal:
        result.omissions.append(f"Left out {part}: {refusal}.")
        return None


def _as_name(header: Source, value: object) -> list[Hashable]:
    return [value] if header.is_name(value) else []


def _is_model(value: object) -> bool:
    return callable(value) or any(hasattr(value, name) for name in ("fit", "predict", "labels_"))
