"""The policy for columns, on every entry point and dataframe library."""

import contextlib
import copy
import datetime as dt
import io
import pickle
import warnings

import numpy as np
import polars as pl
import pytest
from entry_points import N_ROWS, clean_table, each_entry, features
from support import columns_of

import tabsight as ts

SIGNAL = pl.col("signal")
WHOLE = SIGNAL.cast(pl.Int64)
SAME_VALUES = {
    "int32": SIGNAL.cast(pl.Int32),
    "uint64": SIGNAL.cast(pl.UInt64),
    "float32": SIGNAL.cast(pl.Float32),
    "decimal": SIGNAL.cast(pl.Decimal(12, 2)),
    "categorical": pl.col("colour").cast(pl.Categorical),
    "enum": pl.col("colour").cast(pl.Enum(["red", "unused", "green", "blue"])),
    "date": (WHOLE - 700_000).cast(pl.Int32).cast(pl.Date),
    "datetime": (WHOLE * 10**6 + 10**15).cast(pl.Datetime("us")),
    "zoned": (WHOLE * 10**9).cast(pl.Datetime("ns", "Europe/Paris")),
    "ISO date": (WHOLE - 700_000).cast(pl.Int32).cast(pl.Date).dt.to_string("%Y-%m-%d"),
    "ISO instant": (WHOLE * 10**6).cast(pl.Datetime("us")).dt.to_string("%FT%T+02:00"),
    "stray spaces": pl.when(WHOLE % 2 == 0)
    .then(" " + pl.col("colour") + "\xa0")
    .otherwise("colour")
    .alias("colour"),
    "Unicode forms": pl.col("colour")
    + pl.when(WHOLE % 2 == 0).then(pl.lit("é")).otherwise(pl.lit("e\u0301")),
    "time": (WHOLE * 62_500_000).cast(pl.Time),
    "duration": (WHOLE * 1000).cast(pl.Duration("ms")),
    "tiny": SIGNAL * 1e-18,
    "huge": SIGNAL * 1e144,
    "beyond 32 bits": WHOLE * 2**20 + 2**40,
    "offset": SIGNAL / 1024 + 1e9,
}
ODD_NAMES = ['<script>alert("x")</script>', "$a_b$ it's", "_größe ^a$", "*"]


def with_column(values, name="extra"):
    return features().with_columns(pl.Series(name, values))


@contextlib.contextmanager
def table_warnings():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ts.TableWarning)
        yield caught


@each_entry()
def test_libraries_agree_and_the_input_is_unchanged(entry, frame):
    table = features()
    chunked = frame(pl.concat([table[:100], table[100:]], rechunk=False))
    before = copy.deepcopy(columns_of(chunked))
    entry(chunked).assert_same(entry.clean, 0)
    assert columns_of(chunked) == before


@each_entry()
def test_arrays_of_any_layout_agree(entry):
    table = features().with_columns(pl.col("colour").rank("dense").cast(pl.Float64))
    strided = np.repeat(np.repeat(table.to_numpy(), 2, axis=0), 3, axis=1)[::2, ::3]
    strided.flags.writeable = False
    for array in (strided, np.ascontiguousarray(strided), np.asfortranarray(strided)):
        entry(array, categorical=["x3"]).assert_same(entry.clean, 0)


@each_entry()
@pytest.mark.parametrize("change", SAME_VALUES)
def test_types_and_units_change_nothing(entry, frame, change):
    if change == "enum" and entry.name.startswith("sirus"):
        pytest.skip("SIRUS splits an Enum in its order, which plain text lacks")
    is_pandas = type(frame(features())).__module__.startswith("pandas")
    takes_trends = entry.name.startswith(
        ("rank_features", "rank_pairs", "selector", "report", "difficulty", "suspect_rows")
    )
    if change == "enum" and is_pandas and takes_trends:
        pytest.skip("pandas makes it an ordered categorical, along which a trend is fitted")
    entry(frame(features().with_columns(SAME_VALUES[change]))).assert_same(entry.clean, 1e-6)


