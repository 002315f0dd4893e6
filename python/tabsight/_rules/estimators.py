"""The SIRUS estimators."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from tabsight import _core, _options
from tabsight._rules import expression, lazy, saved
from tabsight._rules.inputs import Inputs
from tabsight._rules.options import crate_options
from tabsight._rules.rules import Rules, feature_names, weighted
from tabsight._runtime import Progress, Runtime
from tabsight._table import (
    SAMPLE_ROWS,
    Dataset,
    Source,
    Table,
    is_lazy,
    make_frame,
    open_table,
    restore_values,
)
from tabsight._table.estimators import input_labels, read_training_data, record_input
from tabsight._table.lazy import open_header


class Sirus(BaseEstimator):  # type: ignore[misc]
    """What the classifier and the regressor share."""

    _task: ClassVar[str]

    def __init__(
        self,
        *,
        n_rules: int | Literal["auto"] = "auto",
        p0: float | None = None,
        max_rules: int = 25,
        q: int = 10,
        discrete_limit: int = 10,
        n_trees: int | None = None,
        n_trees_step: int = 1000,
        alpha: float = 0.05,
        mtry: int | None = None,
        max_depth: int = 2,
        replace: bool = True,
        sample_fraction: float | None = None,
        cuts: Mapping[Any, Any] | None = None,
        categorical: Sequence[Hashable] = (),
        exclude: Sequence[Hashable] = (),
        sample_rows: int = SAMPLE_ROWS,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        self.n_rules = n_rules
        self.p0 = p0
        self.max_rules = max_rules
        self.q = q
        self.discrete_limit = discrete_limit
        self.n_trees = n_trees
        self.n_trees_step = n_trees_step
        self.alpha = alpha
        self.mtry = mtry
        self.max_depth = max_depth
        self.replace = replace
        self.sample_fraction = sample_fraction
        self.cuts = cuts
        self.categorical = categorical
        self.exclude = exclude
        self.sample_rows = sample_rows
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the forest, select the rules and weight them.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            A dataframe or array, with text, dates and missing values as they are.
        y : vector of shape (n_rows,) or str
            The target, or its column in `X`.
        sample_weight : vector of shape (n_rows,) or str, optional
        """
        runtime, seed = self._runtime(), _options.seed(self.random_state)
        # A fit that fails must not leave the old rules beside the new columns.
        for name in [name for name in vars(self) if name.endswith("_") or name == "_model"]:
            delattr(self, name)
        dataset = read_training_data(
            self,
            X,
            y,
            sample_weight=sample_weight,
            categorical=self.categorical,
            exclude=self.exclude,
            target_as_classes=self._task == "classification",
            sample_rows=self.sample_rows,
            seed=seed,
            runtime=runtime,
        )
        self._check_target(dataset.targets)
        options = crate_options(self.get_params(), self._task, dataset, seed)
        model = _core.fit_rules(
            dataset.features, dataset.targets, dataset.weights, options, runtime
        )
        return self._adopt_fitted(model, dataset, y)

    def explain(self, X: Any) -> Any:
        """Return what each rule adds to each row.

        A row's values and `intercept_` sum to its prediction or, for a weighted classifier, to
        its log-odds.

        Returns
        -------
        dataframe of shape (n_rows, n_rules)
            Its columns are named by the rules. With more than two classes, a mapping from each
            class to such a frame.
        """
        source = open_table(X)
        table = self._read(source)
        added = self._model.explain(table, self._runtime())
        names = [rule.text for rule in self.rules_]
        if len(set(names)) < len(names):
            names = [f"{name} [{at}]" for at, name in enumerate(names)]
        frames = [
            make_frame(dict(zip(names, added[:, output], strict=True)), source.backend)
            for output in range(added.shape[1])
        ]
        if source.index is not None:
            frames = [
                frame.reindex(range(source.n_rows)).set_axis(source.index) for frame in frames
            ]
        return self._by_class(frames)

    def to_json(self) -> str:
        """Return the model as JSON, which `load_rules` reads in this and every later release."""
        check_is_fitted(self)
        return self._model.to_json(self.notes_, saved.describe(self))

    def to_sql(self, dialect: str = "ansi", feature_names: Sequence[str] | None = None) -> Any:
        """Return the model as an SQL expression.

        Parameters
        ----------
        dialect : {"ansi", "sqlite", "duckdb", "postgresql"}
        feature_names : list of str, optional
            The database's name for each column seen at `fit`. A model fitted on an array needs it.

        Returns
        -------
        str or dict
            The prediction or, with two classes, the probability of ``classes_[1]``. With more, a
            mapping from each class to the expression for its probability.
        """
        names = self._export_names(feature_names)
        _options.choice("dialect", dialect, ("ansi", "sqlite", "duckdb", "postgresql", "postgres"))
        return self._by_class(self._model.to_sql(dialect, list(names.values())))

    def to_polars(self, feature_names: Sequence[str] | None = None) -> Any:
        """Return the model as a Polars expression, or a mapping of them, as `to_sql` does."""
        names = self._export_names(feature_names)
        return self._by_class(expression.build(self._model, weighted(self.rules_), names))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _check_target(self, target: Table) -> None:
        """Refuse a target that does not suit the task."""

    def _runtime(self) -> Runtime:
        return Runtime(self.n_jobs, self.progress)

    def _adopt_fitted(self, model: _core.RuleModel, dataset: Dataset, y: Any) -> Self:
        features, source = dataset.features, dataset.source
        declared = [features.names[it.position] for it in features.factors if it.declared]
        inputs = Inputs(
            input_labels(dataset, y), source.has_names, sorted(declared), source.backend
        )
        label_type = None if isinstance(y, str | int) else _label_type(y)
        return self._adopt(model, inputs, dataset.notes + model.notes, label_type)

    def _adopt(
        self, model: _core.RuleModel, inputs: Inputs, notes: list[str], label_type: str | None
    ) -> Self:
        """Set every fitted attribute; `label_type` is the numpy type of the user's classes."""
        features = model.features
        record_input(self, inputs.labels, has_names=inputs.has_names)
        if classes := model.classes:
            is_mixed = len({isinstance(name, str) for name in classes}) > 1
            self.classes_ = np.array(classes, dtype=object if is_mixed else label_type)
        self.notes_ = notes
        self.rules_ = Rules(model, inputs, notes)
        self.intercept_, self.mean_ = (
            values[0] if len(values) == 1 else np.array(values)
            for values in (model.intercept, model.mean)
        )
        self.penalty_, self.n_trees_ = model.penalty, model.n_trees
        self.cuts_ = {
            inputs.label(name): restore_values(cuts, "number" if kind == "float32" else kind)
            for name, kind, cuts in features
            if kind != "categorical"
        }
        self.feature_importances_ = np.zeros(len(inputs.labels))
        positions = [inputs.positions[name] for name, _, _ in features]
        self.feature_importances_[positions] = model.feature_importances()
        self._inputs, self._label_type, self._model = inputs, label_type, model
        return self

    def _find(self, source: Source) -> dict[str, int]:
        check_is_fitted(self)
        return self._inputs.find(self, source, feature_names(weighted(self.rules_)))

    def _read(self, source: Source) -> Table:
        columns = self._find(source)
        return self._inputs.read(source, columns)

    def _apply(self, X: Any, compute: lazy.Compute, names: list[Any] | None = None) -> Any:
        """Run `compute` on the columns of the rules: at once, or lazily if `X` is lazy."""
        if is_lazy(X):
            columns = self._find(open_header(X))
            return lazy.apply(X, self._inputs, columns, compute, names)
        return compute(self._read(open_table(X)), self._runtime())

    def _by_class(self, outputs: list[Any]) -> Any:
        if len(outputs) == 1:
            return outputs[0]
        return dict(zip(self.classes_.tolist(), outputs, strict=True))

    def _export_names(self, feature_names: Sequence[str] | None) -> dict[str, str]:
        """Each feature's name in an exported model."""
        check_is_fitted(self)
        inputs = self._inputs
        if feature_names is None and not inputs.has_names:
            raise ValueError("a model fitted on an array needs `feature_names` to be exported")
        names = list(
            map(str, inputs.labels if feature_names is None else _options.names(feature_names))
        )
        if not len(set(names)) == len(names) == len(inputs.labels):
            expected = f"{len(inputs.labels)} distinct names, one for each column seen at fit"
            raise ValueError(_options.invalid("feature_names", feature_names, expected))
        return {name: names[inputs.positions[name]] for name, _, _ in self._model.features}


