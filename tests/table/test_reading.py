"""Every column type reaches the extension as the same values from every library."""

import datetime as dt
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from support import values_of

from tabsight import _core
from tabsight._runtime import Runtime
from tabsight._table import MISSING, Factor, read_dataset, read_table, restore_values
from tabsight._table.source import TALL_ROWS

DAY = 86_400
NOON = dt.datetime(1970, 1, 2, 12, 0, 0, 250_000)
TYPES = {
    "float": (pl.Series([1.5, None, float("nan")]), {"number"}, [1.5, None, None]),
    "float32": (pl.Series([1.5, None, 2], dtype=pl.Float32), {"float32"}, [1.5, None, 2]),
    "int8": (pl.Series([1, -2, 3], dtype=pl.Int8), {"integer"}, [1, -2, 3]),
    "uint64": (pl.Series([1, 2**63, 3], dtype=pl.UInt64), {"integer"}, [1, 2**63, 3]),
    "gappy int": (pl.Series([2**40 + 1, None, 3]), {"integer", "number"}, [2**40 + 1, None, 3]),
    "decimal": (pl.Series([Decimal("1.25"), None, Decimal(3)]), {"number"}, [1.25, None, 3]),
    "bool": (pl.Series([True, False, True]), {"categorical"}, [True, False, True]),
    "gappy bool": (pl.Series([True, None, False]), {"categorical"}, [True, None, False]),
    "text": (pl.Series(["b", None, "é"]), {"categorical"}, ["b", None, "é"]),
    "category": (
        pl.Series(["b", None, "a"], dtype=pl.Categorical),
        {"categorical"},
        ["b", None, "a"],
    ),
    "enum": (
        pl.Series(["b", None, "a"], dtype=pl.Enum(["z", "b", "a"])),
        {"categorical"},
        ["b", None, "a"],
    ),
    "null": (pl.Series([None] * 3), {"categorical"}, [None] * 3),
    "date": (
        pl.Series([NOON.date(), None, dt.date(1969, 12, 31)]),
        {"date", "datetime"},
        [DAY, None, -DAY],
    ),
    "datetime": (
        pl.Series([NOON, None, NOON]),
        {"datetime"},
        [1.5 * DAY + 0.25, None, 1.5 * DAY + 0.25],
    ),
    "zoned": (
        pl.Series([NOON, None, NOON]).dt.replace_time_zone("Asia/Tokyo"),
        {"datetime_utc"},
        [1.125 * DAY + 0.25, None, 1.125 * DAY + 0.25],
    ),
    "time": (pl.Series([NOON.time(), None, dt.time(0, 1)]), {"time"}, [DAY / 2 + 0.25, None, 60]),
    "duration": (
        pl.Series([dt.timedelta(-1), None, dt.timedelta(0, 0.5)]),
        {"duration"},
        [-DAY, None, 0.5],
    ),
}


@pytest.mark.parametrize("repeats", [1, TALL_ROWS])
@pytest.mark.parametrize("name", TYPES)
def test_types(frame, name, repeats):
    series, kinds, expected = TYPES[name]
    series = pl.concat([series] * 2, rechunk=False).gather(np.arange(6 * repeats) % 6)
    table = read_table(frame(dict.fromkeys("abc", series)))
    assert set(table.kinds) <= kinds
    assert values_of(table, 2) == expected * 2 * repeats
    _core.screen(table, Runtime())


@pytest.mark.parametrize("name", TYPES)
@pytest.mark.parametrize("backing", ["arrow", "nullable", "objects"])
def test_pandas_extension_types(name, backing):
    pd = pytest.importorskip("pandas")
    series, _, expected = TYPES[name]
    if backing == "objects":
        data = pd.DataFrame({"a": pd.Series(series.to_list(), dtype=object)})
    else:
        data = series.to_frame("a").to_pandas(use_pyarrow_extension_array=backing == "arrow")
        data = data.convert_dtypes() if backing == "nullable" and name != "uint64" else data
    assert values_of(read_table(data)) == expected


@pytest.mark.parametrize("name", TYPES)
def test_object_arrays(name):
    series, _, expected = TYPES[name]
    assert values_of(read_table(np.array(series.to_list(), dtype=object)[:, None])) == expected


@pytest.mark.parametrize("in_pandas", [False, True])
def test_arrow_types_that_polars_or_pandas_lacks(in_pandas):
    pa, pd = pytest.importorskip("pyarrow"), pytest.importorskip("pandas")

    def read(array):
        table = pa.table({"a": array})
        return read_table(table.to_pandas(types_mapper=pd.ArrowDtype) if in_pandas else table)

    for array, expected in [
        (pa.array([0, None, 60], pa.timestamp("s", "+05:30")), [0, None, 60]),
        (pa.array([Decimal("1.1"), None], pa.decimal256(50, 2)), [1.1, None]),
        (pa.RunEndEncodedArray.from_arrays([2, 3], [7, None]), [7, 7, None]),
        (pa.DictionaryArray.from_arrays([0, 1, None, 2], ["a", None, "a"]), ["a", None, None, "a"]),
    ]:
        assert values_of(read(array)) == expected
    with pytest.raises(TypeError, match='column "a" holds values of type'):
        read(pa.array([(1, 2, 3)], pa.month_day_nano_interval()))


def test_nested_lists_keep_numbers_beside_text():
    assert read_table([[1.5, "a"], [2, "b"]]).kinds == ["number", "categorical"]


def test_masked_values_are_missing():
    masked = np.ma.masked_equal([[1], [-99], [3]], -99)
    assert values_of(read_table(masked)) == [1, None, 3]


