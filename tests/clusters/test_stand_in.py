"""The stand-ins."""

import numpy as np
import polars as pl
import pytest
from sklearn.cluster import DBSCAN, HDBSCAN, AgglomerativeClustering, KMeans, SpectralClustering
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_circles
from sklearn.metrics import pairwise_distances
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

import tabsight as ts

from_labels = ts.ClusterPredictor.from_labels


def unchanged(table):
    return table


def nearest_other(distances, labels):
    return labels[(distances + np.diag(np.full(len(labels), np.inf))).argmin(axis=1)]


@pytest.mark.parametrize("sparse_threshold", [0, 1])
def test_pipeline_ending_in_hdbscan(customers, sparse_threshold):
    X = customers.drop("segment")
    encode = make_column_transformer(
        (StandardScaler(), ["spend"]),
        (OneHotEncoder(), ["plan"]),
        sparse_threshold=sparse_threshold,
    )
    model = make_pipeline(encode, HDBSCAN(min_cluster_size=20, copy=True)).fit(X)
    p = ts.ClusterPredictor(model, X)
    result = ts.smart(p)
    assert np.array_equal(p.labels, model[-1].labels_)
    assert set(result.features[:2]) == {"spend", "plan"}
    assert result.importance[1] > 0.2
    assert result.importance[2:].tolist() == [0, 0, 0]


@pytest.mark.parametrize("n_rows", [300, 6000])
@pytest.mark.parametrize("gap", [0, 6])
@pytest.mark.parametrize("metric", ["auto", "gower"])
def test_labels_set_by_one_column_of_twenty(n_rows, gap, metric):
    X = np.random.default_rng(0).normal(size=(n_rows, 20))
    labels = X[:, 7] > 0
    X[:, 7] += gap * labels
    result = ts.smart(from_labels(labels, X, metric=metric), n_repeats=2)
    assert result.features[0] == "x7"
    assert result.importance[0] > max(0.4, 5 * result.importance[1])
    assert ("5,000 rows" in str(result)) == (n_rows > 5000 and metric == "gower")


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler()], ids=str)
def test_labels_alone_give_the_pipelines_own_importances(scaler):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(1500, 4)) + rng.normal(size=(1500, 1))
    X = pl.DataFrame(np.exp(numbers / 3)).with_columns(
        plan=np.where(numbers[:, 0] + rng.normal(size=1500) > 0, "plus", "basic"),
        city=rng.choice(["Oslo", "Lima", "Pune"], 1500),
    )
    encode = make_column_transformer((OneHotEncoder(), ["plan", "city"]), remainder=scaler)
    model = ts.ClusterPredictor(make_pipeline(encode, KMeans(4, random_state=0)).fit(X), X)
    stand_in = from_labels(model.labels, X)
    own, found = (ts.smart(p).to_frame().sort("feature")["importance"] for p in (model, stand_in))
    assert stand_in.fidelity > 0.97
    assert (own - found).abs().max() < 0.02


def test_rings_get_the_nearest_row():
    X, labels = make_circles(300, noise=0.03, factor=0.4, random_state=0)
    p = from_labels(labels, X)
    assert (p.stand_in, p.fidelity) == ("nearest_row", 1)


@pytest.mark.parametrize("are_copies", [False, True])
def test_fidelity_is_measured_on_whole_held_out_groups(are_copies):
    rng, customer = np.random.default_rng(0), np.repeat(np.arange(100), 5)
    X = rng.normal(size=(100, 4))[customer] + (not are_copies) * rng.normal(size=(500, 4)) / 100
    labels = rng.integers(3, size=100)[customer]
    assert from_labels(labels, X, groups=np.arange(500)).fidelity > 0.95
    with pytest.raises(ts.UnsuitableError, match="explanations would be its own"):
        from_labels(labels, X, groups=None if are_copies else customer)


def test_a_code_for_unknown_does_not_squash_its_column():
    X = np.random.default_rng(0).uniform(18, 80, (400, 3))
    labels = X[:, 0] > 50
    X[0, 0] = 99_999
    p = from_labels(labels, X)
    assert p.fidelity > 0.97
    assert p.notes[0].kind == "wild_value"


@pytest.mark.parametrize("shape", [(400, 5), (60, 2000)])
def test_random_labels_are_refused(shape):
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="explanations would be its own"):
        from_labels(rng.integers(3, size=shape[0]), rng.normal(size=shape))


@pytest.mark.parametrize(
    ("model", "metric"),
    [
        (DBSCAN(eps=0.9), {"metric": "euclidean"}),
        (DBSCAN(eps=1.6, metric="minkowski", p=1), {"metric": "manhattan"}),
        (DBSCAN(eps=0.75, metric="minkowski", p=3), {"metric": "minkowski", "p": 3}),
        (AgglomerativeClustering(4), {"metric": "euclidean"}),
        (AgglomerativeClustering(4, metric="cosine", linkage="average"), {"metric": "cosine"}),
        (SpectralClustering(4, gamma=0.3, random_state=0), {"metric": "euclidean"}),
    ],
    ids=str,
)
def test_searches_in_the_models_own_space(blobs, model, metric):
    pipeline = make_pipeline(StandardScaler(), model).fit(blobs)
    space = pipeline[0].transform(blobs)
    p = ts.ClusterPredictor(pipeline, blobs)
    expected = nearest_other(pairwise_distances(space, **metric), model.labels_)
    assert np.array_equal(p.assigned, expected)
    assert p.fidelity == np.mean(expected == model.labels_)
    assert np.array_equal(p.predict(blobs), model.labels_)
    moved = blobs.copy()
    moved[:, 1] = 95
    distances = pairwise_distances(pipeline[0].transform(moved), space, **metric)
    found = ts.idea(p, "x1", grid=[95]).local()["cluster"]
    assert np.array_equal(found, nearest_other(distances, model.labels_))


