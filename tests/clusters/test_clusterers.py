"""Models that do not fit their table are refused, and each library's conventions hold."""

import numpy as np
import polars as pl
import pytest
from sklearn import cluster
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import pairwise_distances
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, minmax_scale, scale

import tabsight as ts

IRIS, WINE = load_iris().data, load_wine().data
MISFIT = "cannot have been fitted to columns like these"
MODELS = [
    cluster.KMeans(3, random_state=0),
    cluster.MiniBatchKMeans(3, random_state=0),
    cluster.BisectingKMeans(3, random_state=0),
    GaussianMixture(3, covariance_type="diag", random_state=0),
]


@pytest.mark.parametrize("model", MODELS, ids=str)
@pytest.mark.parametrize("X", [IRIS, WINE], ids=["iris", "wine"])
def test_other_scales_are_refused_with_their_cause(model, X):
    for scaled in (scale(X), minmax_scale(X)):
        with pytest.raises(ValueError, match=f"{MISFIT}.*fitted to scaled columns"):
            ts.ClusterPredictor(model.fit(scaled), X)
        with pytest.raises(ValueError, match=f"{MISFIT}.*X looks scaled"):
            ts.ClusterPredictor(model.fit(X), scaled)


def test_other_mistakes_of_that_kind():
    model = cluster.KMeans(3, random_state=0)
    for call in (
        lambda: ts.smart(model.fit(WINE), WINE[:, ::-1]),
        lambda: ts.smart(make_pipeline(StandardScaler(), model).fit(WINE), scale(WINE)),
        lambda: ts.smart(cluster.Birch(n_clusters=3).fit(scale(WINE)), WINE),
        lambda: ts.smart(cluster.DBSCAN(0.8).fit(scale(IRIS)), IRIS),
        lambda: ts.ClusterPredictor.from_centers(model.fit(scale(WINE)).cluster_centers_, WINE),
    ):
        with pytest.raises(ValueError, match=MISFIT):
            call()


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_fresh_shuffled_filtered_and_drifted_rows_still_work(model):
    rng = np.random.default_rng(0)
    for X in (IRIS, scale(WINE), rng.lognormal(size=(400, 30))):
        model.fit(X[::2])
        top = X[X[:, 0] > np.quantile(X[:, 0], 0.8)]
        for rows in (X[1::2], rng.permutation(X), top, X + X.std(axis=0) / 2, X[:5]):
            assert np.array_equal(ts.ClusterPredictor(model, rows).labels, model.predict(rows))


@pytest.mark.parametrize("weight", [1e-4, 1e4])
def test_the_scale_of_the_fits_weights_refuses_nothing(weight):
    model = cluster.KMeans(3, random_state=0).fit(IRIS, sample_weight=np.full(150, weight))
    assert np.array_equal(ts.ClusterPredictor(model, IRIS).labels, model.labels_)


def nearest_other(distances, labels):
    return labels[(distances + np.diag(np.full(len(labels), np.inf))).argmin(axis=1)]


def stretched(a, b):
    return np.abs((a - b) * [5, 1, 1, 0.2, 1]).sum()


@pytest.mark.parametrize(
    "model",
    [
        cluster.DBSCAN(3.5, min_samples=3, metric=stretched),
        cluster.AgglomerativeClustering(
            3, metric=lambda X: pairwise_distances(X, metric=stretched), linkage="average"
        ),
        cluster.SpectralClustering(
            3, affinity=lambda a, b: np.exp(-stretched(a, b)), random_state=0
        ),
    ],
    ids=["of two rows", "of the table", "a similarity"],
)
def test_a_users_function_is_called_as_its_library_calls_it(blobs, model):
    X = scale(blobs[:50])
    expected = nearest_other(pairwise_distances(X, metric=stretched), model.fit(X).labels_)
    assert np.array_equal(ts.ClusterPredictor(model, X).assigned, expected)


