"""The printed form that all results share."""

import pytest

from tabsight._result import Display


@pytest.mark.parametrize(
    ("values", "cells"),
    [
        ([393787.239, 21899070.017], ["393787", "21899070"]),
        ([1e9 + 0.25, 1e9 + 0.5], ["1000000000.250", "1000000000.500"]),
        ([0.125, 2e6], ["0.125", "2000000.000"]),
        ([0.00123, 0.002], ["0.00123", "0.00200"]),
        ([1.5e20, 2e20], ["1.5e+20", "2e+20"]),
    ],
)
def test_numbers_stay_distinct_without_needless_decimals(values, cells):
    assert Display({"x": values}).text().split()[1:] == cells


def test_wide_letters_line_up():
    lines = Display({"name": ["体重🐧", "e\u0301"], "n": [1, 2]}).text().splitlines()
    assert lines == ["name    n", "体重🐧  1", "e\u0301       2"]