@pytest.mark.parametrize("dtype", [">f8", ">i4", "f2", "u1", "u4", np.longdouble])
def test_unusual_array_types(dtype):
    array = np.arange(12).reshape(4, 3).astype(dtype)[::-1]
    table = read_table(array, exclude="x1")
    assert values_of(table, 1) == [11, 8, 5, 2]
    assert _core.screen(table, Runtime()) == ([0, 1], [])


def test_tall_arrays_are_borrowed():
    array = np.random.default_rng(0).random((TALL_ROWS, 6))
    table = read_dataset(array, "x2").features
    assert all(np.shares_memory(block.values, array) for block in table.blocks)


@pytest.mark.parametrize("layout", ["one block", "a block per column"])
def test_tall_pandas_frames_are_borrowed(layout):
    pd = pytest.importorskip("pandas")
    array = np.random.default_rng(0).random((TALL_ROWS, 6))
    data = pd.DataFrame(array if layout == "one block" else dict(enumerate(array.T)), copy=False)
    assert all(np.shares_memory(block.values, array) for block in read_table(data).blocks)


def test_a_slice_of_a_frame_keeps_its_own_gaps(frame):
    data = frame({"a": [None, 1.0, None, 3.0, 4.0], "b": [0.0, None, 2.0, 3.0, None]})
    table = read_table(data[1:4])
    assert (values_of(table, 0), values_of(table, 1)) == ([1, None, 3], [None, 2, 3])


def test_nan_among_declared_codes_is_missing(frame):
    table = read_table(frame({"code": [2.5, float("nan"), None, 1.0]}), categorical="code")
    assert values_of(table) == [2.5, None, None, 1]
    assert sorted(table.factors[0].levels) == [1, 2.5]


def test_declared_codes_are_exact(frame):
    table = read_table(
        frame({"code": [2**60, 2**60 + 1, 7], "gappy": [3, None, 4]}), categorical=["code", "gappy"]
    )
    assert values_of(table, 0) == [2**60, 2**60 + 1, 7]
    assert list(map(repr, values_of(table, 1))) == ["3", "None", "4"]


@pytest.mark.parametrize("values", [[[1], [2]], [{"a": 1}, {"a": 2}], [b"a", b"b"]])
def test_nested_columns_are_refused_unless_excluded(frame, values):
    data = frame({"ok": [1, 2], "odd": values})
    with pytest.raises(TypeError, match='column "odd"'):
        read_table(data)
    assert read_table(data, exclude=["odd"]).labels == ["ok"]


def test_a_list_is_names_or_values_by_its_length(frame):
    data = frame({"a": [1, 2, 3], "b": [4, 5, 6], "c": [7, 8, 9]})
    assert read_dataset(data, ["a", "b"], joint=True).features.labels == ["c"]
    assert values_of(read_dataset(data, ["a", "b", "a"]).targets) == ["a", "b", "a"]


def test_restored_values_have_the_columns_kind():
    assert restore_values([DAY], "date").tolist() == [dt.date(1970, 1, 2)]
    assert restore_values([1.5 * DAY + 0.25], "datetime").tolist() == [NOON]
    assert restore_values([2.0], "integer").dtype == np.int64
    assert restore_values([2.5], "integer").tolist() == [2.5]


@pytest.mark.parametrize(
    "column",
    [
        [1, 0.5, None],
        ["a", float("nan"), "b"],
        (dt.date(1970, 1, 2), NOON, None),
        np.array([1.5, 2, 3]),
        pl.Series(["b", None, "a"], dtype=pl.Categorical),
    ],
)
def test_a_dict_column_is_typed_by_all_its_values(column):
    found = read_table({"first": [1, 2, 3], "second": column}).column(1)
    alone = read_table(column, vector_name="second").column(0)
    if isinstance(alone, Factor):
        assert (found.levels, found.codes[1]) == (alone.levels, MISSING)
        found, alone = found.codes, alone.codes
    np.testing.assert_array_equal(found, alone)


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([1, 2], "lengths differ.*'b'"),
        ([[1], [2, 3], []], 'column "b" holds values of type list'),
        ([1, NOON, 2], 'column "b" mixes'),
        (7, 'column "b"'),
        (np.eye(3), 'column "b" should be a vector'),
    ],
)
def test_a_bad_dict_column_is_named(column, message):
    with pytest.raises((TypeError, ValueError), match=message):
        read_table({"a": [1, 2, 3], "b": column})


WORDS = ["a", None, "", "longer than twelve bytes", "é\0😀", "a", "longer than twelve bytes!"] * 9


@pytest.mark.parametrize("rows", [slice(None), slice(3, 100), slice(1, 2), slice(0)], ids=str)
@pytest.mark.parametrize(
    "library", ["polars", "categorical", "string", "large_string", "string_view", "pandas"]
)
def test_text_is_read_across_chunks_slices_and_gaps(library, rows):
    columns = {"^a$": WORDS, "b\0": WORDS[::-1], "c": [None] * len(WORDS)}
    if library in ("polars", "categorical"):
        dtype = pl.String if library == "polars" else pl.Categorical
        part = pl.DataFrame([pl.Series(name, words, dtype) for name, words in columns.items()])
        data = pl.concat([part, part], rechunk=False)[rows]
    else:
        pa = pytest.importorskip("pyarrow")
        dtype = getattr(pa, library, pa.string)()
        part = pa.table({name: pa.array(words, dtype) for name, words in columns.items()})
        data = pa.concat_tables([part, part])[rows]
        if library == "pandas":
            data = data.to_pandas(types_mapper=pytest.importorskip("pandas").ArrowDtype)
    table = read_table(data)
    assert table.labels == list(columns)
    for position, words in enumerate(columns.values()):
        factor = table.column(position)
        found = [None if code == MISSING else factor.levels[code] for code in factor.codes]
        assert found == (words * 2)[rows]
