"""Comparing two labellings of the same rows, as SMART does."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from tabsight import _core, _options
from tabsight._clusters.labels import Codebook, Codes, checked_noise, encode_given
from tabsight._table import (
    MISSING,
    Backend,
    check_paired,
    level_order,
    make_frame,
    open_table,
    read_vector,
)

AVERAGES = ("macro", "weighted", "micro", None)


def cluster_confusion(before: Any, after: Any) -> Any:
    """Count the rows that went from each cluster to each cluster.

    Parameters
    ----------
    before, after : vector of shape (n_rows,)
        Labels of any type. Equal labels are the same cluster; nothing is matched up.

    Returns
    -------
    dataframe
        A row per label, named in the column ``before``, and a column of counts per label.

    Examples
    --------
    >>> import tabsight as ts
    >>> ts.cluster_confusion(["a", "a", "b"], ["a", "b", "b"]).rows()
    [('a', 1, 1), ('b', 0, 1)]
    """
    codebook, old, new, backend = _read_pair(before, after)
    counts = _core.cluster_confusion(codebook.assignment(old, None), new).astype(np.int64)
    labels = sorted(codebook.codes, key=level_order)
    order = [codebook.codes[label] for label in labels]
    heading = "before"
    while heading in codebook.codes:
        heading += "_"
    columns = dict(zip(labels, counts[np.ix_(order, order)].T, strict=True))
    return make_frame({heading: labels, **columns}, backend)


def cluster_scores(
    before: Any, after: Any, *, metric: str = "f1", average: str | None = None, noise: Hashable = -1
) -> Any:
    """Score how well each cluster of `before` survives in `after`.

    Parameters
    ----------
    before, after : vector of shape (n_rows,)
        Labels of any type. A row sent to noise, or to a new label, has left its cluster.
    metric : {"f1", "precision", "recall", "jaccard", "fowlkes_mallows", "accuracy"}
        Each cluster is scored against the rest; 0/0 is 0. Averaged "accuracy" is the share of
        rows that stay.
    average : {None, "macro", "weighted", "micro"}
        None scores each cluster.
    noise : label or None
        The label of rows that are in no cluster. It is not scored.

    Returns
    -------
    float or dataframe
        The average, or the columns ``cluster`` and ``score``.

    Examples
    --------
    >>> import tabsight as ts
    >>> ts.cluster_scores([0, 0, 1, 1], [0, 1, 1, 1], metric="recall").rows()
    [(0, 0.5), (1, 1.0)]
    >>> ts.cluster_scores([0, 0, 1, 1], [0, 1, 1, 1], average="micro")
    0.75
    """
    _options.choice("average", average, AVERAGES)
    codebook, old, new, backend = _read_pair(before, after)
    assignment = codebook.assignment(old, checked_noise(noise))
    found = _core.cluster_scores(assignment, new, str(metric), average or "macro")
    if average is not None:
        return found["overall"]
    columns = {
        "cluster": codebook.labels_at(found["clusters"]),
        "score": np.array(found["per_cluster"]),
    }
    return make_frame(columns, backend)


def _read_pair(before: Any, after: Any) -> tuple[Codebook, Codes, Codes, Backend]:
    first, second = open_table(before, vector_name="before"), open_table(after, vector_name="after")
    check_paired(first, second, "after")
    codebook, old = encode_given(read_vector(first, "before", categorical=True))
    codebook, new = encode_given(read_vector(second, "after", categorical=True), codebook)
    if MISSING in old or MISSING in new:
        raise ValueError("some labels are missing; drop those rows, or give them the noise label")
    return codebook, old, new, first.backend
