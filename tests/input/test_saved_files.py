"""Tables saved as people save them, then read with a plain ``read_csv``.

Each gives the clean table's result or a message that names the cause.
"""

import io
import re

import numpy as np
import polars as pl
import pytest
from support import load_data

import tabsight as ts

TABLES = {"iris": "species", "mixed_classes": "label", "mixed_regression": "y"}
CALLS = {
    "rank_features": lambda X, y: ts.rank_features(X, y).scores,
    "complexity": lambda X, y: list(ts.complexity(X, y, groups=["linearity"]).to_dict().values()),
    "sirus_cv": lambda X, y: ts.sirus_cv(X, y, n_folds=2, n_repeats=1, n_trees=50).p0_pred,
}


def with_gap(table, text):
    """The table as CSV, with `text` in one cell of the first column."""
    header, first, *rest = table.write_csv().splitlines()
    return "\n".join([header, ",".join([text, first.partition(",")[2]]), *rest])


def titled(table):
    return "Survey of 2002" + "," * (table.width - 1) + "\n" + table.write_csv()


def with_empty_rows(table):
    lines, empty = table.write_csv().splitlines(), "," * (table.width - 1)
    return "\n".join([*lines[:9], empty, *lines[9:], empty, empty])


def decimal_commas(table):
    return re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', table.write_csv())


SAME_RESULT = {
    "Windows line ends and a byte-order mark": lambda t: (
        "\ufeff" + t.write_csv(line_terminator="\r\n")
    ),
    "empty rows": with_empty_rows,
    "padded labels": lambda t: t.with_columns(pl.col(pl.String) + "  ").write_csv(),
    "all cells quoted": lambda t: t.write_csv(quote_style="always"),
}
REFUSED = {
    "semicolons": (lambda t: t.write_csv(separator=";"), "separator ';'"),
    "tabs": (lambda t: t.write_csv(separator="\t"), r"separator '\\t'"),
    "decimal commas": (decimal_commas, r'numbers as text.*"-?\d+,\d+"'),
    "a title above the header": (titled, "header is on another line"),
    "a question mark": (lambda t: with_gap(t, "?"), r'numbers as text.*"\?"'),
    "a dash for no value": (lambda t: with_gap(t, "-"), r'numbers as text.*"-"'),
    "a cell of spaces": (lambda t: with_gap(t, "  "), "numbers as text.*only spaces"),
    "a row of units": (
        lambda t: t.write_csv().replace("\n", "\ncm" + "," * (t.width - 1) + "\n", 1),
        "numbers as text.*row of units",
    ),
    "padded names": (lambda t: t.rename(lambda name: f" {name}").write_csv(), 'did you mean " '),
}


@pytest.fixture(params=["polars", "pandas"])
def read(request):
    library = pytest.importorskip(request.param)
    return lambda text: library.read_csv(io.BytesIO(text.encode()))


@pytest.fixture(params=TABLES)
def case(request):
    return load_data(request.param), TABLES[request.param]


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
class TestEachCall:
    @pytest.mark.parametrize("save", SAME_RESULT.values(), ids=SAME_RESULT)
    def test_harmless_forms(self, call, read, case, save):
        table, y = case
        np.testing.assert_array_equal(call(read(save(table)), y), call(read(table.write_csv()), y))

    @pytest.mark.parametrize(("save", "cause"), REFUSED.values(), ids=REFUSED)
    def test_misread_forms_name_the_cause(self, call, read, case, save, cause):
        table, y = case
        with pytest.raises(ValueError, match=cause):
            call(read(save(table)), y)

    def test_not_available_is_a_gap_or_is_named(self, call, read, case):
        table, y = case
        saved = read(with_gap(table, "n/a"))
        if isinstance(saved, pl.DataFrame):
            with pytest.raises(ValueError, match=r'numbers as text.*"n/a"'):
                call(saved, y)
        else:
            np.testing.assert_array_equal(call(saved, y), call(read(with_gap(table, "")), y))

    @pytest.mark.parametrize("typed", ["Setosa", "setosa.", "\uff53etosa"])
    def test_labels_typed_differently_are_named(self, call, read, typed):
        saved = read(load_data("iris").write_csv().replace("setosa", typed, 10))
        with pytest.warns(ts.TableWarning, match='"{}", "{}"'.format(*sorted([typed, "setosa"]))):
            call(saved, "species")


def test_old_macintosh_line_ends_are_named():
    saved = pl.read_csv(load_data("iris").head(1).write_csv(line_terminator="\r").encode())
    with pytest.raises(ValueError, match=r"line end '\\r'"):
        ts.rank_features(saved, "species")
