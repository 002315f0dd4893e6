"""What both SIRUS estimators do: fitting, reading new rows, explaining and exporting."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from tabsight import _core, _options
from tabsight._note import Note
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
    frame_of_columns,
    is_lazy,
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
            task=self._task,
            sample_rows=self.sample_rows,
            seed=seed,
            runtime=runtime,
        )
        self._check_target(dataset.targets)
        options = crate_options(self.get_params(), dataset, seed)
        model = _core.fit_sirus(dataset, options, runtime)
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
            frame_of_columns(added[:, output], names, source.backend, source.index)
            for output in range(added.shape[1])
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
        return self._by_class(self._model.to_sql(str(dialect), list(names.values())))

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
        inputs = Inputs(input_labels(dataset), source.has_names, sorted(declared), source.backend)
        label_type = None if dataset.target_is_named else _label_type(y)
        return self._adopt(model, inputs, dataset.notes + model.notes, label_type)

    def _adopt(
        self, model: _core.RuleModel, inputs: Inputs, notes: list[Note], label_type: str | None
    ) -> Self:
        """Set every fitted attribute; `label_type` is the numpy type of the user's classes."""
        features = model.features
        record_input(self, inputs.labels, has_names=inputs.has_names)
        if classes := model.classes:
            self.classes_ = _class_array(classes, label_type)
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


def _class_array(classes: list[Any], label_type: str | None) -> NDArray[Any]:
    """The classes in the user's type, but as objects only where there is text among them."""
    n_texts = sum(isinstance(name, str) for name in classes)
    if n_texts == 0 and label_type == "object":
        return np.array(classes)
    return np.array(classes, dtype=object if 0 < n_texts < len(classes) else label_type)


def _label_type(y: Any) -> str | None:
    """The numpy type of the values of `y`, unless the classes imply it."""
    first = y.head(1) if isinstance(y, pl.Series | pl.DataFrame) else y
    dtype = np.asarray(first).dtype
    return str(dtype) if dtype.kind in "fiuMO" else None
