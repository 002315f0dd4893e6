"""Row numbers, copies, groups, wild values and stray labels, on every entry point."""

import numpy as np
import polars as pl
import pytest
from entry_points import ENTRIES, N_ROWS, clean_table, each_entry, features

import tabsight as ts

TWICE = np.repeat(np.arange(N_ROWS), 2)
# The calls that test rows, split them into folds or compare them with their neighbours,
GROUPED = """rank_features rank_pairs complexity instance_hardness rule_classifier rule_regressor
    sirus_classifier sirus_regressor sirus_cv profile_clusters describe_clusters difficulty
    suspect_rows report"""
# and those in which the size of a feature's value matters.
SIZED = "complexity instance_hardness profile_clusters"


def each_of(names, target=None):
    chosen = [it for it in ENTRIES if it.name.partition("-")[0] in names.split()]
    chosen = [it for it in chosen if target in (None, it.target)]
    assert chosen
    return pytest.mark.parametrize("entry", chosen, ids=lambda it: it.name)


def kinds(outcome):
    return [note.kind for note in outcome.notes]


def target_of(entry):
    return clean_table()[entry.target].to_numpy()


@each_entry(having="notes")
@pytest.mark.parametrize("name", ["pid", "Unnamed: 0"])
def test_a_row_number_that_follows_the_outcome_changes_nothing(entry, name):
    outcome = entry(features().with_columns(clean_table()["amount"].rank("ordinal").alias(name)))
    outcome.assert_same(entry.clean, 0)
    assert [note.columns for note in outcome.notes if note.kind == "identifier"] == [(name,)]


@each_entry()
def test_a_column_that_varies_by_rounding_changes_nothing(entry):
    is_yes = (clean_table()["label"] == "yes").to_numpy()
    table = features().with_columns(rate=np.where(is_yes, 0.1 + 0.2, 0.3))
    entry(table).assert_same(entry.clean, 0)


@each_of(GROUPED)
def test_copies_are_groups(entry):
    table, y = features()[TWICE], target_of(entry)[TWICE]
    outcome = entry(table, y)
    outcome.assert_same(entry(table, y, groups=TWICE), 0)
    assert kinds(outcome).count("copies") == 1
    assert "copies" not in kinds(entry.clean)


@each_of(GROUPED)
def test_groups_are_a_name_or_a_vector_with_any_labels(entry):
    sites = np.arange(N_ROWS) // 3
    named = features().with_columns(site=pl.Series([f"s{999 - it}" for it in sites]))
    entry(named, groups="site").assert_same(entry(features(), groups=sites), 0)
    with pytest.raises(ValueError, match=r"lengths differ.*groups"):
        entry(features(), groups=sites[1:])
    with pytest.raises(ValueError, match="groups is missing in 1 row"):
        entry(features(), groups=[None, *sites[1:].tolist()])


@each_entry(target="amount")
@pytest.mark.parametrize("wild", ["code", "total"])
def test_a_wild_target_leaves_its_row_out(entry, wild):
    y = target_of(entry)
    table = pl.concat([features(), features()[:1].with_columns(noise=0.0)])
    y = np.append(y, y.sum() if wild == "total" else -999)
    outcome = entry(table, y)
    outcome.assert_same(entry.clean)
    assert kinds(outcome).count("wild_value") == 1
    assert "wild_value" not in kinds(entry(table, y, wild_values="keep"))


@each_of(SIZED)
def test_a_wild_feature_counts_as_missing(entry):
    def with_code(code):
        is_coded = pl.int_range(N_ROWS) % 50 == 0
        return features().with_columns(weak=pl.when(is_coded).then(code).otherwise("weak"))

    outcome = entry(with_code(9999.0))
    outcome.assert_same(entry(with_code(None)))
    [note] = [note for note in outcome.notes if note.kind == "wild_value"]
    assert note.columns == ("weak",)
    assert "9999" in note
    assert "wild_value" not in kinds(entry(with_code(9999.0), wild_values="keep"))


@each_of("sirus_cv difficulty", target="label")
def test_a_stray_label_changes_no_held_out_score(entry):
    table = pl.concat([features(), features()[:2].with_columns(noise=0.0)])
    outcome = entry(table, [*target_of(entry), "Y", "Y"])
    outcome.assert_same(entry.clean, 0)
    assert "rare_class" in kinds(outcome)


@pytest.mark.parametrize("is_lazy", [False, True])
def test_the_ranking_pools_a_long_tail_and_leaves_out_a_row_number(is_lazy):
    rng = np.random.default_rng(0)
    browser = np.minimum(rng.zipf(1.2, 900), 10**9)
    table = pl.DataFrame({
        "case_no": np.argsort(np.argsort(browser == 2)),
        "browser": [f"b{it}" for it in browser],
        "z": rng.normal(size=900),
        "y": browser == 2,
    })  # fmt: skip
    ranking = ts.rank_features(table.lazy() if is_lazy else table, "y", k="auto")
    assert ranking.features == ["browser"]
    assert {"levels", "identifier"} <= {note.kind for note in ranking.notes}
