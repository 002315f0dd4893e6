"""Gaps cost a distance measure what they hide, and no more."""

import numpy as np
import polars as pl
import pytest
from support import load_data

import tabsight as ts


def step_lengths(X):
    steps = ts.complexity(X, np.arange(len(X)) / 10, measures="S2").values("S2")["value"]
    return (steps / (1 - steps)).to_list()


def test_a_value_and_a_gap_are_as_far_apart_as_two_random_values():
    table = pl.DataFrame(
        {"size": [0, 4, None, 10, None, None], "hue": ["r", None, "r", "g", None, None]}
    )
    size, hue = 2 * (0.4 + 0.6 + 1) / 9, 4 / 9
    expected = [(0.4 + hue) / 2, (size + hue) / 2, (size + 1) / 2, (size + hue) / 2, 0]
    assert step_lengths(table) == pytest.approx(expected)


def test_a_column_that_both_rows_lack_does_not_count():
    table = pl.DataFrame({"size": [0, 1, 4, 8], "rare": [None, None, 1, 2]})
    assert step_lengths(table) == pytest.approx([1 / 8, (3 / 8 + 1 / 2) / 2, (1 / 2 + 1) / 2])


def test_a_lone_level_is_told_from_its_gaps():
    y = np.arange(100) % 2
    noise = np.random.default_rng(0).random(100)
    table = pl.DataFrame({"ticked": ["yes" if it else None for it in y], "noise": noise})
    assert ts.complexity(table, y)["N3"] == 0


@pytest.mark.parametrize("share", [0.01, 0.06, 0.3, 0.6, 0.9])
@pytest.mark.parametrize("n_lost", [1, 3, 4], ids=["one gap", "one value", "no value"])
def test_only_the_rows_that_lost_the_signal_are_hard(share, n_lost):
    rng = np.random.default_rng(0)
    X, y = rng.random((2000, 4)), rng.random(2000) < 0.5
    X[:, 0] += 3 * y
    is_gappy = np.arange(2000) < share * 2000
    X[is_gappy, :n_lost] = np.nan

    found = ts.complexity(X, y, groups="neighborhood")
    assert found.n_rows == 2000
    # Those rows can only guess, and the others are never wrong.
    assert found["N3"] == pytest.approx(share / 2, abs=0.04 * share**0.5)
    kdn = ts.instance_hardness(X, y, n_neighbors=1).to_frame()["kdn"]
    errors = ts.complexity(X, y * 1.0, task="regression", measures="S3").values("S3")["value"]
    assert kdn.filter(~is_gappy).max() == errors.filter(~is_gappy).max() == 0


@pytest.mark.parametrize(("data", "target"), [("iris", "species"), ("wine", "cultivar")])
def test_scattered_gaps_raise_the_error_little(data, target):
    table = load_data(data)
    X, y = table.drop(target).to_numpy(), table[target]
    gaps = np.random.default_rng(0).random((10, *X.shape)) < 0.25
    results = [ts.complexity(np.where(it, np.nan, X), y, measures="N3") for it in gaps]
    assert np.mean([it["N3"] for it in results]) < ts.complexity(X, y)["N3"] + 0.06
    assert "typical difference" in results[0].notes[0]


def test_two_nearly_empty_rows_move_no_measure_far():
    table = load_data("breast_cancer")
    X, y = table.drop("diagnosis").to_numpy(), table["diagnosis"]
    whole = ts.complexity(X, y, groups=["neighborhood", "network"])
    X[[100, 300], 1:] = np.nan
    found = ts.complexity(X, y, groups=["neighborhood", "network"])
    for name in whole:
        assert found[name] == pytest.approx(whole[name], abs=0.02), name
