"""Native paths behind encoders, and for the kmodes package, give what calling the model gives."""

import numpy as np
import polars as pl
import pytest
from sklearn import preprocessing as pre
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA, TruncatedSVD
from sklearn.impute import SimpleImputer
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from support import columns_of, convert

import tabsight as ts
from tabsight import _core

NUMBERS, TEXTS = ["spend", "age"], ["plan", "city"]


@pytest.fixture(scope="module")
def untidy(customers):
    """With gaps, and a level that differs from another only by a space."""
    pytest.importorskip("pandas")
    rows = pl.int_range(300)
    X = customers.drop("segment").with_columns(
        spend=pl.when(rows % 11 > 0).then("spend"),
        city=pl.when(rows == 2).then(pl.lit("Oslo ")).when(rows % 13 > 0).then("city"),
    )
    return X.to_pandas()


def encode(numbers=(), texts=None, **options):
    texts = texts or pre.OneHotEncoder()
    numbers = make_pipeline(SimpleImputer(add_indicator=True), *numbers, pre.StandardScaler())
    return make_column_transformer((numbers, NUMBERS), (texts, TEXTS), **options)


def is_native(predictor):
    return isinstance(predictor._bound.runner, _core.ClusterEngine)


def assert_same(native, called, names):
    assert is_native(native)
    assert np.array_equal(native.labels, called.labels)
    groups = {"both": names} | {name: name for name in names}
    a, b = (ts.smart(p, features=groups, n_repeats=2) for p in (native, called))
    assert a.importance[0] > 0
    assert columns_of(a.row_changes()) == columns_of(b.row_changes())
    for grid in ("quantile", "uniform"):
        a, b = (ts.idea(p, names, grid=grid, grid_size=3) for p in (native, called))
        assert columns_of(a.to_frame())["share"] == pytest.approx(columns_of(b.to_frame())["share"])


ORDINAL = pre.OrdinalEncoder(encoded_missing_value=-1)
STEPS = {
    "one-hot": [encode()],
    "sparse": [encode(sparse_threshold=1), TruncatedSVD(3, random_state=0)],
    "PCA": [encode(), PCA(4, whiten=True), pre.StandardScaler()],
    "ordinal": [encode(texts=ORDINAL), pre.MinMaxScaler(clip=True)],
    "filled levels": [
        encode(
            texts=make_pipeline(
                SimpleImputer(strategy="most_frequent"), pre.OneHotEncoder(drop="first")
            )
        )
    ],
    "rare levels": [
        encode(texts=pre.OneHotEncoder(min_frequency=30)).set_params(
            transformer_weights={"pipeline": 0.5}
        )
    ],
    "curved": [encode([pre.PowerTransformer()]), PCA(3)],
}


@pytest.mark.parametrize("name", STEPS)
def test_k_means_behind_encoders(untidy, name):
    model = make_pipeline(*STEPS[name], KMeans(5, random_state=0)).fit(untidy)
    assert_same(
        ts.ClusterPredictor(model, untidy),
        ts.ClusterPredictor(model.predict, untidy),
        ["spend", "city"],
    )


def test_a_soft_mixture_behind_pca(blobs):
    model = make_pipeline(pre.StandardScaler(), PCA(3), GaussianMixture(3, random_state=0)).fit(
        blobs
    )
    native, called = (
        ts.ClusterPredictor(it, blobs, soft=True) for it in (model, model.predict_proba)
    )
    assert_same(native, called, ["x0", "x3"])


def test_a_polars_frame(customers):
    model = make_pipeline(encode(), KMeans(5, random_state=0)).fit(customers)
    native = ts.ClusterPredictor(model, customers, categorical=["age"])
    assert_same(
        native, ts.ClusterPredictor(model.predict, customers, categorical=["age"]), ["age", "plan"]
    )


@pytest.mark.parametrize(
    "steps",
    [
        [pre.Normalizer()],
        [pre.PolynomialFeatures()],
        [PCA(3), pre.PowerTransformer()],
        [pre.FunctionTransformer(np.sort)],
    ],
    ids=str,
)
def test_steps_that_are_no_sum_over_the_columns_are_called(blobs, steps):
    assert not is_native(ts.ClusterPredictor(make_pipeline(*steps, KMeans(3)).fit(blobs), blobs))


def test_k_modes_with_its_many_ties():
    kmodes = pytest.importorskip("kmodes.kmodes")
    X = np.random.default_rng(0).choice([0, 49, 7], (80, 4), p=[0.5, 0.4, 0.1])
    X[:, 0] = 49 * (X[:, 0] > 0)
    for table in (X, X.astype(str)):
        model = kmodes.KModes(3, n_init=1).fit(table)
        native, called = (
            ts.ClusterPredictor(it, table, categorical=["x0", "x2"])
            for it in (model, model.predict)
        )
        assert_same(native, called, ["x0", "x2"])


@pytest.mark.parametrize("order", [[1, 2], [2, 1]])
def test_k_prototypes_finds_its_categorical_columns(customers, order):
    kprototypes = pytest.importorskip("kmodes.kprototypes")
    pytest.importorskip("pandas")
    X = convert(customers.select("spend", "plan", "city", pl.col("age") / 20)[:80], "pandas")
    model = kprototypes.KPrototypes(4, n_init=1, random_state=0).fit(X, categorical=order)
    declared = [] if order == [1, 2] else ["city", "plan"]
    called = ts.ClusterPredictor(lambda table: model.predict(table, categorical=order), X)
    assert_same(ts.ClusterPredictor(model, X, categorical=declared), called, ["spend", "city"])
    if declared:
        with pytest.raises(ValueError, match="in the order that fit was given"):
            ts.ClusterPredictor(model, X)


@pytest.fixture(scope="module")
def covered():
    """Six columns say whether a customer has internet; two others split the rest."""
    rng = np.random.default_rng(0)
    has_none = rng.random(600) < 0.3
    services = {
        f"service{at}": np.where(has_none, "none", rng.choice(["y", "n"], 600)) for at in range(6)
    }
    X = pl.DataFrame(services | {"age": rng.normal(size=600), "coin": rng.random(600) < 0.5})

    def predict(table):
        votes = sum((table[name] == "none").to_numpy().astype(int) for name in services)
        return np.where(votes > 3, 0, 1 + (table["age"] > 1.5).to_numpy())

    return ts.ClusterPredictor(predict, X), list(services)


def test_related_columns_are_shuffled_together(covered):
    p, services = covered
    found = ts.smart(p, features="related")
    assert sorted(map(sorted, found.groups.values())) == [["age"], ["coin"], services]
    name = next(it for it in found.features if "related" in it)
    expected = ts.smart(p, features={name: services}).importance[0]
    assert found.importance[found.features.index(name)] == expected > 0.3
    assert max(map(len, ts.smart(p, features="related", exclude="service0").groups.values())) == 5


def test_plain_smart_says_when_a_group_matters_far_more(covered, blobs):
    p, services = covered
    [note] = ts.smart(p).notes
    assert "cover for each other" in note
    assert sorted(note.columns) == services
    twins = np.column_stack([blobs[:, 0], blobs[:, 0] + blobs[:, 2]])
    assert ts.smart(lambda table: table[:, 0] > 0, twins).notes == []
