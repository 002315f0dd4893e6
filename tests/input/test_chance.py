"""The tests against chance, the intervals and the held-out scores that every analysis shares."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from tabsight._core import Design

N_ROWS = 300


def codes(values):
    return np.asarray(values, np.uint32)


def floats(values):
    return np.asarray(values, np.float64)


def noise(kind, rng):
    """An outcome, its weights and its groups."""
    rare, groups = rng.random(N_ROWS) < 0.05, np.arange(N_ROWS) // 6
    return {
        "rare class": (rare, None, None),
        "class weights": (rare, np.where(rare, 19.0, 1.0), None),
        "survey weights": (rare, rng.lognormal(size=N_ROWS) * np.where(rare, 0.2, 1), None),
        "heavy tail": (rng.lognormal(0, 1.5, N_ROWS), None, None),
        "groups": ((rng.random(N_ROWS) < 0.2)[groups], None, codes(groups)),
    }[kind]


@pytest.mark.parametrize(
    "kind", ["rare class", "class weights", "survey weights", "heavy tail", "groups"]
)
def test_noise_is_seldom_significant(kind):
    rng, found = np.random.default_rng(0), []
    for _ in range(100):
        y, weights, groups = noise(kind, rng)
        design = Design(weights, groups)
        for _ in range(10):
            x = rng.normal(size=N_ROWS)
            x = x if groups is None else x[groups] + rng.normal(size=N_ROWS) / 5
            levels = codes(np.minimum(np.exp(1.5 * x), 60))
            by_level = design.test_values if y.dtype == float else design.test_classes
            found.append([
                design.test_trend(x, floats(y)),
                design.test_trend(floats(x > 2), floats(y)),
                by_level(levels, y if y.dtype == float else codes(y)),
            ])  # fmt: skip
    found = np.array(found)
    assert ((found < 0.05).mean(axis=0) < 0.07).all()
    assert found.min() > 1e-5
    assert (found[:, 0] < 0.05).mean() > 0.015


@pytest.mark.parametrize(
    ("n_rows", "n_positive", "n_inside", "n_both"),
    [(100, 2, 3, 2), (1000, 10, 10, 5), (1000, 50, 20, 12), (20, 10, 10, 10), (900, 450, 99, 80)],
)
def test_far_tails_are_near_fishers(n_rows, n_positive, n_inside, n_both):
    rows = np.arange(n_rows)
    y, x = rows < n_positive, np.roll(rows < n_inside, n_positive - n_both)
    exact = stats.hypergeom.sf(n_both - 1, n_rows, n_positive, n_inside)
    for design in Design(), Design(np.where(y, 40.0, 0.5)):
        assert 0.999 < design.test_classes(codes(x), codes(y)) / exact < 2.001
        assert 0.999 < design.test_trend(floats(x), floats(y)) / exact < 5


def test_copies_in_their_groups_add_no_evidence():
    rng = np.random.default_rng(1)
    x = rng.normal(size=200)
    y = x + 3 * rng.normal(size=200)
    copies = np.repeat(np.arange(200), 7)
    once = Design().test_trend(x, y)
    repeated = Design(None, codes(copies)).test_trend(x[copies], y[copies])
    assert once < 1e-3
    assert np.log(repeated) == pytest.approx(np.log(once), rel=0.25)


def test_a_few_sites_that_do_not_matter_cost_no_power():
    rng = np.random.default_rng(2)
    x = rng.normal(size=1000)
    assert (
        Design(None, codes(np.arange(1000) % 4)).test_trend(x, x + 4 * rng.normal(size=1000)) < 1e-6
    )


def test_plain_intervals_are_the_textbooks():
    share = Design().share(np.arange(50) < 7)
    assert (share.low, share.high) == pytest.approx(
        stats.binomtest(7, 50).proportion_ci(method="wilson")
    )
    values = np.tile([1.0, 4.0], 6)
    mean = Design().mean(values)
    assert (mean.low, mean.high) == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )
    none = Design().rate(np.zeros(40), np.full(40, 2.5))
    assert (none.low, none.high) == pytest.approx((0, stats.chi2.ppf(0.95, 1) / 100))
    assert Design().mean(np.zeros(0)) is None


def test_scores_match_their_definitions():
    rng = np.random.default_rng(3)
    weights, risk = rng.lognormal(size=200), rng.integers(0, 12, 200) * 1.0
    y, event = rng.poisson(1 + risk) * 1.0, rng.random(200) < 0.6
    design = Design(weights)
    expected = metrics.roc_auc_score(y > 5, risk, sample_weight=weights)
    assert design.auc(risk, y > 5).estimate.value == pytest.approx(expected)
    expected = metrics.r2_score(y, risk, sample_weight=weights)
    assert design.r2(risk, y).estimate.value == pytest.approx(expected)
    expected = metrics.d2_tweedie_score(y, 1 + risk, sample_weight=weights, power=1)
    assert design.deviance_explained(1 + risk, y, np.ones(200)).estimate.value == pytest.approx(
        expected
    )
    shares, classes = rng.dirichlet([1, 1, 1], 200), rng.integers(0, 3, 200)
    expected = metrics.roc_auc_score(classes, shares, multi_class="ovr", sample_weight=weights)
    assert design.mean_auc(shares, codes(classes)).estimate.value == pytest.approx(expected)

    is_first = event[:, None] & ((y[:, None] < y) | ((y[:, None] == y) & ~event))
    pairs = is_first * np.outer(weights, weights)
    expected = np.average((1 + np.sign(risk[:, None] - risk)) / 2, weights=pairs)
    assert design.concordance(risk, y, event).estimate.value == pytest.approx(expected)


@pytest.mark.parametrize("is_grouped", [False, True])
def test_intervals_cover_the_truth(is_grouped):
    def estimates(rng, n_rows):
        unit = np.arange(n_rows) // (5 if is_grouped else 1)
        x, error = rng.normal(size=(2, n_rows))[:, unit]
        y = x + error + rng.normal(size=n_rows) / 4
        design = Design(rng.lognormal(0, 0.5, n_rows) * np.where(y > 1.5, 3, 1), codes(unit))
        counts, r2 = floats(rng.poisson(np.exp(x / 2))), design.r2(x, y)
        classes = codes(np.digitize(y, [-1, 1]))
        return [
            design.mean(y),
            design.share(y > 1.5),
            design.rate(counts, np.ones(n_rows)),
            design.auc(x, y > 1.5).estimate,
            design.mean_auc(np.c_[-x, -abs(x), x], classes).estimate,
            design.concordance(x, np.exp(-y), y > -1).estimate,
            r2.estimate,
            r2.minus(design.r2(x / 2, y)),
        ]

    rng = np.random.default_rng(4)
    truth = [it.value for it in estimates(rng, 300_000)]
    covered = [
        [it.low <= value <= it.high for it, value in zip(estimates(rng, 400), truth, strict=True)]
        for _ in range(400)
    ]
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.04)
