"""IDEA's plots: curves over one feature, or a map over two, with a rug of the data."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from matplotlib import dates
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, to_rgba_array
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from tabsight import _plotting

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from tabsight._clusters.grids import Axis
    from tabsight._clusters.idea import Idea

_DRAWN_ROWS = 150
_MAX_PANELS = 12
_OTHERS = "#C9C0AE"
_NOISE = "#8C8C8C"
# Bands that would cover more of the panel than this are drawn as their edges.
_MOST_FILLED = 0.2
_MAX_TICKS = 30
_DAY = 86_400
# This module of matplotlib has no type annotations.
_calendar: Any = dates
_DATES = ("date", "datetime", "datetime_utc")


@dataclass
class _View:
    """The curves in one panel: points × clusters, and those of some rows."""

    result: Idea
    shares: NDArray[np.float64]
    local: NDArray[Any]

    @cached_property
    def colors(self) -> list[Any]:
        """A colour for each of the `leading` clusters, grey for noise, and one for the others."""
        own = dict(
            zip((at for at in self.leading if at != self.noise), _plotting.PALETTE, strict=False)
        )
        return [
            _NOISE if at == self.noise else own.get(at, _OTHERS)
            for at in range(len(self.result.clusters))
        ]

    @cached_property
    def noise(self) -> int | None:
        """The place of the noise among the curves."""
        is_noise = self.result._naming.is_noise
        return next(
            (at for at, it in enumerate(self.result.clusters.tolist()) if is_noise(it)), None
        )

    @cached_property
    def leading(self) -> list[int]:
        """The clusters most often commonest, then the largest, while colours last; and noise."""
        shares = self.result._curves.shares
        wins = np.bincount(shares.argmax(axis=1), minlength=shares.shape[1])
        order = [at for at in np.lexsort([-shares.max(axis=0), -wins]).tolist() if at != self.noise]
        return sorted(order[: len(_plotting.PALETTE)]) + (
            [] if self.noise is None else [self.noise]
        )

    @property
    def quantity(self) -> str:
        return "mean membership" if self.result.soft else "share of rows"


def plot_idea(
    result: Idea, cluster: Hashable | None, mass: float, ax: Axes | None
) -> Axes | Figure:
    """Draw one panel, or one for each original cluster."""
    naming, clusters = result._naming, result.clusters.tolist()
    at = None if cluster is None else naming.find(clusters, cluster)
    curves = result._curves
    names = " and ".join(_plotting.label(name, 24) for name in result.features)
    subject = "the clusters" if at is None else naming.plotted(clusters[at])
    title = f"Effect of {names} on {subject}"
    is_one_line_each = at is not None and len(result._axes) == 1
    if not curves.within or ax is not None or is_one_line_each:
        ax = _plotting.axes(ax)
        view = _View(result, curves.shares, curves.local)
        if curves.within and at is not None and is_one_line_each:
            _by_origin(ax, view, at)
        else:
            _panel(ax, view, at, mass, with_key=True)
        ax.set_title(title, loc="left", fontsize=_plotting.FONT_SIZE + 2, fontweight="bold")
        return ax

    origins = list(curves.within)[:_MAX_PANELS]
    n_across = min(len(origins), 2 if len(origins) == 4 else 3)
    n_down = math.ceil(len(origins) / n_across)
    figure = _plotting.new_figure(1.2 + 3 * n_across, 0.5 + 2.6 * n_down)
    for place, origin in enumerate(origins):
        panel = figure.add_subplot(n_down, n_across, place + 1)
        view = _View(result, curves.within[origin], curves.local[curves.origins == origin])
        _panel(panel, view, at, mass, with_key=place == n_across - 1)
        heading = f"rows from {naming.plotted(origin)}"
        panel.set_title(heading, loc="left", fontsize=_plotting.FONT_SIZE)
    if len(origins) < len(curves.within):
        title += f" (first {len(origins)} of {len(curves.within)} clusters)"
    figure.suptitle(title, x=0.01, ha="left", fontsize=_plotting.FONT_SIZE + 2, fontweight="bold")
    return figure


def _panel(ax: Axes, view: _View, at: int | None, mass: float, with_key: bool) -> None:
    result = view.result
    if len(result._axes) == 2:
        _map(ax, view, at, with_key)
    elif not result.soft and result.kind == "local":
        _hard_rows(ax, view, with_key)
    elif at is not None:
        _one_cluster(ax, view, at, mass)
    elif result.soft:
        _memberships(ax, view, mass, with_key)
    else:
        _commonest(ax, view, with_key)


def _memberships(ax: Axes, view: _View, mass: float, with_key: bool) -> None:
    """Every cluster's mean membership and the band of its rows, or the rows alone."""
    [axis] = view.result._axes
    for at in view.leading:
        if view.result.kind == "local":
            _local_lines(ax, axis, view.local[:, :, at], view.colors[at])
        else:
            _band(ax, axis, view.local[:, :, at], mass, view.colors[at], len(view.leading))
            _curve(ax, axis, view.shares[:, at], view.colors[at])
    is_local = view.result.kind == "local"
    _finish_curves(ax, axis, "membership" if is_local else view.quantity + _band_label(view, mass))
    if with_key:
        _key(ax, view)


