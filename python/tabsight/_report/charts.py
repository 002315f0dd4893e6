"""The page's charts, as rows of bars that the template draws. They fit any width."""

from __future__ import annotations

import math
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter
from itertools import groupby
from typing import TYPE_CHECKING, Any

import narwhals.stable.v2 as nw
import numpy as np

from tabsight import _plotting
from tabsight._report.findings import outcome_by_cluster
from tabsight._report.outcome import DAY, Outcome, percent
from tabsight._result import counted, listed

if TYPE_CHECKING:
    from tabsight._clusters import ClusterProfile, ClusterRules, Smart
    from tabsight._difficulty import Difficulty
    from tabsight._ranking import PairRanking, Ranking
    from tabsight._report.related import RelatedColumns
    from tabsight._report.result import Report

_FEW_ROWS = 20
_MAX_BARS = 15
_MAX_EFFECTS, _MAX_SUBSTITUTES = 6, 3
_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d) \d\d:\d\d:[\d.]+(?: UTC)?")
_MODELS = {"linear": "linear model", "rules": "a few rules", "boosted": "boosted model"}


@dataclass
class Bar:
    """One row of a chart. Positions are percentages of the chart's width.

    Attributes
    ----------
    pieces : list of (start, width, colour)
    whisker : (start, end) or None
    """

    label: str
    text: str
    pieces: list[tuple[float, float, str]]
    whisker: tuple[float, float] | None = None
    remark: str = ""


@dataclass
class Chart:
    """Bars under a title, with a line at `mark` if that is given."""

    bars: list[Bar]
    mark: float | None = None
    title: str = ""
    remark: str = ""


@dataclass
class Grid:
    """The target over two columns. A cell has its text and colour, unless its rows are too few."""

    down: str
    across: str
    rows: list[str]
    columns: list[str]
    cells: dict[tuple[str, str], tuple[str, str]]


@dataclass
class Scale:
    """Maps values from `low` to `high` onto a chart's width. Bars grow from `origin`."""

    low: float
    high: float
    origin: float

    @classmethod
    def around(cls, origin: float, values: Iterable[float]) -> Scale:
        """Make room for the `values`, and for part of their intervals."""
        known = [origin, *filter(math.isfinite, values)]
        margin = 0.08 * (max(known) - min(known)) or 1.0
        return cls(min(known) - margin, max(known) + margin, origin)

    def at(self, value: float) -> float:
        """Return the position of `value`, or of the nearer end."""
        return round(float(np.clip(100 * (value - self.low) / (self.high - self.low), 0, 100)), 2)

    def bar(self, label: object, text: str, value: float, *ends: float, colour: str = "") -> Bar:
        """Draw `value`, with the `ends` of its interval. By default, its side gives its colour."""
        if not math.isfinite(value):
            return Bar(str(label), "", [])
        start, end = sorted([self.at(self.origin), self.at(value)])
        colour = colour or (_plotting.RED if value > self.origin else _plotting.BLUE)
        has_ends = bool(ends) and not np.isnan(ends).any()
        whisker = (self.at(ends[0]), self.at(ends[1])) if has_ends else None
        return Bar(str(label), text, [(start, round(end - start, 2), colour)], whisker)


def shares(labelled: Iterable[tuple[object, float]], most: float | None = None) -> Chart:
    """Draw the first few shares, on a scale up to `most` or to the largest."""
    shown = list(labelled)[:_MAX_BARS]
    scale = Scale(0, most or max([1e-9, *(share for _, share in shown)]), 0)
    return Chart([scale.bar(name, percent(it), it, colour=_plotting.BLUE) for name, it in shown])


def gains(ranking: Ranking, selected: Sequence[Hashable]) -> Chart:
    """Draw what each selected column adds, and say which columns could stand in for it."""
    explained = dict(zip(ranking.features, ranking.explained, strict=True))
    chart = shares((name, float(np.clip(explained[name], 0, 1))) for name in selected)
    for name, bar in zip(selected, chart.bars, strict=False):
        if name in ranking.partners:
            bar.remark = f"(beside {ranking.partners[name]})"
        elif others := ranking.substitutes.get(name):
            bar.remark = f"(or {', '.join(map(str, others[:_MAX_SUBSTITUTES]))})"
    return chart


