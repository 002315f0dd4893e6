"""ISO 8601 text is read as dates. Other dates held as text are ambiguous, and are refused."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from support import values_of

import tabsight as ts
from tabsight._table import read_table

MOMENTS = [dt.datetime(2023, 1, 1) + dt.timedelta(days=3 * n, minutes=7 * n) for n in range(120)]
LATE = [n >= 60 for n in range(120)]
DAY = 86_400


@pytest.mark.parametrize(
    ("texts", "kind", "seconds"),
    [
        (
            ["1970-01-02", None, "1969-12-31", "9999-12-31"],
            "date",
            [DAY, None, -DAY, 2_932_896 * DAY],
        ),
        (["1970-02", "", " 1970-01 "], "date", [31 * DAY, None, 0]),
        (
            ["1970-01-02", "1970-01-01 00:01", "1969-12-31T23:59:59.75"],
            "datetime",
            [DAY, 60, -0.25],
        ),
        (["1970-01-01T00:00:00Z", "1970-01-01 02:00:00+01:00"], "datetime_utc", [0, 3600]),
    ],
)
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_iso_text_is_dates(frame, texts, kind, seconds, dtype):
    data = frame(dict.fromkeys("abc", pl.Series(texts, dtype=dtype)))
    table = read_table(data, categorical="a")
    assert table.kinds == ["categorical", kind, kind]
    assert values_of(table, 0) == [text and text.strip() for text in texts]
    assert values_of(table, 2) == seconds


@pytest.mark.parametrize(
    "texts",
    [
        ["20240301", "20240302"],
        ["2024", "2025"],
        ["4711-01", "4711-02"],
        ["2011-12", "2012-13"],
        ["2024-02-28", "2024-02-30"],
        ["2024-03-01", "unknown"],
        ["2024-03-01T10:00", "2024-03-01T10:00Z"],
        ["", " "],
    ],
)
def test_nothing_else_is_guessed(texts):
    assert read_table({"a": texts}).kinds == ["categorical"]


@pytest.mark.parametrize("lazily", [False, True])
def test_text_and_dates_give_one_ranking_and_one_model(lazily):
    dates = pl.DataFrame({"day": [moment.date() for moment in MOMENTS], "late": LATE})
    texts = dates.cast({"day": pl.String})
    given = texts.lazy() if lazily else texts
    assert ts.rank_features(given, "late").scores == ts.rank_features(dates, "late").scores
    model, expected = (ts.SirusClassifier().fit(it, "late") for it in (given, dates))
    assert str(model.rules_) == str(expected.rules_)
    for new in (texts[:1], texts, dates):
        np.testing.assert_array_equal(expected.predict(new), LATE[: len(new)])
        np.testing.assert_array_equal(model.predict(new), LATE[: len(new)])


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y/%m/%d", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y"),
        *("%d/%m/%Y %H:%M", "%H:%M", "%I:%M:%S %p"),
    ],
)
def test_other_dates_as_text_are_refused(spelling):
    table = {"when": [moment.strftime(spelling) for moment in MOMENTS]}
    with pytest.raises(ValueError, match='"when" holds dates or times as text'):
        ts.rank_features(table, LATE)
    assert ts.rank_features(table, LATE, categorical=["when"]).features == ["when"]


@pytest.mark.parametrize("spelling", ["7023-{:02}", "{}:1:2", "10-11-{:02}", "A-{}-2023", "{}-9km"])
def test_codes_are_levels(spelling):
    table = {"code": [spelling.format(1 + n // 10) for n in range(120)]}
    assert ts.rank_features(table, LATE).relevance[0] > 0.6