def _one_cluster(ax: Axes, view: _View, at: int, mass: float) -> None:
    """One cluster's global curve over its rows' own."""
    result, color = view.result, view.colors[at] if at in view.leading else _plotting.BLUE
    [axis] = result._axes
    own = view.local[:, :, at] if result.soft else view.local == result.clusters[at]
    _local_lines(ax, axis, own.astype(float), _plotting.GREY)
    if result.soft:
        _band(ax, axis, own, mass, color)
    if result.kind != "local":
        _curve(ax, axis, view.shares[:, at], color, width=2.6)
    _finish_curves(
        ax, axis, "membership" + _band_label(view, mass) if result.soft else view.quantity
    )


def _by_origin(ax: Axes, view: _View, at: int) -> None:
    """One cluster's curve among the rows of each original cluster."""
    [axis], within = view.result._axes, view.result._curves.within
    labels = view.result.clusters.tolist()
    colors = {origin: view.colors[labels.index(origin)] for origin in within}
    lines = {origin: _curve(ax, axis, within[origin][:, at], colors[origin]) for origin in within}
    named = [origin for origin in within if colors[origin] != _OTHERS]
    _finish_curves(ax, axis, view.quantity)
    _plotting.legend(
        ax,
        [lines[origin] for origin in named],
        map(view.result._naming.short, named),
        title="rows from",
    )


def _commonest(ax: Axes, view: _View, with_key: bool) -> None:
    """A hard model: the commonest cluster and its share, over every cluster's share."""
    [axis] = view.result._axes
    order, x = _ordered(axis)
    best, certainty = view.shares.argmax(axis=1)[order], view.shares.max(axis=1)[order]
    colors = to_rgba_array(view.colors)[best]
    edges = _edges(x)
    widths = np.diff(edges) * (0.8 if axis.kind == "categorical" else 1)
    ax.bar((edges[:-1] + edges[1:]) / 2, certainty, widths, color=colors, alpha=0.22, linewidth=0)
    for at in view.leading:
        _curve(ax, axis, view.shares[:, at], view.colors[at], width=1.1)
    ax.scatter(x, certainty, 30, colors, zorder=4, clip_on=False)
    _finish_curves(ax, axis, view.quantity)
    if with_key:
        _key(ax, view, "cluster; shaded\nwhere commonest")


def _hard_rows(ax: Axes, view: _View, with_key: bool) -> None:
    """A hard model's local curves: a stripe for each row, coloured by its cluster."""
    [axis] = view.result._axes
    order, x = _ordered(axis)
    place = {label: at for at, label in enumerate(view.result.clusters.tolist())}
    cells = np.array([[place.get(label, -1) for label in row] for row in view.local.tolist()])
    cells = cells.reshape(-1, len(x))[:, order]
    cells = cells[np.lexsort(cells.T[::-1])]
    palette = ListedColormap(["white", *view.colors])
    heights = np.linspace(0, 1, len(cells) + 1)
    ax.pcolormesh(_edges(x), heights, cells, cmap=palette, vmin=-1.5, vmax=len(place) - 0.5)
    _finish_curves(ax, axis, "rows, sorted by their curves")
    if with_key:
        _key(ax, view)


def _map(ax: Axes, view: _View, at: int | None, with_key: bool) -> None:
    """Two features: the commonest cluster, paler where it is less certain, or one's share."""
    across, up = view.result._axes
    (columns, x), (rows, y) = _ordered(across), _ordered(up)
    shares = view.shares.reshape(len(x), len(y), -1)[columns][:, rows].transpose(1, 0, 2)
    if at is None:
        colors = to_rgba_array(view.colors)[shares.argmax(axis=2)]
        colors[..., :3] = 1 - (1 - colors[..., :3]) * shares.max(axis=2, keepdims=True).clip(0, 1)
        ax.pcolormesh(_edges(x), _edges(y), colors)
        if with_key:
            _key(ax, view, "commonest cluster,\npaler if less certain")
    else:
        palette = _plotting.SEQUENTIAL
        mesh = ax.pcolormesh(_edges(x), _edges(y), shares[..., at], cmap=palette, vmin=0, vmax=1)
        if with_key:
            bar = ax.figure.colorbar(mesh, ax=ax)
            bar.set_label(view.quantity, fontsize=_plotting.FONT_SIZE)
            bar.ax.tick_params(labelsize=_plotting.FONT_SIZE)
    _plotting.style(ax, xlabel=_axis_label(across), ylabel=_axis_label(up))
    _dress(ax, across, "x")
    _dress(ax, up, "y")


def _curve(ax: Axes, axis: Axis, values: NDArray[Any], color: Any, width: float = 2.0) -> Any:
    order, x = _ordered(axis)
    is_discrete = axis.kind == "categorical" or len(x) == 1
    style: dict[str, Any] = {"marker": "o", "markersize": 2 + width, "linestyle": ":"}
    return ax.plot(
        x, values[order], color=color, linewidth=width, zorder=3, **(style if is_discrete else {})
    )[0]


