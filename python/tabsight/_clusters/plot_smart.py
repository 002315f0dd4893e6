"""SMART's plots: importance with its range, or stacked by cluster."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from tabsight import _plotting

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from tabsight._clusters.smart import Smart

_BAR_HEIGHT = 0.68
_MAX_STACKED = len(_plotting.PALETTE)


def plot_smart(
    result: Smart, cluster: Hashable | None, log: bool, stacked: bool, limit: int, ax: Axes | None
) -> Axes:
    """Draw the `limit` most important features."""
    title, score = "What the clusters depend on", result._score_name()
    spreads = result._overall
    if cluster is not None:
        clusters = result.clusters.tolist()
        at = result._naming.find(clusters, cluster)
        spreads, title = (
            result._per_cluster[:, at],
            f"What {result._naming.plotted(clusters[at])} depends on",
        )
    is_stacked = stacked and cluster is None
    scores = result._per_cluster[:, :, 0].sum(axis=1) if is_stacked else spreads[:, 0]
    order = np.argsort(scores, kind="stable")[:limit]
    ax = _plotting.axes(ax, height=_plotting.height_for(len(order)))
    if cluster is not None or stacked:
        score = score.split()[-1]
    if is_stacked:
        drawn = 1 - result._per_cluster[order, :, 0]
        _stack(ax, drawn, result.clusters.tolist())
        xlabel = f"importance (1 − {score} after shuffling), summed over clusters"
    else:
        drawn = 1 - spreads[order]
        _bars(ax, drawn, log)
        xlabel = f"importance (1 − {score} after shuffling), with its 5% to 95% range"
    if log:
        # Linear below the smallest importance, so that 0 has a place too.
        smallest = 10 ** np.floor(np.log10(drawn[drawn > 0].min(initial=0.1)))
        ax.set_xscale("symlog", linthresh=smallest, linscale=0.4)
        if drawn.max() < 300 * smallest:
            ticks = np.outer(smallest * 10.0 ** np.arange(3), [1, 2, 5]).ravel()
            ax.set_xticks([0, *ticks[ticks <= drawn.max()]])
        ax.xaxis.set_major_formatter("{x:g}")
    ax.set_xlim(0, None if drawn.any() else 1)
    if len(order) < len(spreads):
        title += f" (top {len(order)} of {len(spreads):,})"
    _plotting.label_rows(ax, [result.features[at] for at in order])
    return _plotting.style(ax, title=title, xlabel=xlabel, grid="x")


def _bars(ax: Axes, importances: NDArray[np.float64], log: bool) -> None:
    median, high, low = importances.T
    places = np.arange(len(median))
    if log:
        ax.scatter(median, places, 36, _plotting.BLUE, zorder=3, clip_on=False)
    else:
        ax.barh(places, median, _BAR_HEIGHT, color=_plotting.BLUE)
    ax.hlines(places, low, high, color=_plotting.BLACK, linewidth=1.3)


def _stack(ax: Axes, importances: NDArray[np.float64], labels: list[Hashable]) -> None:
    colors = _plotting.colors(min(len(labels), _MAX_STACKED))
    if len(labels) > _MAX_STACKED:
        order = np.argsort(-importances.sum(axis=0), kind="stable")
        shown, rest = np.sort(order[: _MAX_STACKED - 1]), order[_MAX_STACKED - 1 :]
        importances = np.column_stack([importances[:, shown], importances[:, rest].sum(axis=1)])
        labels = [*(labels[at] for at in shown), f"{len(rest)} others"]
        colors[-1] = _plotting.LIGHT_GREY
    ax.use_sticky_edges = False
    starts = importances.cumsum(axis=1) - importances
    places = np.arange(len(importances))
    bars = [
        ax.barh(places, part, _BAR_HEIGHT, start, color=color, edgecolor="white", linewidth=0.4)
        for part, start, color in zip(importances.T, starts.T, colors, strict=True)
    ]
    _plotting.legend(ax, bars, labels, title="cluster")
