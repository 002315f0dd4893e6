"""The plots of rules and of their cross-validation."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _plotting
from tabsight._plotting import BLUE, FONT_SIZE, GREY, LIGHT_GREY, ORANGE, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from tabsight._rules.rules import Rule

_CONDITION_LENGTH = 46
_MOST_LINES = 5
_LINE_HEIGHT = 0.15
_LETTER_WIDTH = 6
_HALF_BAR = 0.325
_LEGEND_CLASSES = 20
_LEGEND_LENGTH = 72
_MARGIN_TEXT: dict[str, Any] = {
    "textcoords": "offset points",
    "ha": "right",
    "fontsize": FONT_SIZE,
    "color": GREY,
}


def plot_rules(
    rules: Sequence[Rule], model: _core.RuleModel, max_rules: int | None, ax: Axes | None
) -> Axes:
    """Draw a row per printed rule, with its effect and rows on the right."""
    from matplotlib.ticker import PercentFormatter

    shown, classes = rules[:max_rules], model.classes
    labels = [_rule_label(rule) for rule in shown]
    n_lines = max((text.count("\n") + 1 for text in labels), default=1)
    height = 1.6 + (0.14 + _LINE_HEIGHT * n_lines) * max(len(shown), 2)
    ax = _plotting.axes(ax, width=_plotting.WIDTH + 1.5, height=height)
    target, layout = label(model.target), model.layout(3, None)
    if model.unit is not None:
        xlabel = "points"
        _draw_points(ax, shown)
    elif len(classes) > 2:
        xlabel = f"share of each {target} inside the rule"
        _draw_shares(ax, shown, classes)
    elif model.task in ("rate", "survival"):
        scale, per = model.rate_unit
        xlabel = f"{target} {label(per, _CONDITION_LENGTH)}"
        _draw_outputs(ax, shown, model.mean[0], scale)
    else:
        xlabel = f"mean of {target}"
        if model.positive is not None:
            xlabel = f"share where {target} is {label(classes[model.positive])}"
        _draw_outputs(ax, shown, model.mean[0], 1)
    if classes and model.unit is None:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
    title = f"Rules for {target}" if rules else f"No rules for {target}"
    if len(shown) < len(rules):
        title += f" (the first {len(shown)} of {len(rules)})"
    _plotting.style(ax, title=title, xlabel=xlabel, grid="x")
    _plotting.label_rows(ax, [""] * len(shown))
    ax.set_yticks(range(len(shown)), labels)

    # The rows are the last column but one. Before them come a single effect, and its class.
    margins = [(-2, 42)] if len(classes) > 2 else [(1, 48), (-2, 96)]
    if layout["header"][1] == "class":
        longest = max(len(label(cells[1])) for cells in [layout["header"], *layout["rows"]])
        offset = 8 + _LETTER_WIDTH * longest
        margins = [(1, offset), (2, offset + 48), (-2, offset + 96)]
    for column, offset in margins:
        text = layout["header"][column]
        ax.annotate(
            text, (1, 1), (offset, 2), **_MARGIN_TEXT, xycoords="axes fraction", va="bottom"
        )
        for row, cells in enumerate(layout["rows"][: len(shown)]):
            place = ("axes fraction", "data")
            ax.annotate(
                label(cells[column]),
                (1, row),
                (offset, 0),
                **_MARGIN_TEXT,
                xycoords=place,
                va="center",
            )
    return ax


def _rule_label(rule: Rule) -> str:
    lines = _core.wrap_rule(rule.text, _CONDITION_LENGTH)
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 2 : -1] = ["…"]
    return "\n".join(label(line, 2 * _CONDITION_LENGTH) for line in lines)


def _draw_points(ax: Axes, rules: Sequence[Rule]) -> None:
    from matplotlib.ticker import MaxNLocator

    points = [rule.points or 0 for rule in rules]
    colors = [ORANGE if it > 0 else BLUE for it in points]
    ax.barh(range(len(rules)), points, 2 * _HALF_BAR, color=colors)
    ax.axvline(0, color=GREY, linewidth=0.9)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))


def _legend_below(ax: Axes, handles: Sequence[Any], names: Sequence[object]) -> None:
    from matplotlib.transforms import offset_copy

    below = offset_copy(ax.transAxes, ax.get_figure(), y=-30, units="points")  # type: ignore[arg-type]
    _plotting.legend(
        ax,
        handles,
        names,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=below,
        ncols=min(len(names), 5, _LEGEND_LENGTH // (max(len(label(it)) for it in names) + 8)) or 1,
    )


def _draw_outputs(ax: Axes, rules: Sequence[Rule], mean: float, scale: float) -> None:
    rows = np.arange(len(rules))
    then = scale * np.array([rule.then for rule in rules])
    otherwise = scale * np.array([rule.otherwise for rule in rules])
    overall = ax.axvline(scale * mean, color=GREY, linestyle="--", linewidth=0.9)
    ax.hlines(rows, otherwise, then, color=LIGHT_GREY, linewidth=3)
    outside = ax.scatter(otherwise, rows, facecolor="white", edgecolor=GREY, zorder=3)
    inside = ax.scatter(then, rows, color=BLUE, zorder=3)
    _legend_below(ax, [inside, outside, overall], ["rule holds", "otherwise", "all rows"])


def _draw_shares(ax: Axes, rules: Sequence[Rule], classes: Sequence[object]) -> None:
    from matplotlib.collections import PolyCollection
    from matplotlib.patches import Patch

    shares = np.reshape([rule.then for rule in rules], (len(rules), len(classes)))
    ends, colors = shares.cumsum(axis=1), _plotting.colors(len(classes))
    boxes = [
        [
            (start, row - _HALF_BAR),
            (end, row - _HALF_BAR),
            (end, row + _HALF_BAR),
            (start, row + _HALF_BAR),
        ]
        for row in range(len(rules))
        for start, end in zip(ends[row] - shares[row], ends[row], strict=True)
    ]
    # One artist draws in a fraction of the time that a bar for each rule and class would take.
    ax.add_collection(PolyCollection(boxes, facecolors=colors * len(rules), linewidths=0))
    ax.set_xlim(0, 1)
    step = -(-len(classes) // _LEGEND_CLASSES)
    if rules:
        _legend_below(ax, [Patch(facecolor=it) for it in colors[::step]], classes[::step])


def plot_cv(
    columns: Mapping[str, NDArray[np.float64]], chosen: int, name: str, error: str, max_rules: int
) -> Figure:
    """Draw error and stability side by side, and mark the row `chosen` as `name`."""
    from matplotlib.ticker import MaxNLocator

    figure = _plotting.new_figure(width=_plotting.WIDTH + 1, height=3.4)
    counts = columns["n_rules"]
    rows = np.flatnonzero(counts <= max_rules)
    rows = rows[np.argsort(counts[rows], kind="stable")]
    panels = (("error", error), ("stability", "share of rules common to two folds"))
    for ax, (measure, ylabel) in zip(figure.subplots(1, 2), panels, strict=True):
        values, reach = columns[measure][rows], 2 * np.nan_to_num(columns[f"{measure}_se"][rows])
        ax.fill_between(counts[rows], values - reach, values + reach, color=BLUE, alpha=0.2, lw=0)
        ax.plot(counts[rows], values, color=BLUE)
        mark = ax.scatter(counts[chosen], columns[measure][chosen], color=ORANGE, zorder=3)
        ax.set_xlim(0, min(max_rules, counts.max()) + 0.5)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        _plotting.style(
            ax, title=measure.capitalize(), xlabel="number of rules", ylabel=ylabel, grid="both"
        )
        if measure == "error":
            _plotting.legend(ax, [mark], [f"{name}: {counts[chosen]:.1f} rules"], loc="upper right")
        else:
            ax.set_ylim(0, 1.03)
    return figure
