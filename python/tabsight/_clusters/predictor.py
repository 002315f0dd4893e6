"""`ClusterPredictor`: any clustering, bound to a table, as something that assigns changed rows."""

from __future__ import annotations

import html
from collections.abc import Callable, Hashable, Mapping
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from tabsight import _core, _options
from tabsight._clusters import choice, models
from tabsight._clusters.assigners import Bound, Function, GivenCentres, Settings
from tabsight._clusters.explained import Reading, read_explained
from tabsight._clusters.labels import checked_noise
from tabsight._clusters.libraries import Data
from tabsight._clusters.naming import Naming
from tabsight._clusters.rowwise import Counterfactual, Inspector, is_table
from tabsight._clusters.stand_in import Space, StandIn, space_of
from tabsight._note import Note
from tabsight._result import note_lines
from tabsight._runtime import Progress, Runtime
from tabsight._table import SAMPLE_ROWS

_STAND_INS = {
    "centres": "nearest centre",
    "weighted_centres": "nearest centre, with a weight for each column",
    "softmax": "softmax regression",
    "nearest_row": "nearest row",
}


class ClusterPredictor:
    """A fitted clustering and the table to explain it on. It is never refitted.

    K-means, Gaussian mixtures, k-modes and k-prototypes run natively, also behind scikit-learn's
    scalers, imputers, encoders, ``ColumnTransformer`` and PCA. Any other model is called in
    batches, and gets every column in the library and types of `X`. A model that cannot assign new
    rows, such as DBSCAN, gets a stand-in: the nearest row in the model's own space and metric.

    Parameters
    ----------
    model : object
        A fitted clusterer, a pipeline that ends in one, or a function like `predict`.
    X : table of shape (n_rows, n_columns)
        The model's input. For a model with a stand-in, the rows that it was fitted to.
    labels : vector, column name or memberships, optional
        The clustering's own labels, to measure `fidelity` against. A model that cannot assign
        rows supplies its ``labels_``.
    predict : callable, optional
        From a table like `X` to labels, or to memberships when `soft`. It replaces the model's.
    soft : bool
        Use memberships (``predict_proba``) instead of labels. A model that has only
        ``predict_proba`` is always soft.
    names : mapping, optional
        A name for some or all of the labels, which `labels`, every result and every plot then use.
    noise : label or None
        The label of rows that are in no cluster.
    batch_size : int or "auto"
        The most rows in one call of the model; "auto" is about four million cells of a frame, or
        one million of an array.
    categorical : list of str
        Columns of codes, which get their levels as a grid.
    exclude : list of str
        Columns not to explain. The model still gets them, unless it was fitted without them.
    groups : column name or vector, optional
        Rows that belong together. A stand-in's fidelity is measured on whole held-out groups.
    wild_values : {"auto", "keep"}
        Whether a stand-in for plain labels takes a code such as -999 for missing.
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
        The share of `labels` that `assigned` reproduces; for a stand-in, on held-out rows.
    stand_in : {"centres", "weighted_centres", "softmax", "nearest_row"} or None
        The kind of the stand-in, if there is one.
    noise : label or None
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
        names: Mapping[Any, str] | None = None,
        noise: Hashable = -1,
        batch_size: int | Literal["auto"] = "auto",
        categorical: Any = (),
        exclude: Any = (),
        groups: Any = None,
        wild_values: str = "auto",
        sample_rows: int = SAMPLE_ROWS,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        runtime, seed = Runtime(n_jobs, progress), _options.seed(random_state)
        is_auto = isinstance(batch_size, str) and batch_size == "auto"
        size = None if is_auto else _options.integer("batch_size", batch_size, other='or "auto"')
        _options.choice("wild_values", wild_values, ("auto", "keep"))
        self.noise = checked_noise(noise)
        self.soft = choice.is_soft(model, predict, _options.flag("soft", soft))
        own = choice.own_assigner(model, predict, self.soft)
        if labels is None and (own is None or predict is not None):
            labels = choice.own_labels(model, X, required=own is None)

        reading = Reading(
            labels=labels,
            groups=groups,
            noise=self.noise,
            categorical=_options.names(categorical),
            exclude=_options.names(exclude),
            sample_rows=_options.integer("sample_rows", sample_rows),
            seed=seed,
        )
        self._input = read = read_explained(X, choice.inputs_of(model), reading, runtime)
        self._data = read.data
        self._settings = Settings(self.soft, self.noise, size, read.categorical, seed, n_jobs)

        if own is None:
            assert read.given is not None
            own = StandIn(read.given, space_of(model, read.data), read.groups, wild_values)
        self._assigner = own
        self._bound = bound = own.bind(read.data, self._settings, runtime)
        known = bound.codebook.codes | ({} if read.given is None else read.given.codebook.codes)
        self._naming = Naming.checked(names, known, self.noise)
        self.stand_in = bound.stand_in
        self.fidelity = self._agreement() if bound.fidelity is None else bound.fidelity
        self.notes: list[Note] = read.notes + bound.notes + self._fidelity_note()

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
        metric: str | Callable[..., float] = "auto",
        **options: Any,
    ) -> Self:
        """Explain plain labels through the stand-in that best reproduces held-out ones.

        Parameters
        ----------
        labels : vector, column name or memberships of shape (n_rows, n_clusters)
            Rows without a label are left out.
        X : table of shape (n_rows, n_columns)
        transform : callable or fitted transformer, optional
            From a table like `X` to the space that was clustered.
        metric : str or callable
            "auto" tries the nearest centre, a softmax regression and the nearest row. Any other
            takes the nearest row by that distance: "gower", "euclidean", "manhattan", or another
            that scikit-learn's ``NearestNeighbors`` takes.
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
    def table(self) -> Any:
        """The rows that are explained, with the columns that the model gets."""
        return self._data.table

    @property
    def rows(self) -> NDArray[np.int64]:
        """The position in ``X`` of each row of `table`."""
        return self._input.positions(np.arange(self._data.n_rows))

    @property
    def labels(self) -> NDArray[Any]:
        """The clustering's label of each row: as given, or else as the model assigns it."""
        if (given := self._input.given) is None:
            return self.assigned
        return self._naming.of_all(given.codebook.labels())[given.codes]

    @property
    def assigned(self) -> NDArray[Any]:
        """The label that each unchanged row is assigned, which explanations compare with."""
        return self._naming.of_all(self._bound.codebook.labels())[self._bound.codes]

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the cluster of each row of `X`, whose columns are matched by name."""
        answer = self._bound.predict(self._data.matching(X))
        if self.soft:
            answer = self._bound.codebook.labels()[_core.largest_memberships(answer)]
        return self._naming.of_all(answer)

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return a soft model's memberships for `X`, of shape (n_rows, n_clusters)."""
        if not self.soft:
            raise ValueError("only a soft model has memberships; pass soft=True or a fuzziness")
        return self._bound.predict(self._data.matching(X))

    def explain(self, rows: Any = None) -> Any:
        """Say why rows are in their clusters: what each column adds to the lead over the runner-up.

        A row's contributions are Shapley values, and sum to its margin. They are exact on a native
        path, where the margin is in the model's own cost, such as squared distance. For any other
        model they are sampled, and the margin is in membership, which for a hard model is 1.

        Parameters
        ----------
        rows : int, list of int or table, optional
            Positions in ``X``, or new rows. The default is every row that is explained.

        Returns
        -------
        dataframe
            row, cluster, runner_up, margin, feature and contribution; each row's largest first.

        Examples
        --------
        >>> import tabsight as ts
        >>> X = {"spend": [1, 3, 7, 9], "visits": [4, 6, 4, 6]}
        >>> ts.ClusterPredictor.from_centers([[2, 5], [8, 5]], X).explain(0).rows()
        [(0, 0, 1, 48.0, 'spend', 48.0), (0, 0, 1, 48.0, 'visits', 0.0)]
        """
        inspector, places, positions = self._locate(rows, "rows")
        return inspector.explain(places, positions, Runtime(self._settings.n_jobs))

    def counterfactual(self, row: Any, to: Hashable = None, features: Any = None) -> Counterfactual:
        """Find the smallest change that moves a row: in the fewest columns, by the least steps.

        Each new value is one that its column holds in another row. It says what the model would
        do, not what would happen to a customer who changed so.

        Parameters
        ----------
        row : int or table of one row
            A position in ``X``, or a new row.
        to : label or name, optional
            The cluster to reach. By default any other will do.
        features : list of str, optional
            The columns that may change. The default is all that are explained.

        Returns
        -------
        Counterfactual

        Raises
        ------
        UnsuitableError
            If no change in these columns was found that moves the row there.

        Examples
        --------
        >>> import tabsight as ts
        >>> X = {"spend": [1, 3, 7, 9], "visits": [4, 6, 4, 6]}
        >>> ts.ClusterPredictor.from_centers([[2, 5], [8, 5]], X).counterfactual(0).changes
        {'spend': 7}
        """
        source = self._data.source
        if features is None:
            columns = source.others(source.positions(self._input.unexplained))
        else:
            columns = source.positions(_options.names(features))
        inspector, places, positions = self._locate(row, "row")
        if len(places) != 1:
            raise ValueError(f"a counterfactual is for one row, not {len(places):,}")
        runtime = Runtime(self._settings.n_jobs)
        found = inspector.counterfactual(int(places[0]), int(positions[0]), to, columns, runtime)
        found.notes += self._fidelity_note()
        return found

    def __repr__(self) -> str:
        n_clusters = len(set(self.assigned.tolist()) - {self.noise})
        heading = (
            f"ClusterPredictor: {n_clusters:,} {'soft' if self.soft else 'hard'} clusters in "
            f"{self._data.n_rows:,} rows of {len(self._data.names):,} columns, "
            f"fidelity {self.fidelity:.3f}"
        )
        return "\n".join([heading, *note_lines(self.notes)])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if name not in ("_bound", "_inspector")
        }

    @cached_property
    def _bound(self) -> Bound:
        """Made again after unpickling."""
        return self._assigner.bind(self._data, self._settings, Runtime(self._settings.n_jobs))

    @cached_property
    def _inspector(self) -> Inspector:
        return Inspector(self._data, self._bound, self._settings, self._naming)

    def _locate(self, rows: Any, option: str) -> tuple[Inspector, NDArray[np.intp], NDArray[Any]]:
        """Return who answers for `rows`, their places in its table, and their positions."""
        if not is_table(rows):
            places = self._input.places(rows, option)
            return self._inspector, places, self._input.positions(places)
        new, assigner = self._data.matching(rows), self._assigner
        if self.stand_in is not None:
            # The new rows have no labels, so the stand-in must not be fitted again.
            assigner = Function(lambda table: self._bound.predict(Data(table, self._data.names)))
        data, positions = self._data.with_rows(new), np.arange(new.n_rows)
        bound = assigner.bind(data, self._settings, Runtime(self._settings.n_jobs))
        return (
            Inspector(data, bound, self._settings, self._naming),
            self._data.n_rows + positions,
            positions,
        )

    def _agreement(self) -> float:
        """The share of the given labels that the model assigns."""
        if (given := self._input.given) is None:
            return 1.0
        same = np.array([self._bound.codebook.codes.get(it, -1) for it in given.codebook.codes])
        return float(np.mean(same[given.codes] == self._bound.codes))

    def _fidelity_note(self) -> list[Note]:
        if self.fidelity == 1 and self.stand_in is None:
            return []
        shown = f"fidelity {self.fidelity if self.fidelity == 1 else min(self.fidelity, 0.999):.3f}"
        if self.stand_in is not None:
            kind = _STAND_INS[self.stand_in]
            text = (
                f"Changed rows are assigned by a stand-in ({kind}), with {shown}: the share of "
                "held-out labels that it reproduces."
            )
            return [Note(text)]
        n_rows = self._data.n_rows
        text = (
            f"The model reproduces {round(self.fidelity * n_rows):,} of the {n_rows:,} given "
            f"labels ({shown}); results describe its assignment."
        )
        return [Note(text)]

    def _noise_note(self, lacks: str) -> list[Note]:
        """The note on the clustering's own noise, which a stand-in may count differently."""
        labels = self._input.given or self._bound
        code = labels.codebook.codes.get(self.noise)
        n_rows = 0 if code is None else int(np.count_nonzero(labels.codes == code))
        return (
            [_core.noise_note(self.noise, n_rows, lacks)]
            if n_rows and self.noise is not None
            else []
        )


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
