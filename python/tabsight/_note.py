"""What a call did or noticed on its way."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal, Self, TypeAlias

NoteKind: TypeAlias = Literal[
    "sampled",
    "rows_left_out",
    "copies",
    "identifier",
    "constant",
    "missing",
    "levels",
    "wild_value",
    "task",
    "rare_class",
    "possible_leak",
    "chance",
    "incomplete",
    "method",
]


class Note(str):
    """A sentence in a result's ``notes``, with the fact behind it.

    Attributes
    ----------
    kind : str
        What it is about, such as "sampled", "identifier" or "possible_leak". Programs should look
        at this, since the wording may change.
    columns : tuple of str
        All the columns concerned, of which the sentence may name only the first few.
    """

    # Pickles then name the class as users do.
    __module__ = "tabsight"
    kind: NoteKind
    columns: tuple[str, ...]

    def __new__(cls, text: str, kind: NoteKind = "method", columns: Iterable[object] = ()) -> Self:
        note = super().__new__(cls, text)
        note.kind, note.columns = kind, tuple(map(str, columns))
        return note
