"""The result of `profile_clusters`."""

from __future__ import annotations

import textwrap
from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tabsight import _options
from tabsight._clusters.labels import label_array
from tabsight._clusters.naming import Naming
from tabsight._clusters.traits import Outcome, Traits, share_text
from tabsight._note import Note
from tabsight._result import Columns, Result, counted
from tabsight._table import Backend, make_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PRINTED_TRAITS = 3
_PRINTED_CLASSES = 3
_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Separation:
    """How far apart the clusters are, beside what k-means finds in tables without groups.

    Attributes
    ----------
    value : float
        From 0 to 1: the variance between the clusters, as a share of the most that it could be.
    chance : float
        The value for k-means on tables with the same spreads and correlations, but no groups.
    is_clear : bool
        Whether `value` is well above `chance`.
    """

    value: float
    chance: float
    is_clear: bool


@dataclass(repr=False, eq=False)
class ClusterProfile(Result):
    """The result of `profile_clusters`.

    Attributes
    ----------
    sizes, shares : dict
        Each cluster's number of rows, and its share of all rows by weight.
    typical_rows : dict
        The position in ``X`` of the row nearest to each cluster's mean.
    separation : Separation or None
        None if the clusters are too few, too many or too small to tell.
    notes : list of Note
    """

    sizes: dict[Hashable, int]
    shares: dict[Hashable, float]
    typical_rows: dict[Hashable, int]
    separation: Separation | None
    notes: list[Note]
    _traits: Traits
    _outcome: Outcome | None
    _naming: Naming
    _backend: Backend

    @property
    def outcome(self) -> Any:
        """`y` by cluster, or None: cluster, n_rows, level (for classes), value, low and high.

        The value is a mean, a rate or the share of a class; of two classes, that of the rarer.
        """
        if (found := self._outcome) is None:
            return None
        n_lines = len(found.estimates)
        columns: dict[str, Any] = {
            "cluster": np.repeat(label_array(list(self.sizes)), n_lines),
            "n_rows": np.repeat(found.sizes, n_lines),
        }
        if found.classes:
            columns["level"] = found.classes * len(self.sizes)
        value, low, high = found.estimates.T.reshape(3, -1)
        return make_frame(columns | {"value": value, "low": low, "high": high}, self._backend)

    @property
    def outcome_p_value(self) -> float | None:
        """The p-value of the outcome's differences between the clusters."""
        return None if self._outcome is None else self._outcome.p_value

    @property
    def verdict(self) -> str:
        """A sentence on `separation`; empty if that was not measured."""
        if (found := self.separation) is None:
            return ""
        figures = f"separation {found.value:.2f}, against {found.chance:.2f} without groups"
        if found.is_clear:
            return f"The clusters are clearly apart ({figures})."
        return f"The clusters may be slices of one cloud: they are not clearly apart ({figures})."

    def traits(self, cluster: Hashable, n: int = _PRINTED_TRAITS) -> list[str]:
        """Word what stands out most in a cluster, with the whole table's figures in brackets.

        Parameters
        ----------
        cluster : label or name
        n : int
            The most phrases. Each is of another column, and beyond chance.
        """
        at = self._naming.find(list(self.sizes), cluster)
        leading = self._traits.leading(at)[: _options.integer("n", n)]
        return [self._traits.phrase(trait, at) for trait in leading]

    def to_frame(self) -> Any:
        """Return cluster, feature, level, inside, overall and effect, strongest first.

        A number has its means and no level; a level has its shares. The effect is the difference
        in standard deviations, or Cohen's h for a share: 0.2 is small, and 0.8 is large.
        """
        traits = self._traits
        order = np.argsort(-np.abs(traits.effects).round(12).ravel(), kind="stable")
        at, cluster = np.unravel_index(order, traits.effects.shape)
        columns = {
            "cluster": label_array(list(self.sizes))[cluster],
            **traits.names(at),
            "inside": traits.inside[at, cluster],
            "overall": traits.overall[at],
            "effect": traits.effects[at, cluster],
        }
        return make_frame(columns, self._backend)  # type: ignore[arg-type]

    def contrast(self, first: Hashable, second: Hashable) -> Any:
        """Return what tells two clusters apart: feature, level, first, second and effect.

        Parameters
        ----------
        first, second : label or name
            The effect is positive where the first has more. The strongest comes first.
        """
        a, b = (self._naming.find(list(self.sizes), it) for it in (first, second))
        if a == b:
            raise ValueError(f"a contrast needs two different clusters, not {first!r} twice")
        traits = self._traits
        is_known = ~np.isnan(traits.inside[:, [a, b]]).any(axis=1)
        effects = np.where(is_known, traits.effects[:, a] - traits.effects[:, b], 0.0)
        at = np.argsort(-np.abs(effects).round(12), kind="stable")
        values = {
            "first": traits.inside[at, a],
            "second": traits.inside[at, b],
            "effect": effects[at],
        }
        return make_frame({**traits.names(at), **values}, self._backend)

    def plot(self, kind: str = "traits", *, max_traits: int = 15, ax: Axes | None = None) -> Axes:
        """Draw a heat map of what stands out, or the outcome by cluster.

        Parameters
        ----------
        kind : {"traits", "outcome"}
        max_traits : int
            The most lines of the heat map. Each cluster's strongest are kept first.
        ax : matplotlib.axes.Axes, optional
        """
        from tabsight._clusters.plot_profile import plot_outcome, plot_traits

        if _options.choice("kind", kind, ("traits", "outcome")) == "traits":
            return plot_traits(self, _options.integer("max_traits", max_traits), ax)
        if self._outcome is None:
            raise ValueError("this profile has no outcome; give profile_clusters a `y`")
        return plot_outcome(self, self._outcome, ax)

    def _heading(self) -> str:
        rows, outcome = counted(sum(self.sizes.values()), "row"), self._outcome
        sentences = [f"{counted(len(self.sizes), 'cluster')}, with {rows}.", self.verdict]
        if outcome is not None:
            overall = ", ".join(
                f"{outcome.titles[at]}: {outcome.text(outcome.overall[at])}"
                for at in self._printed_classes()
            )
            differs = "differ" if outcome.p_value <= _SIGNIFICANCE else "do not differ"
            sentences.append(f"Overall, {overall}. In that, the clusters {differs} beyond chance.")
        return "\n".join(textwrap.fill(it, 100) for it in sentences if it)

    def _printed_classes(self) -> list[int]:
        """The commonest classes of the outcome."""
        overall = np.array([]) if self._outcome is None else self._outcome.overall
        return sorted(np.argsort(-overall, kind="stable")[:_PRINTED_CLASSES].tolist())

    def _summary(self) -> Columns:
        lines: list[dict[str, Any]] = []
        for at, (cluster, size) in enumerate(self.sizes.items()):
            first = {
                "cluster": str(cluster),
                "rows": size,
                "share": share_text(self.shares[cluster]),
            }
            if (outcome := self._outcome) is not None:
                for line in self._printed_classes():
                    first[outcome.titles[line] + " " * (outcome.titles[line] in first)] = (
                        outcome.text(outcome.estimates[line, at, 0])
                    )
            for phrase in self.traits(cluster) or ["nothing"]:
                lines.append(first | {"what stands out (overall)": phrase})
                first = dict.fromkeys(first)
        return {name: [line[name] for line in lines] for name in lines[0]}
