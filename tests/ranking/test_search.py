import math
import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ranking import naive
from support import columns_of, load_data

import tabsight as ts

WEIGHING = ["battiti", "kwak", "peng", "estevez"]
METHODS = [*WEIGHING, "jmi", "jmim", "cmim", "disr"]
CRITERIA = [{"method": method} for method in METHODS] + [
    *({"method": method, "scheme": "miq"} for method in WEIGHING),
    {"method": "kwak", "beta": 0.4},
]
DIRECTIONS = ["forward", "backward"]


def coded_table(seed, n_rows, levels):
    generator = np.random.default_rng(seed)
    columns = {f"c{at}": generator.integers(size, size=n_rows) for at, size in enumerate(levels)}
    for column in columns.values():
        column[:2] = 0, 1
    y = (columns["c0"] + columns["c1"] * generator.integers(2, size=n_rows)) % 3
    y[:2] = 0, 1
    return columns, y, generator


@pytest.mark.parametrize("direction", DIRECTIONS)
@given(
    criterion=st.sampled_from(CRITERIA),
    seed=st.integers(0, 1000),
    levels=st.lists(st.sampled_from([2, 3, 16, 17, 40, 300]), min_size=2, max_size=4),
    is_weighted=st.booleans(),
)
def test_every_score_follows_its_definition(direction, criterion, seed, levels, is_weighted):
    columns, y, generator = coded_table(seed, 200, levels)
    weights = generator.random(200) + 0.01 if is_weighted else None
    options = {"correction": False, "base": 2, "categorical": list(columns), **criterion}
    ranking = ts.rank_features(columns, y, direction=direction, sample_weight=weights, **options)
    matrix = ranking.score_matrix()
    assert matrix["feature"].to_list() == ranking.features
    order = ranking.features
    for step, found in enumerate(matrix.drop("feature").to_numpy().T):
        rest = order[: len(order) - step]
        expected = np.full(len(order), np.nan)
        for row, name in enumerate(order):
            others = order[:step] if direction == "forward" else [n for n in rest if n != name]
            if name not in others and (direction == "forward" or name in rest):
                picks = [columns[other] for other in others]
                expected[row] = naive.score(columns[name], picks, y, weights=weights, **criterion)
        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-9)
        chosen = step if direction == "forward" else len(rest) - 1
        extreme = np.nanmax(found) if direction == "forward" else np.nanmin(found)
        assert ranking.scores[chosen] == found[chosen] == pytest.approx(extreme, abs=1e-9)


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("method", METHODS)
def test_order_units_threads_and_constants_do_not_matter(method, direction):
    data = load_data("mixed_classes")
    options = {"method": method, "direction": direction}
    expected = ts.rank_features(data, "label", n_jobs=1, **options)
    changed = (
        data.sample(fraction=1, shuffle=True, seed=1)
        .select(reversed(data.columns))
        .with_columns(pl.col("a") * 1e-12, pl.col("b") * 1e150, pl.col("skewed") + 1e9)
        .with_columns(same=1.0, absent=None)
    )
    found = ts.rank_features(changed, "label", n_jobs=3, **options)
    assert found.features == [*expected.features, "same", "absent"]
    # Going backward, the terms are summed in the order of the columns.
    tolerance = 0 if direction == "forward" else 1e-14
    np.testing.assert_allclose(found.scores, [*expected.scores, 0, 0], rtol=0, atol=tolerance)


def test_tall_and_wide_tables_agree_with_the_measure():
    generator = np.random.default_rng(0)
    for n_rows, n_columns in [(20_000, 70), (300, 700)]:
        X = generator.normal(size=(n_rows, n_columns))
        X[generator.random(X.shape) < 0.02] = np.nan
        y = np.nansum(X[:, ::7], axis=1) > 0
        ranking = ts.rank_features(X, y, method="jmi", k=30)
        columns = [X[:, int(name[1:])] for name in ranking.features]
        alone = [ts.mutual_information(column, y, correction=True) for column in columns]
        np.testing.assert_array_equal(ranking.relevance.round(13), np.round(alone, 13))
        single = ts.rank_features(X, y, method="jmi", k=30, n_jobs=1)
        np.testing.assert_array_equal(single.scores, ranking.scores)


@pytest.mark.parametrize("bins", ["auto", 7])
def test_whole_weights_act_as_repeated_rows(bins):
    generator = np.random.default_rng(0)
    X, weights = generator.normal(size=(6000, 4)), generator.integers(4, size=6000)
    y = X[:, 0] + X[:, 1] ** 2
    options = {"method": "cmim", "bins": bins, "correction": False}
    found = ts.rank_features(X, y, sample_weight=weights, **options)
    expected = ts.rank_features(X.repeat(weights, axis=0), y.repeat(weights), **options)
    assert found.features == expected.features
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-12)
    assert "of weight 0" in found.notes[0]


@pytest.mark.parametrize("weight", [1e-300, 0.1, 1e300])
def test_equal_weights_change_nothing(weight):
    data = load_data("wine")
    found = ts.rank_features(data, "cultivar", sample_weight=np.full(len(data), weight))
    expected = ts.rank_features(data, "cultivar")
    assert found.features == expected.features
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-12)


