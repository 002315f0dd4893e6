"""The bar chart of a ranking, and the heat map of its score matrix."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from tabsight import _plotting
from tabsight._ranking.options import RankOptions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage

    from tabsight._ranking.result import Ranking

MAX_BARS = 30
MAX_MATRIX_ROWS = 200
_MAX_LABELLED_STEPS = 14
_MAX_SEPARATED = 40
MAX_NAMES = 50


def bars(
    ranking: Ranking, options: RankOptions, shown: int | None, title: str, ax: Axes | None
) -> Axes:
    """Draw relevance as a wide bar, and the score as a narrow one in front."""
    names, scores = ranking.features[:shown], ranking.scores[:shown].copy()
    ax = _plotting.axes(ax, height=_plotting.height_for(len(names)) + 0.3)
    rows = np.arange(len(names))
    relevance = ax.barh(rows, ranking.relevance[:shown], 0.78, color=_plotting.SKY, alpha=0.55)
    score: Any
    if options.is_ratio or options.method == "jmi":
        # Ratios and sums dwarf the relevance, so they get an axis of their own.
        if options.is_ratio:
            scores[:1] = np.nan
        top = ax.twiny()
        [score] = top.plot(scores, rows, "o", color=_plotting.BLUE, markersize=5)
        if options.scheme == "miq" and np.any(scores > 100):
            top.set_xscale("symlog")
        top.set_xlim(left=0)
        top.tick_params(labelsize=_plotting.FONT_SIZE, colors=_plotting.BLUE)
        top.spines[["left", "right", "bottom"]].set_visible(False)
        top.spines["top"].set_color(_plotting.BLUE)
        score_name = "score (upper axis)"
    else:
        score = ax.barh(rows, scores, 0.38, color=_plotting.BLUE)
        score_name = "score, given those above"
        if np.any(scores < 0):
            ax.axvline(0, color=_plotting.GREY, linewidth=0.8)
    hidden = f"; best {len(names)} of {len(ranking.features):,}"
    xlabel = f"information ({options.unit}){hidden if len(names) < len(ranking.features) else ''}"
    _plotting.style(ax, title=_plotting.label(title, 70), xlabel=xlabel, grid="x")
    _plotting.label_rows(ax, names)
    if names:
        # The legend gets a row of its own, where it hides nothing.
        ax.set_ylim(len(names) + 0.7, -0.6)
        entries = [relevance, score], ["relevance, alone", score_name]
        _plotting.legend(ax, *entries, loc="lower right", ncols=2, borderaxespad=0.1)
    else:
        say_empty(ax)
    return ax


@dataclass(frozen=True)
class MatrixStyle:
    """The options of the heat map; see `Ranking.plot`."""

    title: str
    cell_labels: bool | Literal["auto"]
    digits: int
    separators: bool | Literal["auto"]
    palette: Any
    key: bool


def matrix(
    names: list[Hashable],
    scores: NDArray[np.float64],
    options: RankOptions,
    shown: int | None,
    style: MatrixStyle,
    ax: Axes | None,
) -> Axes:
    """Draw candidates by steps: a lower triangle going forward, an upper one going backward."""
    from matplotlib.ticker import MaxNLocator

    names, n_all = names[:shown], scores.shape[1]
    is_forward = options.direction == "forward"
    n_steps = min(n_all, len(names))
    first = 0 if is_forward else n_all - n_steps
    scores = scores[:shown, first : first + n_steps]
    width = min(9.5, max(_plotting.WIDTH, 2.8 + 0.55 * n_steps))
    ax = _plotting.axes(ax, width, min(9.0, max(3.5, 1.4 + 0.32 * len(names))))
    xlabel = "step (the best column is picked)" if is_forward else "step (the worst is dropped)"
    _plotting.style(ax, title=_plotting.label(style.title, 70), xlabel=xlabel)
    if not scores.size:
        return say_empty(ax)

    steps = np.arange(first + 1, first + n_steps + 1)
    image = ax.imshow(
        scores,
        aspect="auto",
        interpolation="nearest",
        extent=(steps[0] - 0.5, steps[-1] + 0.5, len(names) - 0.5, -0.5),
        **_colors(scores, style.palette),
    )
    ax.xaxis.set_major_locator(MaxNLocator(_MAX_LABELLED_STEPS + 1, integer=True, min_n_ticks=1))
    rows = range(0, len(names), math.ceil(len(names) / MAX_NAMES))
    ax.set_yticks(rows, [_plotting.label(names[row]) for row in rows])
    if rows.step > 1:
        ax.set_ylabel(f"{len(names)} candidates, best first; one in {rows.step} is named")
    ax.tick_params(axis="y", length=0, labelsize=_plotting.FONT_SIZE - 2 * (len(rows) > 35))
    ax.spines[:].set_visible(False)

    is_coarse = len(names) <= _MAX_SEPARATED
    if is_coarse if style.separators == "auto" else style.separators:
        line: dict[str, Any] = {"color": "white", "linewidth": 1.2 if is_coarse else 0.3}
        ax.vlines(steps[1:] - 0.5, -0.5, len(names) - 0.5, **line)
        ax.hlines(np.arange(1, len(names)) - 0.5, steps[0] - 0.5, steps[-1] + 0.5, **line)
    fits = n_steps <= _MAX_LABELLED_STEPS and is_coarse
    if fits if style.cell_labels == "auto" else style.cell_labels:
        chosen = range(n_steps) if is_forward else range(n_steps - 1, -1, -1)
        _label_cells(ax, image, scores, dict(zip(steps, chosen, strict=True)), style.digits)
    if style.key:
        _draw_key(ax, image, scores, "score" if options.is_ratio else f"score ({options.unit})")
    return ax


def _colors(scores: NDArray[np.float64], palette: Any) -> dict[str, Any]:
    """A scale centred on 0 for signed scores, and stretched near 0 where a few scores tower."""
    from matplotlib import colors

    sizes = np.abs(scores[~np.isnan(scores)])
    largest = float(sizes.max()) or 1.0
    is_signed = bool(np.any(scores < 0))
    if isinstance(palette, list | tuple):
        palette = colors.LinearSegmentedColormap.from_list("palette", palette)
    elif palette is None:
        palette = _plotting.DIVERGING if is_signed else _plotting.SEQUENTIAL
    lowest = -largest if is_signed else 0.0
    if np.quantile(sizes, 0.9) > largest / 4:
        return {"cmap": palette, "norm": colors.Normalize(lowest, largest)}
    knee = 10.0 ** math.floor(math.log10(max(float(np.median(sizes)), largest / 300)))
    return {"cmap": palette, "norm": colors.SymLogNorm(knee, 0.5, vmin=lowest, vmax=largest)}


def _label_cells(
    ax: Axes, image: AxesImage, scores: NDArray[np.float64], chosen: dict[int, int], digits: int
) -> None:
    """Print each score, in bold where its row is the one `chosen` at that step."""
    brightness = np.asarray(image.to_rgba(scores))[..., :3] @ [0.3, 0.59, 0.11]
    steps, largest = list(chosen), float(np.nanmax(np.abs(scores))) or 1.0
    digits += min(2, max(0, -1 - math.floor(math.log10(largest))))
    for row, column in zip(*np.nonzero(~np.isnan(scores)), strict=True):
        score = scores[row, column]
        ax.text(
            steps[column],
            row,
            f"{score:z.{digits}f}" if abs(score) < 100 else f"{score:.0f}",
            ha="center",
            va="center",
            fontsize=_plotting.FONT_SIZE - 1 - (len(steps) > 10),
            fontweight="bold" if chosen[steps[column]] == row else "normal",
            color=_plotting.BLACK if brightness[row, column] > 0.5 else "white",
            in_layout=False,
        )


def _draw_key(ax: Axes, image: AxesImage, scores: NDArray[np.float64], name: str) -> None:
    """Add a colour bar, and on it a histogram of the scores."""
    key = ax.figure.colorbar(image, ax=ax, aspect=10, shrink=0.7, format="{x:g}")
    key.set_label(f"{name}, with density", fontsize=_plotting.FONT_SIZE)
    key.ax.tick_params(labelsize=_plotting.FONT_SIZE, color=_plotting.GREY)
    key.ax.minorticks_off()
    key.ax.spines[:].set_visible(False)
    places = np.asarray(image.norm(scores[~np.isnan(scores)])).clip(0, 1)
    counts, edges = np.histogram(places, bins=24, range=(0, 1))
    outline = np.repeat(0.04 + 0.92 * counts / counts.max(), 2), np.repeat(edges, 2)[1:-1]
    for color, width in (("white", 2.6), (_plotting.BLACK, 1.0)):
        key.ax.plot(*outline, color=color, linewidth=width, transform=key.ax.transAxes)


def say_empty(ax: Axes | None, message: str = "No column adds information beyond chance") -> Axes:
    """Draw a message in the place of a plot."""
    ax = _plotting.axes(ax)
    ax.text(0.5, 0.5, message, ha="center", color=_plotting.GREY, transform=ax.transAxes)
    ax.set(xticks=[], yticks=[])
    return ax
