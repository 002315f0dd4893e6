"""Short rules that pick out each cluster."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tabsight import _core, _options, _plotting
from tabsight._clusters.labels import checked_noise, hardened
from tabsight._clusters.naming import Naming
from tabsight._note import Note
from tabsight._result import Columns, Result
from tabsight._runtime import Progress, Runtime
from tabsight._table import SAMPLE_ROWS, Backend, Dataset, Table, make_frame, read_dataset

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from tabsight._core._cluster_explain import _Rule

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

    sizes: dict[Hashable, int]
    notes: list[Note]
    _rules: list[tuple[Hashable, _Rule]]
    _backend: Backend

    def to_frame(self) -> Any:
        """Return cluster, rule, precision, recall and alternatives, each cluster's best rule first.

        The alternatives are rules on other columns that select exactly the same rows, with
        semicolons between them.
        """
        rules = [rule for _, rule in self._rules]
        columns = {
            "cluster": [cluster for cluster, _ in self._rules],
            "rule": np.array([rule["text"] for rule in rules], str),
            "precision": np.array([rule["precision"] for rule in rules]),
            "recall": np.array([rule["recall"] for rule in rules]),
            "alternatives": np.array(["; ".join(rule["alternatives"]) for rule in rules], str),
        }
        return make_frame(columns, self._backend)  # type: ignore[arg-type]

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
        texts = [_plotting.wrapped(rule[1]["text"], _RULE_WIDTH, _RULE_LINES) for rule in rules]
        extra_lines = max((text.count("\n") for text in texts), default=0)
        height = _plotting.height_for(len(rules)) + 0.12 * extra_lines * len(rules)
        ax = _plotting.axes(ax, _plotting.WIDTH + 1.5, height)
        precision, recall = (
            np.array([(it["precision"], it["recall"]) for _, it in rules]).reshape(-1, 2).T
        )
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
        names = (_plotting.label(rule[0], 20) for rule in rules)
        ax.set_yticks(places, [f"{it}  →  {name}" for it, name in zip(texts, names, strict=True)])
        ax.set_xlim(0, 1.03)
        _plotting.legend(ax, marks, ["precision", "recall"])
        return _plotting.style(ax, title="Rules for each cluster", grid="x")

    def _heading(self) -> str:
        return "The rules that select each cluster best, by F1"

    def _summary(self) -> Columns:
        lines: list[tuple[Any, ...]] = []
        for cluster, rule in self._rules:
            first, *rest = rule["lines"]
            lines.append((str(cluster), first, rule["precision"], rule["recall"], rule["f1"]))
            if others := rule["alternatives"]:
                rest.append(
                    f"same rows: {others[0]}" + f" (and {len(others) - 1} more)" * (len(others) > 1)
                )
            lines += [(None, f"  {text}", None, None, None) for text in rest]
        names = ("cluster", "rule", "precision", "recall", "f1")
        return {name: [line[at] for line in lines] for at, name in enumerate(names)}


def describe_clusters(
    X: Any,
    labels: Any,
    *,
    n_rules: int = 3,
    names: Mapping[Any, str] | None = None,
    noise: Hashable = -1,
    sample_weight: Any = None,
    groups: Any = None,
    categorical: Any = (),
    exclude: Any = (),
    sample_rows: int = SAMPLE_ROWS,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> ClusterRules:
    """Give each cluster the rules of one or two conditions that select it best by F1.

    A rule is given only if it is beyond chance among all that could have been found.

    Parameters
    ----------
    X : table of shape (n_rows, n_columns)
        The columns to describe by. They need not be the ones that were clustered.
    labels : vector, column name or memberships of shape (n_rows, n_clusters)
        Rows without a label are left out.
    n_rules : int
        The most rules per cluster. Near-duplicates are passed over, and so are rules that gain
        less than half as much F1 as the best one does over taking every row.
    names : mapping, optional
        A name for some or all of the labels.
    noise : label or None
        The label of rows that are in no cluster. It gets no rule.
    sample_weight : column name or vector, optional
        How much of the population each row stands for.
    groups : column name or vector, optional
        Rows that belong together, such as one customer's. The test against chance allows for them.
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
    >>> X = {"spend": list(range(125, 1000, 30)), "tier": ["low"] * 23 + ["high"] * 7}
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
        hardened(labels),
        sample_weight=sample_weight,
        groups=groups,
        categorical=categorical,
        exclude=exclude,
        task="classification",
        sample_rows=sample_rows,
        seed=seed,
        runtime=runtime,
    )
    rules = analyse_rules(
        data, data.targets, runtime, n_rules=n_rules, noise=noise, names=names, seed=seed
    )
    rules.notes[:0] = data.notes
    return rules


def analyse_rules(
    data: Dataset,
    labels: Table,
    runtime: Runtime,
    *,
    n_rules: int = 3,
    noise: Hashable = -1,
    names: Mapping[Any, str] | None = None,
    seed: int = 0,
) -> ClusterRules:
    """Find rules for the `labels` among the features of `data`."""
    noise, by_label = checked_noise(noise), replace(data, targets=labels, task="classification")
    found = _core.describe_clusters(by_label, n_rules, noise, seed, runtime)
    naming = Naming.checked(names, (it["label"] for it in found["clusters"]), noise)
    clusters = {naming.of(it["label"]): it for it in found["clusters"]}
    return ClusterRules(
        sizes={name: it["size"] for name, it in clusters.items()},
        notes=found["notes"],
        _rules=[(name, rule) for name, it in clusters.items() for rule in it["rules"]],
        _backend=data.features.backend,
    )
