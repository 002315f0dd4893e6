"""Profiles: traits, outcomes, names and separation."""

import datetime as dt
import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, load_wine
from sklearn.preprocessing import scale
from support import columns_of

import tabsight as ts


@pytest.fixture(scope="module")
def table(customers):
    rng = np.random.default_rng(2)
    risk = np.array([0.05, 0.2, 0.6])[customers["segment"]]
    return customers.with_columns(
        churn=np.where(rng.random(300) < risk, "yes", "no"),
        age=pl.when(pl.col("age") % 7 > 0).then("age"),
    )


def test_traits_are_the_means_and_shares_of_a_group_by(table):
    found = ts.profile_clusters(table, "segment", y="churn").to_frame()
    assert found.columns == ["cluster", "feature", "level", "inside", "overall", "effect"]
    assert set(found["feature"]) == {"spend", "plan", "city", "age"}
    assert found["effect"].abs().round(9).is_sorted(descending=True)
    for cluster, feature, level, inside, overall, effect in found.rows():
        values = table[feature]
        if level is not None:
            values = values.is_null() if level == "(missing)" else values == level
        assert inside == pytest.approx(values.filter(table["segment"] == cluster).mean())
        assert overall == pytest.approx(values.mean())
        cohens_h = level and 2 * (np.arcsin(inside**0.5) - np.arcsin(overall**0.5))
        assert effect == pytest.approx(cohens_h if level else (inside - overall) / values.std(0))


def test_only_what_is_planted_stands_out(table):
    profile = ts.profile_clusters(table, "segment", y="churn")
    assert profile.traits(0)[0].startswith("plan is basic: 100% (")
    assert profile.traits(2)[0].startswith("spend: 12")
    assert not any(name in str(profile) for name in ("city", "age"))
    first = profile.contrast(2, 1).row(0, named=True)
    assert (first["feature"], round(first["first"]), round(first["second"])) == ("spend", 12, 0)
    assert profile.contrast(1, 2)["effect"][0] == -first["effect"] < -1
    for cluster, row in profile.typical_rows.items():
        assert table["segment"][row] == cluster
        assert abs(table["spend"][row] - 12 * (cluster == 2)) < 2


@pytest.mark.parametrize("kind", ["classes", "quantity", "rate"])
def test_the_outcome_by_cluster(table, kind):
    left = (pl.col("churn") == "yes").cast(float)
    X = table.with_columns(left=left, cost=left * 10 + pl.col("spend"), years=2.0)
    y, expected = {
        "classes": ("churn", left.mean()),
        "quantity": (X["cost"].to_numpy(), pl.mean("cost")),
        "rate": (ts.Rate("left", "years"), left.mean() / 2),
    }[kind]
    profile = ts.profile_clusters(X, "segment", y)
    found, expected = profile.outcome, X.group_by("segment").agg(value=expected).sort("segment")
    assert found["value"].to_list() == pytest.approx(expected["value"].to_list())
    assert ((found["low"] < found["value"]) & (found["value"] < found["high"])).all()
    assert profile.outcome_p_value < 1e-6
    assert "differ beyond chance" in " ".join(str(profile).split())


def test_an_unrelated_outcome_with_gaps(table):
    y = np.where(np.arange(300) < 30, np.nan, np.random.default_rng(0).normal(size=300))
    profile = ts.profile_clusters(table, "segment", y)
    assert (profile.outcome["n_rows"].sum(), sum(profile.sizes.values())) == (270, 300)
    assert "do not differ" in " ".join(str(profile).split())


def test_every_library_and_a_lazy_frame_agree(table, frame):
    expected = ts.profile_clusters(table, "segment", y="churn")
    for X in (frame(table), table.lazy()):
        found = ts.profile_clusters(X, "segment", y="churn", n_jobs=3)
        assert str(pickle.loads(pickle.dumps(found))) == str(expected)
        assert columns_of(found.outcome) == columns_of(expected.outcome)


def test_weights_count_as_repeated_rows(table):
    weights = np.arange(300) % 3 + 1
    weighted = ts.profile_clusters(table, "segment", "churn", sample_weight=weights, exclude="id")
    repeated = ts.profile_clusters(
        table[np.repeat(np.arange(300), weights)], "segment", "churn", exclude="id"
    )
    assert weighted.shares == pytest.approx(repeated.shares)
    assert weighted.outcome["value"].to_list() == pytest.approx(repeated.outcome["value"].to_list())
    assert sorted(weighted.to_frame()["effect"]) == pytest.approx(
        sorted(repeated.to_frame()["effect"])
    )


@pytest.mark.parametrize("are_copies", [False, True])
def test_rows_of_one_customer_are_not_more_evidence(are_copies):
    claims = {"grouped": 0, "naive": 0}
    for seed in range(6):
        rng, customer = np.random.default_rng(seed), np.repeat(np.arange(60), 10)
        X = rng.normal(size=(60, 5))[customer] + (not are_copies) * rng.normal(size=(600, 5)) / 20
        labels = rng.integers(3, size=60)[customer]
        for key, groups in (
            ("grouped", None if are_copies else customer),
            ("naive", np.arange(600)),
        ):
            profile = ts.profile_clusters(X, labels, groups=groups)
            claims[key] += any(map(profile.traits, profile.sizes))
            claims[key] += len(ts.describe_clusters(X, labels, groups=groups).to_frame()) > 0
    assert claims["grouped"] <= 1
    assert claims["naive"] >= 10


