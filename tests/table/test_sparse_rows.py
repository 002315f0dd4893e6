"""A row that is mostly gaps is at distance 0 from many, and must not become their neighbour."""

import numpy as np
import pytest

import tabsight as ts


@pytest.fixture
def separated():
    """Two classes far apart in four columns, and a flag that says nothing."""
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    return np.column_stack([rng.random((200, 4)) + 3 * y[:, None], rng.random(200) < 0.5]), y


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_complexity_leaves_stray_rows_out(separated, task):
    X, y = separated
    X[0, :4] = np.nan
    found, without = ts.complexity(X, y, task=task), ts.complexity(X[1:], y[1:], task=task)
    assert found.to_dict() == without.to_dict()
    assert "1 row with under half" in found.notes[0]
    assert len(ts.instance_hardness(X, y, task=task).to_frame()) == 200


def test_the_stand_in_does_not_search_stray_rows(separated):
    X, y = separated
    X[0, :4] = np.nan
    assert ts.ClusterPredictor.from_labels(y, X).fidelity >= 199 / 200


def test_a_class_that_is_mostly_gaps_stays(separated):
    X, y = separated
    X[:6, :4], y[:6] = np.nan, 2
    assert ts.complexity(X, y).n_rows == 200
