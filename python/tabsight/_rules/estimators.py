"""The two SIRUS estimators and their parameters."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Literal, Self

from tabsight import _core
from tabsight._rules.base import RuleEstimator
from tabsight._rules.options import crate_options
from tabsight._rules.predictors import Classifier, Regressor
from tabsight._runtime import Progress, Runtime
from tabsight._table import SAMPLE_ROWS, Dataset, read_vector


class Sirus(RuleEstimator):
    """What the classifier and the regressor share."""

    def __init__(
        self,
        *,
        n_rules: int | Literal["auto"] = "auto",
        p0: float | None = None,
        max_rules: int = 25,
        q: int = 10,
        discrete_limit: int = 10,
        n_trees: int | None = None,
        n_trees_step: int = 1000,
        alpha: float = 0.05,
        mtry: int | None = None,
        max_depth: int = 2,
        replace: bool = True,
        sample_fraction: float | None = None,
        cuts: Mapping[Any, Any] | None = None,
        wild_values: Literal["auto", "keep"] = "auto",
        categorical: Sequence[Hashable] = (),
        exclude: Sequence[Hashable] = (),
        sample_rows: int = SAMPLE_ROWS,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        self.n_rules = n_rules
        self.p0 = p0
        self.max_rules = max_rules
        self.q = q
        self.discrete_limit = discrete_limit
        self.n_trees = n_trees
        self.n_trees_step = n_trees_step
        self.alpha = alpha
        self.mtry = mtry
        self.max_depth = max_depth
        self.replace = replace
        self.sample_fraction = sample_fraction
        self.cuts = cuts
        self.wild_values = wild_values
        self.categorical = categorical
        self.exclude = exclude
        self.sample_rows = sample_rows
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    def _fit_model(self, dataset: Dataset, seed: int, runtime: Runtime) -> _core.RuleModel:
        return _core.fit_sirus(dataset, crate_options(self.get_params(), dataset, seed), runtime)


class SirusRegressor(Regressor, Sirus):
    """A few stable if-then rules that predict a quantity.

    The rules are the paths that a forest of shallow trees takes most often (SIRUS: Bénard, Biau,
    Da Veiga and Scornet, 2021). A ridge fit gives each a non-negative weight.

    The parameters and attributes are those of `SirusClassifier`, less ``aggregation``,
    ``positive``, ``class_weight``, ``classes_`` and ``positive_``.

    Examples
    --------
    >>> import numpy as np, tabsight as ts
    >>> X = np.random.default_rng(0).integers(0, 10, (500, 3))
    >>> model = ts.SirusRegressor(n_rules=1, mtry=3).fit(X, 5.0 * (X[:, 1] >= 4))
    >>> print(model.rules_[0])
    if x1 < 4 then 0 else 5
    """


class SirusClassifier(Classifier, Sirus):
    """A few stable if-then rules that predict two or more classes.

    The rules are the paths that a forest of shallow trees takes most often (SIRUS: Bénard, Biau,
    Da Veiga and Scornet, 2021).

    Parameters
    ----------
    aggregation : {"weighted", "average"}
        "weighted" fits a logistic or softmax model with a non-negative weight per rule, and gives
        probabilities. "average" is the paper's plain mean of the rules' outputs, which ranks rows
        well but stays close to the overall class shares.
    positive : class, optional
        Of two classes, the one that rules, reasons and exports are about; by default the second.
    class_weight : mapping, "balanced" or None
        Weights by class, which multiply the rows' own.
    n_rules : int or "auto"
        The number of rules. "auto" is 10, or 3 per class if that is more.
    p0 : float, optional
        In place of `n_rules`, keep the rules that occur in more than this share of the trees.
        `sirus_cv` chooses it.
    max_rules : int
        The most rules that `p0` keeps, counting those that then get weight 0.
    q : int
        A numeric column is cut at its inner `q`-quantiles.
    discrete_limit : int
        A numeric column with no more values than this is cut at each. A categorical column with
        more levels, and few rows for each, is used only if they differ beyond chance.
    n_trees : int, optional
        The number of trees. By default they are grown until the rules are stable.
    n_trees_step : int
        Trees grown between two tests of that stability.
    alpha : float
        Growing stops once two forests would share ``1 - alpha`` of their rules.
    mtry : int, optional
        Columns tried at each node; by default a third of them, or two of a narrow table.
    max_depth : int
        The most conditions in a rule.
    replace : bool
        Whether trees draw their rows with replacement.
    sample_fraction : float, optional
        Draws per tree, as a share of the rows; by default 1 with replacement and 0.632 without.
    cuts : mapping, optional
        From a column to its thresholds, which replace the quantiles.
    wild_values : {"auto", "keep"}
        Whether a regression leaves out, or keeps, rows whose target is a code such as 9999.
    categorical : list
        Columns of codes, to be taken as categories.
    exclude : list
        Columns to leave out.
    sample_rows : int
        Rows to sample from a Polars lazy frame or a Dask frame.
    random_state : int, numpy generator or None
    n_jobs : int, optional
        Threads; by default every core. The result does not depend on it.
    progress : bool or "auto"
        Whether a call that has run for a second shows a bar.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    positive_ : class or None
        With two classes, the one that the rules and the exports are about.
    rules_ : Rules
        The rules. Print it to see the whole model.
    intercept_ : float or ndarray of shape (n_classes,)
        The score of a row for which none of `rules_` holds.
    mean_ : float or ndarray of shape (n_classes,)
        The mean outcome of all training rows.
    penalty_ : float or None
        The penalty on the weights.
    cuts_ : dict
        Each numeric column's candidate thresholds.
    n_trees_ : int
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the spread of the rules' contributions.
    notes_ : list of Note
        What was left out or sampled.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import tabsight as ts
    >>> crashes = ts.datasets.load_nass_cds().drop("caseid", "injSeverity", "weight")
    >>> model = ts.SirusClassifier().fit(crashes, "dead")
    >>> print(model.rules_[0])
    if seatbelt is none then 0.08896 else 0.02692
    >>> model.predict_proba(crashes).shape
    (26217, 2)
    """

    def __init__(
        self,
        *,
        n_rules: int | Literal["auto"] = "auto",
        p0: float | None = None,
        max_rules: int = 25,
        q: int = 10,
        discrete_limit: int = 10,
        n_trees: int | None = None,
        n_trees_step: int = 1000,
        alpha: float = 0.05,
        mtry: int | None = None,
        max_depth: int = 2,
        replace: bool = True,
        sample_fraction: float | None = None,
        cuts: Mapping[Any, Any] | None = None,
        aggregation: Literal["weighted", "average"] = "weighted",
        positive: Any = None,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        wild_values: Literal["auto", "keep"] = "auto",
        categorical: Sequence[Hashable] = (),
        exclude: Sequence[Hashable] = (),
        sample_rows: int = SAMPLE_ROWS,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        super().__init__(
            n_rules=n_rules,
            p0=p0,
            max_rules=max_rules,
            q=q,
            discrete_limit=discrete_limit,
            n_trees=n_trees,
            n_trees_step=n_trees_step,
            alpha=alpha,
            mtry=mtry,
            max_depth=max_depth,
            replace=replace,
            sample_fraction=sample_fraction,
            cuts=cuts,
            wild_values=wild_values,
            categorical=categorical,
            exclude=exclude,
            sample_rows=sample_rows,
            random_state=random_state,
            n_jobs=n_jobs,
            progress=progress,
        )
        self.aggregation = aggregation
        self.positive = positive
        self.class_weight = class_weight

    def _adopt_fitted(self, model: _core.RuleModel, dataset: Dataset, y: Any) -> Self:
        if self.positive is not None:
            for level in (
                read_vector([self.positive], "positive", categorical=True).factors[0].levels
            ):
                model = model.with_positive(level)
        return super()._adopt_fitted(model, dataset, y)
