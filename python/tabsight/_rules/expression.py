"""A model as Polars expressions."""

from __future__ import annotations

import datetime as dt
import functools
import operator
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from tabsight import _core
from tabsight._rules.inputs import Inputs
from tabsight._rules.rules import threshold_of
from tabsight._table import Level
from tabsight._table.levels import Time, to_micros

if TYPE_CHECKING:
    from tabsight._core._model import ConditionOut, FeatureOut

# The end of this fills up a month, a day or a time without seconds.
_MIDNIGHT = "0000-01-01 00:00:00"
_OFFSET = r"(Z|[+-]\d\d:?(?:\d\d)?)$"


def build(
    model: _core.RuleModel,
    inputs: Inputs,
    names: Mapping[str, str],
    output: str,
    time: float | None,
) -> list[pl.Expr]:
    """Return an expression per output; `names` maps the crate's names to the frame's."""
    features = {feature["name"]: feature for feature in model.features}
    intercept, rules = model.exported()

    def holds(part: ConditionOut) -> pl.Expr:
        name = part["feature"]
        return _holds(part, _column(names[name]), features[name], name in inputs.declared)

    insides = [functools.reduce(operator.and_, map(holds, it["conditions"])) for it in rules]

    def total(start: float, terms: list[Any], dtype: type[pl.DataType]) -> pl.Expr:
        # Repeated, so that a model without rules still gives a value per row.
        first = pl.lit(start, dtype) if rules else pl.repeat(start, pl.len(), dtype=dtype)
        cases = zip(insides, terms, strict=True)
        return sum((pl.when(inside).then(term).otherwise(0) for inside, term in cases), first)

    if output == "points" or model.unit is not None:
        model.points_table()
        points = total(0, [rule["points"] for rule in rules], pl.Int32)
        if output == "points":
            return [points.alias("points")]
        scores = [intercept[0] + model.unit * points.cast(pl.Float64)]
    else:
        scores = [
            total(start, [rule["effect"][at] for rule in rules], pl.Float64)
            for at, start in enumerate(intercept)
        ]
    if time is not None:
        scores = [(-model.baseline_at(time) * scores[0].exp()).exp()]
    elif model.task in ("rate", "survival"):
        scores = [scores[0].exp()]
    elif model.scores_are_log_odds and len(scores) == 1:
        scores = [1 / (1 + (-scores[0]).exp())]
    elif model.scores_are_log_odds:
        whole = pl.sum_horizontal(score.exp() for score in scores)
        scores = [score.exp() / whole for score in scores]
    aliases = map(str, model.classes) if len(scores) > 1 else ["prediction"]
    return [score.alias(alias) for score, alias in zip(scores, aliases, strict=True)]


def _column(name: str) -> pl.Expr:
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        # Polars reads such a name as a pattern.
        return pl.col(f"^{pl.escape_regex(name)}$")
    return pl.col(name)


def _holds(part: ConditionOut, column: pl.Expr, feature: FeatureOut, is_declared: bool) -> pl.Expr:
    value: Any
    if feature["kind"] == "categorical":
        column, value = _as_levels(column, part["levels"], feature, is_declared)
    else:
        column, value = _as_ordered(column, threshold_of(part), feature)
    match part["op"]:
        case "is missing":
            return column.is_null() & part["missing"]
        case "is not missing":
            return column.is_not_null() | part["missing"]
        case "in":
            passes = column.is_in(value)
        case "not in":
            passes = ~column.is_in(value)
        case "<":
            passes = column < value
        case ">=":
            passes = column >= value
    return passes.fill_null(part["missing"])


def _as_levels(
    column: pl.Expr, levels: list[Level], feature: FeatureOut, is_declared: bool
) -> tuple[pl.Expr, list[Any]]:
    """The column and the listed levels, in a form in which they compare."""
    known = levels or feature["levels"]
    if not known:
        # A model of format 1 does not say whether its codes were floats, which may be NaN.
        is_value = column.cast(pl.String) != "NaN"
        return pl.when(is_value).then(column) if is_declared else column, []
    if isinstance(known[-1], str):
        column, texts = column.cast(pl.String), list(map(str, levels))
        if feature["spelling"] != "verbatim":
            column = column.str.strip_chars().str.normalize("NFC")
        if feature["spelling"] == "caseless":
            column, texts = column.str.to_lowercase(), list(map(str.lower, texts))
        return column, texts
    if isinstance(known[-1], Time):
        micros = [to_micros(level).micros for level in levels]
        if isinstance(known[-1], dt.time):
            return column.to_physical() // 1000, micros
        is_length = isinstance(known[-1], dt.timedelta)
        return column.dt.total_microseconds() if is_length else column.dt.epoch("us"), micros
    if any(type(level) is int and abs(level) >= 2**53 for level in levels):
        return column.cast(pl.Int64), levels
    return _as_float(column), np.array(levels, dtype=np.float64).tolist()


def _as_ordered(column: pl.Expr, value: Any, feature: FeatureOut) -> tuple[pl.Expr, Any]:
    """The column and the threshold, in a form in which they compare."""
    kind = feature["kind"]
    if feature["is_dated_text"]:
        column = _parse_iso(column, has_offset=kind == "datetime_utc")
    if kind in ("number", "float32", "integer"):
        column = _as_float(column)
    elif kind == "datetime_utc":
        column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        value = value.replace(tzinfo=None) if isinstance(value, dt.datetime) else value
    elif kind == "time" and isinstance(value, np.timedelta64):
        column = column.to_physical().cast(pl.Duration("ns"))
    return column, value


def _parse_iso(column: pl.Expr, *, has_offset: bool) -> pl.Expr:
    """ISO 8601 text, or dates that were parsed already, as datetimes."""
    text = column.cast(pl.String).str.strip_chars().str.to_uppercase()
    text = pl.when(text != "").then(text.str.replace("T", " "))
    local = text.str.replace(_OFFSET, "") if has_offset else text
    local = local + pl.lit(_MIDNIGHT).str.slice(local.str.len_chars())
    if not has_offset:
        return local.str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us")
    zoned = local + text.str.extract(_OFFSET).fill_null("").str.replace("Z", "+00:00")
    return zoned.str.to_datetime("%Y-%m-%d %H:%M:%S%.f%#z", time_unit="us", time_zone="UTC")


def _as_float(column: pl.Expr) -> pl.Expr:
    # The product fails for text and dates, which a cast alone would turn into numbers.
    return (column * pl.lit(1.0, pl.Float64)).cast(pl.Float64).fill_nan(None)
