"""SQL, Polars expressions and lazy tables give the numbers of predict."""

import sqlite3
from functools import cache

import numpy as np
import polars as pl
import pytest
from rules_support import as_list, expected, in_duckdb, in_sqlite

import tabsight as ts

LEVELS = ["it's", 'say "hi"', "back\\slash", "a, b", "NaN", "'; DROP TABLE t; --"]
COLUMNS = [
    'a "b" `c`',
    "^single$",
    "whole",
    "text",
    "flag",
    "code",
    "day",
    "at",
    "utc",
    "clock",
    "wait",
]


def table(seed, n_rows=400):
    """Every kind of column, with nulls and NaN. Tables of different seeds have unseen levels."""
    rng = np.random.default_rng(seed)

    def steps():
        return pl.Series(rng.integers(0, 40, n_rows))

    start = 1_600_000_000_000_000
    columns = [
        pl.Series(np.where(rng.random(n_rows) < 0.1, np.nan, rng.normal(size=n_rows))),
        pl.Series(np.where(rng.random(n_rows) < 0.1, np.nan, steps() / 10), dtype=pl.Float32),
        steps() + 2**40,
        pl.Series(rng.choice([*LEVELS, f"only {seed}"], n_rows)),
        steps() > 20,
        steps() % (5 + seed),
        (steps() * 9 + 18_000).cast(pl.Date),
        (steps() * 250_250 + start).cast(pl.Datetime("us")).dt.cast_time_unit("ns"),
        (steps() * 1_800_000_000 + start).cast(pl.Datetime("us", "Europe/Paris")),
        (steps() * 1_800_000_000_000).cast(pl.Time),
        (steps() * 140_000 - 2_000_000).cast(pl.Duration("us")),
    ]
    gaps = (column.scatter(np.flatnonzero(rng.random(n_rows) < 0.1), None) for column in columns)
    return pl.DataFrame(dict(zip(COLUMNS, gaps, strict=True)))


@cache
def fitted(kind):
    data, rng = table(0), np.random.default_rng(0)
    y = np.zeros(data.height)
    for column in data:
        ranks = column.alias("").rank().fill_null(0).to_numpy()
        y += np.sin(ranks / 70) + rng.normal() * (ranks == 0)
    options = {"n_rules": 120, "n_trees": 2000, "mtry": 1, "categorical": ["code"]}
    if kind == "regression":
        return ts.SirusRegressor(**options).fit(data, y)
    classes = np.digitize(y, np.quantile(y, [0.3, 0.7] if kind == "three" else [0.5]))
    aggregation = "average" if kind == "average" else "weighted"
    return ts.SirusClassifier(aggregation=aggregation, **options).fit(data, classes)


@pytest.fixture(params=["regression", "two", "average", "three"])
def model(request):
    return fitted(request.param)


def test_the_models_here_test_every_kind_of_condition():
    parts = [part for rule in fitted("average").rules_ for part in rule.conditions]
    assert {part.feature for part in parts} == set(COLUMNS)
    assert len({(part.op, part.missing) for part in parts}) == 8


@pytest.mark.parametrize(
    ("run", "dialect"), [(in_sqlite, "sqlite"), (in_duckdb, "duckdb"), (in_duckdb, "ansi")]
)
def test_sql_gives_the_predictions(model, run, dialect):
    found = run(table(1), as_list(model.to_sql(dialect)))
    assert found == pytest.approx(expected(model, table(1)), abs=1e-12)


@pytest.mark.parametrize("dialect", ["ansi", "sqlite", "duckdb"])
def test_names_that_differ_only_in_case_are_not_confused(dialect):
    data = pl.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), ["t", "T"])
    model = ts.SirusRegressor(n_trees=100).fit(data, data["T"])
    with pytest.raises(ValueError, match="only in letter case"):
        model.to_sql(dialect)
    assert '"T"' in model.to_sql("postgresql")
    found = in_sqlite(data.rename({"T": "T_1"}), [model.to_sql("sqlite", ["t", "T_1"])])
    assert found == pytest.approx(expected(model, data), abs=1e-12)


def test_standard_sql_without_dates_runs_in_sqlite():
    data = table(0)[:, :5]
    model = ts.SirusRegressor(n_rules=40).fit(data, np.arange(400) % 7)
    assert in_sqlite(data, [model.to_sql()]) == pytest.approx(expected(model, data), abs=1e-12)


def test_polars_expressions_give_the_predictions(model):
    found = table(1).select(as_list(model.to_polars())).to_numpy()
    assert found == pytest.approx(expected(model, table(1)), abs=1e-12)