@pytest.mark.parametrize("criterion", CRITERIA, ids=str)
def test_base_changes_only_the_unit(criterion):
    data = load_data("wine")
    nats, bits = (ts.rank_features(data, "cultivar", base=b, **criterion) for b in (math.e, 2))
    assert nats.features == bits.features
    is_ratio = criterion.get("scheme") == "miq" or criterion["method"] == "disr"
    factors = [math.log(2)] + [1 if is_ratio else math.log(2)] * 12
    np.testing.assert_allclose(nats.scores, bits.scores * factors)
    np.testing.assert_allclose(nats.relevance, bits.relevance * math.log(2))


@pytest.mark.parametrize("direction", DIRECTIONS)
@pytest.mark.parametrize("k", [None, 4, "auto"])
def test_kept_columns_come_first(direction, k):
    data = load_data("wine").with_columns(same=1)
    ranking = ts.rank_features(data, "cultivar", keep=["ash", "same"], k=k, direction=direction)
    assert ranking.features[:2] == ["ash", "same"]
    assert len(ranking.features) > 2
    assert ranking.scores[0] == ranking.relevance[0]


def test_k_takes_the_head_of_the_full_order():
    data = load_data("wine")
    for direction in DIRECTIONS:
        full = ts.rank_features(data, "cultivar", direction=direction, k=99)
        head = ts.rank_features(data, "cultivar", direction=direction, k=3)
        assert (head.features, len(full.features)) == (full.features[:3], 13)
        assert head.score_matrix().shape == (13, 4 if direction == "forward" else 14)


def test_a_very_wide_table_is_searched_only_so_far():
    generator = np.random.default_rng(0)
    ranking = ts.rank_features(
        generator.random((60, 2001)), np.arange(60) % 2, method="cmim", correction=False
    )
    assert len(set(ranking.features)) == 2001
    assert np.all(np.diff(ranking.relevance[200:]) <= 0)
    assert np.all(np.isfinite(ranking.scores))
    assert "only the first 200" in ranking.notes[-1]


def test_a_joint_target_of_30_columns():
    generator = np.random.default_rng(0)
    data = pl.DataFrame(generator.random((20_000, 33)))
    ranking = ts.rank_features(data, data.columns[:30], correction=False)
    assert ranking.target_entropy == pytest.approx(math.log(20_000))
    assert ranking.relevance == pytest.approx(math.log(16))
    # Every row is a class of its own, so it is all chance, up to the correction's interpolation.
    assert np.all(ts.rank_features(data, data.columns[:30]).relevance < 1e-4 * math.log(16))


def test_results_come_in_the_users_library(frame):
    data = frame(load_data("mixed_classes"))
    ranking = pickle.loads(pickle.dumps(ts.rank_features(data, "label", method="mrmr")))
    assert type(ranking.to_frame()) is type(ranking.score_matrix()) is type(data)
    assert columns_of(ranking.to_frame())["feature"] == ranking.features
    assert (
        ranking.features
        == ts.rank_features(load_data("mixed_classes"), "label", method="peng").features
    )
    assert '7 columns ranked for "label"' in str(ranking)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"method": "best"}, ValueError, 'method="best".*"battiti".*"disr"'),
        ({"scheme": "miq"}, ValueError, 'scheme="miq".*applies to "battiti"'),
        ({"method": "peng", "beta": 0.5}, ValueError, 'beta=0.5.*applies to "battiti" and "kwak"'),
        ({"method": "kwak", "beta": -1}, ValueError, "beta=-1"),
        ({"direction": "up"}, ValueError, '"forward", "backward"'),
        ({"k": 0}, ValueError, "k=0"),
        ({"k": "all"}, ValueError, "k='all'.*auto"),
        ({"k": 2.5}, TypeError, "k=2.5"),
        ({"k": 1, "keep": ["ash", "hue"]}, ValueError, "at least the 2 in `keep`"),
        ({"keep": ["hue", "hue"]}, ValueError, "twice"),
        ({"keep": ["hew"]}, ValueError, "no column"),
        ({"keep": "cultivar"}, ValueError, "is the target"),
        ({"bins": 1}, ValueError, "bins=1"),
        ({"bins": 10**9}, ValueError, "2 to 10000"),
        ({"bins": "count"}, ValueError, '"terrell-scott".*"kmeans"$'),
        ({"base": 1}, ValueError, "base=1"),
        ({"correction": "yes"}, TypeError, "True or False"),
    ],
)
def test_wrong_options_are_refused(options, error, message):
    with pytest.raises(error, match=message):
        ts.rank_features(load_data("wine"), "cultivar", **options)


def test_limits_are_refused():
    X = np.zeros((2, 10_001))
    with pytest.raises(ValueError, match="limit of 5000; search forward"):
        ts.rank_features(X, [0, 1], direction="backward")
    with pytest.raises(ValueError, match="limit of 10000"):
        ts.mutual_information_matrix(X)
