"""Samples of lazy tables."""

import numpy as np
import polars as pl
import pytest

from tabsight._table import collect_sample, read_dataset

N_ROWS = 20_000


@pytest.fixture(scope="module")
def table():
    labels = np.random.default_rng(0).choice(["a", "b"], N_ROWS, p=[0.7, 0.3]).astype(object)
    labels[[5, 17_000, 19_999]] = "rare"
    return pl.DataFrame({"row": np.arange(N_ROWS), "^x$": 0.5, "y": labels.tolist()})


def as_dask(table, cuts):
    dd = pytest.importorskip("dask.dataframe")
    whole = table.to_pandas()
    return dd.from_map(lambda bounds: whole.iloc[slice(*bounds)], cuts, meta=whole.iloc[:0])


def test_rare_classes_stay_and_weights_restore_their_share(table):
    sample = collect_sample(table.lazy(), "y", size=1000)
    assert sample.frame.columns == table.columns
    assert sample.frame["row"].to_list() == sample.rows.tolist() == sorted(set(sample.rows))
    assert len(sample.rows) == 1000
    for label in ["a", "b", "rare"]:
        share = np.average(sample.frame["y"] == label, weights=sample.weights)
        assert share == pytest.approx((table["y"] == label).mean())
    assert "1,000 of the 20,000 rows" in sample.notes[0]


@pytest.mark.parametrize("by", ["y", "row", None])
def test_the_draw_ignores_the_engine_and_the_partitions(table, by):
    uneven = as_dask(table, [(0, 10), (10, 10), (10, 15_000), (15_000, N_ROWS)])
    ours = collect_sample(uneven, by, size=500, seed=3)
    assert ours.frame["row"].tolist() == ours.rows.tolist()
    assert ours.rows.tolist() == collect_sample(table.lazy(), by, size=500, seed=3).rows.tolist()
    assert ours.rows.tolist() != collect_sample(table.lazy(), by, size=500, seed=4).rows.tolist()


def test_a_small_table_is_taken_whole(table):
    dataset = read_dataset(table.lazy(), "y", exclude=["row"])
    assert (dataset.features.labels, dataset.features.n_rows) == (["^x$"], N_ROWS)
    assert (dataset.notes, dataset.weights) == ([], None)


def test_the_target_must_be_a_column(table):
    with pytest.raises(TypeError, match="name of a column"):
        read_dataset(table.lazy(), table["y"])
    with pytest.raises(ValueError, match='did you mean "row"'):
        read_dataset(table.lazy(), "rows")
