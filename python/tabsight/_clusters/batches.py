"""Calling a user's model on changed copies of the table, in batches of bounded size.

The loop runs on the calling thread, so the model need not be thread-safe.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tabsight import _core
from tabsight._clusters.labels import Codebook, Codes
from tabsight._clusters.libraries import Data, Library, Positions
from tabsight._runtime import Runtime

_PROBE_ROWS = 64
# Rounding may move a row that lies on a boundary; a model that moves more is not row by row.
_PROBE_AGREEMENT = 0.9


class Answer(NamedTuple):
    """A model's codes or memberships for the rows from `start` on, under one change."""

    group: int
    variant: int
    start: int
    values: NDArray[Any]


@dataclass
class Changes:
    """Each group of columns in turn takes each variant of new values.

    Attributes
    ----------
    values : callable
        From a column's position to the column that new values are taken from.
    picks : callable
        From a variant and a slice of rows to where in those columns their new values are.
    """

    groups: Sequence[Sequence[int]]
    variants: range
    values: Callable[[int], Any]
    picks: Callable[[int, slice], Positions]


@dataclass
class _Batch:
    """A copy of the rows `origins`, to be handed to the model with one group changed at a time."""

    library: Library
    table: Any
    origins: Codes
    # The columns that the last change left in the table, with their own values.
    _written: dict[int, Any] = field(default_factory=dict)

    def changed(self, sources: dict[int, Any], picks: Positions) -> Any:
        restored = {at: (values, self.origins) for at, values in self._written.items()}
        self._written = sources if self.library.in_place else {}
        new = {at: (values, picks) for at, values in sources.items()}
        return self.library.replace(self.table, restored | new)


class Batched:
    """A function of a table, and of the rows that it was made from, bound to the user's table."""

    def __init__(
        self,
        call: Callable[[Any, Codes | None], Any],
        data: Data,
        soft: bool,
        batch_size: int | None,
    ) -> None:
        self.call, self.data, self.soft = call, data, soft
        self.batch_size = batch_size or data.library.batch_rows(len(data.names))
        self.writes_to_input = False

    def unchanged(self, runtime: Runtime) -> tuple[Codebook, Codes]:
        """Assign the table's own rows, and check that the model can be called on parts of it."""
        parts, found, widths = [], Codebook(), set()
        blocks = self.blocks(self.data.n_rows)
        for rows in runtime.track("assigning rows", blocks, len(blocks)):
            answer = self.answer(self.data.rows(rows), _origins(rows), found)
            widths.add(answer.shape[1:])
            parts.append(_core.largest_memberships(answer))
        if len(widths) > 1:
            raise ValueError("the model's answers changed shape between calls")
        codes = np.concatenate(parts)
        self._probe(codes, found)
        if self.soft:
            return Codebook(range(widths.pop()[0])), codes
        codebook = Codebook.of(found.codes)
        return codebook, np.array([codebook.codes[x] for x in found.codes], np.uint32)[codes]

    def changed(
        self, changes: Changes, codebook: Codebook, label: str, runtime: Runtime
    ) -> Iterator[Answer]:
        """Yield the model's answer for every row under every change."""
        blocks = self.blocks(self.data.n_rows)
        answers = (a for rows in blocks for a in self._changed_block(rows, changes, codebook))
        total = len(blocks) * len(changes.groups) * len(changes.variants)
        return runtime.track(label, answers, total)

    def blocks(self, n_rows: int) -> list[slice]:
        """Divide rows evenly into batches."""
        size = -(-n_rows // -(-n_rows // self.batch_size))
        return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]

    def answer(self, table: Any, origins: Codes | None, codebook: Codebook) -> NDArray[Any]:
        """Call the model, and return its codes or memberships."""
        values = checked_answer(self.call(table, origins), len(table), self.soft)
        return values if self.soft else codebook.encode(values)

    def mixed(self, sources: Codes, origins: Codes | None, codebook: Codebook) -> NDArray[Any]:
        """Do so for rows whose cells take their values from the rows in `sources`."""
        return np.concatenate(
            [
                self.answer(
                    self.data.mixed(sources[rows]),
                    None if origins is None else origins[rows],
                    codebook,
                )
                for rows in self.blocks(len(sources))
            ]
        )

    def _changed_block(self, rows: slice, changes: Changes, codebook: Codebook) -> Iterator[Answer]:
        library, size = self.data.library, rows.stop - rows.start
        # Several variants of a small table go into one call, since calls are slow to start.
        n_stacked = min(len(changes.variants), self.batch_size // size)
        batches: dict[int, _Batch] = {}
        for group, positions in enumerate(changes.groups):
            sources = {position: changes.values(position) for position in positions}
            for first in range(0, len(changes.variants), n_stacked):
                variants = changes.variants[first : first + n_stacked]
                if len(variants) not in batches:
                    origins = np.tile(_origins(rows), len(variants))
                    table = self.data.rows(rows if len(variants) == 1 else origins)
                    batches[len(variants)] = _Batch(library, table, origins)
                batch = batches[len(variants)]
                parts = [changes.picks(variant, rows) for variant in variants]
                picks = np.concatenate(parts) if len(parts) > 1 else parts[0]
                table = self._lent(batch.changed(sources, picks))
                values = self.answer(table, batch.origins, codebook)
                for place, variant in enumerate(variants):
                    yield Answer(group, variant, rows.start, values[place * size :][:size])

    def _lent(self, table: Any) -> Any:
        return self.data.library.take_rows(table, slice(None)) if self.writes_to_input else table

    def _probe(self, codes: Codes, codebook: Codebook) -> None:
        """Call the model on a few rows of one cluster alone."""
        rows = np.flatnonzero(codes == codes[0])[: min(_PROBE_ROWS, self.batch_size)]
        table = self.data.rows(rows)
        again = _core.largest_memberships(self.answer(table, rows.astype(np.uint32), codebook))
        self.writes_to_input = not self.data.library.equal(table, self.data.rows(rows))
        n_moved = np.count_nonzero(again != codes[0])
        if n_moved > max(1, (1 - _PROBE_AGREEMENT) * len(rows)):
            raise ValueError(
                f"the model gave {n_moved} of {len(rows)} rows another cluster when it saw them "
                "alone. It must assign each row by itself: without refitting, without scaling by "
                "the table that it is given, and without chance"
            )


def checked_answer(output: Any, n_rows: int, soft: bool) -> NDArray[Any]:
    """Return a model's output as labels, or as rows × clusters of memberships."""
    values = np.asarray(output)
    if not soft and values.shape in ((n_rows,), (n_rows, 1)):
        return values.reshape(n_rows)
    if soft and values.ndim == 2 and len(values) == n_rows and values.dtype.kind in "biuf":
        # The extension reads arrays in place, and only aligned ones.
        return np.require(values, np.float64, ["ALIGNED"])
    expected = "rows × clusters of memberships" if soft else "one label per row"
    is_other_kind = values.shape[:1] == (n_rows,) and values.ndim == (1 if soft else 2)
    raise ValueError(
        f"the model returned {type(output).__name__} of shape {values.shape} for {n_rows:,} rows; "
        f"expected {expected}" + (f", or soft={not soft}" if is_other_kind else "")
    )


def _origins(rows: slice) -> Codes:
    return np.arange(rows.start, rows.stop, dtype=np.uint32)
