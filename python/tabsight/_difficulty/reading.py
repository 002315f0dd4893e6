"""A test table beside the training table, and a table's rows as the user wrote them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._note import Note
from tabsight._runtime import Runtime
from tabsight._table import MISSING, Block, Dataset, Factor, Table, restore_values
from tabsight._table.lazy import open_header


def read_test(test: Any, y: Any, train: Dataset, read: partial[Dataset]) -> Dataset:
    """Read the ``test`` argument as `read` read the training table, with the same features."""
    if isinstance(test, tuple) and len(test) == 2:
        test, y = test
    elif isinstance(test, tuple) or not train.named_targets:
        raise TypeError("y is not a column's name, so pass test=(X_test, y_test)")
    header, options = open_header(test), dict(read.keywords)
    for name in ("groups", "sample_weight"):
        if options[name] is not None and not train.source.is_name(options[name]):
            raise TypeError(f"with test=, {name} must name a column that both tables have")
    features = set(train.features.labels)
    for label in train.features.labels:
        if label not in header:
            raise ValueError(f'the test table lacks the column "{label}"')
    options["exclude"] = [label for label in header.labels if label not in features]
    options["categorical"] = [it for it in _options.names(options["categorical"]) if it in header]
    try:
        return read(test, y, **options | {"task": train.task})
    except ValueError as error:
        raise ValueError(f"in the test table, {error}") from error


def stack(train: Dataset, test: Dataset, runtime: Runtime) -> Dataset:
    """Put the test rows below the training rows."""
    if test.task != train.task and "auto" not in (test.task, train.task):
        raise ValueError(f"the test table's target is for {test.task}, not for {train.task}")
    position = {label: at for at, label in enumerate(test.features.labels)}
    order = [position[label] for label in train.features.labels]
    targets = list(range(len(train.targets.labels)))
    if len(test.targets.labels) != len(targets):
        raise ValueError("the test table's target is not of the same kind as y")
    stacked = replace(
        train,
        features=_stack(train.features, test.features, order, runtime),
        targets=_stack(train.targets, test.targets, targets, runtime),
        notes=[
            *train.notes,
            *(Note(f"Test table: {it}", it.kind, it.columns) for it in test.notes),
        ],
    )
    if train.groups is not None and test.groups is not None:
        stacked.groups = _stack(train.groups, test.groups, [0], runtime)
    if train.weights is not None or test.weights is not None:
        ones = (
            np.ones(it.features.n_rows) if it.weights is None else it.weights
            for it in (train, test)
        )
        stacked.weights = np.concatenate(list(ones))
    return stacked


def _stack(top: Table, bottom: Table, order: list[int], runtime: Runtime) -> Table:
    """Stack the columns of `top` on those of `bottom` at `order`."""
    lower = dict(_pieces(bottom))
    matched = [
        replace(piece, position=at) if isinstance(piece, Factor) else replace(piece, positions=[at])
        for at, piece in enumerate(lower[position] for position in order)
    ]
    try:
        aligned = Table.of(top.labels, bottom.n_rows, top.backend, [*matched])
        _core.check_contents(aligned, top, runtime)
    except ValueError as error:
        raise ValueError(f"in the test table, {error}") from None
    pieces = [_concatenate(upper, matched[at]) for at, upper in _pieces(top)]
    return Table.of(top.labels, top.n_rows + bottom.n_rows, top.backend, [*pieces])


def _pieces(table: Table) -> Iterator[tuple[int, Block | Factor]]:
    """Each column on its own, with dates that came as text read as dates."""
    for block in table.blocks:
        for at, position in enumerate(block.positions):
            yield position, Block([position], block.kind, block.values[:, at : at + 1])
    for position in (at for at, kind in enumerate(table.kinds) if kind == "categorical"):
        yield position, table.piece(position)
    for position, kind in table.dated_texts.items():
        yield position, Block([position], kind, np.asarray(table.column(position))[:, np.newaxis])


def _concatenate(upper: Block | Factor, lower: Block | Factor) -> Block | Factor:
    if isinstance(upper, Block) and isinstance(lower, Block):
        kind = "number" if upper.kind == "integer" != lower.kind else upper.kind
        return Block(upper.positions, kind, np.concatenate([upper.values, lower.values]))
    # One library's booleans or empty column may be another's numbers.
    upper, lower = _as_factor(upper), _as_factor(lower)
    codes = np.where(lower.codes == MISSING, lower.codes, lower.codes + len(upper.levels))
    return replace(
        upper,
        codes=np.concatenate([upper.codes, codes]),
        levels=[*upper.levels, *lower.levels],
        order=upper.order if set(lower.levels) <= set(upper.levels) else None,
        printed=None,
    )


def _as_factor(piece: Block | Factor) -> Factor:
    if isinstance(piece, Factor):
        return piece
    values = piece.values[:, 0]
    levels = np.unique(values[~np.isnan(values)])
    codes = np.where(np.isnan(values), MISSING, np.searchsorted(levels, values)).astype(np.uint32)
    return Factor(piece.positions[0], codes, levels.tolist())


def cells(table: Table, position: int) -> NDArray[Any]:
    """Return a copy of one column in its own terms, with None for a missing level."""
    piece = table.piece(position)
    if isinstance(piece, Factor):
        levels = np.array([*piece.levels, None], dtype=object)
        return levels[np.minimum(piece.codes, len(piece.levels))]
    return np.array(restore_values(piece.values[:, 0], piece.kind))
