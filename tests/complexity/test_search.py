"""Tables that are large and narrow enough for the k-d tree, against SciPy."""

import numpy as np
import polars as pl
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

import tabsight as ts


def test_neighbours_and_the_spanning_tree_are_exact():
    rng = np.random.default_rng(0)
    numbers, kind = rng.normal(size=(2500, 2)), rng.integers(3, size=2500)
    y = (numbers[:, 0] > 0) ^ (rng.random(2500) < 0.1)
    table = pl.DataFrame(numbers).with_columns(kind=np.array(list("abc"))[kind])
    scaled = numbers / np.ptp(numbers, axis=0)
    distances = cdist(scaled, scaled, "cityblock") + (kind[:, None] != kind)
    a, b = minimum_spanning_tree(distances).nonzero()
    np.fill_diagonal(distances, np.inf)
    enemies = np.where(y[:, None] != y, distances, np.inf)

    found = ts.instance_hardness(table, y).to_frame()
    nearest = np.argpartition(distances, 5, axis=1)[:, :5]
    np.testing.assert_allclose(found["kdn"], np.mean(y[nearest] != y[:, None], axis=1))
    assert found["nearest_enemy"].to_list() == list(enemies.argmin(axis=1))
    local_sets = 1 + np.sum(distances < enemies.min(axis=1)[:, None], axis=1)
    assert found["local_set_size"].to_list() == list(local_sets)
    assert set(found["border"].arg_true()) == {*a[y[a] != y[b]], *b[y[a] != y[b]]}
