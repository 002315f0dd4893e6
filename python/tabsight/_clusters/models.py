"""What scikit-learn's fitted attributes say about a model: its parameters, steps and metric.

Only the exact classes are recognised, since a subclass may predict differently.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tabsight._table import Source

_METHODS = ("predict", "predict_proba", "transform")
_SPECTRAL_METRICS = {"laplacian": "manhattan", "cosine": "cosine", "precomputed": "precomputed"}
_SAME_METRICS = {
    "l2": "euclidean",
    "sqeuclidean": "euclidean",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "arccos": "cosine",
    "infinity": "chebyshev",
}


@dataclass
class Scaler:
    """Each column's (x − centre)·factor + shift, then an optional clip."""

    centre: list[float]
    factor: list[float]
    shift: list[float]
    clip: tuple[float, float] | None


@dataclass
class Mixture:
    """The weights of a Gaussian mixture's components, and the roots of their precisions."""

    weights: NDArray[np.float64]
    precision: NDArray[np.float64]


@dataclass
class Fit:
    """A model's centres and, if it says, the mean squared distance of its rows from them."""

    centres: NDArray[np.float64]
    spread: float | None


@dataclass
class Inputs:
    """The `names` of a model's columns if it keeps them, or else their number if it keeps that."""

    names: list[Any]
    width: int | None

    def among(self, header: Source, others: list[Hashable]) -> set[Hashable]:
        """Return the columns that the model may need, of a table that also holds `others`."""
        if header.has_names and self.names:
            return set(self.names)
        names = set(header.labels).difference(others)
        return names if self.width in (None, len(names)) else set()


@dataclass
class Quadratic:
    """K-means, fuzzy c-means, or a Gaussian mixture."""

    centres: NDArray[np.float64]
    fuzziness: float | None = None
    mixture: Mixture | None = None
    scalers: list[Scaler] = field(default_factory=list)


@dataclass
class Metric:
    """A distance by scikit-learn's name for it, or as a function, and its parameters.

    A function takes two rows or, with `takes_table`, all rows and returns the matrix.
    """

    name: str | Callable[..., Any]
    parameters: dict[str, Any] = field(default_factory=dict)
    takes_table: bool = False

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
        if self.name == "mahalanobis" and "VI" not in self.parameters:
            covariance = self.parameters["V"] if self.parameters else np.cov(points, rowvar=False)
            return {"VI": np.linalg.inv(np.atleast_2d(covariance))}
        return dict(self.parameters)


@dataclass(eq=False)
class KernelDistance:
    """The squared distance between two rows in the space of a similarity `kernel`."""

    kernel: Callable[..., float]
    parameters: dict[str, Any]

    def __call__(self, a: Any, b: Any) -> float:
        pairs = ((a, a), (b, b), (a, b))
        first, second, between = (self.kernel(*pair, **self.parameters) for pair in pairs)
        return max(0.0, first + second - 2 * between)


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
    if exact_class(clusterer) == "HDBSCAN" and labels is not None:
        # It gives −2 and −3 to rows with infinity or gaps, which it did not cluster.
        return np.where(labels < -1, np.nan, labels)
    if exact_class(clusterer, "hdbscan") and not getattr(clusterer, "_all_finite", True):
        # The hdbscan package calls such rows noise, though it did not cluster them either.
        is_finite = np.isfinite(dense(clusterer._raw_data)).all(axis=1)
        return np.where(is_finite, labels, np.nan)
    return labels


def fit_of(clusterer: Any) -> Fit | None:
    """Return the centres of one of scikit-learn's clusterers, if it has any."""
    match exact_class(clusterer):
        case "KMeans" | "MiniBatchKMeans" | "BisectingKMeans" if hasattr(clusterer, "labels_"):
            spread = float(clusterer.inertia_) / len(clusterer.labels_)
            return Fit(_floats(clusterer.cluster_centers_), spread)
        case "MiniBatchKMeans" | "MeanShift" | "AffinityPropagation":
            return Fit(_floats(dense(clusterer.cluster_centers_)), None)
        case "Birch":
            return Fit(_floats(clusterer.subcluster_centers_), None)
        case "GaussianMixture" | "BayesianGaussianMixture":
            means, variances = _floats(clusterer.means_), _floats(clusterer.covariances_)
            if clusterer.covariance_type in ("full", "tied"):
                variances = np.diagonal(variances, axis1=-2, axis2=-1)
            elif clusterer.covariance_type == "spherical":
                variances = variances[:, np.newaxis]
            spreads = np.broadcast_to(variances, means.shape).sum(axis=1)
            return Fit(means, float(clusterer.weights_ @ spreads))
    return None