def effects(report: Report, ranking: Ranking, outcome: Outcome) -> list[Chart]:
    """Draw the target by band or level of each leading column, all on one scale."""
    leading = list(map(str, report.selected[:_MAX_EFFECTS]))
    by_column: dict[str, list[dict[str, Any]]] = {}
    for row in _effects(ranking, outcome):
        if str(row["feature"]) in leading:
            by_column.setdefault(str(row["feature"]), []).append(row)
    if outcome.has_many_classes:
        return [_stacked(name, rows, outcome) for name, rows in by_column.items()]
    for name in set(map(str, report.overview.nominal)).intersection(by_column):
        by_column[name].sort(key=lambda row: row["value"])
    # A band of a few rows must not set the scale for all.
    every = [row for rows in by_column.values() for row in rows]
    values = [row["value"] for row in [it for it in every if it["rows"] >= _FEW_ROWS] or every]
    scale = Scale.around(outcome.overall, values)
    found = {
        name: _estimates(_without_clock([row["band"] for row in rows]), rows, scale, outcome, name)
        for name, rows in by_column.items()
    }
    for label, contrast in report.contrasts.items():
        if contrast.given:
            chart = found[str(label)]
            chart.remark = f"misleads alone, since it goes with {listed(contrast.given)}"
    return list(found.values())


def _without_clock(bands: list[str]) -> list[str]:
    """Leave the time of day out of bands whose ends are all on different days."""
    moments = {found[0]: found[1] for band in bands for found in _MOMENT.finditer(band)}
    if len(moments) < 2 or len(set(moments.values())) < len(moments):
        return bands
    return [_MOMENT.sub(r"\1", band) for band in bands]


def grids(pairs: PairRanking, shown: Sequence[tuple[Any, Any]], outcome: Outcome) -> list[Grid]:
    """Draw the target over the cells of each pair that is `shown`."""
    rows, found = _effects(pairs, outcome), []
    for first, second in ((str(a), str(b)) for a, b in shown):
        own = [it for it in rows if (str(it["feature_a"]), str(it["feature_b"])) == (first, second)]
        filled = [it for it in own if it["rows"] >= _FEW_ROWS and math.isfinite(it["value"])]
        reach = max((abs(it["value"] - outcome.overall) for it in filled), default=0) or 1.0
        grid = Grid(
            first, second, list(dict.fromkeys(it["band_a"] for it in own)), _across(own), {}
        )
        for row in filled:
            excess = (row["value"] - outcome.overall) / reach
            tint = (
                f"{_plotting.RED if excess > 0 else _plotting.BLUE}{round(140 * abs(excess)):02x}"
            )
            grid.cells[row["band_a"], row["band_b"]] = (outcome.text(row["value"], reach), tint)
        found.append(grid)
    return found


def _across(rows: list[dict[str, Any]]) -> list[str]:
    """The second column's bands in their order, of which each of the first's may lack some."""
    order: TopologicalSorter[str] = TopologicalSorter()
    for _, line in groupby(rows, lambda row: row["band_a"]):
        bands = [row["band_b"] for row in line]
        for at, band in enumerate(bands):
            order.add(band, *bands[:at])
    return list(order.static_order())


def _effects(result: Ranking | PairRanking, outcome: Outcome) -> list[dict[str, Any]]:
    """The rows of ``effects()``, in the units of `outcome` and about its positive class."""
    frame = nw.from_native(result.effects(), eager_only=True)
    rows = frame.rows(named=True)
    for name in ("value", "low", "high"):
        values = frame[name].to_numpy()
        if values.dtype.kind in "mM":
            values = (values - np.zeros((), values.dtype)) / np.timedelta64(1, "s")
        for row, value in zip(rows, values / (DAY if outcome.is_timed else 1), strict=True):
            row[name] = float(value)
    return [outcome.turned(row, row.get("class")) for row in rows]


def _estimates(
    labels: Iterable[object],
    rows: Sequence[Mapping[str, Any]],
    scale: Scale,
    outcome: Outcome,
    title: str = "",
) -> Chart:
    bars = []
    for label, row in zip(labels, rows, strict=True):
        value = row["value"]
        text = outcome.text(value, (scale.high - scale.low) / 2) if math.isfinite(value) else ""
        remark = _remark_on_rows(row.get("rows", _FEW_ROWS))
        colour = _plotting.LIGHT_GREY if remark else ""
        bars.append(scale.bar(label, text, value, row["low"], row["high"], colour=colour))
        is_cut = bool(remark) and not scale.low <= value <= scale.high
        bars[-1].remark = f"{remark[:-1]}; bar cut short)" if is_cut else remark
    return Chart(bars, scale.at(scale.origin), title)


