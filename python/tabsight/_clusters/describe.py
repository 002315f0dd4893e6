"""Short rules that pick out each cluster."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tabsight import _core, _options, _plotting
from tabsight._clusters.labels import checked_noise
from tabsight._note import Note
from tabsight._result import Columns, Result
from tabsight._runtime import Progress, Runtime
from tabsight._table import SAMPLE_ROWS, Backend, Level, make_frame, read_dataset

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_RULE_WIDTH, _RULE_LINES = 50, 3


@dataclass(repr=False, eq=False)
class ClusterRules(Result):
    """The result of `describe_clusters`.

    Attributes
    ----------
    sizes : dict
        The number of rows in each cluster.
    notes : list of Note
    """

    sizes: dict[Level, int]
    notes: list[Note]
    _rules: list[tuple[Level, str, float, float, float]]
    _backend: Backend

    def to_frame(self) -> Any:
        """Return cluster, rule, precision and recall, each cluster's best rule first."""
        columns = dict(self._summary())
        del columns["f1"]
        return make_frame(columns, self._backend)

    def plot(self, *, max_rules: int = 30, ax: Axes | None = None) -> Axes:
        """Draw each rule's precision and recall.

        Parameters
        ----------
        max_rules : int
            The most rules to draw. Each cluster's best ones are kept first.
        ax : matplotlib.axes.Axes, optional
        """
        clusters = [rule[0] for rule in self._rules]
        firsts = {cluster: at for at, cluster in reversed(list(enumerate(clusters)))}
        by_rank = sorted(range(len(clusters)), key=lambda at: at - firsts[clusters[at]])
        kept = sorted(by_rank[: _options.integer("max_rules", max_rules)])
        rules = [self._rules[at] for at in kept]
        texts = [_plotting.wrapped(rule[1], _RULE_WIDTH, _RULE_LINES) for rule in rules]
        extra_lines = max((text.count("\n") for text in texts), default=0)
        height = _plotting.height_for(len(rules)) + 0.12 * extra_lines * len(rules)
        ax = _plotting.axes(ax, _plotting.WIDTH + 1.5, height)
        precision, recall = np.array([rule[2:4] for rule in rules]).reshape(-1, 2).T
        places = np.arange(len(rules))
        ax.hlines(places, precision, recall, color=_plotting.GREY, linewidth=1)
        marks = [
            ax.scatter(precision, places, 46, _plotting.BLUE, zorder=3),
            ax.scatter(recall, places, 14, _plotting.ORANGE, marker="D", zorder=3),
        ]
        for at in places[1:]:
            if rules[at][0] != rules[at - 1][0]:
                ax.axhline(at - 0.5, color=_plotting.LIGHT_GREY, linewidth=0.8)
        _plotting.label_rows(ax, [""] * len(rules))
        names = (_plotting.label(rule[0], 16) for rule in rules)
        ax.set_yticks(places, [f"{it}  →  {name}" for it, name in zip(texts, names, strict=True)])
        ax.set_xlim(0, 1.03)
        _plotting.legend(ax, marks, ["precision", "recall"])
        return _plotting.style(ax, title="Rules for each cluster", grid="x")

    def _heading(self) -> str:
        return "The rules that select each cluster best, by F1"

    def _summary(self) -> Columns:
        names = ("cluster", "rule", "precision", "recall", "f1")
        return {name: [rule[at] for rule in self._rules] for at, name in enumerate(names)}


def describe_clusters(
    X: Any,
    labels: Any,
    *,
    n_rules: int = 3,
    noise: Hashable = -1,
    categorical: Any = (),
    exclude: Any = (),
    sample_rows: int = SAMPLE_ROWS,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> ClusterRules:
    """Give each cluster the rules of one or two conditions that select it best by F1.

    Parameters
    ----------
    X : table of shape (n_rows, n_columns)
        The columns to describe by. They need not be the ones that were clustered.
    labels : vector or column name
        Rows without a label are left out.
    n_rules : int
        The most rules per cluster. Near-duplicates are passed over, and so are rules that gain
        less than half as much F1 as the best one does over taking every row.
    noise : label or None
        The label of rows that are in no cluster. It gets no rule.
    categorical : list of str
        Columns of codes.
    exclude : list of str
        Columns to leave out.
    sample_rows : int
        The size of the sample taken from a Polars lazy frame or a Dask frame.
    random_state : int
        The seed of that sample, and of the one in which a large table's candidates are found.
    n_jobs : int or None
        Threads to use; None is every core.
    progress : bool or "auto"
        Whether a long call shows a progress bar.

    Returns
    -------
    ClusterRules

    Examples
    --------
    >>> import tabsight as ts
    >>> X = {"spend": [120, 340, 560, 770, 830, 990], "tier": ["low"] * 4 + ["high"] * 2}
    >>> ts.describe_clusters(X, "tier")
    The rules that select each cluster best, by F1
    cluster  rule          precision  recall     f1
    high     spend >= 800      1.000   1.000  1.000
    low      spend < 800       1.000   1.000  1.000
    """
    runtime, seed = Runtime(n_jobs, progress), _options.seed(random_state)
    n_rules = _options.integer("n_rules", n_rules)
    if labels is None:
        raise TypeError(_options.invalid("labels", labels, "a vector or a column's name"))
    data = read_dataset(
        X,
        labels,
        categorical=categorical,
        exclude=exclude,
        target_as_classes=True,
        sample_rows=sample_rows,
        seed=seed,
        runtime=runtime,
    )
    clusters, notes = _core.describe_clusters(
        data.features, data.targets, data.weights, n_rules, checked_noise(noise), seed, runtime
    )
    return ClusterRules(
        sizes={label: size for label, size, _ in clusters},
        notes=data.notes + notes,
        _rules=[(label, *rule) for label, _, rules in clusters for rule in rules],
        _backend=data.features.backend,
    )
