"""The result of `difficulty`, and how it is reached from the held-out predictions."""

from __future__ import annotations

import html
import textwrap
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from tabsight import _core, _options
from tabsight._difficulty.held_out import HeldOutPredictions, best_of
from tabsight._difficulty.suspects import SuspectRows, analyse_suspects
from tabsight._difficulty.verdict import METRICS, Verdict
from tabsight._note import Note
from tabsight._result import Columns, Display, Result, counted, html_block, listed, note_lines
from tabsight._table import Backend, make_frame

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CURVE_SHARES = (0.25, 0.5)
_ROWS_SHOWN = 5


class Interval(NamedTuple):
    """A score and the ends of its 95% interval."""

    score: float
    low: float
    high: float

    @classmethod
    def of(cls, score: _core.Score) -> Interval:
        """Read the extension's score."""
        return cls(score.estimate.value, score.estimate.low, score.estimate.high)


@dataclass(repr=False, eq=False)
class Difficulty(Result):
    """What three models reach on held-out rows, and what follows from it.

    Attributes
    ----------
    task : str
        "classification", "regression", "rate" or "survival".
    metric : str
        "AUC", "R²", "deviance explained" or "concordance". Higher is better.
    intervals : dict
        The score, and the low and high end of its 95% interval, of "baseline", "linear", "rules"
        and "boosted". With ``model=``, that model is the last.
    best : str
        The model with the highest score, or "baseline" if none beats it beyond chance.
    verdict : list of str
        What can be reached, whether a simple model reaches it, and whether more rows would help.
    n_rows : int
        The number of rows that were scored.
    scored_on : str
        What those were: "held-out rows", "test rows", or "new test rows" if some overlap.
    suspects : SuspectRows or None
        What `suspect_rows` gives, from the same fits. None for a rate or survival times.
    overlap : dict
        With ``test=``, the position of each test row that repeats a training row or shares its
        group, and that row's position. They are left out of the scores.
    drift : dict
        With ``test=``, the columns whose values differ between the tables, each with the share of
        the test rows that would have to change for them to agree.
    notes : list of Note
    """

    task: str
    metric: str
    intervals: dict[str, Interval]
    best: str
    n_rows: int
    notes: list[Note]
    scored_on: str
    _labels: dict[str, str]
    _backend: Backend
    verdict: list[str] = field(default_factory=list)
    suspects: SuspectRows | None = None
    overlap: dict[int, int] = field(default_factory=dict)
    drift: dict[Hashable, float] = field(default_factory=dict)
    _curve: dict[int, Interval] = field(default_factory=dict)
    _curve_model: str = ""

    @property
    def scores(self) -> dict[str, float]:
        """The held-out score of "baseline", "linear", "rules" and "boosted"."""
        return {name: interval.score for name, interval in self.intervals.items()}

    def to_frame(self) -> Any:
        """Return a frame with the columns ``model``, ``score``, ``low`` and ``high``."""
        return make_frame(self._summary(), self._backend)

    def learning_curve(self) -> Any:
        """Return the best model's cross-validated score by its number of training rows.

        The columns are ``n_rows``, ``score``, ``low`` and ``high``. There are no rows if no model
        beats guessing.
        """
        return make_frame(_columns("n_rows", self._curve), self._backend)

    def plot(self, kind: Literal["scores", "curve"] = "scores", *, ax: Axes | None = None) -> Axes:
        """Draw each model's score with its interval, or the learning curve."""
        from tabsight._difficulty import plots

        if _options.choice("kind", kind, ("scores", "curve")) == "scores":
            return plots.plot_scores(self.intervals, self._labels, self.metric, self.scored_on, ax)
        if not self._curve:
            raise ValueError("there is no learning curve, since no model beats guessing")
        return plots.plot_curve(self._curve, self._labels[self._curve_model], self.metric, ax)

    def to_string(self, digits: int = 3, max_rows: int | None = 30) -> str:
        table = Display(self._summary(), digits, max_rows).text()
        verdict = (textwrap.fill(f"- {it}", 100, subsequent_indent="  ") for it in self.verdict)
        return "\n".join([self._heading(), table, *verdict, *note_lines(self.notes)])

    def _repr_html_(self) -> str:
        verdict = "".join(f"<li>{html.escape(sentence)}</li>" for sentence in self.verdict)
        body = f"{Display(self._summary()).html()}<ul>{verdict}</ul>"
        return html_block(self._heading(), body, self.notes)

    def _heading(self) -> str:
        metric = self.metric[0].upper() + self.metric[1:]
        return f"{metric} on {self.n_rows:,} {self.scored_on}, with 95% intervals"

    def _summary(self) -> Columns:
        return _columns("model", self.intervals)


def _columns(key: str, intervals: dict[Any, Interval]) -> Columns:
    values = np.array(list(intervals.values())).reshape(-1, len(Interval._fields))
    return {key: list(intervals)} | dict(zip(Interval._fields, values.T, strict=True))


