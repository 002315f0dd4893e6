"""A model's rules, as data and as text."""

from __future__ import annotations

import datetime as dt
import html
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, overload

import numpy as np

from tabsight import _core, _options
from tabsight._note import Note
from tabsight._result import Columns, Display, Result, html_block, note_lines
from tabsight._rules import plots
from tabsight._rules.inputs import Inputs
from tabsight._runtime import Progress, Runtime
from tabsight._table import Kind, make_frame, open_table, read_dataset, restore_values

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Output: TypeAlias = float | tuple[float, ...]


@dataclass(frozen=True)
class Condition:
    """A test on one column. It means what it prints.

    Attributes
    ----------
    feature : str or other label
    op : {"<", ">=", "in", "is missing", "is not missing"}
    value : number, date, time, timedelta, tuple or None
        The threshold, or for ``"in"`` the levels that pass. A level that is not listed fails.
    missing : bool
        Whether a missing value passes.
    """

    feature: Hashable
    op: Literal["<", ">=", "in", "is missing", "is not missing"]
    value: Any
    missing: bool
    _text: str = field(default="", repr=False, compare=False)

    def __str__(self) -> str:
        return self._text or repr(self)


@dataclass(frozen=True)
class Rule:
    """If all `conditions` hold the output is `then`, and if not it is `otherwise`.

    Attributes
    ----------
    conditions : tuple of Condition
    frequency : float
        The share of the trees that have this path.
    then, otherwise : float or tuple of float
        The mean outcome of the training rows inside and outside the rule. With two classes it is
        the share of ``classes_[1]``, and with more a share per class.
    support : tuple of int
        The numbers of training rows inside and outside.
    weight : float
        What the output is multiplied by in the model; never negative.
    text : str
        The conditions, as printed.
    """

    conditions: tuple[Condition, ...]
    frequency: float
    then: Output
    otherwise: Output
    support: tuple[int, int]
    weight: float
    text: str = field(repr=False, compare=False)
    _clauses: Sequence[str] = field(default=(), repr=False, compare=False)

    def __str__(self) -> str:
        then, otherwise = (_shares(output, ".4g") for output in (self.then, self.otherwise))
        return f"if {self.text} then {then} else {otherwise}"