@pytest.mark.parametrize(
    ("metric", "untidy"),
    [
        ("euclidean", None),
        ("euclidean", "outliers"),
        ("manhattan", None),
        ("gower", None),
        ("gower", "levels"),
        ("gower", "gaps"),
        ("gower", "empty rows"),
        ("gower", "ties"),
    ],
)
def test_the_pruned_search_matches_a_full_one(blobs, metric, untidy):
    X, rng = blobs / blobs.std(axis=0), np.random.default_rng(0)
    labels = AgglomerativeClustering(4).fit_predict(X)
    if untidy == "outliers":
        X[::9, 0] = 1e12
    if untidy == "gaps":
        X[:, 1:][rng.random((len(X), 4)) < 0.03] = np.nan
    if untidy == "empty rows":
        X[:12], X[12:30, 1:] = np.nan, np.nan
    X = pl.DataFrame(X.round() if untidy == "ties" else X, [f"x{j}" for j in range(5)])
    if untidy == "levels":
        X = X.with_columns(pl.col("x4").round().cast(pl.String), constant=1)
    pruned, full = (from_labels(labels, X, metric=metric, transform=t) for t in (None, unchanged))
    for features in (None, {"pair": ["x0", "x4"], "all": X.columns}):
        a, b = (ts.smart(p, features=features, n_repeats=3) for p in (pruned, full))
        assert a.row_changes().equals(b.row_changes())
        assert a.to_frame().equals(b.to_frame())
    a, b = (ts.idea(p, ["x4", "x0"], grid_size=3).local() for p in (pruned, full))
    assert a.equals(b)


def test_a_clipping_scaler_applies_to_the_grid(blobs):
    model = make_pipeline(MinMaxScaler(clip=True), AgglomerativeClustering(4)).fit(blobs)
    shares = ts.idea(model, blobs, "x0", grid=[blobs[:, 0].max(), 1e6]).to_frame()["share"]
    assert shares[:4].to_list() == shares[4:].to_list()


def test_plain_labels_follow_the_table_policy(customers, frame):
    X = frame(customers.with_columns(pl.when(pl.col("age") > 20).then("segment")))
    p = from_labels("segment", X)
    result = ts.smart(p)
    assert "id" in result.notes[1]
    assert "where the label is missing" in result.notes[0]
    assert set(result.features[:2]) == {"spend", "plan"}
    assert dict(zip(result.features, result.importance, strict=True))["id"] == 0
    kept = np.flatnonzero(customers["age"] > 20)
    assert np.array_equal(result.row_changes()["row"], kept)
    reordered = frame(customers.select(reversed(customers.columns))[kept])
    assert np.array_equal(p.predict(reordered), p.labels)


def test_precomputed_distances(blobs):
    distances = pairwise_distances(blobs / blobs.std(axis=0))
    model = AgglomerativeClustering(3, metric="precomputed", linkage="average").fit(distances)
    assert "labels alone" in ts.ClusterPredictor(model, blobs).notes[0]
    with pytest.raises(ValueError, match="precomputed"):
        ts.ClusterPredictor(model, distances)


def test_other_rows_or_columns_are_refused(blobs):
    X = pl.DataFrame(blobs)
    model = make_pipeline(StandardScaler(), AgglomerativeClustering(4)).fit(X)
    with pytest.raises(ValueError, match="333 rows that it was fitted to"):
        ts.smart(model, X[:100])
    with pytest.raises(ValueError, match='no column "column_0"'):
        ts.smart(model, X[:, 1:])
    assert str(ts.smart(model, X[:, ::-1])) == str(ts.smart(model, X))
    with pytest.raises(ValueError, match="in this order"):
        ts.smart(model, X.reverse())


def test_rows_that_hdbscan_could_not_cluster_are_left_out(blobs):
    X = blobs / blobs.std(axis=0)
    X[:3, 1] = np.nan
    p = ts.ClusterPredictor(HDBSCAN(min_cluster_size=15, copy=True).fit(X), X)
    assert "Left out 3 rows" in p.notes[0]
    assert (len(p.labels), p.labels.min()) == (330, -1)


def test_a_pipeline_that_starts_with_passthrough_gets_its_columns_by_name(blobs):
    X = pl.DataFrame(blobs)
    model = make_pipeline("passthrough", StandardScaler(), AgglomerativeClustering(4)).fit(X)
    found, expected = (ts.smart(model, table) for table in (X[:, ::-1], X))
    assert found.to_frame().equals(expected.to_frame())


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis"])
def test_metrics_whose_parameters_come_from_the_data(blobs, metric):
    model = AgglomerativeClustering(4, metric=metric, linkage="complete").fit(blobs)
    expected = nearest_other(pairwise_distances(blobs, metric=metric), model.labels_)
    assert np.array_equal(ts.ClusterPredictor(model, blobs).assigned, expected)


@pytest.mark.parametrize("n_gappy", [1, 20, 60])
def test_rows_that_are_mostly_gaps_do_not_become_the_neighbours_of_others(n_gappy):
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 2
    X = np.column_stack([rng.random((200, 4)) + 3 * labels[:, None], rng.random(200) < 0.5])
    X[:n_gappy, :4] = np.nan
    assigned = from_labels(labels, X, metric="gower").assigned
    assert np.array_equal(assigned[n_gappy:], labels[n_gappy:])
