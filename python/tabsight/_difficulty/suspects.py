"""The result of `suspect_rows`."""

from __future__ import annotations

import textwrap
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tabsight import _options
from tabsight._difficulty.held_out import HeldOutPredictions, best_of
from tabsight._difficulty.reading import cells
from tabsight._difficulty.verdict import METRICS
from tabsight._note import Note
from tabsight._result import Columns, Result, counted
from tabsight._runtime import UnsuitableError
from tabsight._table import MISSING, Backend, Dataset, Factor, make_frame, restore_values

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_PRINTED_ROWS = 10
_LEADING_COLUMNS = 4
_OWN_COLUMNS = ("row", "index", "score", "suggested", "copy_of")


@dataclass(repr=False, eq=False)
class SuspectRows(Result):
    """How likely each row's label or value is to be wrong. It prints the most suspect rows.

    Each row has a ``score`` from 0 to 1, the ``suggested`` class or value, and in ``copy_of`` the
    first row with the same features. Rows are positions in the input, counted from 0.

    Attributes
    ----------
    task : str
        "classification" or "regression".
    n_suspect : int
        An estimate of how many labels or values are wrong.
    conflicts : list of list of int
        The sets of rows that have the same features but not the same label or value.
    verdict : list of str
        What the count rests on, and what the copies show.
    notes : list of Note
    """

    task: str
    n_suspect: int
    conflicts: list[list[int]]
    verdict: list[str]
    notes: list[Note]
    _rows: NDArray[np.int64]
    _scores: NDArray[np.float64]
    _suggested: NDArray[Any]
    _copy_of: NDArray[np.int64]
    # The target, and then the leading columns.
    _shown: dict[Hashable, NDArray[Any]]
    _index: Any
    _backend: Backend

    def __len__(self) -> int:
        return len(self._rows)

    def to_frame(self) -> Any:
        """Return ``row``, ``score``, ``suggested`` and ``copy_of`` for each input row, in order.

        A row without a target, or of weight 0, has no score.
        """
        return self._frame(self._columns(np.arange(len(self)), {}), slice(None))

    def worst(self, n: int = _PRINTED_ROWS) -> Any:
        """Return the `n` most suspect rows, with their own target and leading columns."""
        top = self._order()[: _options.integer("n", n)]
        return self._frame(self._columns(top, self._shown), top)

    def plot(self, *, ax: Axes | None = None) -> Axes:
        """Draw the scores from the highest down, or each value against its prediction."""
        from tabsight._difficulty import plots

        order = self._order()
        if self.task == "classification":
            return plots.plot_suspect_labels(self._scores[order], self.n_suspect, ax)
        order = order[~np.isnan(self._suggested[order])]
        target, values = next(iter(self._shown.items()))
        points = (values[order], self._suggested[order], self._scores[order], self._rows[order])
        return plots.plot_suspect_values(target, *points, ax)

    def _order(self) -> NDArray[np.intp]:
        order = np.argsort(-self._scores, kind="stable")
        return order[: np.count_nonzero(~np.isnan(self._scores))]

    def _columns(self, at: NDArray[np.intp], shown: dict[Hashable, NDArray[Any]]) -> dict[Any, Any]:
        # The user's columns may have the names of ours.
        own = [(f"{name}_" if name in _OWN_COLUMNS else name, it[at]) for name, it in shown.items()]
        copy_of = self._copy_of[at].astype(object)
        copy_of[self._copy_of[at] < 0] = None
        scored = [("row", self._rows[at]), ("score", self._scores[at])]
        found = [("suggested", self._suggested[at]), ("copy_of", copy_of)]
        return dict([*scored, *own[:1], *found, *own[1:]])

    def _frame(self, columns: dict[Any, Any], positions: Any) -> Any:
        frame = make_frame(columns, self._backend)
        if self._backend == "polars":
            import polars as pl

            # Column by column, since a query would hang in a forked process.
            for name, column in frame.to_dict().items():
                if name == "copy_of":
                    column = column.cast(pl.Int64)
                elif column.dtype.is_float():
                    column = pl.Series(name, column.to_numpy(), nan_to_null=True)
                frame.replace_column(frame.get_column_index(name), column)
        if self._backend == "pandas":
            frame = frame.astype({"copy_of": "Int64"}).infer_objects()
            return frame if self._index is None else frame.set_axis(self._index[positions])
        return frame

    def _heading(self) -> str:
        n_shown = min(_PRINTED_ROWS, len(self._order()))
        lines = [*self.verdict, f"The {n_shown} most suspect of {counted(len(self), 'row')}:"]
        return "\n".join(textwrap.fill(line, 100) for line in lines)

    def _summary(self) -> Columns:
        top = self._order()[:_PRINTED_ROWS]
        columns = self._columns(top, self._shown)
        if all(first is None for first in columns["copy_of"]):
            del columns["copy_of"]
        for name in list(columns)[2:]:
            columns[name] = _as_written(columns[name], name == "suggested")
        if self._index is not None and list(self._index[top]) != list(columns["row"]):
            columns = {"row": columns["row"], "index": list(self._index[top])} | columns
        return {str(name): values for name, values in columns.items()}


class _Unrounded(Fraction):
    """A user's own number, which a table aligns as one but prints with the digits that it has."""

    def __str__(self) -> str:
        return f"{float(self):.12g}"


def _as_written(values: NDArray[Any], is_estimate: bool) -> Sequence[Any] | NDArray[Any]:
    if values.dtype.kind in "mM":
        return [None if it is None else str(it) for it in values.tolist()]
    if values.dtype.kind != "f" or is_estimate:
        return values
    return [None if np.isnan(value) else _Unrounded(str(value)) for value in values]


