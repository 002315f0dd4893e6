"""Ties, scales, odd shapes and limits."""

import numpy as np
import polars as pl
import pytest
from support import load_data

import tabsight as ts

TASKS = [("mixed_classes", "label"), ("mixed_regression", "y")]


def noted(result, *words):
    return any(all(word in note for word in words) for note in result.notes)


def test_a_table_sorted_by_class_gives_the_values_of_the_same_table_shuffled():
    rng = np.random.default_rng(0)
    codes = rng.integers(3, size=(5000, 4))
    table = pl.DataFrame(codes).with_columns(y=(codes[:, 0] == 0) ^ (rng.random(5000) < 0.2))
    options = {"groups": ["neighborhood", "network"], "categorical": table.columns[:4]}
    shuffled = ts.complexity(table, "y", **options)
    ordered = ts.complexity(table.sort("y"), "y", **options)
    for name in shuffled:
        assert ordered[name] == pytest.approx(shuffled[name], abs=0.03), name
    assert ordered["N3"] == pytest.approx(2 * 0.2 * 0.8, abs=0.02)


def test_identical_rows_with_different_labels_are_neighbours():
    X = np.repeat(np.arange(20.0), 2).reshape(-1, 1)
    result = ts.complexity(X, np.tile(["a", "b"], 20))
    assert [result[name] for name in ["N1", "N2", "N3", "N5", "N6", "F1v"]] == [1] * 6
    assert result["L2"] == 0.5


@pytest.mark.parametrize(("data", "target"), TASKS)
@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1e150, 0), (2.0**33, 0), (1, 1e9)])
def test_units_change_nothing(data, target, scale, offset):
    numbers = pl.col(pl.Float64)
    table = load_data(data).with_columns((numbers * 16).round())
    expected = ts.complexity(table, target)
    moved = ts.complexity(table.with_columns(numbers * scale + offset), target)
    for name in set(expected) - {"D2", "D3"}:
        assert moved[name] == pytest.approx(expected[name], abs=1e-7), name


@pytest.mark.parametrize(("data", "target"), TASKS)
def test_constant_and_empty_columns_change_nothing(data, target):
    table = load_data(data)
    padded = table.with_columns(
        same=pl.lit("a"),
        empty=pl.lit(None, pl.Float64),
        gappy=pl.when(pl.int_range(pl.len()) > 9).then(1.0),
    )
    result = ts.complexity(padded, target)
    assert result.to_dict() == ts.complexity(table, target).to_dict()
    assert noted(result, "same", "empty", "gappy", "constant")


def test_the_spelling_of_labels_changes_nothing():
    table = load_data("iris")
    codes = table["species"].rank("dense").to_numpy().astype(int)
    X = table.drop("species")
    expected = ts.complexity(table, "species", max_rows=100).to_dict()
    for labels in (-codes, codes * 2**40, np.array(["z", "a", "m"])[codes - 1]):
        assert ts.complexity(X, labels, max_rows=100).to_dict() == pytest.approx(
            expected, abs=1e-14
        )


def test_rows_that_are_left_out_keep_the_others_in_place():
    table = load_data("iris").with_row_index()
    species = pl.when(index=0).then(None).when(index=5).then(pl.lit("lone")).otherwise("species")
    spoilt = table.with_columns(species=species)
    result = ts.complexity(spoilt, "species", exclude=["index"])
    clean = ts.complexity(table.filter(~pl.col("index").is_in([0, 5])).drop("index"), "species")
    assert result.to_dict() == clean.to_dict()
    assert result.values("N2")["row"].to_list() == [1, 2, 3, 4, *range(6, 150)]
    assert noted(result, "lone", "1 row")
    assert noted(result, "1 row", "missing")


def test_separable_classes_are_easy_whatever_the_columns():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    for X in (np.column_stack([y, y, rng.random(60)]), rng.normal(size=(60, 500))):
        result = ts.complexity(X, y)
        assert [result[name] for name in ["F1v", "L1", "L2", "L3"]] == [0] * 4


