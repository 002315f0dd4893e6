"""The recommended rule estimators, whose rules are chosen for what each adds to the others."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from tabsight import _core, _options
from tabsight._note import Note
from tabsight._ranking.leaks import leak_notes
from tabsight._rules.base import RuleEstimator
from tabsight._rules.options import search_options
from tabsight._rules.path import Path
from tabsight._rules.predictors import Classifier, Regressor
from tabsight._rules.rules import Rule
from tabsight._runtime import Progress, Runtime
from tabsight._table import SAMPLE_ROWS, Dataset

_LEADING_RULES = 3
# A ratio of 20.
_SUSPECT_EFFECT = 3.0


class Additive(RuleEstimator):
    """What `RuleClassifier` and `RuleRegressor` share."""

    def __init__(
        self,
        *,
        n_rules: int | Literal["auto"] = "auto",
        max_conditions: int = 2,
        cuts: Mapping[Any, Any] | None = None,
        monotone: Mapping[Any, int] | None = None,
        require: Sequence[Hashable] = (),
        categorical: Sequence[Hashable] = (),
        exclude: Sequence[Hashable] = (),
        wild_values: Literal["auto", "keep"] = "auto",
        sample_rows: int = SAMPLE_ROWS,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        self.n_rules = n_rules
        self.max_conditions = max_conditions
        self.cuts = cuts
        self.monotone = monotone
        self.require = require
        self.categorical = categorical
        self.exclude = exclude
        self.wild_values = wild_values
        self.sample_rows = sample_rows
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.progress = progress

    @property
    def path_(self) -> Any:
        """The held-out score by number of rules: a frame of n_rules, score, low and high.

        The score is the AUC, R², share of deviance explained or concordance of five folds' pooled
        predictions, with a 95% interval. It is measured on first use, at the cost of six fits.
        """
        return self._fitted_path().frame(self._runtime())

    @property
    def stability_(self) -> float:
        """The share of their rules that two of the folds of `path_` have in common, on average."""
        return self._fitted_path().stability(self._runtime())

    def refit(
        self,
        X: Any,
        y: Any,
        *,
        rules: Iterable[Rule | str | int] | None = None,
        sample_weight: Any = None,
        groups: Any = None,
    ) -> Self:
        """Fit new effects to rules that you keep or write, without a search.

        Like `fit`, it changes this estimator and returns it. If it fails, nothing changes.

        Parameters
        ----------
        X, y, sample_weight, groups
            As for `fit`.
        rules : list, optional
            Each is a `Rule`, a position in `rules_`, or a text as a model prints it, such as
            ``"age >= 65 and plan in {basic, trial}"``. By default, the present rules.
        """
        if rules is None:
            check_is_fitted(self)
            rules = self.rules_
        given = [rules] if isinstance(rules, Rule | str | Integral) else rules
        listed = [self._as_argument(rule) for rule in given]
        fresh, runtime = clone(self), self._runtime()
        dataset = fresh._read_training(X, y, sample_weight, groups, self._seed(), runtime)
        fresh._check_target(dataset.targets)
        options = search_options(self.get_params(), dataset)
        fresh._adopt_fitted(_core.refit_rules(dataset, listed, options, runtime), dataset, y)
        self._forget()
        return self._adopt_like(fresh, fresh._model)

    def scorecard(self, max_points: int = 5) -> Self:
        """Return a copy of the model whose rules have whole points.

        It predicts from a row's total, which `points` gives. Printed, it ends with the table from
        the total to the prediction. A rule that is worth less than half a point is dropped.

        Parameters
        ----------
        max_points : int
            The most points that a rule may add or take off.
        """
        check_is_fitted(self)
        model = _core.scorecard(self._model, _options.integer("max_points", max_points))
        card: Self = clone(self)
        return card._adopt_like(self, model)

    def __getstate__(self) -> dict[str, Any]:
        # The path refers to the training rows, which must not travel with a model.
        return {name: it for name, it in super().__getstate__().items() if name != "_path"}

    def _fit_model(self, dataset: Dataset, seed: int, runtime: Runtime) -> _core.RuleModel:
        options = search_options(self.get_params(), dataset)
        model = _core.fit_rules(dataset, options, runtime)
        self._path = Path(model, dataset, options, seed)
        return model

    def _leak_notes(self, dataset: Dataset, runtime: Runtime) -> list[Note]:
        # A ranking takes as long as a fit, so it is made only where one rule or column towers.
        leading = self.rules_.printed[:_LEADING_RULES]
        columns = {it.feature for rule in leading for it in rule.conditions}
        if self._model.task == "regression":
            is_suspect = len(columns) == 1
        else:
            is_suspect = any(np.abs(rule.effect).max() > _SUSPECT_EFFECT for rule in leading)
        return leak_notes(dataset, columns, self.notes_, runtime) if is_suspect else []

    def _forget(self) -> None:
        self.__dict__.pop("_path", None)
        super()._forget()

    def _fitted_path(self) -> Path:
        check_is_fitted(self)
        if "_path" not in vars(self):
            raise AttributeError(
                "held-out scores need the rows of a `fit`, which a model that was loaded, copied, "
                "refitted or made a scorecard does not have; use `validate` on held-out rows"
            )
        return self._path

    def _as_argument(self, rule: object) -> str | tuple[_core.RuleModel, int]:
        if isinstance(rule, str):
            return rule
        if isinstance(rule, Rule):
            is_own = self.__sklearn_is_fitted__() and rule in self.rules_
            return (self._model, self.rules_.index(rule)) if is_own else rule.text
        if isinstance(rule, bool) or not isinstance(rule, Integral):
            expected = "rules, their texts, or positions in `rules_`"
            raise TypeError(_options.invalid("rules", [rule], expected))
        check_is_fitted(self)
        if not -len(self.rules_) <= int(rule) < len(self.rules_):
            expected = f"positions among the {len(self.rules_)} of `rules_`"
            raise ValueError(_options.invalid("rules", [rule], expected))
        return self._model, int(rule) % len(self.rules_)


class RuleRegressor(Regressor, Additive):
    """A few if-then rules whose effects add up to a quantity, a rate or a hazard.

    ``y`` may be a `Rate` or a `Survival`; effects then print as rate or hazard ratios. The
    parameters and attributes are those of `RuleClassifier`, less ``positive``, ``class_weight``,
    ``classes_`` and ``positive_``.

    Examples
    --------
    >>> import numpy as np, tabsight as ts
    >>> X = np.random.default_rng(0).integers(0, 10, (500, 3))
    >>> model = ts.RuleRegressor().fit(X, 5.0 * (X[:, 1] >= 6))
    >>> [(rule.text, round(rule.effect, 6)) for rule in model.rules_]
    [('x1 >= 6', 5.0)]
    """


class RuleClassifier(Classifier, Additive):
    """A few if-then rules whose effects add up to the log-odds of two or more classes.

    Each rule is the one that adds most to those before it, with a fixed preference for simple
    rules and central cuts, so that other samples of the rows give much the same rules.

    Parameters
    ----------
    n_rules : int or "auto"
        The number of rules. "auto" is at most 10, or 3 per class if that is more, and fewer if
        the rest are too weak. The first must be beyond chance; a note names any that are not.
    max_conditions : int
        The most conditions in a rule.
    cuts : mapping, optional
        From a column to the only thresholds that rules may use on it.
    monotone : mapping, optional
        From a column to 1 if the prediction may only rise with it, or -1 if it may only fall. That
        holds at every value of the other columns. It needs two classes, and is about `positive`.
    require : list
        Columns that must be in a rule, even if they add no more than chance.
    positive : class, optional
        Of two classes, the one whose risk is shown; by default the rarer.
    class_weight : mapping, "balanced" or None
        Weights by class, which multiply the rows' own.
    categorical : list
        Columns of codes, to be taken as categories.
    exclude : list
        Columns to leave out.
    wild_values : {"auto", "keep"}
        Whether rows with a code such as 99999 for a quantity's value are left out.
    sample_rows : int
        Rows to sample from a Polars lazy frame or a Dask frame.
    random_state : int, numpy generator or None
        For that sample and the folds of `path_`. The search itself is not random.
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
        The rules, the most important first. Print it to see the whole model.
    intercept_ : float or ndarray of shape (n_classes,)
        The score of a row for which no rule holds.
    mean_ : float or ndarray of shape (n_classes,)
        The mean outcome of all training rows.
    cuts_ : dict
        Each numeric column's candidate thresholds.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the spread of the rules' contributions.
    notes_ : list of Note
        What was left out or sampled, and which rules could be chance.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)

    Examples
    --------
    >>> import tabsight as ts
    >>> crashes = ts.datasets.load_nass_cds().drop("caseid", "injSeverity", "weight")
    >>> model = ts.RuleClassifier(monotone={"ageOFocc": 1}).fit(crashes, "dead")
    >>> model.positive_, len(model.rules_)
    ('dead', 10)
    >>> model.predict_proba(crashes).shape
    (26217, 2)
    """

    def __init__(
        self,
        *,
        n_rules: int | Literal["auto"] = "auto",
        max_conditions: int = 2,
        cuts: Mapping[Any, Any] | None = None,
        monotone: Mapping[Any, int] | None = None,
        require: Sequence[Hashable] = (),
        positive: Any = None,
        class_weight: Mapping[Any, float] | Literal["balanced"] | None = None,
        categorical: Sequence[Hashable] = (),
        exclude: Sequence[Hashable] = (),
        wild_values: Literal["auto", "keep"] = "auto",
        sample_rows: int = SAMPLE_ROWS,
        random_state: Any = 0,
        n_jobs: int | None = None,
        progress: Progress = "auto",
    ) -> None:
        super().__init__(
            n_rules=n_rules,
            max_conditions=max_conditions,
            cuts=cuts,
            monotone=monotone,
            require=require,
            categorical=categorical,
            exclude=exclude,
            wild_values=wild_values,
            sample_rows=sample_rows,
            random_state=random_state,
            n_jobs=n_jobs,
            progress=progress,
        )
        self.positive = positive
        self.class_weight = class_weight


def analyse_rules(
    dataset: Dataset, runtime: Runtime, **parameters: Any
) -> RuleClassifier | RuleRegressor:
    """The second half of ``fit``, for a dataset whose task is known."""
    estimator = RuleClassifier if dataset.task == "classification" else RuleRegressor
    return estimator(**parameters)._fit_dataset(dataset, runtime)
