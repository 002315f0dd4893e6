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


def test_the_stand_in_does_not_search_stray_rows(separated):
    X, y = separated
    X[0, :4] = np.nan
    assert ts.ClusterPredictor.from_labels(y, X).fidelity >= 199 / 200
