"""Reading a Polars lazy frame or a Dask frame in two passes: one to choose bins, one to bin."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeAlias, TypeVar

import polars as pl

from tabsight import _core, _options
from tabsight._ranking.options import Bins, RankOptions
from tabsight._runtime import Runtime
from tabsight._table import Dataset, read_dataset
from tabsight._table.lazy import check_named, empty_like, open_header, pieces, select
from tabsight._table.optional import imported
from tabsight._table.targets import as_events

T = TypeVar("T")
Reader: TypeAlias = Callable[[Any], Dataset]
# A binned table, or a function that answers a query and reports the stage that asks it.
CountSource: TypeAlias = _core.Packed | Callable[[_core.Query, str, int, int], _core.Counts]

_MERGE_WIDTH = 8
_PROGRESS_STEPS = 16
# A Dask partition numbers its rows from its own position times this.
_PARTITION_ROWS = 1 << 32


def open_large(
    X: Any,
    y: Any = None,
    *,
    last: Any = (),
    sample_weight: Any,
    categorical: Any,
    exclude: Any,
    runtime: Runtime,
    groups: Any = None,
    **reading: Any,
) -> LargeTable:
    """Check the names against a lazy table's columns, of which those in `last` go to the end."""
    source, events = open_header(X), as_events(y)
    targets = y if events is None else list(events.parts().values())
    for name, value in (("y", targets), ("Y", last)):
        for part in value if isinstance(value, list | tuple) else [value]:
            check_named(source, **{name: part})
    check_named(source, sample_weight=sample_weight, groups=groups)
    targets = _options.names(targets)
    named = source.positions([*targets, *_options.names(sample_weight), *_options.names(groups)])
    at_end = list(dict.fromkeys(source.positions(_options.names(last))))
    dropped = set(source.positions(_options.names(exclude))).difference(named)
    columns = [*source.others([*dropped, *at_end]), *at_end]
    if set(columns) <= set(named):
        raise ValueError("the table has no feature columns")
    declared = set(source.positions(_options.names(categorical))).intersection(columns)
    reading |= {"sample_weight": sample_weight, "groups": groups}
    reading["categorical"] = [source.labels[column] for column in declared]
    if events is None:
        names = [source.labels[column] for column in dict.fromkeys(source.positions(targets))]
        read = functools.partial(_read_piece, targets=names, **reading)
    else:
        read = functools.partial(read_dataset, y=events, **reading)
    data = select(X, [source.labels[column] for column in columns])
    return (_LazyTable if isinstance(X, pl.LazyFrame) else _DaskTable)(data, read, runtime)


def _read_piece(piece: Any, targets: list[Any], **reading: Any) -> Dataset:
    """Read the targets by name, which a short piece could make look like values."""
    dataset = read_dataset(piece, None, exclude=targets, **reading)
    source = dataset.source
    as_codes = targets if dataset.task == "classification" else reading["categorical"]
    dataset.targets = source.read(source.positions(targets), source.positions(as_codes))
    return dataset


class LargeTable(ABC):
    """The columns of a lazy table that a call needs. `header` is a piece without rows."""

    def __init__(self, data: Any, read: Reader, runtime: Runtime) -> None:
        self.data, self._read, self._runtime = data, read, runtime
        self.header = read(empty_like(data))

    def plan(self, bins: Bins, seed: int) -> _core.Plan:
        """Read the table once, and choose its bins."""
        return self._survey(_core.Survey.empty(bins, seed)).plan(self._runtime)

    def plan_ranking(self, options: RankOptions) -> _core.Plan:
        """Do the same for a ranking, which also decides how the target is read."""
        empty = _core.Survey.for_ranking(options, self.header.task, self.header.wild_values)
        return self._survey(empty).plan(self._runtime)

    @abstractmethod
    def _survey(self, empty: _core.Survey) -> _core.Survey: ...

    @abstractmethod
    def packed(self, plan: _core.Plan) -> AbstractContextManager[CountSource]:
        """Read the table again, and hold it binned."""

    @abstractmethod
    def cells(self, plan: _core.Plan) -> _core.Discretized:
        """Read the table again, and count the occupied combinations of bins."""


class _LazyTable(LargeTable):
    def _survey(self, empty: _core.Survey) -> _core.Survey:
        survey, n_rows = empty, 0
        for piece in self._pieces("choosing bins"):
            survey.add(piece, n_rows, self._silent)
            n_rows += piece.features.n_rows
        return survey

    @contextmanager
    def packed(self, plan: _core.Plan) -> Iterator[CountSource]:
        packed = plan.pack(self.header, self._silent)
        for piece in self._pieces("binning"):
            plan.pack_onto(packed, piece, self._silent)
        yield packed

    def cells(self, plan: _core.Plan) -> _core.Discretized:
        cells, waiting = plan.discretize(self.header, self._silent), []
        for piece in self._pieces("counting"):
            waiting.append(plan.discretize(piece, self._silent).cells([], self._silent))
            # Merging only when the list could double keeps the total work linear.
            if sum(part.n_rows() for part in waiting) > cells.n_rows():
                cells, waiting = cells.cells(waiting, self._silent), []
        return cells.cells(waiting, self._runtime)

    @functools.cached_property
    def _silent(self) -> Runtime:
        return Runtime(self._runtime.n_threads, progress=False)

    def _pieces(self, label: str) -> Iterator[Dataset]:
        return map(self._read, pieces(self.data, label, self._runtime))


