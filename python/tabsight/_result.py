"""What every result shares: printing, HTML and notes."""

from __future__ import annotations

import html
import math
import textwrap
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from tabsight import _options
from tabsight._note import Note

Columns: TypeAlias = Mapping[str, Sequence[Any] | np.ndarray[Any, Any]]

_NOTE_WIDTH = 100


class Result(ABC):
    """A heading, a short table and notes, as text or as HTML.

    Attributes
    ----------
    notes : list of Note
        What was left out, sampled or filled in.
    """

    notes: list[Note]

    @abstractmethod
    def _heading(self) -> str:
        """One line that says what the table shows."""

    @abstractmethod
    def _summary(self) -> Columns:
        """The table to show, most important rows first. Floats are rounded for display."""

    @abstractmethod
    def to_frame(self) -> Any:
        """Return the result as a dataframe of the input's library (Polars for arrays)."""

    @property
    def heading(self) -> str:
        """The printed form's first lines, which say what its table shows."""
        return self._heading()

    @property
    def summary(self) -> Columns:
        """The printed form's table, as a mapping from each column's name to its values."""
        return self._summary()

    def to_string(self, digits: int = 3, max_rows: int | None = 30) -> str:
        """Return the printed form.

        Parameters
        ----------
        digits : int
            Decimals to show; a column of small numbers gets more, and one of large numbers none.
        max_rows : int or None
            Rows to show; None shows all.
        """
        table = Display(self._summary(), digits, max_rows)
        return "\n".join([self._heading(), table.text(), *note_lines(self.notes)])

    def __repr__(self) -> str:
        return self.to_string()

    def _repr_html_(self) -> str:
        table = Display(self._summary()).html()
        return html_block(self._heading(), table, self.notes)


class Display:
    """Columns formatted as cells, with numbers to the right and text to the left."""

    def __init__(self, columns: Columns, digits: int = 3, max_rows: int | None = 30) -> None:
        digits = _options.integer("digits", digits, minimum=0)
        max_rows = _options.optional_integer("max_rows", max_rows)
        shown = [list(values[:max_rows]) for values in columns.values()]
        self.header = [_one_line(name) for name in columns]
        self.is_numeric = [all(map(_is_number_or_gap, values)) for values in shown]
        self.rows = list(zip(*(_cells(values, digits) for values in shown), strict=True))
        n_hidden = max(map(len, columns.values()), default=0) - len(self.rows)
        self.footer = f"... and {n_hidden:,} more; to_frame() has them all" if n_hidden else ""

    def text(self) -> str:
        """Return aligned plain text."""
        lines = [self.header, *self.rows]
        widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
        pads = [str.rjust if numeric else str.ljust for numeric in self.is_numeric]
        aligned = [
            "  ".join(
                pad(cell, width + len(cell) - _width(cell))
                for pad, cell, width in zip(pads, line, widths, strict=True)
            ).rstrip()
            for line in lines
        ]
        return "\n".join([*aligned, self.footer]).rstrip()

    def html(self) -> str:
        """Return a ``<table>`` in which every cell is escaped."""
        sides = ["right" if numeric else "left" for numeric in self.is_numeric]

        def row(tag: str, cells: Sequence[str]) -> str:
            inner = (
                f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
                for side, cell in zip(sides, cells, strict=True)
            )
            return f"<tr>{''.join(inner)}</tr>"

        body = "".join(row("td", cells) for cells in self.rows)
        footer = f"<p>{self.footer}</p>" if self.footer else ""
        return (
            f"<table><thead>{row('th', self.header)}</thead><tbody>{body}</tbody></table>{footer}"
        )


def counted(count: int, noun: str) -> str:
    """Word a count of a noun whose plural ends in a plain s: "1 row", "1,200 rows"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Sequence[object], most: int = 3, quote: str = '"') -> str:
    """Word up to `most` names: '"a", "b", "c" and 2 more'."""
    words = [f"{quote}{name}{quote}" for name in names[:most]]
    if len(names) > most:
        words.append(f"{len(names) - most:,} more")
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]


def note_lines(notes: Sequence[str]) -> list[str]:
    """Wrap notes for printing."""
    return [textwrap.fill(f"Note: {note}", _NOTE_WIDTH, subsequent_indent="  ") for note in notes]


def html_block(heading: str, table_html: str, notes: Sequence[str]) -> str:
    """Put a heading and notes, both escaped here, around a table."""
    items = "".join(f"<p><small>Note: {html.escape(note)}</small></p>" for note in notes)
    return f"<div><p><strong>{html.escape(heading)}</strong></p>{table_html}{items}</div>"


def _is_number_or_gap(value: object) -> bool:
    return value is None or (isinstance(value, Real) and not isinstance(value, bool))


def _width(text: str) -> int:
    """The columns that `text` takes in a terminal: two for CJK and emoji, none for accents."""
    letters = (letter for letter in text if not unicodedata.category(letter).startswith("M"))
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in letters)


def _one_line(value: object) -> str:
    text = str(value)
    return text if text.isprintable() else repr(text)[1:-1]


def _cells(values: Sequence[Any], digits: int) -> list[str]:
    floats = [value for value in values if isinstance(value, float | np.floating)]
    finite = [float(value) for value in floats if math.isfinite(value)]
    largest = max(map(abs, finite), default=0.0)
    if largest >= 1e15 or 0 < largest < 1e-5:
        float_format = f".{digits}g"
    elif finite and min(*map(abs, finite), max(finite) - min(finite)) >= 10 ** (digits + 1):
        # Whole numbers already show more than `digits` digits of each value and of their range.
        float_format = ".0f"
    else:
        leading_zeros = max(0, -1 - math.floor(math.log10(largest))) if largest else 0
        float_format = f"z.{digits + leading_zeros}f"

    def cell(value: object) -> str:
        if isinstance(value, float | np.floating):
            return "" if math.isnan(value) else format(value, float_format)
        if isinstance(value, Integral) and not isinstance(value, bool):
            return str(value)
        return "" if value is None else _one_line(value)

    return [cell(value) for value in values]
