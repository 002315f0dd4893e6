"""Reading what a `ClusterPredictor` is given: the rows, the model's columns, labels and groups."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._clusters import models
from tabsight._clusters.labels import Codebook, Codes, encode_given, read_labels
from tabsight._clusters.libraries import Data
from tabsight._note import Note
from tabsight._result import counted
from tabsight._runtime import Runtime
from tabsight._table import MISSING, Level, Source, collect_sample, is_lazy
from tabsight._table.dataset import read_groups
from tabsight._table.lazy import check_named, open_header


@dataclass(frozen=True)
class Given:
    """The clustering's own labels."""

    codebook: Codebook
    codes: Codes


@dataclass(frozen=True)
class Explained:
    """The table that a clustering is explained on.

    Attributes
    ----------
    data : Data
        The columns that the model gets.
    rows : ndarray or None
        Each row's position in ``X``, unless all are kept.
    unexplained : list
        The columns of `data` that were excluded, but that the model needs.
    """

    data: Data
    given: Given | None
    groups: Codes | None
    rows: NDArray[np.int64] | None
    categorical: list[Hashable]
    unexplained: list[Hashable]
    notes: list[Note]

    def places(self, rows: Any, option: str = "rows") -> NDArray[np.intp]:
        """Return where in `data` the rows at these positions of ``X`` are; None is all."""
        if rows is None:
            return np.arange(self.data.n_rows)
        known = np.arange(self.data.n_rows) if self.rows is None else self.rows
        wanted = np.asarray(_options.names(rows))
        if wanted.dtype.kind not in "iu" or wanted.ndim != 1 or not np.isin(wanted, known).all():
            expected = "positions of rows that were explained, counted from 0 whatever the index"
            raise ValueError(_options.invalid(option, rows, expected))
        return np.searchsorted(known, wanted)

    def positions(self, places: NDArray[np.intp]) -> NDArray[Any]:
        """Undo `places`."""
        return places if self.rows is None else self.rows[places]

    def without_rows(self, is_dropped: NDArray[np.bool_], note: Note) -> Explained:
        """Leave some rows out, with the labels that only they have."""
        assert self.given is not None
        kept = np.flatnonzero(~is_dropped)
        if not len(kept):
            raise ValueError("no rows are left: the label is missing in all of them")
        used, codes = np.unique(self.given.codes[kept], return_inverse=True)
        labels = list(self.given.codebook.codes)
        return replace(
            self,
            data=self.data.keeping(kept),
            given=Given(Codebook(labels[code] for code in used), codes.astype(np.uint32)),
            groups=None if self.groups is None else self.groups[kept],
            rows=self.positions(kept),
            notes=[*self.notes, note],
        )


@dataclass(frozen=True)
class Reading:
    """The options of `ClusterPredictor` that say what to read."""

    labels: Any
    groups: Any
    noise: Level | None
    categorical: list[Hashable]
    exclude: list[Hashable]
    sample_rows: int
    seed: int


def read_explained(X: Any, inputs: models.Inputs, reading: Reading, runtime: Runtime) -> Explained:
    """Read `X`, or a sample of it if it is lazy, and keep the model's `inputs`."""
    header, labels, groups = open_header(X), reading.labels, reading.groups
    header.positions(reading.categorical)
    named = [it for it in (labels, groups) if header.is_name(it)]
    needed = inputs.among(header, named)
    excluded = [header.labels[at] for at in header.positions(reading.exclude)]
    dropped = [name for name in excluded if name not in needed and name not in named]
    rows, notes = None, list[Note]()
    if is_lazy(X):
        check_named(header, labels=labels, groups=groups)
        sample = collect_sample(
            X, labels, size=reading.sample_rows, seed=reading.seed, exclude=dropped, runtime=runtime
        )
        X, dropped, rows, notes = sample.frame, [], sample.rows, list(sample.notes)
    whole = Data(X)
    source = whole.source
    data = whole.select(source.others(source.positions([*dropped, *named])))
    if source.has_names and inputs.names and all(name in data.source for name in inputs.names):
        if n_others := len(data.names) - len(inputs.names):
            notes.append(
                Note(f"Left out {counted(n_others, 'column')} that the model was not fitted to.")
            )
        data = data.select(data.source.positions(inputs.names))
    explained = Explained(
        data,
        given=None if labels is None else Given(*encode_given(read_labels(source, labels))),
        groups=_group_codes(source, groups),
        rows=rows,
        categorical=[name for name in reading.categorical if name in data.source],
        unexplained=[name for name in excluded if name in data.source],
        notes=notes,
    )
    return _with_labelled_rows(explained, reading.noise)


def _group_codes(source: Source, groups: Any) -> Codes | None:
    table = read_groups(source, groups)
    codes = None if table is None else encode_given(table)[1]
    if codes is not None and (n_missing := int(np.count_nonzero(codes == MISSING))):
        raise ValueError(f"groups is missing in {counted(n_missing, 'row')}; give each row a group")
    return codes


def _with_labelled_rows(explained: Explained, noise: Level | None) -> Explained:
    if explained.given is None:
        return explained
    if (is_missing := explained.given.codes == MISSING).any():
        text = f"Left out {counted(int(is_missing.sum()), 'row')} where the label is missing."
        explained = explained.without_rows(is_missing, Note(text, "rows_left_out"))
    assert explained.given is not None
    if unclustered := _core.unclustered_labels(list(explained.given.codebook.codes), noise):
        is_dropped = np.isin(explained.given.codes, unclustered)
        return explained.without_rows(is_dropped, _core.unclustered_note(int(is_dropped.sum())))
    return explained
