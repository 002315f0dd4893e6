"""Why a row is in its cluster, and what would move it."""

import itertools
import math

import numpy as np
import polars as pl
import pytest
from sklearn.cluster import AgglomerativeClustering, KMeans
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import columns_of

import tabsight as ts


@pytest.fixture(scope="module")
def predictors(customers, blobs):
    X = customers.drop("id", "segment")
    encode = make_column_transformer(
        (OneHotEncoder(), ["plan", "city"]), remainder=StandardScaler()
    )
    pipeline = make_pipeline(encode, PCA(4), KMeans(4, random_state=0)).fit(X)
    mixture = GaussianMixture(4, random_state=0).fit(blobs)
    tree = make_pipeline(StandardScaler(), AgglomerativeClustering(3)).fit(blobs)
    return {
        "k-means": ts.ClusterPredictor(KMeans(4, random_state=0).fit(blobs), blobs),
        "pipeline": ts.ClusterPredictor(pipeline, X),
        "mixture": ts.ClusterPredictor(mixture, blobs),
        "fuzzy": ts.ClusterPredictor.from_centers(blobs[:3], blobs, fuzziness=2),
        "called": ts.ClusterPredictor(mixture.predict, blobs),
        "called, soft": ts.ClusterPredictor(mixture.predict_proba, blobs, soft=True),
        "called, text": ts.ClusterPredictor(
            lambda t: np.where((t["plan"] == "plus") & (t["age"] > 50), "a", "b"), X
        ),
        "labels": ts.ClusterPredictor.from_labels(customers["segment"], X),
        "nearest row": ts.ClusterPredictor(tree, blobs),
    }


KINDS = [
    "k-means",
    "pipeline",
    "mixture",
    "fuzzy",
    "called",
    "called, soft",
    "called, text",
    "labels",
    "nearest row",
]


@pytest.mark.parametrize("kind", KINDS)
def test_contributions_sum_to_the_margin(predictors, kind):
    p, rows = predictors[kind], [9, 0, 150, 42]
    found = p.explain(rows)
    assert found.columns == ["row", "cluster", "runner_up", "margin", "feature", "contribution"]
    sums = found.group_by("row", "cluster", "runner_up", "margin", maintain_order=True).agg(
        pl.sum("contribution")
    )
    assert sums["row"].to_list() == rows
    assert sums["cluster"].to_list() == p.predict(p.table)[rows].tolist()
    assert ((sums["cluster"] != sums["runner_up"]) & (sums["margin"] > 0)).all()
    assert sums["contribution"].to_list() == pytest.approx(sums["margin"].to_list())


@pytest.mark.parametrize("kind", KINDS)
def test_every_counterfactual_moves_its_row(predictors, kind):
    p = predictors[kind]
    own = p.predict(p.table)
    for row, to in itertools.product(range(0, 300, 75), [None, *set(own.tolist())]):
        if to == own[row]:
            continue
        found = p.counterfactual(row, to)
        assert p.predict(found.changed)[0] == found.to != found.cluster == own[row]
        assert to in (None, found.to)
        before, after = (pl.DataFrame(it).row(0) for it in (p.table[row : row + 1], found.changed))
        assert [new for old, new in zip(before, after, strict=True) if old != new] == list(
            found.changes.values()
        )


def test_k_means_contributions_are_differences_of_squares(blobs):
    model = KMeans(4, tol=0, random_state=0).fit(blobs)
    for row, cluster, runner_up, margin, feature, value in (
        ts.ClusterPredictor(model, blobs).explain(range(20)).rows()
    ):
        squares = (blobs[row] - model.cluster_centers_) ** 2
        assert np.argsort(squares.sum(axis=1))[:2].tolist() == [cluster, runner_up]
        assert margin == pytest.approx((squares[runner_up] - squares[cluster]).sum())
        assert value == pytest.approx(
            (squares[runner_up] - squares[cluster])[int(feature[1])], abs=1e-6
        )


