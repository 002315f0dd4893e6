"""The target in the table's own terms: how its shares, means and rates are worded."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from tabsight import _options
from tabsight._table import Dataset, Kind, Level, restore_values

if TYPE_CHECKING:
    from tabsight._core._overview import _Overview

DAY = 86_400
_DIGITS = 3


def percent(share: float) -> str:
    """Word a share with two digits, and never round it to none or all."""
    nearer = min(share, 1 - share)
    if nearer < 1e-12 or nearer >= 0.0995:
        return f"{share:z.0%}"
    return f"{share:.{min(-1 - math.floor(math.log10(nearer * 1.005)), 6)}%}"


def number(value: float, unit: float | None = None) -> str:
    """Word a number with enough decimals to show three digits of `unit`, or of itself."""
    size = abs(unit or value)
    if not size or not math.isfinite(size):
        return f"{value:g}"
    if not 1e-5 < size < 1e13:
        return f"{value:.{_DIGITS}g}"
    return f"{value:z,.{max(0, _DIGITS - 1 - math.floor(math.log10(size)))}f}"


@dataclass
class Outcome:
    """What is predicted.

    Attributes
    ----------
    classes : list
        Ascending; empty unless the target holds classes.
    means : list of float
        Each class's share; or else the mean, or the events per unit of exposure or of time.
    positive : int or None
        Of two classes, the position of the one that is shown.
    scale, per : float and str
        What a rate is multiplied by for reading, and the words for its unit then.
    is_timed : bool
        Whether the exposure or follow-up is a duration, so that rates are per second.
    """

    task: str
    name: str
    kind: Kind
    classes: list[Level]
    means: list[float]
    positive: int | None = None
    scale: float = 1.0
    per: str = ""
    is_timed: bool = False

    @classmethod
    def of(cls, found: _Overview, data: Dataset, positive: Any) -> Outcome:
        """Describe the target of `data`, and check the option ``positive``."""
        targets, classes, means = data.targets, found["classes"], found["means"]
        outcome = cls(data.task, data.target_name, targets.kinds[0], classes, means)
        if len(classes) == 2:
            outcome.positive = int(means[1] <= means[0])
            if positive is not None:
                outcome.positive = classes.index(_options.choice("positive", positive, classes))
        elif positive is not None:
            raise ValueError("positive needs a target of two classes")
        if data.task == "rate" and len(targets.labels) == 1:
            outcome.per = "per row"
        elif data.task in ("rate", "survival"):
            clock = int(data.task == "rate")
            outcome._set_clock(targets.names[clock], targets.kinds[clock] == "duration")
        return outcome

    def _set_clock(self, name: str, is_duration: bool) -> None:
        self.is_timed, unit = is_duration, DAY if is_duration else 1
        count = 10 ** int(np.clip(math.ceil(-math.log10(self.means[0] * unit)), 0, 12))
        units = f"{count:,} " * (count > 1) + ("day" if is_duration else "unit") + "s" * (count > 1)
        self.scale, self.per = unit * count, f"per {units}" + f' of "{name}"' * (not is_duration)

    @property
    def has_many_classes(self) -> bool:
        """Whether there is a share for each class, and no one number."""
        return len(self.classes) > 2

    @property
    def overall(self) -> float:
        """The share of the positive class, the mean or the rate."""
        return self.means[self.positive or 0]

    @property
    def title(self) -> str:
        """What the numbers of `text` are."""
        if self.positive is not None:
            return f'the share of rows where "{self.name}" is {self.classes[self.positive]}'
        if self.classes:
            return f'the shares of the classes of "{self.name}"'
        if self.task == "regression":
            return f'the mean of "{self.name}"'
        return f'the rate of "{self.name}" {self.per}'

    def rule_parameters(self) -> dict[str, Any]:
        """Return the parameters with which a rule model speaks of the same class."""
        return {} if self.positive is None else {"positive": self.classes[self.positive]}

    def turned(self, estimate: dict[str, Any], about: object) -> dict[str, Any]:
        """Turn an `estimate` that is `about` either of two classes into the positive one's."""
        if self.positive is None or about is None or about == self.classes[self.positive]:
            return estimate
        value, low, high = (1 - estimate[name] for name in ("value", "high", "low"))
        return estimate | {"value": value, "low": low, "high": high}

    def text(self, value: float, difference: float | None = None) -> str:
        """Word a share, a mean or a rate; a mean with enough digits to show a `difference`."""
        if self.classes:
            return percent(value)
        if self.task != "regression":
            return number(value * self.scale)
        if self.kind in ("number", "float32", "integer", "categorical"):
            return number(value, min(abs(value), 10 * difference) if difference else None)
        return str(restore_values([round(value)], self.kind)[0].item())

    def describe(self) -> str:
        """Word the target over all rows."""
        name, overall = f'"{self.name}"', self.text(self.overall)
        if self.positive is not None:
            return f"{name} is {self.classes[self.positive]} in {overall}"
        if self.classes:
            return f"{name} has {len(self.classes):,} classes"
        return f"{name} averages {overall}" + f" {self.per}" * bool(self.per)

    def reversal(self, where: str, effect: Any, given: str) -> str:
        """Word a rule whose `effect` beside some columns is the opposite of its raw figures."""
        return (
            f"Among rows that are alike in {given}, {self.title} is "
            f"{'higher' if effect > 0 else 'lower'} where {where}. Over all rows it seems the "
            "other way round."
        )

    def contrast(self, where: str, inside: Any, outside: Any) -> str:
        """Word how the target differs between the rows `where` a rule holds and the others."""
        name, shown = f'"{self.name}"', self.positive
        if self.has_many_classes:
            shown = int(np.argmax(np.subtract(inside, outside)))
            inside, outside = inside[shown], outside[shown]
        here, elsewhere = (self.text(it, abs(inside - outside)) for it in (inside, outside))
        if shown is not None:
            return (
                f"Where {where}, {name} is {self.classes[shown]} in {here} of the rows, against "
                f"{elsewhere} elsewhere."
            )
        if self.task == "regression":
            return f"Where {where}, {name} averages {here}, against {elsewhere} elsewhere."
        if not inside or not outside:
            comparison = "is"
        elif inside >= 1.5 * outside:
            comparison = f"is {inside / outside:,.1f} times that elsewhere:"
        else:
            change = inside / outside - 1
            comparison = f"is {percent(abs(change))} {'higher' if change > 0 else 'lower'}:"
        return (
            f"Where {where}, the rate of {name} {comparison} {here} against {elsewhere} {self.per}."
        )
