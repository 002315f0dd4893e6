"""Every public call that reads a table, behind one signature, for the tests of the input policy."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
import pytest
from support import columns_of

import tabsight as ts

N_ROWS = 300
N_FEATURES = 4


@functools.cache
def clean_table(n_rows=N_ROWS):
    """Four features, then a target for each task. `signal` is exact in single precision."""
    rng = np.random.default_rng(0)
    signal, weak, noise = rng.normal(size=(3, n_rows))
    signal = rng.choice(np.arange(2**20), n_rows, replace=False)[np.argsort(np.argsort(signal))]
    signal = signal.astype(float)
    colour = rng.choice(["red", "green", "blue"], n_rows)
    amount = signal / 2**17 + 0.6 * weak + (colour == "red") + 0.3 * rng.normal(size=n_rows)
    label = np.where(amount > np.median(amount), "yes", "no")
    columns = {"signal": signal, "weak": weak, "noise": noise, "colour": colour}
    return pl.DataFrame(columns | {"label": label, "amount": amount})


def features(n_rows=N_ROWS):
    return clean_table(n_rows)[:, :N_FEATURES]


@dataclass
class Outcome:
    """Numbers that should not depend on names or units, and the result that they came from."""

    numbers: np.ndarray
    notes: list
    result: object

    def assert_same(self, other, tolerance=1e-9):
        np.testing.assert_allclose(self.numbers, other.numbers, rtol=tolerance, atol=tolerance)


@dataclass(frozen=True)
class Entry:
    """`call(X, y, **options)` gives an `Outcome`. `target` is the column that suits it as y."""

    name: str
    call: Callable
    target: str | None
    traits: frozenset

    def __call__(self, X, y=None, **options):
        if y is None and self.target is not None:
            y = clean_table(len(X))[self.target].to_numpy()
        return self.call(X, y, **options)

    @functools.cached_property
    def clean(self):
        return self(features())


ENTRIES = []


def entry(*targets, traits=""):
    def register(call):
        for target in targets or [None]:
            name = "-".join([call.__name__, target] if len(targets) > 1 else [call.__name__])
            ENTRIES.append(Entry(name, call, target, frozenset(traits.split())))
        return call

    return register


def each_entry(*, having=None, without=None, target=None):
    """Parametrise a test's `entry` by trait, or by target ("any" is every one that has one)."""
    chosen = [
        it
        for it in ENTRIES
        if (having is None or having in it.traits)
        and it.traits.isdisjoint((without or "").split())
        and (target is None or it.target == target or (target == "any" and it.target))
    ]
    assert chosen
    return pytest.mark.parametrize("entry", chosen, ids=lambda it: it.name)


def floats(frame, *names):
    columns = columns_of(frame)
    return np.array([columns[name] for name in names], dtype=float).ravel()


def ranking_numbers(ranking):
    return np.concatenate([ranking.scores[:N_FEATURES], ranking.relevance[:N_FEATURES]])


@entry("label", "amount", traits="notes weights result")
def rank_features(X, y, **options):
    ranking = ts.rank_features(X, y, **options)
    return Outcome(ranking_numbers(ranking), ranking.notes, ranking)


@entry("label", traits="notes weights result")
def rank_by_counts(X, y, **options):
    return rank_features(X, y, method="cmim", **options)


@entry("label", "amount", traits="notes weights result")
def rank_pairs(X, y, **options):
    found = ts.rank_pairs(X, y, **options)
    return Outcome(np.pad(found.scores, (0, N_FEATURES))[:N_FEATURES], found.notes, found)


@entry("label", traits="notes estimator")
def selector(X, y, **options):
    fitted = ts.MutualInfoSelector(k=N_FEATURES, **options).fit(X, y)
    return Outcome(ranking_numbers(fitted.ranking_), fitted.notes_, fitted)


@entry(traits="weights result")
def discretize(X, _, **options):
    binned = ts.discretize(X, **options)
    codes = list(columns_of(binned.codes).values())[:N_FEATURES]
    return Outcome(np.array(codes, dtype=float), binned.notes, binned)


@entry(traits="weights")
def entropy(X, _, **options):
    return Outcome(np.array([ts.entropy(X, **options)]), [], None)


@entry("label", traits="weights")
def mutual_information(X, y, **options):
    return Outcome(np.array([ts.mutual_information(X, y, bins=3, **options)]), [], None)


