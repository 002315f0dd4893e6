"""Dates that a CSV reader left as text are refused, not taken for levels or identifiers."""

import datetime as dt

import pytest

import tabsight as ts

MOMENTS = [dt.datetime(2023, 1, 1) + dt.timedelta(days=3 * n, minutes=7 * n) for n in range(120)]
LATE = [n >= 60 for n in range(120)]


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%m/%d/%y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y"),
        *("%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%H:%M", "%I:%M:%S %p"),
    ],
)
def test_dates_as_text_are_refused(spelling):
    table = {"when": [moment.strftime(spelling) for moment in MOMENTS]}
    with pytest.raises(ValueError, match='"when" holds dates or times as text'):
        ts.rank_features(table, LATE)
    assert ts.rank_features(table, LATE, categorical=["when"]).features == ["when"]


@pytest.mark.parametrize("spelling", ["2023-{:02}", "{}:1:2", "10-11-{:02}", "A-{}-2023", "{}-9km"])
def test_months_and_codes_are_levels(spelling):
    table = {"code": [spelling.format(1 + n // 10) for n in range(120)]}
    assert ts.rank_features(table, LATE).relevance[0] > 0.6
