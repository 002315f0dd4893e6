"""Options, grids, result frames, pickling and lazy tables."""

import pickle
import re
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.cluster import KMeans
from support import columns_of

import tabsight as ts

from_centers, from_labels = ts.ClusterPredictor.from_centers, ts.ClusterPredictor.from_labels


@pytest.fixture
def soft(blobs):
    return from_centers(blobs[:3], blobs, fuzziness=2)


def test_smart_frames(blobs, frame):
    X = frame({f"x{j}": blobs[:, j] for j in range(5)})
    result = ts.smart(from_centers(blobs[:3], X), average="micro", n_repeats=1)
    assert type(result.to_frame()) is type(result.row_changes()) is type(X)
    found, changes = columns_of(result.to_frame()), columns_of(result.row_changes())
    assert list(found) == ["feature", "score", "score_q05", "score_q95", "importance"]
    assert found["importance"] == sorted(found["importance"], reverse=True)
    assert found["importance"] == pytest.approx([np.mean(changes[f]) for f in found["feature"]])


def test_a_features_score_does_not_depend_on_the_others(soft):
    every = ts.smart(soft).to_frame()
    assert ts.smart(soft, features="x3").to_frame().equals(every.filter(feature="x3"))
    assert ts.smart(soft, exclude=["x3"]).to_frame().equals(every.remove(feature="x3"))
    assert not ts.smart(soft, random_state=1).to_frame().equals(every)


def test_a_group_is_shuffled_together():
    X = np.repeat(np.arange(50.0)[:, None], 3, axis=1)

    def predict(table):
        return np.where(table[:, 0] == table[:, 1], table[:, 2] > 20, 5)

    result = ts.smart(predict, X, features={"both": ["x0", "x1"], "one": "x0"})
    assert result.features == ["one", "both"]
    assert result.importance[1] == 0


def test_global_curves_are_means_of_local_ones(soft):
    result = ts.idea(soft, "x1", by_cluster=True)
    local = result.local().with_columns(original_cluster=pl.lit(soft.labels).gather(pl.col("row")))
    keys = ["original_cluster", "x1", "cluster"]
    expected = local.group_by(keys).agg(pl.mean("membership")).sort(keys)
    assert result.to_frame().select(keys).equals(expected.select(keys))
    np.testing.assert_allclose(result.to_frame()["share"], expected["membership"], atol=1e-12)
    assert result.local([7, 2]).equals(result.local().filter(pl.col("row").is_in([2, 7])))


def grid_of(values, **options):
    X = pl.DataFrame({"x": values, "row": range(len(values))})
    found = ts.idea(lambda table: table["row"] % 2, X, "x", **options).to_frame()
    return found["x"].unique(maintain_order=True).to_list()


def test_grids():
    assert grid_of(np.arange(101)[::-1] ** 2, grid_size=5) == [0, 625, 2500, 5625, 10_000]
    assert grid_of(np.arange(101) ** 2, grid_size=3, grid="uniform") == [0, 5000, 10_000]
    assert grid_of([3, None, 1, 3, 8]) == [1, 3, 8]
    assert grid_of(["b", "a", None, "b"]) == ["a", "b", None]
    assert grid_of(np.arange(1500)[::-1] / 2, grid="all") == (np.arange(1500) / 2).tolist()
    assert grid_of(range(30), categorical=["x"]) == list(range(30))
    assert grid_of([2**60 + 1, 5]) == [5, 2**60 + 1]
    mostly_zero = grid_of([0] * 9900 + list(range(1, 101)))
    assert (len(mostly_zero), mostly_zero[0], mostly_zero[-1]) == (20, 0, 100)


def test_a_grid_size_for_each_feature(soft):
    for sizes, expected in (((3, 5), (3, 5)), ({"x1": 4}, (20, 4))):
        found = ts.idea(soft, ["x0", "x1"], grid_size=sizes).to_frame()
        assert (found["x0"].n_unique(), found["x1"].n_unique()) == expected


def test_facts_spelling_of_fowlkes_mallows(soft):
    assert str(ts.smart(soft, metric="folkes_mallows")) == str(
        ts.smart(soft, metric="fowlkes_mallows")
    )


def test_features_named_like_the_frames_own_columns(frame):
    X = frame({"cluster": [0.0, 1, 2, 3], "row": [0.0, 1, 2, 3]})
    result = ts.idea(from_centers([[0, 0], [3, 3]], X), ["cluster", "row"])
    assert list(columns_of(result.local())) == ["row", "cluster_value", "row_value", "cluster"]


