"""Input for scikit-learn estimators: its conventions at ``fit``, and matching columns later."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Hashable, Sequence
from typing import Any

import numpy as np
from sklearn.exceptions import DataConversionWarning

from tabsight._table.buffers import MISSING, Factor, Table
from tabsight._table.dataset import Dataset, read_dataset
from tabsight._table.lazy import is_lazy
from tabsight._table.read import open_table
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
    _refuse_missing(dataset.targets)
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


def _refuse_missing(targets: Table) -> None:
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
