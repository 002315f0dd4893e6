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
    return pl.DataFrame(result.to_frame()).filter(cluster=cluster).row(0, named=True)


def read_rule(X, rule):
    """The rows that a person would select by reading the rule."""
    selected = np.ones(len(X), bool)
    rule = re.sub(
        r"\(([^()]+) <= ([^()]+) (< [^()]+) or missing\)",
        r"(\2 >= \1 or missing) and (\2 \3 or missing)",
        rule,
    )
    rule = re.sub(r"^(\S+) <= (.+) (< \S+)( or missing)?$", r"\2 >= \1\4 and \2 \3\4", rule)
    for text in rule.split(" and "):
        operators = "<|>=|not in|in|is missing|is not missing|is not|is"
        pattern = rf"\(?(not )?(.+?)(?: ({operators})(?: (.*?))??)?(,? or missing)?\)?"
        negation, name, op, value, or_missing = re.fullmatch(pattern, text).groups()
        column = X[name].fill_nan(None) if X[name].dtype.is_float() else X[name]
        if op is None:
            passes = column.cast(pl.Boolean) != bool(negation)
        elif op.endswith("missing"):
            passes = column.is_null() == (op == "is missing")
        elif op not in ("<", ">="):
            passes = column.cast(pl.String).is_in(value.strip("{}").split(", ")) != ("not" in op)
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
        "41 <= a < 47": a.is_between(41, 46),
        "town in {q, t} and a < 60": pl.col("town").is_in(["q", "t"]) & (a < 60),
        "town is q": pl.col("town") == "q",
        "town is not q": pl.col("town") != "q",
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


@pytest.mark.parametrize("shape", [(60, 1000), (300, 20), (40, 2)])
def test_random_labels_get_no_rule(shape):
    n_claims = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = pl.DataFrame(rng.normal(size=shape)).with_columns(
            town=rng.choice(list("pqrstuv"), shape[0])
        )
        result = ts.describe_clusters(X, rng.choice(3, shape[0], p=[0.6, 0.3, 0.1]))
        n_claims += len(result.to_frame()) > 0
        assert result.notes[-1].kind == "chance"
    assert n_claims <= 1


def test_a_column_of_noise_does_not_join_a_real_rule():
    n_joined = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(200, 30))
        rules = ts.describe_clusters(X, X[:, 0] + rng.normal(size=200) / 2 > 0.5).to_frame()["rule"]
        assert all("x0 " in rule for rule in rules)
        assert len(rules) >= 2
        n_joined += any(" and " in rule for rule in rules)
    assert n_joined <= 1


def test_rules_that_select_the_same_rows_are_listed_once():
    rng = np.random.default_rng(0)
    cm = rng.uniform(0, 20, 500)
    X = {
        f"service{at}": np.where(cm < 5, "no internet", rng.choice(["y", "n"], 500))
        for at in range(12)
    }
    result = ts.describe_clusters(X | {"cm": cm, "inches": cm / 2.54}, cm < 5)
    [found] = result.to_frame().filter(cluster=True).rows(named=True)
    listed = [found["rule"], *found["alternatives"].split("; ")]
    assert sorted(rule.split()[0] for rule in listed) == sorted([*X, "cm", "inches"])
    assert "same rows: inches" in str(result)


def test_rules_read_aloud():
    pd = pytest.importorskip("pandas")
    rng, grades = np.random.default_rng(0), ["low", "fair", "good", "high", "top"]
    at, flag = rng.integers(5, size=600), rng.integers(2, size=600)
    ordered = pd.DataFrame(
        {"grade": pd.Categorical.from_codes(at, grades, ordered=True), "frontal": flag}
    )
    listed = pl.DataFrame(
        {"grade": pl.Series(np.take(grades, at), dtype=pl.Enum(grades)), "frontal": flag}
    )
    for X, members, rule in [
        (ordered, (at >= 2) & (flag == 0), "grade >= good and not frontal"),
        (ordered, (at >= 1) & (at < 3), "fair <= grade < high"),
        (listed, at < 2, "grade < good"),
        (listed, at % 4 == 0, "grade in {low, top}"),
    ]:
        assert best(ts.describe_clusters(X, members), True)["rule"] == rule


def test_no_rule_lists_the_levels_of_a_long_tail():
    rng = np.random.default_rng(0)
    domain = np.where(
        rng.random(600) < 0.7, rng.choice(["mail", "corp"], 600), [f"d{it}" for it in range(600)]
    )
    members = (domain == "corp") | (rng.random(600) < 0.1)
    assert best(ts.describe_clusters({"domain": domain}, members), True)["rule"] == "domain is corp"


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