def test_columns_are_matched_by_name(blobs):
    X = pl.DataFrame(blobs)
    p = from_centers(X[:3, ::-1], X.with_columns(note=pl.lit("a")), exclude=["note"])
    assert np.array_equal(p.labels, from_centers(blobs[:3], blobs).labels)
    assert np.array_equal(p.predict(X[:, ::-1]), p.labels)
    with pytest.raises(ValueError, match='no column "column_0"'):
        p.predict(X[:, 1:])


def test_pickling(soft, blobs, customers):
    stand_in = ts.ClusterPredictor.from_labels("segment", customers)
    for p in (soft, stand_in, ts.ClusterPredictor(KMeans(2).fit(blobs), blobs)):
        result, curves = ts.smart(p), ts.idea(p, p._data.names[1])
        assert str(pickle.loads(pickle.dumps(result))) == str(result)
        assert str(ts.smart(pickle.loads(pickle.dumps(p)))) == str(result)
        assert pickle.loads(pickle.dumps(curves)).local().equals(curves.local())
    curves = ts.idea(lambda X: X[:, 0] > 0, blobs, "x0")
    restored = pickle.loads(pickle.dumps(curves))
    assert restored.to_frame().equals(curves.to_frame())
    with pytest.raises(ValueError, match="could not be pickled"):
        restored.local()


@pytest.mark.parametrize("engine", ["polars", "dask"])
def test_lazy_tables_are_sampled(customers, engine):
    X = customers.drop("id")
    if engine == "dask":
        X = pytest.importorskip("dask.dataframe").from_pandas(X.to_pandas(), npartitions=3)
    X = X.lazy() if engine == "polars" else X
    p = ts.ClusterPredictor.from_labels("segment", X, sample_rows=150)
    by_function = ts.idea(lambda table: table["spend"] > 6, X, "spend", sample_rows=150)
    for result in (ts.smart(p), by_function, ts.describe_clusters(X, "segment", sample_rows=150)):
        assert "150 of the 300 rows" in result.notes[0]
    rows = columns_of(ts.smart(p).row_changes())["row"]
    assert p.labels.tolist() == customers["segment"].gather(rows).to_list()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda p, X: ts.smart(p, metric="f2"), ValueError, '"f2".*"fowlkes_mallows"'),
        (lambda p, X: ts.smart(p, average="mean"), ValueError, "'mean'.*'micro'"),
        (lambda p, X: ts.smart(p, n_repeats=10**6), ValueError, "1 to 10000"),
        (lambda p, X: ts.smart(p, n_repeats=2.5), TypeError, "2.5"),
        (lambda p, X: ts.smart(p, features=["x11"]), ValueError, 'did you mean "x1"'),
        (lambda p, X: ts.smart(p, features=[]), ValueError, "no features"),
        (lambda p, X: ts.smart(p, features={"g": []}), ValueError, "'g' has no columns"),
        (lambda p, X: ts.smart(p, repeats=3), TypeError, "'repeats'"),
        (lambda p, X: ts.smart(p, X), TypeError, "has its table already"),
        (lambda p, X: ts.smart(KMeans(2).fit(X)), TypeError, "its table X"),
        (lambda p, X: ts.smart(KMeans(2), X), ValueError, "not fitted"),
        (lambda p, X: ts.smart(KMeans, X), TypeError, "fitted instance"),
        (lambda p, X: ts.smart(p.labels, X), TypeError, "from_labels"),
        (lambda p, X: ts.smart(KMeans(2).fit(X), X, soft=True), ValueError, "predict_proba"),
        (lambda p, X: ts.smart(KMeans(2).fit(X), X[:0]), ValueError, "no rows"),
        (lambda p, X: ts.smart(KMeans(2).fit(X), X, batch_size="big"), ValueError, '"auto"'),
        (lambda p, X: ts.idea(p, ["x0", "x0"]), ValueError, "two different"),
        (lambda p, X: ts.idea(p), ValueError, "one name"),
        (lambda p, X: ts.idea(p, "x0", kind="all"), ValueError, "'global'"),
        (lambda p, X: ts.idea(p, "x0", grid="even"), ValueError, '"uniform"'),
        (lambda p, X: ts.idea(p, "x0", grid=[]), ValueError, "no values"),
        (lambda p, X: ts.idea(p, "x0", grid=[np.nan]), ValueError, "missing or infinite"),
        (lambda p, X: ts.idea(p, "x0", grid=["a"]), ValueError, "holds numbers"),
        (lambda p, X: ts.idea(p, "x0", grid=[1e300]), ValueError, "overflow"),
        (lambda p, X: ts.idea(p, "x0", grid=range(10**9)), ValueError, "limit"),
        (lambda p, X: ts.idea(p, "x0", grid_size=10**9), ValueError, "2 to 1000"),
        (lambda p, X: ts.idea(p, ["x0", "x1"], grid_size=300).local(), ValueError, "limit"),
        (lambda p, X: ts.idea(p, "x0").local([999]), ValueError, "positions of rows"),
        (lambda p, X: from_centers(X[:3], X, fuzziness=1), ValueError, "above 1"),
        (lambda p, X: from_centers(X[:3, :4], X), ValueError, "4 columns, but X has 5"),
        (lambda p, X: from_centers(X[:3] * np.nan, X), ValueError, "finite"),
        (
            lambda p, X: from_centers(X[:3], X * [1, np.nan, 1, 1, 1]),
            ValueError,
            '"x1" has missing',
        ),
        (lambda p, X: from_centers(X[:3], X * [1, 1, np.inf, 1, 1]), ValueError, '"x2" holds inf'),
        (lambda p, X: from_centers([[0], [1]], {"t": ["a", "b"]}), ValueError, '"t" holds text'),
        (lambda p, X: ts.describe_clusters(X, p.labels, n_rules=0), ValueError, "n_rules=0"),
        (lambda p, X: ts.describe_clusters(X, X[:, 0]), ValueError, "look like measurements"),
        (lambda p, X: ts.describe_clusters(X, p.labels * 0), ValueError, "only one class"),
    ],
)
def test_mistakes_get_clear_errors(soft, blobs, call, error, message):
    with pytest.raises(error, match=message):
        call(soft, blobs)


