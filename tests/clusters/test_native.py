"""Each native path gives what calling the model gives."""

import numpy as np
import pytest
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

import tabsight as ts
from tabsight import _core

GROUPS = {"first": ["x0"], "pair": ["x3", "x1"], "three": ["x0", "x2", "x4"]}


def kmeans():
    return KMeans(4, random_state=0)


def is_native(predictor):
    return isinstance(predictor._bound.runner, _core.ClusterEngine)


def assert_same_explanations(native, general, tolerance=1e-10):
    assert is_native(native)
    assert not is_native(general)
    assert np.array_equal(native.labels, general.labels)
    for features in (None, GROUPS):
        a, b = (ts.smart(p, features=features, average=None) for p in (native, general))
        assert a.to_frame().equals(b.to_frame())
        assert a.row_changes().equals(b.row_changes())
    for features, options in [
        ("x1", {"by_cluster": True}),
        ("x0", {"grid": [-50, 0.25, 50]}),
        (["x3", "x0"], {"grid_size": 3}),
    ]:
        a, b = (ts.idea(p, features, **options) for p in (native, general))
        for first, second in [(a.to_frame(), b.to_frame()), (a.local(), b.local())]:
            assert first.schema == second.schema
            np.testing.assert_allclose(first.to_numpy(), second.to_numpy(), 0, tolerance)


def check_model(model, X, soft=False, **options):
    method = model.predict_proba if soft else model.predict
    native = ts.ClusterPredictor(model, X, soft=soft)
    general = ts.ClusterPredictor(lambda table: method(table), X, soft=soft)
    assert_same_explanations(native, general, **options)


@pytest.mark.parametrize("kind", [KMeans, MiniBatchKMeans])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_k_means(blobs, kind, dtype):
    X = blobs.astype(dtype)
    check_model(kind(4, random_state=0).fit(X), X)


@pytest.mark.parametrize("soft", [False, True])
@pytest.mark.parametrize("covariance", ["full", "tied", "diag", "spherical"])
def test_gaussian_mixtures(blobs, covariance, soft):
    model = GaussianMixture(4, covariance_type=covariance, random_state=0).fit(blobs)
    check_model(model, blobs, soft)


def test_single_precision_mixture(blobs):
    X = blobs.astype(np.float32)
    check_model(GaussianMixture(4, random_state=0).fit(X), X, soft=True, tolerance=1e-3)


@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler()],
        [StandardScaler(with_mean=False)],
        [StandardScaler(with_std=False)],
        [StandardScaler(with_mean=False, with_std=False)],
        [StandardScaler(copy=False)],
        [MinMaxScaler()],
        [MinMaxScaler((-2, 3), clip=True)],
        [MaxAbsScaler()],
        [MaxAbsScaler(clip=True) if "clip" in MaxAbsScaler().get_params() else MaxAbsScaler()],
        [RobustScaler(unit_variance=True)],
        [RobustScaler(with_centering=False)],
        [RobustScaler(with_scaling=False)],
        [MinMaxScaler(clip=True), "passthrough", make_pipeline(StandardScaler(), MaxAbsScaler())],
    ],
    ids=str,
)
def test_scalers_with_a_constant_column_and_rows_out_of_range(blobs, steps):
    fitted_on = blobs[:60].copy()
    fitted_on[:, 4] = 2.5
    X = blobs.copy()
    check_model(make_pipeline(*steps, kmeans()).fit(fitted_on), X)
    assert np.array_equal(X, blobs)


@pytest.mark.parametrize("fuzziness", [None, 1.3, 2, 3.5])
def test_centres(blobs, fuzziness):
    centres = blobs[:4]

    def by_definition(X):
        squared = ((X[:, np.newaxis] - centres) ** 2).sum(axis=2)
        if fuzziness is None:
            return squared.argmin(axis=1)
        weights = np.maximum(squared, 1e-60) ** (-1 / (fuzziness - 1))
        return weights / weights.sum(axis=1, keepdims=True)

    native = ts.ClusterPredictor.from_centers(centres, blobs, fuzziness=fuzziness)
    assert_same_explanations(native, ts.ClusterPredictor(by_definition, blobs, soft=native.soft))
    if native.soft:
        np.testing.assert_allclose(native.predict_proba(blobs), by_definition(blobs), atol=1e-10)


def test_ties_go_to_the_first_centre():
    X = np.random.default_rng(0).integers(3, size=(200, 5))
    model = kmeans().fit(X)
    model.cluster_centers_ = np.array([[0.0] * 5, [2.0] * 5, [2, 0, 2, 0, 1], [2.0] * 5])
    check_model(model, X)


def test_replacing_an_outlier_loses_no_precision(blobs):
    X, centres = blobs.copy(), np.vstack([blobs[:3], blobs[3] + [1e12, 0, 0, 0, 0]])
    X[::7, 0] = 1e12
    general = ts.ClusterPredictor(lambda t: ((t[:, None] - centres) ** 2).sum(2).argmin(1), X)
    assert_same_explanations(ts.ClusterPredictor.from_centers(centres, X), general)


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e150, 0), (1, 1e9)])
def test_units_do_not_matter(blobs, scale, offset):
    def explain(X):
        return ts.smart(ts.ClusterPredictor.from_centers(X[:4], X)).to_frame()

    assert explain(blobs * scale + offset).equals(explain(blobs))


def test_models_with_their_own_predict_are_called(blobs):
    class Parity(KMeans):
        def predict(self, X):
            return (X[:, 2] > -5).astype(int)

    class OwnPipeline(Pipeline):
        def predict(self, X):
            return (X[:, 2] > -5).astype(int)

    patched = kmeans().fit(blobs)
    patched.predict = lambda X: (X[:, 2] > -5).astype(int)
    for model in (Parity(2).fit(blobs), OwnPipeline([("k", kmeans())]).fit(blobs), patched):
        result = ts.smart(model, blobs)
        assert result.features[0] == "x2"
        assert not result.importance[1:].any()


def test_frames_with_booleans_run_natively(blobs, frame):
    X = frame({f"x{j}": blobs[:, j] for j in range(4)} | {"flag": blobs[:, 4] > 0})
    model = make_pipeline(StandardScaler(), kmeans()).fit(X)
    native, general = ts.ClusterPredictor(model, X), ts.ClusterPredictor(model.predict, X)
    assert is_native(native)
    assert ts.smart(native).to_frame().equals(ts.smart(general).to_frame())
    assert ts.idea(native, "flag").to_frame().equals(ts.idea(general, "flag").to_frame())


def test_thread_count_changes_nothing():
    X = np.random.default_rng(0).normal(size=(9000, 4))
    p = ts.ClusterPredictor.from_centers(X[:5], X, fuzziness=1.7)
    smarts = [ts.smart(p, n_jobs=n).to_frame() for n in (1, 3)]
    ideas = [ts.idea(p, "x1", n_jobs=n, by_cluster=True).to_frame() for n in (1, 3)]
    assert smarts[0].equals(smarts[1])
    assert ideas[0].equals(ideas[1])
