"""The ways of assigning changed rows: natively, by calling the model, or by a stand-in."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _core
from tabsight._clusters import models
from tabsight._clusters.batches import Batched, checked_answer
from tabsight._clusters.labels import Assignment, Codebook, Codes
from tabsight._clusters.libraries import Data
from tabsight._runtime import Runtime
from tabsight._table import Table, read_table

_PROBE_ROWS = 200
_NATIVE_METRICS = ("gower", "euclidean", "manhattan")
_MAX_DENSE_CELLS = 1 << 25


@dataclass
class Settings:
    """The options that every assigner shares."""

    soft: bool
    noise: Any
    batch_size: int | None
    categorical: list[Any]
    seed: int
    n_jobs: int | None


@dataclass
class Bound:
    """A model bound to a table: who assigns changed rows, and the unchanged rows' clusters."""

    runner: _core.ClusterEngine | Batched
    codebook: Codebook
    codes: Codes
    predict: Callable[[Data], NDArray[Any]]
    notes: list[str] = field(default_factory=list)


class Assigner(ABC):
    """A recipe for a `Bound`. Unlike that, it pickles if the user's model does."""

    @abstractmethod
    def bind(self, data: Data, settings: Settings, runtime: Runtime) -> Bound:
        """Assign the rows of `data`. ``predict`` then gives labels, or memberships if soft."""


@dataclass
class Centres(Assigner):
    """A distance-based model, run natively."""

    model: models.Quadratic

    def bind(self, data: Data, settings: Settings, runtime: Runtime) -> Bound:
        codebook = Codebook(range(len(self.model.centres)))
        noise = codebook.codes.get(settings.noise)

        def engine_for(data: Data, runtime: Runtime) -> _core.ClusterEngine:
            table = read_table(data.source)
            return _core.ClusterEngine.quadratic(self.model, table, settings.soft, noise, runtime)

        def predict(new: Data) -> NDArray[Any]:
            runtime = Runtime(settings.n_jobs)
            # The table has no gaps, so one row shows what each column holds.
            fitted = read_table(data.rows(slice(1)))
            _core.check_contents(read_table(new.source), fitted, runtime)
            engine = engine_for(new, runtime)
            return engine.memberships(runtime) if settings.soft else engine.labels().astype(int)

        engine = engine_for(data, runtime)
        return Bound(engine, codebook, engine.labels(), predict)


@dataclass
class Function(Assigner):
    """A user's function of a table. If it is a known model's method, that model runs natively."""

    function: Callable[[Any], Any]
    model: Any = None

    def bind(self, data: Data, settings: Settings, runtime: Runtime) -> Bound:
        batched = Batched(lambda t, _: self.function(t), data, settings.soft, settings.batch_size)

        def predict(data: Data) -> NDArray[Any]:
            parts = [self._call(data, rows, settings) for rows in batched.blocks(data.n_rows)]
            return np.concatenate(parts)

        if native := self._native(data, settings, runtime):
            native.predict = predict
            return native
        codebook, codes = batched.unchanged(runtime)
        classes = getattr(self.model, "classes_", ())
        if settings.soft and len(classes) == len(codebook.codes):
            codebook = Codebook(np.asarray(classes).tolist())
        return Bound(batched, codebook, codes, predict)

    def _call(self, data: Data, rows: Any, settings: Settings) -> NDArray[Any]:
        table = data.rows(rows)
        return checked_answer(self.function(table), len(table), settings.soft)

    def _native(self, data: Data, settings: Settings, runtime: Runtime) -> Bound | None:
        if not type(models.steps_of(self.model)[-1]).__module__.startswith("sklearn."):
            return None
        # The model goes first, so that it is the one to refuse columns that it was not fitted to.
        rows = np.unique(np.linspace(0, data.n_rows - 1, _PROBE_ROWS).astype(int))
        expected = self._call(data, rows[: settings.batch_size], settings)
        quadratic = models.quadratic_of(self.model)
        if quadratic is None or not _is_numbers(read_table(data.source)):
            return None
        bound = Centres(quadratic).bind(data, settings, runtime)
        labels = expected.argmax(axis=1) if settings.soft else expected
        return bound if np.array_equal(bound.codes[rows[: len(labels)]], labels) else None


