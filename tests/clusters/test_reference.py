"""The values of R's FACT, and scikit-learn's metrics."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from support import load_data, load_reference

import tabsight as ts

[CASE] = load_reference("clusters")["cases"]


def predictor(**options):
    X = load_data(CASE["data"]).select((pl.all() - pl.all().mean()) / pl.all().std())
    return ts.ClusterPredictor.from_centers(CASE["centres"], X, **options)


@pytest.mark.parametrize("average", ["macro", "weighted"])
def test_smart_quantiles(average):
    found = ts.smart(predictor(), average=average, n_repeats=500).to_frame()
    for feature, *points in found.select("feature", "score_q05", "score", "score_q95").rows():
        assert points == pytest.approx(CASE[f"smart_f1_{average}"][feature], abs=0.025)


def test_smart_per_cluster():
    found = ts.smart(predictor(), average=None, n_repeats=500).to_frame()
    for feature, expected in CASE["smart_f1_per_cluster"].items():
        assert found.filter(feature=feature)["score"].to_list() == pytest.approx(
            expected, abs=0.025
        )


@pytest.mark.parametrize(
    ("key", "features", "size"),
    [("idea_soft", ["Assault"], 10), ("idea_soft_2d", ["Assault", "UrbanPop"], 4)],
)
def test_soft_idea(key, features, size):
    found = ts.idea(predictor(fuzziness=2), features, grid="uniform", grid_size=size).to_frame()
    points = found.group_by(features).agg("share").sort(features).rows()
    expected = sorted(CASE[key], key=lambda point: [point[name] for name in features])
    for (*values, shares), point in zip(points, expected, strict=True):
        assert values == pytest.approx([point[name] for name in features], abs=1e-9)
        assert shares == pytest.approx(point["membership"], abs=1e-9)


def test_hard_idea():
    found = ts.idea(predictor(), "Assault", grid="uniform", grid_size=10).to_frame()
    shares = found["share"].to_numpy().reshape(10, 3)
    assert shares.max(axis=1) == pytest.approx(
        [p["certainty"] for p in CASE["idea_hard"]], abs=1e-9
    )
    assert shares.argmax(axis=1).tolist() == [point["cluster"] for point in CASE["idea_hard"]]


@pytest.fixture
def labellings():
    rng = np.random.default_rng(0)
    before = rng.choice([-1, 0, 1, 2, 5], 400, p=[0.1, 0.5, 0.25, 0.13, 0.02])
    after = np.where(rng.random(400) < 0.3, rng.choice([-1, 0, 1, 2, 9], 400), before)
    return before, np.where(after == 5, 0, after)


@pytest.mark.parametrize("average", [None, "macro", "weighted", "micro"])
@pytest.mark.parametrize("metric", ["f1", "precision", "recall", "jaccard"])
def test_metrics_match_scikit_learn(labellings, metric, average):
    score = getattr(metrics, f"{metric}_score")
    expected = score(*labellings, labels=[0, 1, 2, 5], average=average, zero_division=0)
    found = ts.cluster_scores(*labellings, metric=metric, average=average)
    assert (found if average else found["score"].to_numpy()) == pytest.approx(expected, abs=1e-12)


def test_fowlkes_mallows_and_accuracy(labellings):
    before, after = labellings
    precision, recall, _, _ = metrics.precision_recall_fscore_support(
        before, after, labels=[0, 1, 2, 5], zero_division=0
    )
    found = ts.cluster_scores(before, after, metric="fowlkes_mallows")["score"]
    assert found.to_numpy() == pytest.approx(np.sqrt(precision * recall))
    each = [metrics.accuracy_score(before == label, after == label) for label in (0, 1, 2, 5)]
    assert ts.cluster_scores(before, after, metric="accuracy")["score"].to_list() == pytest.approx(
        each
    )
    stay = pytest.approx(np.mean(before == after))
    assert ts.cluster_scores(before, after, metric="accuracy", average="macro") == stay


def test_confusion_matches_scikit_learn(labellings):
    found = ts.cluster_confusion(*labellings)
    assert found["before"].to_list() == [-1, 0, 1, 2, 5, 9]
    assert np.array_equal(found.drop("before").to_numpy(), metrics.confusion_matrix(*labellings))


@pytest.mark.parametrize(
    ("before", "after", "message"),
    [
        ([0, 1], [0], "lengths differ"),
        ([0, None], [0, 1], "missing"),
        ([-1, -1], [0, 1], "every row is noise"),
        ([], [], "no rows"),
    ],
)
def test_scores_refuse(before, after, message):
    with pytest.raises(ValueError, match=message):
        ts.cluster_scores(before, after)