def _remark_on_rows(n_rows: int) -> str:
    return f"({counted(n_rows, 'row')})" if n_rows < _FEW_ROWS else ""


def class_colours(outcome: Outcome) -> dict[str, str]:
    """Give the commonest classes a colour each; the others stay grey."""
    commonest = sorted(np.argsort(np.negative(outcome.means))[: len(_plotting.PALETTE)])
    names = (str(outcome.classes[at]) for at in commonest)
    return dict(zip(names, _plotting.PALETTE, strict=False))


def _stacked(title: str, rows: list[dict[str, Any]], outcome: Outcome) -> Chart:
    colours = class_colours(outcome)
    bars: dict[str, Bar] = {}
    for row in rows:
        bar = bars.setdefault(row["band"], Bar(str(row["band"]), "", []))
        bar.remark = _remark_on_rows(row["rows"])
        start = sum(width for _, width, _ in bar.pieces)
        colour = colours.get(str(row["class"]), _plotting.LIGHT_GREY)
        bar.pieces.append((round(start, 2), round(100 * row["value"], 2), colour))
    return Chart(list(bars.values()), title=title)


def scores(difficulty: Difficulty) -> Chart:
    """Draw each model's held-out score, from that of guessing on."""
    scale = _score_scale(difficulty)
    bars = [
        scale.bar(label, f"{found.score:z.3f}", *found, colour=_plotting.BLUE)
        for label, found in ((label, difficulty.intervals[name]) for name, label in _MODELS.items())
    ]
    return Chart(bars, scale.at(scale.origin), "By model")


def learning_curve(difficulty: Difficulty) -> Chart:
    """Draw the best model's cross-validated score by its number of training rows."""
    scale, bars = _score_scale(difficulty), []
    for row in _rows(difficulty.learning_curve()):
        label, text = f"{row['n_rows']:,} rows", f"{row['score']:z.3f}"
        ends = (row["low"], row["high"])
        bars.append(scale.bar(label, text, row["score"], *ends, colour=_plotting.BLUE))
    return Chart(bars, scale.at(scale.origin), "The best model, by training rows")


def _score_scale(difficulty: Difficulty) -> Scale:
    baseline, highest = difficulty.scores["baseline"], max(difficulty.scores.values())
    end = 1.0 if baseline or highest > 0.15 else 0.25
    return Scale(baseline - 0.06 * (end - baseline), end, baseline)


def cluster_outcomes(profile: ClusterProfile, outcome: Outcome) -> Chart | None:
    """Draw the target by cluster."""
    rows = outcome_by_cluster(profile, outcome)
    if len(rows) != len(profile.sizes):
        return None
    scale = Scale.around(outcome.overall, (row["value"] for row in rows))
    chart = _estimates(profile.sizes, rows, scale, outcome)
    return Chart(chart.bars[: 2 * _MAX_BARS], chart.mark)


def best_rules(rules: ClusterRules) -> dict[str, list[Any]]:
    """Return the columns of a table with the best rule of each cluster."""
    rows = [next(own) for _, own in groupby(_rows(rules.to_frame()), lambda row: row["cluster"])]
    columns = {"cluster": [str(row["cluster"]) for row in rows]}
    return columns | {it: [row[it] for row in rows] for it in ("rule", "precision", "recall")}


def importances(smart: Smart) -> Chart:
    """Draw how much shuffling each column upsets the clusters."""
    found = list(zip(smart.features, smart.importance, strict=True))[:_MAX_BARS]
    scale = Scale(0, max(float(smart.importance[0]), 0.05), 0)
    names = {name: ", ".join(map(str, smart.groups[name])) for name, _ in found}
    shown = ((names[name], value) for name, value in found if value >= 0.005)
    return Chart([scale.bar(name, f"{it:.2f}", it, colour=_plotting.BLUE) for name, it in shown])


def related_pairs(related: RelatedColumns) -> Chart:
    """Draw how much of its information one column of each pair shares with the other."""
    return shares(((f"{a} and {b}", share) for a, b, share in related.pairs), 1.0)


def _rows(frame: Any) -> list[dict[str, Any]]:
    return list(nw.from_native(frame, eager_only=True).rows(named=True))