@dataclass
class Neighbours(Assigner):
    """The nearest-neighbour stand-in for `given` labels, searching after `transform`."""

    codebook: Codebook
    given: Assignment
    metric: models.Metric
    transform: Callable[[Any], Any] | None = None
    scalers: list[models.Scaler] = field(default_factory=list)

    def bind(self, data: Data, settings: Settings, runtime: Runtime) -> Bound:
        transform = self.transform or (lambda table: table)
        space: Any = data.source if self.transform is None else transform(data.rows(slice(None)))
        shape = np.shape(space) if hasattr(space, "toarray") else (0, 0)
        is_native = self.metric.name in _NATIVE_METRICS and not self.metric.parameters
        search: _NativeSearch | _LibrarySearch
        if self.metric.name == "gower" or (is_native and np.prod(shape) <= _MAX_DENSE_CELLS):
            search = _NativeSearch(self, space, settings, runtime)
        else:
            space = data.table if self.transform is None else space
            search = _LibrarySearch(self, space, settings)
        labels = self.codebook.labels()

        def call(table: Any, origins: Codes | None) -> NDArray[Any]:
            return labels[search.predict(transform(table), origins)]

        runner: _core.ClusterEngine | Batched
        if isinstance(search, _NativeSearch) and self.transform is None:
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
    def __init__(self, owner: Neighbours, space: Any, settings: Settings, runtime: Runtime) -> None:
        self._categorical = settings.categorical if owner.transform is None else []
        self._n_jobs = settings.n_jobs
        table = self._read(space)
        self.stand_in = _core.StandIn.fit(
            table, owner.given, str(owner.metric.name), owner.scalers, settings.seed, runtime
        )
        self.codes, self.notes = self.stand_in.labels(), self.stand_in.notes()
        self.batch_size = Batched.rows_for(len(table.labels))

    def predict(self, space: Any, origins: Codes | None) -> Codes:
        runtime = Runtime(self._n_jobs, progress=False)
        return self.stand_in.predict(self._read(space), origins, runtime)

    def _read(self, space: Any) -> Table:
        dense = space.toarray() if hasattr(space, "toarray") else space
        return read_table(dense, categorical=self._categorical, vector_name="x0")


class _LibrarySearch:
    """scikit-learn's search, for the metrics and the sparse tables that the extension lacks."""

    batch_size = 4096

    def __init__(self, owner: Neighbours, space: Any, settings: Settings) -> None:
        from sklearn.neighbors import NearestNeighbors

        rows, self.notes = _core.StandIn.sample(owner.given, settings.seed)
        self._rows, self._labels = np.array(rows), owner.given.codes[rows]
        points = self._read(space)
        parameters = owner.metric.parameters_for(points)
        self._index = NearestNeighbors(
            n_neighbors=2,
            metric=owner.metric.name,
            p=parameters.pop("p", 2),
            metric_params=parameters or None,
        ).fit(points[self._rows])
        self.codes = self.predict(points, np.arange(points.shape[0], dtype=np.uint32))
        _core.StandIn.check_fidelity(owner.given, self.codes)

    def predict(self, space: Any, origins: Codes | None) -> Codes:
        points, size = self._read(space), self.batch_size
        starts = range(0, points.shape[0], size)
        found = [self._index.kneighbors(points[at : at + size])[1] for at in starts]
        first, second = np.concatenate(found).T
        is_own = False if origins is None else self._rows[first] == origins
        return self._labels[np.where(is_own, second, first)]

    @staticmethod
    def _read(space: Any) -> Any:
        return space.tocsr() if hasattr(space, "tocsr") else np.asarray(space)


def _is_numbers(table: Table) -> bool:
    """Whether the extension reads every column as the numbers that scikit-learn reads."""
    levels = (level for factor in table.factors for level in factor.levels)
    is_plain = (block.kind in ("number", "float32", "integer") for block in table.blocks)
    return all(is_plain) and not any(isinstance(level, str) for level in levels)
