"""The profile of the measures, and the plots of instance hardness."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from numpy.typing import NDArray

from tabsight import _plotting
from tabsight._plotting import BLACK, BLUE, FONT_SIZE, GREY, ORANGE, RED, SKY

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from tabsight._complexity.result import Measured

Scores: TypeAlias = Mapping[str, NDArray[Any]]

_MARKERS = "osD^vP*X"
_MAX_CLASSES = 30
_MAX_POINTS = 20_000
_LABEL_STEP = 11
_LABEL_WIDTH = 0.09


def plot_profiles(
    profiles: Sequence[Mapping[str, Measured]], names: Sequence[object] | None, ax: Axes | None
) -> Axes:
    """Draw a row per measure under a heading per group: a bar, or a dot per table."""
    groups: dict[str, dict[str, Measured]] = {}
    for profile in profiles:
        for measured in profile.values():
            groups.setdefault(measured.group, {}).setdefault(measured.name, measured)
    ticks, meanings, place = [], [], {}
    for group, members in groups.items():
        ticks.append(group)
        meanings.append("")
        for name, measured in sorted(members.items()):
            place[name] = len(ticks)
            ticks.append(name)
            meanings.append(
                measured.meaning + ("" if measured.higher_is_harder else " (high is easy)")
            )

    ax = _plotting.axes(ax, width=9.0, height=1.3 + 0.2 * max(len(ticks), 4))
    handles: list[Any] = []
    for index, color in enumerate(_plotting.colors(len(profiles))):
        rows = np.array([place[name] for name in profiles[index]])
        values = np.array([measured.mean for measured in profiles[index].values()])
        shown = np.minimum(values, 1)
        if len(profiles) == 1:
            handles.append(ax.barh(rows, shown, height=0.7, color=color))
            chance = np.array([measured.chance for measured in profiles[0].values()], dtype=float)
            for row, value, mark in zip(rows, values, chance, strict=True):
                _label_bar(ax, row, value, mark)
            ax.scatter(chance, rows, 90, ORANGE, marker="|", linewidths=2, clip_on=False, zorder=2)
            continue
        # Each table keeps to its own height in a row, so that equal values stay visible.
        rows = rows + 0.4 * (index / (len(profiles) - 1) - 0.5)
        ax.hlines(rows, 0, shown, color=color, alpha=0.35, linewidth=1, zorder=1)
        marker = _MARKERS[index % len(_MARKERS)]
        look: dict[str, Any] = {"color": color, "edgecolors": "white", "linewidths": 0.5}
        handles.append(ax.scatter(shown, rows, 30, marker=marker, clip_on=False, zorder=3, **look))

    is_cut = len(profiles) > 1 and any(m.mean > 1 for p in profiles for m in p.values())
    has_marks = len(profiles) == 1 and any(m.chance is not None for m in profiles[0].values())
    remarks = "; cut off at 1" * is_cut + "; the orange mark is chance" * has_marks
    xlabel = f"value (higher is harder{remarks})"
    _plotting.style(ax, title="How hard is it", xlabel=xlabel, grid="x")
    _plotting.label_rows(ax, ticks)
    ax.set_xlim(0, 1)
    ax.tick_params(axis="y", pad=6)
    for tick in ax.get_yticklabels():
        tick.set_fontweight("bold" if tick.get_text() in groups else "normal")
    right = ax.secondary_yaxis("right")
    right.set_yticks(range(len(ticks)), meanings)
    right.tick_params(length=0, pad=7, labelsize=FONT_SIZE - 1, labelcolor=GREY)
    right.spines["right"].set_visible(False)
    if names is not None:
        anchor = {"loc": "lower left", "bbox_to_anchor": (1.0, 1.0), "borderaxespad": 0}
        _plotting.legend(ax, handles, names, ncols=min(len(names), 2), **anchor)
    return ax


def _label_bar(ax: Axes, row: int, value: float, mark: float) -> None:
    """Write the value inside the bar's end, or after a short bar, clear of the chance `mark`."""
    end = min(value, 1)
    place = mark if end - _LABEL_WIDTH < mark < end else end
    inside = place > _LABEL_WIDTH
    if not inside:
        place = mark if end < mark < end + _LABEL_WIDTH else end
    ax.annotate(
        f"{value:.2f}",
        (place, row),
        xytext=(-4 if inside else 4, -0.5),
        textcoords="offset points",
        ha="right" if inside else "left",
        va="center",
        fontsize=FONT_SIZE - 1,
        color="white" if inside else BLACK,
    )