class Rules(Result, Sequence[Rule]):
    """A fitted model's rules, the most frequent first.

    Printed, it is the whole model; with more than four classes, each rule shows only the class
    that it raises most and the one that it lowers most. Rules of weight 0 are in the sequence and
    in `to_frame`, but are not printed or plotted.
    """

    def __init__(self, model: _core.RuleModel, inputs: Inputs, notes: list[Note]) -> None:
        self._model = model
        self._inputs = inputs
        self._rules = tuple(_rule(items, inputs) for items in model.rules)
        self.notes = notes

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
            Decimals of the weights; outputs get more if weights are large. Thresholds are always
            printed in full.
        max_rows : int or None
            Rows to show; None shows all.
        """
        table = Display(
            self._summary(_options.integer("digits", digits, minimum=0)), digits, max_rows
        )
        return "\n".join([self._model.heading(digits), table.text(), *note_lines(self.notes)])

    def to_frame(self) -> Any:
        """Return a row per rule.

        The columns are ``rule``, ``then``, ``otherwise``, ``weight``, ``frequency``, ``n_in`` and
        ``n_out``. With more than two classes there is a ``then_<class>`` and an
        ``otherwise_<class>`` for each.
        """
        classes = self._model.classes
        suffixes = [f"_{name}" for name in classes] if len(classes) > 2 else [""]
        columns: dict[str, Any] = {"rule": np.array([rule.text for rule in self], dtype=str)}
        for side in ("then", "otherwise"):
            outputs = np.reshape([getattr(rule, side) for rule in self], (len(self), len(suffixes)))
            columns |= {side + end: outputs[:, at] for at, end in enumerate(suffixes)}
        columns["weight"] = np.array([rule.weight for rule in self])
        columns["frequency"] = np.array([rule.frequency for rule in self])
        support = np.array([rule.support for rule in self], dtype=np.int64).reshape(-1, 2)
        columns |= {"n_in": support[:, 0], "n_out": support[:, 1]}
        return make_frame(columns, self._inputs.backend)

    def evaluate(
        self,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> Any:
        """Measure each rule on any rows, with 95% intervals.

        On the training rows the intervals are too narrow, since the rules were chosen there.

        Parameters
        ----------
        X : table of shape (n_rows, n_columns)
        y : str or vector
            The target, or its column in `X`. Rows where it is missing are left out.
        sample_weight : str or vector, optional

        Returns
        -------
        dataframe
            A row per rule, or per rule and ``class`` with more than two classes. ``n_in`` and
            ``n_out`` count rows. ``rate_in`` and ``rate_out`` are the class's share or the
            target's mean, and ``ratio`` is the first over the second; each has a ``_low`` and a
            ``_high``. What the rows cannot tell, such as the rate of no rows, is NaN.
        """
        source, classes = open_table(X), self._model.classes
        given = read_dataset(
            source,
            y,
            sample_weight=sample_weight,
            exclude=source.labels,
            target_as_classes=bool(classes),
        )
        table = self._inputs.read(source, self._inputs.find(self, source, feature_names(self)))
        rows = self._model.evaluate(table, given.targets, given.weights, Runtime(n_jobs, progress))
        counts = np.array([row[0] for row in rows], dtype=np.int64).reshape(-1, 4)
        estimates = np.reshape([row[1] for row in rows], (-1, 3, 3))
        columns: dict[str, Any] = {"rule": np.array([self[at].text for at in counts[:, 0]], str)}
        if len(classes) > 2:
            columns["class"] = [classes[output] for output in counts[:, 1]]
        columns |= {"n_in": counts[:, 2], "n_out": counts[:, 3]}
        for at, name in enumerate(("rate_in", "rate_out", "ratio")):
            names = (name, f"{name}_low", f"{name}_high")
            columns |= dict(zip(names, estimates[:, at].T, strict=True))
        return make_frame(columns, source.backend)

    def plot(self, ax: Axes | None = None, *, max_rules: int | None = 30) -> Axes:
        """Draw the outcome inside and outside each rule; with more than two classes, inside.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
        max_rules : int or None
            Rules to draw; None draws all.
        """
        max_rules = _options.optional_integer("max_rules", max_rules)
        return plots.plot_rules(weighted(self), self._model, max_rules, ax)

    def _heading(self) -> str:
        return self._model.heading(3)

    def _summary(self, digits: int = 3) -> Columns:
        rules, spec = weighted(self), f".{self._model.output_digits(digits)}f"

        def outputs(side: str) -> list[Any]:
            values = [getattr(rule, side) for rule in rules]
            return [_shares(value, spec) for value in values] if self._model.classes else values

        names: dict[str, Any] = {"if": [rule.text for rule in rules]}
        numbers: dict[str, Any] = {
            "weight": [rule.weight for rule in rules],
            "rows": [rule.support[0] for rule in rules],
            "frequency": [rule.frequency for rule in rules],
        }
        if (pairs := self._model.printed_classes()) is None:
            return names | {"then": outputs("then"), "else": outputs("otherwise")} | numbers
        classes = self._model.classes
        lines = [
            (rule, at) for rule, pair in zip(self, pairs, strict=True) if rule.weight for at in pair
        ]
        shares = {
            "class": [str(classes[at]) for _, at in lines],
            "then": [format(np.take(rule.then, at), spec) for rule, at in lines],
            "else": [format(np.take(rule.otherwise, at), spec) for rule, at in lines],
        }
        return _on_first_lines(names) | shares | _on_first_lines(numbers)

    def _repr_html_(self) -> str:
        subject, _, formula = self._heading().rpartition("\n")
        table = Display(self._summary(), max_rows=None).html()
        return html_block(subject, f"<p>{html.escape(formula)}</p>{table}", self.notes)


def weighted(rules: Sequence[Rule]) -> list[Rule]:
    """Return the rules that affect predictions."""
    return [rule for rule in rules if rule.weight > 0]


def feature_names(rules: Sequence[Rule]) -> list[str]:
    """Return the crate's name of the column of each condition."""
    return [str(condition.feature) for rule in rules for condition in rule.conditions]


def _on_first_lines(columns: Columns) -> dict[str, Any]:
    """Give each value two lines, and leave the second blank."""
    return {
        name: [cell for it in values for cell in (it, None)] for name, values in columns.items()
    }


def _shares(output: Output, spec: str) -> str:
    if isinstance(output, tuple):
        return f"({', '.join(format(share, spec) for share in output)})"
    return format(output, spec)


def _rule(items: dict[str, Any], inputs: Inputs) -> Rule:
    conditions = tuple(
        Condition(
            inputs.label(part["feature"]),
            part["op"],
            tuple(part["levels"])
            if part["levels"]
            else _threshold(part["threshold"], part["kind"]),
            part["missing"],
            part["text"],
        )
        for part in items["conditions"]
    )
    then, otherwise = (
        output[0] if len(output) == 1 else tuple(output)
        for output in (items["then"], items["otherwise"])
    )
    items.update(conditions=conditions, then=then, otherwise=otherwise)
    return Rule(**items)


def _threshold(number: float | None, kind: Kind) -> Any:
    """A threshold as a Python value of the column's kind."""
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