def check_target(data: Dataset) -> None:
    """Refuse a target whose single rows cannot be judged, before any model is fitted."""
    if data.task in ("rate", "survival"):
        raise UnsuitableError(
            "suspect_rows takes classes or a quantity: a count or a follow-up time is a matter of "
            "chance even when it is right. difficulty, rank_features and RuleRegressor take both"
        )


def analyse_suspects(held_out: HeldOutPredictions, leading: Sequence[Hashable] = ()) -> SuspectRows:
    """Judge each training row. It is shown with the `leading` columns, or else the strongest."""
    problem, data = held_out.problem, held_out.data
    found, n_rows = problem.suspects(list(held_out.predictions.values())), data.features.n_rows
    judged = problem.input_rows()[: problem.n_train]
    rows = np.arange(n_rows) if data.rows is None else data.rows

    # Rows with a target that the policy set aside, as wild or as a stray label, come first.
    is_odd = _has_target(data)
    is_odd[judged] = False
    scores = np.where(is_odd, 1.0, np.nan)
    scores[judged] = found["scores"]
    suggested: NDArray[Any] = np.full(n_rows, np.nan)
    suggested[judged] = found["suggested"]
    target = cells(data.targets, 0)
    if classes := problem.outcome()["classes"]:
        codes = np.nan_to_num(suggested, nan=len(classes)).astype(np.intp)
        suggested = np.array([*classes, None], dtype=object)[codes]
    elif target.dtype.kind in "mM":
        suggested = restore_values(suggested, data.targets.kinds[0])
    copy_of = np.full(n_rows, -1)
    copy_of[judged] = np.where(found["copy_of"] < 0, -1, rows[judged[found["copy_of"]]])
    conflicts: dict[int, list[int]] = {}
    for at in judged[found["has_conflict"]]:
        conflicts.setdefault(rows[at] if copy_of[at] < 0 else copy_of[at], []).append(int(rows[at]))

    n_suspect, verdict = _count(held_out, round(found["n_wrong"]), int(is_odd.sum()))
    notes = list(held_out.notes)
    if n_copies := int(np.count_nonzero(copy_of >= 0)):
        verdict.append(_copies(n_copies, len(conflicts), "label" if classes else "value"))
    elif n_coinciding := found["n_coinciding"]:
        text = "With so few distinct values that is ordinary, so they are not listed as copies."
        notes.append(Note(f"{_repeating(n_coinciding)}. {text}"))
    shown = {data.targets.labels[0]: target}
    names = [str(name) for name in leading[:_LEADING_COLUMNS]]
    for name in names or problem.strongest_columns(_LEADING_COLUMNS, held_out.runtime):
        position = data.features.names.index(name)
        shown.setdefault(data.features.labels[position], cells(data.features, position))
    index = data.source.index
    if index is not None and len(index) != n_rows:
        index = index[rows]
    return SuspectRows(
        problem.task,
        n_suspect,
        list(conflicts.values()),
        verdict,
        notes,
        *(rows, scores, suggested, copy_of, shown, index, data.features.backend),
    )


def _has_target(data: Dataset) -> NDArray[np.bool_]:
    target = data.targets.piece(0)
    is_present: NDArray[np.bool_] = (
        target.codes != MISSING if isinstance(target, Factor) else ~np.isnan(target.values[:, 0])
    )
    return is_present if data.weights is None else is_present & (data.weights > 0)


def _count(held_out: HeldOutPredictions, n_wrong: int, n_odd: int) -> tuple[int, list[str]]:
    """The estimated number of wrong rows, and the sentences that say what it rests on."""
    task, n_rows = held_out.problem.task, held_out.problem.n_train
    score, metric = held_out.fold_scores[best_of(held_out.fold_scores)], METRICS[task]
    if task == "regression":
        sentence = (
            f"{counted(n_wrong, 'value')} of {n_rows:,} {'lies' if n_wrong == 1 else 'lie'} over "
            "five typical errors from what the other columns predict."
            if n_wrong
            else "No value lies over five typical errors from what the other columns predict."
        )
    elif not held_out.beats_chance(score) or score.estimate.value < metric.grades[0]:
        n_wrong = 0
        sentence = (
            f"The other columns predict the labels too weakly (AUC {score.estimate.value:.2f}) to "
            "tell a wrong label from an unlikely one."
        )
    elif n_wrong:
        n_wrong = int(float(f"{n_wrong:.2g}"))
        sentence = (
            f"About {n_wrong:,} of {counted(n_rows, 'label')} may be wrong, judging by how often a "
            "label contradicts the surest predictions. Some may be true surprises."
        )
    else:
        sentence = (
            "There is no sign of widespread wrong labels: they contradict the predictions less "
            "and less as those get surer."
        )
    verdict = [sentence]
    if n_odd:
        kind = "a wild value" if task == "regression" else "a label that hardly any other row has"
        verdict.insert(0, f"{counted(n_odd, 'row')} {'has' if n_odd == 1 else 'have'} {kind}.")
    return n_wrong + n_odd, verdict


def _repeating(n_rows: int) -> str:
    verb = "repeats" if n_rows == 1 else "repeat"
    return f"{counted(n_rows, 'row')} {verb} the features of an earlier row"


def _copies(n_copies: int, n_conflicts: int, noun: str) -> str:
    sentence = _repeating(n_copies)
    if not n_conflicts:
        return f"{sentence}, with the same {noun}."
    return f"{sentence}, and in {counted(n_conflicts, 'set')} of such copies the {noun}s differ."