class SirusRegressor(RegressorMixin, Sirus):  # type: ignore[misc]
    """A few stable if-then rules that predict a quantity.

    The rules are the paths that a forest of shallow trees takes most often (SIRUS: Bénard, Biau,
    Da Veiga and Scornet, 2021). A ridge fit gives each a non-negative weight.

    The parameters and attributes are those of `SirusClassifier`, less ``aggregation``,
    ``class_weight`` and ``classes_``.

    Examples
    --------
    >>> import numpy as np, tabsight as ts
    >>> X = np.random.default_rng(0).integers(0, 10, (500, 3))
    >>> model = ts.SirusRegressor(n_rules=1, mtry=3).fit(X, 5.0 * (X[:, 1] >= 4))
    >>> print(model.rules_[0])
    if x1 < 4 then 0 else 5
    """

    _task = "regression"

    def predict(self, X: Any) -> Any:
        """Return a prediction per row.

        A Polars lazy frame gives a lazy frame with the column ``prediction``, and a Dask frame a
        Dask series; neither is collected.
        """
        check_is_fitted(self)
        model = self._model
        return self._apply(X, lambda table, runtime: model.predict(table, runtime)[:, 0])


class SirusClassifier(ClassifierMixin, Sirus):  # type: ignore[misc]
    """A few stable if-then rules that predict two or more classes.

    The rules are the paths that a forest of shallow trees takes most often (SIRUS: Bénard, Biau,
    Da Veiga and Scornet, 2021).

    Parameters
    ----------
    aggregation : {"weighted", "average"}
        "weighted" fits a logistic or softmax model with a non-negative weight per rule, and gives
        probabilities. "average" is the paper's plain mean of the rules' outputs, which ranks rows
        well but stays close to the overall class shares.
    class_weight : mapping, "balanced" or None
        Weights by class, which multiply the rows' own.
    n_rules : int or "auto"
        The number of rules. "auto" is 10, or 3 per class if that is more.
    p0 : float, optional
        In place of `n_rules`, keep the rules that occur in more than this share of the trees.
        `sirus_cv` chooses it.
    max_rules : int
        The most rules that `p0` keeps.
    q : int
        A numeric column is cut at its inner `q`-quantiles.
    discrete_limit : int
        A numeric column with no more values than this is cut at each. A categorical column with
        more levels, and few rows for each, is used only if they differ beyond chance.
    n_trees : int, optional
        The number of trees. By default they are grown until the rules are stable.
    n_trees_step : int
        Trees grown between two tests of that stability.
    alpha : float
        Growing stops once two forests would share ``1 - alpha`` of their rules.
    mtry : int, optional
        Columns tried at each node; by default a third of them.
    max_depth : int
        The most conditions in a rule.
    replace : bool
        Whether trees draw their rows with replacement.
    sample_fraction : float, optional
        Draws per tree, as a share of the rows; by default 1 with replacement and 0.632 without.
    cuts : mapping, optional
        From a column to its thresholds, which replace the quantiles.
    categorical : list
        Columns of codes, to be taken as categories.
    exclude : list
        Columns to leave out.
    sample_rows : int
        Rows to sample from a Polars lazy frame or a Dask frame.
    random_state : int, numpy generator or None
    n_jobs : int, optional
        Threads; by default every core. The result does not depend on it.
    progress : bool or "auto"
        Whether a call that has run for a second shows a bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    rules_ : Rules
        The rules. Print it to see the whole model.
    intercept_ : float or ndarray of shape (n_classes,)
        The constant that the rules' weighted outputs are added to.
    mean_ : float or ndarray of shape (n_classes,)
        The mean outcome of all training rows.
    penalty_ : float or None
        The penalty on the weights.
    cuts_ : dict
        Each numeric column's candidate thresholds.
    n_trees_ : int
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the spread of the rules' contributions.
    notes_ : list of str
        What was left out or sampled.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import tabsight as ts
    >>> crashes = ts.datasets.load_nass_cds().drop("caseid", "injSeverity", "weight")
    >>> model = ts.SirusClassifier().fit(crashes, "dead")
    >>> print(model.rules_[0])
    if seatbelt in {none} then 0.08896 else 0.02692
    >>> model.predict_proba(crashes).shape
    (26217, 2)
    """

    _task = "classification"

    def __init__(
        self,
        *,
        n_rules: int | Literal["auto"] = "auto",
        p0: float | None = None,
        max_rules: int = 25,
        q: int = 10,
        discrete_limit: int = 10,
        n_trees: int | None = None,
        n_trees_step: int = 1000,
        alpha: float = 0.05,
        mtry: int | None = None,
        max_depth: int = 2,
        replace: bool = True,
        sample_fraction: float | None = None,
        cuts: Mapping[Any, Any] | None = None,
        aggregation: Literal["weighted", "average"] = "weighted",
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        categorical: Sequence[Hashable] = (),
        exclude: Sequence[Hashable] = (),
        sample_rows: int = SAMPLE_ROWS,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        super().__init__(
            n_rules=n_rules,
            p0=p0,
            max_rules=max_rules,
            q=q,
            discrete_limit=discrete_limit,
            n_trees=n_trees,
            n_trees_step=n_trees_step,
            alpha=alpha,
            mtry=mtry,
            max_depth=max_depth,
            replace=replace,
            sample_fraction=sample_fraction,
            cuts=cuts,
            categorical=categorical,
            exclude=exclude,
            sample_rows=sample_rows,
            random_state=random_state,
            n_jobs=n_jobs,
            progress=progress,
        )
        self.aggregation = aggregation
        self.class_weight = class_weight

    def predict(self, X: Any) -> Any:
        """Return each row's likeliest class.

        A Polars lazy frame gives a lazy frame with the column ``prediction``, and a Dask frame a
        Dask series; neither is collected.
        """
        check_is_fitted(self)
        model, classes = self._model, self.classes_
        return self._apply(X, lambda table, runtime: classes.take(model.classify(table, runtime)))

    def predict_proba(self, X: Any) -> Any:
        """Return each class's probability, as an array of shape (n_rows, n_classes).

        A Polars lazy frame or a Dask frame gives one of its own kind, with a column per class,
        and is not collected.
        """
        check_is_fitted(self)
        model = self._model
        return self._apply(
            X, lambda table, runtime: model.predict(table, runtime), self.classes_.tolist()
        )

    def _check_target(self, target: Table) -> None:
        [factor] = target.factors
        if fractions := [it for it in factor.levels if isinstance(it, float)]:
            raise ValueError(
                f'Unknown label type: the target "{target.labels[0]}" is continuous, with values '
                f"such as {fractions[0]}; use SirusRegressor, or give the classes as text or "
                "whole numbers"
            )


def _label_type(y: Any) -> str | None:
    """The numpy type of the values of `y`, unless the classes imply it."""
    first = y.head(1) if isinstance(y, pl.Series | pl.DataFrame) else y
    dtype = np.asarray(first).dtype
    return str(dtype) if dtype.kind in "fiuMO" else None
