"""A report as HTML."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable
from importlib import resources
from typing import TYPE_CHECKING, Any

import narwhals.stable.v2 as nw

from tabsight import _core, _plotting
from tabsight._result import Columns, Display

if TYPE_CHECKING:
    from tabsight._report.result import Report

_DOTS_PER_INCH = 170
_MAX_ROWS = 40


def render(report: Report) -> str:
    """Fill the template. It escapes every value; `Display` escapes its own cells."""
    from jinja2 import Environment, StrictUndefined
    from markupsafe import Markup

    def table(columns: Columns) -> Markup:
        return Markup(Display(columns, max_rows=_MAX_ROWS).html())

    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    source = resources.files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(source).render(
        report=report,
        title=report.title or _default_title(report),
        version=_core.__version__,
        picture=_picture,
        table=table,
        columns_of=lambda frame: nw.from_native(frame).to_dict(as_series=False),
    )


def _default_title(report: Report) -> str:
    if report.ranking is not None:
        return f"What predicts “{report.ranking._targets}”"
    return (
        "Which columns go together" if report.related is not None else "What makes these clusters"
    )


def _picture(plot: Callable[[], Any]) -> str:
    """Return a plot as a data URL. A bitmap stays small however many rows it shows."""
    with _plotting.off_screen():
        figure = plot().figure
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=_DOTS_PER_INCH, facecolor="white")
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode("ascii")
