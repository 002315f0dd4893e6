"""The plot of a validation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from tabsight import _core, _plotting
from tabsight._plotting import BLUE, FONT_SIZE, GREY, label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from tabsight._core._model import BandOut, ValidationOut

_DAY = 86_400
_SUBJECT_LENGTH = 48


def plot_validation(
    found: ValidationOut, model: _core.RuleModel, heading: str, subject: str
) -> Figure:
    """Draw the calibration, and before it the ROC or survival curves if the model has them."""
    from matplotlib.ticker import PercentFormatter

    n_panels = 1 + (model.positive is not None or model.task == "survival")
    figure = _plotting.new_figure(width=_plotting.WIDTH + 1 if n_panels > 1 else 5, height=4)
    figure.suptitle(heading, x=0.01, ha="left", fontsize=FONT_SIZE + 1)
    *others, calibration = figure.subplots(1, n_panels, squeeze=False)[0]
    _draw_calibration(calibration, found["bands"], model, label(subject, _SUBJECT_LENGTH))
    is_share = model.task in ("classification", "survival")
    shares = [calibration.xaxis, calibration.yaxis] if is_share else []
    for ax in others:
        shares.append(ax.yaxis)
        if model.clock is not None:
            _draw_survival(ax, found, model.target, model.clock)
        else:
            _draw_roc(ax, found["cutoffs"], label(model.classes[model.positive or 0]))
            shares.append(ax.xaxis)
    for axis in shares:
        axis.set_major_formatter(PercentFormatter(1))
    return figure


def _draw_calibration(ax: Axes, bands: list[BandOut], model: _core.RuleModel, subject: str) -> None:
    scale = model.rate_unit[0] if model.task == "rate" else 1.0
    predicted = scale * np.array([band["predicted"] for band in bands])
    intervals = [band["observed"] for band in bands]
    observed, low, high = (
        scale * np.array([[it["value"], it["low"], it["high"]] for it in intervals]).T
    )
    ax.vlines(predicted, low, high, color=BLUE, alpha=0.5)
    points = ax.scatter(predicted, observed, color=BLUE, zorder=3, s=22)
    ends = (*ax.get_xlim(), *ax.get_ylim())
    limits = (min(ends) if model.task == "regression" else max(min(ends), 0), max(ends))
    [diagonal] = ax.plot(limits, limits, color=GREY, linestyle="--", linewidth=0.9)
    ax.set(xlim=limits, ylim=limits)
    _plotting.style(
        ax, title="Calibration", xlabel=f"predicted {subject}", ylabel="observed", grid="both"
    )
    names = ["score band, 95% interval", "as predicted"]
    _plotting.legend(ax, [points, diagonal], names, loc="upper left")


def _draw_roc(ax: Axes, cutoffs: list[dict[str, float]], positive: str) -> None:
    false_alarms = [0.0, *(1 - cutoff["specificity"] for cutoff in cutoffs), 1.0]
    caught = [0.0, *(cutoff["sensitivity"] for cutoff in cutoffs), 1.0]
    [guessing] = ax.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=0.9)
    [curve] = ax.plot(false_alarms, caught, color=BLUE, marker="o", markersize=3)
    _plotting.style(
        ax,
        title="Cut-offs (ROC curve)",
        xlabel="share of the others that is flagged",
        ylabel=f"share of {positive} that is flagged",
        grid="both",
    )
    _plotting.legend(ax, [curve, guessing], ["the model", "guessing"], loc="lower right")


def _draw_survival(ax: Axes, found: ValidationOut, target: str, clock: tuple[str, bool]) -> None:
    from matplotlib import colormaps

    (name, is_duration), bands = clock, found["bands"]
    unit = _DAY if is_duration else 1
    colors = colormaps[_plotting.SEQUENTIAL](np.linspace(0.8, 0, len(bands)))
    curves = [
        ax.step(
            np.array([0, *band["times"]]) / unit, [1, *band["survival"]], where="post", color=color
        )[0]
        for band, color in zip(bands, colors, strict=True)
    ]
    ax.axvline((found["time"] or 0) / unit, color=GREY, linestyle=":", linewidth=0.9)
    ax.set(xlim=(0, None), ylim=(0, 1.02))
    _plotting.style(
        ax,
        title="Kaplan–Meier curves by risk band",
        xlabel=label(name) + " (days)" * is_duration,
        ylabel=f"share without {label(target)}",
        grid="y",
    )
    names = [f"band {at + 1} ({band['n_rows']:,} rows)" for at, band in enumerate(bands)]
    step = -(-len(bands) // 6)
    _plotting.legend(
        ax, curves[::step], names[::step], loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2
    )
