import numpy as np
import pytest
from scipy import sparse

import tabsight as ts


@pytest.fixture(scope="module")
def words():
    r = np.random.default_rng(0)
    counts = (r.random((3000, 300)) < 0.03) * r.integers(1, 4, (3000, 300))
    counts[:, 9] *= r.choice([-1, 1], 3000)
    return counts, 2 * counts[:, 5] - 1.5 * counts[:, 9] + counts[:, 200] + r.normal(size=3000)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_a_sparse_table_ranks_as_the_dense_one(words, form):
    counts, y = words
    y = np.where(np.arange(3000) % 50 == 0, np.nan, y)
    options = {"k": "auto", "exclude": ["x0"], "sample_weight": 1.0 + np.arange(3000) % 3}
    found, expected = (ts.rank_features(it, y, **options) for it in (form(counts), counts))
    assert found.features == expected.features == ["x5", "x9", "x200"]
    np.testing.assert_allclose(found.scores, expected.scores, rtol=1e-6)
    assert found.effects()["band"].equals(expected.effects()["band"])


def test_the_selector_keeps_it_sparse(words):
    counts, y = words
    kept = ts.MutualInfoSelector().fit_transform(sparse.csr_array(counts), y > 0)
    np.testing.assert_array_equal(kept.toarray(), counts[:, [5, 9, 200]])


def test_a_table_too_large_to_be_dense():
    rows = np.arange(200_000)
    columns = np.where(rows % 40 == 0, 0, 1 + rows * 7919 % 19_999)
    X = sparse.csr_array((np.ones(200_000, np.float32), (rows, columns)))
    assert ts.rank_features(X, rows % 20 == 0, k=1).features == ["x0"]


def test_repeated_entries_are_summed_without_changing_the_input():
    X = sparse.csc_array((np.ones(4), [0, 0, 1, 2], [0, 4]), shape=(6, 1))
    assert ts.rank_features(X, [1, 1, 1, 0, 0, 0]).effects()["band"].to_list() == ["0", "1", "2"]
    assert X.nnz == 4


def test_what_a_sparse_table_cannot_do_is_refused(words):
    X, y = sparse.csr_array(words[0].astype(float)), words[1]
    with pytest.raises(ValueError, match='ranked by method="gain"'):
        ts.rank_features(X, y, method="jmi")
    with pytest.raises(TypeError, match="must be a vector"):
        ts.rank_features(X, "x3")
    with pytest.raises(ValueError, match='no column "x999"'):
        ts.rank_features(X, y, exclude=["x999"])
    X.data[0] = np.inf
    with pytest.raises(ValueError, match="holds infinity"):
        ts.rank_features(X, y)
