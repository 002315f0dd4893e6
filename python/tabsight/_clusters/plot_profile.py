"""A profile's plots: the heat map of what stands out, and the outcome by cluster."""

from __future__ import annotations

from itertools import chain, zip_longest
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.ticker import PercentFormatter

from tabsight import _plotting
from tabsight._clusters.traits import Outcome, Traits, share_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from tabsight._clusters.profile_result import ClusterProfile

_MAX_CLUSTERS = 12
# The effect that gets the deepest colour.
_DEEPEST = 2.0


def plot_traits(profile: ClusterProfile, limit: int, ax: Axes | None) -> Axes:
    """Draw traits down and clusters across, coloured by their effects where these stand out."""
    traits, outcome, clusters = profile._traits, profile._outcome, list(profile.sizes)
    shown = _largest(profile)
    lines = _strongest(traits, shown, limit)
    titles = [traits.title(at) for at in lines]
    cells = [
        [traits.text(at, it) for it in (*traits.inside[at, shown], traits.overall[at])]
        for at in lines
    ]
    effects = np.where(traits.stands_out, traits.effects, 0)[np.ix_(lines, shown)]
    outcomes = profile._printed_classes()
    if outcome is not None:
        titles[:0] = [outcome.titles[at] for at in outcomes]
        cells[:0] = [
            [outcome.text(it) for it in (*outcome.estimates[at, shown, 0], outcome.overall[at])]
            for at in outcomes
        ]
    effects = np.pad(effects, [(len(outcomes), 0), (0, 1)])

    ax = _plotting.axes(
        ax, max(_plotting.WIDTH, 4.3 + 0.85 * len(shown)), 0.4 + _plotting.height_for(len(cells))
    )
    across, down = np.arange(len(shown) + 2) - 0.5, np.arange(len(cells) + 1) - 0.5
    mesh = ax.pcolormesh(
        across,
        down,
        effects,
        cmap=_plotting.DIVERGING,
        vmin=-_DEEPEST,
        vmax=_DEEPEST,
        edgecolors="white",
    )
    for (line, column), effect in np.ndenumerate(effects):
        ax.text(
            column,
            line,
            _plotting.plain(cells[line][column]),
            ha="center",
            va="center",
            fontsize=_plotting.FONT_SIZE - (len(cells[line][column]) > 8) * 2,
            color="white" if abs(effect) > 0.6 * _DEEPEST else _plotting.BLACK,
            fontweight="bold" if line < len(outcomes) else "normal",
        )
    ax.axvline(len(shown) - 0.5, color=_plotting.GREY, linewidth=0.8)
    if outcomes:
        ax.axhline(len(outcomes) - 0.5, color=_plotting.GREY, linewidth=0.8)
    _plotting.label_rows(ax, titles, 44)
    names = [_plotting.wrapped(str(clusters[at]), 11, 3) for at in shown]
    shares = [share_text(profile.shares[clusters[at]]) for at in shown]
    names = [f"{name}\n({share})" for name, share in zip(names, shares, strict=True)]
    ax.set_xticks(range(len(shown) + 1), [*names, "overall"])
    bar = ax.figure.colorbar(mesh, ax=ax, extend="both", aspect=30)
    bar.set_label("effect: below or above overall", fontsize=_plotting.FONT_SIZE)
    bar.ax.tick_params(labelsize=_plotting.FONT_SIZE)
    _plotting.style(ax, title="What each cluster is like" + _count(shown, clusters))
    ax.spines[:].set_visible(False)
    ax.tick_params(axis="x", length=0, labeltop=True, labelbottom=False)
    return ax


def plot_outcome(profile: ClusterProfile, outcome: Outcome, ax: Axes | None) -> Axes:
    """Draw each cluster's outcome with its interval, beside the overall figure."""
    clusters, shown, lines = list(profile.sizes), _largest(profile, 40), profile._printed_classes()
    ax = _plotting.axes(ax, height=_plotting.height_for(len(shown) * (1 + len(lines) // 2)))
    marks = []
    for place, (line, color) in enumerate(zip(lines, _plotting.PALETTE, strict=False)):
        value, low, high = outcome.estimates[line, shown].T
        heights = np.arange(len(shown)) + 0.22 * (place - (len(lines) - 1) / 2)
        ax.hlines(heights, low, high, color=color, linewidth=1.6)
        marks.append(ax.scatter(value, heights, 40, color, zorder=3))
        ax.axvline(outcome.overall[line], color=color, linewidth=0.9, linestyle="--")
    _plotting.label_rows(ax, [clusters[at] for at in shown])
    if outcome.classes:
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.set_xlim(left=0)
    elif outcome.kind not in ("number", "float32", "integer"):
        ax.xaxis.set_major_formatter(lambda value, _: outcome.text(value))
        ax.locator_params(axis="x", nbins=4)
    if len(lines) > 1:
        _plotting.legend(ax, marks, [outcome.classes[at] for at in lines])
    subject = _plotting.label(outcome.name if len(lines) > 1 else outcome.titles[0], 40)
    title = f"By cluster: {subject}{_count(shown, clusters)}"
    return _plotting.style(ax, title=title, xlabel="with 95% intervals; dashed: overall", grid="x")


def _largest(profile: ClusterProfile, most: int = _MAX_CLUSTERS) -> list[int]:
    return sorted(
        np.argsort(-np.array(list(profile.shares.values())), kind="stable")[:most].tolist()
    )


def _count(shown: list[int], clusters: list[object]) -> str:
    return f" (largest {len(shown)} of {len(clusters):,})" if len(shown) < len(clusters) else ""


def _strongest(traits: Traits, clusters: list[int], limit: int) -> list[int]:
    """The clusters' strongest traits in turn, listed under the cluster that has most of each."""
    leading = [traits.leading(at, only_clear=bool(traits.stands_out.any())) for at in clusters]
    by_turns = (at for at in chain.from_iterable(zip_longest(*leading)) if at is not None)
    distinct: dict[bytes, int] = {}
    for at in by_turns:
        distinct.setdefault(traits.pattern(at), at)
    effects = traits.effects[:, clusters]
    return sorted(
        list(distinct.values())[:limit], key=lambda at: (effects[at].argmax(), -effects[at].max())
    )
