"""The target by band of a column, and over a pair."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from scipy import stats
from support import load_data

import tabsight as ts

rng = np.random.default_rng


def test_shares_have_wilsons_intervals():
    crashes = load_data("nass_cds").select("seatbelt", "ageOFocc", "dead")
    effects = ts.rank_features(crashes, "dead").effects()
    belted = crashes.filter(seatbelt="belted")["dead"] == "dead"
    [row] = effects.filter(band="belted").rows(named=True)
    expected = stats.binomtest(belted.sum(), len(belted)).proportion_ci(method="wilson")
    assert (row["class"], row["rows"]) == ("dead", len(belted))
    assert [row["value"], row["low"], row["high"]] == pytest.approx(
        [belted.mean(), *expected], rel=1e-4
    )
    ages = effects.filter(feature="ageOFocc")
    assert ages["rows"].sum() == len(crashes)
    assert (
        ages["rows"][0]
        == (crashes["ageOFocc"] <= int(ages["band"][0].removeprefix("up to "))).sum()
    )


def test_means_have_students_intervals_which_groups_widen():
    r = rng(0)
    x, y = np.repeat([1.0, 2.0, np.nan], 20), r.normal(50, 10, 60)
    effects = ts.rank_features({"x": x}, y).effects()
    assert effects["band"].to_list() == ["1", "2", "missing"]
    expected = stats.ttest_1samp(y[:20], 0).confidence_interval()
    assert effects.select("low", "high").row(0) == pytest.approx(expected)
    groups = np.arange(60).repeat(5)
    repeated = ts.rank_features({"x": x[groups]}, y[groups], groups=groups).effects()
    assert repeated.select("low", "high").row(0) == pytest.approx(expected)


def test_rates_are_events_per_unit_of_time():
    r = rng(0)
    arm, days, died = np.repeat(["a", "b"], 300), r.integers(1, 900, 600), r.random(600) < 0.3
    durations = pl.Series([dt.timedelta(int(it)) for it in days])
    for y in (ts.Rate(died * 1, days), ts.Survival(days, died), ts.Survival(durations, died)):
        value, low, high = ts.rank_features({"arm": arm}, y).effects()[0, -3:].row(0)
        assert value == pytest.approx(died[:300].sum() / days[:300].sum())
        assert np.log(high / low) == pytest.approx(2 * 1.96 / died[:300].sum() ** 0.5, rel=0.1)


def test_each_class_has_its_share_and_its_line():
    ranking = ts.rank_features(load_data("wine").rename({"hue": "$\\hue$"}), "cultivar")
    totals = ranking.effects().group_by("feature", "band").agg(pl.col("value").sum())
    np.testing.assert_allclose(totals["value"], 1)
    figure = ranking.plot("effects", max_features=None).figure
    figure.canvas.draw()
    assert figure.axes[0].get_title("left") == ranking.features[0]
    assert len(figure.axes[1].get_legend().get_texts()) == 3
    with pytest.raises(ts.UnsuitableError, match='need method="gain"'):
        ts.rank_features(load_data("wine"), "cultivar", method="jmi").effects()


def test_the_interval_of_a_tiny_level_does_not_set_the_axis():
    town = np.repeat(["a", "b", "c", "hamlet"], [200, 200, 200, 2])
    price = np.r_[np.repeat([10, 20, 30], 200) + rng(0).normal(size=600), 10, 30]
    ranking = ts.rank_features({"town": town}, price)
    assert ranking.effects()["high"].max() > 100
    low, high = ranking.plot("effects").get_xlim()
    assert 5 < low < 10
    assert 30 < high < 35


def test_a_pure_pair_leads_and_is_drawn():
    r = rng(0)
    X = r.normal(size=(2000, 150))
    found = ts.rank_pairs(X, (X[:, 10] * X[:, 120] > 0) ^ (r.random(2000) < 0.2), k=3)
    assert found.pairs[0] == ("x10", "x120")
    assert found.scores[0] == pytest.approx(np.log(2) - stats.entropy([0.2, 0.8]), abs=0.03)
    assert found.p_values[0] < 1e-50 < 0.05 < found.p_values[1]
    cells = found.effects().filter(feature_a="x10", feature_b="x120")
    assert cells["rows"].sum() == 2000
    np.testing.assert_allclose(abs(cells["value"] - 0.5), 0.3, atol=0.12)
    ax = found.plot(("x120", "x10"))
    np.testing.assert_array_equal(ax.images[0].get_array().ravel(), cells["value"])
    assert "3 of 11,175 pairs" in str(found)


@pytest.mark.parametrize("kind", ["classes", "quantity", "rate"])
def test_two_strong_columns_are_no_pair(kind):
    r = rng(0)
    X = r.normal(size=(5000, 8))
    X[:, 1] += X[:, 0] / 2
    score = X[:, 0] + X[:, 1]
    y = {
        "classes": score + r.logistic(size=5000) > 1,
        "quantity": score + r.normal(size=5000),
        "rate": ts.Rate(r.poisson(np.exp(score / 3))),
    }[kind]
    assert "No pair tells more" in ts.rank_pairs(X, y).notes[-1]


def test_pairs_of_levels_for_several_classes():
    a, b, c = rng(0).integers(3, size=(3, 900))
    X = {name: np.array(list("pqr"))[it] for name, it in {"a": a, "b": b, "c": c}.items()}
    assert ts.rank_pairs(X, (a + c) % 3, k=1).pairs == [("a", "c")]
    with pytest.raises(ValueError, match="bins=9"):
        ts.rank_pairs(X, a, bins=9)