def analyse_difficulty(
    held_out: HeldOutPredictions, leading: Sequence[Hashable] = ()
) -> Difficulty:
    """Score the predictions and word the verdict. Suspects are shown with the `leading` columns."""
    problem, baseline, data = held_out.problem, held_out.baseline, held_out.data
    shift = None if held_out.test is None else _Shift(held_out)
    test_scores = None if shift is None else held_out.scores("new_test")
    scores, n_rows, scored_on = held_out.fold_scores, problem.n_train, "held-out rows"
    if shift is not None and test_scores is not None:
        n_rows = problem.shape[0] - problem.n_train - len(shift.overlap)
        scores, scored_on = test_scores, "new test rows" if shift.overlap else "test rows"
    boosted = "your model" if held_out.has_own_model else "a boosted model"
    labels = {"baseline": "guessing", "linear": "a linear model", "rules": "a few rules"}
    labels["boosted"] = boosted
    verdict = Verdict(problem.task, data.target_name, baseline, scores, labels, scored_on)
    is_predictable = held_out.beats_chance(scores[verdict.best])
    intervals = {name: Interval.of(score) for name, score in scores.items()}
    result = Difficulty(
        problem.task,
        METRICS[problem.task].name,
        {"baseline": Interval(baseline, baseline, baseline)} | intervals,
        verdict.best if is_predictable else "baseline",
        n_rows,
        held_out.notes,
        scored_on,
        labels,
        data.features.backend,
    )
    if shift is not None:
        result.overlap, result.drift = shift.overlap, shift.drift
        result.verdict += shift.sentences(verdict, has_scores=test_scores is not None)
    if is_predictable:
        result.verdict += [verdict.reach(), *verdict.simple_models()]
        _add_learning_curve(result, held_out, verdict)
    else:
        result.verdict += verdict.nothing_found()
    if problem.task in ("classification", "regression"):
        result.suspects = analyse_suspects(held_out, leading)
    return result


def _add_learning_curve(result: Difficulty, held_out: HeldOutPredictions, verdict: Verdict) -> None:
    problem, name = held_out.problem, best_of(held_out.fold_scores)
    curve = held_out.learning_curve(name, _CURVE_SHARES)
    sizes = [problem.training_size(share) for share in (*_CURVE_SHARES, 1.0)]
    # A curve from some of the folds tells the rise, and all folds tell where it ends.
    shift = held_out.fold_scores[name].estimate.value - curve[-1].estimate.value
    points = [Interval(*(min(it + shift, 1.0) for it in Interval.of(score))) for score in curve]
    result._curve = dict(zip(sizes, points, strict=True))
    result._curve_model = name
    result.verdict.append(verdict.more_rows(sizes, curve, shift))


class _Shift:
    """How the user's test rows relate to the training rows."""

    def __init__(self, held_out: HeldOutPredictions) -> None:
        data, test = held_out.data, held_out.test
        assert test is not None
        self._held_out, found = held_out, held_out.problem.shift(held_out.runtime)
        own_rows = (
            np.arange(it.features.n_rows) if it.rows is None else it.rows for it in (data, test)
        )
        rows = np.concatenate(list(own_rows))[held_out.problem.input_rows()].tolist()
        self._copies = {rows[row]: rows[first] for row, first in found["copies"]}
        self._in_groups = {rows[row]: rows[first] for row, first in found["in_groups"]}
        self.overlap = dict(sorted((self._in_groups | self._copies).items()))
        labels = {str(it): it for it in [*data.targets.labels, *data.features.labels]}
        self.drift = {labels[it["column"]]: it["distance"] for it in found["drift"]}

    def sentences(self, verdict: Verdict, *, has_scores: bool) -> list[str]:
        held_out, sentences = self._held_out, []
        if self.overlap:
            sentences.append(self._leak(verdict, has_scores))
        if not has_scores:
            sentences.append(
                "The test table has too few new rows, or too few outcomes among them, for a "
                "score. These scores come from folds of the training table."
            )
        if self.drift:
            sentences.append(
                f"The test table differs from the training table in {listed(list(self.drift))}."
            )
        elif not self.overlap:
            sentences.append(
                "No test row is a copy of a training row, and no column differs clearly between "
                "the two tables."
            )
        within = held_out.fold_scores[verdict.best].estimate
        if verdict.scores[verdict.best].estimate.high < within.low:
            sentences.append(
                f"The test rows are harder: within the training table, "
                f"{verdict.labels[verdict.best]} reached {verdict.number(within.value)}."
            )
        return sentences

    def _leak(self, verdict: Verdict, has_scores: bool) -> str:
        problem, rows = self._held_out.problem, list(self.overlap)
        ways = [
            way
            for way, found in (("a copy", self._copies), ("a row of its group", self._in_groups))
            if found
        ]
        shown = ", ".join(map(str, rows[:_ROWS_SHOWN])) + ", …" * (len(rows) > _ROWS_SHOWN)
        sentence = (
            f"{len(rows):,} of the {counted(problem.shape[0] - problem.n_train, 'test row')} "
            f"{'leaks' if len(rows) == 1 else 'leak'}, with {' or '.join(ways)} in the training "
            f"table (test row{'s' * (len(rows) > 1)} {shown})."
        )
        if has_scores and (every := self._held_out.scores("test")) is not None:
            best = best_of(every)
            sentence += (
                f" The scores leave such rows out; with them, {verdict.labels[best]} would seem "
                f"to reach {verdict.number(every[best].estimate.value)}."
            )
        return sentence
