"""Models that are called in batches."""

import datetime as dt
from decimal import Decimal

import narwhals.stable.v2 as nw
import numpy as np
import polars as pl
import pytest
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import columns_of, convert

import tabsight as ts


def by_sign(X):
    return (np.asarray(X)[:, 0] > 0).astype(int)


@pytest.mark.parametrize("name", ["pandas", "polars"])
def test_column_transformer_pipeline(customers, name):
    pytest.importorskip(name)
    X = convert(customers.drop("segment"), name)
    encode = make_column_transformer((StandardScaler(), ["spend"]), (OneHotEncoder(), ["plan"]))
    result = ts.smart(make_pipeline(encode, KMeans(3, random_state=0)).fit(X), X)
    assert set(result.features[:2]) == {"spend", "plan"}
    assert result.importance[1] > 0.2
    assert result.importance[2:].tolist() == [0, 0, 0]


def every_type():
    day = [dt.datetime(2020, 1, 1) + dt.timedelta(hours=37 * row) for row in range(40)]
    return pl.DataFrame(
        {
            "x": np.linspace(-1, 1, 40, dtype=np.float32),
            "count": pl.Series(range(0, 400, 10), dtype=pl.Int16),
            "gaps": [None if row % 5 == 0 else float(row) for row in range(40)],
            "text": ["a", "b", None, "d"] * 10,
            "kind": pl.Series(["u", "v"] * 20, dtype=pl.Categorical),
            "flag": [True, False] * 20,
            "date": [moment.date() for moment in day],
            "moment": day,
            "zoned": pl.Series(day).dt.replace_time_zone("Asia/Tokyo"),
            "time": [moment.time() for moment in day],
            "span": [moment - day[0] for moment in day],
            "price": [Decimal(row) / 4 for row in range(40)],
            "list": [[row] for row in range(40)],
        }
    )


def test_the_model_gets_its_own_library_and_types(frame):
    X = frame(every_type())
    types = X.dtypes.tolist() if hasattr(X, "iloc") else X.schema

    def predict(table):
        assert type(table) is type(X)
        assert (table.dtypes.tolist() if hasattr(table, "iloc") else table.schema) == types
        return (nw.from_native(table)["x"] > 0).to_numpy()

    p = ts.ClusterPredictor(predict, X)
    result = ts.smart(p)
    assert result.features[0] == "x"
    assert not result.importance[1:].any()
    original = columns_of(X)
    for name in every_type().columns[1:-1]:
        curves = ts.idea(p, name, grid_size=5)
        grid = columns_of(curves.to_frame())[name]
        assert set(grid) <= set(original[name])
        assert set(columns_of(curves.local())[name]) == set(grid)
        given = ts.idea(p, name, grid=grid[::2])
        assert columns_of(given.to_frame())[name] == grid
        if name != "count":
            uniform = columns_of(ts.idea(p, name, grid="uniform", grid_size=5).to_frame())[name]
            assert (uniform[0], uniform[-1]) == (grid[0], grid[-1])
    assert str(columns_of(X)) == str(original)


def test_fractions_in_a_grid_are_not_rounded(frame):
    X = {"a": range(-20, 20), "b": range(40)}
    for table, name in ((frame(X), "a"), (pl.DataFrame(X).to_numpy(), "x0")):
        result = ts.idea(by_sign, table, name, grid=[-0.5, 0.5])
        assert columns_of(result.to_frame())["share"] == [1, 0, 0, 1]


@pytest.mark.parametrize("batch_size", [1, 50, 333, 700])
def test_batches_are_bounded_and_change_nothing(blobs, batch_size):
    X, sizes = blobs[: 40 if batch_size == 1 else None], []

    def predict(table):
        sizes.append(len(table))
        return np.where(table[:, 0] > table[:, 3], "above", "below")

    expected = ts.smart(predict, X).to_frame(), ts.idea(predict, X, "x3", grid_size=5).to_frame()
    sizes.clear()
    p = ts.ClusterPredictor(predict, X, batch_size=batch_size)
    assert ts.smart(p).to_frame().equals(expected[0])
    assert ts.idea(p, "x3", grid_size=5).to_frame().equals(expected[1])
    assert max(sizes) <= batch_size


def test_a_model_that_writes_to_its_input(blobs):
    def careless(table):
        table -= 1
        return by_sign(table)

    X = blobs.copy()
    assert ts.smart(careless, X).to_frame().equals(ts.smart(lambda t: by_sign(t - 1), X).to_frame())
    assert np.array_equal(X, blobs)


def test_a_pipeline_that_writes_to_a_pandas_frame(blobs):
    pd = pytest.importorskip("pandas")
    X = pd.DataFrame(blobs.copy(), index=np.arange(333)[::-1])

    def explain(copy):
        model = make_pipeline(StandardScaler(copy=copy), KMeans(3, random_state=0)).fit(
            blobs.copy()
        )
        return ts.smart(model.predict, X).to_frame()

    assert explain(copy=False).equals(explain(copy=True))
    assert np.array_equal(X, blobs)


