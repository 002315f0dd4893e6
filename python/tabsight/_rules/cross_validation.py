"""Choosing the number of rules by cross-validation."""

from __future__ import annotations

from dataclasses import dataclass, field
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._note import Note
from tabsight._result import Columns, Result
from tabsight._rules import plots
from tabsight._rules.estimators import SirusClassifier, SirusRegressor
from tabsight._rules.options import crate_options
from tabsight._runtime import Runtime
from tabsight._table import Backend, Dataset, Factor, Table, make_frame, read_dataset

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLUMNS = ("p0", "n_rules", "stability", "error", "n_rules_se", "stability_se", "error_se")


@dataclass(frozen=True)
class RandomFolds:
    """Repeats of random folds."""

    n_folds: int = 10
    n_repeats: int = 10


@dataclass(frozen=True)
class Fold:
    """The positions of the rows to fit on, and of those to predict."""

    train: NDArray[np.uintp]
    test: NDArray[np.uintp]


@dataclass(frozen=True)
class CvOptions:
    """The folds, and those parameters of the estimators that differ from their defaults."""

    folds: RandomFolds | list[Fold] = field(default_factory=RandomFolds)
    params: dict[str, Any] = field(default_factory=dict)
    seed: int = 0


class SirusCV(Result):
    """Error and stability against the number of rules.

    Attributes
    ----------
    task : {"classification", "regression"}
    p0_pred : float
        The largest p0 whose error is within two standard errors of the least.
    p0_stab : float
        The p0 that best trades error against a stability of 0.9.
    best_estimator : SirusClassifier or SirusRegressor
        Fitted on all rows, at `p0_pred` for classification and `p0_stab` for regression.
    notes : list of Note
    """

    def __init__(
        self,
        points: list[dict[str, float]],
        p0_pred: float,
        p0_stab: float,
        best_estimator: SirusClassifier | SirusRegressor,
        notes: list[Note],
        backend: Backend,
    ) -> None:
        self.task = best_estimator._task
        self.p0_pred, self.p0_stab = p0_pred, p0_stab
        self.best_estimator = best_estimator
        self.notes = notes
        self._columns = {name: np.array([point[name] for point in points]) for name in _COLUMNS}
        self._backend = backend

    def to_frame(self) -> Any:
        """Return a row per p0: the means over repeats, and their standard errors.

        The columns are ``p0``, ``n_rules``, ``stability``, ``error``, ``n_rules_se``,
        ``stability_se`` and ``error_se``.
        """
        return make_frame(self._columns, self._backend)

    def plot(self, criterion: Literal["pred", "stab"] | None = None, max_rules: int = 25) -> Figure:
        """Draw error and stability against the number of rules, with two standard errors.

        Parameters
        ----------
        criterion : {"pred", "stab"}, optional
            Which choice of p0 to mark; by default that of `best_estimator`.
        max_rules : int
            Where the axis ends.
        """
        default = "pred" if self.task == "classification" else "stab"
        chosen = _options.choice("criterion", criterion, (None, "pred", "stab")) or default
        limit = _options.integer("max_rules", max_rules)
        name = f"p0_{chosen}"
        row = self._row_of(getattr(self, name))
        return plots.plot_cv(self._columns, row, name, self._error_name(), limit)

    def _row_of(self, p0: float) -> int:
        return int(np.argmin(np.abs(self._columns["p0"] - p0)))

    def _error_name(self) -> str:
        return "1 - AUC" if self.task == "classification" else "unexplained variance"

    def _heading(self) -> str:
        return (
            f"Cross-validated rules: p0_pred = {self.p0_pred:.3g}, p0_stab = {self.p0_stab:.3g}; "
            f"error is {self._error_name()}"
        )

    def _summary(self) -> Columns:
        counts = self._columns["n_rules"]
        chosen = {"p0_pred": self._row_of(self.p0_pred), "p0_stab": self._row_of(self.p0_stab)}
        wanted = np.unique(np.linspace(1, max(counts.max(), 1), 13).round())
        rows = sorted({*np.abs(counts - wanted[:, np.newaxis]).argmin(axis=1), *chosen.values()})
        shown = {name: self._columns[name][rows] for name in (*_COLUMNS[:4], "error_se")}
        marks = [", ".join(name for name, at in chosen.items() if at == row) for row in rows]
        return {**shown, "choice": marks}