def test_a_code_for_unknown_decides_no_mean(table):
    X = table.with_columns(
        pl.when(pl.int_range(300) == 5).then(99_999).otherwise("age").alias("age")
    )
    means = (
        ts.profile_clusters(X, "segment")
        .to_frame()
        .filter(pl.col("level").is_null(), feature="age")
    )
    assert means["inside"].max() < 60
    assert ts.profile_clusters(X, "segment", wild_values="keep").to_frame()["inside"].max() > 500


def test_a_column_of_zeros_and_ones_prints_as_a_share(customers):
    X = customers.select("segment", member=(pl.col("segment") > 0).cast(int))
    assert ts.profile_clusters(X, "segment").traits(0)[0].startswith("member: 0% (")


def test_dates_print_as_dates(customers):
    X = customers.select(
        "segment", joined=dt.date(2020, 1, 1) + pl.duration(days=400 * pl.col("segment"))
    )
    assert ts.profile_clusters(X, "segment").traits(0)[0].startswith("joined: 2020-01-01 (2021-")


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_real_groups_are_clear(load):
    X = load().data
    separation = ts.profile_clusters(
        X, KMeans(3, n_init=5, random_state=0).fit_predict(scale(X))
    ).separation
    assert separation.is_clear
    assert separation.chance < separation.value <= 1


@pytest.mark.parametrize("shape", ["independent", "correlated", "skewed", "mixed"])
def test_slices_of_one_cloud_are_not(shape):
    n_clear = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(300, 4)) + (shape != "independent") * rng.normal(size=(300, 1))
        X = scale(np.exp(X / 2) if shape == "skewed" else X)
        X[:, 0] = X[:, 0] > 0 if shape == "mixed" else X[:, 0]
        labels = KMeans(2 + seed % 4, random_state=0).fit_predict(X)
        profile = ts.profile_clusters(X, labels, categorical=["x0"] * (shape == "mixed"))
        n_clear += profile.separation.is_clear
        assert ("not clearly apart" in profile.verdict) != profile.separation.is_clear
    assert n_clear <= 1


def test_noise_counts_only_towards_the_whole(table):
    profile = ts.profile_clusters(table.with_columns(pl.col("segment") - 1), "segment", "churn")
    assert list(profile.sizes) == profile.outcome["cluster"].to_list() == [0, 1]
    assert sum(profile.shares.values()) == pytest.approx((table["segment"] > 0).mean())


def test_names_carry_through_every_result(customers):
    X, names = customers.drop("id", "segment"), {0: "Basic", 2: "Big spenders"}
    p = ts.ClusterPredictor.from_labels(customers["segment"], X, names=names)
    expected = ["Basic", 1, "Big spenders"]
    assert (
        p.labels.tolist() == p.predict(X).tolist() == [expected[it] for it in customers["segment"]]
    )
    profile = ts.profile_clusters(customers, "segment", y="age", names=names)
    rules = ts.describe_clusters(customers, "segment", names=names)
    importance, curves = ts.smart(p, average=None), ts.idea(p, "spend", by_cluster=True)
    assert list(profile.sizes) == list(rules.sizes) == importance.clusters.tolist() == expected
    assert set(ts.profile_clusters(X, p.labels).sizes) == set(expected)
    frames = [it.to_frame() for it in (profile, rules, importance, curves)]
    for found in (*frames, profile.outcome, curves.local(), p.explain()):
        assert set(found["cluster"]) == {"Basic", "1", "Big spenders"}
    assert profile.traits(2) == profile.traits("Big spenders")
    assert importance.plot(2).get_title("left") == "What Big spenders depends on"
    assert curves.plot("Basic").get_title("left") == "Effect of spend on Basic"
    assert profile.plot().get_xticklabels()[0].get_text().startswith("Basic")
    assert p.counterfactual(profile.typical_rows[1], to="Basic").changes == {"plan": "basic"}


@pytest.mark.parametrize(
    ("names", "error", "message"),
    [
        ({7: "a"}, ValueError, "label 7, but the clusters are 0, 1, 2"),
        ({0: "a", 1: "a"}, ValueError, "two clusters the name 'a'"),
        ({0: "1"}, ValueError, "two clusters the name '1'"),
        (["a", "b", "c"], TypeError, "a mapping"),
    ],
)
def test_bad_names_are_refused(customers, names, error, message):
    with pytest.raises(error, match=message):
        ts.profile_clusters(customers, "segment", names=names)


def test_memberships_serve_as_labels(customers):
    X, memberships = customers.drop("id", "segment"), np.eye(3)[customers["segment"]] * 0.7 + 0.1
    for call in (ts.profile_clusters, ts.describe_clusters):
        assert str(call(X, memberships)) == str(call(X, customers["segment"]))
    assert np.array_equal(
        ts.ClusterPredictor.from_labels(memberships, X).labels, customers["segment"]
    )
    with pytest.raises(ValueError, match="memberships from 0 to 1"):
        ts.profile_clusters(X, memberships * 5)


def test_the_plots_draw_the_profiles_numbers(table):
    profile = ts.profile_clusters(table, "segment", y="churn")
    ax = profile.plot()
    lines = [label.get_text() for label in ax.get_yticklabels()]
    assert lines[0] == "churn is yes"
    spend = profile.to_frame().filter(feature="spend").sort("cluster")["effect"]
    assert ax.collections[0].get_array()[lines.index("spend")].tolist() == [*spend, 0]
    drawn = profile.plot("outcome").collections[1].get_offsets()[:, 0]
    assert drawn.tolist() == profile.outcome["value"].to_list()
    with pytest.raises(ValueError, match="no outcome"):
        ts.profile_clusters(table, "segment").plot("outcome")
