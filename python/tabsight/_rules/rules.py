"""A model's rules, as data and as text."""

from __future__ import annotations

import datetime as dt
import html
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

import numpy as np

from tabsight import _core, _options
from tabsight._note import Note
from tabsight._result import Columns, Display, Result, html_block, note_lines
from tabsight._rules import plots
from tabsight._rules.inputs import Inputs
from tabsight._runtime import Progress, Runtime, TableWarning
from tabsight._table import make_frame, restore_values

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from tabsight._core._model import ConditionOut, RuleOut

Output: TypeAlias = float | tuple[float, ...]


@dataclass(frozen=True)
class Condition:
    """A test on one column.

    Attributes
    ----------
    feature : str or other label
    op : {"<", ">=", "in", "not in", "is missing", "is not missing"}
    value : number, date, time, timedelta, level, tuple or None
        The threshold, which for an ordered column is a level; or the levels that are listed.
    missing : bool
        Whether a missing value passes. In a column that had none at fitting, it passes if the
        typical value does.
    quantile : int or None
        In SIRUS, which of the `q`-quantiles the threshold is, if it is one.
    """

    feature: Hashable
    op: Literal["<", ">=", "in", "not in", "is missing", "is not missing"]
    value: Any
    missing: bool = False
    quantile: int | None = field(default=None, compare=False)
    _text: str = field(default="", repr=False, compare=False)

    def __str__(self) -> str:
        return self._text or repr(self)


@dataclass(frozen=True)
class Rule:
    """If all `conditions` hold, `effect` is added to the score.

    With two classes, the numbers are about the model's ``positive_`` class. With more, `effect`,
    `then` and `otherwise` have a number per class.

    Attributes
    ----------
    conditions : tuple of Condition
    text : str
        The conditions, as printed.
    effect : float or tuple of float
        What the rule adds to a quantity, to the log-odds, or to the logarithm of a rate or hazard.
        The printed ratio is its exponential.
    then, otherwise : float or tuple of float
        The mean outcome of the training rows inside and outside the rule: a share, a mean, or
        events per unit of time.
    support : tuple of int
        The numbers of training rows inside and outside.
    points : int or None
        In a scorecard, the rule's points.
    frequency : float or None
        In SIRUS, the share of the trees that have this path.
    weight : float
        In SIRUS, `effect` over `then` − `otherwise`, which is never negative; otherwise 1.
    """

    conditions: tuple[Condition, ...]
    effect: Output
    then: Output
    otherwise: Output
    support: tuple[int, int]
    points: int | None
    frequency: float | None
    weight: float
    text: str = field(repr=False, compare=False)

    def __str__(self) -> str:
        then, otherwise = map(_rounded, (self.then, self.otherwise))
        return f"if {self.text} then {then} else {otherwise}"


