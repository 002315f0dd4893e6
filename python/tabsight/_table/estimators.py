"""Input for scikit-learn estimators: its conventions at ``fit``, and matching columns later."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from sklearn import get_config
from sklearn.exceptions import DataConversionWarning

from tabsight._table.buffers import MISSING, Factor, Table
from tabsight._table.dataset import Dataset, read_dataset
from tabsight._table.from_numpy import as_array
from tabsight._table.lazy import is_lazy, select
from tabsight._table.read import is_structured, open_table
from tabsight._table.source import Source


def read_training_data(estimator: Any, X: Any, y: Any, **options: Any) -> Dataset:
    """Read the arguments of ``fit`` as `read_dataset` does, but refuse missing targets.

    Sets ``n_features_in_`` and, where the columns are named by text, ``feature_names_in_``. Both
    describe `input_labels`.
    """
    if y is None:
        name = type(estimator).__name__
        raise ValueError(f"{name} requires y to be passed, but the target y is None")
    if not is_lazy(X):
        X = open_table(X)
        for count, noun in ((X.n_rows, "sample"), (len(X.labels), "feature")):
            if count == 0:
                what = "rows" if noun == "sample" else "feature columns"
                raise ValueError(
                    f"the table has no {what}: found 0 {noun}(s) "
                    f"(shape={(X.n_rows, len(X.labels))}) while a minimum of 1 is required."
                )
    if isinstance(y, np.ndarray) and y.shape[1:] == (1,) and not options.get("joint"):
        message = "A column-vector y was passed when a 1d array was expected; use y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=3)
    dataset = read_dataset(X, y, **options)
    refuse_missing(dataset.targets)
    record_input(estimator, input_labels(dataset), has_names=dataset.source.has_names)
    return dataset


def record_input(estimator: Any, labels: list[Hashable], *, has_names: bool) -> None:
    """Set ``n_features_in_`` and ``feature_names_in_``."""
    estimator.n_features_in_ = len(labels)
    if has_names and all(isinstance(label, str) for label in labels):
        estimator.feature_names_in_ = np.array(labels, dtype=object)
    elif hasattr(estimator, "feature_names_in_"):
        del estimator.feature_names_in_


def input_labels(dataset: Dataset) -> list[Hashable]:
    """Return the columns that later input should have: all of ``X`` but a target among them."""
    return [label for label in dataset.labels if label not in dataset.named_targets]


def match_columns(
    estimator: Any,
    source: Source,
    fitted_labels: Sequence[Hashable],
    needed: Collection[int],
    *,
    fitted_with_names: bool,
) -> list[int]:
    """Find in new input the columns that stood at the positions `needed` at ``fit``.

    Frames are matched by name. Where either side is an array, they are matched by position, and
    the widths must agree.
    """
    if fitted_with_names and source.has_names:
        return source.positions(fitted_labels[position] for position in needed)
    if len(source.labels) != len(fitted_labels):
        raise ValueError(
            f"X has {len(source.labels)} features, but {type(estimator).__name__} is expecting "
            f"{len(fitted_labels)} features as input"
        )
    if source.has_names and set(source.labels) == set(fitted_labels):
        return source.positions(fitted_labels[position] for position in needed)
    if fitted_with_names and all(isinstance(label, str) for label in fitted_labels):
        warnings.warn(
            f"X does not have valid feature names, but {type(estimator).__name__} was fitted with "
            "feature names; its columns are taken in the order seen at fit",
            UserWarning,
            stacklevel=3,
        )
    return list(needed)


def take_columns(X: Any, source: Source, columns: list[int]) -> Any:
    """Return the `columns` of ``X``, which `source` has opened, in its own library and types."""
    labels = [source.labels[column] for column in columns]
    if is_lazy(X):
        return select(X, labels)
    if is_structured(X):
        return X[labels]
    if not source.has_names:
        return as_array(X)[:, columns]
    if source.backend == "pandas":
        return X.take(columns, axis=1)
    if source.backend == "pyarrow":
        return X.select(columns)
    if isinstance(X, Mapping):
        return nw.from_dict({str(it): X[it] for it in labels}, backend="polars").to_native()
    return nw.from_native(X)[:, columns].to_native()


def as_configured(estimator: Any, output: Any) -> Any:
    """Convert a frame to the library that ``set_output`` asks for, if it asks for one.

    scikit-learn's own conversion goes through an array, which loses the columns' types.
    """
    default = get_config()["transform_output"]
    library = getattr(estimator, "_sklearn_output_config", {}).get("transform", default)
    if library not in ("pandas", "polars") or isinstance(output, np.ndarray):
        return output
    frame = nw.from_native(output)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    return frame.to_pandas() if library == "pandas" else frame.to_polars()


def refuse_missing(targets: Table) -> None:
    """Refuse targets with missing values, as estimators do."""
    for position, label in enumerate(targets.labels):
        values = targets.column(position)
        if isinstance(values, Factor):
            n_missing = np.count_nonzero(values.codes == MISSING)
        else:
            n_missing = np.count_nonzero(np.isnan(values))
        if n_missing:
            raise ValueError(
                f'the target "{label}" is missing (null or NaN) in {n_missing:,} row(s); '
                "drop those rows before fitting"
            )
