"""Saved models. The crate owns the format; this adds what only Python needs, as its metadata."""

from __future__ import annotations

import json
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from tabsight import _core, _options
from tabsight._rules.inputs import Inputs

if TYPE_CHECKING:
    from tabsight._rules.base import Sirus
    from tabsight._rules.estimators import SirusClassifier, SirusRegressor

# These say how a fit was run, not what it found.
_NOT_SAVED = ("n_jobs", "progress")


def load_rules(text: str | bytes) -> SirusClassifier | SirusRegressor:
    """Read a model that ``to_json`` saved, from Python or from Rust.

    No code is run. A damaged or newer model raises `ValueError` with the cause.

    Parameters
    ----------
    text : str or bytes
        The JSON itself, not the name of a file.

    Returns
    -------
    SirusClassifier or SirusRegressor
        A fitted estimator with exactly the saved model's predictions.

    Examples
    --------
    >>> import numpy as np, tabsight as ts
    >>> X = np.random.default_rng(0).normal(size=(200, 3))
    >>> model = ts.SirusRegressor().fit(X, X[:, 0])
    >>> ts.load_rules(model.to_json()).rules_ == model.rules_
    True
    """
    from tabsight._rules.estimators import SirusClassifier, SirusRegressor

    if not isinstance(text, str | bytes):
        raise TypeError(
            f"expected the text of a saved model, got {type(text).__name__}; read the file first"
        )
    try:
        text = text.decode() if isinstance(text, bytes) else text
        model = _core.RuleModel(text)
    except UnicodeError as error:
        raise ValueError(f"cannot load the model: it is not UTF-8 text ({error})") from None
    estimator = (
        SirusClassifier(aggregation=model.aggregation) if model.classes else SirusRegressor()
    )
    try:
        own = json.loads(text.lstrip("\ufeff"))["metadata"].get("python")
        with np.errstate(all="raise"):
            _restore(estimator, model, own)
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        SyntaxError,
        TypeError,
        ValueError,
    ) as error:
        cause = f"{type(error).__name__}: {error}"
        raise ValueError(f"cannot load the model: it does not fit its metadata ({cause})") from None
    return estimator


def describe(estimator: Sirus) -> str:
    """Return the metadata to save with a fitted estimator, as JSON."""
    params = {k: v for k, v in estimator.get_params().items() if k not in _NOT_SAVED}
    for name in ("categorical", "exclude"):
        params[name] = _options.names(params[name])
    # The model holds the thresholds themselves.
    params["cuts"] = params["cuts"] and [
        _saved_label(it) for it in params["cuts"] if it in estimator.cuts_
    ]
    if isinstance(params.get("class_weight"), Mapping):
        params["class_weight"] = list(params["class_weight"].items())
    if not isinstance(params["random_state"], int | np.integer):
        params["random_state"] = None
    inputs = estimator._inputs
    own = {
        "columns": list(map(_saved_label, inputs.labels)),
        "has_names": inputs.has_names,
        "declared": inputs.declared,
        "label_type": estimator._label_type,
        "params": params,
    }
    return json.dumps({"python": own}, default=_plain)


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.number | np.bool_) else str(value)


def _saved_label(label: Hashable) -> object:
    """The label, or its text if JSON would not bring it back."""
    saved = json.loads(json.dumps(label, default=_plain), parse_constant=str)
    return saved if str(_label(saved)) == str(label) else str(label)


def _restore(estimator: Sirus, model: _core.RuleModel, own: Any) -> None:
    names = [name for name, _, _ in model.features]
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

    params = dict(own["params"])
    for name in ("categorical", "exclude"):
        params[name] = tuple(map(_label, params[name]))
    if params["cuts"] is not None:
        params["cuts"] = {label: estimator.cuts_[label] for label in map(_label, params["cuts"])}
    if isinstance(params.get("class_weight"), list):
        params["class_weight"] = dict(params["class_weight"])
    known = estimator.get_params().keys() - {*_NOT_SAVED, "aggregation"}
    estimator.set_params(**{name: value for name, value in params.items() if name in known})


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
