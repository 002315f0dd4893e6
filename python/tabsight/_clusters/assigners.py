"""Assigning changed rows with the model itself: natively, or by calling it."""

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
from tabsight._clusters.labels import Codebook, Codes
from tabsight._clusters.libraries import Data
from tabsight._note import Note
from tabsight._runtime import Runtime
from tabsight._table import Table, open_table, read_table

_PROBE_ROWS = 200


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
    notes: list[Note] = field(default_factory=list)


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
        centres = np.empty((source.n_rows, len(data.names)))
        for block in table.blocks:
            centres[:, block.positions] = block.values
        return Centres(models.Quadratic(centres, self.fuzziness)).bind(data, settings, runtime)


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


def _is_numbers(table: Table) -> bool:
    """Whether the extension reads every column as the numbers that scikit-learn reads."""
    levels = (level for factor in table.factors for level in factor.levels)
    is_plain = (block.kind in ("number", "float32", "integer") for block in table.blocks)
    return all(is_plain) and not table.texts and not any(isinstance(level, str) for level in levels)