def plot_class_hardness(
    scores: Scores, classes: Sequence[object], named: NDArray[Any], ax: Axes | None
) -> Axes:
    """Draw a strip of rows per class, along N2 and coloured by kdn. Rows come hardest first."""
    sizes = np.bincount(scores["class"], minlength=len(classes))
    mean_kdn = np.bincount(scores["class"], scores["kdn"]) / sizes
    shown = np.sort(np.argsort(-mean_kdn, kind="stable")[:_MAX_CLASSES])
    strip = np.full(len(classes), np.nan)
    strip[shown] = np.arange(len(shown))
    x = scores["N2"]
    y = strip[scores["class"]] + np.random.default_rng(0).uniform(-0.33, 0.33, len(x))

    ax = _plotting.axes(ax, height=max(3.4, 1.4 + 0.3 * len(shown)))
    drawn, look = _thin(len(x))
    ramp = LinearSegmentedColormap.from_list("kdn", [SKY, ORANGE, RED, BLACK])
    points = ax.scatter(
        x[drawn], y[drawn], c=scores["kdn"][drawn], cmap=ramp, vmin=0, vmax=1, **look
    )
    ax.axvline(0.5, color=GREY, linewidth=0.8, linestyle="--")
    hardest = f" (the {len(shown)} hardest of {len(classes)} classes)" * (len(shown) < len(classes))
    xlabel = "N2 (above 0.5, another class is nearer than the row's own)"
    _plotting.style(ax, title=f"Hard rows{hardest}", xlabel=xlabel)
    _plotting.label_rows(ax, [classes[index] for index in shown])
    ax.set_xlim(-0.02, 1.1)
    ax.set_xticks([0, 0.25, 0.5, 0.75, 1])
    key = ax.figure.colorbar(points, ax=ax, aspect=30)
    key.set_label("kdn: share of neighbours in another class", fontsize=FONT_SIZE)
    key.ax.tick_params(labelsize=FONT_SIZE)
    key.ax.spines[:].set_visible(False)
    _number_rows(ax, named, x, y)
    return ax


def plot_regression_hardness(
    scores: Scores, rows: NDArray[Any], named: NDArray[Any], ax: Axes | None
) -> Axes:
    """Draw the neighbour's error against the linear fit's. Rows come hardest first."""
    x, y = scores.get("L1", rows), scores["S3"]
    ax = _plotting.axes(ax)
    drawn, look = _thin(len(x))
    ax.scatter(x[drawn], y[drawn], color=BLUE, alpha=0.6, **look)
    ax.scatter(x[: len(named)], y[: len(named)], color=RED, s=22, linewidths=0)
    xlabel = "L1: error of a linear fit" if "L1" in scores else "row"
    ylabel = "S3: squared error of the nearest neighbour"
    _plotting.style(ax, title="Hard rows", xlabel=xlabel, ylabel=ylabel, grid="both")
    ax.margins(x=0.1)
    _number_rows(ax, named, x, y)
    return ax


def _thin(n_rows: int) -> tuple[NDArray[np.intp], dict[str, Any]]:
    """Which rows to draw, evenly by hardness and the hardest on top, and in what style."""
    step = -(-n_rows // _MAX_POINTS)
    drawn = np.union1d(np.arange(0, n_rows, step), np.arange(min(n_rows, 100)))[::-1]
    size = float(np.clip(20_000 / len(drawn), 4, 22))
    return drawn, {"s": size, "linewidths": 0, "rasterized": len(drawn) > 2000}


def _number_rows(ax: Axes, named: NDArray[Any], x: NDArray[Any], y: NDArray[Any]) -> None:
    """Write the first rows' numbers beside their points, each below the one above it."""
    at = np.flatnonzero(~np.isnan(y[: len(named)]))
    ax.autoscale_view()
    heights = ax.transData.transform(np.column_stack([x[at], y[at]]))[:, 1] * 72 / ax.figure.dpi
    ceiling = np.inf
    for index, height in sorted(zip(at, heights, strict=True), key=lambda pair: -pair[1]):
        ceiling = min(ceiling - _LABEL_STEP, height)
        ax.annotate(
            str(named[index]),
            (x[index], y[index]),
            xytext=(10, ceiling - height),
            textcoords="offset points",
            va="center",
            fontsize=FONT_SIZE - 1,
            arrowprops={"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "relpos": (0, 0.5)},
            bbox={"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 0.5},
        )
