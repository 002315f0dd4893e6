"""The nearest-neighbour stand-in for a model that cannot assign rows: its space and its search."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _core
from tabsight._clusters import models
from tabsight._clusters.assigners import Assigner, Bound, Settings
from tabsight._clusters.batches import Batched
from tabsight._clusters.labels import Assignment, Codebook, Codes
from tabsight._clusters.libraries import Data, Library
from tabsight._note import Note
from tabsight._runtime import Runtime
from tabsight._table import Table, read_table

_NATIVE_METRICS = ("gower", "euclidean", "manhattan")
_MAX_DENSE_CELLS = 1 << 25


@dataclass
class Space:
    """Where rows are compared: by `metric`, after `transform` or the `scalers`."""

    metric: models.Metric
    transform: Callable[[Any], Any] | None = None
    scalers: list[models.Scaler] = field(default_factory=list)


def space_of(model: Any, data: Data, notes: list[Note]) -> Space:
    """Return the space that `model` clustered in, or else Gower's, with a note."""
    if isinstance(model, Space):
        return model
    *earlier, clusterer = models.steps_of(model)
    metric = models.metric_of(clusterer) or models.Metric("gower")
    if metric.name == "precomputed" and data.n_rows == len(data.names):
        raise ValueError(
            "the model was fitted to precomputed distances; pass the table that they were "
            "computed from as X"
        )
    if metric.name == "precomputed" or not all(hasattr(step, "transform") for step in earlier):
        notes.append(
            "The model's own space cannot be computed for changed rows, so the stand-in "
            "searches by Gower distance."
        )
        return Space(models.Metric("gower"))
    _check_fitted_columns((earlier or [clusterer])[0], data)
    scalers = models.scalers_of(earlier)
    if scalers is not None and metric.name in ("euclidean", "manhattan") and not metric.parameters:
        return Space(metric, scalers=scalers)
    return Space(metric, models.Chain(earlier) if earlier else None)


def _check_fitted_columns(first_step: Any, data: Data) -> None:
    """Refuse other columns than the model saw, unless it picks its own by name."""
    if hasattr(first_step, "transformers_"):
        return
    if hasattr(first_step, "feature_names_in_") and data.source.has_names:
        data.source.positions(first_step.feature_names_in_)
    if getattr(first_step, "n_features_in_", len(data.names)) != len(data.names):
        raise ValueError(
            f"the model was fitted to {first_step.n_features_in_} columns, but X has "
            f"{len(data.names)}"
        )


@dataclass
class Neighbours(Assigner):
    """The nearest-neighbour stand-in for `given` labels."""

    codebook: Codebook
    given: Assignment
    space: Space

    def bind(self, data: Data, settings: Settings, runtime: Runtime) -> Bound:
        transform = self.space.transform or (lambda table: table)
        points: Any = (
            data.source if self.space.transform is None else transform(data.rows(slice(None)))
        )
        shape = np.shape(points) if hasattr(points, "toarray") else (0, 0)
        is_native = self.space.metric.name in _NATIVE_METRICS and not self.space.metric.parameters
        search: _NativeSearch | _LibrarySearch
        if self.space.metric.name == "gower" or (is_native and np.prod(shape) <= _MAX_DENSE_CELLS):
            search = _NativeSearch(self, points, settings, runtime)
        else:
            points = data.table if self.space.transform is None else points
            search = _LibrarySearch(self, points, settings)
        labels = self.codebook.labels()

        def call(table: Any, origins: Codes | None) -> NDArray[Any]:
            return labels[search.predict(transform(table), origins)]

        runner: _core.ClusterEngine | Batched
        if isinstance(search, _NativeSearch) and self.space.transform is None:
            runner = search.stand_in.engine(runtime)
        else:
            # Searching is slow enough that a transform which writes to its input can get copies.
            runner = Batched(call, data, False, settings.batch_size)
            if settings.batch_size is None:
                runner.batch_size = min(runner.batch_size, search.batch_size)
            runner.writes_to_input = True
        return Bound(
            runner,
            Codebook(self.codebook.codes),
            search.codes,
            lambda data: call(data.rows(slice(None)), None),
            search.notes,
        )


class _NativeSearch:
    def __init__(
        self, owner: Neighbours, points: Any, settings: Settings, runtime: Runtime
    ) -> None:
        self._categorical = settings.categorical if owner.space.transform is None else []
        self._n_jobs = settings.n_jobs
        table = self._read(points)
        self.stand_in = _core.StandIn.fit(
            table,
            owner.given,
            str(owner.space.metric.name),
            owner.space.scalers,
            settings.seed,
            runtime,
        )
        self.codes, self.notes = self.stand_in.labels(), self.stand_in.notes()
        self.batch_size = Library.batch_rows(len(table.labels))

    def predict(self, points: Any, origins: Codes | None) -> Codes:
        runtime = Runtime(self._n_jobs, progress=False)
        return self.stand_in.predict(self._read(points), origins, runtime)

    def _read(self, points: Any) -> Table:
        dense = points.toarray() if hasattr(points, "toarray") else points
        return read_table(dense, categorical=self._categorical, vector_name="x0")


class _LibrarySearch:
    """scikit-learn's search, for the metrics and the sparse tables that the extension lacks."""

    batch_size = 4096

    def __init__(self, owner: Neighbours, points: Any, settings: Settings) -> None:
        from sklearn.neighbors import NearestNeighbors

        rows, self.notes = _core.StandIn.sample(owner.given, settings.seed)
        self._rows, self._labels = np.array(rows), owner.given.codes[rows]
        points = self._read(points)
        parameters = owner.space.metric.parameters_for(points)
        self._index = NearestNeighbors(
            n_neighbors=2,
            metric=owner.space.metric.name,
            p=parameters.pop("p", 2),
            metric_params=parameters or None,
        ).fit(points[self._rows])
        self.codes = self.predict(points, np.arange(points.shape[0], dtype=np.uint32))
        _core.StandIn.check_fidelity(owner.given, self.codes)

    def predict(self, points: Any, origins: Codes | None) -> Codes:
        points, size = self._read(points), self.batch_size
        starts = range(0, points.shape[0], size)
        found = [self._index.kneighbors(points[at : at + size])[1] for at in starts]
        first, second = np.concatenate(found).T
        is_own = False if origins is None else self._rows[first] == origins
        return self._labels[np.where(is_own, second, first)]

    @staticmethod
    def _read(points: Any) -> Any:
        return points.tocsr() if hasattr(points, "tocsr") else np.asarray(points)
