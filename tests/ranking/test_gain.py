"""The default method: what each column adds to a model of all earlier picks."""

import math

import numpy as np
import polars as pl
import pytest
from ranking import naive
from support import load_data

import tabsight as ts

rng = np.random.default_rng


def named(X):
    return {f"x{at}": column for at, column in enumerate(X.T)}


@pytest.mark.parametrize("family", ["gaussian", "logistic", "poisson"])
def test_a_naive_twin_gives_the_same_order_and_scores(family):
    r = rng(0)
    # The twin has no pairs, which closer columns would need while others are left out.
    shared = r.normal(size=(4000, 1)) / 2
    columns = named(np.digitize(shared + r.normal(size=(4000, 7)), [-0.7, 0.7]))
    sizes = {"x3": 0.9, "x0": -0.65, "x5": 0.45, "x1": 0.3}
    score = sum(size * np.array([-1, 0.4, 0.6])[columns[name]] for name, size in sizes.items())
    exposure = r.uniform(0.5, 2, 4000)
    y = {
        "gaussian": score + r.normal(size=4000),
        "logistic": 1.0 * (score + r.logistic(size=4000) > 0),
        "poisson": r.poisson(exposure * np.exp(score)),
    }[family]
    offset = np.log(exposure) * (family == "poisson")
    expected = naive.forward_by_gain(columns, y, family, 4, offset)
    target = ts.Rate(y, exposure) if family == "poisson" else y
    found = ts.rank_features(columns, target, k=4, correction=False, categorical=list(columns))
    assert found.features == list(expected)
    np.testing.assert_allclose(found.scores, list(expected.values()), atol=2e-5)


def test_the_gain_of_classes_is_their_mutual_information_and_within_their_entropy():
    r = rng(0)
    x = r.integers(4, size=3000)
    y = np.array(list("pqr"))[(x + r.integers(2, size=3000) * r.integers(3, size=3000)) % 3]
    found = ts.rank_features({"x": x}, y, categorical=["x"], correction=False)
    assert found.scores[0] == pytest.approx(ts.mutual_information(x, y), abs=2e-5)
    wine = ts.rank_features(load_data("wine"), "cultivar")
    assert wine.relevance.max() < wine.scores[:5].sum() <= wine.target_entropy
    np.testing.assert_allclose(wine.explained, wine.scores / wine.target_entropy)


@pytest.mark.parametrize("n_rows", [500, 40_000])
@pytest.mark.parametrize("as_classes", [False, True])
def test_a_sum_adds_nothing_to_its_parts(n_rows, as_classes):
    a, b, c, error = rng(0).normal(size=(4, n_rows))
    y = 3 * a - b + error
    X = {"a": a, "b": b, "sum": a + b, "noise": c}
    found = ts.rank_features(X, y > 0 if as_classes else y, keep=["a", "b"])
    assert (found.selected, found.features[-1], found.scores[-1]) == (["a", "b"], "sum", 0)
    assert list(found.repeats) == ["sum"]
    first, second = found.repeats["sum"]
    assert {first, second} == {"a", "b"}
    assert f"repeats {first} and {second}" in str(found)


def test_ten_weak_effects_are_found_among_500_columns():
    n_found, n_false = 0, 0
    for seed in range(5):
        r = rng(seed)
        X = r.normal(size=(500, 500))
        kept = ts.rank_features(X, X[:, :10].sum(axis=1) + 1.5 * r.normal(size=500) > 0, k="auto")
        n_true = sum(int(name[1:]) < 10 for name in kept.features)
        n_found, n_false = n_found + n_true, n_false + len(kept.features) - n_true
        assert np.all(kept.p_values <= 0.05)
    assert n_found >= 48
    assert n_false <= 1


def test_curves_bumps_gaps_and_ordered_levels_are_found():
    r = rng(0)
    X = named(r.normal(size=(3000, 12)))
    grade, asked = r.integers(20, size=3000), r.random(3000) < 0.7
    y = X["x0"] ** 2 / 3 + 1.0 * (abs(X["x1"] - 0.5) < 0.3) + 0.5 * asked + grade / 60
    X["x2"] = np.where(asked, X["x2"], np.nan)
    pd = pytest.importorskip("pandas")
    X["grade"] = pd.Categorical.from_codes(grade, [f"g{20 - it}" for it in range(20)], ordered=True)
    found = ts.rank_features(pd.DataFrame(X), y + r.normal(size=3000), k="auto")
    assert sorted(found.features) == ["grade", "x0", "x1", "x2"]


