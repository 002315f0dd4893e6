"""Seeded samples of Polars lazy frames and Dask frames, taken a piece at a time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._note import Note
from tabsight._runtime import Runtime
from tabsight._table.buffers import MISSING, Factor, Level, level_order
from tabsight._table.optional import is_instance
from tabsight._table.read import open_table
from tabsight._table.source import Source

T = TypeVar("T")
Stratum: TypeAlias = Level | None
Rows: TypeAlias = NDArray[np.int64]

SAMPLE_ROWS = 100_000
_RARE_CLASS_ROWS = 100
_MAX_TEXT_CLASSES = 1000
_MAX_NUMERIC_CLASSES = 20
_PIECE_CELLS = 1 << 23


@dataclass
class Sample:
    """Rows of a lazy table, in memory and in their original order.

    Attributes
    ----------
    frame : polars.DataFrame or pandas.DataFrame
    rows : ndarray
        Each row's position in the whole table.
    weights : ndarray or None
        Weights that restore the class shares, if rare classes got more than their share.
    notes : list of Note
    """

    frame: Any
    rows: Rows
    weights: NDArray[np.float64] | None
    notes: list[Note]


def is_lazy(data: object) -> bool:
    """Tell whether `data` is a Polars lazy frame or a Dask frame."""
    return isinstance(data, pl.LazyFrame) or is_instance(data, "dask.dataframe", "DataFrame")


def empty_like(data: Any) -> Any:
    """Return a frame in memory with a lazy table's columns and no rows."""
    if isinstance(data, pl.LazyFrame):
        return pl.DataFrame(schema=data.collect_schema())
    from dask.dataframe.utils import make_meta

    return make_meta(data)


def open_header(data: Any) -> Source:
    """Open any table for its column names, reading no rows of a lazy one."""
    return open_table(empty_like(data) if is_lazy(data) else data)


def check_named(header: Source, **arguments: object) -> None:
    """Refuse values where a lazy table, which has no rows to pair them with, needs a name."""
    for name, value in arguments.items():
        if value is not None and not header.is_name(value):
            raise TypeError(f"with a lazy or Dask table, {name} must be the name of a column")


def select(data: Any, labels: list[Any]) -> Any:
    """Return the named columns of a lazy table, lazily."""
    if isinstance(data, pl.LazyFrame):
        schema = data.collect_schema().names()
        place = {name: position for position, name in enumerate(schema)}
        # By position, since Polars reads some names as patterns.
        return data.select(pl.nth([place[label] for label in labels]))
    return data[labels]


def collect_sample(
    data: Any,
    by: Hashable | None = None,
    *,
    size: int = SAMPLE_ROWS,
    seed: int = 0,
    exclude: Any = (),
    runtime: Runtime | None = None,
) -> Sample:
    """Draw `size` rows, stratified by the column `by` if it holds classes, in two passes.

    The draw depends on the seed and the order of the rows, not on how the table is divided.
    """
    size = _options.integer("sample_rows", size)
    runtime = runtime or Runtime()
    header = open_header(data)
    excluded = set(header.positions(_options.names(exclude)))
    keys = [] if by is None else header.positions([by])
    labels = [header.labels[column] for column in header.others(excluded.difference(keys))]
    if not labels:
        raise ValueError("the table has no feature columns")
    data = select(data, labels)

    lengths, tallies = _count(select(data, [labels[0] if by is None else by]), by, runtime)
    if tallies is None:
        by, tallies = None, [Counter({None: length}) for length in lengths]
    totals = sum(tallies, Counter())
    strata = sorted(totals, key=lambda level: (level is None, level_order(level)))
    counts = [totals[stratum] for stratum in strata]
    sizes = _core.stratum_sizes(counts, size, _RARE_CLASS_ROWS)
    generator = np.random.default_rng(seed)
    chosen = {
        stratum: np.sort(generator.choice(count, wanted, replace=False))
        for stratum, count, wanted in zip(strata, counts, sizes, strict=True)
    }
    frame, rows = _take(data, by, chosen, tallies, runtime)

    n_rows = sum(counts)
    if len(rows) == n_rows:
        return Sample(frame, rows, None, [])
    note = f"Used a random sample of {len(rows):,} of the {n_rows:,} rows (`sample_rows`)"
    note += "." if by is None else f', stratified by "{by}".'
    weights = None
    if any(wanted > count * size / n_rows + 1 for count, wanted in zip(counts, sizes, strict=True)):
        note += f" Rare classes keep up to {_RARE_CLASS_ROWS} rows, which is more than their share."
        weights = np.empty(len(rows))
        for stratum, members in _members(frame, by).items():
            weights[members] = totals[stratum] / len(members) * len(rows) / n_rows
    return Sample(frame, rows, weights, [Note(note, "sampled")])


