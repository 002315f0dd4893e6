"""Rates and survival times as targets."""

import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, cross_val_score, train_test_split
from support import values_of

import tabsight as ts
from tabsight._table import read_dataset

N_ROWS = 40
TABLE = pl.DataFrame(
    {"x": np.arange(N_ROWS), "time": np.arange(N_ROWS) + 0.5, "event": np.arange(N_ROWS) % 3 == 0}
)
TIME, EVENT = TABLE["time"].to_list(), TABLE["event"].to_list()


def parts_of(dataset):
    return [values_of(dataset.targets, at) for at in range(len(dataset.targets.labels))]


@pytest.mark.parametrize(
    ("y", "features"),
    [
        (ts.Survival("time", "event"), ["x"]),
        (ts.Survival("time", EVENT), ["x", "event"]),
        (ts.Survival(TABLE["time"], np.array(EVENT)), ["x", "time", "event"]),
        (np.rec.fromarrays([EVENT, TIME], names=["died", "days"]), ["x", "time", "event"]),
        (np.asarray(ts.Survival(TIME, EVENT)), ["x", "time", "event"]),
    ],
)
def test_survival_by_names_vectors_or_records(frame, y, features):
    dataset = read_dataset(frame(TABLE), y)
    assert (dataset.task, dataset.features.labels) == ("survival", features)
    assert parts_of(dataset) == [TIME, EVENT]


def test_a_rate_may_lack_its_exposure(frame):
    rate, count = (read_dataset(frame(TABLE), ts.Rate("x", it)) for it in ("time", None))
    assert (rate.task, rate.target_name, count.task) == ("rate", "x", "rate")
    assert (parts_of(rate), rate.features.labels) == ([list(range(N_ROWS)), TIME], ["event"])
    assert (len(parts_of(count)), count.features.labels) == (1, ["time", "event"])


def test_vectors_of_one_name_stay_apart():
    dataset = read_dataset(TABLE[:, :1], ts.Survival(TABLE["time"], TABLE["time"] < 9))
    assert dataset.targets.labels == ["time", "event"]


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (ts.Survival("time", EVENT[1:]), {}, "lengths differ.*event has 39"),
        (ts.Rate("x", "tim"), {}, 'did you mean "time"'),
        (ts.Rate("x"), {"task": "classification"}, "Rate target does not suit"),
    ],
)
def test_bad_parts_are_refused(y, options, message):
    with pytest.raises(ValueError, match=message):
        read_dataset(TABLE, y, **options)


class Checker(BaseEstimator):
    """Scores the share of rows whose target is still their own."""

    def fit(self, X, y):
        assert self.score(X, y) == 1
        return self

    def score(self, X, y):
        dataset = read_dataset(X, y, task="regression")
        rows = np.array(values_of(dataset.features), int)
        time, event = parts_of(dataset)
        return np.mean((time == rows + 0.5) & (event == (rows % 3 == 0)))


@pytest.mark.parametrize("vector", ["list", "numpy", "own"])
def test_scikit_learn_splits_a_target_of_vectors(frame, vector):
    data = frame(TABLE)
    parts = {"list": (TIME, EVENT), "numpy": map(np.array, (TIME, EVENT))}
    y = ts.Survival(*parts.get(vector, (data["time"], data["event"])))
    X = frame(TABLE[:, :1])
    assert cross_val_score(Checker(), X, y, cv=4).tolist() == [1] * 4
    assert GridSearchCV(Checker(), {}, cv=2).fit(X, pickle.loads(pickle.dumps(y))).best_score_ == 1
    _, X_test, _, y_test = train_test_split(X, y, random_state=0)
    assert Checker().score(X_test, y_test) == 1


def test_names_cannot_be_split():
    with pytest.raises(TypeError, match="give it the columns themselves"):
        cross_val_score(Checker(), TABLE, ts.Survival("time", "event"))


def test_a_lazy_sample_keeps_rare_events():
    rows = np.arange(20_000)
    table = pl.LazyFrame({"x": rows, "time": rows + 0.5, "event": rows % 1000 == 0})
    dataset = read_dataset(table, ts.Survival("time", "event"), sample_rows=500)
    time, event = parts_of(dataset)
    assert (dataset.task, sum(event), time) == ("survival", 20, (dataset.rows + 0.5).tolist())
    assert np.average(event, weights=dataset.weights) == pytest.approx(0.001)
    with pytest.raises(TypeError, match="exposure must be the name of a column"):
        read_dataset(table, ts.Rate("x", rows))