CELLS = st.sampled_from([0.0, 1.0, -1.0, 2.5, 1e-12, 1e150, np.nan]) | st.floats(-5, 5)


def explained(p):
    shares = ts.idea(p, "x0", grid_size=4).to_frame().group_by("x0").sum()["share"]
    assert shares.to_numpy() == pytest.approx(1)
    return ts.smart(p).to_frame()["importance"]


CALLS = {
    "centres": lambda X, labels: explained(from_centers(X[[0, -1]], X, fuzziness=1.5)),
    "labels": lambda X, labels: explained(from_labels(labels, X)),
    "nearest row": lambda X, labels: explained(from_labels(labels, X, metric="euclidean")),
    "rules": lambda X, labels: ts.describe_clusters(X, labels).to_frame()["precision"],
    "profile": lambda X, labels: ts.profile_clusters(X, labels).shares.values(),
}
# Every refusal that a table of numbers may meet.
REFUSALS = (
    "only one (class|cluster)|would be its own|missing values|must be finite|missing in every row"
    "|overflow|no column varies|cannot have been fitted"
)


@given(arrays(float, st.tuples(st.integers(1, 70), st.integers(1, 4)), elements=CELLS))
def test_any_table_gives_shares_or_a_known_refusal(X):
    for call in CALLS.values():
        refusal = ""
        try:
            assert all(0 <= value <= 1 for value in call(X, np.nan_to_num(X[:, 0]) > 0.5))
        except ValueError as error:
            refusal = str(error)
        assert not refusal or re.search(REFUSALS, refusal)


@settings(max_examples=15)
@given(arrays(float, st.tuples(st.integers(40, 70), st.integers(1, 4)), elements=st.floats(-5, 5)))
def test_two_groups_far_apart_are_never_refused(X):
    labels = np.arange(len(X)) >= len(X) // 2
    X[:, 0] += 40 * labels + np.arange(len(X)) / 100
    for name, call in CALLS.items():
        assert 0.3 < max(call(X, labels)) <= 1, name


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_wide_table_needs_little_memory():
    script = """
import numpy as np, tabsight as ts
X = np.random.default_rng(0).normal(size=(1400, 7000))
p = ts.ClusterPredictor.from_centers(X[:8], X, fuzziness=2)
assert len(ts.smart(p).to_frame()) == 7000 and len(ts.idea(p, "x9").to_frame()) == 160
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    output = subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    assert int(output.stdout) < 600_000


def test_excluded_columns_reach_only_a_model_that_needs_them(blobs):
    X = pl.DataFrame(blobs, [f"x{j}" for j in range(5)])
    for table in (X, blobs):
        for model in (KMeans(3).fit(table), KMeans(3).fit(table[:, :4]), lambda t: t[:, 4] > 0):
            assert sorted(ts.smart(model, table, exclude=["x4"]).features) == X.columns[:4]


def test_centres_with_only_numbered_columns_go_by_position(blobs):
    centres = pytest.importorskip("pandas").DataFrame(blobs[:3])
    expected = from_centers(blobs[:3], blobs).labels
    assert np.array_equal(from_centers(centres, pl.DataFrame(blobs)).labels, expected)
