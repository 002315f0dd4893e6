"""Seeded samples, stratified by class. A lazy table is read twice: to count, and to pick."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import closing
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._note import Note
from tabsight._runtime import Runtime
from tabsight._table.buffers import MISSING, Factor
from tabsight._table.lazy import empty_like, open_header, pieces, select
from tabsight._table.levels import Level, level_order
from tabsight._table.read import open_table
from tabsight._table.values import make_factor

T = TypeVar("T")
Stratum: TypeAlias = Level | None
Rows: TypeAlias = NDArray[np.int64]

SAMPLE_ROWS = 100_000
_RARE_CLASS_ROWS = 100
_MAX_STRATA = 1000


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


class Draw:
    """Which rows of each stratum a sample has, counted within the stratum."""

    def __init__(self, totals: Counter[Stratum], by: Hashable | None, size: int, seed: int) -> None:
        strata = sorted(totals, key=lambda level: (level is None, level_order(level)))
        sizes = _core.stratum_sizes([totals[it] for it in strata], size, _RARE_CLASS_ROWS)
        generator = np.random.default_rng(seed)
        self.chosen: dict[Stratum, Rows] = {
            stratum: np.sort(generator.choice(totals[stratum], wanted, replace=False))
            for stratum, wanted in zip(strata, sizes, strict=True)
        }
        self._totals, self._by, self._n_rows = totals, by, totals.total()
        self._size = sum(sizes)
        self.favours_rare = any(
            len(self.chosen[it]) > totals[it] * size / self._n_rows + 1 for it in strata
        )

    def notes(self) -> list[Note]:
        """Say what was sampled, unless every row was taken."""
        if self._size == self._n_rows:
            return []
        note = (
            f"Used a random sample of {self._size:,} of the {self._n_rows:,} rows (`sample_rows`)"
        )
        note += "." if self._by is None else f', stratified by "{self._by}".'
        if self.favours_rare:
            note += (
                f" Rare classes keep up to {_RARE_CLASS_ROWS} rows, which is more than their share."
            )
        return [Note(note, "sampled")]

    def rows(self, members: dict[Stratum, Rows]) -> tuple[Rows, dict[Stratum, Rows]]:
        """Return the chosen rows of a table with these `members`, and the members of the sample."""
        picked = {stratum: members[stratum][chosen] for stratum, chosen in self.chosen.items()}
        rows = np.sort(np.concatenate(list(picked.values())))
        return rows, {stratum: np.searchsorted(rows, own) for stratum, own in picked.items()}

    def weights(self, members: dict[Stratum, Rows]) -> NDArray[np.float64]:
        """Weigh the sample's `members` back to the shares of the whole table."""
        size = sum(map(len, members.values()))
        weights = np.empty(size)
        for stratum, rows in members.items():
            weights[rows] = self._totals[stratum] / len(rows) * size / self._n_rows
        return weights


def collect_sample(
    data: Any,
    by: Hashable | None = None,
    *,
    size: int = SAMPLE_ROWS,
    seed: int = 0,
    exclude: Any = (),
    runtime: Runtime | None = None,
) -> Sample:
    """Draw `size` rows of a lazy table, stratified by the classes in the column `by`."""
    sampler = Sampler(data, by, exclude, runtime or Runtime())
    return sampler.draw(size, seed, stratify=True)


class _Tally(NamedTuple):
    """A piece's length, and its rows per value of the column `by` unless those are too many."""

    n_rows: int
    counts: Counter[Stratum] | None


class _Picked(NamedTuple):
    frame: Any
    rows: Rows
    counts: Counter[Stratum]


