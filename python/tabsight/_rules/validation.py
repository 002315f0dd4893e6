"""How a whole rule model fares on rows that it has not seen."""

from __future__ import annotations

import html
import math
from typing import TYPE_CHECKING, Any

import numpy as np

from tabsight import _core, _options
from tabsight._note import Note
from tabsight._result import Columns, Display, Result, counted, html_block, note_lines
from tabsight._table import Backend, make_frame

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from tabsight._core._model import ValidationOut

_METRICS = {
    "auc": "AUC",
    "r2": "R²",
    "deviance_explained": "Deviance explained",
    "concordance": "Concordance",
}
_CUTOFF_COLUMNS = ("flagged", "sensitivity", "specificity", "precision", "rate_unflagged")
_PRINTED_CUTOFFS = 10
_DAY = 86_400


class Validation(Result):
    """A model's score, its calibration by score band and, with two classes, its cut-offs.

    Attributes
    ----------
    metric : {"auc", "r2", "deviance_explained", "concordance"}
        What `score` measures: for classes, a quantity, a rate and survival. With more than two
        classes, the AUC is the mean of each against the rest.
    score : float
    interval : tuple of float
        The score's 95% interval.
    auc, r2, deviance_explained, concordance : float or None
        The score again, under its own name; the others are None.
    predicted, observed : float
        The mean prediction and the mean outcome of all rows.
    n_rows : int
    time : float or None
        For survival, the time by which risks are compared; in seconds, if times are durations.
    notes : list of Note
    """

    def __init__(
        self, found: ValidationOut, model: _core.RuleModel, notes: list[Note], backend: Backend
    ) -> None:
        score, overall = found["score"], found["overall"]
        self.metric, self.score = found["metric"], score["value"]
        self.interval = (score["low"], score["high"])
        self.auc, self.r2, self.deviance_explained, self.concordance = (
            self.score if name == self.metric else None for name in _METRICS
        )
        self.predicted, self.observed = overall["predicted"], overall["observed"]["value"]
        self.n_rows, self.time = overall["n_rows"], found["time"]
        self.notes = notes + found["notes"]
        self._found, self._model, self._backend = found, model, backend

    @property
    def bands(self) -> Any:
        """A frame with a row per score band, from the lowest predictions to the highest.

        ``lowest`` and ``highest`` bound the predictions and ``predicted`` is their mean.
        ``observed`` is the mean outcome, from ``observed_low`` to ``observed_high``. For survival
        all are risks of the event by `time`. With more than two classes they are the predicted
        class's probability, and how often it was right. A scorecard adds ``lowest_points`` and
        ``highest_points``.
        """
        return make_frame(self._band_columns(), self._backend)

    @property
    def cutoffs(self) -> Any:
        """With two classes, a frame of what flagging every risk of at least ``threshold`` does.

        ``flagged`` is the share of rows, ``sensitivity`` that of the positive rows, and
        ``specificity`` the share of the others that is not flagged. ``precision`` and
        ``rate_unflagged`` are the positive class's share among the flagged rows and the rest. A
        scorecard adds ``points``. For any other model it is None.
        """
        has_two = self._model.positive is not None
        return make_frame(self._cutoff_columns(), self._backend) if has_two else None

    def to_frame(self) -> Any:
        """Return `bands`."""
        return self.bands

    def to_string(self, digits: int = 3, max_rows: int | None = 30) -> str:
        """Return the printed form, with at most `max_rows` bands.

        Shares get `digits` decimals, and larger numbers fewer. Ten cut-offs are shown, or twenty.
        """
        digits = self._decimals(_options.integer("digits", digits, minimum=0))
        lines = [self._heading(), self._calibration(digits)]
        lines.append(Display(self._summary(), digits, max_rows).text())
        if self._found["cutoffs"]:
            lines += ["", self._cutoff_heading(), Display(self._some_cutoffs(), digits).text()]
        return "\n".join([*lines, *note_lines(self.notes)])

    def plot(self) -> Figure:
        """Draw the calibration; beside it the ROC curve, or Kaplan–Meier curves by band."""
        from tabsight._rules.plot_validation import plot_validation

        return plot_validation(self._found, self._model, self._heading(), self._subject())

    def _heading(self) -> str:
        return (
            f"{_METRICS[self.metric]} {self.score:z.3f} (95% interval {self.interval[0]:z.3f} to "
            f"{self.interval[1]:z.3f}) on {counted(self.n_rows, 'row')}"
        )

    def _subject(self) -> str:
        model = self._model
        if model.positive is not None:
            word = "chance" if model.mean[0] > 0.5 else "risk"
            return f"{word} that {model.target} is {model.classes[model.positive]}"
        if self.time is not None and model.clock is not None:
            name, is_duration = model.clock
            when = f"{self.time / _DAY:,g} days" if is_duration else f"{name} = {self.time:,g}"
            return f"risk of {model.target} by {when}"
        if model.task == "rate":
            return f"{model.target} {model.rate_unit[1]}"
        return "share of predictions that are right" if model.classes else f"mean of {model.target}"

    def _scale(self) -> float:
        return self._model.rate_unit[0] if self._model.task == "rate" else 1.0

    def _decimals(self, digits: int) -> int:
        largest = max(abs(band["predicted"]) for band in self._found["bands"]) * self._scale()
        return max(digits - int(math.log10(max(largest, 1))), 0)

    def _cutoff_heading(self) -> str:
        more = " (`cutoffs` has more)" * (self._cutoff_step() > 1)
        return f"Flagging every row whose {self._subject()} is at least the threshold{more}:"

    def _some_cutoffs(self) -> Columns:
        columns = self._cutoff_columns()
        shown: dict[str, Any] = {name: it[:: self._cutoff_step()] for name, it in columns.items()}
        # A threshold has all of its digits, or it would flag other rows.
        texts = [np.format_float_positional(it, min_digits=3) for it in shown["threshold"]]
        return shown | {"threshold": [text.rjust(len("threshold")) for text in texts]}

    def _cutoff_step(self) -> int:
        n_printed = _PRINTED_CUTOFFS * (1 if self._model.unit is None else 2)
        return -(-len(self._found["cutoffs"]) // n_printed)

    def _calibration(self, digits: int) -> str:
        observed, subject = self._found["overall"]["observed"], self._subject()
        values = np.array([self.predicted, observed["value"], observed["low"], observed["high"]])
        predicted, value, low, high = (
            cell for (cell,) in Display({"": values * self._scale()}, digits).rows
        )
        seen = f"{value} observed ({low} to {high})" if value else "no row followed so long"
        return f"{subject[0].upper()}{subject[1:]}: {predicted} predicted, {seen}"

    def _band_columns(self) -> dict[str, Any]:
        bands = self._found["bands"]
        columns: dict[str, Any] = {
            "band": np.arange(1, len(bands) + 1),
            "lowest": np.array([band["lowest"] for band in bands]),
            "highest": np.array([band["highest"] for band in bands]),
        }
        if self._model.unit is not None:
            points = np.array([band["points"] for band in bands])
            columns |= {"lowest_points": points[:, 0], "highest_points": points[:, 1]}
        return columns | {
            "n_rows": np.array([band["n_rows"] for band in bands]),
            "predicted": np.array([band["predicted"] for band in bands]),
            "observed": np.array([band["observed"]["value"] for band in bands]),
            "observed_low": np.array([band["observed"]["low"] for band in bands]),
            "observed_high": np.array([band["observed"]["high"] for band in bands]),
        }

    def _cutoff_columns(self) -> dict[str, Any]:
        points = () if self._model.unit is None else ("points",)
        return {
            name: np.array([cutoff[name] for cutoff in self._found["cutoffs"]])
            for name in ("threshold", *points, *_CUTOFF_COLUMNS)
        }

    def _summary(self) -> Columns:
        columns, scale = self._band_columns(), self._scale()
        shown: dict[str, Any] = {"band": columns["band"]}
        if "lowest_points" in columns:
            ends = zip(columns["lowest_points"], columns["highest_points"], strict=True)
            shown["points"] = [
                f"{low}" if low == high else f"{low} to {high}" for low, high in ends
            ]
        return shown | {
            "rows": columns["n_rows"],
            "predicted": columns["predicted"] * scale,
            "observed": columns["observed"] * scale,
            "low": columns["observed_low"] * scale,
            "high": columns["observed_high"] * scale,
        }

    def _repr_html_(self) -> str:
        digits = self._decimals(3)
        body = f"<p>{html.escape(self._calibration(digits))}</p>"
        body += Display(self._summary(), digits).html()
        if self._found["cutoffs"]:
            body += f"<p>{html.escape(self._cutoff_heading())}</p>"
            body += Display(self._some_cutoffs(), digits).html()
        return html_block(self._heading(), body, self.notes)