def test_a_pure_pair_and_a_column_that_matters_beside_a_pick():
    r = rng(0)
    X = r.normal(size=(2000, 300))
    y = (X[:, 10] * X[:, 20] > 0) ^ (r.random(2000) < 0.2)
    found = ts.rank_features(X, y, k="auto")
    assert found.partners == {"x10": "x20", "x20": "x10"}
    assert sorted(found.features) == ["x10", "x20"]
    assert found.scores.sum() == pytest.approx(0.19, abs=0.04)
    found = ts.rank_features(X, X[:, 0] * (1 + X[:, 7] / 2) + r.normal(size=2000), k="auto")
    assert (found.features, found.partners) == (["x0", "x7"], {"x7": "x0"})


def test_substitutes_are_the_columns_that_could_stand_in():
    a, b, blur, error = rng(0).normal(size=(4, 3000))
    X = {"a": a, "b": b, "near a": a + blur / 5, "far from a": a + 2 * blur, "log b": np.exp(b / 9)}
    found = ts.rank_features(X, 2 * a + b + error, k="auto")
    assert found.features[0] == "a"
    assert {frozenset([pick, *others]) for pick, others in found.substitutes.items()} == {
        frozenset(["a", "near a"]),
        frozenset(["b", "log b"]),
    }


def test_stability_tells_sure_picks_from_shared_and_chance_ones():
    r = rng(0)
    X = named(r.normal(size=(1000, 40)))
    y = X["x0"] + X["x1"] / 2 + r.normal(size=1000)
    X["x1"], X["x2"] = (X["x1"] + r.normal(size=1000) / 20 for _ in range(2))
    found = ts.rank_features(X, y, k=3, n_resamples=40)
    assert found.stability["x0"] == 1
    assert found.stability["x1"] + found.stability["x2"] == pytest.approx(1, abs=0.1)
    assert found.stability[found.features[2]] < 0.6
    assert sum(found.stability.values()) == pytest.approx(3)
    assert found.stability == ts.rank_features(X, y, k=3, n_resamples=40, n_jobs=1).stability
    assert found.stability != ts.rank_features(X, y, k=3, n_resamples=40, random_state=1).stability
    assert found.to_frame()["stability"][0] == 1


def test_a_backward_search_drops_a_proxy_that_a_forward_one_leads_with():
    a, b, blur, error = rng(0).normal(size=(4, 3000))
    X, y = {"proxy": a + b + 0.7 * blur, "a": a, "b": b}, a + b + error
    assert ts.rank_features(X, y, k="auto").features[0] == "proxy"
    assert sorted(ts.rank_features(X, y, k="auto", direction="backward").features) == ["a", "b"]


def test_leaks_of_a_quantity_and_of_a_tail():
    r = rng(0)
    a, b, error = r.normal(size=(3, 20_000))
    X = {"strong": a, "copy": np.exp(2 * a + error + b / 20)}
    assert ts.rank_features(X, 2 * a + error).possible_leaks == ["copy"]
    assert ts.rank_features({"a": a, "b": b}, b < -2.4).possible_leaks == ["b"]


def test_units_order_threads_and_constants_do_not_matter():
    data = load_data("mixed_classes")
    expected = ts.rank_features(data, "label", n_jobs=1)
    np.testing.assert_array_equal(ts.rank_features(data, "label", n_jobs=3).scores, expected.scores)
    changed = data.sample(fraction=1, shuffle=True, seed=1).select(reversed(data.columns))
    changed = changed.with_columns(pl.col("a") * 1e-12, pl.col("b") * 1e150, same=1.0)
    found = ts.rank_features(changed, "label", base=2)
    assert found.features == [*expected.features, "same"]
    np.testing.assert_allclose(found.scores * math.log(2), [*expected.scores, 0], atol=1e-9)


