"""A report as HTML."""

from __future__ import annotations

import base64
import functools
import io
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from importlib import resources
from typing import TYPE_CHECKING, Any

import narwhals.stable.v2 as nw

from tabsight import _core, _plotting
from tabsight._report import charts, findings
from tabsight._report.contrasts import is_reversed
from tabsight._report.outcome import percent
from tabsight._result import Columns, Display, counted, listed

if TYPE_CHECKING:
    from jinja2 import Template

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
_GAPS_SHOWN = 5
# The notes that say something about the table itself, with their headings, the gravest first.
_CHECKS = {
    "copies": "Copies",
    "wild_value": "Wild values",
    "rare_class": "Stray labels",
    "identifier": "Identifiers",
    "levels": "Levels",
    "rows_left_out": "Rows left out",
    "task": "The target",
}
_WARNINGS = ("Possible leak", "Copies", "Wild values", "Stray labels")


def render(report: Report) -> str:
    """Fill the template. It escapes every value; `Display` escapes its own cells."""
    from markupsafe import Markup

    def table(columns: Columns) -> Markup:
        return Markup(Display(columns, max_rows=_MAX_ROWS).html())

    checks = list(_checks(report)) if "table" in report.sections else []
    told = {text for _, text in checks}
    notes = [
        it for it in report.notes if it not in told and not (told and it.kind == "possible_leak")
    ]
    return _template().render(
        report=report,
        outcome=report.outcome,
        title=report.title or _default_title(report),
        findings=findings.by_section(report),
        checks=checks,
        warnings=_WARNINGS,
        has_warning=any(heading in _WARNINGS for heading, _ in checks),
        has_reversal=report.rules is not None and any(map(is_reversed, report.rules.printed)),
        pairs=findings.telling_pairs(report),
        notes=notes,
        version=_core.__version__,
        charts=charts,
        picture=_picture,
        table=table,
        columns_of=lambda frame: nw.from_native(frame).to_dict(as_series=False),
        counted=counted,
        percent=percent,
    )


@functools.cache
def _template() -> Template:
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    folder = resources.files(__package__).joinpath("templates")
    environment = Environment(
        loader=FunctionLoader(lambda name: folder.joinpath(name).read_text(encoding="utf-8")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"listed": listed, "breakable": _breakable, "coded": _coded}
    return environment.get_template("page.html")


def _breakable(name: object) -> str:
    """Escape a name, and let it wrap after an underscore rather than within a word."""
    from markupsafe import Markup

    return Markup("_<wbr>").join(str(name).split("_"))


def _coded(note: str) -> str:
    """Escape a note, and set its `options` as code. What the user named is in double quotes."""
    from markupsafe import Markup

    parts = re.split(r'("[^"]*"|`\w+`)', note)
    code = Markup("<code>{}</code>").format
    return Markup().join(code(it[1:-1]) if re.fullmatch(r"`\w+`", it) else it for it in parts)


def _checks(report: Report) -> Iterator[tuple[str, str]]:
    """What there is to say about the table itself, under headings."""
    overview = report.overview
    yield from (("Possible leak", sentence) for sentence in findings.leaks(report))
    for kind, heading in _CHECKS.items():
        yield from ((heading, note) for note in overview.notes if note.kind == kind)
    if overview.constant:
        yield "Constant", f"All rows are alike in {listed(overview.constant)}."
    if gaps := [f'{percent(share)} of "{name}"' for name, share in overview.missing.items()]:
        rest = len(gaps) - _GAPS_SHOWN
        more = f", and no more than that of {counted(rest, 'other column')}" if rest > 0 else ""
        yield "Missing", f"{', '.join(gaps[:_GAPS_SHOWN])}{more}."


def _default_title(report: Report) -> str:
    if report.outcome is not None:
        return f"What predicts “{report.outcome.name}”"
    return "Which columns go together" if report.profile is None else "What makes these clusters"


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
