"""Rare types are read as what they hold. What cannot be read is refused by its column's name."""

import datetime as dt
import uuid
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from support import values_of

import tabsight as ts
from tabsight._table import read_table

DAY = 86_400
# Beside other columns of its type, and beside enough others that they are read in groups.
BESIDE = {"p": [1.0, 2.0, 3.0], "q": [1.0, 2.0, 3.0], "r": ["a", "b", "c"]}


@pytest.fixture(params=["pyarrow", "pandas"])
def from_arrow(request):
    """A function from an Arrow array to a table that starts with it."""
    pa, pd = pytest.importorskip("pyarrow"), pytest.importorskip("pandas")

    def build(array):
        if request.param == "pyarrow":
            return pa.table({"odd": array, **BESIDE})
        return pd.DataFrame({"odd": pd.arrays.ArrowExtensionArray(array), **BESIDE})

    return build


@pytest.mark.parametrize("layout", ["string", "large_string", "string_view", "dictionary"])
@pytest.mark.parametrize("categorical", [(), ["odd"]])
def test_arrow_text_that_is_not_utf8_is_refused(from_arrow, layout, categorical):
    import pyarrow as pa

    text = "string" if layout == "dictionary" else layout
    raw = pa.array([b"ok", None, b"a long stra\xdfe in Latin-1"], text.replace("string", "binary"))
    array = pa.Array.from_buffers(getattr(pa, text)(), 3, raw.buffers())
    if layout == "dictionary":
        array = pa.DictionaryArray.from_arrays([0, 1, 2], array)
    with pytest.raises(ValueError, match=r'"odd" holds text that is not UTF-8.*stra\\xdfe'):
        ts.rank_features(from_arrow(array), [0, 1, 0], categorical=categorical)


@pytest.mark.parametrize("library", ["dict", "object", "category", "bytes"])
@pytest.mark.parametrize("categorical", [(), ["odd"]])
def test_undecoded_bytes_in_python_text_are_refused(library, categorical):
    raw = [b"ok", b"stra\xdfe", b"ok"]
    words = [word.decode(errors="surrogateescape") for word in raw]
    data = {"odd": np.array(raw) if library == "bytes" else words, **BESIDE}
    if library in ("object", "category"):
        pd = pytest.importorskip("pandas")
        levels = pd.Index(words[:2], dtype=object)
        column = pd.Series(pd.Categorical.from_codes([0, 1, 0], levels)).astype(library)
        data = pd.DataFrame({"odd": column, **BESIDE})
    with pytest.raises(ValueError, match='"odd" holds text that is not UTF-8'):
        ts.rank_features(data, [0, 1, 0], categorical=categorical)


def test_undecoded_bytes_in_a_name_are_refused_unless_excluded():
    data = {"gr\udcf6sse": [1, 2, 4], **BESIDE}
    with pytest.raises(ValueError, match=r'name of column "gr\\udcf6sse" is not UTF-8'):
        ts.rank_features(data, [0, 1, 0])
    assert read_table(data, exclude="gr\udcf6sse").labels == list(BESIDE)


def arrow_cases(pa):
    """Each array with its values as a feature, and as levels."""
    minute = dt.datetime(1970, 1, 1, 0, 1, tzinfo=dt.UTC)
    zoned = pa.array([60, None, 60], pa.timestamp("s", "+05:30"))
    hundreds = pa.array([Decimal(1200), None, Decimal(-300)], pa.decimal128(5, -2))
    return {
        "zoned dictionary": (zoned.dictionary_encode(), *[[minute, None, minute]] * 2),
        "negative scale": (hundreds, *[[1200, None, -300]] * 2),
        "nanosecond times": (
            pa.array([1_500_000_001, None, 0], pa.time64("ns")),
            [1.500000001, None, 0],
            [dt.time(0, 0, 1, 500_000), None, dt.time()],
        ),
        "nanosecond durations": (
            pa.array([2_000_000_001, None, 0], pa.duration("ns")),
            [2.000000001, None, 0],
            [dt.timedelta(0, 2), None, dt.timedelta()],
        ),
        "times in seconds": (
            pa.array([60, None, 0], pa.time32("s")),
            [60, None, 0],
            [dt.time(0, 1), None, dt.time()],
        ),
        "date64": (
            pa.array([DAY * 1000, None, 0], pa.date64()),
            [DAY, None, 0],
            [dt.date(1970, 1, 2), None, dt.date(1970, 1, 1)],
        ),
        "half floats": (pa.array(np.array([1.5, np.nan, 2], "f2")), *[[1.5, None, 2]] * 2),
    }


