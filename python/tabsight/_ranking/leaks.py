"""The ranking's check for leaks, for the calls that make no ranking of their own."""

from __future__ import annotations

from collections.abc import Collection, Hashable
from dataclasses import replace

from tabsight._note import Note
from tabsight._ranking.options import RankOptions
from tabsight._ranking.rank import rank_dataset
from tabsight._runtime import Runtime
from tabsight._table import Dataset

_CHECKED_ROWS = 20_000


def leak_notes(
    dataset: Dataset, columns: Collection[Hashable], known: list[Note], runtime: Runtime
) -> list[Note]:
    """Return a note on those of the `columns` that may be leaks, unless a `known` note has them."""
    noted = {name for note in known if note.kind == "possible_leak" for name in note.columns}
    positions = [
        at
        for at, name in enumerate(dataset.features.labels)
        if name in columns and str(name) not in noted
    ]
    if not positions:
        return []
    narrow = replace(dataset, features=dataset.features.select(positions))
    ranking = rank_dataset(narrow.sample(_CHECKED_ROWS), RankOptions.of(k=1), runtime)
    return [note for note in ranking.notes if note.kind == "possible_leak"]
