"""An estimator's parameters as the crate's options."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from typing import Any

import numpy as np

from tabsight import _options
from tabsight._table import Dataset, Factor, Kind, Level, read_vector

_NUMBERS: set[Kind] = {"number", "float32", "integer"}
_MOMENTS: set[Kind] = {"date", "datetime", "datetime_utc"}
_LENGTHS: set[Kind] = {"time", "duration"}


def search_options(params: Mapping[str, Any], dataset: Dataset) -> dict[str, Any]:
    """Check the types of `RuleClassifier`'s or `RuleRegressor`'s parameters."""
    monotone = {} if params["monotone"] is None else params["monotone"]
    expected = "a mapping from column to 1 (the prediction rises with it), -1 (it falls) or 0"
    if not isinstance(monotone, Mapping):
        raise TypeError(_options.invalid("monotone", monotone, expected))
    if any(isinstance(sign, bool) or sign not in (-1, 0, 1) for sign in monotone.values()):
        raise ValueError(_options.invalid("monotone", monotone, expected))
    signs = dict(zip(_features(monotone, "monotone", dataset), monotone.values(), strict=True))
    positive = params.get("positive")
    return _shared(params, dataset) | {
        "max_conditions": _options.integer("max_conditions", params["max_conditions"]),
        "increasing": [name for name, sign in signs.items() if sign > 0],
        "decreasing": [name for name, sign in signs.items() if sign < 0],
        "require": _features(_options.names(params["require"]), "require", dataset),
        "positive": None if positive is None else _class(positive, "positive"),
    }


def crate_options(params: Mapping[str, Any], dataset: Dataset, seed: int) -> dict[str, Any]:
    """Check the types of SIRUS's parameters; the crate checks their ranges and named choices."""
    options: dict[str, Any] = {"seed": seed}
    for name in ("max_rules", "n_trees_step", "max_depth"):
        options[name] = _options.integer(name, params[name])
    for name in ("n_trees", "mtry"):
        options[name] = _options.optional_integer(name, params[name])
    for name in ("p0", "sample_fraction"):
        options[name] = None if params[name] is None else _options.number(name, params[name])
    return (
        options
        | _shared(params, dataset)
        | {
            "q": _options.integer("q", params["q"], minimum=2),
            "discrete_limit": _options.integer(
                "discrete_limit", params["discrete_limit"], minimum=0
            ),
            "alpha": _options.number("alpha", params["alpha"]),
            "replace": _options.flag("replace", params["replace"]),
            "aggregation": str(params.get("aggregation", "weighted")),
        }
    )


def _shared(params: Mapping[str, Any], dataset: Dataset) -> dict[str, Any]:
    n_rules, class_weight = params["n_rules"], params.get("class_weight")
    is_auto = isinstance(n_rules, str) and n_rules == "auto"
    is_balanced = isinstance(class_weight, str) and class_weight == "balanced"
    given = None if is_balanced or class_weight is None else _by_class(class_weight)
    return {
        "n_rules": None if is_auto else _options.integer("n_rules", n_rules, other='or "auto"'),
        "cuts": _cuts(params["cuts"], dataset),
        "class_weight": {"is_balanced": is_balanced, "given": given},
    }


def _features(labels: Collection[Hashable], option: str, dataset: Dataset) -> list[str]:
    """Return the crate's names of the columns that `option` names."""
    dataset.source.positions(labels)
    for label in labels:
        if label not in dataset.features.labels:
            raise ValueError(f'column "{label}" is in `{option}`, but is not a feature')
    return list(map(str, labels))


def _class(name: object, option: str) -> Level:
    levels = read_vector([name], option, categorical=True).factors[0].levels
    if not levels:
        raise ValueError(_options.invalid(option, name, "a class"))
    return levels[0]


def _by_class(class_weight: object) -> list[tuple[Level, float]]:
    if not isinstance(class_weight, Mapping):
        expected = 'None, "balanced" or a mapping from class to weight'
        error = ValueError if isinstance(class_weight, str) else TypeError
        raise error(_options.invalid("class_weight", class_weight, expected))
    return [
        (_class(name, "class_weight"), _options.number("class_weight", weight))
        for name, weight in class_weight.items()
    ]


def _cuts(cuts: object, dataset: Dataset) -> list[tuple[str, list[float]]]:
    if cuts is None:
        return []
    if not isinstance(cuts, Mapping):
        raise TypeError(_options.invalid("cuts", cuts, "a mapping from column to thresholds"))
    _features(cuts, "cuts", dataset)
    kinds = dict(zip(dataset.features.labels, dataset.features.kinds, strict=True))
    converted: list[tuple[str, list[float]]] = []
    for label, given in cuts.items():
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