@pytest.mark.parametrize("kind", [cluster.AffinityPropagation, cluster.SpectralClustering])
def test_precomputed_affinities(customers, kind):
    X = customers.select("spend").to_numpy()
    affinities = np.exp(-pairwise_distances(X) / 6)
    options = (
        {"preference": -20, "damping": 0.9}
        if kind is cluster.AffinityPropagation
        else {"n_clusters": 2}
    )
    model = kind(affinity="precomputed", random_state=0, **options).fit(affinities)
    p = ts.ClusterPredictor(model, X)
    assert np.array_equal(p.labels, model.labels_)
    assert p.fidelity > 0.95
    with pytest.raises(ValueError, match="precomputed distances or affinities"):
        ts.ClusterPredictor(model, affinities)


@pytest.mark.parametrize("metric", ["seuclidean", "mahalanobis", "minkowski"])
def test_the_hdbscan_packages_metric_parameters(blobs, metric):
    hdbscan = pytest.importorskip("hdbscan")
    variances = blobs.var(axis=0) * [1, 4, 1, 0.5, 1]
    X, given, same = {
        "seuclidean": (blobs.copy(), {"V": variances}, {"V": variances}),
        "mahalanobis": (blobs.copy(), {"V": np.diag(variances)}, {"VI": np.diag(1 / variances)}),
        "minkowski": (scale(blobs), {"p": 3}, {"p": 3}),
    }[metric]
    model = hdbscan.HDBSCAN(
        min_cluster_size=15, min_samples=3, metric=metric, core_dist_n_jobs=1, **given
    ).fit(X)
    expected = nearest_other(pairwise_distances(X, metric=metric, **same), model.labels_)
    assert np.array_equal(ts.ClusterPredictor(model, X).assigned, expected)


def test_rows_that_the_hdbscan_package_could_not_cluster_are_left_out(blobs):
    hdbscan = pytest.importorskip("hdbscan")
    X = scale(blobs)
    X[:3, 1] = np.nan
    p = ts.ClusterPredictor(hdbscan.HDBSCAN(min_cluster_size=15, min_samples=3).fit(X), X)
    assert p.rows.tolist() == list(range(3, 333))


def test_noise_has_one_count_and_is_never_a_cluster(blobs):
    X = scale(blobs)
    X[:4, 1], X[4:6, 0] = np.nan, np.inf
    model = cluster.HDBSCAN(min_cluster_size=15, copy=True).fit(X)
    labels, n_noise = model.labels_, np.count_nonzero(model.labels_ == -1)
    own, plain = ts.ClusterPredictor(model, X), ts.ClusterPredictor.from_labels(labels, X)
    assert np.count_nonzero(own.assigned == -1) != n_noise
    for result in (
        ts.smart(own),
        ts.smart(plain),
        ts.describe_clusters(X, labels),
        ts.profile_clusters(X, labels),
    ):
        assert any(f"The label -1 ({n_noise} rows)" in note for note in result.notes)
        assert any("Left out 6 rows" in note for note in result.notes)
        assert list(getattr(result, "sizes", None) or result.clusters) == list(
            range(labels.max() + 1)
        )
    curves = ts.idea(own, "x0")
    assert "cluster -1" not in str(curves)
    legend = curves.plot().get_legend()
    red, green, blue, _ = legend.get_patches()[-1].get_facecolor()
    assert legend.get_texts()[-1].get_text() == "noise"
    assert red == green == blue


def test_negative_labels_of_ones_own_stay_clusters(blobs):
    labels = np.digitize(blobs[:, 0], np.quantile(blobs[:, 0], [0.3, 0.6])) - 2
    assert list(ts.profile_clusters(blobs, labels, noise=None).sizes) == [-2, -1, 0]
    assert list(ts.profile_clusters(blobs, 5 * labels).sizes) == [-10, -5, 0]


@pytest.mark.parametrize("kind", ["called", "labels"])
def test_a_missing_level_is_on_the_grid(frame, kind):
    plan = ["basic", "plus", None] * 40
    X, labels = (
        frame({"plan": plan, "z": np.arange(120) % 7}),
        np.array([it is None for it in plan]) * 1,
    )
    p = ts.ClusterPredictor.from_labels(labels, X)
    p = ts.ClusterPredictor(p.predict, X) if kind == "called" else p
    curves = ts.idea(p, "plan")
    found = pl.DataFrame(curves.to_frame()).filter(cluster=1)
    assert found["plan", "share"].rows() == [("basic", 0), ("plus", 0), (None, 1)]
    assert curves.plot().get_xticklabels()[-1].get_text() == "(missing)"