@each_entry()
def test_null_and_nan_are_alike(entry, frame):
    gap = pl.int_range(N_ROWS) % 7 == 0
    outcomes = [
        entry(frame(features().with_columns(weak=pl.when(gap).then(missing).otherwise("weak"))))
        for missing in (None, float("nan"))
    ]
    outcomes[0].assert_same(outcomes[1], 0)
    assert np.isfinite(outcomes[0].numbers).all()


@each_entry()
@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_infinity_is_refused(entry, frame, value):
    with pytest.raises(ValueError, match=r'"extra".*infinity'):
        entry(frame(with_column([value, *range(N_ROWS - 1)][::-1] * np.ones(N_ROWS))))


@each_entry()
@pytest.mark.parametrize("value", [[1, 2], {"a": 1}])
def test_nested_values_are_refused(entry, frame, value):
    table = frame(with_column([value] * N_ROWS))
    with pytest.raises(TypeError, match='"extra"'):
        entry(table)
    entry(table, exclude=["extra"]).assert_same(entry.clean, 0)


@each_entry()
def test_constant_and_empty_columns_change_nothing(entry, frame):
    table = features().with_columns(one=1.5, word=pl.lit("a"), gaps=pl.lit(None, pl.Float64))
    outcome = entry(frame(table))
    outcome.assert_same(entry.clean, 0)
    if entry.name.startswith("complexity"):
        assert any('"one", "word", "gaps"' in note for note in outcome.notes)
    if entry.name.startswith("rank_features"):
        assert outcome.result.features[-3:] == ["one", "word", "gaps"]


@each_entry(having="notes")
def test_identifiers_are_left_out_unless_declared(entry, frame):
    table = frame(with_column([f"case {row // 2}" for row in range(N_ROWS)]))
    outcome = entry(table)
    outcome.assert_same(entry.clean, 0)
    assert any('"extra" as an identifier' in note for note in outcome.notes)
    assert not any("identifier" in note for note in entry(table, categorical=["extra"]).notes)


@each_entry(without="notes")
def test_measures_say_when_they_leave_an_identifier_out(entry, frame):
    with table_warnings() as caught:
        outcome = entry(frame(with_column([f"case {row}" for row in range(N_ROWS)])))
    outcome.assert_same(entry.clean, 0)
    assert any("identifier" in str(it) for it in [*outcome.notes, *(w.message for w in caught)])


@each_entry()
@pytest.mark.parametrize("pattern", ["{},5", "1 {:03}", "{}%"])
def test_numbers_as_text_are_refused_unless_declared(entry, frame, pattern):
    values = ["?" if row < 5 else pattern.format(row % 12) for row in range(N_ROWS)]
    with pytest.raises(ValueError, match=r'"extra" holds numbers as text.*such as ".*categorical'):
        entry(frame(with_column(values)))
    assert np.isfinite(entry(frame(with_column(values)), categorical="extra").numbers).all()


@each_entry()
def test_lookalike_levels_are_kept_apart_with_a_warning(entry, frame):
    lookalikes = {"blue": "RED", "green": "Red"}
    with pytest.warns(ts.TableWarning, match='"colour".*"RED", "Red", "red"') as caught:
        outcome = entry(frame(features().with_columns(pl.col("colour").replace(lookalikes))))
    outcome.assert_same(entry.clean, 0)
    assert not any("tabsight" in warning.filename.split("/")[-3:] for warning in caught)


@each_entry(without="stand-in")
def test_many_levels_of_noise_stay_behind_a_signal(entry, frame):
    levels = np.random.default_rng(1).permutation(np.arange(1000) % 100)
    table = features(1000).with_columns(extra=pl.Series([f"L{level}" for level in levels]))
    result = entry(frame(table)).result
    match entry.name.partition("-")[0]:
        case "rank_features":
            assert result.features.index("extra") > result.features.index("weak")
        case "sirus_classifier" | "sirus_regressor":
            assert not any("extra" in rule.text for rule in result.rules_)
        case "describe_clusters":
            assert not any("extra" in rule for rule in columns_of(result.to_frame())["rule"])


