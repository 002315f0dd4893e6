"""The stand-in for a clustering that cannot assign rows: its space, and who searches it."""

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
from tabsight._clusters.explained import Given
from tabsight._clusters.labels import Assignment, Codebook, Codes
from tabsight._clusters.libraries import Data, Library
from tabsight._clusters.searches import LibrarySearch
from tabsight._note import Note
from tabsight._runtime import Runtime
from tabsight._table import Table, read_table

_FOR_ANY_COLUMNS = ("auto", "gower")
_MAX_DENSE_CELLS = 1 << 25
_CHECKED_ROWS = 200


@dataclass
class Space:
    """Where rows are compared: by `metric`, after `transform` or the `scalers`."""

    metric: models.Metric
    transform: Callable[[Any], Any] | None = None
    scalers: list[models.Scaler] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)


def space_of(model: Any, data: Data) -> Space:
    """Return the space that `model` clustered in, or else the table's own, with a note."""
    if isinstance(model, Space):
        return model
    *earlier, clusterer = models.steps_of(model)
    metric = models.metric_of(clusterer) or models.Metric("auto")
    if metric.name == "precomputed" and data.n_rows == len(data.names):
        raise ValueError(
            "the model was fitted to precomputed distances or affinities; pass the table that they "
            "were computed from as X"
        )
    if metric.name == "precomputed" or not all(hasattr(step, "transform") for step in earlier):
        note = Note(
            "The model's own space cannot be computed for changed rows, so the stand-in is fitted "
            "to its labels alone."
        )
        return Space(models.Metric("auto"), notes=[note])
    _check_fitted_columns((earlier or [clusterer])[0], data)
    _check_core_rows(earlier, clusterer, data)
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


def _check_core_rows(earlier: list[Any], clusterer: Any, data: Data) -> None:
    """Refuse other values than DBSCAN saw, of which it keeps a copy."""
    if models.exact_class(clusterer) != "DBSCAN" or len(clusterer.labels_) != data.n_rows:
        return
    rows = clusterer.core_sample_indices_[:_CHECKED_ROWS]
    if not len(rows):
        return
    fitted = models.dense(clusterer.components_[: len(rows)])
    found = models.dense(models.Chain(earlier)(data.rows(rows))).astype(np.float64)
    if not np.allclose(found, fitted, rtol=1e-3, atol=1e-3 * np.abs(fitted).mean()):
        raise ValueError(
            "the model cannot have been fitted to columns like these: its core rows have other "
            "values in X. Pass the rows that it was fitted to, in this order and scaled as they "
            "were then, or a pipeline of the scaler and the model"
        )


@dataclass
class StandInOptions:
    """The options of the extension's stand-in."""

    metric: str
    scalers: list[models.Scaler]
    groups: Codes | None
    wild_values: str
    seed: int


@dataclass
class StandIn(Assigner):
    """A model that reproduces the `given` labels."""

    given: Given
    space: Space
    groups: Codes | None
    wild_values: str

    def bind(self, data: Data, settings: Settings, runtime: Runtime) -> Bound:
        space, codebook = self.space, self.given.codebook
        transform = space.transform or (lambda table: table)
        points: Any = data.source if space.transform is None else transform(data.rows(slice(None)))
        given = codebook.assignment(self.given.codes, settings.noise)
        is_small = not hasattr(points, "toarray") or np.prod(points.shape) <= _MAX_DENSE_CELLS
        is_plain = space.metric.name in ("euclidean", "manhattan") and not space.metric.parameters
        search: _NativeStandIn | LibrarySearch
        if space.metric.name in _FOR_ANY_COLUMNS or (is_plain and is_small):
            search = _NativeStandIn(self, points, given, settings, runtime)
        else:
            points = data.table if space.transform is None else points
            search = LibrarySearch(points, given, space.metric, settings.seed)
        labels = codebook.labels()

        def call(table: Any, origins: Codes | None) -> NDArray[Any]:
            return labels[search.predict(transform(table), origins)]

        runner: _core.ClusterEngine | Batched
        if isinstance(search, _NativeStandIn) and space.transform is None:
            runner = search.stand_in.engine(runtime)
        else:
            # Searching is slow enough that a transform which writes to its input can get copies.
            runner = Batched(call, data, False, settings.batch_size)
            if settings.batch_size is None:
                runner.batch_size = min(runner.batch_size, search.batch_size)
            runner.writes_to_input = True
        return Bound(
            runner,
            Codebook(codebook.codes),
            search.codes,
            lambda data: call(data.rows(slice(None)), None),
            space.notes + search.notes,
            stand_in=search.kind,
            fidelity=search.fidelity,
        )


class _NativeStandIn:
    def __init__(
        self, owner: StandIn, points: Any, given: Assignment, settings: Settings, runtime: Runtime
    ) -> None:
        space = owner.space
        self._categorical = settings.categorical if space.transform is None else []
        self._n_jobs = settings.n_jobs
        table = self._read(points)
        options = StandInOptions(
            str(space.metric.name), space.scalers, owner.groups, owner.wild_values, settings.seed
        )
        self.stand_in = _core.StandIn.fit(table, given, options, runtime)
        self.codes, self.notes = self.stand_in.labels(), self.stand_in.notes()
        self.kind, self.fidelity = self.stand_in.kind(), self.stand_in.fidelity()
        self.batch_size = Library.batch_rows(len(table.labels))

    def predict(self, points: Any, origins: Codes | None) -> Codes:
        runtime = Runtime(self._n_jobs, progress=False)
        return self.stand_in.predict(self._read(points), origins, runtime)

    def _read(self, points: Any) -> Table:
        dense = points.toarray() if hasattr(points, "toarray") else points
        return read_table(dense, categorical=self._categorical, vector_name="x0")
