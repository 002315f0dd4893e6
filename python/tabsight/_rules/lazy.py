"""Predicting over a Polars lazy frame or a Dask frame, a piece at a time."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import polars as pl
from numpy.typing import NDArray

from tabsight._rules.inputs import Inputs
from tabsight._runtime import Runtime
from tabsight._table import Table, open_table
from tabsight._table.lazy import empty_like, open_header, select

Compute: TypeAlias = Callable[[Table, Runtime], NDArray[Any]]


def apply(
    data: Any, inputs: Inputs, columns: dict[str, int], compute: Compute, names: str | list[Any]
) -> Any:
    """Map `compute` over the `columns` of `data`; `names` names its output, or each one."""
    labels = open_header(data).labels
    data = select(data, [labels[column] for column in columns.values()] or labels[:1])
    selected = {name: position for position, name in enumerate(columns)}

    def on_piece(piece: Any) -> Any:
        # The engine runs pieces side by side, so each gets one thread.
        values = compute(inputs.read(open_table(piece), selected), Runtime(1, progress=False))
        if isinstance(piece, pl.DataFrame):
            if not isinstance(names, str):
                return pl.DataFrame(values, list(map(str, names)), orient="row")
            is_text = values.dtype.kind in "OU"
            return pl.DataFrame({names: values.astype(str) if is_text else values})
        import pandas as pd

        if not isinstance(names, str):
            return pd.DataFrame(values, piece.index, names)
        return pd.Series(values, piece.index, name=names)

    example = on_piece(empty_like(data))
    if isinstance(data, pl.LazyFrame):
        return data.map_batches(
            on_piece,
            schema=example.schema,
            streamable=True,
            predicate_pushdown=False,
            projection_pushdown=False,
        )
    return data.map_partitions(on_piece, meta=example)
