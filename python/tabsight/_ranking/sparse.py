"""SciPy's sparse matrices, which are ranked without being made dense."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._table import Dataset, read_dataset
from tabsight._table.optional import is_instance
from tabsight._table.targets import as_events


def is_sparse(X: object) -> bool:
    """Tell whether ``X`` is one of SciPy's sparse arrays or matrices."""
    return is_instance(X, "scipy.sparse", "sparray", "spmatrix")


def labels_of(X: Any) -> list[str]:
    """Return the names of a sparse table's columns."""
    if X.ndim != 2:
        raise ValueError(f"a sparse X should have rows and columns, not the shape {X.shape}")
    return [f"x{column}" for column in range(X.shape[1])]


@dataclass
class CompressedColumns:
    """A sparse table as the extension reads it."""

    n_rows: int
    names: list[str]
    starts: list[int]
    rows: NDArray[np.uint32]
    values: NDArray[np.float32 | np.float64]


def read_sparse(
    X: Any, y: Any, *, categorical: Any, exclude: Any, **reading: Any
) -> tuple[CompressedColumns, Dataset]:
    """Return the columns, and a dataset of all else, whose one feature numbers the rows."""
    names, events = labels_of(X), as_events(y)
    if _options.names(categorical):
        raise ValueError("a sparse table holds numbers; encode its `categorical` columns first")
    if X.dtype.kind not in "biuf":
        raise ValueError(f"a sparse table should hold real numbers, not {X.dtype}")
    given = {"y": y} if events is None else events.parts()
    for role, part in (given | {it: reading[it] for it in ("sample_weight", "groups")}).items():
        if isinstance(part, str):
            raise TypeError(f"with a sparse table, {role} must be a vector, not a name")
    dataset = read_dataset(np.arange(X.shape[0], dtype=float)[:, None], y, joint=True, **reading)

    columns = X.tocsc()
    if excluded := set(map(str, _options.names(exclude))):
        if unknown := excluded.difference(names):
            raise ValueError(_core.unknown_column(min(unknown), names))
        kept = [column for column, name in enumerate(names) if name not in excluded]
        columns, names = columns[:, kept], [names[column] for column in kept]
    if not columns.has_canonical_format:
        columns = columns.copy() if columns is X else columns
        columns.sum_duplicates()
    rows, values = np.ascontiguousarray(columns.indices), columns.data
    rows = rows.view(np.uint32) if rows.dtype == np.int32 else rows.astype(np.uint32)
    is_single = np.can_cast(values.dtype, np.float32) or (
        values.dtype.kind in "iu"
        and max(-int(values.min(initial=0)), values.max(initial=0)) < 2**24
    )
    values = np.ascontiguousarray(values, np.float32 if is_single else np.float64)
    return CompressedColumns(X.shape[0], names, columns.indptr.tolist(), rows, values), dataset
