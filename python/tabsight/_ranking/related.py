"""The pairs of columns that tell most about each other, for a table without a target."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from tabsight import _core
from tabsight._note import Note
from tabsight._runtime import Runtime
from tabsight._table import Dataset


@dataclass(frozen=True)
class Related:
    """Pairs beyond chance, each with its mutual information as a share of the lesser entropy."""

    pairs: list[tuple[Hashable, Hashable, float]]
    p_values: list[float]
    notes: list[Note]


def related_dataset(dataset: Dataset, runtime: Runtime, k: int = 15) -> Related:
    """Find up to `k` pairs of features, the closest first, on the rows that have both."""
    found, labels = _core.related_pairs(dataset, k, runtime), dataset.features.labels
    pairs = zip(found["columns"], found["shares"], strict=True)
    named = [(labels[first], labels[second], share) for (first, second), share in pairs]
    return Related(named, found["p_values"], found["notes"])
