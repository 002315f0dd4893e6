"""`ClusterPredictor`: any clustering, bound to a table, as something that assigns changed rows."""

from __future__ import annotations

import html
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._clusters import models
from tabsight._clusters.assigners import Assigner, Bound, Function, GivenCentres, Settings
from tabsight._clusters.labels import Assignment, Codebook, Codes, checked_noise, encode_given
from tabsight._clusters.libraries import Data
from tabsight._clusters.stand_in import Neighbours, Space, space_of
from tabsight._note import Note
from tabsight._result import counted, note_lines
from tabsight._runtime import Progress, Runtime
from tabsight._table import (
    MISSING,
    SAMPLE_ROWS,
    Source,
    check_paired,
    collect_sample,
    is_lazy,
    open_table,
    read_vector,
)
from tabsight._table.lazy import check_named, open_header


class ClusterPredictor:
    """A fitted clustering and the table to explain it on. It is never refitted.

    K-means, mini-batch k-means and Gaussian mixtures run natively, also behind scikit-learn's
    linear scalers. Any other model is called in batches, and gets every column in the library and
    types of `X`. A model that cannot assign new rows, such as DBSCAN, gets a nearest-neighbour
    stand-in that searches in the model's own space and metric.

    Parameters
    ----------
    model : object
        A fitted clusterer, a pipeline that ends in one, or a function like `predict`.
    X : table of shape (n_rows, n_columns)
        The model's input. For a model with a stand-in, the rows that it was fitted to.
    labels : vector or column name, optional
        The clustering's own labels, to measure `fidelity` against. A model that cannot assign
        rows supplies its ``labels_``.
    predict : callable, optional
        From a table like `X` to labels, or to memberships when `soft`. It replaces the model's.
    soft : bool
        Use memberships (``predict_proba``) instead of labels. A model that has only
        ``predict_proba`` is always soft.
    noise : label or None
        The label of rows that are in no cluster.
    batch_size : int or "auto"
        The most rows in one call of the model; "auto" is about four million cells of a frame, or
        one million of an array.
    categorical : list of str
        Columns of codes, which get their levels as a grid.
    exclude : list of str
        Columns not to explain. The model still gets them, unless it was fitted without them.
    sample_rows : int
        The size of the sample taken from a Polars lazy frame or a Dask frame.
    random_state : int
        The seed of that sample, and of a stand-in's.
    n_jobs : int or None
        Threads to use; None is every core.
    progress : bool or "auto"
        Whether a long call shows a progress bar.

    Attributes
    ----------
    fidelity : float
        The share of `labels` that `assigned` reproduces.
    soft : bool
        Whether the model gives memberships.
    notes : list of Note
        What was left out or sampled. Every result repeats them.

    Examples
    --------
    >>> import numpy as np, tabsight as ts
    >>> from sklearn.cluster import DBSCAN
    >>> X = np.array([[0.0, 1], [0.1, 1], [0.2, 1], [5.0, 1], [5.1, 1], [5.2, 1]])
    >>> p = ts.ClusterPredictor(DBSCAN(min_samples=2).fit(X), X)
    >>> p.fidelity, p.predict([[4.0, 1]]).tolist()
    (1.0, [1])
    """

    def __init__(
        self,
        model: Any,
        X: Any,
        labels: Any = None,
        *,
        predict: Callable[[Any], Any] | None = None,
        soft: bool = False,
        noise: Hashable = -1,
        batch_size: int | Literal["auto"] = "auto",
        categorical: Any = (),
        exclude: Any = (),
        sample_rows: int = SAMPLE_ROWS,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        runtime = Runtime(n_jobs, progress)
        is_auto = isinstance(batch_size, str) and batch_size == "auto"
        self._settings = Settings(
            soft=_options.flag("soft", soft),
            noise=checked_noise(noise),
            batch_size=None
            if is_auto
            else _options.integer("batch_size", batch_size, other='or "auto"'),
            categorical=_options.names(categorical),
            seed=_options.seed(random_state),
            n_jobs=n_jobs,
        )
        self.notes: list[Note] = []
        function = self._function_of(model, predict)
        if labels is None and (function is None or predict is not None):
            labels = self._labels_of(model, X, required=function is None)
        header = open_header(X)
        excluded = [header.labels[at] for at in header.positions(_options.names(exclude))]
        inputs = _inputs_of(model, header, labels if header.is_name(labels) else None)
        self._unexplained = [name for name in excluded if name in inputs]
        dropped = [name for name in excluded if name not in inputs]
        self._read(X, header, labels, dropped, sample_rows, runtime)
        self._keep_fitted_columns(model)
        self._assigner = function or self._stand_in(model)
        self.soft = self._settings.soft
        self._bound = self._assigner.bind(self._data, self._settings, runtime)
        self.notes += self._bound.notes
        self.fidelity = self._measure_fidelity()

    @classmethod
    def from_centers(
        cls, centers: Any, X: Any, *, fuzziness: float | None = None, **options: Any
    ) -> Self:
        """Explain k-means, or fuzzy c-means, from its centres alone.

        Parameters
        ----------
        centers : table of shape (n_clusters, n_columns)
            In the units of `X`. If both have column names, they are matched by name.
        X : table of shape (n_rows, n_columns)
        fuzziness : float, optional
            The exponent of fuzzy c-means, above 1 and usually 2. It makes the model soft.
        **options
            As for `ClusterPredictor`.

        Examples
        --------
        >>> import tabsight as ts
        >>> p = ts.ClusterPredictor.from_centers([[0], [4]], [[1], [2], [3]], fuzziness=2)
        >>> p.labels.tolist(), p.predict_proba([[1]]).round(2).tolist()
        ([0, 0, 1], [[0.9, 0.1]])
        """
        fuzziness = None if fuzziness is None else _options.number("fuzziness", fuzziness)
        return cls(GivenCentres(centers, fuzziness), X, soft=fuzziness is not None, **options)

    @classmethod
    def from_labels(
        cls,
        labels: Any,
        X: Any,
        *,
        transform: Any = None,
        metric: str | Callable[..., float] = "gower",
        **options: Any,
    ) -> Self:
        """Explain plain labels through the nearest-neighbour stand-in.

        Parameters
        ----------
        labels : vector or column name
            Rows without a label are left out.
        X : table of shape (n_rows, n_columns)
        transform : callable or fitted transformer, optional
            From a table like `X` to the space that was clustered.
        metric : str or callable
            "gower", "euclidean", "manhattan", or any other that scikit-learn's
            ``NearestNeighbors`` takes.
        **options
            As for `ClusterPredictor`.

        Examples
        --------
        >>> import tabsight as ts
        >>> X = {"age": [20, 22, 25, 60, 64, 70], "group": ["a", "a", "a", "b", "b", "b"]}
        >>> ts.ClusterPredictor.from_labels("group", X).predict({"age": [55]}).tolist()
        ['b']
        """
        transform = getattr(transform, "transform", transform)
        if transform is not None and not callable(transform):
            raise TypeError(_options.invalid("transform", transform, "a function or transformer"))
        if metric == "precomputed":
            raise ValueError(_options.invalid("metric", metric, "a distance between rows of X"))
        if not isinstance(metric, str) and not callable(metric):
            raise TypeError(_options.invalid("metric", metric, "a metric's name, or a function"))
        return cls(Space(models.Metric(metric), transform), X, labels, **options)

    @property
    def labels(self) -> NDArray[Any]:
        """The clustering's label of each row: as given, or else as the model assigns it."""
        return self.assigned if self._given is None else self._given[0].labels()[self._given[1]]

    @property
    def assigned(self) -> NDArray[Any]:
        """The label that each unchanged row is assigned, which explanations compare with."""
        return self._bound.codebook.labels()[self._bound.codes]

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the cluster of each row of `X`, whose columns are matched by name."""
        answer = self._bound.predict(self._data.matching(X))
        if not self.soft:
            return answer
        return self._bound.codebook.labels()[_core.largest_memberships(answer)]

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return a soft model's memberships for `X`, of shape (n_rows, n_clusters)."""
        if not self.soft:
            raise ValueError("only a soft model has memberships; pass soft=True or a fuzziness")
        return self._bound.predict(self._data.matching(X))

    def __repr__(self) -> str:
        n_clusters = len(set(self.assigned.tolist()) - {self._settings.noise})
        heading = (
            f"ClusterPredictor: {n_clusters:,} {'soft' if self.soft else 'hard'} clusters in "
            f"{self._data.n_rows:,} rows of {len(self._data.names):,} columns, "
            f"fidelity {self.fidelity:.3f}"
        )
        return "\n".join([heading, *note_lines(self.notes)])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_bound"}

    @cached_property
    def _bound(self) -> Bound:
        """Made again after unpickling."""
        return self._assigner.bind(self._data, self._settings, Runtime(self._settings.n_jobs))

    def _baseline(self) -> tuple[Codebook, Assignment]:
        """Return the unchanged rows' clusters, and a codebook that one call may add labels to."""
        codebook = Codebook(self._bound.codebook.codes)
        if not self.soft and self._settings.noise is not None:
            codebook.codes.setdefault(self._settings.noise, len(codebook.codes))
        return codebook, codebook.assignment(self._bound.codes, self._settings.noise)

    def _function_of(self, model: Any, predict: Any) -> Assigner | None:
        """How the model assigns rows, if it can."""
        if predict is not None:
            if not callable(predict):
                raise TypeError(_options.invalid("predict", predict, "a function of a table"))
            return Function(predict)
        if isinstance(model, type):
            raise TypeError(f"model is the class {model.__name__}; pass a fitted instance")
        if hasattr(model, "predict_proba") and not hasattr(model, "predict"):
            self._settings.soft = True
        method = "predict_proba" if self._settings.soft else "predict"
        if hasattr(model, method):
            return Function(getattr(model, method), model)
        if callable(model):
            return Function(model)
        if isinstance(model, GivenCentres):
            return model
        if self._settings.soft:
            raise ValueError("soft=True needs a model with predict_proba, or a `predict` function")
        return None

    @staticmethod
    def _labels_of(model: Any, X: Any, *, required: bool) -> Any:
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

    def _read(
        self,
        X: Any,
        header: Source,
        labels: Any,
        exclude: list[Hashable],
        sample_rows: int,
        runtime: Runtime,
    ) -> None:
        """Set the table, the given labels, and each row's position in `X` unless all are kept."""
        sample_rows = _options.integer("sample_rows", sample_rows)
        self._rows: NDArray[np.int64] | None = None
        if is_lazy(X):
            check_named(header, labels=labels)
            seed = self._settings.seed
            sample = collect_sample(
                X, labels, size=sample_rows, seed=seed, exclude=exclude, runtime=runtime
            )
            X, exclude, self._rows = sample.frame, [], sample.rows
            self.notes += sample.notes
        data = Data(X)
        is_name = data.source.is_name(labels)
        data.source.positions(self._settings.categorical)
        dropped = data.source.positions([*exclude, *([labels] if is_name else [])])
        self._data = data.select(data.source.others(dropped))
        self._settings.categorical = [
            c for c in self._settings.categorical if c in self._data.source
        ]
        self._given: tuple[Codebook, Codes] | None = None
        if is_name:
            self._given = encode_given(data.source.read(dropped[-1:], dropped[-1:]))
        elif labels is not None:
            vector = open_table(labels, vector_name="labels")
            check_paired(data.source, vector, "labels")
            self._given = encode_given(read_vector(vector, "labels", categorical=True))
        if self._given is not None and MISSING in self._given[1]:
            kept = np.flatnonzero(self._given[1] != MISSING)
            if not len(kept):
                raise ValueError("no rows are left: the label is missing in all of them")
            left_out = counted(data.n_rows - len(kept), "row")
            self.notes.append(f"Left out {left_out} where the label is missing.")
            self._data = self._data.keeping(kept)
            self._given = self._given[0], self._given[1][kept]
            self._rows = kept if self._rows is None else self._rows[kept]

    def _keep_fitted_columns(self, model: Any) -> None:
        """Give a model that knows its columns by name those, in its own order."""
        source, fitted = self._data.source, models.columns_of(model)
        if not (fitted and source.has_names and all(name in source for name in fitted)):
            return
        if n_others := len(source.labels) - len(fitted):
            left_out = counted(n_others, "column")
            self.notes.append(f"Left out {left_out} that the model was not fitted to.")
        self._data = self._data.select(source.positions(fitted))
        self._settings.categorical = [c for c in self._settings.categorical if c in fitted]

    def _stand_in(self, model: Any) -> Assigner:
        assert self._given is not None
        codebook, codes = self._given
        given = codebook.assignment(codes, self._settings.noise)
        return Neighbours(codebook, given, space_of(model, self._data, self.notes))

    def _measure_fidelity(self) -> float:
        if self._given is None:
            return 1.0
        codebook, codes = self._given
        same = np.array([self._bound.codebook.codes.get(label, -1) for label in codebook.codes])
        n_right = int(np.count_nonzero(same[codes] == self._bound.codes))
        who = "nearest-neighbour stand-in" if isinstance(self._assigner, Neighbours) else "model"
        if n_right < len(codes):
            share = min(n_right / len(codes), 0.999)
            self.notes.append(
                f"The {who} reproduces {n_right:,} of the {len(codes):,} given labels (fidelity "
                f"{share:.3f}); results describe its assignment."
            )
        return n_right / len(codes)


def _inputs_of(model: Any, header: Source, label_column: Hashable | None) -> set[Hashable]:
    """The columns that the model may need, as far as it says."""
    names = set(header.labels) - {label_column}
    if isinstance(model, Space):
        return set() if model.transform is None else names
    if header.has_names and (fitted := models.columns_of(model)):
        return set(fitted)
    is_centres = isinstance(model, GivenCentres)
    width = (
        len(open_table(model.centers).labels)
        if is_centres
        else getattr(model, "n_features_in_", None)
    )
    return names if width in (None, len(names)) else set()


def as_predictor(model: Any, X: Any, own: dict[str, Any], **shared: Any) -> ClusterPredictor:
    """Return `model` if it is a predictor, or else bind it to `X` with all the options."""
    if not isinstance(model, ClusterPredictor):
        if X is None:
            raise TypeError("give a ClusterPredictor, or a fitted model and its table X")
        return ClusterPredictor(model, X, **own, **shared)
    if X is not None:
        raise TypeError("a ClusterPredictor has its table already; give options by keyword")
    if own:
        raise TypeError(
            f"got an unexpected keyword argument {next(iter(own))!r}; a ClusterPredictor takes its "
            "own options when it is made"
        )
    return model
