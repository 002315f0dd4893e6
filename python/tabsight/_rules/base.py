"""What every rule estimator does: fitting, reading new rows, explaining and exporting."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, ClassVar, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from tabsight import _core, _options
from tabsight._note import Note
from tabsight._rules import expression, lazy, saved
from tabsight._rules.inputs import Inputs, read_time
from tabsight._rules.rules import Rules, active, feature_names
from tabsight._rules.validation import Validation
from tabsight._runtime import Runtime
from tabsight._table import (
    Dataset,
    Source,
    Table,
    frame_of_columns,
    is_lazy,
    make_frame,
    open_table,
    restore_values,
)
from tabsight._table.estimators import input_labels, read_training_data, record_input
from tabsight._table.lazy import open_header

# What `_adopt` sets, and a pickle therefore leaves out.
_DERIVED = frozenset(
    {"classes_", "positive_", "rules_", "notes_", "intercept_", "mean_", "cuts_", "penalty_"}
    | {"n_trees_", "feature_importances_", "n_features_in_", "feature_names_in_"}
    | {"_model", "_inputs", "_label_type"}
)


class RuleEstimator(BaseEstimator):  # type: ignore[misc]
    """What the rule estimators share, whichever search finds their rules.

    A subclass stores ``categorical``, ``exclude``, ``wild_values``, ``sample_rows``, ``n_jobs`` and
    ``progress``, and writes `_fit_model`.
    """

    _task: ClassVar[Literal["classification", "regression"]]

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Find the rules and their effects.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
            A dataframe or array, with text, dates and missing values as they are.
        y : vector of shape (n_rows,) or str
            The target, or its column in `X`.
        sample_weight : vector of shape (n_rows,) or str, optional
        groups : vector of shape (n_rows,) or str, optional
            Equal for rows that belong together, such as the visits of one patient.
        """
        runtime, seed = self._runtime(), self._seed()
        # A fit that fails must not leave the old rules beside the new columns.
        self._forget()
        dataset = self._read_training(X, y, sample_weight, groups, seed, runtime)
        self._fit_dataset(dataset, runtime, y, seed)
        self.notes_ += self._leak_notes(dataset, runtime)
        return self

    def explain(self, X: Any) -> Any:
        """Return what each rule adds to each row: its effect where it holds, and 0 elsewhere.

        A row's values and `intercept_` sum to its score: the quantity, the log-odds, or the
        logarithm of the rate or relative hazard.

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

    def reasons(self, X: Any, n: int = 3) -> Any:
        """Return what raised each row's score most, against a typical row.

        The typical row is on the larger side of every rule. So a reason is a printed rule that the
        row meets, or ``not (...)`` for a rule that most rows meet and this one does not.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        n : int
            The most reasons for a row. One that scores no higher on any rule has none.

        Returns
        -------
        dataframe
            ``row`` is the position in `X`, ``rule`` the text, and ``effect`` what it adds to the
            score; the largest first. A scorecard adds ``points``. With more than two classes, the
            reasons are those for the predicted ``class``. A pandas frame has the index of `X`.
        """
        source = open_table(X)
        table = self._read(source)
        found = self._model.reasons(table, _options.integer("n", n), self._runtime())
        columns: dict[str, Any] = {"row": found["rows"]}
        if len(self._model.classes) > 2:
            columns["class"] = self.classes_[found["outputs"]]
        columns["rule"] = np.array(found["texts"], dtype=str)[found["rules"]]
        columns["effect"] = found["effects"]
        if (unit := self._model.unit) is not None:
            columns["points"] = np.rint(found["effects"] / unit).astype(np.int64)
        frame = make_frame(columns, source.backend)
        return frame if source.index is None else frame.set_axis(source.index[found["rows"]])

    def validate(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        n_bands: int | None = None,
        time: Any = None,
        wild_values: Literal["auto", "keep"] = "auto",
    ) -> Validation:
        """Measure the whole model on rows that it has not seen.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        y : vector, str, Rate or Survival
            The target, as at `fit`. Rows where it is missing are left out.
        sample_weight, groups : vector or str, optional
            The intervals allow for both, and for exact copies of rows.
        n_bands : int, optional
            The most score bands: by default 10, or 4 for survival, and fewer on few rows.
        time : number or timedelta, optional
            For survival, the time by which risks are compared; by default the median follow-up.
        wild_values : {"auto", "keep"}
            Whether rows whose target is a code such as 99999 are left out.

        Returns
        -------
        Validation
        """
        dataset = self._read_outcomes(X, y, sample_weight, groups, wild_values)
        n_bands = _options.optional_integer("n_bands", n_bands)
        found = self._model.validate(
            dataset, n_bands, read_time(self._model, time), self._runtime()
        )
        return Validation(found, self._model, dataset.notes, dataset.source.backend)

    def points(self, X: Any) -> Any:
        """Return a scorecard's total for each row; lazily for a lazy table, as `predict` does."""
        check_is_fitted(self)
        model = self._model
        return self._apply(X, lambda table, runtime: model.points(table, runtime), "points")

    def to_json(self) -> str:
        """Return the model as JSON, which `load_rules` reads in this and every later release."""
        check_is_fitted(self)
        return self._model.to_json(self.notes_, saved.describe(self))

    def to_sql(
        self,
        dialect: str = "ansi",
        feature_names: Sequence[str] | None = None,
        *,
        output: Literal["prediction", "points", "reasons"] = "prediction",
        n: int = 3,
        time: Any = None,
    ) -> Any:
        """Return the model as an SQL expression.

        Parameters
        ----------
        dialect : {"ansi", "sqlite", "duckdb", "postgresql"}
        feature_names : list of str, optional
            The database's name for each column seen at `fit`. A model fitted on an array needs it.
        output : {"prediction", "points", "reasons"}
            "points" is a scorecard's total. "reasons" gives a list of `n` expressions for the
            texts that `reasons` gives, each NULL where a row has no more.
        n : int
        time : number or timedelta, optional
            For survival, predict the share still without the event at this time.

        Returns
        -------
        str, list or dict
            With two classes, the prediction is the probability of `positive_`. With more, it is a
            mapping from each class to the expression for its probability.
        """
        names = list(self._export_names(feature_names).values())
        output = _options.choice("output", output, ("prediction", "points", "reasons"))
        time = self._export_time(time, output)
        texts = self._model.to_sql(str(dialect), names, output, _options.integer("n", n), time)
        return texts if output == "reasons" else self._by_class(texts)

    def to_polars(
        self,
        feature_names: Sequence[str] | None = None,
        *,
        output: Literal["prediction", "points"] = "prediction",
        time: Any = None,
    ) -> Any:
        """Return the model as a Polars expression, or a mapping of them, as `to_sql` does."""
        names = self._export_names(feature_names)
        output = _options.choice("output", output, ("prediction", "points"))
        time = self._export_time(time, output)
        return self._by_class(expression.build(self._model, self._inputs, names, output, time))

    def __getstate__(self) -> dict[str, Any]:
        """The parameters, and a fitted model in its saved format, which every release reads."""
        state = {name: value for name, value in vars(self).items() if name not in _DERIVED}
        if self.__sklearn_is_fitted__():
            state["_saved"] = {
                "model": self._model.to_json(self.notes_, "{}"),
                "inputs": asdict(self._inputs),
                "label_type": self._label_type,
            }
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Parameters that are newer than the pickle get their defaults.
        parameters = inspect.signature(type(self)).parameters.values()
        self.__dict__.update(
            {it.name: it.default for it in parameters if it.default is not it.empty}
        )
        self.__dict__.update(state)
        if (fitted := self.__dict__.pop("_saved", None)) is not None:
            model = _core.RuleModel(fitted["model"])
            self._adopt(model, Inputs(**fitted["inputs"]), model.notes, fitted["label_type"])
        elif "_model" in state:
            # Release 0.1.0 pickled every attribute.
            self._adopt(self._model, self._inputs, self.rules_.notes, self._label_type)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def _forget(self) -> None:
        for name in [name for name in vars(self) if name.endswith("_") or name in _DERIVED]:
            delattr(self, name)

    def _read_training(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, seed: int, runtime: Runtime
    ) -> Dataset:
        return read_training_data(
            self,
            X,
            y,
            task=self._task,
            sample_weight=sample_weight,
            groups=groups,
            categorical=self.categorical,
            exclude=self.exclude,
            wild_values=self.wild_values,
            sample_rows=self.sample_rows,
            seed=seed,
            runtime=runtime,
        )

    def _fit_model(self, dataset: Dataset, seed: int, runtime: Runtime) -> _core.RuleModel:
        """Run the search."""
        raise NotImplementedError

    def _fit_dataset(
        self, dataset: Dataset, runtime: Runtime, y: Any = None, seed: int | None = None
    ) -> Self:
        """The second half of `fit`. `y` only tells the type of the classes."""
        self._check_target(dataset.targets)
        model = self._fit_model(dataset, self._seed() if seed is None else seed, runtime)
        return self._adopt_fitted(model, dataset, y)

    def _leak_notes(self, dataset: Dataset, runtime: Runtime) -> list[Note]:
        """The notes on columns of the fitted rules that may give the target away."""
        return []

    def _check_target(self, target: Table) -> None:
        """Refuse a target that does not suit the task."""

    def _seed(self) -> int:
        return _options.seed(getattr(self, "random_state", 0))

    def _runtime(self) -> Runtime:
        return Runtime(self.n_jobs, self.progress)

    def _adopt_fitted(self, model: _core.RuleModel, dataset: Dataset, y: Any) -> Self:
        features, source = dataset.features, dataset.source
        declared = [features.names[it.position] for it in features.factors if it.declared]
        inputs = Inputs(input_labels(dataset), source.has_names, sorted(declared), source.backend)
        has_labels = model.classes and y is not None and not dataset.target_is_named
        label_type = _label_type(y) if has_labels else None
        return self._adopt(model, inputs, dataset.notes + model.notes, label_type)

    def _adopt_like(self, other: RuleEstimator, model: _core.RuleModel) -> Self:
        """Adopt a `model` that was made from that of `other`, with its columns and notes."""
        notes = list(dict.fromkeys([*other.notes_, *model.notes]))
        return self._adopt(model, other._inputs, notes, other._label_type)

    def _adopt(
        self, model: _core.RuleModel, inputs: Inputs, notes: list[Note], label_type: str | None
    ) -> Self:
        """Set every fitted attribute; `label_type` is the numpy type of the user's classes."""
        features = model.features
        record_input(self, inputs.labels, has_names=inputs.has_names)
        if classes := model.classes:
            self.classes_ = _class_array(classes, label_type)
            self.positive_ = None if model.positive is None else classes[model.positive]
        self.notes_ = notes
        self.rules_ = Rules(model, inputs, notes)
        self.intercept_, self.mean_ = (
            values[0] if len(values) == 1 else np.array(values)
            for values in (model.intercept, model.mean)
        )
        if model.is_sirus:
            self.penalty_, self.n_trees_ = model.penalty, model.n_trees
        self.cuts_ = {
            inputs.label(it["name"]): restore_values(
                it["cuts"], "number" if it["kind"] == "float32" else it["kind"]
            )
            for it in features
            if it["kind"] != "categorical"
        }
        self.feature_importances_ = np.zeros(len(inputs.labels))
        positions = [inputs.positions[it["name"]] for it in features]
        self.feature_importances_[positions] = model.feature_importances()
        self._inputs, self._label_type, self._model = inputs, label_type, model
        return self

    def _needed(self) -> list[str]:
        check_is_fitted(self)
        return feature_names(active(self.rules_))

    def _read(self, source: Source) -> Table:
        needed = self._needed()
        return self._inputs.read(source, self._inputs.find(self, source, needed))

    def _read_outcomes(
        self, X: Any, y: Any, sample_weight: Any, groups: Any = None, wild_values: Any = None
    ) -> Dataset:
        needed = self._needed()
        return self._inputs.read_outcomes(
            self, self._model, needed, X, y, sample_weight, groups, wild_values
        )

    def _apply(self, X: Any, compute: lazy.Compute, names: str | list[Any] = "prediction") -> Any:
        """Run `compute` on the columns of the rules: at once, or lazily if `X` is lazy."""
        if is_lazy(X):
            columns = self._inputs.find(self, open_header(X), self._needed())
            return lazy.apply(X, self._inputs, columns, compute, names)
        return compute(self._read(open_table(X)), self._runtime())

    def _by_class(self, outputs: list[Any]) -> Any:
        if len(outputs) == 1:
            return outputs[0]
        return dict(zip(self.classes_.tolist(), outputs, strict=True))

    def _export_time(self, time: Any, output: str) -> float | None:
        if time is not None and output != "prediction":
            raise ValueError(f"`time` goes with the prediction, not with output={output!r}")
        return read_time(self._model, time)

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
        return {it["name"]: names[inputs.positions[it["name"]]] for it in self._model.features}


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