@pytest.mark.parametrize("dtype", [pl.Duration("ns"), pl.Time, pl.Datetime("ns", "UTC")])
def test_nanoseconds_are_kept_or_refused(dtype):
    steps = np.arange(100) % 10
    data = pl.DataFrame({"t": pl.Series(steps * 100).cast(dtype)})
    model = ts.SirusRegressor().fit(data, steps < 3)
    assert data.select(model.to_polars()).to_numpy() == pytest.approx(expected(model, data))
    with pytest.raises(ValueError, match="SQL cannot write"):
        model.to_sql()


@pytest.mark.parametrize("dtype", [pl.Date, pl.Datetime("ms"), pl.Datetime("ns")])
@pytest.mark.parametrize("hours", [24, 5])
def test_dates_and_datetimes_stand_in_for_each_other(dtype, hours):
    steps = np.arange(100)
    data = pl.DataFrame({"t": pl.Series(steps * hours * 3_600_000).cast(pl.Datetime("ms"))})
    model, data = ts.SirusRegressor().fit(data, steps), data.cast(dtype)
    for found in (
        data.select(model.to_polars()).to_numpy(),
        in_sqlite(data, [model.to_sql("sqlite")]),
        in_duckdb(data, [model.to_sql()]),
    ):
        assert found == pytest.approx(expected(model, data))


def test_a_model_without_rules_gives_a_value_per_row():
    model = ts.SirusRegressor(p0=0.99).fit(table(0), np.arange(400))
    assert table(1).select(model.to_polars())["prediction"].to_list() == [199.5] * 400
    assert model.predict(table(1).lazy()).collect()["prediction"].to_list() == [199.5] * 400
    assert in_sqlite(table(1), [model.to_sql()]).tolist() == [[199.5]] * 400


def test_a_model_fitted_on_an_array_needs_names():
    X = np.random.default_rng(0).normal(size=(200, 3))
    model = ts.SirusRegressor(exclude=["x0"]).fit(X, X[:, 1] + X[:, 2])
    with pytest.raises(ValueError, match="needs `feature_names`"):
        model.to_sql()
    with pytest.raises(ValueError, match="3 distinct names"):
        model.to_sql(feature_names=["a", "b"])
    with pytest.raises(ValueError, match='"sqlite", "duckdb"'):
        model.to_sql("oracle", ["a", "b", "c"])
    data = pl.DataFrame(X, ["a", "b", "c"])
    assert in_sqlite(data, [model.to_sql("sqlite", data.columns)]) == pytest.approx(
        expected(model, X)
    )
    assert data.select(model.to_polars(data.columns)).to_numpy() == pytest.approx(
        expected(model, X)
    )
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        in_sqlite(data, [model.to_sql("sqlite", ["a", "b", "misspelt"])])


def test_a_lazy_frame_is_predicted_lazily(model, tmp_path):
    data, reads = table(1), []
    data.write_parquet(tmp_path / "rows.parquet", row_group_size=70)
    source = pl.scan_parquet(tmp_path / "rows.parquet")
    watched = source.map_batches(lambda piece: reads.append(len(piece)) or piece, streamable=True)
    predicted = model.predict(watched)
    assert reads == []
    assert np.array_equal(predicted.collect(engine="streaming")["prediction"], model.predict(data))
    if isinstance(model, ts.SirusClassifier):
        found = model.predict_proba(source).filter(pl.col("1") > 0.5).tail(9).collect()
        shares = model.predict_proba(data)
        assert np.array_equal(found.to_numpy(), shares[shares[:, 1] > 0.5][-9:])
    with pytest.raises(ValueError, match='no column "whole"'):
        model.predict(source.drop("whole"))


@pytest.mark.parametrize("classes", [[False, True], [3, 7]])
def test_classes_given_as_objects_do_not_become_text(classes):
    data = pl.DataFrame({"x": np.arange(100) % 2})
    y = np.array(classes * 50, dtype=object)
    predicted = ts.SirusClassifier().fit(data, y).predict(data.lazy()).collect()["prediction"]
    assert predicted.equals(pl.Series(classes * 50), check_dtypes=True)


def test_a_dask_frame_is_predicted_by_partition():
    dd = pytest.importorskip("dask.dataframe")
    data = table(0)[:, :4].to_pandas()
    model = ts.SirusClassifier().fit(data, np.where(data["whole"] % 40 > 20, "high", "low"))
    parts = dd.from_pandas(data, npartitions=4)
    parts, kept = parts.loc[150:], data[150:]
    assert model.predict(parts).compute().tolist() == model.predict(kept).tolist()
    shares = model.predict_proba(parts).compute()
    assert (shares.columns.tolist(), shares.index[0]) == (["high", "low"], 150)
    assert np.array_equal(shares, model.predict_proba(kept))
    lazy = model.predict(pl.from_pandas(kept).lazy()).collect()
    assert lazy["prediction"].to_list() == model.predict(kept).tolist()
