"""What scikit-learn's fitted attributes say about a model: its parameters, steps and metric.

Only the exact classes are recognised, since a subclass may predict differently.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

_METHODS = ("predict", "predict_proba", "transform")
_SPECTRAL_METRICS = {"laplacian": "manhattan", "cosine": "cosine", "precomputed": "precomputed"}
_SAME_METRICS = {
    "l2": "euclidean",
    "sqeuclidean": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
}


@dataclass
class Scaler:
    """Each column's (x − centre)·factor + shift, then an optional clip."""

    centre: list[float]
    factor: list[float]
    shift: list[float]
    clip: tuple[float, float] | None


@dataclass
class Quadratic:
    """K-means, fuzzy c-means, or a mixture given its weights and roots of precisions."""

    centres: NDArray[np.float64]
    fuzziness: float | None = None
    mixture: tuple[NDArray[np.float64], NDArray[np.float64]] | None = None
    scalers: list[Scaler] = field(default_factory=list)


@dataclass
class Metric:
    """A distance by scikit-learn's name for it, or as a function, and its parameters."""

    name: str | Callable[..., float]
    parameters: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.name in ("minkowski", "p") and set(self.parameters) <= {"p"}:
            power = self.parameters.get("p", 2)
            if power in (1, 2):
                self.name, self.parameters = f"l{power:.0f}", {}
        if isinstance(self.name, str):
            self.name = _SAME_METRICS.get(self.name, self.name)

    def parameters_for(self, points: Any) -> dict[str, Any]:
        """Return the parameters, with those that SciPy takes from the data if none are given."""
        if self.name == "seuclidean" and not self.parameters:
            return {"V": np.var(points, axis=0, ddof=1)}
        if self.name == "mahalanobis" and not self.parameters:
            return {"VI": np.linalg.inv(np.atleast_2d(np.cov(points, rowvar=False)))}
        return dict(self.parameters)


@dataclass
class Chain:
    """A pipeline's earlier steps as one function."""

    steps: list[Any]

    def __call__(self, table: Any) -> Any:
        for step in self.steps:
            table = step.transform(table)
        return table


def steps_of(model: Any) -> list[Any]:
    """Return a pipeline's steps, nested pipelines opened, or the model alone."""
    if not isinstance(getattr(model, "steps", None), list):
        return [model]
    steps = (step for _, step in model.steps if step is not None and not isinstance(step, str))
    return [inner for step in steps for inner in steps_of(step)]


def columns_of(model: Any) -> list[Any]:
    """Return the names of the columns that a model was fitted to, if it keeps them."""
    # A pipeline asks its first step, and so knows none if that is "passthrough".
    owners = (model, *steps_of(model)[:1])
    return next(
        (list(it.feature_names_in_) for it in owners if hasattr(it, "feature_names_in_")), []
    )


def labels_of(model: Any) -> Any:
    """Return the labels of the rows that a model was fitted to, if it keeps them."""
    clusterer = steps_of(model)[-1]
    labels: Any = getattr(clusterer, "labels_", None)
    if _exact_class(clusterer) == "HDBSCAN" and labels is not None:
        # It gives −2 and −3 to rows with infinity or gaps, which it did not cluster.
        return np.where(labels < -1, np.nan, labels)
    return labels


def quadratic_of(model: Any) -> Quadratic | None:
    """Return the parameters of k-means or a Gaussian mixture, also behind linear scalers."""
    *earlier, last = steps_of(model)
    scalers = scalers_of(earlier)
    if scalers is None or not _has_plain_pipelines(model):
        return None
    if _exact_class(last) in ("KMeans", "MiniBatchKMeans"):
        return Quadratic(_floats(last.cluster_centers_), scalers=scalers)
    if _exact_class(last) != "GaussianMixture":
        return None
    means, roots = _floats(last.means_), _floats(last.precisions_cholesky_)
    if last.covariance_type in ("full", "tied"):
        roots = np.broadcast_to(roots, (*means.shape, means.shape[1]))
        if np.tril(roots, -1).any():
            return None
    else:
        roots = np.broadcast_to(roots.reshape(len(means), -1), means.shape)
    weights = _floats(last.weights_)
    return Quadratic(means, mixture=(weights, roots), scalers=scalers) if weights.all() else None


def scalers_of(steps: list[Any]) -> list[Scaler] | None:
    """Return the parameters of `steps`, if all are linear scalers."""
    scalers = []
    for step in steps:
        centre, divisor, factor, shift, clip = None, None, 1.0, 0.0, None
        match _exact_class(step):
            case "StandardScaler":
                # `mean_` is set without `with_mean` too, and `scale_` is 1 at zero variance.
                centre = step.mean_ if step.with_mean else None
                divisor = step.scale_ if step.with_std else None
            case "RobustScaler":
                centre = step.center_ if step.with_centering else None
                divisor = step.scale_ if step.with_scaling else None
            case "MaxAbsScaler":
                divisor, clip = step.scale_, (-1.0, 1.0) if getattr(step, "clip", False) else None
            case "MinMaxScaler":
                factor, shift = step.scale_, step.min_
                clip = tuple(step.feature_range) if step.clip else None
            case _:
                return None
        factors = _floats(factor) / _floats(1.0 if divisor is None else divisor)
        parts = (0.0 if centre is None else centre, factors, shift)
        centres, scales, shifts = (np.broadcast_to(p, step.n_features_in_).tolist() for p in parts)
        scalers.append(Scaler(centres, scales, shifts, clip))
    return scalers


def metric_of(clusterer: Any) -> Metric | None:
    """Return the distance that a clusterer measures by, if it says."""
    if getattr(clusterer, "metric", None) is not None:
        parameters = dict(getattr(clusterer, "metric_params", None) or {})
        if clusterer.metric in ("minkowski", "p") and getattr(clusterer, "p", None) is not None:
            parameters.setdefault("p", clusterer.p)
        return Metric(clusterer.metric, parameters)
    affinity = getattr(clusterer, "affinity", None)
    if isinstance(affinity, str):
        kernel = affinity.removesuffix("_nearest_neighbors")
        return Metric(_SPECTRAL_METRICS.get(kernel, "euclidean"))
    return None


def _exact_class(model: Any) -> str | None:
    kind = type(model)
    if not kind.__module__.startswith("sklearn.") or any(name in vars(model) for name in _METHODS):
        return None
    return kind.__name__


def _has_plain_pipelines(model: Any) -> bool:
    if not isinstance(getattr(model, "steps", None), list):
        return True
    steps = (step for _, step in model.steps)
    return _exact_class(model) == "Pipeline" and all(map(_has_plain_pipelines, steps))


def _floats(values: Any) -> NDArray[np.float64]:
    return np.require(values, np.float64, ["ALIGNED", "ENSUREARRAY"])
