"""A level is the same by value and kind in every library, and keeps the order that it was given."""

import datetime as dt
import enum
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from support import values_of

import tabsight as ts
from tabsight._table import read_table

NOON = dt.datetime(2024, 3, 9, 12, 0, 0, 250_000)
TIMES = {
    "date": [dt.date(2024, 3, 9), None, dt.date(1969, 12, 31), dt.date(9999, 12, 31)],
    "datetime": [NOON, None, dt.datetime(1969, 12, 31, 23, 59, 59, 1), dt.datetime(2024, 3, 9)],
    "zoned": [NOON.replace(tzinfo=dt.UTC), None, dt.datetime(2024, 7, 1, tzinfo=dt.UTC)],
    "time": [NOON.time(), None, dt.time(0, 0), dt.time(23, 59)],
    "duration": [dt.timedelta(-1, 5), None, dt.timedelta(0, 0.5), dt.timedelta(400)],
}


def series_of(kind):
    series = pl.Series("at", TIMES[kind])
    return series.dt.convert_time_zone("Asia/Kathmandu") if kind == "zoned" else series


def as_datetime(value):
    return dt.datetime.combine(value, dt.time()) if type(value) is dt.date else value


@pytest.mark.parametrize("kind", TIMES)
def test_times_as_levels_are_their_values(frame, kind):
    found = values_of(read_table(frame({"at": series_of(kind)}), categorical="at"))
    # pandas holds a date as the datetime of its midnight.
    assert list(map(as_datetime, found)) == list(map(as_datetime, TIMES[kind]))


@pytest.mark.parametrize("kind", TIMES)
@pytest.mark.parametrize("backing", ["arrow", "objects", "category"])
def test_times_as_levels_in_pandas_other_types(kind, backing):
    pytest.importorskip("pandas")
    data = series_of(kind).to_frame().to_pandas(use_pyarrow_extension_array=backing == "arrow")
    data = data if backing == "arrow" else data.astype({"objects": object}.get(backing, backing))
    found = values_of(read_table(data, categorical="at"))
    assert list(map(as_datetime, found)) == list(map(as_datetime, TIMES[kind]))


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
def test_numpy_dates_as_levels(unit):
    days = np.array([["2024-03-09"], ["NaT"], ["1969-12-31"]], f"datetime64[{unit}]")
    found = values_of(read_table(days, categorical="x0"))
    assert list(map(as_datetime, found)) == list(map(as_datetime, TIMES["date"][:3]))


@pytest.mark.parametrize("kind", TIMES)
def test_a_model_of_times_as_levels_predicts_alike_from_every_library(frame, kind):
    X = pl.concat([series_of(kind)] * 60).to_frame()
    y = (np.arange(len(X)) % len(TIMES[kind]) == 2) * 1.0
    model = ts.SirusRegressor(categorical=["at"]).fit(X, y)
    np.testing.assert_allclose(model.predict(frame(X)), y, atol=0.05)


class Tier(str, enum.Enum):  # noqa: UP042
    BASIC = "basic"
    PLUS = "plus"


Size = enum.Enum("Size", {"SMALL": "s", "LARGE": "l"})
Floor = enum.IntEnum("Floor", {"GROUND": 0, "TOP": 9})


@pytest.mark.parametrize("members", [Tier, Size, Floor])
@pytest.mark.parametrize("categorical", [(), "a"])
def test_an_enums_members_are_their_values(members, categorical):
    table = read_table({"a": [*members, None]}, categorical=categorical)
    assert values_of(table) == [*(member.value for member in members), None]


def test_levels_keep_the_spelling_that_format_1_knows():
    def printed(values):
        return read_table({"a": values}, categorical="a").factors[0].printed

    assert printed(list(Tier)) == ["Tier.BASIC", "Tier.PLUS"]
    assert printed([NOON, dt.timedelta(1)]) == ["2024-03-09 12:00:00.250000", "1 day, 0:00:00"]
    assert printed(["a", "b "]) is printed([1.5, Decimal(2), True]) is None


def test_outer_spaces_and_unicode_forms_are_one_level(frame):
    typed = ["café", " café", "cafe\u0301\t", "\xa0café\u3000", "ca fé", None]
    for categorical in ((), "a"):
        table = read_table(frame({"a": typed}), categorical=categorical)
        assert values_of(table) == [*["café"] * 4, "ca fé", None]


def test_labels_keep_their_commonest_spelling():
    table = read_table({"a": [" low", " low", "low", "high ", "high"]}, categorical="a")
    labels = table.factors[0].canonical()
    assert [labels.levels[code] for code in labels.codes] == [*[" low"] * 3, "high", "high"]


GRADES = ["poor", "fair", "unused", "good"]


def order_of(data):
    [factor] = read_table(data).factors
    return factor.order, factor.levels


def test_an_enum_is_listed_in_an_order():
    data = pl.DataFrame({"a": pl.Series(["good", None, "poor"], dtype=pl.Enum(GRADES))})
    assert order_of(data) == ("listed", GRADES)
    pytest.importorskip("pyarrow")
    assert order_of(data.to_arrow()) == ("listed", GRADES)


@pytest.mark.parametrize("ordered", [False, True])
def test_an_ordered_categorical_is_ranked(ordered):
    pd, pa = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    data = pd.DataFrame({"a": pd.Categorical(["good", None, "poor"], GRADES, ordered)})
    table = pa.concat_tables([pa.table(data)] * 2)
    for given in (data, table, table.to_pandas(types_mapper=pd.ArrowDtype)):
        assert order_of(given) == ("ranked" if ordered else None, GRADES)
        assert values_of(read_table(given))[:3] == ["good", None, "poor"]


def test_the_bands_of_pandas_cut_are_the_same_levels_through_arrow(tmp_path):
    pd, pa = pytest.importorskip("pandas"), pytest.importorskip("pyarrow")
    data = pd.DataFrame({"a": pd.cut([12, 1, 7, np.nan], [0, 5, 10, 15])})
    assert (
        order_of(data) == order_of(pa.table(data)) == ("ranked", ["(0, 5]", "(5, 10]", "(10, 15]"])
    )