class Rules(Result, Sequence[Rule]):
    """A fitted model's rules, the most important first. Printed, it is the whole model.

    The rules of SIRUS are in the sequence as its paper has them: the most frequent first, on the
    side that the trees took, and with those of weight 0. `printed` has them as they are shown.

    Attributes
    ----------
    positive : class or None
        With two classes, the one that the rules are about.
    notes : list of Note
    """

    def __init__(self, model: _core.RuleModel, inputs: Inputs, notes: list[Note]) -> None:
        self._model = model
        self._inputs = inputs
        self._rules = tuple(_rule(items, inputs) for items in model.rules)
        self.positive = None if model.positive is None else model.classes[model.positive]
        self.notes = notes

    @property
    def printed(self) -> Sequence[Rule]:
        """The rules that have an effect, by importance, and turned to name the smaller group."""
        return tuple(_rule(items, self._inputs) for items in self._model.printed_rules)

    @property
    def footer(self) -> list[str]:
        """The printed form's last sentences: how to do the sum, and what a blank counts as."""
        return self._model.layout(3, None)["footer"]

    def __getstate__(self) -> dict[str, Any]:
        return {"_model": self._model, "_inputs": self._inputs, "notes": self.notes}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The notes of release 0.1.0 were plain text.
        notes = [it if isinstance(it, Note) else Note(it, "method") for it in state["notes"]]
        Rules.__init__(self, state["_model"], state["_inputs"], notes)

    def __len__(self) -> int:
        return len(self._rules)

    @overload
    def __getitem__(self, index: int) -> Rule: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Rule]: ...
    def __getitem__(self, index: int | slice) -> Rule | Sequence[Rule]:
        return self._rules[index]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rules) and self._rules == other._rules

    def to_string(self, digits: int = 3, max_rows: int | None = None) -> str:
        """Return the printed form.

        Parameters
        ----------
        digits : int
            Significant digits of the effects; shares get one fewer. Thresholds are always printed
            in full.
        max_rows : int or None
            Rules to show; None shows all.
        """
        digits = _options.integer("digits", digits, minimum=0)
        layout = self._model.layout(digits, _options.optional_integer("max_rows", max_rows))
        return "\n".join([layout["text"], *note_lines(self.notes)])

    def to_frame(self) -> Any:
        """Return a row per rule.

        The columns are ``rule``, ``effect``, ``then``, ``otherwise``, ``n_in`` and ``n_out``. A
        scorecard adds ``points``, and SIRUS ``weight`` and ``frequency``. With more than two
        classes there is an ``effect_<class>``, a ``then_<class>`` and so on for each.
        """
        classes = self._model.classes
        suffixes = [f"_{name}" for name in classes] if len(classes) > 2 else [""]

        def by_class(name: str) -> dict[str, Any]:
            outputs = np.reshape([getattr(rule, name) for rule in self], (len(self), len(suffixes)))
            return {name + end: outputs[:, at] for at, end in enumerate(suffixes)}

        columns: dict[str, Any] = {"rule": np.array([rule.text for rule in self], dtype=str)}
        columns |= by_class("then") | by_class("otherwise")
        if self._model.is_sirus:
            columns["weight"] = np.array([rule.weight for rule in self])
            columns["frequency"] = np.array([rule.frequency for rule in self])
        support = np.array([rule.support for rule in self], dtype=np.int64).reshape(-1, 2)
        columns |= {"n_in": support[:, 0], "n_out": support[:, 1]} | by_class("effect")
        if self._model.unit is not None:
            columns["points"] = np.array([rule.points for rule in self], dtype=np.int64)
        return make_frame(columns, self._inputs.backend)

    def points_table(self) -> Any:
        """Return a scorecard's table: each total of ``points``, and its ``prediction``.

        That is the positive class's risk, the quantity, the rate or the relative hazard.
        """
        totals, predictions = map(np.array, zip(*self._model.points_table(), strict=True))
        return make_frame({"points": totals, "prediction": predictions}, self._inputs.backend)

    def evaluate(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        groups: Any = None,
        wild_values: Literal["auto", "keep"] = "auto",
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> Any:
        """Measure each rule on any rows, with 95% intervals.

        On the training rows the intervals are too narrow, since the rules were chosen there.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        y : vector, str, Rate or Survival
            The target, as at ``fit``. Rows where it is missing are left out.
        sample_weight, groups : vector or str, optional
            The intervals allow for both, and for exact copies of rows.
        wild_values : {"auto", "keep"}
            Whether rows whose target is a code such as 99999 are left out.

        Returns
        -------
        dataframe
            A row per rule, or per rule and ``class`` with more than two classes. ``n_in`` and
            ``n_out`` count rows. ``rate_in`` and ``rate_out`` are the class's share, the target's
            mean or the events per unit of time, and ``ratio`` is the first over the second; each
            has a ``_low`` and a ``_high``. What the rows cannot tell, such as the rate of no rows,
            is NaN.
        """
        model, names = self._model, feature_names(self)
        dataset = self._inputs.read_outcomes(
            self, model, names, X, y, sample_weight, groups, wild_values
        )
        for note in dataset.notes:
            warnings.warn(str(note), TableWarning, stacklevel=2)
        rows: list[Any] = model.evaluate(dataset, Runtime(n_jobs, progress))
        columns: dict[str, Any] = {"rule": np.array([self[row["rule"]].text for row in rows], str)}
        if len(classes := model.classes) > 2:
            columns["class"] = [classes[row["output"]] for row in rows]
        for name in ("n_in", "n_out"):
            columns[name] = np.array([row[name] for row in rows], dtype=np.int64)
        for name in ("rate_in", "rate_out", "ratio"):
            for part, end in (("value", ""), ("low", "_low"), ("high", "_high")):
                columns[name + end] = np.array([row[name][part] for row in rows])
        return make_frame(columns, dataset.source.backend)

    def plot(self, ax: Axes | None = None, *, max_rules: int | None = 30) -> Axes:
        """Draw the outcome inside and outside each printed rule, with its effect and rows.

        With more than two classes it draws their shares inside. A scorecard draws its points.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
        max_rules : int or None
            Rules to draw; None draws all.
        """
        max_rules = _options.optional_integer("max_rules", max_rules)
        return plots.plot_rules(self.printed, self._model, max_rules, ax)

    def _heading(self) -> str:
        return self._model.layout(3, None)["heading"]

    def _summary(self) -> Columns:
        layout = self._model.layout(3, None)
        return {
            name: [row[at] for row in layout["rows"]] for at, name in enumerate(layout["header"])
        }

    def _repr_html_(self) -> str:
        layout = self._model.layout(3, None)
        rules = Display(self._summary(), max_rows=None)
        rules.is_numeric[1:-1] = [True] * (len(rules.header) - 2)
        parts = [rules.html()] if layout["rows"] else []
        if layout["totals"]:
            columns = {title: cells for title, *cells in zip(*layout["totals"], strict=True)}
            totals = Display(columns, max_rows=None)
            totals.is_numeric = [True, True]
            parts.append(totals.html())
        parts += [f"<p>{html.escape(sentence)}</p>" for sentence in layout["footer"]]
        return html_block(layout["heading"], "".join(parts), self.notes)


def active(rules: Sequence[Rule]) -> list[Rule]:
    """Return the rules that predictions are made with."""
    return [rule for rule in rules if rule.weight > 0]


def feature_names(rules: Sequence[Rule]) -> list[str]:
    """Return the crate's name of the column of each condition."""
    return [str(condition.feature) for rule in rules for condition in rule.conditions]


def threshold_of(part: ConditionOut) -> Any:
    """Return a condition's threshold as a Python value of the column's kind."""
    number, kind = part["threshold"], part["kind"]
    if number is None or kind in ("number", "float32"):
        return number
    whole, rest = divmod(number, 1)
    if kind != "integer" and whole + round(rest * 1e6) / 1e6 != number:
        # Python's own types end at microseconds.
        elapsed = np.timedelta64(int(whole), "s") + np.timedelta64(round(rest * 1e9), "ns")
        return elapsed if kind in ("time", "duration") else np.datetime64(0, "s") + elapsed
    value = restore_values([number], kind)[0].item()
    if kind == "time" and isinstance(value, dt.timedelta) and value.days == 0:
        return (dt.datetime.min + value).time()
    is_instant = kind == "datetime_utc" and isinstance(value, dt.datetime)
    return value.replace(tzinfo=dt.UTC) if is_instant else value


def _rounded(output: Output) -> str:
    if isinstance(output, tuple):
        return f"({', '.join(map(_rounded, output))})"
    return f"{output:.4g}"


def _output(values: list[float]) -> Output:
    return values[0] if len(values) == 1 else tuple(values)


def _condition(part: ConditionOut, inputs: Inputs) -> Condition:
    value: Any = tuple(part["levels"])
    if part["op"] not in ("in", "not in"):
        value = value[0] if value else threshold_of(part)
    label = inputs.label(part["feature"])
    return Condition(label, part["op"], value, part["missing"], part["quantile"], part["text"])


def _rule(items: RuleOut, inputs: Inputs) -> Rule:
    return Rule(
        conditions=tuple(_condition(part, inputs) for part in items["conditions"]),
        effect=_output(items["effect"]),
        then=_output(items["then"]),
        otherwise=_output(items["otherwise"]),
        support=items["support"],
        points=items["points"],
        frequency=items["frequency"],
        weight=items["weight"],
        text=items["text"],
    )
