"""Splitting a call's arguments into features, targets and weights."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabsight import _options
from tabsight._note import Note
from tabsight._runtime import Runtime
from tabsight._table.buffers import Factor, Table
from tabsight._table.lazy import SAMPLE_ROWS, check_named, collect_sample, is_lazy, open_header
from tabsight._table.read import check_paired, open_table, read_vector
from tabsight._table.source import Source

Task: TypeAlias = Literal["auto", "classification", "regression", "rate", "survival"]


@dataclass
class Dataset:
    """Features, targets and weights of equal length. The crates check their values.

    Attributes
    ----------
    targets : Table
        One column, several for a joint target, or none if ``y`` was None.
    weights : ndarray or None
        The user's weights, times any that undo a sample's favouring of rare classes.
    source : Source
        All of ``X``, for finding further names.
    target_is_named : bool
        Whether the targets are columns of ``X``.
    task : str
        How the targets are read.
    groups : Table or None
        One column, in which rows that belong together are equal.
    rows : ndarray or None
        If ``X`` was sampled, each row's position in it.
    notes : list of Note
        What was sampled; put these before the crate's notes.
    """

    features: Table
    targets: Table
    weights: NDArray[np.float64] | None
    source: Source
    target_is_named: bool
    task: Task = "auto"
    groups: Table | None = None
    rows: NDArray[np.int64] | None = None
    notes: list[Note] = field(default_factory=list)


def read_dataset(
    X: Any,
    y: Any,
    *,
    task: Task = "auto",
    sample_weight: Any = None,
    groups: Any = None,
    categorical: Any = (),
    exclude: Any = (),
    joint: bool = False,
    target_as_classes: bool = False,
    sample_rows: int = SAMPLE_ROWS,
    seed: int = 0,
    runtime: Runtime | None = None,
) -> Dataset:
    """Read ``X``, ``y`` and ``sample_weight``; the last two are each a column's name or a vector.

    With `joint`, ``y`` may also be several names or a table. With `target_as_classes` it is read
    as codes, exactly, whatever its type. A lazy ``X`` gives a sample of `sample_rows`.
    """
    sample_rows = _options.integer("sample_rows", sample_rows)
    target_as_classes = target_as_classes or task == "classification"
    sample = None
    if is_lazy(X):
        check_named(open_header(X), y=y, sample_weight=sample_weight, groups=groups)
        sample = collect_sample(X, y, size=sample_rows, seed=seed, exclude=exclude, runtime=runtime)
        X, exclude = sample.frame, ()

    source = open_table(X)
    declared = source.positions(_options.names(categorical))
    used = source.positions(_options.names(exclude))
    if (target_names := _column_names(source, y)) is not None:
        columns = list(dict.fromkeys(source.positions(target_names)))
        targets = source.read(columns, columns if target_as_classes else declared)
        used += columns
    else:
        given = open_table(y, vector_name="y")
        check_paired(source, given, "y")
        columns = given.others(())
        targets = given.read(columns, columns if target_as_classes else ())
    if len(targets.labels) > 1 and not joint:
        raise ValueError(f"y should be a 1d array or one column, not {len(targets.labels)}")

    weights = read_weights(source, sample_weight)
    if source.is_name(sample_weight):
        used += source.positions([sample_weight])
    if source.is_name(groups):
        used += source.positions([groups])
    features = source.read(source.others(used), declared)
    dataset = Dataset(features, targets, weights, source, target_names is not None, task)
    dataset.groups = read_groups(source, groups)
    if sample is not None:
        dataset.rows, dataset.notes = sample.rows, sample.notes
        if sample.weights is not None:
            dataset.weights = sample.weights if weights is None else sample.weights * weights
    return dataset


def read_weights(source: Source, sample_weight: Any) -> NDArray[np.float64] | None:
    """Read weights given as a column's name or as a vector."""
    if sample_weight is None:
        return None
    if source.is_name(sample_weight):
        table = source.read(source.positions([sample_weight]))
    else:
        given = open_table(sample_weight, vector_name="sample_weight")
        check_paired(source, given, "sample_weight")
        table = read_vector(given, "sample_weight")
    weights = table.column(0)
    if not isinstance(weights, Factor):
        return np.ascontiguousarray(weights, dtype=np.float64)
    if any(isinstance(level, str) for level in weights.levels):
        raise TypeError("sample_weight holds text; weights must be numbers")
    numbers = np.array([*weights.levels, np.nan], dtype=np.float64)
    return numbers[np.minimum(weights.codes, len(weights.levels))]


def read_groups(source: Source, groups: Any) -> Table | None:
    """Read groups given as a column's name or as a vector."""
    if groups is None:
        return None
    if source.is_name(groups):
        column = source.positions([groups])
        return source.read(column, column)
    given = open_table(groups, vector_name="groups")
    check_paired(source, given, "groups")
    return read_vector(given, "groups", categorical=True)


def _column_names(source: Source, y: Any) -> list[Hashable] | None:
    """The columns that ``y`` names, or None if it holds the values themselves."""
    if y is None:
        return []
    if source.is_name(y):
        return [y]
    if not isinstance(y, list | tuple) or not 0 < len(y) <= len(source.labels):
        return None
    all_found = all(item in source for item in y)
    if len(y) == source.n_rows:
        is_names = all_found and len(set(y)) == len(y) and all(isinstance(n, str) for n in y)
    else:
        is_names = all_found or all(isinstance(item, str) for item in y)
    return list(y) if is_names else None