def sirus_cv(
    X: Any,
    y: Any,
    *,
    task: Literal["auto", "classification", "regression"] = "auto",
    n_folds: int = 10,
    n_repeats: int = 10,
    max_rules: int = 25,
    cv: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    **options: Any,
) -> SirusCV:
    """Choose the number of rules by cross-validation, and fit the model.

    One forest per fold serves 500 values of ``p0``, the frequency that a rule must exceed.

    Parameters
    ----------
    X : table of shape (n_rows, n_columns)
    y : str or vector
        The target, or its column in `X`. Rows where it is missing are left out.
    task : {"auto", "classification", "regression"}
        "auto" is classification for text, booleans and a few whole numbers that are not counts.
    n_folds, n_repeats : int
        The folds are random, and stratified by class.
    max_rules : int
        The most rules to select, as in the estimators. Some then get weight 0, which the table's
        ``n_rules`` does not count, so it may end lower.
    cv : int, splitter or iterable of (train, test), optional
        As in scikit-learn. A number replaces `n_folds`; anything else also replaces `n_repeats`.
    groups : str or vector, optional
        Rows of one group stay in one fold, as do copies of a row. A column named here is no
        feature.
    sample_weight : str or vector, optional
    **options
        Any other parameter of `SirusClassifier` or `SirusRegressor`, but ``n_rules`` and ``p0``.

    Returns
    -------
    SirusCV

    Examples
    --------
    >>> import tabsight as ts
    >>> from sklearn.datasets import load_diabetes
    >>> cv = ts.sirus_cv(*load_diabetes(return_X_y=True), n_repeats=2, n_trees=1000)
    >>> cv.to_frame().columns[:4]
    ['p0', 'n_rules', 'stability', 'error']
    >>> cv.best_estimator.p0 == cv.p0_stab
    True
    """
    _options.choice("task", task, ("auto", "classification", "regression"))
    valid = SirusClassifier().get_params().keys() - {"n_rules", "p0"}
    if unknown := sorted(options.keys() - valid):
        raise TypeError(
            f"sirus_cv has no option {unknown[0]!r}; it takes {', '.join(sorted(valid))}"
        )
    params = {"max_rules": max_rules, **options}
    template = SirusClassifier(**params)
    runtime = Runtime(template.n_jobs, template.progress)
    seed = _options.seed(template.random_state)
    dataset = read_dataset(
        X,
        y,
        task=task,
        sample_weight=sample_weight,
        groups=groups,
        categorical=template.categorical,
        exclude=template.exclude,
        wild_values=template.wild_values,
        sample_rows=template.sample_rows,
        seed=seed,
        runtime=runtime,
    )
    excluded = _options.names(template.exclude)
    if dataset.source.is_name(groups) and groups not in excluded:
        params["exclude"] = [*excluded, groups]
    folds: RandomFolds | list[Fold]
    if cv is None or isinstance(cv, Integral):
        n_folds = _options.integer("n_folds", n_folds if cv is None else cv, minimum=2)
        folds = RandomFolds(n_folds, _options.integer("n_repeats", n_repeats))
    else:
        folds = _given_folds(cv, dataset)
    return analyse_sirus_cv(dataset, CvOptions(folds, params, seed), runtime, y)


def analyse_sirus_cv(
    dataset: Dataset, options: CvOptions, runtime: Runtime, y: Any = None
) -> SirusCV:
    """Run `sirus_cv` on a table that has been read; the classes get the type of `y`."""
    params = SirusClassifier(**options.params).get_params()
    found = _core.cross_validate_sirus(
        dataset, crate_options(params, dataset, options.seed), options.folds, runtime
    )
    model, p0_pred, p0_stab = found["best"], found["p0_pred"], found["p0_stab"]
    best: SirusClassifier | SirusRegressor
    if model.classes:
        best = SirusClassifier(**params | {"p0": p0_pred})
    else:
        del params["aggregation"], params["positive"], params["class_weight"]
        best = SirusRegressor(**params | {"p0": p0_stab})
    notes = best._adopt_fitted(model, dataset, y).notes_ + found["notes"]
    return SirusCV(found["points"], p0_pred, p0_stab, best, notes, dataset.features.backend)


def _ranks(table: Table) -> NDArray[Any]:
    """A one-column table's numbers, or its codes with equal levels joined."""
    values = table.column(0)
    return values.canonical().codes if isinstance(values, Factor) else values


def _given_folds(cv: Any, dataset: Dataset) -> list[Fold]:
    if any(note.kind == "sampled" for note in dataset.notes):
        raise ValueError("cv cannot divide a sample of a lazy table; use n_folds, or collect it")
    groups = None if dataset.groups is None else _ranks(dataset.groups)
    rows = np.arange(dataset.features.n_rows, dtype=np.uintp)
    expected = "a number of folds, a scikit-learn splitter, or pairs of training and test rows"
    if hasattr(cv, "get_n_splits"):
        target = np.nan_to_num(_ranks(dataset.targets))
        cv = cv.split(rows[:, np.newaxis], target, groups)
    elif groups is not None:
        raise ValueError("groups cannot change folds that cv lists; give one of them")
    elif isinstance(cv, str) or not hasattr(cv, "__iter__"):
        raise TypeError(_options.invalid("cv", cv, expected))
    try:
        return [Fold(rows[np.asarray(train)], rows[np.asarray(test)]) for train, test in cv]
    except (IndexError, TypeError) as error:
        raise ValueError(f"cv is not valid: expected {expected} ({error})") from None