@pytest.mark.parametrize("rare", [0.0, np.nan], ids=["99% one value", "missingness alone"])
def test_a_signal_in_few_rows_or_in_the_gaps_is_found(frame, rare):
    rng = np.random.default_rng(2)
    marked = rng.permutation(2000) < 20
    key = np.where(marked, 1 + rng.random(2000), 0) if rare == 0 else np.where(marked, rare, 1.0)
    table = frame({"noise": rng.random(2000), "other": rng.random(2000), "key": key})
    assert ts.rank_features(table, marked).features[0] == "key"
    assert (ts.SirusClassifier().fit(table, marked).predict(table) == marked).all()
    assert ts.describe_clusters(table, marked).to_string().count("1.000") >= 6
    if rare == 0:
        predictor = ts.ClusterPredictor(lambda X: np.asarray(X["key"]) > 0, table)
        assert len(set(columns_of(ts.idea(predictor, "key").to_frame())["key"])) > 1


@each_entry()
def test_odd_names_are_kept_and_stay_text(entry, frame):
    table = features().with_columns(pl.col("colour").replace({"red": "s<b>$\\frac{$"}))
    table.columns = ODD_NAMES
    outcome = entry(frame(table))
    outcome.assert_same(entry.clean, 0)
    result = getattr(outcome.result, "rules_", outcome.result)
    if hasattr(result, "to_frame") and hasattr(result, "_repr_html_"):
        assert "<script" not in result._repr_html_()
        assert "<b>" not in result._repr_html_()
        # Rendering fails if a label is read as mathematics.
        result.plot().figure.savefig(io.BytesIO(), format="svg")


@each_entry()
def test_integer_names_are_kept(entry):
    pytest.importorskip("pandas")
    outcome = entry(features().to_pandas().set_axis([3, 2, 1, 0], axis=1))
    outcome.assert_same(entry.clean, 0)
    if hasattr(outcome.result, "features"):
        assert outcome.result.features[0] == 3


@each_entry(target="any")
@pytest.mark.parametrize(
    "names", [np.arange(5), [("a", at) for at in range(5)]], ids=["int", "tuple"]
)
def test_a_target_may_be_named_by_a_numpy_integer_or_a_tuple(entry, names):
    pd = pytest.importorskip("pandas")
    table = features().with_columns(clean_table()[entry.target]).to_pandas()
    outcome = entry(table.set_axis(pd.Index(names), axis=1), names[-1])
    outcome.assert_same(entry.clean, 0)
    assert getattr(outcome.result, "n_features_in_", 4) == 4


@each_entry()
@pytest.mark.parametrize("library", ["pandas", "pyarrow"])
def test_duplicate_names_are_refused(entry, library):
    pytest.importorskip(library)
    names = ["a", "b", "a", "c"]
    table = features().to_arrow().rename_columns(names)
    if library == "pandas":
        table = features().to_pandas().set_axis(names, axis=1)
    with pytest.raises(ValueError, match='"a" appears twice'):
        entry(table)


@each_entry(having="result")
def test_results_print_pickle_and_return_the_inputs_library(entry, frame):
    table = frame(features())
    result = entry(table).result
    assert isinstance(result.to_frame(), type(table))
    assert str(pickle.loads(pickle.dumps(result))) == result.to_string(digits=3) == str(result)


def test_dates_are_shown_as_dates(frame):
    days = [dt.date(2020, 1, 1) + dt.timedelta(day) for day in range(N_ROWS)]
    table, late = frame({"day": days}), np.arange(N_ROWS) >= 150
    assert "day < 2020-05-30" in str(ts.SirusClassifier().fit(table, late).rules_)
    assert "day < 2020-05-30" in str(ts.describe_clusters(table, late))
