"""Who assigns the changed rows: the model itself, a user's function, or a stand-in."""

from __future__ import annotations

from typing import Any

from tabsight import _options
from tabsight._clusters import kmodes, models
from tabsight._clusters.assigners import Assigner, Function, GivenCentres, Prototypes
from tabsight._clusters.stand_in import Space
from tabsight._table import is_lazy, open_table


def is_soft(model: Any, predict: Any, soft: bool) -> bool:
    """Tell whether memberships are used: if asked for, or if the model gives nothing else."""
    return soft or (
        predict is None and hasattr(model, "predict_proba") and not hasattr(model, "predict")
    )


def own_assigner(model: Any, predict: Any, soft: bool) -> Assigner | None:
    """Return how the model assigns rows, if it can."""
    if predict is not None:
        if not callable(predict):
            raise TypeError(_options.invalid("predict", predict, "a function of a table"))
        return Function(predict)
    if isinstance(model, type):
        raise TypeError(f"model is the class {model.__name__}; pass a fitted instance")
    method = "predict_proba" if soft else "predict"
    if hasattr(model, method) and not models.is_precomputed(model):
        return (
            Prototypes(model)
            if kmodes.is_prototypes(model)
            else Function(getattr(model, method), model)
        )
    if callable(model):
        return Function(model)
    if isinstance(model, GivenCentres):
        return model
    if soft:
        raise ValueError("soft=True needs a model with predict_proba, or a `predict` function")
    return None


def own_labels(model: Any, X: Any, *, required: bool) -> Any:
    """Return the labels that the model keeps, if `X` can be the rows that it was fitted to."""
    labels = models.labels_of(model)
    if labels is None and required:
        raise TypeError(
            f"{type(model).__name__} has no predict, predict_proba or labels_. Fit it first; "
            "for plain labels use ClusterPredictor.from_labels, and for centres from_centers"
        )
    if labels is None or (not is_lazy(X) and len(labels) == open_table(X).n_rows):
        return labels
    if required:
        raise ValueError(
            f"the lengths differ: this model cannot assign new rows, so X must be the "
            f"{len(labels):,} rows that it was fitted to, in memory"
        )
    return None


def inputs_of(model: Any) -> models.Inputs:
    """Return what the model says of the columns that it needs."""
    if isinstance(model, Space):
        return models.Inputs([], 0 if model.transform is None else None)
    if isinstance(model, GivenCentres):
        return models.Inputs([], len(open_table(model.centers).labels))
    return models.Inputs(models.columns_of(model), getattr(model, "n_features_in_", None))
