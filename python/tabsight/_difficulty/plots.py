"""The plots of `Difficulty` and `SuspectRows`."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _plotting
from tabsight._plotting import BLUE, FONT_SIZE, GREY, RED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from tabsight._difficulty.result import Interval

_MOST_POINTS = 3000
_NAMED_ROWS = 5


def plot_scores(
    intervals: Mapping[str, Interval],
    labels: Mapping[str, str],
    metric: str,
    scored_on: str,
    ax: Axes | None,
) -> Axes:
    """Draw a bar from the baseline to each model's score, with its interval."""
    ax = _plotting.axes(ax, height=2.2)
    baseline = intervals["baseline"].score
    names = [name for name in intervals if name != "baseline"]
    scores, lows, highs = np.array([intervals[name] for name in names]).T
    # A model that fails badly must not squeeze the others.
    left = max(min(lows.min(), baseline), baseline - 0.5)
    right = 1.0 if baseline or highs.max() > 0.25 else max(2 * highs.max(), 0.05)
    rows = np.arange(len(names))
    ax.barh(rows, np.maximum(scores, left) - baseline, 0.55, left=baseline, color=_plotting.SKY)
    ax.hlines(rows, np.maximum(lows, left), np.maximum(highs, left), _plotting.BLACK, linewidth=1.4)
    ax.axvline(baseline, color=GREY, linewidth=1)
    for row, score, high in zip(rows, scores, highs, strict=True):
        _beside(ax, f"{score:z.3f}", max(high, baseline), row)
    ax.set_xlim(left, right)
    _plotting.label_rows(ax, [labels[name] for name in names])
    xlabel = f"{metric} on {scored_on}, with its 95% interval; guessing gets {baseline:g}"
    return _plotting.style(ax, title="What each model reaches", xlabel=xlabel, grid="x")


def plot_curve(curve: Mapping[int, Interval], model: str, metric: str, ax: Axes | None) -> Axes:
    """Draw the score by the number of training rows."""
    ax = _plotting.axes(ax, height=3.0)
    sizes, (scores, lows, highs) = list(curve), np.array(list(curve.values())).T
    ax.fill_between(sizes, lows, highs, color=BLUE, alpha=0.15, linewidth=0)
    ax.plot(sizes, scores, "o-", color=BLUE)
    ax.set_xscale("log")
    ax.set_xticks(sizes, [f"{size:,}" for size in sizes])
    ax.minorticks_off()
    title = f"How {model} {'gain' if model.endswith('s') else 'gains'} from more rows"
    ylabel = f"cross-validated {metric}"
    return _plotting.style(ax, title=title, xlabel="training rows", ylabel=ylabel, grid="y")


def plot_suspect_labels(scores: NDArray[np.float64], n_suspect: int, ax: Axes | None) -> Axes:
    """Draw the descending `scores` of the rows that are worth a look."""
    ax = _plotting.axes(ax, height=3.0)
    n_shown = min(len(scores), max(20, 2 * n_suspect, int(1.5 * np.count_nonzero(scores > 0.5))))
    ranks = np.unique(np.linspace(1, n_shown, 400).astype(int))
    ax.plot(ranks, scores[ranks - 1], color=BLUE)
    if n_suspect:
        ax.axvline(n_suspect, color=RED, linewidth=1)
        _beside(ax, f"about {n_suspect:,} may be wrong", n_suspect, 0.08)
    ax.set(xlim=(0, n_shown), ylim=(0, 1.03))
    ax.locator_params(axis="x", integer=True)
    return _plotting.style(
        ax,
        title="How strongly the models contradict each label",
        xlabel="rows, from the most suspect on",
        ylabel="1 − probability of the row's own label",
        grid="y",
    )


def plot_suspect_values(
    target: Hashable,
    values: NDArray[Any],
    predicted: NDArray[Any],
    scores: NDArray[np.float64],
    rows: NDArray[np.int64],
    ax: Axes | None,
) -> Axes:
    """Draw each value against its prediction. The rows come with the most suspect first."""
    ax = _plotting.axes(ax, height=4.0)
    n_far = int(np.count_nonzero(scores > 0.5))
    rest = slice(n_far, None, -(-len(scores) // _MOST_POINTS))
    ax.scatter(predicted[rest], values[rest], 8, BLUE, alpha=0.35, linewidths=0)
    far = slice(min(n_far, _MOST_POINTS))
    ax.scatter(predicted[far], values[far], 14, RED, linewidths=0)
    ends = [predicted.min(), predicted.max()]
    ax.plot(ends, ends, color=GREY, linewidth=1)
    named: list[int] = []
    for at in range(min(n_far, _NAMED_ROWS)):
        # A name that would run into another is left out.
        if any(abs(values[at] - values[it]) < np.ptp(values) / 25 for it in named):
            continue
        named.append(at)
        _beside(ax, f"row {rows[at]}", predicted[at], values[at])
    name = _plotting.label(target)
    return _plotting.style(
        ax,
        title="Values against their held-out predictions",
        xlabel=f"predicted {name}; red is over five typical errors away",
        ylabel=name,
    )


def _beside(ax: Axes, text: str, x: Any, y: Any) -> None:
    options: dict[str, Any] = {"textcoords": "offset points", "annotation_clip": False}
    ax.annotate(text, (x, y), (5, 0), va="center", fontsize=FONT_SIZE, **options)
