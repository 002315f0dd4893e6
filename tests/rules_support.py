"""What the tests of rule models share."""

import datetime as dt
import sqlite3
from contextlib import closing

import numpy as np
import pytest

import tabsight as ts


def holds(rule, data):
    """Whether each row of a Polars frame meets `rule`, in plain Python."""

    def passes(part, value):
        if value is None or value != value:
            return part.missing
        match part.op:
            case "<":
                return value < part.value
            case ">=":
                return value >= part.value
            case "in" | "not in":
                return (value in part.value) == (part.op == "in")
        return part.op == "is not missing"

    each = [[passes(part, value) for value in data[part.feature]] for part in rule.conditions]
    return np.all(each, axis=0)


def expected(model, data):
    """What the exports should give: a column for each of their expressions."""
    if not hasattr(model, "classes_"):
        return model.predict(data)[:, np.newaxis]
    shares = model.predict_proba(data)
    return shares if model.positive_ is None else shares[:, model.classes_ == model.positive_]


def as_list(exported):
    return list(exported.values()) if isinstance(exported, dict) else [exported]


def in_sqlite(data, expressions):
    def stored(value):
        if isinstance(value, dt.timedelta):
            return value.total_seconds()
        return value.isoformat() if isinstance(value, dt.date | dt.time) else value

    names = ", ".join('"' + name.replace('"', '""') + '"' for name in data.columns)
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE TABLE t ({names})")
        rows = [[*map(stored, row)] for row in data.rows()]
        database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * data.width)})", rows)
        return np.array(database.execute(f"SELECT {', '.join(expressions)} FROM t").fetchall())


def in_duckdb(data, expressions):
    duckdb = pytest.importorskip("duckdb")
    pytest.importorskip("pyarrow")
    with duckdb.connect() as database:
        database.register("given", data.to_arrow())
        database.execute("CREATE TABLE t AS FROM given")
        return np.array(database.execute(f"SELECT {', '.join(expressions)} FROM t").fetchall())


def assert_exports_agree(model, data):
    """Polars, SQL and the saved model give the numbers of `predict`, which are returned."""
    numbers = expected(model, data)
    found = {
        "json": expected(ts.load_rules(model.to_json()), data),
        "polars": data.select(as_list(model.to_polars())).to_numpy(),
        "sqlite": in_sqlite(data, as_list(model.to_sql("sqlite"))),
        "duckdb": in_duckdb(data, as_list(model.to_sql("duckdb"))),
        "ansi": in_duckdb(data, as_list(model.to_sql())),
    }
    for name, values in found.items():
        assert values == pytest.approx(numbers, rel=1e-12, abs=1e-12), name
    return numbers.ravel()
