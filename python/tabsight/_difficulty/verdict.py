"""The sentences of a `Difficulty`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tabsight import _core
from tabsight._difficulty.held_out import best_of
from tabsight._result import counted

# A gap matters if it exceeds this much, or this share of what the best model gains over guessing.
_GAP, _GAP_SHARE = 0.02, 0.05
# A gap is known to be small if its interval ends within so many such gaps.
_SURE_GAPS = 2


@dataclass(frozen=True)
class Metric:
    """How a task's score is called and read.

    Attributes
    ----------
    grades : tuple of float
        The scores from which a target is predicted fairly well, well, and almost perfectly.
    """

    name: str
    with_article: str
    grades: tuple[float, float, float]


METRICS = {
    "classification": Metric("AUC", "an AUC", (0.7, 0.85, 0.98)),
    "regression": Metric("R²", "an R²", (0.3, 0.65, 0.97)),
    "rate": Metric("deviance explained", "a share of deviance explained", (0.15, 0.5, 0.97)),
    "survival": Metric("concordance", "a concordance", (0.65, 0.78, 0.97)),
}
_GRADES = ("only weakly", "fairly well", "well", "almost perfectly")


def score_digits(best: float, baseline: float) -> int:
    """Return the decimals to word scores with. Those near 0 or 1 need another to differ."""
    return 3 if (abs(best) < 0.1 and not baseline) or best > 0.98 else 2


@dataclass
class Verdict:
    """Words the scores of the three models on the same rows."""

    task: str
    target: str
    baseline: float
    scores: dict[str, _core.Score]
    labels: dict[str, str]
    scored_on: str

    def __post_init__(self) -> None:
        self.metric, self.best = METRICS[self.task], best_of(self.scores)
        self._top = self.scores[self.best].estimate
        gain = self._top.value - self.baseline
        self._gap = min(_GAP, _GAP_SHARE * gain)
        self._digits = score_digits(self._top.value, self.baseline)

    def number(self, value: float) -> str:
        """Format a score."""
        return f"{value:z.{self._digits}f}"

    def nothing_found(self) -> Iterator[str]:
        """Say that no model beats guessing, and whether the rows could have shown it."""
        yield (
            f'No model predicts "{self.target}" better than guessing, beyond chance: on '
            f"{self.scored_on}, the best has {self._top_score()}."
        )
        if self._top.high >= (self.baseline + self.metric.grades[0]) / 2:
            yield "The rows are too few to rule out a useful model; more rows would settle it."

    def reach(self) -> str:
        """Say what can be reached."""
        grade = _GRADES[sum(self._top.value >= it for it in self.metric.grades)]
        claim = {
            "classification": f'The classes of "{self.target}" can be told apart',
            "regression": f'"{self.target}" can be predicted',
            "rate": f'The rate of "{self.target}" can be predicted',
            "survival": f'High and low risks of "{self.target}" can be told apart',
        }[self.task]
        model = self.labels[self.best]
        return f"{claim} {grade}: on {self.scored_on}, {model} reached {self._top_score()}."

    def simple_models(self) -> Iterator[str]:
        """Say whether a linear model, and a few rules, come near the best."""
        for name, subject, verb, pronoun in (
            ("linear", "A linear model", "is", "it"),
            ("rules", "A few rules", "are", "they"),
        ):
            gap = self.scores[self.best].minus(self.scores[name])
            own = self.number(self.scores[name].estimate.value)
            against = f"{own}, against {self.number(self._top.value)}"
            if name == self.best:
                yield f"{subject} {verb} enough: no other model did better."
            elif gap.value > self._gap and gap.low > 0:
                yield f"{subject} {verb} not enough: {pronoun} reached {against}."
            elif gap.value <= self._gap and gap.high <= _SURE_GAPS * self._gap:
                yield f"{subject} {verb} enough: {pronoun} reached {against}."
            else:
                yield f"{subject} reached {against}, a gap that is within chance on these rows."

    def more_rows(self, sizes: Sequence[int], curve: Sequence[_core.Score], shift: float) -> str:
        """Say whether more rows would help, from the scores with a quarter, half and all."""
        quarter, half, whole = curve
        step, rise = whole.minus(half), whole.minus(quarter)
        before, after = (f"{min(it.estimate.value + shift, 1):z.3f}" for it in (half, whole))
        evidence = (
            f"going from {sizes[1]:,} to {counted(sizes[2], 'training row')} took the "
            f"{self.metric.name} from {before} to {after}"
        )
        if step.value > self._gap / 2 and rise.low > 0:
            return f"More rows would help: {evidence}."
        if step.value <= self._gap / 2 and step.high <= _SURE_GAPS * self._gap:
            return f"More rows would add little: {evidence}."
        return f"It is unclear whether more rows would help: {evidence}, which may be chance."

    def _top_score(self) -> str:
        value, low, high = map(self.number, (self._top.value, self._top.low, self._top.high))
        return (
            f"{self.metric.with_article} of {value} ({low} to {high}), where guessing gets "
            f"{self.baseline:g}"
        )