def test_a_long_chain_of_nearest_enemies():
    X = np.cumsum(np.arange(20_000.0)).reshape(-1, 1)
    result = ts.complexity(X, np.arange(20_000) % 2, measures=["N1", "N5"])
    assert (result["N1"], result["N5"]) == (1, 1)


def test_a_sample_keeps_rare_classes_and_says_so():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(3000, 2)), np.arange(3000) < 3
    result = ts.complexity(X, y, max_rows=200)
    used = dict(result.to_frame().select("measure", "n_rows").rows())
    assert (used["N1"], used["G1"], used["L1"], used["B1"]) == (200, 200, 3000, 3000)
    assert noted(result, "N1", "sample of 200 of the 3,000 rows")
    assert result.by_class()["N3"][1] > 0.9
    assert noted(result, "0.10%", "by_class")


def test_a_lazy_table_is_sampled():
    table = load_data("breast_cancer")
    result = ts.complexity(table.lazy(), "diagnosis", sample_rows=300)
    rows = result.values("N2")["row"]
    assert result.to_dict() == ts.complexity(table[rows], "diagnosis").to_dict()
    assert noted(result, "describes that sample")
    whole = ts.complexity(table.lazy(), "diagnosis")
    assert (whole.to_dict(), whole.notes) == (ts.complexity(table, "diagnosis").to_dict(), [])


def test_measures_that_need_too_large_a_decomposition_are_left_out():
    table = pl.DataFrame({"code": np.arange(4200) // 2, "y": np.arange(4200) % 2})
    result = ts.complexity(table, "y", categorical=["code"], measures=["F1", "F1v", "L2", "D2"])
    assert result.measures == ["F1"]
    with pytest.raises(KeyError, match="above the limit of 2,000"):
        result["L2"]


def test_kept_values_that_crush_all_distances_are_refused():
    X = np.random.default_rng(0).normal(size=(50, 2))
    y = X[:, 0] > 0
    X[0, 0] = 1e36
    assert noted(ts.complexity(X, y, wild_values="keep"), '"x0"', "extreme values")
    X[0, 1] = 1e36
    with pytest.raises(ValueError, match=r'"x0", "x1".*mark those as missing'):
        ts.complexity(X, y, wild_values="keep")


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "options", "message"),
    [
        (2002, 1001, {"task": "classification"}, "classes is 1001, above the limit"),
        (150_001, 2, {"max_rows": None}, "network is 150001, above the limit"),
        (4, 3, {"task": "classification"}, "two classes with at least two rows"),
    ],
)
def test_refusals(n_rows, n_classes, options, message):
    rows = np.arange(n_rows)
    with pytest.raises(ValueError, match=message):
        ts.complexity(rows.reshape(-1, 1), rows % n_classes, **options)


@pytest.mark.parametrize("code", [-999, 1e7])
def test_a_wild_value_counts_as_missing(code):
    X = np.random.default_rng(0).uniform(1, 3, size=(800, 3))
    y = X[:, 1] > 2
    coded, blank = X.copy(), X.copy()
    coded[[4, 70], 1], blank[[4, 70], 1] = code, np.nan
    found = ts.complexity(coded, y)
    assert found.to_dict() == ts.complexity(blank, y).to_dict()
    assert found["N3"] < 0.07
    assert [note.columns for note in found.notes if note.kind == "wild_value"] == [("x1",)]
    assert (
        ts.instance_hardness(coded, y).to_frame().equals(ts.instance_hardness(blank, y).to_frame())
    )
    assert ts.complexity(coded, y, measures="N3", wild_values="keep")["N3"] > 0.2


def test_a_wild_target_is_left_out():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 3))
    y = np.r_[99_999, X[1:, 0] + rng.normal(size=399)]
    assert ts.complexity(X, y).to_dict() == ts.complexity(X[1:], y[1:]).to_dict()


def test_a_stray_label_adds_no_pairs_of_classes():
    X = np.random.default_rng(0).normal(size=(1000, 3))
    y = np.where(X[:, 0] + X[:, 1] > 0, "yes", "no")
    y[:2] = "?"
    found = ts.complexity(X, y)
    assert found.to_dict() == ts.complexity(X[2:], y[2:]).to_dict()
    assert noted(found, "2 rows", "?")
