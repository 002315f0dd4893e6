"""Tables as people have them, at fit and at predict."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from support import load_data

import tabsight as ts


def features_of(rule):
    return {part.feature for part in rule.conditions}


def partitions(model):
    return [(features_of(rule), rule.frequency, rule.support) for rule in model.rules_]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_every_library_gives_the_same_model(frame):
    data = load_data("mixed_classes").with_columns(pl.when(pl.col("a") < 1).then("colour"))
    expected = ts.SirusClassifier(n_trees=500).fit(data, "label")
    model = ts.SirusClassifier(n_trees=500).fit(frame(data), "label")
    assert model.rules_ == expected.rules_
    assert type(model.rules_.to_frame()) is type(frame(data))
    assert np.array_equal(model.predict(frame(data)), expected.predict(data))


@pytest.mark.parametrize("values", [np.arange(400.0), ["a", "b"] * 200, ["same"] * 400])
def test_missingness_alone_is_found(rng, values):
    gap = rng.random(400) < 0.3
    data = pl.DataFrame({"x": values, "noise": rng.random(400)})
    model = ts.SirusClassifier(mtry=2).fit(
        data.with_columns(pl.when(pl.Series(~gap)).then("x")), gap
    )
    assert model.rules_[0].conditions == (ts.Condition("x", "is missing", None, True),)
    assert (model.rules_[0].then, model.rules_[0].otherwise) == (1, 0)


@pytest.mark.parametrize(("like", "text"), [(0, "x0 < 5 or missing"), (9, "x0 < 5")])
def test_missing_values_go_with_the_rows_they_resemble(rng, like, text):
    x = rng.integers(0, 10, 500).astype(float)
    x[:50] = np.nan
    y = np.nan_to_num(x, nan=like) < 5
    model = ts.SirusClassifier().fit(x[:, np.newaxis], y)
    assert [rule.text for rule in model.rules_] == [text]
    assert np.array_equal(model.predict(x[:, np.newaxis]), y)


def test_random_gaps_do_not_list_a_rule_twice(rng):
    X = rng.normal(size=(1000, 3))
    y = X[:, 0] + rng.normal(size=1000)
    X[rng.random(1000) < 0.05, 0] = np.nan
    texts = [rule.text.replace(" or missing", "") for rule in ts.SirusRegressor().fit(X, y).rules_]
    assert len(set(texts)) == 10


def test_unseen_levels_and_gaps_count_as_the_commonest_level(frame):
    data = {"colour": ["red", "blue", "red"] * 50, "size": [1.0] * 150}
    model = ts.SirusRegressor().fit(frame(data), [1.0, 0.0, 1.0] * 50)
    assert [rule.text for rule in model.rules_] == ["colour is blue"]
    found = model.predict(frame({"colour": ["blue", "red", "green", None]}))
    assert found == pytest.approx([0, 1, 1, 1], abs=1e-3)
    assert model.predict(frame({"colour": [None, None]})) == pytest.approx([1, 1], abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("rate", [None, 0.5, 0.05])
def test_many_levels_of_noise_are_in_no_rule(seed, rate):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=1000)
    y = 0.2 * x + rng.normal(size=1000)
    data = pl.DataFrame({"noise": [f"level {at}" for at in rng.integers(0, 100, 1000)], "x": x})
    estimator = ts.SirusRegressor if rate is None else ts.SirusClassifier
    model = estimator(n_trees=300).fit(data, y if rate is None else y > np.quantile(y, 1 - rate))
    assert set().union(*map(features_of, model.rules_)) == {"x"}
    assert 'levels of "noise" are in no rule' in model.notes_[0]


@pytest.mark.parametrize(
    ("n_levels", "n_rows", "n_special", "base"), [(100, 1000, 30, 0.2), (600, 9000, 200, 0.0)]
)
def test_many_levels_that_matter_are_found(n_levels, n_rows, n_special, base):
    codes = np.arange(n_rows) % n_levels
    y = (codes < n_special) | (np.arange(n_rows) < base * n_rows)
    model = ts.SirusClassifier(categorical=["x0"], n_trees=300).fit(codes[:, np.newaxis], y)
    assert np.array_equal(model.predict(codes[:, np.newaxis]), codes < n_special)


def test_one_level_that_stands_out_among_noise_is_found():
    codes = np.arange(9000) % 300
    y = (codes == 7) | (np.arange(9000) // 300 < 10 + codes % 5)
    model = ts.SirusClassifier(categorical=["x0"], n_trees=300).fit(codes[:, np.newaxis], y)
    assert [rule.support for rule in model.rules_] == [(30, 8970)]


def test_constant_and_empty_columns_change_nothing():
    data = load_data("mixed_regression")
    padded = data.select(pl.lit(1).alias("one"), pl.lit(None, pl.Float64).alias("gap"), pl.all())
    assert ts.SirusRegressor().fit(padded, "y").rules_ == ts.SirusRegressor().fit(data, "y").rules_


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e150, 0), (2**40, 0), (1, 1e9)])
def test_units_do_not_change_the_partitions(rng, scale, offset):
    X = rng.integers(0, 1000, (400, 3))
    y = X[:, 0] + X[:, 1] // 2 + rng.integers(0, 300, 400)
    expected = ts.SirusRegressor(n_trees=1000).fit(X, y)
    model = ts.SirusRegressor(n_trees=1000).fit(X * scale + offset, y)
    assert partitions(model) == partitions(expected)
    rescaled = ts.SirusRegressor(n_trees=1000).fit(X, y * scale + offset)
    assert (rescaled.predict(X) - offset) / scale == pytest.approx(expected.predict(X), rel=1e-3)


@pytest.mark.parametrize(
    "labels",
    [
        ["no", "yes"],
        [False, True],
        [-1, 1],
        [0.0, 1.0],
        [2**62 + 1, 2**62],
        ["z", "a"],
        np.uint8([3, 7]),
    ],
)
def test_labels_come_back_as_they_were_given(rng, labels):
    X = rng.normal(size=(300, 3))
    codes = (X[:, 0] + rng.normal(size=300) > 0).astype(int)
    expected = np.array(labels)[ts.SirusClassifier(n_trees=500).fit(X, codes).predict(X)]
    found = ts.SirusClassifier(n_trees=500).fit(X, np.array(labels)[codes]).predict(X)
    assert found.dtype == expected.dtype
    assert np.array_equal(found, expected)


def test_a_class_with_one_row_and_tiny_tables(rng):
    X = rng.normal(size=(100, 2))
    y = np.append((X[:99, 0] > 0) * 1, 2)
    assert ts.SirusClassifier().fit(X, y).score(X, y) > 0.9
    assert ts.SirusRegressor().fit(X[:2], [1, 3]).predict(X[:1]) == pytest.approx([2])


def test_columns_are_matched_by_name_or_refused(frame):
    data = load_data("mixed_regression")
    model = ts.SirusRegressor(n_trees=500).fit(frame(data), "y")
    expected = model.predict(frame(data))
    assert np.array_equal(model.predict(frame(data[:, ::-1].drop("y"))), expected)
    assert model.predict(frame(data.head(0))).shape == (0,)
    for changed, message in [
        (data.rename({"a": "A"}), 'no column "a"; did you mean "A"'),
        (data.with_columns(pl.col("a").cast(pl.String)), '"a" holds text'),
        (data.with_columns(a=dt.date(2020, 1, 1)), '"a" holds dates'),
        (data.with_columns(a=np.inf), '"a" holds infinity'),
        (data.with_columns(colour=1), '"colour" holds numbers'),
    ]:
        with pytest.raises(ValueError, match=message):
            model.predict(frame(changed))


def test_codes_match_by_value_whatever_their_type(frame):
    codes = np.arange(90) % 3
    model = ts.SirusRegressor(categorical=["code"]).fit(frame({"code": codes}), codes == 1)
    for column in ([0, 1, None], [0.0, 1.0, np.nan], [False, True, None]):
        assert model.predict(frame({"code": column})) == pytest.approx([0, 1, 0], abs=1e-3)


def test_integer_names_stay_integers(rng):
    pd = pytest.importorskip("pandas")
    data = pd.DataFrame(rng.normal(size=(200, 3)), columns=[2, 0, 1])
    model = ts.SirusRegressor(mtry=3).fit(data, data[0] > 0)
    for each in (model, ts.load_rules(model.to_json())):
        assert each.rules_[0].conditions[0].feature == 0
        assert np.array_equal(each.predict(data[[0, 1, 2]]), model.predict(data))


@pytest.mark.parametrize(
    ("start", "step", "text"),
    [
        (dt.date(2020, 2, 20), dt.timedelta(days=2), "2020-03-01"),
        (dt.datetime(2020, 3, 1, 7), dt.timedelta(hours=1), "2020-03-01 12:00:00"),
        (
            dt.datetime(2020, 3, 1, tzinfo=dt.UTC),
            dt.timedelta(minutes=1),
            "2020-03-01 00:05:00 UTC",
        ),
        (dt.timedelta(), dt.timedelta(hours=6), "1d 6h"),
    ],
)
def test_dates_are_shown_as_dates(frame, start, step, text):
    steps = np.arange(100) % 10
    model = ts.SirusClassifier().fit(
        frame({"when": [start + step * int(n) for n in steps]}), steps < 5
    )
    [condition] = model.rules_[0].conditions
    assert str(condition) == f"when < {text}"
    # pandas holds days as datetimes.
    assert condition.value in (start + 5 * step, dt.datetime(2020, 3, 1))


@pytest.mark.parametrize("n_coins", [1, 2, 4])
def test_a_coin_flip_does_not_lead_a_narrow_table(rng, n_coins):
    data = {f"coin{at}": rng.random(800) < 0.5 for at in range(n_coins)}
    data["dose"] = rng.lognormal(size=800)
    model = ts.SirusRegressor().fit(data, np.log(data["dose"]) + rng.normal(size=800))
    assert features_of(model.rules_[0]) == {"dose"}


@pytest.mark.parametrize(
    "restate",
    [
        lambda c: 1.8 * c + 32,
        lambda c: -c,
        lambda c: c.round(2),
        lambda c: np.where(c < 0, "a", "b"),
    ],
)
def test_no_rule_restates_the_others_in_another_column(rng, restate):
    celsius, wind = rng.integers(-500, 500, 3000) / 17, rng.random(3000)
    data = pl.DataFrame({"celsius": celsius, "wind": wind, "again": restate(celsius)})
    model = ts.SirusClassifier(aggregation="average").fit(data, celsius + 20 * wind > 10)
    effects = model.explain(data).to_numpy()
    assert np.linalg.eigvalsh(np.corrcoef(effects.T)).min() > 1e-3
    assert len(model.rules_) == 10


def test_a_column_that_only_restates_another_is_named(rng):
    member = rng.random(300) < 0.3
    model = ts.SirusRegressor().fit({"member": member, "guest": ~member}, 2.0 * member)
    assert len(model.rules_) == 1
    assert {*model.notes_[0].columns, *features_of(model.rules_[0])} == {"member", "guest"}


@pytest.mark.parametrize("copies", [1])
def test_no_rule_rests_on_a_handful_of_rows(rng, copies):
    rare = np.arange(300) < 3
    data = {"rare": rare, "x": rng.normal(size=300), "y": rng.normal(size=300) + 4 * rare}
    data = {name: values.repeat(copies) for name, values in data.items()}
    model = ts.SirusRegressor(n_rules=25).fit(data, "y")
    assert min(min(rule.support) for rule in model.rules_) >= 5 * copies


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("kind", ["two classes", "three classes", "amount"])
def test_a_rare_outcome_in_a_tail_gets_its_cut(rng, sign, kind):
    X = rng.exponential(size=(6000, 3))
    is_rare = X[:, 1] > np.quantile(X[:, 1], 0.993)
    X[:, 1] *= sign
    X[::50, 1] = np.where(is_rare[::50], X[::50, 1], np.nan)
    if kind == "amount":
        model = ts.SirusRegressor().fit(X, 30 * is_rare + rng.normal(size=6000))
        score = model.predict(X)
    else:
        y = np.where(is_rare, 2, (kind == "three classes") * (X[:, 0] > 1))
        model = ts.SirusClassifier(n_rules=25).fit(X, y)
        score = model.predict_proba(X)[:, -1]
    assert score[is_rare].min() > score[~is_rare].max()
    assert any(note.columns == ("x1",) and "quantiles" in note for note in model.notes_)


def test_noise_and_steady_trends_get_no_cut_in_a_tail(rng):
    X = rng.normal(size=(3000, 200))
    for y in (rng.random(3000) < 0.01, rng.lognormal(0, 2, 3000), X[:, 0] + X[:, 1] ** 2):
        cuts = ts.SirusRegressor(n_trees=1).fit(X, y).cuts_
        assert {len(it) for it in cuts.values()} == {9}


SIZES = ["XXS", "XS", "S", "M", "L", "XL", "XXL", *(f"{n}XL" for n in range(3, 12))]


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_ordered_levels_are_cut_in_their_order(rng, library):
    ranks = rng.integers(0, len(SIZES), 900)
    if library == "pandas":
        pd = pytest.importorskip("pandas")
        data = pd.DataFrame({"size": pd.Categorical.from_codes(ranks, SIZES, ordered=True)})
    else:
        data = pl.DataFrame({"size": np.array(SIZES)[ranks]}, {"size": pl.Enum(SIZES)})
    model = ts.SirusRegressor().fit(data, ranks + 5 * rng.normal(size=900))
    predicted = model.predict(data)[np.argsort(ranks)]
    assert np.all(np.diff(predicted) >= 0)
    assert np.ptp(predicted) > 8


def test_an_enum_leaves_an_order_that_the_outcome_contradicts(rng):
    ranks = rng.integers(0, 6, 600)
    data = pl.DataFrame({"size": np.array(SIZES)[ranks]}, {"size": pl.Enum(SIZES)})
    model = ts.SirusClassifier().fit(data, (ranks % 2 == 0) ^ (rng.random(600) < 0.2))
    [condition] = model.rules_[0].conditions
    assert set(condition.value) in ({"XXS", "S", "L"}, {"XS", "M", "XL"})


@pytest.mark.parametrize("lazily", [False, True])
def test_a_total_row_decides_no_rule(lazily):
    rng = np.random.default_rng(0)
    shops = pl.DataFrame({"staff": rng.integers(1, 40, 500), "z": rng.normal(size=500)})
    shops = shops.with_columns(sales=pl.col("staff") * 3 + rng.gamma(4, 5, 500))
    table = pl.concat([shops, shops.sum()])
    table = table.lazy() if lazily else table
    model = ts.SirusRegressor(n_trees=300).fit(table, "sales")
    assert model.rules_ == ts.SirusRegressor(n_trees=300).fit(shops, "sales").rules_
    assert any('"sales"' in note and "wild_values" in note for note in model.notes_)
    kept = ts.SirusRegressor(n_trees=300, wild_values="keep").fit(table, "sales")
    assert kept.mean_ == pytest.approx(2 * shops["sales"].sum() / 501)


@pytest.mark.parametrize("y", [ts.Rate("event", "time"), ts.Survival("time", "event")])
@pytest.mark.parametrize("call", ["SirusClassifier", "SirusRegressor", "sirus_cv"])
def test_rates_and_survival_times_are_sent_to_the_methods_that_take_them(y, call):
    rows = np.arange(100)
    table = {"x": rows % 7, "time": rows + 1.0, "event": rows % 2}
    fit = ts.sirus_cv if call == "sirus_cv" else getattr(ts, call)().fit
    with pytest.raises(ts.UnsuitableError, match="RuleRegressor, rank_features"):
        fit(table, y)


def test_a_condition_knows_its_quantile():
    rng = np.random.default_rng(0)
    X = pl.DataFrame({"x": rng.lognormal(size=1000), "flag": rng.integers(0, 2, 1000)})
    y = (X["x"] > X["x"].quantile(0.6)) * 2.0 + X["flag"]
    model = ts.SirusRegressor(q=5, n_trees=300).fit(X, y)
    conditions = [it for rule in ts.load_rules(model.to_json()).rules_ for it in rule.conditions]
    assert {(it.feature, it.quantile) for it in conditions} >= {("x", 3), ("flag", None)}
    for it in conditions:
        assert it.feature == "flag" or (X["x"] < it.value).mean() == it.quantile / 5
