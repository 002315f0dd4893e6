"""A report as HTML."""

from __future__ import annotations

import base64
import io
import threading
import warnings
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
_MAX_VECTOR_MARKS = 200
# With a fixed salt and no date, the same report gives the same file.
_SVG_SETTINGS: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "tabsight",
    "svg.image_inline": True,
}
_UNDATED = {"Date": None}
# matplotlib's settings and the warning filters are shared by all threads.
_SAVING = threading.Lock()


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
        return f"What predicts “{report.ranking.target}”"
    return (
        "Which columns go together" if report.related is not None else "What makes these clusters"
    )


def _picture(plot: Callable[[], Any]) -> str:
    """Return a plot as the data URL of an SVG image.

    The browser draws the text, since it has fonts for every script and matplotlib has not.
    """
    from matplotlib import rc_context

    with _plotting.off_screen():
        figure = plot().figure
    for ax in figure.axes:
        for marks in ax.collections:
            # As a bitmap, a mark for each row takes no more room however many rows there are.
            if max(len(marks.get_offsets()), len(marks.get_paths())) > _MAX_VECTOR_MARKS:
                marks.set_rasterized(True)
    image = io.BytesIO()
    with _SAVING, rc_context(_SVG_SETTINGS), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(
            image, format="svg", dpi=_DOTS_PER_INCH, facecolor="white", metadata=_UNDATED
        )
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode("ascii")
