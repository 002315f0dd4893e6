"""The columns that a model was fitted on, and finding them in new input."""

from __future__ import annotations

import datetime as dt
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tabsight import _core, _options
from tabsight._runtime import UnsuitableError
from tabsight._table import Backend, Block, Dataset, Source, Table, read_dataset
from tabsight._table.estimators import match_columns
from tabsight._table.lazy import open_header
from tabsight._table.levels import to_micros

# Of a lazy table, this many rows are drawn to measure a model on.
_SAMPLE_ROWS = 1_000_000


@dataclass(frozen=True)
class Inputs:
    """What ``X`` looked like at ``fit``. The crate knows each column by its label as text.

    Attributes
    ----------
    labels : list
        Every column, in order, excluded ones too.
    declared : list of str
        The columns that were named in ``categorical``.
    """

    labels: list[Hashable]
    has_names: bool
    declared: list[str]
    backend: Backend = "polars"

    @cached_property
    def positions(self) -> dict[str, int]:
        """Each column's position, by the crate's name for it."""
        return {str(label): position for position, label in enumerate(self.labels)}

    def label(self, name: str) -> Hashable:
        """Return the user's label for the crate's `name`."""
        return self.labels[self.positions[name]]

    def find(self, owner: object, source: Source, names: Iterable[str]) -> dict[str, int]:
        """Return where the columns `names` stand in `source`; `owner` is named in errors."""
        names = list(dict.fromkeys(names))
        needed = [self.positions[name] for name in names]
        found = match_columns(owner, source, self.labels, needed, fitted_with_names=self.has_names)
        return dict(zip(names, found, strict=True))

    def read(self, source: Source, columns: dict[str, int]) -> Table:
        """Convert the `columns` that `find` gave, under the crate's names."""
        if not columns:
            # A table without columns would not know its length.
            rows = np.broadcast_to(0.0, (source.n_rows, 1))
            return Table([""], source.n_rows, source.backend, [Block([0], "number", rows)], [], [])
        declared = [columns[name] for name in self.declared if name in columns]
        return replace(source.read(list(columns.values()), declared), labels=list(columns))

    def read_outcomes(
        self,
        owner: object,
        model: _core.RuleModel,
        names: Iterable[str],
        X: Any,
        y: Any,
        sample_weight: Any,
        groups: Any,
        wild_values: Any = None,
    ) -> Dataset:
        """Read new rows with their target. Its features are the columns `names`.

        With `wild_values`, the rows are for intervals: any other features that `X` has come along,
        since it takes whole rows to tell copies.
        """
        header = open_header(X)
        if wild_values is not None and groups is None:
            others = [feature["name"] for feature in model.features]
            if self.has_names and header.has_names:
                others = [name for name in others if self.label(name) in header]
            names = [*names, *others]
        found = self.find(owner, header, names)
        labels = {name: header.labels[position] for name, position in found.items()}
        declared = [labels[name] for name in self.declared if name in labels]
        kept = {*labels.values()}
        dataset = read_dataset(
            X,
            y,
            task="classification" if model.classes else "regression",
            sample_weight=sample_weight,
            groups=groups,
            categorical=declared,
            exclude=[label for label in header.labels if label not in kept],
            wild_values="keep" if wild_values is None else wild_values,
            sample_rows=_SAMPLE_ROWS,
        )
        if dataset.task != model.task:
            wanted = {"rate": "a ts.Rate", "survival": "a ts.Survival"}.get(
                model.task, "a quantity"
            )
            raise ValueError(f"the model was fitted on {wanted}, so y must be one too")
        source = dataset.source
        columns = dict(zip(labels, source.positions(labels.values()), strict=True))
        return replace(dataset, features=self.read(source, columns))


def read_time(model: _core.RuleModel, time: Any) -> float | None:
    """Return a time in the unit of the model's own times, which for durations is the second."""
    if time is None:
        return None
    if model.task != "survival" or model.clock is None:
        raise UnsuitableError("only a model of a ts.Survival target predicts survival at a time")
    is_duration = isinstance(time, dt.timedelta | np.timedelta64)
    if is_duration != model.clock[1]:
        expected = f"{'a number' if is_duration else 'a timedelta'}, like the times at fit"
        raise TypeError(_options.invalid("time", time, expected))
    return to_micros(time).micros / 1e6 if is_duration else _options.number("time", time)