def test_new_labels_and_noise_have_left_their_cluster():
    X = np.repeat([[0.0, 0], [1, 1]], 20, axis=0)

    def predict(table):
        return np.select([table[:, 0] == table[:, 1], table[:, 0] == 0], [table[:, 0], -1], 7)

    result = ts.smart(predict, X, metric="recall", n_repeats=1)
    assert result.clusters.tolist() == [0, 1]
    assert result.importance[0] == pytest.approx(result.row_changes()["x0"].mean())
    assert ts.smart(predict, X, metric="precision").importance.tolist() == [0, 0]
    assert ts.idea(predict, X, "x0").clusters.tolist() == [-1, 0, 1, 7]
    assert ts.idea(predict, X, "x0", drop_noise=True).clusters.tolist() == [0, 1, 7]


def test_a_model_with_only_memberships_is_soft(blobs):
    class Soft:
        classes_ = np.array(["low", "high"])

        def predict_proba(self, X):
            high = 1 / (1 + np.exp(-X[:, 0]))
            return np.column_stack([1 - high, high])

    p = ts.ClusterPredictor(Soft(), blobs)
    assert p.soft
    assert p.predict(blobs).tolist() == np.where(blobs[:, 0] > 0, "high", "low").tolist()
    found = ts.idea(p, "x0", grid=[np.log(3)]).to_frame()
    assert dict(found["cluster", "share"].rows()) == pytest.approx({"low": 0.25, "high": 0.75})


def test_fidelity_against_given_labels(blobs):
    labels = by_sign(blobs)
    assert ts.ClusterPredictor(by_sign, blobs, labels).notes == []
    labels[:33] = 1 - labels[:33]
    p = ts.ClusterPredictor(by_sign, blobs, labels)
    assert p.fidelity == 300 / 333
    assert np.array_equal(p.labels, labels)
    assert "fidelity 0.901" in str(ts.smart(p))
    assert "fidelity 0.901" in str(ts.idea(p, "x0"))


@pytest.mark.parametrize(
    ("predict", "soft", "message"),
    [
        (lambda X: by_sign(X)[1:], False, r"shape \(332,\) for 333 rows"),
        (lambda X: np.ones((len(X), 2)) / 2, False, "soft=True"),
        (by_sign, True, "soft=False"),
        (lambda X: None, False, "NoneType"),
        (lambda X: np.where(X[:, 0] > 0, 1, np.nan), False, "label nan"),
        (lambda X: [None] * len(X), False, "label None"),
        (lambda X: X[:, 0], False, "looks like a measurement"),
        (lambda X: np.full((len(X), 2), np.nan), True, "membership of NaN"),
        (lambda X: np.abs(X), True, "from 0 to 1"),
        (lambda X: np.zeros(len(X), int), False, "only one cluster"),
        (lambda X: by_sign(X - X.mean(axis=0)), False, "each row by itself"),
    ],
)
def test_wrong_answers_are_refused(blobs, predict, soft, message):
    with pytest.raises(ValueError, match=message):
        ts.smart(predict, blobs, soft=soft)


def test_the_models_own_exception_comes_back(blobs):
    def predict(table):
        if len(table) > len(blobs):
            raise ZeroDivisionError("mine")
        return by_sign(table)

    with pytest.raises(ZeroDivisionError, match="mine"):
        ts.smart(predict, blobs)


def test_memberships_may_be_a_field_of_a_packed_record(blobs):
    def packed(X):
        records = np.zeros(len(X), [("flag", "i1"), ("shares", "f8", 2)])
        records["shares"] = np.eye(2)[by_sign(X)]
        return records["shares"]

    p = ts.ClusterPredictor(packed, blobs, soft=True)
    assert np.array_equal(p.assigned, by_sign(blobs))


@pytest.mark.parametrize("dtype", ["float64", "float32", ">f8", "int64"])
@pytest.mark.parametrize("order", "CF")
def test_each_call_changes_one_group_of_an_array_and_restores_the_last(dtype, order):
    X = np.arange(1500).reshape(300, 5).astype(dtype, order=order)
    changed = []

    def predict(table):
        if len(table) == len(X):
            assert np.array_equal(np.sort(table, axis=0), X)
            changed.append(np.flatnonzero((table != X).any(axis=0)).tolist())
        return table[:, 0] > 700

    groups = {"a": ["x0", "x3"], "b": ["x3", "x4"], "c": ["x1"]}
    ts.smart(predict, X, features=groups, n_repeats=2, batch_size=len(X))
    assert changed == [[], [0, 3], [0, 3], [3, 4], [3, 4], [1], [1]]