class _DaskTable(LargeTable):
    def _survey(self, empty: _core.Survey) -> _core.Survey:
        import dask

        surveys = [
            dask.delayed(_survey)(piece, empty, index * _PARTITION_ROWS)
            for index, piece in enumerate(self._pieces())
        ]
        survey: _core.Survey = self._gather("choosing bins", _core.Survey.merged, surveys)
        return survey

    @contextmanager
    def packed(self, plan: _core.Plan) -> Iterator[CountSource]:
        import dask

        shared = dask.delayed(plan, traverse=False)
        tasks = [dask.delayed(_pack)(shared, piece) for piece in self._pieces()]

        def count(query: _core.Query, label: str, done: int, total: int) -> _core.Counts:
            self._runtime.report(label or "ranking", done, total)
            asked = dask.delayed(query, traverse=False)
            parts = [dask.delayed(_count)(batch, asked) for batch in batches]
            counts: _core.Counts = _merge_down(_core.Counts.merged, parts, 1)[0].compute()
            return counts

        try:
            with _persisted(tasks) as held:
                self._gather("binning", _ignore, [dask.delayed(_ignore)(part) for part in held])
                batches = _by_thread(held)
                yield count
        finally:
            self._runtime.finish()

    def cells(self, plan: _core.Plan) -> _core.Discretized:
        import dask

        shared = dask.delayed(plan, traverse=False)
        parts = [dask.delayed(_cells)(shared, piece) for piece in self._pieces()]
        cells: _core.Discretized = self._gather("counting", _merge_cells, parts)
        return cells

    def _pieces(self) -> list[Any]:
        """Each partition, with the function that reads it."""
        import dask

        read = dask.delayed(self._read, traverse=False)
        return [(read, partition) for partition in self.data.to_delayed()]

    def _gather(self, label: str, merge: Callable[..., Any], tasks: list[Any]) -> Any:
        """Merge most of the way on the workers, and the rest here, which shows the progress."""
        with _persisted(_merge_down(merge, tasks, _PROGRESS_STEPS)) as running:
            parts = self._runtime.track(label, (task.compute() for task in running), len(running))
            return functools.reduce(lambda total, part: merge(total, [part]), parts)


@contextmanager
def _persisted(tasks: Sequence[Any]) -> Iterator[Sequence[Any]]:
    """Start `tasks` and hold their results for the length of the block."""
    import dask

    held = dask.persist(*tasks)
    try:
        yield held
    except BaseException:
        # A notebook keeps the traceback, which would keep a cluster's workers busy and full.
        if distributed := imported("distributed"):
            for future in distributed.futures_of(held):
                future.cancel()
        raise


def _by_thread(held: Sequence[Any]) -> list[list[Any]]:
    """Deal each worker's results out to its threads. A task each would swamp the scheduler."""
    distributed = imported("distributed")
    if not (futures := distributed.futures_of(held) if distributed else []):
        return [[part] for part in held]
    places, n_threads = futures[0].client.who_has(futures), futures[0].client.nthreads()
    by_worker: dict[str | None, list[Any]] = {}
    for part in held:
        by_worker.setdefault(min(places.get(part.key, ()), default=None), []).append(part)
    batches = []
    for worker, parts in by_worker.items():
        n_batches = min(n_threads.get(worker, len(parts)), len(parts))
        batches += [parts[first::n_batches] for first in range(n_batches)]
    return batches


def _merge_down(merge: Callable[[T, list[T]], T], tasks: Sequence[Any], most: int) -> Sequence[Any]:
    """Merge the results of `tasks` in a tree, until at `most` are left."""
    import dask

    while len(tasks) > most:
        groups = (tasks[at : at + _MERGE_WIDTH] for at in range(0, len(tasks), _MERGE_WIDTH))
        tasks = [dask.delayed(merge)(first, others) for first, *others in groups]
    return tasks


# What runs on Dask's workers, a thread to a task. A partition comes with its reader.
_Partition: TypeAlias = tuple[Reader, Any]


def one_thread() -> Runtime:
    """Return the runtime of a task that an engine schedules."""
    return Runtime(1, progress=False)


def _survey(partition: _Partition, empty: _core.Survey, first_row: int) -> _core.Survey:
    read, frame = partition
    survey = _core.Survey.merged(empty, [])
    survey.add(read(frame), first_row, one_thread())
    return survey


def _pack(plan: _core.Plan, partition: _Partition) -> _core.Packed:
    read, frame = partition
    return plan.pack(read(frame), one_thread())


def _count(pieces: list[_core.Packed], query: _core.Query) -> _core.Counts:
    counts = (packed.count(query, one_thread()) for packed in pieces)
    return functools.reduce(lambda total, part: _core.Counts.merged(total, [part]), counts)


def _cells(plan: _core.Plan, partition: _Partition) -> _core.Discretized:
    read, frame = partition
    return _merge_cells(plan.discretize(read(frame), one_thread()), [])


def _merge_cells(first: _core.Discretized, others: list[_core.Discretized]) -> _core.Discretized:
    return first.cells(others, one_thread())


def _ignore(*_: object) -> None:
    """Wait for tasks without fetching their results."""