def _count(
    column: Any, by: Hashable | None, runtime: Runtime
) -> tuple[list[int], list[Counter[Stratum]] | None]:
    """Each piece's length, and its rows per class unless `by` has too many values for classes."""
    if isinstance(column, pl.LazyFrame):
        counted = [_tally(piece, by) for piece in pieces(column, "counting rows", runtime)]
    else:
        counted = _on_partitions(column, _tally, [(by,)] * column.npartitions)
    lengths = [length for length, _ in counted]
    tallies = [tally for _, tally in counted if tally is not None]
    is_classes = len(tallies) == len(counted) and _are_classes(set().union(*tallies))
    return lengths, tallies if is_classes else None


def _tally(piece: Any, by: Hashable | None) -> tuple[int, Counter[Stratum] | None]:
    import narwhals.stable.v2 as nw

    if by is not None and nw.from_native(piece)[:, 0].n_unique() > _MAX_TEXT_CLASSES + 1:
        return len(piece), None
    return len(piece), Counter({key: len(rows) for key, rows in _members(piece, by).items()})


def _are_classes(values: set[Stratum]) -> bool:
    values = values - {None}
    if any(isinstance(value, float) for value in values):
        return False
    is_text = any(isinstance(value, str) for value in values)
    return len(values) <= (_MAX_TEXT_CLASSES if is_text else _MAX_NUMERIC_CLASSES)


def _members(piece: Any, by: Hashable | None) -> dict[Stratum, Rows]:
    """The rows of each class in a piece; None holds those without one."""
    if by is None:
        return {None: np.arange(len(piece))}
    source = open_table(piece)
    column = source.positions([by])
    factor = source.read(column, column).column(0)
    assert isinstance(factor, Factor)
    order = np.argsort(factor.codes, kind="stable")
    present, starts = np.unique(factor.codes[order], return_index=True)
    strata = [None if code == MISSING else factor.levels[code] for code in present]
    return dict(zip(strata, np.split(order, starts[1:]), strict=False))


def _take(
    data: Any,
    by: Hashable | None,
    chosen: dict[Stratum, Rows],
    tallies: list[Counter[Stratum]],
    runtime: Runtime,
) -> tuple[Any, Rows]:
    """Collect the rows that are the `chosen`-th of their class."""
    import narwhals.stable.v2 as nw

    passed: Counter[Stratum] = Counter()
    if isinstance(data, pl.LazyFrame):
        picks = []
        for piece in pieces(data, "sampling rows", runtime):
            picks.append(_pick(piece, by, chosen, passed))
            passed = passed + picks[-1][2]
    else:
        arguments: list[Any] = []
        for tally in tallies:
            # Each partition is sent only its own share of the draw.
            own = {
                key: _between(chosen[key], passed[key], count)
                for key, count in tally.items()
                if count
            }
            arguments.append((by, own, Counter()))
            passed = passed + tally
        picks = _on_partitions(data, _pick, arguments)
    frames, rows, start = [], [np.empty(0, np.int64)], 0
    for frame, picked, tally in picks:
        frames += [nw.from_native(frame)] if len(picked) else []
        rows.append(picked + start)
        start += tally.total()
    sample = nw.concat(frames).to_native() if frames else empty_like(data)
    return sample, np.concatenate(rows)


def _pick(
    piece: Any, by: Hashable | None, chosen: dict[Stratum, Rows], passed: Counter[Stratum]
) -> tuple[Any, Rows, Counter[Stratum]]:
    members = _members(piece, by)
    none = np.empty(0, np.int64)
    parts = (
        rows[_between(chosen.get(key, none), passed[key], len(rows))]
        for key, rows in members.items()
    )
    picked = np.sort(np.concatenate([none, *parts]))
    frame = piece[picked] if isinstance(piece, pl.DataFrame) else piece.iloc[picked]
    return frame, picked, Counter({key: len(rows) for key, rows in members.items()})


def _between(ordinals: Rows, start: int, count: int) -> Rows:
    first, last = np.searchsorted(ordinals, [start, start + count])
    return ordinals[first:last] - start


def pieces(data: pl.LazyFrame, label: str, runtime: Runtime) -> Iterable[pl.DataFrame]:
    """Read a lazy frame a piece at a time, showing progress."""
    rows = max(1000, min(1 << 20, _PIECE_CELLS // len(data.collect_schema())))
    return runtime.track(label, data.collect_batches(chunk_size=rows))


def _on_partitions(data: Any, work: Callable[..., T], arguments: list[Any]) -> list[T]:
    import dask

    tasks = (
        dask.delayed(work)(partition, *(dask.delayed(value, traverse=False) for value in given))
        for partition, given in zip(data.to_delayed(), arguments, strict=True)
    )
    return list(dask.compute(*tasks))
