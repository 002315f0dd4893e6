"""A model as Polars expressions."""

from __future__ import annotations

import datetime as dt
import functools
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from tabsight import _core
from tabsight._rules.rules import Condition, Rule
from tabsight._table import Kind


def build(model: _core.RuleModel, rules: Sequence[Rule], names: Mapping[str, str]) -> list[pl.Expr]:
    """Return an expression per output; `names` maps the crate's names to the frame's."""
    kinds = {name: kind for name, kind, _ in model.features}
    # Repeated, so that a model without rules still gives a value per row.
    scores = [pl.repeat(value, pl.len(), dtype=pl.Float64) for value in model.intercept]
    if rules:
        scores = [pl.lit(value, pl.Float64) for value in model.intercept]
    for rule in rules:
        tests = (
            _holds(part, _column(names[str(part.feature)]), kinds[str(part.feature)])
            for part in rule.conditions
        )
        inside = pl.when(functools.reduce(operator.and_, tests))
        sides = zip(scores, np.atleast_1d(rule.then), np.atleast_1d(rule.otherwise), strict=True)
        scores = [
            score + inside.then(rule.weight * float(then)).otherwise(rule.weight * float(otherwise))
            for score, then, otherwise in sides
        ]
    if model.scores_are_log_odds and len(scores) == 1:
        scores = [1 / (1 + (-scores[0]).exp())]
    elif model.scores_are_log_odds:
        total = pl.sum_horizontal(score.exp() for score in scores)
        scores = [score.exp() / total for score in scores]
    aliases = map(str, model.classes) if len(scores) > 1 else ["prediction"]
    return [score.alias(alias) for score, alias in zip(scores, aliases, strict=True)]


def _column(name: str) -> pl.Expr:
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        # Polars reads such a name as a pattern.
        return pl.col(f"^{pl.escape_regex(name)}$")
    return pl.col(name)


def _holds(condition: Condition, column: pl.Expr, kind: Kind) -> pl.Expr:
    value: Any = condition.value
    if kind in ("number", "float32", "integer"):
        column = _as_float(column)
    elif condition.op == "in" and isinstance(value[-1], str):
        column, value = column.cast(pl.String), list(map(str, value))
    elif condition.op == "in" and any(
        abs(level) >= 2**53 and type(level) is int for level in value
    ):
        column = column.cast(pl.Int64)
    elif condition.op == "in":
        column, value = _as_float(column), list(map(float, value))
    elif kind == "datetime_utc":
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        value = value.replace(tzinfo=None) if isinstance(value, dt.datetime) else value
    elif kind == "time" and isinstance(value, np.timedelta64):
        column = column.to_physical().cast(pl.Duration("ns"))
    elif value is None and kind == "categorical":
        # Codes held as floats may be NaN. The text "NaN" is a level like any other.
        is_float = pl.dtype_of(column).matches(pl.selectors.float())
        column = pl.when(~is_float | (column.cast(pl.String) != "NaN")).then(column)

    match condition.op:
        case "is missing":
            return column.is_null()
        case "is not missing":
            return column.is_not_null()
        case "in":
            passes = column.is_in(list(value))
        case "<":
            passes = column < value
        case ">=":
            passes = column >= value
    return passes.fill_null(condition.missing)


def _as_float(column: pl.Expr) -> pl.Expr:
    # The product fails for text and dates, which a cast alone would turn into numbers.
    return (column * pl.lit(1.0, pl.Float64)).cast(pl.Float64).fill_nan(None)
