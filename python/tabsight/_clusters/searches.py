"""The nearest labelled row in a metric that the extension lacks, or among sparse rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _core
from tabsight._clusters import models
from tabsight._clusters.labels import Assignment, Codes


class LibrarySearch:
    """scikit-learn's search, or one over the matrices that a user's function returns."""

    batch_size = 4096
    kind = "nearest_row"

    def __init__(self, points: Any, given: Assignment, metric: models.Metric, seed: int) -> None:
        sample = _core.StandIn.sample(given, seed)
        self.notes, self._rows = sample["notes"], np.array(sample["rows"])
        self._labels, points = given.codes[self._rows], self._read(points)
        self._nearest_two = _searcher(metric, points, points[self._rows])
        self.codes = self.predict(points, np.arange(points.shape[0], dtype=np.uint32))
        self.fidelity = _core.StandIn.checked_fidelity(given, self.codes)

    def predict(self, points: Any, origins: Codes | None) -> Codes:
        """Label `points`, none of them by the row of `origins` that it is a changed copy of."""
        points, size = self._read(points), self.batch_size
        starts = range(0, points.shape[0], size)
        first, second = np.concatenate(
            [self._nearest_two(points[at : at + size]) for at in starts]
        ).T
        is_own = False if origins is None else self._rows[first] == origins
        codes: Codes = self._labels[np.where(is_own, second, first)]
        return codes

    @staticmethod
    def _read(points: Any) -> Any:
        return points.tocsr() if hasattr(points, "tocsr") else np.asarray(points)


def _searcher(metric: models.Metric, points: Any, references: Any) -> Callable[[Any], NDArray[Any]]:
    """A function from queries to the two nearest `references` of each."""
    from sklearn.neighbors import NearestNeighbors

    if metric.takes_table and callable(matrix_of := metric.name):

        def nearest_two(queries: Any) -> NDArray[Any]:
            size = len(references)
            parts = (queries[at : at + size] for at in range(0, len(queries), size))
            distances = (
                np.asarray(matrix_of(np.vstack([references, it])))[size:, :size] for it in parts
            )
            return np.vstack([np.argpartition(it, [0, 1], axis=1)[:, :2] for it in distances])

        return nearest_two
    parameters = metric.parameters_for(points)
    power = parameters.pop("p", 2) if isinstance(metric.name, str) else 2
    index = NearestNeighbors(
        n_neighbors=2,
        metric=metric.name,
        p=power,
        metric_params=parameters or None,
        # A tree would assume that a user's function obeys the triangle inequality.
        algorithm="brute" if callable(metric.name) else "auto",
    ).fit(references)
    return lambda queries: index.kneighbors(queries, return_distance=False)
