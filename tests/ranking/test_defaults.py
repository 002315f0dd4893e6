"""What the default settings must achieve on tables that fool plain mutual information."""

import numpy as np
import polars as pl
import pytest
from support import load_data

import tabsight as ts

METHODS = ["battiti", "kwak", "peng", "estevez", "jmi", "jmim", "cmim", "disr"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_levels", [100, 200, 1000])
def test_many_levels_of_noise_rank_below_a_weak_signal(method, n_levels):
    for seed in range(15):
        generator = np.random.default_rng(seed)
        strong, weak, error = generator.normal(size=(3, 1000))
        noise = generator.permutation(1000) % n_levels
        X = {"noise": noise, "weak": weak, "strong": strong}
        y = strong + 0.35 * weak + error > 0
        ranking = ts.rank_features(X, y, method=method, categorical=["noise"])
        assert ranking.features == ["strong", "weak", "noise"]


def test_many_levels_that_matter_are_found():
    generator = np.random.default_rng(0)
    town, (weak, error) = generator.integers(100, size=1000), generator.normal(size=(2, 1000))
    y = generator.normal(size=100)[town] + 0.3 * weak + error > 0
    ranking = ts.rank_features({"weak": weak, "town": town}, y, categorical=["town"])
    assert ranking.features == ["town", "weak"]


@pytest.mark.parametrize(("n_levels", "share"), [(3, 0.5), (100, 0.5), (300, 0.05), (10, 0.01)])
def test_the_correction_is_the_mean_under_shuffling(n_levels, share):
    generator = np.random.default_rng(0)
    y = np.arange(1000) < 1000 * share
    x = np.where(y, 0, generator.integers(n_levels, size=1000))
    options = {"categorical": ["x0"]}
    shuffled = [ts.mutual_information(x, generator.permutation(y), **options) for _ in range(300)]
    removed = ts.mutual_information(x, y, **options) - ts.mutual_information(
        x, y, correction=True, **options
    )
    assert removed == pytest.approx(np.mean(shuffled), abs=3.5 * np.std(shuffled) / 300**0.5)


def test_a_heavy_tailed_signal_is_found():
    generator = np.random.default_rng(0)
    X = generator.normal(size=(2000, 10))
    y = X[:, 7] + 0.4 * X[:, 2] + generator.normal(size=2000) > 0
    X[:, 7] = np.exp(6 * X[:, 7])
    assert ts.rank_features(X, y, k=2).features == ["x7", "x2"]


def test_gaps_alone_can_be_the_signal():
    generator = np.random.default_rng(0)
    y = generator.random(500) < 0.3
    X = {"noise": generator.random(500), "gaps": np.where(y, np.nan, 1.0)}
    ranking = ts.rank_features(X, y)
    assert ranking.features[0] == "gaps"
    assert 'leak, explaining over 70% of the target alone: "gaps"' in ranking.notes[0]


@pytest.mark.parametrize("seed", range(5))
def test_a_copy_of_a_pick_is_not_next(seed):
    signal, noise, error = np.random.default_rng(seed).normal(size=(3, 1000))
    X = {"signal": signal, "copy": signal, "noise": noise}
    assert ts.rank_features(X, signal + error > 0).features == ["signal", "noise", "copy"]


def test_the_crash_records_make_sense():
    crashes = load_data("nass_cds")
    notes = " ".join(ts.rank_features(crashes, "dead").notes)
    assert '"caseid" as an identifier' in notes
    assert 'target alone: "injSeverity".' in notes
    ranking = ts.rank_features(crashes, "dead", exclude=["injSeverity", "weight"])
    assert ranking.features[:2] == ["dvcat", "ageOFocc"]
    assert set(ranking.features[2:4]) == {"seatbelt", "frontal"}
    ranking = ts.rank_features(crashes, "dead", method="cmim", exclude=["injSeverity", "weight"])
    assert ranking.features[:3] == ["dvcat", "seatbelt", "ageOFocc"]


@pytest.mark.parametrize("direction", ["forward", "backward"])
@pytest.mark.parametrize(
    "criterion",
    [{"method": m} for m in METHODS] + [{"method": m, "scheme": "miq"} for m in METHODS[:4]],
    ids=str,
)
def test_no_method_puts_noise_above_seat_belts(criterion, direction):
    crashes = load_data("nass_cds").drop("injSeverity", "caseid")
    noise = pl.DataFrame(np.random.default_rng(0).normal(size=(len(crashes), 20)))
    order = ts.rank_features(
        crashes.hstack(noise), "dead", direction=direction, **criterion
    ).features
    assert not set(order[: order.index("seatbelt")]) & set(noise.columns)


def with_noise(seed, n_informative, copies):
    generator = np.random.default_rng(seed)
    X = generator.normal(size=(5000, n_informative + 200))
    y = X[:, :n_informative].sum(axis=1) + generator.normal(size=5000) > 0
    return np.hstack([X, X[:, :n_informative]]) if copies else X, y


@pytest.mark.parametrize(
    "options", [{}, {"method": "peng"}, {"method": "jmi"}, {"direction": "backward"}], ids=str
)
def test_auto_keeps_the_informative_columns_once(options):
    chosen = ts.rank_features(*with_noise(0, 5, copies=True), k="auto", **options).features
    assert sorted(int(name[1:]) % 205 for name in chosen) == [0, 1, 2, 3, 4]
    chosen = ts.rank_features(*with_noise(1, 20, copies=False), k="auto", **options).features
    assert len(chosen) >= 15
    assert all(int(name[1:]) < 20 for name in chosen)


def test_auto_keeps_nothing_from_noise():
    rankings = [ts.rank_features(*with_noise(seed, 0, False), k="auto") for seed in range(20)]
    empty = [ranking for ranking in rankings if not ranking.features]
    assert len(empty) >= 18
    assert "chose 0 of 200" in str(empty[0])
    assert len(empty[0].to_frame()) == len(empty[0].score_matrix()) == 0
    for kind in ("bars", "matrix"):
        assert "No column" in empty[0].plot(kind).texts[0].get_text()
