"""Saved models. The crate owns the format; this adds what only Python needs, as its metadata."""

from __future__ import annotations

import json
import math
from collections.abc import Hashable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from tabsight import _core, _options
from tabsight._rules.inputs import Inputs
from tabsight._table.levels import Time, from_micros, to_micros

if TYPE_CHECKING:
    from tabsight._rules.base import RuleEstimator

# These say how a fit was run, not what it found.
_NOT_SAVED = ("n_jobs", "progress")


def load_rules(text: str | bytes) -> RuleEstimator:
    """Read a model that ``to_json`` saved, from Python or from Rust.

    No code is run. A damaged or newer model raises `ValueError` with the cause.

    Parameters
    ----------
    text : str or bytes
        The JSON itself, not the name of a file.

    Returns
    -------
    RuleClassifier, RuleRegressor, SirusClassifier or SirusRegressor
        A fitted estimator with exactly the saved model's predictions.

    Examples
    --------
    >>> import numpy as np, tabsight as ts
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> model = ts.SirusRegressor().fit(X, X[:, 0])
    >>> ts.load_rules(model.to_json()).rules_ == model.rules_
    True
    """
    if not isinstance(text, str | bytes):
        raise TypeError(
            f"expected the text of a saved model, got {type(text).__name__}; read the file first"
        )
    try:
        text = text.decode() if isinstance(text, bytes) else text
        model = _core.RuleModel(text)
    except UnicodeError as error:
        raise ValueError(f"cannot load the model: it is not UTF-8 text ({error})") from None
    estimator = _estimator_for(model)
    try:
        own = json.loads(text.lstrip("\ufeff"))["metadata"].get("python")
        with np.errstate(all="raise"):
            _restore(estimator, model, own)
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        SyntaxError,
        TypeError,
        ValueError,
    ) as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"cannot load the model: it does not fit its metadata ({cause})") from None
    return estimator


def _estimator_for(model: _core.RuleModel) -> RuleEstimator:
    import tabsight

    name = ("Sirus" if model.is_sirus else "Rule") + (
        "Classifier" if model.classes else "Regressor"
    )
    estimator: RuleEstimator = getattr(tabsight, name)()
    if model.is_sirus and model.classes:
        estimator.set_params(aggregation=model.aggregation)
    return estimator


def describe(estimator: RuleEstimator) -> str:
    """Return the metadata to save with a fitted estimator, as JSON."""
    params = {k: v for k, v in estimator.get_params().items() if k not in _NOT_SAVED}
    if not isinstance(params.get("random_state", 0), int | np.integer):
        params["random_state"] = None
    inputs = estimator._inputs
    own = {
        "columns": list(map(_saved_label, inputs.labels)),
        "has_names": inputs.has_names,
        "declared": inputs.declared,
        "label_type": estimator._label_type,
        "parameters": {name: _encode(value) for name, value in params.items()},
    }
    return json.dumps({"python": own}, default=_plain)


def _encode(value: Any) -> Any:
    """A parameter as JSON. What JSON lacks is an object whose one key names the type."""
    if isinstance(value, Time | np.datetime64 | np.timedelta64):
        return {"time": list(to_micros(value))}
    if isinstance(value, float | np.floating) and not math.isfinite(value):
        return {"float": str(value)}
    if isinstance(value, Mapping):
        return {"mapping": [[_encode(key), _encode(item)] for key, item in value.items()]}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        items = list(map(_encode, value))
        return {"tuple": items} if isinstance(value, tuple) else items
    return value


def _decode(saved: Any) -> Any:
    match saved:
        case {"time": [kind, micros]}:
            return from_micros(kind, micros)
        case {"float": text}:
            return float(text)
        case {"mapping": pairs}:
            return {_decode(key): _decode(item) for key, item in pairs}
        case {"tuple": items}:
            return tuple(map(_decode, items))
        case list():
            return list(map(_decode, saved))
    return saved


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.number | np.bool_) else str(value)


def _saved_label(label: Hashable) -> object:
    """The label, or its text if JSON would not bring it back."""
    saved = json.loads(json.dumps(label, default=_plain), parse_constant=str)
    return saved if str(_label(saved)) == str(label) else str(label)


def _restore(estimator: RuleEstimator, model: _core.RuleModel, own: Any) -> None:
    names = [feature["name"] for feature in model.features]
    if own is None:
        has_names = names != [f"x{column}" for column in range(len(names))]
        estimator._adopt(model, Inputs(list(names), has_names, []), model.notes, None)
        return
    inputs = Inputs(
        [_label(label) for label in own["columns"]],
        _options.flag("has_names", own["has_names"]),
        [str(name) for name in own["declared"]],
    )
    positions = [inputs.positions[name] for name in names]
    if len(inputs.positions) < len(inputs.labels) or positions != sorted(positions):
        raise ValueError("the columns repeat, or are not in the order of the features")
    estimator._adopt(model, inputs, model.notes, _checked_type(own["label_type"], model.classes))

    if "parameters" in own:
        params = {name: _decode(value) for name, value in own["parameters"].items()}
    else:
        params = _parameters_of_version_1(dict(own["params"]), estimator.cuts_)
    known = estimator.get_params().keys() - {*_NOT_SAVED, "aggregation"}
    estimator.set_params(**{name: value for name, value in params.items() if name in known})


def _parameters_of_version_1(params: dict[str, Any], cuts: Mapping[Any, Any]) -> dict[str, Any]:
    for name in ("categorical", "exclude"):
        params[name] = tuple(map(_label, params[name]))
    if params["cuts"] is not None:
        params["cuts"] = {label: cuts[label] for label in map(_label, params["cuts"])}
    if isinstance(params.get("class_weight"), list):
        params["class_weight"] = dict(params["class_weight"])
    return params


def _label(saved: Any) -> Hashable:
    """JSON holds a tuple as a list."""
    label: Hashable = tuple(map(_label, saved)) if isinstance(saved, list) else saved
    hash(label)
    return label


def _checked_type(label_type: Any, classes: list[Any]) -> str | None:
    """Refuse a type that would change the classes."""
    if label_type is None or not classes:
        return None
    dtype = np.dtype(str(label_type))
    is_exact = dtype.kind in "OM" or (
        dtype.kind in "fiu" and np.array(classes, dtype).tolist() == classes
    )
    if not is_exact:
        raise ValueError(f"the classes are not of type {dtype}")
    return str(label_type)
