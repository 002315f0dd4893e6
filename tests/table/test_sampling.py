"""Samples of lazy tables."""

import weakref

import numpy as np
import polars as pl
import pytest
from support import values_of

import tabsight as ts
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


@pytest.fixture(scope="module")
def parquet(table, tmp_path_factory):
    """The table in four files, with enough columns that Dask fuses files when it reads few."""
    dd = pytest.importorskip("dask.dataframe")
    folder = tmp_path_factory.mktemp("parquet")
    wide = table.with_columns(**{f"c{at}": pl.col("row") % (at + 2) for at in range(8)})
    dd.from_pandas(wide.to_pandas(), npartitions=4).to_parquet(folder)
    return dd.read_parquet(folder)


@pytest.mark.parametrize(
    "query",
    [
        lambda it: it,
        lambda it: it[it.c1 > 0],
        lambda it: it.assign(twice=it.row * 2),
        lambda it: it.astype({"c0": "float32", "y": "category"}),
        lambda it: it.repartition(npartitions=3),
        lambda it: it.repartition(partition_size="500kB"),
    ],
    ids=["plain", "filter", "assign", "astype", "repartition", "repartition by size"],
)
@pytest.mark.parametrize("by", ["y", None])
def test_a_query_on_parquet_files_gives_the_sample_of_its_result(parquet, query, by):
    whole = query(parquet).compute()
    ours = collect_sample(query(parquet), by, size=300)
    expected = collect_sample(pl.from_pandas(whole).lazy(), by, size=300)
    assert ours.frame["row"].tolist() == expected.frame["row"].to_list()
    assert ours.frame["row"].tolist() == whole["row"].iloc[ours.rows].tolist()


def test_categories_that_differ_by_partition_stay_categories(parquet):
    table = parquet.assign(block=parquet.row // 4000).astype({"block": "category"})
    features = read_dataset(table, "y", sample_rows=300).features
    assert features.kinds[-1] == "categorical"
    assert values_of(features, len(features.labels) - 1) == [
        it // 4000 for it in values_of(features)
    ]


def test_excluded_columns_may_be_weights_groups_or_categorical(table):
    data = table.with_columns(w=pl.col("row") % 3 + 1, g=pl.col("row") // 10, z=0)
    options = {"sample_weight": "w", "groups": "g", "exclude": ["w", "g", "z"], "categorical": "z"}
    dataset = read_dataset(data.lazy(), "^x$", task="regression", sample_rows=300, **options)
    assert dataset.features.labels == ["row", "y"]
    assert dataset.weights.tolist() == (dataset.rows % 3 + 1).tolist()
    assert values_of(dataset.groups) == (dataset.rows // 10).tolist()


def test_a_lazy_fit_knows_the_same_columns(table):
    fits = (
        ts.SirusClassifier(exclude=["^x$"], n_trees=50).fit(it, "y") for it in (table, table.lazy())
    )
    assert [fit.feature_names_in_.tolist() for fit in fits] == [["row", "^x$"]] * 2


def test_a_query_ends_when_the_call_fails(monkeypatch):
    """Polars keeps a query's files and buffers for as long as its iterator lives."""
    running, start = weakref.WeakSet(), pl.LazyFrame.collect_batches

    def watched(*arguments, **options):
        running.add(batches := start(*arguments, **options))
        return batches

    monkeypatch.setattr(pl.LazyFrame, "collect_batches", watched)
    # A notebook keeps the traceback, as this does.
    with pytest.raises(TypeError, match='column "y"') as kept:
        read_dataset(pl.LazyFrame({"x": [1], "y": [b"bytes"]}), "y")
    assert "_tally" in [entry.name for entry in kept.traceback]
    assert not running


def test_a_small_table_is_taken_whole(table):
    dataset = read_dataset(table.lazy(), "y", exclude=["row"])
    assert (dataset.features.labels, dataset.features.n_rows) == (["^x$"], N_ROWS)
    assert (dataset.notes, dataset.weights) == ([], None)


def test_the_target_must_be_a_column(table):
    with pytest.raises(TypeError, match="name of a column"):
        read_dataset(table.lazy(), table["y"])
    with pytest.raises(ValueError, match='did you mean "row"'):
        read_dataset(table.lazy(), "rows")


ROWS = np.arange(N_ROWS)
TARGETS = {
    # A sample of 60 has too few rows for 15 classes, and misses the rare ones.
    "numbered classes": (np.where(ROWS < 3, 20, ROWS % 14), "classification"),
    "one fraction": (np.where(ROWS == 9, 0.5, ROWS % 2), "regression"),
    "a long tail": (np.where(ROWS < 50, ROWS, ROWS % 2), "regression"),
    "small counts": (np.random.default_rng(0).poisson(2, N_ROWS), "regression"),
    "many numbers": (np.where(ROWS < 1100, ROWS, 0), "regression"),
    "flags": (ROWS < 5, "classification"),
    "text with gaps": (["a", "b", None, "b"] * (N_ROWS // 4), "classification"),
    "a few dates": (np.datetime64("2024-01-01") + ROWS % 3, "regression"),
    "a few dates as text": ((np.datetime64("2024-01-01") + ROWS % 3).astype(str), "regression"),
}


@pytest.mark.parametrize(("y", "task"), TARGETS.values(), ids=TARGETS)
def test_a_sample_has_the_task_of_all_rows_lazily_or_in_memory(y, task):
    data = pl.DataFrame({"row": ROWS, "w": ROWS % 3 + 1.0, "g": ROWS // 7, "y": y})
    options = {"sample_weight": "w", "groups": "g"}
    lazy = read_dataset(data.lazy(), "y", sample_rows=60, seed=2, **options)
    eager = read_dataset(data, "y", **options).sample(60, seed=2)
    assert lazy.task == eager.task == task
    assert lazy.notes == eager.notes
    assert lazy.rows.tolist() == eager.rows.tolist() == values_of(eager.features)
    assert values_of(lazy.targets) == values_of(eager.targets)
    assert values_of(eager.groups) == (eager.rows // 7).tolist()
    np.testing.assert_allclose(lazy.weights, eager.weights)


def test_codes_that_are_named_as_such_are_classes():
    data = pl.LazyFrame({"row": ROWS, "y": ROWS % 50})
    assert read_dataset(data, "y", sample_rows=300).task == "regression"
    assert read_dataset(data, "y", sample_rows=300, categorical="y").task == "classification"


def test_a_sample_of_a_sample_knows_its_rows(table):
    first = read_dataset(table, None).sample(500)
    second = first.sample(40)
    assert first.sample(500) is first
    assert second.rows.tolist() == values_of(second.features)
    assert len(second.rows) == 40
