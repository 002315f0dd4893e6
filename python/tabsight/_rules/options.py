"""An estimator's parameters as the crate's options."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tabsight import _options
from tabsight._table import Dataset, Factor, Kind, Level, read_vector

_NUMBERS: set[Kind] = {"number", "float32", "integer"}
_MOMENTS: set[Kind] = {"date", "datetime", "datetime_utc"}
_LENGTHS: set[Kind] = {"time", "duration"}


def crate_options(params: Mapping[str, Any], dataset: Dataset, seed: int) -> dict[str, Any]:
    """Check the parameters' types; the crate checks their ranges and named choices."""
    options: dict[str, Any] = {"seed": seed}
    for name in ("max_rules", "n_trees_step", "max_depth"):
        options[name] = _options.integer(name, params[name])
    for name in ("n_trees", "mtry"):
        options[name] = _options.optional_integer(name, params[name])
    for name in ("p0", "sample_fraction"):
        options[name] = None if params[name] is None else _options.number(name, params[name])
    n_rules, class_weight = params["n_rules"], params.get("class_weight")
    is_auto = isinstance(n_rules, str) and n_rules == "auto"
    balanced = isinstance(class_weight, str) and class_weight == "balanced"
    return options | {
        "n_rules": None if is_auto else _options.integer("n_rules", n_rules, other='or "auto"'),
        "q": _options.integer("q", params["q"], minimum=2),
        "discrete_limit": _options.integer("discrete_limit", params["discrete_limit"], minimum=0),
        "alpha": _options.number("alpha", params["alpha"]),
        "replace": _options.flag("replace", params["replace"]),
        "cuts": _cuts(params["cuts"], dataset),
        "aggregation": str(params.get("aggregation", "weighted")),
        "balanced": balanced,
        "class_weight": None if balanced or class_weight is None else _by_class(class_weight),
    }


def _by_class(class_weight: object) -> list[tuple[Level, float]]:
    if not isinstance(class_weight, Mapping):
        expected = 'None, "balanced" or a mapping from class to weight'
        error = ValueError if isinstance(class_weight, str) else TypeError
        raise error(_options.invalid("class_weight", class_weight, expected))
    pairs = []
    for name, weight in class_weight.items():
        factor = read_vector([name], "class_weight", categorical=True).factors[0]
        pairs += [(level, _options.number("class_weight", weight)) for level in factor.levels]
    return pairs


def _cuts(cuts: object, dataset: Dataset) -> list[tuple[str, list[float]]]:
    if cuts is None:
        return []
    if not isinstance(cuts, Mapping):
        raise TypeError(_options.invalid("cuts", cuts, "a mapping from column to thresholds"))
    dataset.source.positions(cuts)
    kinds = dict(zip(dataset.features.labels, dataset.features.kinds, strict=True))
    converted: list[tuple[str, list[float]]] = []
    for label, given in cuts.items():
        if label not in kinds:
            raise ValueError(f'column "{label}" has `cuts`, but is not a feature')
        thresholds, numbers = _options.names(given), []
        if thresholds:
            table = read_vector(thresholds, "cuts")
            values, pair = table.column(0), {table.kinds[0], kinds[label]}
            if isinstance(values, Factor) or not any(
                map(pair.issubset, (_NUMBERS, _MOMENTS, _LENGTHS))
            ):
                expected = f'thresholds that suit the {kinds[label]} column "{label}"'
                raise ValueError(_options.invalid("cuts", given, expected))
            numbers = values.astype(np.float64).tolist()
        converted.append((str(label), numbers))
    return converted