def quadratic_of(model: Any) -> Quadratic | None:
    """Return the parameters of k-means or a Gaussian mixture, also behind linear scalers."""
    *earlier, last = steps_of(model)
    scalers = scalers_of(earlier)
    if scalers is None or not has_plain_pipelines(model):
        return None
    if exact_class(last) in ("KMeans", "MiniBatchKMeans"):
        return Quadratic(_floats(last.cluster_centers_), scalers=scalers)
    if exact_class(last) != "GaussianMixture":
        return None
    means, roots = _floats(last.means_), _floats(last.precisions_cholesky_)
    if last.covariance_type in ("full", "tied"):
        roots = np.broadcast_to(roots, (*means.shape, means.shape[1]))
        if np.tril(roots, -1).any():
            return None
    else:
        roots = np.broadcast_to(roots.reshape(len(means), -1), means.shape)
    weights = _floats(last.weights_)
    return (
        Quadratic(means, mixture=Mixture(weights, roots), scalers=scalers)
        if weights.all()
        else None
    )


def scalers_of(steps: list[Any]) -> list[Scaler] | None:
    """Return the parameters of `steps`, if all are linear scalers."""
    scalers = []
    for step in steps:
        centre, divisor, factor, shift, clip = None, None, 1.0, 0.0, None
        match exact_class(step):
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
    if (metric := getattr(clusterer, "metric", None)) is not None:
        # The hdbscan package takes a metric's parameters as further keywords.
        given = getattr(clusterer, "metric_params", None) or getattr(
            clusterer, "_metric_kwargs", {}
        )
        parameters = dict(given)
        if metric in ("minkowski", "p") and getattr(clusterer, "p", None) is not None:
            parameters.setdefault("p", clusterer.p)
        return Metric(
            metric,
            parameters,
            takes_table=exact_class(clusterer) == "AgglomerativeClustering" and callable(metric),
        )
    affinity = getattr(clusterer, "affinity", None)
    if isinstance(affinity, str):
        kernel = affinity.removesuffix("_nearest_neighbors")
        return Metric(_SPECTRAL_METRICS.get(kernel, "euclidean"))
    if callable(affinity):
        return Metric(KernelDistance(affinity, getattr(clusterer, "kernel_params", None) or {}))
    return None


def is_precomputed(model: Any) -> bool:
    """Tell whether a model saw only distances or affinities, and so cannot predict."""
    metric = metric_of(steps_of(model)[-1]) if is_from(model, "sklearn") else None
    return metric is not None and metric.name == "precomputed"


def is_from(model: Any, *packages: str) -> bool:
    """Tell whether a model, or the last step of a pipeline, is of a class in one of `packages`."""
    return type(steps_of(model)[-1]).__module__.partition(".")[0] in packages


def exact_class(model: Any, package: str = "sklearn") -> str | None:
    """Return the name of a model's class, if it is the package's own and was not patched."""
    kind = type(model)
    if not kind.__module__.startswith(f"{package}.") or any(
        name in vars(model) for name in _METHODS
    ):
        return None
    return kind.__name__


def dense(points: Any) -> NDArray[Any]:
    """Return a frame, an array or a sparse matrix as an array."""
    return np.asarray(points.toarray() if hasattr(points, "toarray") else points)


def has_plain_pipelines(model: Any) -> bool:
    """Tell whether every pipeline in a model is scikit-learn's own."""
    if not isinstance(getattr(model, "steps", None), list):
        return True
    steps = (step for _, step in model.steps)
    return exact_class(model) == "Pipeline" and all(map(has_plain_pipelines, steps))


def _floats(values: Any) -> NDArray[np.float64]:
    return np.require(values, np.float64, ["ALIGNED", "ENSUREARRAY"])