@entry(traits="weights")
def mutual_information_matrix(X, _, **options):
    matrix = nw.from_native(ts.mutual_information_matrix(X, **options)).to_numpy()
    return Outcome(matrix[:N_FEATURES, :N_FEATURES], [], None)


@entry("label", "amount", traits="notes result")
def complexity(X, y, **options):
    found = ts.complexity(X, y, **options)
    # Principal components of unscaled columns depend on the units by definition.
    values = [found[name] for name in found.measures if name not in ("D2", "D3")]
    return Outcome(np.array(values), found.notes, found)


@entry("label", "amount", traits="notes result")
def instance_hardness(X, y, **options):
    found = ts.instance_hardness(X, y, **options)
    names = ("kdn", "N2") if found.task == "classification" else ("L1", "S3")
    values = floats(found.to_frame(), *names)
    return Outcome(values[~np.isnan(values)], found.notes, found)


@entry("label", traits="notes weights result")
def difficulty(X, y, **options):
    found = ts.difficulty(X, y, **options)
    return Outcome(floats(found.to_frame(), "score", "low"), found.notes, found)


@entry("amount", traits="notes weights result")
def suspect_rows(X, y, **options):
    found = ts.suspect_rows(X, y, **options)
    scores = floats(found.to_frame(), "score")
    # A row that the policy set aside has no score, or else the score 1.
    return Outcome(scores[scores < 1], found.notes, found)


def fit_rules(estimator, X, y, sample_weight=None, groups=None, **options):
    model = estimator(**options).fit(X, y, sample_weight=sample_weight, groups=groups)
    predictions = getattr(model, "predict_proba", model.predict)(X)
    assert np.isfinite(predictions).all()
    numbers = [
        np.hstack([it.frequency or 0, it.then, it.otherwise, it.effect, it.support])
        for it in model.rules_
    ]
    return Outcome(np.array(numbers), model.notes_, model)


@entry("label", traits="notes weights estimator")
def rule_classifier(X, y, **options):
    return fit_rules(ts.RuleClassifier, X, y, **options)


@entry("amount", traits="notes weights estimator")
def rule_regressor(X, y, **options):
    return fit_rules(ts.RuleRegressor, X, y, **options)


@entry("label", traits="notes weights estimator")
def sirus_classifier(X, y, **options):
    return fit_rules(ts.SirusClassifier, X, y, n_trees=200, **options)


@entry("amount", traits="notes weights estimator")
def sirus_regressor(X, y, **options):
    return fit_rules(ts.SirusRegressor, X, y, n_trees=200, **options)


@entry("label", "amount", traits="notes weights result")
def sirus_cv(X, y, **options):
    cv = ts.sirus_cv(X, y, n_folds=3, n_repeats=2, n_trees=100, max_rules=6, **options)
    return Outcome(floats(cv.to_frame(), "n_rules", "stability", "error"), cv.notes, cv)


@entry("label", traits="notes weights result")
def profile_clusters(X, y, **options):
    profile = ts.profile_clusters(X, y, noise=None, **options)
    effects = np.sort(np.abs(floats(profile.to_frame(), "effect")))[::-1]
    return Outcome(effects[:N_FEATURES], profile.notes, profile)


@entry("label", traits="notes weights result")
def describe_clusters(X, y, **options):
    rules = ts.describe_clusters(X, y, noise=None, **options)
    return Outcome(floats(rules.to_frame(), "precision", "recall"), rules.notes, rules)


@entry("label", traits="notes result stand-in")
def smart(X, y, n_jobs=None, **options):
    predictor = ts.ClusterPredictor.from_labels(y, X, noise=None, n_jobs=n_jobs, **options)
    found = ts.smart(predictor, n_jobs=n_jobs)
    importance = np.pad(found.importance, (0, N_FEATURES))[:N_FEATURES]
    return Outcome(importance, found.notes, found)


@entry("label", traits="notes result stand-in")
def idea(X, y, n_jobs=None, **options):
    predictor = ts.ClusterPredictor.from_labels(y, X, noise=None, n_jobs=n_jobs, **options)
    first = nw.from_native(X).columns[0] if not isinstance(X, np.ndarray) else "x0"
    found = ts.idea(predictor, first, grid_size=5, n_jobs=n_jobs)
    return Outcome(floats(found.to_frame(), "share"), found.notes, found)


@entry("label", traits="notes weights")
def report(X, y, **options):
    found = ts.report(X, y, **options)
    errors = [] if found.held_out is None else [found.held_out.error]
    assert found.findings
    return Outcome(np.array([*ranking_numbers(found.ranking), *errors]), found.notes, found)
