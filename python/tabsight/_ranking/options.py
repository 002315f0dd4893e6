"""The types of the ranking options. The crate checks their values."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from tabsight import _core, _options

Bins: TypeAlias = int | str
Size: TypeAlias = int | Literal["auto"] | None

_DEFAULTS = {
    "method": "gain",
    "scheme": "mid",
    "direction": "forward",
    "bins": "auto",
    "beta": 1.0,
    "correction": True,
    "keep": (),
    "base": math.e,
    "n_resamples": 0,
    "random_state": 0,
}


@dataclass(frozen=True)
class RankOptions:
    """The options of a ranking, as the extension reads them. `min_features` means ``k="auto"``."""

    method: str
    scheme: str
    direction: str
    k: int | None
    min_features: int | None
    bins: Bins
    beta: float
    correction: bool
    keep: list[str]
    base: float
    n_resamples: int
    seed: int

    @classmethod
    def of(cls, *, k: Size = None, min_features: int = 0, **given: Any) -> RankOptions:
        """Check a call's arguments, before any data is read."""
        given = _DEFAULTS | given
        is_auto = isinstance(k, str) and k == "auto"
        least = _options.integer("min_features", min_features, minimum=0)
        options = cls(
            method=str(given["method"]),
            scheme=str(given["scheme"]),
            direction=str(given["direction"]),
            k=None if is_auto or k is None else _options.integer("k", k, other='or "auto" or None'),
            min_features=least if is_auto else None,
            bins=check_bins(given["bins"]),
            beta=_options.number("beta", given["beta"]),
            correction=_options.flag("correction", given["correction"]),
            keep=list(map(str, _options.names(given["keep"]))),
            base=check_base(given["base"]),
            n_resamples=_options.integer("n_resamples", given["n_resamples"], minimum=0),
            seed=_options.seed(given["random_state"]),
        )
        _core.check_rank_options(options)
        return options

    @property
    def unit(self) -> str:
        """The name of the unit of information."""
        return {math.e: "nats", 2: "bits"}.get(self.base, f"base-{self.base:g} units")

    @property
    def is_ratio(self) -> bool:
        """Whether scores, the first aside, are ratios rather than information."""
        return self.scheme == "miq" or self.method == "disr"


@dataclass(frozen=True)
class PairOptions:
    """The options of a ranking of pairs, as the extension reads them."""

    k: int
    bins: int

    @classmethod
    def of(cls, k: object, bins: object) -> PairOptions:
        """Check a call's arguments, before any data is read."""
        options = cls(_options.integer("k", k), _options.integer("bins", bins, minimum=2))
        _core.check_pair_options(options, 0)
        return options


def check_target(y: object, task: object) -> str:
    """Check that there is a target, and return its task."""
    if y is None:
        raise TypeError("y is None; pass the target's name, several names, or its values")
    return str(_options.choice("task", task, ("auto", "classification", "regression")))


def check_bins(bins: object) -> Bins:
    """Check a count of bins or the name of a rule."""
    if isinstance(bins, str):
        return bins
    return _options.integer("bins", bins, minimum=2, other='or a rule such as "auto"')


def check_base(base: object) -> float:
    """Check the base of the logarithm."""
    return _options.number("base", base)
