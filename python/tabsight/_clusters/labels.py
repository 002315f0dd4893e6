"""Cluster labels of any type, as the codes that the extension counts."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._table import (
    MISSING,
    Level,
    Source,
    Table,
    check_paired,
    level_order,
    open_table,
    read_vector,
)
from tabsight._table.optional import is_instance

Codes: TypeAlias = NDArray[np.uint32]


class Assignment(NamedTuple):
    """A code per row, the number of codes, and the code of noise."""

    codes: Codes
    n_labels: int
    noise: int | None


class Codebook:
    """Labels and their codes. A label that is new to it gets the next code."""

    def __init__(self, labels: Iterable[Any] = ()) -> None:
        self.codes: dict[Any, int] = {label: code for code, label in enumerate(labels)}

    @classmethod
    def of(cls, labels: Iterable[Any]) -> Codebook:
        """Return a codebook of the distinct `labels`, ascending."""
        return cls(sorted(set(labels), key=level_order))

    def labels(self) -> NDArray[Any]:
        """Return the labels in the order of their codes."""
        return self.labels_at(range(len(self.codes)))

    def labels_at(self, codes: Iterable[int]) -> NDArray[Any]:
        """Return the labels of a few codes, in the one type that they share if they do."""
        known = list(self.codes)
        return label_array([known[code] for code in codes])

    def labels_of(self, codes: NDArray[Any]) -> NDArray[Any]:
        """Return the same for an array of codes."""
        used = np.flatnonzero(np.bincount(codes.ravel()))
        return self.labels_at(used.tolist())[np.searchsorted(used, codes)]

    def assignment(self, codes: Codes, noise: object) -> Assignment:
        """Wrap `codes` for the extension."""
        return Assignment(codes, len(self.codes), self.codes.get(noise))

    def encode(self, labels: NDArray[Any]) -> Codes:
        """Return the codes of a model's `labels`."""
        if labels.dtype.kind in "iu":
            low, high = int(labels.min()), int(labels.max())
            # The usual labels, 0 to k − 1 and perhaps −1, are codes already but for a shift.
            shift = self.codes.get(low, -1) - low
            if all(self.codes.get(label) == label + shift for label in range(low, high + 1)):
                codes = labels.astype(np.uint32)
                return codes + np.uint32(shift % 2**32) if shift else codes
        if labels.dtype == object:
            items = labels.tolist()
            known = {label: self._code(label) for label in dict.fromkeys(items)}
            return np.fromiter(map(known.__getitem__, items), np.uint32, len(items))
        distinct = np.unique(labels)
        codes = np.array([self._code(label) for label in distinct.tolist()], np.uint32)
        return codes[np.searchsorted(distinct, labels)]

    def _code(self, label: Any) -> int:
        label = label.item() if isinstance(label, np.generic) else label
        if not isinstance(label, str | Real) or label != label:
            raise ValueError(
                f"the model returned the label {label!r}; labels must be numbers or text, and "
                "not missing"
            )
        if isinstance(label, float) and not label.is_integer():
            raise ValueError(
                f"the model returned the label {label!r}, which looks like a measurement; for "
                "memberships, return rows × clusters and pass soft=True"
            )
        return self.codes.setdefault(label, len(self.codes))


def label_array(labels: list[Any]) -> NDArray[Any]:
    """Return labels as an array, in the one type that they share if they do."""
    is_uniform = len(set(map(type, labels))) == 1 and isinstance(labels[0], str | Real)
    return np.array(labels) if is_uniform else np.fromiter(labels, object, len(labels))


def checked_noise(noise: object) -> Level | None:
    """Check the option that names the label of noise."""
    noise = noise.item() if isinstance(noise, np.generic) else noise
    if not isinstance(noise, str | int | float | None):
        raise TypeError(_options.invalid("noise", noise, "one label, or None"))
    return noise


def hardened(labels: Any) -> Any:
    """Return labels as they are, and memberships as the position of each row's largest."""
    is_nested = isinstance(labels, list) and labels and isinstance(labels[0], list)
    shape: tuple[int, ...] = np.shape(labels) if is_nested else getattr(labels, "shape", ())
    if len(shape) != 2 or shape[1] < 2:
        return labels
    values = np.asarray(labels)
    if values.dtype.kind not in "biuf" or not (np.abs(values - 0.5) <= 0.5001).all():
        raise ValueError(
            f"labels has {shape[1]} columns; expected one, or memberships from 0 to 1 with a "
            "column for each cluster"
        )
    codes = _core.largest_memberships(values.astype(np.float64)).astype(np.int64)
    if is_instance(labels, "pandas", "DataFrame"):
        import pandas as pd

        return pd.Series(codes, labels.index)
    return codes


def read_labels(source: Source, labels: Any) -> Table:
    """Read labels given as a column's name, a vector or memberships."""
    if source.is_name(labels):
        column = source.positions([labels])
        return source.read(column, column)
    vector = open_table(hardened(labels), vector_name="labels")
    check_paired(source, vector, "labels")
    return read_vector(vector, "labels", categorical=True)


def encode_given(table: Table, codebook: Codebook | None = None) -> tuple[Codebook, Codes]:
    """Encode the labels in a table of one categorical column; gaps get the code `MISSING`."""
    factor, codebook = table.factors[0].canonical(), codebook or Codebook()
    codes = [codebook.codes.setdefault(label, len(codebook.codes)) for label in factor.levels]
    return codebook, np.array([*codes, MISSING], np.uint32)[np.minimum(factor.codes, len(codes))]
