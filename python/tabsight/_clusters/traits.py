"""A profile's numbers, and the words for them."""

from __future__ import annotations

import datetime as dt
import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from tabsight._table import Dataset, Kind, Level, Table, restore_values

if TYPE_CHECKING:
    from tabsight._core._cluster_explain import _Outcome, _Trait

MISSING_LEVEL = "(missing)"


def share_text(share: float) -> str:
    """Word a share, without rounding it to none or all."""
    if 0 < share < 0.0095 or 0.995 <= share < 1 - 1e-12:
        return f"{min(max(share, 0.001), 0.999):.1%}" if share >= 0.0005 else "<0.1%"
    return f"{share:.0%}"


def number_text(value: float, kind: Kind = "number", step: float = math.inf) -> str:
    """Word a mean in its column's kind: to three digits, or more if `step` would not show."""
    if kind not in ("number", "float32", "integer"):
        restored = restore_values([round(value)], kind)[0]
        return str(
            dt.timedelta(seconds=round(value))
            if kind in ("time", "duration")
            else restored.astype("M8[D]" if step > 86_400 else "M8[s]")
        )
    if value == 0 or not 1e-4 <= abs(value) < 1e12:
        return f"{value + 0.0:.3g}"
    decimals = 2 - math.floor(math.log10(abs(value)))
    if 0 < step < math.inf:
        decimals = max(
            min(decimals, 2 - math.floor(math.log10(step))), 1 - math.floor(math.log10(step))
        )
    text = f"{value:z,.{max(decimals, 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def is_text(name: Hashable, level: Level | None) -> str:
    """Word a level as rules do: "plan is basic", "member" or "not member"."""
    if isinstance(level, bool):
        return str(name) if level else f"not {name}"
    return f"{name} is {'missing' if level is None else level}"


@dataclass
class Traits:
    """Each column's mean or its levels' shares. The arrays are traits × clusters.

    Attributes
    ----------
    kinds : list
        The kind of a mean's column, or None for a share. The mean of 0s and 1s is a share.
    is_mean : list of bool
    levels : list
        None for a mean, and for the share that is missing.
    """

    features: list[Hashable]
    kinds: list[Kind | None]
    is_mean: list[bool]
    levels: list[Level | None]
    overall: NDArray[np.float64]
    inside: NDArray[np.float64]
    effects: NDArray[np.float64]
    stands_out: NDArray[np.bool_]

    @classmethod
    def of(cls, found: list[_Trait], table: Table) -> Traits:
        """Gather what the extension found for the columns of `table`."""
        return cls(
            features=[table.labels[it["column"]] for it in found],
            kinds=[None if it["is_share"] else table.kinds[it["column"]] for it in found],
            is_mean=[it["is_mean"] for it in found],
            levels=[it["level"] for it in found],
            overall=np.array([it["overall"] for it in found]),
            inside=np.array([it["inside"] for it in found]),
            effects=np.array([it["effects"] for it in found]),
            stands_out=np.array([it["stands_out"] for it in found], bool),
        )

    def names(self, traits: Iterable[int]) -> dict[str, list[Any]]:
        """Return the columns feature and level of a frame of these traits."""
        traits = list(traits)
        unnamed = [None if it else MISSING_LEVEL for it in self.is_mean]
        return {
            "feature": [self.features[at] for at in traits],
            "level": [unnamed[at] if self.levels[at] is None else self.levels[at] for at in traits],
        }

    def title(self, at: int) -> str:
        """Word a trait: "age", or "plan is basic"."""
        name = self.features[at]
        return str(name) if self.is_mean[at] else is_text(name, self.levels[at])

    def text(self, at: int, value: float) -> str:
        """Word one of its values."""
        if math.isnan(value):
            return ""
        if (kind := self.kinds[at]) is None:
            return share_text(value)
        spread = np.nanmax(np.abs(self.inside[at] - self.overall[at]), initial=0)
        return number_text(value, kind, float(spread) or math.inf)

    def phrase(self, at: int, cluster: int) -> str:
        """Word it for one cluster, with the overall figure in brackets."""
        inside, overall = (self.text(at, it) for it in (self.inside[at, cluster], self.overall[at]))
        return f"{self.title(at)}: {inside} ({overall})"

    def leading(self, cluster: int, *, only_clear: bool = True) -> list[int]:
        """Return a cluster's strongest traits: one for each column, and no two alike."""
        effects = self.effects[:, cluster]
        candidates = np.flatnonzero(self.stands_out[:, cluster] | (not only_clear)).tolist()

        def is_lack(at: int) -> bool:
            return not self.is_mean[at] and bool(effects[at] < 0)

        def strength(at: int) -> tuple[float, int]:
            # What a cluster has says more than what it lacks.
            return -round(abs(effects[at]) * (0.5 if is_lack(at) else 1), 9), len(self.title(at))

        chosen: dict[Hashable, int] = {}
        patterns: set[bytes] = set()
        repeating: set[Hashable] = set()
        for at in sorted(candidates, key=strength):
            feature = self.features[at]
            if self.pattern(at) in patterns:
                repeating.add(feature)
            elif not (is_lack(at) and feature in repeating):
                chosen.setdefault(feature, at)
            patterns.add(self.pattern(at))
        return list(chosen.values())

    def pattern(self, at: int) -> bytes:
        """Return a key that is equal for traits which say the same of every cluster."""
        effects = self.effects[at] * (-1 if self.effects[at, 0] < 0 else 1)
        return (effects.round(9) + 0.0).tobytes() if len(effects) > 2 else bytes(str(at), "ascii")


@dataclass
class Outcome:
    """An outcome by cluster. The arrays are classes (or one) × clusters × (value, low, high)."""

    name: str
    measure: str
    classes: list[Level]
    sizes: list[int]
    estimates: NDArray[np.float64]
    overall: NDArray[np.float64]
    p_value: float
    kind: Kind

    @classmethod
    def of(cls, found: _Outcome, data: Dataset) -> Outcome:
        """Gather what the extension found for the targets of `data`."""
        estimates = [
            [[it["value"], it["low"], it["high"]] for it in own] for own in found["estimates"]
        ]
        return cls(
            name=data.target_name,
            measure=found["measure"],
            classes=found["classes"],
            sizes=found["sizes"],
            estimates=np.array(estimates),
            overall=np.array([it["value"] for it in found["overall"]]),
            p_value=found["p_value"],
            kind=data.targets.kinds[0] if found["measure"] == "mean" else "number",
        )

    @property
    def titles(self) -> list[str]:
        """What each line of estimates is of."""
        return [is_text(self.name, it) for it in self.classes] or [
            f"{self.measure} of {self.name}" if self.measure == "rate" else f"mean {self.name}"
        ]

    def text(self, value: float) -> str:
        """Word an estimate."""
        if math.isnan(value):
            return ""
        spread = float(np.nanmax(np.abs(self.estimates[0, :, 0] - self.overall[0]), initial=0))
        return (
            share_text(value) if self.classes else number_text(value, self.kind, spread or math.inf)
        )
