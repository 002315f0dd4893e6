import datetime as dt
import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ranking import naive
from support import columns_of

import tabsight as ts

RULES = ["auto", "cencov", "rice", "terrell-scott", "sturges", "scott", "fd", "doane", "kmeans"]


def edges_of(values, bins="auto", **options):
    return ts.discretize(np.asarray(values, dtype=float), bins=bins, **options).edges["x0"]


def codes_of(values, bins="auto", **options):
    return ts.discretize(values, bins=bins, **options).codes["x0"].to_numpy()


@pytest.mark.parametrize("rule", ["sturges", "scott", "fd", "doane", "rice"])
@pytest.mark.parametrize("shape", ["normal", "exponential", "random"])
def test_counts_agree_with_numpy(rule, shape):
    for n_rows in [10, 47, 128, 129, 1002, 4999]:
        values = getattr(np.random.default_rng(n_rows), shape)(size=n_rows)
        np.testing.assert_allclose(edges_of(values, rule), np.histogram_bin_edges(values, rule))


@pytest.mark.parametrize(
    ("rule", "n_rows", "count"),
    [
        ("cencov", 1000, 10),
        ("cencov", 1001, 11),
        ("rice", 27, 6),
        ("terrell-scott", 500, 10),
        ("auto", 125, 5),
        ("auto", 10_000, 16),
        ("rice", 2, 2),
    ],
)
def test_cube_roots_round_up_exactly(rule, n_rows, count):
    assert len(edges_of(np.arange(n_rows), rule)) - 1 == count


def test_fd_without_spread_and_with_an_outlier():
    assert len(edges_of([0] * 99 + [1], "fd")) == len(edges_of([0] * 99 + [1], "sturges"))
    assert len(edges_of([*range(99), 1e100], "fd")) - 1 == 100


def test_a_value_on_an_edge_falls_in_the_lower_bin():
    assert codes_of([0, 1, 2, 3, 4, np.nan], 4).tolist() == [0, 0, 1, 2, 3, 4]


@pytest.mark.parametrize("seed", range(4))
def test_kmeans_is_optimal_and_stops_by_its_rule(seed):
    generator = np.random.default_rng(seed)
    values = generator.normal(size=60) + 6 * generator.integers(3, size=60)
    codes = codes_of(values, "kmeans")
    best = naive.kmeans_sums_of_squares(values, 30)
    count = next(k for k in range(2, 30) if best[k - 1] >= 0.8 * best[k - 2])
    assert codes.max() + 1 == count
    within = sum(values[codes == c].var() * np.sum(codes == c) for c in range(count))
    assert within == pytest.approx(best[count - 1])


def test_auto_has_equal_frequencies_whatever_the_tails():
    values = np.random.default_rng(0).standard_cauchy(16_000) ** 5
    assert np.bincount(codes_of(values)).tolist() == [1000] * 16


def test_auto_keeps_few_values_and_isolates_a_common_one():
    assert codes_of([5] * 997 + [1, 7, 9])[-4:].tolist() == [1, 0, 2, 3]
    values = np.concatenate([np.zeros(9900), np.linspace(-1, 1, 100)])
    assert np.bincount(codes_of(values)).tolist() == [50, 9900, 50]
    assert np.bincount(codes_of(np.minimum(values, 0))).tolist() == [50, 9950]


def test_a_whole_number_target_keeps_its_classes():
    X, y = np.random.default_rng(0).random((2000, 1)), np.arange(2000) % 100
    assert ts.rank_features(X, y).target_entropy == pytest.approx(math.log(100))
    assert ts.rank_features(X, y + 0.5).target_entropy < math.log(13)


@given(
    values=st.lists(
        st.sampled_from([0.0, -0.0, 1.0, math.nan, 5e-324]) | st.floats(-1e150, 1e150),
        min_size=1,
        max_size=80,
    ),
    bins=st.sampled_from([*RULES, 2, 300]),
)
def test_codes_follow_the_edges(values, bins):
    values = np.array(values)
    binned = ts.discretize(values, bins=bins)
    edges, codes = binned.edges["x0"], binned.codes["x0"].to_numpy()
    present = ~np.isnan(values)
    assert np.all(np.diff(edges) >= 0)
    np.testing.assert_array_equal(codes[present], np.searchsorted(edges[1:-1], values[present]))
    assert np.all(codes[~present] == max(len(edges) - 1, 0))
    if bins == "auto" and len(set(values[present])) > 1:
        assert len(set(codes[present])) > 1


def test_rows_of_weight_zero_get_codes_but_no_say():
    data = {
        "x": [0, 1, 2, 100, None],
        "s": ["a", "a", "b", "c", "a"],
        "w": [1.0, 0.5, 2.0, 0.0, 0.0],
    }
    binned = ts.discretize(data, bins=2, sample_weight="w")
    assert binned.edges["x"].tolist() == [0, 1, 2]
    assert columns_of(binned.codes) == {"x": [0, 0, 1, 1, 2], "s": [0, 0, 1, 2, 0]}
    assert columns_of(binned.counts()) == {"x": [0, 1], "s": [0, 1], "count": [1.5, 2]}


def test_the_result(frame):
    days = [dt.date(2020, 1, day) for day in (1, 2, 3, 5)]
    data = frame({"count": [1.0, 2.0, None, 2.0], "kind": ["b", "a", "a", "a"], "day": days})
    binned = pickle.loads(pickle.dumps(ts.discretize(data, bins=2)))
    assert type(binned.codes) is type(binned.counts()) is type(binned.to_frame()) is type(data)
    assert binned.levels == {"kind": ["a", "b"]}
    assert columns_of(binned.counts())["count_"] == [1, 1, 1, 1]
    bins = columns_of(binned.to_frame())
    assert bins["bin"][:5] == ["[1, 1.5]", "(1.5, 2]", "missing", "a", "b"]
    assert bins["bin"][5].startswith("[2020-01-01")
    assert bins["count"] == [1, 2, 1, 3, 1, 3, 1]
    assert "Bins of 3 columns" in str(binned)
    assert len(binned.plot().collections) == 3


def test_codes_keep_a_pandas_index():
    pd = pytest.importorskip("pandas")
    data = pd.DataFrame({7: [3.0, 1.0]}, index=["p", "q"])
    assert ts.discretize(data).codes[7].to_dict() == {"p": 1, "q": 0}