def test_a_long_search_is_cut_short_unless_k_is_set():
    r = rng(0)
    X = r.normal(size=(3000, 60))
    y = X.sum(axis=1) + r.normal(size=3000)
    assert "Only the first 50 columns" in ts.rank_features(X, y).notes[-1]
    assert len(ts.rank_features(X, y, k="auto").features) == 60


def test_a_rate_ignores_what_only_predicts_the_exposure():
    r = rng(0)
    X = named(r.normal(size=(4000, 6)))
    years = np.exp(X["x0"])
    claims = r.poisson(0.2 * years * np.exp(0.4 * X["x1"]))
    assert ts.rank_features(X, ts.Rate(claims, years), k="auto").features == ["x1"]
    assert ts.rank_features(X, ts.Rate(claims), k="auto").features == ["x0", "x1"]
    with pytest.raises(ts.UnsuitableError, match='method="gain" takes them'):
        ts.rank_features(X, ts.Rate(claims, years), method="jmi")


def test_survival_ignores_what_only_predicts_the_censoring_and_gains_as_cox_does():
    r = rng(0)
    X = named(r.normal(size=(1000, 6)))
    X["x1"] = 1.0 * (X["x1"] > 0)
    death, end = r.exponential(np.exp(-X["x1"])), r.exponential(np.exp(X["x0"]))
    time, died = np.minimum(death, end), death < end
    found = ts.rank_features(X, ts.Survival(time, died), k="auto", correction=False)
    assert found.features == ["x1"]
    x, died = X["x1"][np.argsort(-time)], died[np.argsort(-time)]
    partial = [(b * x - np.log(np.exp(b * x).cumsum()))[died].sum() for b in np.arange(0, 2, 0.005)]
    assert found.scores[0] == pytest.approx((max(partial) - partial[0]) / 1000, abs=1e-4)
    selector = ts.MutualInfoSelector().fit(pl.DataFrame(X), ts.Survival(time, death < end))
    assert selector.get_feature_names_out().tolist() == ["x1"]


def test_too_many_classes_are_counted_instead():
    x = np.arange(4000) % 80
    found = ts.rank_features({"z": rng(0).random(4000), "x": x}, x, task="classification")
    assert found.features[0] == "x"
    assert 'ranked by method="cmim"' in found.notes[-1]


def test_a_column_repeats_only_the_picks_that_resemble_it():
    a, b, blur, other, error = rng(0).normal(size=(5, 4000))
    X = {"a": a, "b": b, "like a": a + blur / 3, "related": a + 2 * other}
    found = ts.rank_features(X, 2 * a + b + error)
    alone = dict(zip(found.features, found.explained_alone, strict=True))
    assert alone["related"] > 0.1
    assert found.repeats == {"like a": ["a"]}


def test_one_odd_row_makes_no_substitute():
    size, error = rng(0).normal(size=(2, 2000))
    size[0] = 25
    X = {"size": size, "has lift": np.arange(2000) == 0, "twin": size + error / 50}
    found = ts.rank_features(X, size / 10 + rng(1).normal(size=2000) + 5 * X["has lift"], k="auto")
    [(pick, substitutes)] = found.substitutes.items()
    assert {pick, *substitutes} == {"size", "twin"}


def test_copies_of_every_row_do_not_raise_what_is_explained():
    X = rng(0).normal(size=(600, 12))
    y = X[:, 0] + X[:, 1] + rng(1).normal(size=600) > 0
    once, often = (ts.rank_features(np.tile(X, (n, 1)), np.tile(y, n)) for n in (1, 6))
    assert often.selected == once.selected
    assert often.explained.sum() == pytest.approx(once.explained.sum(), abs=0.02)


def test_a_column_that_many_halves_pick_is_named_though_it_is_not_listed():
    first, second, error = rng(0).normal(size=(3, 200))
    a, b = np.r_[first, second], np.r_[second, first]
    found = ts.rank_features({"a": a, "b": b}, a + b + np.r_[error, error], k=1, n_resamples=200)
    [other] = {"a", "b"} - set(found.features)
    [note] = found.notes
    assert f'"{other}" ({found.stability[other]:.0%})' in note


def test_effects_keep_two_dozen_names_apart():
    district = rng(0).integers(0, 24, 2000)
    X = {"district": np.char.mod("%c", 65 + district)}
    assert len(ts.rank_features(X, district + rng(1).normal(size=2000)).effects()) == 24
