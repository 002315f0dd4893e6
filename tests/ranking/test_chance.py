"""On noise no p-value may claim anything, and on a signal they must keep their power."""

import numpy as np
import pytest

import tabsight as ts
from tabsight._ranking.related import related_dataset
from tabsight._runtime import Runtime
from tabsight._table import read_dataset

N_ROWS = 600
N_SEEDS = 40
# At a true rate of 5%, more would happen about once in 300 runs.
MOST_CLAIMS = 6


def noise(kind, r):
    X, y, options = r.normal(size=(N_ROWS, 12)), r.random(N_ROWS) < 0.3, {}
    if kind == "class weights":
        y = r.random(N_ROWS) < 0.08
        options["sample_weight"] = np.where(y, 12.0, 1)
    elif kind == "survey weights":
        options["sample_weight"] = np.exp(X[:, 0] + r.normal(size=N_ROWS))
    elif kind == "groups":
        options["groups"] = patient = np.arange(N_ROWS) // 8
        X, y = X[patient] + r.normal(size=X.shape) / 10, y[patient]
    elif kind == "heavy tails":
        X, y = r.standard_cauchy(X.shape), r.standard_t(2, N_ROWS)
    elif kind == "rare class":
        X, y = 1.0 * (X > 2), np.arange(N_ROWS) < 4
    elif kind == "rare class of five":
        y = np.array(list("abcde"))[np.where(np.arange(N_ROWS) < 3, 4, r.integers(4, size=N_ROWS))]
    elif kind == "many levels":
        X = np.minimum(r.zipf(1.3, X.shape), 200)
        options["categorical"] = [f"x{at}" for at in range(12)]
    elif kind == "overdispersed rate":
        y = ts.Rate(r.poisson(np.exp(X[:, 0]) * r.gamma(0.5, 2, N_ROWS)), np.exp(X[:, 0]))
    elif kind == "survival":
        death, end = r.exponential(size=N_ROWS), r.exponential(np.exp(X[:, 0]))
        y = ts.Survival(np.minimum(death, end), death < end)
    return X, y, options


COUNTED = ["plain", "class weights", "survey weights", "groups", "rare class", "many levels"]
KINDS = [*COUNTED, "heavy tails", "rare class of five", "overdispersed rate", "survival"]


def n_claims(kind, claims):
    return sum(claims(*noise(kind, np.random.default_rng(seed))) for seed in range(N_SEEDS))


@pytest.mark.parametrize("kind", KINDS)
def test_gain_claims_nothing(kind):
    def claims(X, y, options):
        ranking = ts.rank_features(X, y, **options)
        return bool(ranking.possible_leaks) or ranking.p_values.min() <= 0.05

    assert n_claims(kind, claims) <= MOST_CLAIMS


@pytest.mark.parametrize("kind", KINDS)
def test_pairs_claim_nothing(kind):
    assert (
        n_claims(kind, lambda X, y, it: ts.rank_pairs(X, y, k=1, **it).p_values[0] <= 0.05)
        <= MOST_CLAIMS
    )


@pytest.mark.parametrize("kind", COUNTED)
def test_the_counting_criteria_claim_nothing(kind):
    def claims(X, y, options):
        return bool(ts.rank_features(X, y, method="cmim", k="auto", **options).features)

    assert n_claims(kind, claims) <= MOST_CLAIMS


@pytest.mark.parametrize("kind", ["survey weights", "groups", "many levels"])
def test_no_columns_are_related(kind):
    def claims(X, _, options):
        return bool(related_dataset(read_dataset(X, None, **options), Runtime()).pairs)

    assert n_claims(kind, claims) <= MOST_CLAIMS


@pytest.mark.parametrize("method", ["gain", "cmim"])
def test_weights_and_groups_leave_power(method):
    r = np.random.default_rng(0)
    y, patient = np.repeat([1, 0], 400), np.arange(800) // 4
    X = r.normal(size=(200, 10))[patient] + r.normal(size=(800, 10)) / 3
    X[:, 3] += 1.3 * y
    for options in ({"sample_weight": np.where(y, 1.0, 80)}, {}):
        found = ts.rank_features(X, y, method=method, k="auto", groups=patient, **options)
        assert found.features == ["x3"]


@pytest.mark.parametrize("method", ["gain", "cmim"])
def test_a_match_with_two_rare_rows_is_no_leak(method):
    X = 1.0 * (np.random.default_rng(0).random((100, 3000)) < 0.03)
    y = np.arange(100) < 2
    X[:, 5] = y
    assert ts.rank_features(X, y, method=method, k=1).possible_leaks == []


def test_columns_that_are_only_missing_together_are_not_related():
    r = np.random.default_rng(0)
    a, blur, p, q = r.normal(size=(4, 3000))
    asked = np.where(r.random(3000) < 0.1, 1, np.nan)
    X = {"p": p * asked, "q": q * asked, "a": a, "twin": a + blur}
    found = related_dataset(read_dataset(X, None), Runtime())
    assert [pair[:2] for pair in found.pairs] == [("a", "twin")]