class Sampler:
    """A lazy table whose rows have been counted, by their value in the column `by`.

    The draw depends on the seed and on the order of the rows, not on how the table is divided.

    Attributes
    ----------
    totals : Counter or None
        The rows of each value, unless the values are too many to be strata.
    """

    def __init__(self, data: Any, by: Hashable | None, exclude: Any, runtime: Runtime) -> None:
        header = open_header(data)
        keys = [] if by is None else header.positions([by])
        excluded = set(header.positions(_options.names(exclude))).difference(keys)
        labels = [header.labels[column] for column in header.others(excluded)]
        if not labels:
            raise ValueError("the table has no feature columns")
        self._data, self._by, self._runtime = select(data, labels), by, runtime
        if isinstance(data, pl.LazyFrame):
            column = select(data, [labels[0] if by is None else by])
            with closing(pieces(column, "counting rows", runtime)) as stream:
                self._tallies = [_tally(piece, by) for piece in stream]
        else:
            # Dask divides each selection of columns in its own way, so both passes use this one.
            self._partitions = self._data.to_delayed()
            self._tallies = self._on_partitions(_tally, [(by,)] * len(self._partitions))
        self.totals = _total(self._tallies)

    def draw(self, size: int, seed: int, *, stratify: bool) -> Sample:
        """Read the table again, and keep `size` of its rows."""
        by = self._by if stratify and self.totals is not None else None
        counts: list[Counter[Stratum]] = [
            Counter({None: it.n_rows}) if by is None or it.counts is None else it.counts
            for it in self._tallies
        ]
        draw = Draw(sum(counts, Counter()), by, _options.integer("sample_rows", size), seed)
        picks = self._pick_all(by, draw.chosen, counts)
        starts = np.cumsum([0, *(pick.counts.total() for pick in picks)])
        rows = [pick.rows + start for pick, start in zip(picks, starts, strict=False)]
        frames = [pick.frame for pick in picks if len(pick.rows)]
        frame = _concatenate(frames) if frames else empty_like(self._data)
        weights = draw.weights(_members(frame, by)) if draw.favours_rare else None
        return Sample(frame, np.concatenate([np.empty(0, np.int64), *rows]), weights, draw.notes())

    def _pick_all(
        self, by: Hashable | None, chosen: dict[Stratum, Rows], counts: list[Counter[Stratum]]
    ) -> list[_Picked]:
        passed: Counter[Stratum] = Counter()
        if isinstance(self._data, pl.LazyFrame):
            picks = []
            with closing(pieces(self._data, "sampling rows", self._runtime)) as stream:
                for piece in stream:
                    picks.append(_pick(piece, by, chosen, passed))
                    passed = passed + picks[-1].counts
            return picks
        arguments: list[Any] = []
        for own in counts:
            # Each partition is sent only its own share of the draw.
            share = {key: _between(chosen[key], passed[key], n) for key, n in own.items() if n}
            arguments.append((by, share, Counter()))
            passed = passed + own
        return self._on_partitions(_pick, arguments)

    def _on_partitions(self, work: Callable[..., T], arguments: list[Any]) -> list[T]:
        import dask

        tasks = (
            dask.delayed(work)(partition, *(dask.delayed(value, traverse=False) for value in given))
            for partition, given in zip(self._partitions, arguments, strict=True)
        )
        return list(dask.compute(*tasks))


def members_of(factor: Factor) -> dict[Stratum, Rows]:
    """Return the rows of each level; None holds those without one."""
    order = np.argsort(factor.codes, kind="stable")
    present, starts = np.unique(factor.codes[order], return_index=True)
    strata = [None if code == MISSING else factor.levels[code] for code in present]
    return dict(zip(strata, np.split(order, starts[1:]), strict=False))


def strata_of(values: NDArray[Any] | Factor) -> dict[Stratum, Rows] | None:
    """Return the rows of each value of a column, unless those are too many to be strata."""
    if not isinstance(values, Factor):
        distinct, codes = np.unique(values, return_inverse=True)
        if len(distinct) > _MAX_STRATA + 1:
            return None
        values = make_factor(0, codes, distinct.tolist())
    members = members_of(values)
    return members if len(members.keys() - {None}) <= _MAX_STRATA else None


def _members(piece: Any, by: Hashable | None) -> dict[Stratum, Rows]:
    if by is None:
        return {None: np.arange(len(piece))}
    source = open_table(piece)
    column = source.positions([by])
    factor = source.read(column, column).column(0)
    assert isinstance(factor, Factor)
    return members_of(factor)


def _tally(piece: Any, by: Hashable | None) -> _Tally:
    if by is not None:
        is_polars = isinstance(piece, pl.DataFrame)
        if (piece.to_series().n_unique() if is_polars else piece[by].nunique()) > _MAX_STRATA + 1:
            return _Tally(len(piece), None)
    return _Tally(len(piece), Counter({key: len(it) for key, it in _members(piece, by).items()}))


def _total(tallies: list[_Tally]) -> Counter[Stratum] | None:
    totals: Counter[Stratum] = Counter()
    for tally in tallies:
        if tally.counts is None:
            return None
        totals.update(tally.counts)
    return totals if len(totals.keys() - {None}) <= _MAX_STRATA else None


def _pick(
    piece: Any, by: Hashable | None, chosen: dict[Stratum, Rows], passed: Counter[Stratum]
) -> _Picked:
    """Keep the rows that are the `chosen`-th of their stratum, after those `passed` already."""
    members = _members(piece, by)
    none = np.empty(0, np.int64)
    parts = (
        rows[_between(chosen.get(key, none), passed[key], len(rows))]
        for key, rows in members.items()
    )
    picked = np.sort(np.concatenate([none, *parts]))
    frame = piece[picked] if isinstance(piece, pl.DataFrame) else piece.iloc[picked]
    return _Picked(frame, picked, Counter({key: len(rows) for key, rows in members.items()}))


def _between(ordinals: Rows, start: int, count: int) -> Rows:
    first, last = np.searchsorted(ordinals, [start, start + count])
    return ordinals[first:last] - start


def _concatenate(frames: list[Any]) -> Any:
    if isinstance(frames[0], pl.DataFrame):
        return pl.concat(frames)
    # Each partition may have categories of its own, which pandas would turn into plain values.
    from dask.dataframe.dispatch import concat

    return concat(frames, uniform=True)