def _local_lines(ax: Axes, axis: Axis, curves: NDArray[Any], color: Any) -> None:
    order, x = _ordered(axis)
    curves = curves[:: max(1, math.ceil(len(curves) / _DRAWN_ROWS)), order]
    lines = [np.column_stack([x, curve]) for curve in curves]
    alpha = min(0.6, 2.5 / math.sqrt(max(len(lines), 1)))
    ax.add_collection(LineCollection(lines, colors=color, linewidths=0.6, alpha=alpha))


def _band(
    ax: Axes, axis: Axis, curves: NDArray[Any], mass: float, color: Any, n_bands: int = 1
) -> None:
    if mass == 0 or not len(curves):
        return
    order, x = _ordered(axis)
    low, high = np.quantile(curves[:, order], [0.5 - mass / 2, 0.5 + mass / 2], axis=0)
    if axis.kind == "categorical":
        ax.vlines(x, low, high, color=color, alpha=0.25, linewidth=9)
    elif n_bands * np.average(high - low, weights=np.diff(_edges(x))) <= _MOST_FILLED:
        ax.fill_between(x, low, high, color=color, alpha=0.2, linewidth=0)
    else:
        ax.fill_between(
            x, low, high, facecolor="none", edgecolor=color, linewidth=0.7, linestyle=":"
        )


def _band_label(view: _View, mass: float) -> str:
    return f"\n(band: central {mass:.0%} of rows)" if mass and len(view.local) else ""


def _key(ax: Axes, view: _View, title: str = "cluster") -> None:
    shown, clusters = view.leading, view.result.clusters
    if len(shown) < len(clusters):
        n_noise = view.noise is not None
        title += f"\n({len(shown) - n_noise} of {len(clusters) - n_noise})"
    patches = [Patch(color=view.colors[at]) for at in shown]
    _plotting.legend(ax, patches, map(view.result._naming.short, clusters[shown]), title=title)


def _finish_curves(ax: Axes, axis: Axis, ylabel: str) -> None:
    _plotting.style(ax, xlabel=_axis_label(axis), ylabel=ylabel, grid="y")
    ax.set_ylim(-0.06, 1.02)
    _dress(ax, axis, "x")


def _dress(ax: Axes, axis: Axis, side: Literal["x", "y"]) -> None:
    """Give one side its limits, its ticks and the rug."""
    _, places = _ordered(axis)
    ruler, observed = getattr(ax, f"{side}axis"), _on_plot(axis, axis.observed)
    if axis.kind == "categorical":
        step = math.ceil(len(places) / _MAX_TICKS)
        names = [
            _plotting.label("(missing)" if value is None else value, 28)
            for value in axis.values[::step]
        ]
        is_crowded = side == "x" and sum(map(len, names)) > 40
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
        ruler.set_ticks(places[::step], names, **slant)
        observed = observed + np.linspace(-0.3, 0.3, len(observed))
    elif axis.kind == "integer" and np.ptp(places) >= 1:
        ruler.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    elif axis.kind in _DATES:
        ruler.set_major_locator(locator := _calendar.AutoDateLocator(minticks=3, maxticks=8))
        ruler.set_major_formatter(_calendar.ConciseDateFormatter(locator))
    ticks = np.stack(np.broadcast_arrays(observed[:, np.newaxis], [0, 0.03]), axis=2)
    rug = LineCollection(
        list(ticks if side == "x" else ticks[..., ::-1]),
        transform=getattr(ax, f"get_{side}axis_transform")(),
        colors=_plotting.BLACK,
        linewidths=0.6,
        alpha=min(0.7, 8 / math.sqrt(max(len(observed), 1))),
    )
    ax.add_collection(rug, autolim=False)
    getattr(ax, f"set_{side}lim")(*_edges(places, closed=axis.kind != "categorical")[[0, -1]])


def _axis_label(axis: Axis) -> str:
    units = {"time": " (hours since midnight)", "duration": " (hours)", "datetime_utc": " (UTC)"}
    return _plotting.label(axis.name, 48) + units.get(axis.kind, "")


def _on_plot(axis: Axis, values: NDArray[np.float64]) -> NDArray[np.float64]:
    if axis.kind in _DATES:
        return np.asarray(values / _DAY + float(_calendar.date2num(np.datetime64(0, "s"))))
    return values / 3600 if axis.kind in ("time", "duration") else values


def _ordered(axis: Axis) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """The order of the grid from left to right, and its places in that order."""
    order = np.argsort(axis.places, kind="stable")
    return order, _on_plot(axis, axis.places[order])


def _edges(places: NDArray[np.float64], closed: bool = False) -> NDArray[np.float64]:
    """The borders of the cell around each place; if `closed`, the outer ones lie close in."""
    if len(places) == 1:
        return np.array([places[0] - 0.5, places[0] + 0.5])
    first, last = np.diff(places)[[0, -1]] / 2
    if closed:
        first, last = np.minimum(
            [first, last], 0.02 * np.ptp(places) if len(places) > 5 else np.inf
        )
    return np.concatenate(
        [[places[0] - first], (places[:-1] + places[1:]) / 2, [places[-1] + last]]
    )