def test_a_mixtures_contributions_are_shapley_values_by_definition(blobs):
    X = blobs[:, :3]
    model = GaussianMixture(2, random_state=0).fit(X)
    found, labels = ts.ClusterPredictor(model, X).explain(4).sort("feature"), model.predict(X)

    def margins(kept):
        logs = model._estimate_weighted_log_prob(np.where(np.isin(range(3), kept), X[4], X))
        return 2 * (logs[:, labels[4]] - logs[:, 1 - labels[4]])

    def worth(kept):
        return np.array([margins(kept)[labels == it].mean() for it in (labels[4], 1 - labels[4])])

    own, other = worth([])
    blend = np.array([-other, own]) / (own - other)
    expected = np.zeros(3)
    for order in itertools.permutations(range(3)):
        for at, column in enumerate(order):
            expected[column] += blend @ (worth(order[: at + 1]) - worth(order[:at]))
    assert found["contribution"].to_numpy() == pytest.approx(expected / math.factorial(3))


def test_a_column_that_a_called_model_ignores_contributes_nothing(predictors):
    found = (
        predictors["called, text"]
        .explain(range(10))
        .group_by("feature")
        .agg(pl.col("contribution").abs().sum())
    )
    assert {name for name, value in found.rows() if value > 0} == {"plan", "age"}


@pytest.mark.parametrize("seed", range(3))
def test_a_native_counterfactual_is_the_smallest_there_is(seed):
    rng = np.random.default_rng(seed)
    X, centres = rng.integers(5, size=(200, 4)).astype(float), rng.uniform(0, 4, (4, 4))
    p, grid = ts.ClusterPredictor.from_centers(centres, X), np.indices([5] * 4).reshape(4, -1).T
    reached, sizes = p.predict(grid.astype(float)), set()
    for row, to in itertools.product(range(15), set(p.labels.tolist())):
        if to != p.labels[row]:
            steps = np.abs(grid[reached == to] - X[row]) / 4
            n_columns, distance = min(zip((steps > 0).sum(axis=1), steps.sum(axis=1), strict=True))
            found = p.counterfactual(row, to)
            assert found.is_fewest
            assert (len(found.changes), found.to_frame()["distance"].sum()) == (n_columns, distance)
            sizes.add(n_columns)
    assert len(sizes) > 1


def test_only_the_allowed_columns_change(predictors, customers):
    p, row = predictors["labels"], customers["segment"].index_of(1)
    found = p.counterfactual(row, features=["spend", "city"])
    assert (list(found.changes), found.to) == (["spend"], 2)
    assert f"Row {row} moves from cluster 1 to cluster 2" in str(found)
    assert found.plot().patches[0].get_width() == found.to_frame()["distance"][0]
    with pytest.raises(ts.UnsuitableError, match="allow more `features`"):
        p.counterfactual(row, features="city")
    with pytest.raises(ValueError, match="in that cluster already"):
        p.counterfactual(row, to=1)
    with pytest.raises(ValueError, match="positions of rows"):
        p.explain([300])


@pytest.mark.parametrize("kind", ["called", "labels"])
def test_new_rows_in_every_library(customers, frame, kind):
    X = frame(customers.select("spend", "plan"))
    p = ts.ClusterPredictor.from_labels(customers["segment"].to_numpy(), X)
    p = ts.ClusterPredictor(p.predict, X) if kind == "called" else p
    new = frame({"plan": ["plus"], "spend": [13.0]})
    found = columns_of(p.explain(new))
    assert (found["row"][0], found["cluster"][0], found["feature"][0]) == (0, 2, "spend")
    moved = p.counterfactual(new, to=1)
    assert moved.changes["spend"] < 7
    assert p.predict(moved.changed).tolist() == [1]


def test_the_models_own_exception_comes_back(blobs):
    def predict(table):
        if len(table) == 1:
            raise ZeroDivisionError("mine")
        return table[:, 0] > 0

    with pytest.raises(ZeroDivisionError, match="mine"):
        ts.ClusterPredictor(predict, blobs).explain(0)


def test_a_counterfactual_among_thousands_of_columns_moves_the_row():
    X = np.random.default_rng(0).normal(size=(60, 3000))
    X[30:] += 1
    centres = np.array([X[:30].mean(axis=0), X[30:].mean(axis=0)])
    found = ts.ClusterPredictor.from_centers(centres, X).counterfactual(0)
    moved = X[0].copy()
    for name, value in found.changes.items():
        moved[int(name[1:])] = value
    assert np.argmin(((centres - moved) ** 2).sum(axis=1)) == found.to == 1
    assert 32 < len(found.changes) < 500