@pytest.mark.parametrize("declared", [False, True])
def test_rare_arrow_types(from_arrow, declared):
    import pyarrow as pa

    for name, (array, numbers, levels) in arrow_cases(pa).items():
        table = read_table(from_arrow(array), categorical=["odd"] * declared)
        assert values_of(table) == (levels if declared else numbers), name


@pytest.mark.parametrize("library", ["pyarrow", "pandas", "polars"])
@pytest.mark.parametrize("declared", [False, True])
def test_extension_types(library, declared):
    pa, pd = pytest.importorskip("pyarrow", "18"), pytest.importorskip("pandas")
    if library == "polars" and not hasattr(pl, "Extension"):
        pytest.skip("this Polars has no extension types")
    key, start = uuid.UUID(int=7), dt.datetime(1970, 2, 1)
    months = pa.array(pd.Series(pd.PeriodIndex(["1970-02", None, "1970-02"], freq="M")))
    for dtype, stored, expected in [
        (pa.bool8(), [2, None, 0], [True, None, False]),
        (pa.uuid(), [key.bytes, None, key.bytes], [str(key), None, str(key)]),
        (pa.opaque(pa.float64(), "metres", "survey"), [1.5, None, 2], [1.5, None, 2]),
        (pa.opaque(pa.string(), "region", "survey"), ["n", None, "s"], ["n", None, "s"]),
        (
            months.type,
            [1, None, 1],
            [start, None, start] if declared else [31 * DAY, None, 31 * DAY],
        ),
    ]:
        if library == "polars" and dtype == pa.uuid():
            continue  # Polars itself turns it into plain bytes.
        array = pa.ExtensionArray.from_storage(dtype, pa.array(stored, dtype.storage_type))
        data = pa.table({"odd": array, **BESIDE})
        if library == "pandas":
            data = pd.DataFrame({"odd": pd.arrays.ArrowExtensionArray(array), **BESIDE})
        data = pl.DataFrame(data) if library == "polars" else data
        assert values_of(read_table(data, categorical=["odd"] * declared)) == expected, dtype


def test_an_extension_type_that_nobody_registered():
    pa = pytest.importorskip("pyarrow")
    pytest.importorskip("pandas")
    about = {"ARROW:extension:name": "pandas.period", "ARROW:extension:metadata": '{"freq": "D"}'}
    table = pa.table([[2, None]], pa.schema([pa.field("day", pa.int64(), metadata=about)]))
    assert values_of(read_table(table)) == [2 * DAY, None]


@pytest.mark.parametrize("dtype", ["datetime64[ns]", "datetime64[D]", "timedelta64[ms]"])
def test_masked_times_are_missing(dtype):
    days = np.array([[1], [2], [3]], f"{dtype.partition('[')[0]}[D]").astype(dtype)
    table = read_table(np.ma.array(days, mask=[[0], [1], [0]]))
    assert values_of(table) == [DAY, None, 3 * DAY]
    assert table.kinds == read_table(days).kinds


@pytest.mark.parametrize("wrap", [np.asarray, np.rec.array, np.ma.array])
def test_a_structured_array_is_a_table_of_its_fields(wrap):
    fields = [("age", ">f8"), ("sex", "U1"), ("town", "S4"), ("seen", "M8[D]"), ("sick", "?")]
    rows = [(31.5, "f", b"Ulm", "1970-01-02", True), (60, "m", b"Graz", "NaT", False)]
    table = read_table(wrap(np.array(rows, fields)))
    assert table.labels == [name for name, _ in fields]
    found = [values_of(table, at) for at in range(5)]
    assert found == [[31.5, 60], ["f", "m"], ["Ulm", "Graz"], [DAY, None], [True, False]]


@pytest.mark.parametrize("dtype", [">i4", ">f8", ">M8[s]"])
@pytest.mark.parametrize("declared", [False, True])
def test_big_endian_columns_of_pandas(dtype, declared):
    pd = pytest.importorskip("pandas")
    native = np.arange(24).reshape(3, 8).astype(dtype[1:])
    options = {"exclude": [2], "categorical": [0] * declared}
    swapped, expected = (
        read_table(pd.DataFrame(it), **options) for it in (native.astype(dtype), native)
    )
    assert [values_of(swapped, at) for at in range(7)] == [
        values_of(expected, at) for at in range(7)
    ]


@pytest.mark.parametrize(
    ("column", "categorical"),
    [
        (np.array([1, 2, 3], "timedelta64[M]"), ()),
        (np.array([0, 1, 30_000], "datetime64[Y]"), "odd"),
        (pl.Series([0, 1, 2**30], dtype=pl.Int32).cast(pl.Date), "odd"),
        ([1, 2, 10**400], ()),
    ],
)
def test_any_other_failure_names_its_column(column, categorical):
    with pytest.raises(ValueError, match='column "odd" cannot be read'):
        read_table({**BESIDE, "odd": column}, categorical=categorical)
