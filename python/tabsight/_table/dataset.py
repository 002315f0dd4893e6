"""Splitting a call's arguments into features, targets and weights."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._note import Note
from tabsight._runtime import Runtime, UnsuitableError
from tabsight._table.buffers import Factor, Piece, Table
from tabsight._table.lazy import check_named, is_lazy, open_header
from tabsight._table.read import check_paired, open_table, read_vector
from tabsight._table.sample import SAMPLE_ROWS, Draw, Rows, Sampler, Stratum, strata_of
from tabsight._table.source import Source, move
from tabsight._table.targets import Events, Survival, as_events

Task: TypeAlias = Literal["auto", "classification", "regression", "rate", "survival"]

_STRATIFIED = ("classification", "survival")


@dataclass
class Dataset:
    """Features, targets and weights of equal length. The crates check their values.

    Attributes
    ----------
    targets : Table
        One column, several for a joint target, or none if ``y`` was None. A rate has its events
        and perhaps their exposure, and a survival target its times and events.
    weights : ndarray or None
        The user's weights, times any that undo a sample's favouring of rare classes.
    source : Source
        ``X``, for finding further names. Of a lazy table it is the sample, less ``exclude``;
        `take` and `sample` leave it as it is.
    labels : list
        The names of all columns of ``X``.
    named_targets : list
        Those of them that are targets.
    task : str
        How the targets are read. That of a sample was chosen from all rows.
    groups : Table or None
        One column, in which rows that belong together are equal.
    wild_values : str
        "auto", or "keep" to take codes such as 9999 as they are.
    rows : ndarray or None
        If ``X`` was sampled, each row's position in it.
    notes : list of Note
        What was sampled; put these before the crate's notes.
    """

    features: Table
    targets: Table
    weights: NDArray[np.float64] | None
    source: Source
    labels: list[Hashable]
    named_targets: list[Hashable]
    task: Task = "auto"
    groups: Table | None = None
    wild_values: str = "auto"
    rows: NDArray[np.int64] | None = None
    notes: list[Note] = field(default_factory=list)

    @property
    def target_is_named(self) -> bool:
        """Whether all targets are columns of ``X``."""
        return len(self.named_targets) == len(self.targets.labels)

    @property
    def target_name(self) -> str:
        """What to call the target: the events of a rate or of survival times, else its columns."""
        names = self.targets.names
        if self.task in ("rate", "survival"):
            return names[0 if self.task == "rate" else -1]
        return ", ".join(names)

    def take(self, rows: Rows) -> Dataset:
        """Return a copy of the rows at `rows`."""
        return replace(
            self,
            features=self.features.take(rows),
            targets=self.targets.take(rows),
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups.take(rows),
            rows=rows if self.rows is None else self.rows[rows],
            notes=list(self.notes),
        )

    def sample(self, size: int, seed: int = 0) -> Dataset:
        """Return at most `size` rows: those that `read_dataset` would draw from a lazy table."""
        size, n_rows = _options.integer("sample_rows", size), self.features.n_rows
        if n_rows <= size:
            return self
        task, notes, labels = self.task, [], self.targets.labels
        strata = None
        if task == "survival" or (len(labels) == 1 and task in ("auto", "classification")):
            strata = strata_of(self.targets.column(len(labels) - 1))
        if task == "auto" and strata is not None:
            distinct = self.targets.take(np.array([rows[0] for rows in strata.values()]))
            choice = _core.choose_task(distinct, list(map(len, strata.values())))
            task, notes = choice["task"], choice["notes"]
        elif task == "auto" and len(labels) == 1 and self.targets.kinds != ["categorical"]:
            task = "regression"
        by: Hashable | None = None
        if strata is not None and task in _STRATIFIED:
            by = labels[-1]
        else:
            strata = {None: np.arange(n_rows)}
        draw = Draw(Counter({key: len(rows) for key, rows in strata.items()}), by, size, seed)
        rows, members = draw.rows(strata)
        sample = replace(self.take(rows), task=task, notes=self.notes + draw.notes() + notes)
        if draw.favours_rare:
            sample.weights = draw.weights(members) * (
                1 if sample.weights is None else sample.weights
            )
        return sample


def read_dataset(
    X: Any,
    y: Any,
    *,
    task: Task = "auto",
    sample_weight: Any = None,
    groups: Any = None,
    categorical: Any = (),
    exclude: Any = (),
    wild_values: str = "auto",
    joint: bool = False,
    target_as_classes: bool = False,
    sample_rows: int = SAMPLE_ROWS,
    seed: int = 0,
    runtime: Runtime | None = None,
) -> Dataset:
    """Read ``X``; ``y``, ``sample_weight`` and ``groups`` are each a column's name or a vector.

    ``y`` may also be a `Rate` or a `Survival`, and with `joint` several names or a table. Classes
    are read as codes, exactly, whatever their type. A lazy ``X`` gives a sample of `sample_rows`.
    """
    sample_rows = _options.integer("sample_rows", sample_rows)
    task = "classification" if target_as_classes else task
    if (events := as_events(y)) is not None:
        y, task = events, _task_of(events, task)
    header, sample = open_header(X), None
    notes: list[Note] = []
    categorical, exclude = _options.names(categorical), _options.names(exclude)
    header.positions([*categorical, *exclude])
    if is_lazy(X):
        named = (y.parts() if events is not None else {"y": y}) | {
            "sample_weight": sample_weight,
            "groups": groups,
        }
        check_named(header, **named)
        header.positions(name for name in named.values() if name is not None)
        dropped = [name for name in exclude if name not in named.values()]
        by = y.event if isinstance(y, Survival) else None if task in ("rate", "regression") else y
        sampler = Sampler(X, by, dropped, runtime or Runtime())
        if task == "auto" and y is not None:
            task, notes = _choose_task(header, y, categorical, sampler.totals)
        sample = sampler.draw(sample_rows, seed, stratify=task in _STRATIFIED)
    source = header if sample is None else open_table(sample.frame)

    declared = source.positions(name for name in categorical if name in source)
    if events is not None:
        targets, named_targets = _read_events(source, events)
    else:
        targets, named_targets = _read_targets(source, y, task, declared)
        if len(targets.labels) > 1 and not joint:
            raise ValueError(f"y should be a 1d array or one column, not {len(targets.labels)}")
    weights = read_weights(source, sample_weight)
    used = [name for name in exclude if name in source] + named_targets
    used += [name for name in (sample_weight, groups) if source.is_name(name)]
    features = source.read(source.others(source.positions(used)), declared)
    dataset = Dataset(features, targets, weights, source, header.labels, named_targets, task)
    dataset.groups = read_groups(source, groups)
    dataset.wild_values = _options.choice("wild_values", wild_values, ("auto", "keep"))
    if sample is not None:
        dataset.rows, dataset.notes = sample.rows, sample.notes + notes
        if sample.weights is not None:
            dataset.weights = sample.weights if weights is None else sample.weights * weights
    return dataset


def _task_of(events: Events, task: Task) -> Task:
    """A rate or a survival time is a kind of quantity, so a regressor takes it."""
    if task not in ("auto", "regression", events.task):
        raise UnsuitableError(
            f"a {type(events).__name__} target does not suit the task {task!r}; it goes to "
            "RuleRegressor, rank_features, difficulty and report"
        )
    return events.task


def _choose_task(
    header: Source, y: Hashable, categorical: list[Hashable], totals: Counter[Stratum] | None
) -> tuple[Task, list[Note]]:
    """Decide from the `totals` of all rows of a lazy table, which a sample may not resemble."""
    has_levels = y in categorical or header.read(header.positions([y])).kinds == ["categorical"]
    if totals is None:
        # So many levels are classes or dates as text, and any sample shows which.
        return "auto" if has_levels else "regression", []
    is_plain_text = y not in categorical and any(isinstance(value, str) for value in totals)
    values = np.fromiter(totals, object, len(totals))
    distinct = read_vector(values, str(y), categorical=has_levels and not is_plain_text)
    choice = _core.choose_task(distinct, list(totals.values()))
    return choice["task"], choice["notes"]


def _read_targets(
    source: Source, y: Any, task: Task, declared: list[int]
) -> tuple[Table, list[Hashable]]:
    """The targets, and the names of those that are columns of `source`."""
    as_classes = task == "classification"
    if (names := _column_names(source, y)) is not None:
        columns = list(dict.fromkeys(source.positions(names)))
        targets = source.read(columns, columns if as_classes else declared)
        return targets, list(targets.labels)
    given = open_table(y, vector_name="y")
    check_paired(source, given, "y")
    columns = given.others(())
    return given.read(columns, columns if as_classes else ()), []


def _read_events(source: Source, events: Events) -> tuple[Table, list[Hashable]]:
    """The same, for a target whose parts are each a name or a vector."""
    labels: list[Hashable] = []
    pieces: list[Piece] = []
    for role, part in events.parts().items():
        column = _read_column(source, part, role)
        pieces.append(column.piece(0))
        move(pieces[-1], {0: len(labels)})
        # Vectors that were computed from one column share its name.
        labels.append(role if column.labels[0] in labels else column.labels[0])
    named = [part for part in events.parts().values() if source.is_name(part)]
    return Table.of(labels, source.n_rows, source.backend, pieces), named


def _read_column(source: Source, given: Any, role: str, *, categorical: bool = False) -> Table:
    """Read one column that is `given` by its name in `source`, or as a vector."""
    if source.is_name(given):
        column = source.positions([given])
        return source.read(column, column if categorical else ())
    vector = open_table(given, vector_name=role)
    check_paired(source, vector, role)
    return read_vector(vector, role, categorical=categorical)


def read_weights(source: Source, sample_weight: Any) -> NDArray[np.float64] | None:
    """Read weights given as a column's name or as a vector."""
    if sample_weight is None:
        return None
    table = _read_column(source, sample_weight, "sample_weight")
    weights = table.piece(0)
    if not isinstance(weights, Factor):
        return np.ascontiguousarray(weights.values[:, 0], dtype=np.float64)
    if not all(isinstance(level, int | float) for level in weights.levels):
        raise TypeError("sample_weight holds text; weights must be numbers")
    numbers = np.array([*weights.levels, np.nan], dtype=np.float64)
    return numbers[np.minimum(weights.codes, len(weights.levels))]


def read_groups(source: Source, groups: Any) -> Table | None:
    """Read groups given as a column's name or as a vector."""
    return None if groups is None else _read_column(source, groups, "groups", categorical=True)


def _column_names(source: Source, y: Any) -> list[Hashable] | None:
    """The columns that ``y`` names, or None if it holds the values themselves."""
    if y is None:
        return []
    if source.is_name(y):
        return [y]
    if not isinstance(y, list | tuple) or not 0 < len(y) <= len(source.labels):
        return None
    all_found = all(item in source for item in y)
    if len(y) == source.n_rows:
        is_names = all_found and len(set(y)) == len(y) and all(isinstance(n, str) for n in y)
    else:
        is_names = all_found or all(isinstance(item, str) for item in y)
    return list(y) if is_names else None
