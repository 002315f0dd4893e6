"""A table gives the same answer whichever library or engine holds it, from reading to result."""

import numpy as np
import polars as pl
import pytest

import tabsight as ts

ROWS = np.arange(600)


def test_integer_categories_of_dask_are_levels():
    dd, pd = pytest.importorskip("dask.dataframe"), pytest.importorskip("pandas")
    # Each partition has one category, and the header knows none.
    table = pd.DataFrame({"shop": ROWS // 150, "y": ROWS // 150 == 1}).astype({"shop": "int16"})
    lazy = dd.from_pandas(table, 4).astype({"shop": "category"})
    [condition] = ts.SirusClassifier(n_rules=1).fit(lazy, "y").rules_[0].conditions
    assert (condition.op, condition.value) == ("in", (1,))


def test_a_fit_on_a_filtered_parquet_folder_is_that_of_its_rows(tmp_path):
    dd = pytest.importorskip("dask.dataframe")
    crashes = ts.datasets.load_nass_cds().head(2000).drop("caseid")
    dd.from_pandas(crashes.to_pandas(), npartitions=3).to_parquet(tmp_path)
    files = dd.read_parquet(tmp_path)
    fits = [
        ts.SirusClassifier(n_trees=200, sample_rows=500).fit(table, "airbag")
        for table in (files[files.frontal > 0], crashes.lazy().filter(pl.col("frontal") > 0))
    ]
    assert len(fits[0].rules_) == 10
    assert list(fits[0].rules_) == list(fits[1].rules_)


@pytest.mark.parametrize("n_classes", [3, 40])
def test_a_sample_keeps_a_rare_numbered_class(n_classes):
    y = np.r_[np.arange(20_000) % (n_classes - 1), [99] * 4]
    table = pl.LazyFrame({"x": y * 0.5, "y": y})
    model = ts.SirusClassifier(sample_rows=400, n_rules=2, n_trees=50).fit(table, "y")
    assert model.classes_.tolist() == [*range(n_classes - 1), 99]


def test_periods_are_dates_through_arrow():
    pa, pd = pytest.importorskip("pyarrow"), pytest.importorskip("pandas")
    table = pd.DataFrame({"week": pd.period_range("2001-01-01", periods=600, freq="W")})
    rules = [ts.SirusClassifier().fit(it, ROWS >= 420).rules_ for it in (table, pa.table(table))]
    assert list(rules[0]) == list(rules[1])
    assert rules[1][0].conditions[0].op in ("<", ">=")


@pytest.mark.parametrize("layout", ["string", "large_string", "string_view"])
def test_a_called_model_gets_text_in_the_layout_that_it_was_given(layout):
    pa = pytest.importorskip("pyarrow")
    tier = pa.array(["gold", "tin", "tin"] * 200, getattr(pa, layout)())
    table = pa.table({"u": np.sin(ROWS), "tier": tier})

    def model(rows):
        assert rows.schema == table.schema
        return np.array(rows["tier"].to_pylist()) == "gold"

    assert ts.smart(model, table).features[0] == "tier"
    assert len(ts.idea(model, table, "tier").to_frame()) == 4


@pytest.mark.parametrize("estimator", ["SirusClassifier", "SirusRegressor"])
def test_score_takes_the_targets_name(frame, estimator):
    x = np.sin(ROWS)
    y = (x > 0.2) * (1 if estimator == "SirusClassifier" else 2.5)
    table = frame({"x": x, "y": y})
    model = getattr(ts, estimator)(n_trees=200).fit(table, "y")
    assert model.score(table, "y") == model.score(frame({"x": x}), y) > 0.8
