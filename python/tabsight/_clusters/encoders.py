"""Native paths behind imputers, encoders and PCA.

Each input column moves a row along directions of its own. They are found by running the user's
preprocessing on a few probes: one base row, with one column at a time set to another row's value.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _core
from tabsight._clusters import models
from tabsight._clusters.libraries import Data
from tabsight._runtime import Runtime
from tabsight._table import read_table

# The values of each column that are probed first, and the most cells in the probes or outputs.
_FIRST_VALUES = 64
_MAX_CELLS = 1 << 24

_MIXERS = ("PCA", "IncrementalPCA", "TruncatedSVD")
_COLUMNWISE = (
    "Binarizer",
    "KBinsDiscretizer",
    "MissingIndicator",
    "OneHotEncoder",
    "OrdinalEncoder",
    "PowerTransformer",
    "QuantileTransformer",
    "TargetEncoder",
)


@dataclass(frozen=True)
class Form:
    """What a step does whose output is a sum of one term for each input column."""

    is_linear: bool
    # Whether an output depends on several columns, after which only linear steps keep the sum.
    mixes: bool = False


def form_of(step: Any) -> Form | None:
    """Return the form of a fitted step, unless its output may not be a sum over the columns."""
    if step is None or isinstance(step, str):
        return Form(is_linear=True)
    if isinstance(step, list):
        return _in_series([form_of(it) for it in step])
    if scalers := models.scalers_of([step]):
        return Form(is_linear=scalers[0].clip is None)
    match models.exact_class(step):
        case "Pipeline":
            return form_of([it for _, it in step.steps])
        case "ColumnTransformer":
            return _side_by_side([form_of(it) for _, it, _ in step.transformers_])
        case "FeatureUnion":
            return _side_by_side([form_of(it) for _, it in step.transformer_list])
        case "VarianceThreshold":
            return Form(is_linear=True)
        case "FunctionTransformer" if step.func is None or _is_elementwise(step.func):
            return Form(is_linear=step.func is None)
        # A code for missing amid the other values could pass between the probes.
        case "SimpleImputer" if not _is_number(step.missing_values):
            return Form(is_linear=False)
        case name if name in _MIXERS:
            return Form(is_linear=True, mixes=True)
        case name if name in _COLUMNWISE:
            return Form(is_linear=False)
    return None


def _is_elementwise(function: Any) -> bool:
    return isinstance(function, np.ufunc) and function.nin == 1 and function.signature is None


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and bool(np.isfinite(value))


def _side_by_side(parts: list[Form | None]) -> Form | None:
    forms = [part for part in parts if part is not None]
    if len(forms) < len(parts):
        return None
    return Form(all(it.is_linear for it in forms), any(it.mixes for it in forms))


def _in_series(parts: list[Form | None]) -> Form | None:
    is_mixed = False
    for part in parts:
        if part is None or (is_mixed and not part.is_linear):
            return None
        is_mixed |= part.mixes
    return _side_by_side(parts)


@dataclass
class Probes:
    """The rows whose values were tried in each column, and the outputs after the base row's."""

    rows: list[list[int]]
    outputs: NDArray[np.float64]
    rounding: float


@dataclass
class Encoding:
    """A function of a table that adds over the columns, and the `model` fitted to its outputs.

    Without a model, the outputs are the clusters' costs.
    """

    function: Callable[[Any], Any]
    width: int
    model: models.Quadratic | None

    def engine(
        self, data: Data, soft: bool, noise: int | None, runtime: Runtime
    ) -> _core.ClusterEngine | None:
        """Return the native engine, unless it needs too many probes."""
        table, sizes = read_table(data.source), [_FIRST_VALUES] * len(data.names)
        for _ in range(2):
            rows = _core.probe_rows(table, sizes, runtime)
            if sum(map(len, rows)) * max(self.width, len(rows)) > _MAX_CELLS:
                break
            found = _core.ClusterEngine.encoded(
                self.model, self._probe(data, rows), table, soft, noise, runtime
            )
            if found["engine"] is not None:
                return found["engine"]
            for column in found["unfinished"]:
                sizes[column] = _MAX_CELLS
        return None

    def _probe(self, data: Data, rows: list[list[int]]) -> Probes:
        # A value from the middle of each column, since an outlier would cost the others digits.
        base = np.array([own[(len(own) - 1) // 2] for own in rows], np.uint32)
        sources = np.tile(base, (1 + sum(map(len, rows)), 1))
        columns = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        sources[1 + np.arange(len(columns)), columns] = np.concatenate(rows)
        outputs = models.dense(self.function(data.mixed(sources)))
        rounding = 1e-6 if outputs.dtype == np.float32 else 1e-12
        return Probes(rows, outputs.astype(np.float64), rounding)
