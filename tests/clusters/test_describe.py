"""Rules for each cluster."""

import datetime as dt
import itertools
import re

import numpy as np
import polars as pl
import pytest
from support import columns_of, load_data

import tabsight as ts


def best(result, cluster):
    return result.to_frame().filter(cluster=cluster).row(0, named=True)


def read_rule(X, rule):
    """The rows that a person would select by reading the rule."""
    selected = np.ones(len(X), bool)
    for text in rule.split(" and "):
        pattern = r"\(?(.+?) (<|>=|in|is missing|is not missing) ?(.*?)( or missing)?\)?"
        name, op, value, or_missing = re.fullmatch(pattern, text).groups()
        column = X[name].fill_nan(None) if X[name].dtype.is_float() else X[name]
        if op.startswith("is"):
            passes = column.is_null() == (op == "is missing")
        elif op == "in":
            passes = column.cast(pl.String).is_in(value.strip("{}").split(", "))
        else:
            passes = column < float(value) if op == "<" else column >= float(value)
        selected &= passes.fill_null(bool(or_missing)).to_numpy()
    return selected


@pytest.mark.parametrize(("n_rows", "share"), [(2000, 0.04), (60_000, 0.04), (60_000, 0.002)])
def test_a_small_cluster_gets_its_exact_threshold(n_rows, share):
    rng = np.random.default_rng(0)
    spend = rng.exponential(800 / -np.log(share), n_rows)
    X = pl.DataFrame({"age": rng.normal(size=n_rows), "spend": spend, "z": rng.random(n_rows)})
    found = best(ts.describe_clusters(X, np.where(spend > 800, "rich", "other")), "rich")
    assert re.fullmatch(r"spend >= (800|79\d|80\d)(\.\d+)?", found["rule"])
    assert (found["precision"], found["recall"]) == (1, 1)


def test_pairs_intervals_levels_gaps_and_dates():
    rng = np.random.default_rng(0)
    X = pl.DataFrame(
        {
            "a": rng.integers(100, size=3000),
            "b": rng.integers(100, size=3000),
            "town": rng.choice(list("pqrstu"), 3000),
            "gaps": np.where(rng.random(3000) < 0.2, np.nan, rng.integers(50, size=3000)),
            "day": np.datetime64("2020-01-01") + rng.integers(400, size=3000).astype("m8[D]"),
        }
    )
    a, gaps = pl.col("a"), pl.col("gaps")
    cases = {
        "a >= 70 and b < 33": (a >= 70) & (pl.col("b") < 33),
        "a >= 41 and a < 47": a.is_between(41, 46),
        "town in {q, t} and a < 60": pl.col("town").is_in(["q", "t"]) & (a < 60),
        "gaps is missing": gaps.is_nan(),
        "gaps is not missing and a < 10": gaps.is_not_nan() & (a < 10),
        "gaps < 7 or missing": gaps.is_nan() | (gaps < 7),
        "day >= 2020-11-17": pl.col("day") >= dt.date(2020, 11, 17),
    }
    for rule, members in cases.items():
        found = best(ts.describe_clusters(X, X.select(members).to_series()), True)
        assert set(found["rule"].split(" and ")) == set(rule.split(" and "))
        assert (found["precision"], found["recall"]) == (1, 1)


@pytest.mark.parametrize(
    ("name", "target"), [("iris", -1), ("wine", -1), ("mixed_classes", -1), ("nass_cds", "dvcat")]
)
def test_rules_mean_what_they_print(name, target):
    X = load_data(name)
    if name == "nass_cds":
        X = X.with_columns(pl.when(pl.col("ageOFocc") % 7 > 0).then("weight").alias("weight"))
    target = X.columns[target] if target == -1 else target
    found = ts.describe_clusters(X, target).to_frame()
    for (cluster,), rules in found.group_by("cluster"):
        members = (X[target] == cluster).to_numpy()
        selections = [read_rule(X, rule) for rule in rules["rule"]]
        assert len(set(rules["rule"])) == len(rules) <= 3
        for rows, (precision, recall) in zip(
            selections, rules["precision", "recall"].rows(), strict=True
        ):
            assert precision == pytest.approx(members[rows].mean())
            assert recall == pytest.approx(rows[members].mean())


@pytest.mark.parametrize("seed", range(4))
def test_the_best_rule_is_as_good_as_an_exhaustive_search(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 4)).round(2)
    labels = ((X[:, None] - rng.normal(size=(4, 4))) ** 2).sum(axis=2).argmin(axis=1)
    sides = [np.equal.outer(x[:, None] < np.unique(x), [True, False]).reshape(300, -1) for x in X.T]
    result = ts.describe_clusters(X, labels)
    for cluster in np.unique(labels):
        members = (labels == cluster)[:, None]
        optimum = max(
            (
                2 * ((a & members).T.astype(float) @ b) / (a.T.astype(float) @ b + members.sum())
            ).max()
            for a, b in itertools.combinations_with_replacement(sides, 2)
        )
        found = best(result, cluster)
        assert 2 / (1 / found["precision"] + 1 / found["recall"]) >= optimum - 0.011


def test_noise_with_many_levels_enters_no_rule():
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"x": rng.normal(size=1000), "noise": rng.integers(100, size=1000)})
    labels = X["x"].to_numpy() + rng.normal(size=1000) > 2.3
    rules = ts.describe_clusters(X, labels, categorical=["noise"]).to_frame()["rule"]
    assert len(rules)
    assert not any("noise" in rule for rule in rules)


def test_no_near_duplicates():
    X = load_data("iris")
    result = ts.describe_clusters(X, X.columns[-1], n_rules=6).to_frame()
    for _, rules in result.group_by("cluster"):
        for a, b in itertools.combinations(rules["rule"], 2):
            first, second = read_rule(X, a), read_rule(X, b)
            if any(name in a and name in b for name in X.columns):
                assert (first & second).sum() < 0.8 * (first | second).sum()


def test_libraries_noise_and_notes(customers, frame):
    X = customers.with_columns(pl.col("segment").replace({0: -1}))
    result = ts.describe_clusters(frame(X), "segment", n_jobs=3)
    expected = ts.describe_clusters(X, "segment", n_jobs=1)
    assert columns_of(result.to_frame()) == columns_of(expected.to_frame())
    assert list(result.sizes) == [1, 2]
    assert '"id"' in result.notes[0]
    assert "noise" in result.notes[1]
    assert list(ts.describe_clusters(X, "segment", noise=None).sizes) == [-1, 1, 2]
