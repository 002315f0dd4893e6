"""Assigning changed rows with the model itself: natively, or by calling it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _core
from tabsight._clusters import kmodes, models
from tabsight._clusters.batches import Batched, checked_answer
from tabsight._clusters.encoders import Encoding, form_of
from tabsight._clusters.labels import Codebook, Codes
from tabsight._clusters.libraries import Data
from tabsight._note import Note
from tabsight._runtime import Runtime
from tabsight._table import Level, Table, open_table, read_table

# The rows on which a native path is compared with the model, and the model with the table.
_CHECKED_ROWS = 200


@dataclass(frozen=True)
class Settings:
    """The options that every assigner shares."""

    soft: bool
    noise: Level | None
    batch_size: int | None
    categorical: list[Any]
    seed: int
    n_jobs: int | None


@dataclass
class Bound:
    """A model bound to a table: who assigns changed rows, and the unchanged rows' clusters.

    Attributes
    ----------
    for_new_values : Batched or None
        The model itself, if `runner` knows only the values that the table holds.
    stand_in, fidelity : str and float, or None
        The kind of a stand-in, and the share of held-out labels that it reproduces.
    """

    runner: _core.ClusterEngine | Batched
    codebook: Codebook
    codes: Codes
    predict: Callable[[Data], NDArray[Any]]
    notes: list[Note] = field(default_factory=list)
    for_new_values: Batched | None = None
    stand_in: str | None = None
    fidelity: float | None = None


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
class GivenCentres(Assigner):
    """Bare centres, whose columns are matched to the table's once that is read."""

    centers: Any
    fuzziness: float | None

    def bind(self, data: Data, settings: Settings, runtime: Runtime) -> Bound:
        source = open_table(self.centers)
        if len(source.labels) != len(data.names):
            raise ValueError(
                f"the centres have {len(source.labels)} columns, but X has {len(data.names)}"
            )
        is_numbered = source.labels == list(range(len(data.names))) and 0 not in data.source
        is_named = source.has_names and data.source.has_names and not is_numbered
        table = source.read(source.positions(data.names) if is_named else source.others(()))
        if "categorical" in table.kinds:
            name = table.names[table.kinds.index("categorical")]
            raise ValueError(f'the centres must be numbers, but their column "{name}" is not')
        centres = _matrix(table)
        bound = Centres(models.Quadratic(centres, self.fuzziness)).bind(data, settings, runtime)
        points = _matrix(read_table(data.rows(data.spread(_CHECKED_ROWS))))
        _core.check_fitted_to(centres, None, points, list(map(str, data.names)))
        return bound


@dataclass
class Function(Assigner):
    """A user's function of a table. If it is a known model's method, that model runs natively."""

    function: Callable[[Any], Any]
    model: Any = None
    # The categorical columns of k-prototypes.
    categorical: list[int] | None = None

    def bind(self, data: Data, settings: Settings, runtime: Runtime) -> Bound:
        batched = Batched(lambda t, _: self.function(t), data, settings.soft, settings.batch_size)

        def predict(data: Data) -> NDArray[Any]:
            parts = [self._call(data, rows, settings) for rows in batched.blocks(data.n_rows)]
            return np.concatenate(parts)

        if models.is_from(self.model, "sklearn", "kmodes"):
            # The model goes first, so that it is the one to refuse columns it was not fitted to.
            rows = data.spread(_CHECKED_ROWS)[: settings.batch_size]
            expected = self._call(data, rows, settings)
            labels = expected.argmax(axis=1) if settings.soft else expected
            self._check_fit(data)
            native = self._native(data, batched, settings, runtime)
            if native is not None and np.array_equal(native.codes[rows], labels):
                return replace(native, predict=predict)
        codebook, codes = batched.unchanged(runtime)
        classes = getattr(self.model, "classes_", ())
        if settings.soft and len(classes) == len(codebook.codes):
            codebook = Codebook(np.asarray(classes).tolist())
        return Bound(batched, codebook, codes, predict)

    def _call(self, data: Data, rows: Any, settings: Settings) -> NDArray[Any]:
        table = data.rows(rows)
        return checked_answer(self.function(table), len(table), settings.soft)

    def _check_fit(self, data: Data) -> None:
        """Refuse a model whose centres lie nowhere near the rows."""
        *earlier, last = models.steps_of(self.model)
        table, names = data.rows(data.spread(_CHECKED_ROWS)), list(map(str, data.names))
        if self.categorical is not None and (costs := kmodes.Costs.of(last, self.categorical)):
            names = [name for at, name in enumerate(names) if at not in self.categorical]
            _core.check_fitted_to(costs.centres, None, costs.numbers(table), names)
        elif fit := models.fit_of(last):
            points = models.dense(models.Chain(earlier)(table)).astype(np.float64)
            _core.check_fitted_to(fit.centres, fit.spread, points, None if earlier else names)

    def _native(
        self, data: Data, batched: Batched, settings: Settings, runtime: Runtime
    ) -> Bound | None:
        quadratic = models.quadratic_of(self.model)
        if quadratic is not None and _is_numbers(read_table(data.source)):
            return Centres(quadratic).bind(data, settings, runtime)
        if (encoding := self._encoding()) is None:
            return None
        codebook = Codebook(
            range(encoding.width if encoding.model is None else len(encoding.model.centres))
        )
        try:
            engine = encoding.engine(
                data, settings.soft, codebook.codes.get(settings.noise), runtime
            )
        except ValueError:
            # The model may take what the extension cannot read, such as a column of lists.
            return None
        if engine is None:
            return None
        called = Batched(batched.call, data, settings.soft, settings.batch_size)
        called.writes_to_input = True
        return Bound(engine, codebook, engine.labels(), self.function, for_new_values=called)

    def _encoding(self) -> Encoding | None:
        *earlier, last = models.steps_of(self.model)
        form = form_of(earlier) if models.has_plain_pipelines(self.model) else None
        if form is None:
            return None
        chain = models.Chain(earlier)
        if quadratic := models.quadratic_of(last):
            return Encoding(chain, quadratic.centres.shape[1], quadratic)
        costs = None if form.mixes else kmodes.Costs.of(last, self.categorical)
        if costs is None:
            return None
        return Encoding(lambda table: costs(chain(table)), last.n_clusters, None)


@dataclass
class Prototypes(Assigner):
    """K-prototypes, which is told its categorical columns once the table is read."""

    model: Any

    def bind(self, data: Data, settings: Settings, runtime: Runtime) -> Bound:
        positions = kmodes.categorical_positions(self.model, data, settings.categorical)
        predict = partial(_predict_prototypes, self.model, positions)
        return Function(predict, self.model, positions).bind(data, settings, runtime)


def _predict_prototypes(model: Any, categorical: list[int], table: Any) -> Any:
    return model.predict(np.asarray(table), categorical=categorical)


def _matrix(table: Table) -> NDArray[np.float64]:
    """The numbers of a table without text."""
    values = np.empty((table.n_rows, len(table.labels)))
    for block in table.blocks:
        values[:, block.positions] = block.values
    for factor in table.factors:
        values[:, factor.position] = np.array(factor.levels, np.float64)[factor.codes]
    return values


def _is_numbers(table: Table) -> bool:
    """Whether the extension reads every column as the numbers that scikit-learn reads."""
    levels = (level for factor in table.factors for level in factor.levels)
    is_plain = (block.kind in ("number", "float32", "integer") for block in table.blocks)
    return all(is_plain) and not table.texts and not any(isinstance(level, str) for level in levels)
