"""`profile_clusters`: what each cluster is like, how it behaves, and whether they are apart."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tabsight import _core, _options
from tabsight._clusters.labels import checked_noise, hardened
from tabsight._clusters.naming import Naming
from tabsight._clusters.profile_result import ClusterProfile, Separation
from tabsight._clusters.traits import Outcome, Traits
from tabsight._runtime import Progress, Runtime
from tabsight._table import SAMPLE_ROWS, Dataset, Table, is_lazy, read_dataset
from tabsight._table.dataset import Task
from tabsight._table.lazy import check_named, open_header
from tabsight._table.targets import as_events


def profile_clusters(
    X: Any,
    labels: Any,
    y: Any = None,
    *,
    names: Mapping[Any, str] | None = None,
    noise: Hashable = -1,
    task: Task = "auto",
    sample_weight: Any = None,
    groups: Any = None,
    categorical: Any = (),
    exclude: Any = (),
    wild_values: str = "auto",
    sample_rows: int = SAMPLE_ROWS,
    random_state: Any = 0,
    n_jobs: int | None = None,
    progress: Progress = "auto",
) -> ClusterProfile:
    """Say what each cluster is like, how it behaves, and whether the clusters are really apart.

    Parameters
    ----------
    X : table of shape (n_rows, n_columns)
        The columns to describe by. They need not be the ones that were clustered.
    labels : vector, column name or memberships of shape (n_rows, n_clusters)
        Rows without a label are left out.
    y : column name, vector, Rate or Survival, optional
        An outcome to give by cluster. Survival times count as events per unit of time.
    names : mapping, optional
        A name for some or all of the labels.
    noise : label or None
        The label of rows that are in no cluster. They count only towards the overall figures.
    task : {"auto", "classification", "regression"}
        Whether `y` holds classes, which get shares, or a quantity, which gets a mean.
    sample_weight : column name or vector, optional
        How much of the population each row stands for.
    groups : column name or vector, optional
        Rows that belong together, such as one customer's. Tests and intervals allow for them.
    categorical : list of str
        Columns of codes.
    exclude : list of str
        Columns to leave out.
    wild_values : {"auto", "keep"}
        Whether a code such as -999, far from the rest of its column, is taken for missing.
    sample_rows : int
        The size of the sample taken from a Polars lazy frame or a Dask frame.
    random_state : int
        The seed of the samples, and of the tables without groups that `separation` draws.
    n_jobs : int or None
        Threads to use; None is every core.
    progress : bool or "auto"
        Whether a long call shows a progress bar.

    Returns
    -------
    ClusterProfile

    Examples
    --------
    >>> import tabsight as ts
    >>> X = {"spend": [20, 25, 30] * 25 + [90, 95, 100] * 8, "tier": [0] * 75 + [1] * 24}
    >>> profile = ts.profile_clusters(X, "tier", names={1: "Big spenders"})
    >>> profile.sizes, profile.traits("Big spenders")
    ({0: 75, 'Big spenders': 24}, ['spend: 95 (42)'])
    """
    runtime, seed = Runtime(n_jobs, progress), _options.seed(random_state)
    if labels is None:
        raise TypeError(_options.invalid("labels", labels, "a vector or a column's name"))
    header, events = open_header(X), as_events(y)
    parts = {"y": y} if events is None else events.parts()
    outcome = [it for it in parts.values() if header.is_name(it)]
    header.positions(outcome)
    exclude = [name for name in _options.names(exclude) if name not in outcome]
    if is_lazy(X):
        check_named(header, **parts)
    data = read_dataset(
        X,
        hardened(labels),
        task="classification",
        sample_weight=sample_weight,
        groups=groups,
        categorical=categorical,
        # The sample of a lazy table must hold the outcome too.
        exclude=exclude if is_lazy(X) else [*exclude, *outcome],
        wild_values=wild_values,
        sample_rows=sample_rows,
        seed=seed,
        runtime=runtime,
    )
    source, declared = data.source, [it for it in _options.names(categorical) if it in data.source]
    features = data.features
    if len(kept := [name for name in features.labels if name not in outcome]) < len(
        features.labels
    ):
        features = source.read(source.positions(kept), source.positions(declared))
    target = read_dataset(source, y, task=task, categorical=declared, exclude=source.labels)
    dataset = replace(data, features=features, targets=target.targets, task=target.task)
    profile = analyse_profile(dataset, data.targets, runtime, noise=noise, names=names, seed=seed)
    profile.notes[:0] = data.notes
    return profile


def analyse_profile(
    data: Dataset,
    labels: Table,
    runtime: Runtime,
    *,
    noise: Hashable = -1,
    names: Mapping[Any, str] | None = None,
    seed: int = 0,
) -> ClusterProfile:
    """Profile the `labels` by the features of `data`, whose targets, if any, are the outcome."""
    noise, y = checked_noise(noise), data.targets if data.targets.labels else None
    by_label = replace(data, targets=labels, task="classification")
    found = _core.profile_clusters(by_label, y, data.task, noise, seed, runtime)
    naming = Naming.checked(names, (it["label"] for it in found["clusters"]), noise)
    clusters = {naming.of(it["label"]): it for it in found["clusters"]}
    rows = np.arange(labels.n_rows) if data.rows is None else data.rows
    return ClusterProfile(
        sizes={name: it["size"] for name, it in clusters.items()},
        shares={name: it["share"] for name, it in clusters.items()},
        typical_rows={name: int(rows[it["typical_row"]]) for name, it in clusters.items()},
        separation=found["separation"] and Separation(**found["separation"]),
        notes=found["notes"],
        _traits=Traits.of(found["traits"], data.features),
        _outcome=found["outcome"] and Outcome.of(found["outcome"], data),
        _naming=naming,
        _backend=data.features.backend,
    )
