"""The target by band of a column, or by cell of a pair: its frame and its plots."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _plotting
from tabsight._table import Dataset, Level, restore_values

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MAX_PANELS = 6
_MAX_CLASSES_DRAWN = 6
_MIN_ROWS_TO_SCALE = 20  # the interval of a smaller band is so wide that it would squash the rest
_DAY = 86_400


@dataclass
class EffectTable:
    """One column or pair. The estimates have a row per band or cell, and a column per class."""

    names: list[Hashable]
    bands: list[list[str]]
    are_ordered: list[bool]
    n_rows: NDArray[np.int64]
    values: NDArray[np.float64]
    lows: NDArray[np.float64]
    highs: NDArray[np.float64]


class Effects:
    """The tables of a ranking, and what their numbers are."""

    def __init__(self, found: dict[str, Any], labels: Sequence[Hashable], dataset: Dataset) -> None:
        targets = dataset.targets
        self._target, self._measure = dataset.target_name, found["measure"]
        self._classes: list[Level] = found["classes"]
        self._kind = targets.kinds[0] if self._measure == "mean" else "number"
        self._per, scale = "", 1.0
        if self._measure == "rate":
            at = 0 if dataset.task == "survival" else 1
            self._per = f"unit of {targets.names[at]}" if at < len(targets.names) else "row"
            if targets.kinds[at : at + 1] == ["duration"]:
                self._per, scale = "day", _DAY
        self._overall = scale * np.array(found["overall"])
        self.tables = [
            EffectTable(
                [labels[column] for column in table["columns"]],
                table["bands"],
                table["are_ordered"],
                np.array(table["n_rows"], dtype=np.int64),
                *(scale * np.array(table[part]) for part in ("values", "lows", "highs")),
            )
            for table in found["tables"]
        ]

    def columns(self, suffixes: Sequence[str]) -> dict[str, Any]:
        """Return a row for each occupied band or cell, and for each class of more than two."""
        names = [f"{part}{suffix}" for suffix in suffixes for part in ("feature", "band")]
        names += ["class"] * (self._measure == "share")
        rows = []
        for table in self.tables:
            for at, cell in enumerate(itertools.product(*table.bands)):
                place = [part for both in zip(table.names, cell, strict=True) for part in both]
                for output in range(len(self._overall) if table.n_rows[at] else 0):
                    parts = (it[at, output] for it in (table.values, table.lows, table.highs))
                    rows.append([*place, *self._classes[output:][:1], table.n_rows[at], *parts])
        cells = zip(*rows, strict=True) if rows else [()] * (len(names) + 4)
        *named, n_rows, values, lows, highs = map(list, cells)
        columns = {name: it or np.array([], str) for name, it in zip(names, named, strict=True)}
        estimates = {"value": values, "low": lows, "high": highs}
        restored = {name: self._restored(np.array(it, float)) for name, it in estimates.items()}
        return columns | {"rows": np.array(n_rows, np.int64)} | restored

    def panels(self, count: int | None, title: str | None, ax: Axes | None) -> Axes:
        """Draw a panel for each of the first `count` columns, or for the first in `ax`."""
        tables = self.tables[: count if ax is None else 1]
        if ax is not None:
            return self._panel(ax, tables[0], with_legend=True, with_label=True)
        n_across = 2 if len(tables) > 1 else 1
        n_down = math.ceil(len(tables) / n_across)
        heights = [
            2.5 + max(len(it.n_rows) for it in tables[row * n_across :][:n_across])
            for row in range(n_down)
        ]
        step = 0.2 + 0.035 * (min(len(self._overall), _MAX_CLASSES_DRAWN) - 1)
        figure = _plotting.new_figure(_plotting.WIDTH + n_across, 0.9 + step * sum(heights))
        grid = figure.subplots(n_down, n_across, sharex=True, squeeze=False, height_ratios=heights)
        for at, panel in enumerate(grid.flat):
            if at >= len(tables):
                panel.set_visible(False)
                continue
            is_lowest = at + n_across >= len(tables)
            self._panel(panel, tables[at], with_legend=at == n_across - 1, with_label=is_lowest)
            panel.tick_params(labelbottom=True)
        name = _plotting.label(self._target, 40)
        heading = (
            f"{name} by each leading column, with 95% intervals"
            if title is None
            else _plotting.plain(title)
        )
        figure.suptitle(heading, x=0.01, ha="left", fontsize=_plotting.FONT_SIZE + 3, weight="bold")
        first: Axes = grid[0, 0]
        return first

    def grid(self, table: EffectTable, title: str | None, ax: Axes | None) -> Axes:
        """Draw the target over a pair; of several classes, the one that varies most."""
        shape = [len(bands) for bands in table.bands]
        spread = np.nansum(table.n_rows[:, None] * (table.values - self._overall) ** 2, axis=0)
        output = int(np.argmax(spread))
        values, overall = table.values[:, output].reshape(shape), self._overall[output]
        reach = float(np.nanmax(np.abs(values - overall))) or 1.0
        ax = _plotting.axes(ax, 3.2 + 0.95 * shape[1], 1.7 + 0.7 * shape[0])
        limits = {"vmin": overall - reach, "vmax": overall + reach}
        ax.imshow(values, _plotting.DIVERGING, origin="lower", aspect="auto", **limits)
        for (row, column), n_rows in np.ndenumerate(table.n_rows.reshape(shape)):
            value = float(values[row, column])
            text = f"{self._number(value)}\nn = {n_rows:,}" if n_rows else "no rows"
            color = "white" if abs(value - overall) > 0.6 * reach else _plotting.BLACK
            size = _plotting.FONT_SIZE - 1
            ax.text(column, row, text, ha="center", va="center", color=color, fontsize=size)
        heading = f"{self._axis_name(output)} ({self._number(overall)} overall)"
        ylabel, xlabel = map(_plotting.label, table.names)
        title = heading if title is None else _plotting.plain(title)
        _plotting.style(ax, title=title, xlabel=xlabel, ylabel=ylabel)
        ax.set_yticks(range(shape[0]), [_plotting.label(band) for band in table.bands[0]])
        ax.set_xticks(range(shape[1]), [_plotting.wrapped(it, 12, 3) for it in table.bands[1]])
        ax.spines[:].set_visible(False)
        ax.tick_params(length=0)
        return ax

    def _panel(self, ax: Axes, table: EffectTable, *, with_legend: bool, with_label: bool) -> Axes:
        from matplotlib.collections import LineCollection
        from matplotlib.ticker import FuncFormatter, MaxNLocator

        outputs = np.sort(np.argsort(-self._overall, kind="stable")[:_MAX_CLASSES_DRAWN])
        rows = np.flatnonzero(table.n_rows)
        if not table.are_ordered[0]:
            rows = rows[np.argsort(table.values[rows, outputs[0]], kind="stable")]
        bands = [table.bands[0][row] for row in rows]
        n_joined = (len(rows) - (bands[-1] == "missing")) * table.are_ordered[0]
        is_large = table.n_rows[rows] >= min(_MIN_ROWS_TO_SCALE, np.median(table.n_rows[rows]))
        handles = []
        for at, color in enumerate(_plotting.colors(len(outputs))):
            places = np.arange(len(rows)) + 0.6 * ((at + 0.5) / len(outputs) - 0.5)
            values, lows, highs = (
                it[rows, outputs[at]] for it in (table.values, table.lows, table.highs)
            )
            ax.hlines(places[is_large], lows[is_large], highs[is_large], color=color, linewidth=1.2)
            ends = np.stack([np.c_[lows, places], np.c_[highs, places]], axis=1)[~is_large]
            ax.add_collection(LineCollection(list(ends), color=color, linewidth=1.2), autolim=False)
            ax.plot(values[:n_joined], places[:n_joined], color=color, linewidth=0.8, alpha=0.5)
            handles += ax.plot(values, places, "o", color=color, markersize=4)
        if len(outputs) == 1:
            ax.axvline(self._overall[0], color=_plotting.GREY, linewidth=0.8, linestyle="--")
        elif with_legend:
            _plotting.legend(ax, handles, [self._classes[output] for output in outputs])
        xlabel = f"{self._axis_name(0)}; dashed: overall" if len(outputs) == 1 else "share of rows"
        _plotting.style(ax, xlabel=xlabel if with_label else "", grid="x")
        name = _plotting.label(table.names[0])
        ax.set_title(name, loc="left", fontsize=_plotting.FONT_SIZE + 1, fontweight="bold")
        _plotting.label_rows(ax, bands, 26)
        ax.xaxis.set_major_locator(MaxNLocator(5 if len(self._number(self._overall[0])) < 6 else 4))
        ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: self._number(value)))
        return ax

    def _axis_name(self, output: int) -> str:
        target = _plotting.label(self._target, 24)
        if self._measure == "share":
            return f"share where {target} is {_plotting.label(self._classes[output], 20)}"
        return f"{target} per {_plotting.label(self._per)}" if self._per else f"mean {target}"

    def _restored(self, values: NDArray[np.float64]) -> NDArray[Any]:
        if self._kind in ("number", "float32", "integer", "categorical"):
            return values
        return restore_values(np.where(np.isfinite(values), values, np.nan), self._kind)

    def _number(self, value: float) -> str:
        if self._measure == "share":
            return f"{100 * value:z.3g}%"
        [restored] = self._restored(np.array([value]))
        if not isinstance(restored, float):
            return str(restored)[:16]
        return f"{value:z,.0f}" if abs(value) >= 1000 else f"{value:z.3g}"
