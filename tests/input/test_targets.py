"""The policy for targets, weights, options and new rows, on every entry point."""

import numpy as np
import polars as pl
import pytest
from entry_points import N_ROWS, clean_table, each_entry, features
from support import columns_of

import tabsight as ts

LABELS = {
    "booleans": (False, True),
    "0 and 1": (0, 1),
    "-1 and +1": (-1, 1),
    "floats": (0.0, 1.0),
    "codes": (7, 2**40),
}


def column(frame, values, name="y"):
    return frame({name: values})[name]


@each_entry(target="label")
@pytest.mark.parametrize("labels", LABELS)
def test_any_labels_give_the_same_result(entry, frame, labels):
    y = np.array(LABELS[labels])[(clean_table()["label"] == "yes").to_numpy().astype(int)]
    outcome = entry(frame(features()), column(frame, y))
    outcome.assert_same(entry.clean, 0)
    if hasattr(outcome.result, "predict_proba"):
        predicted = outcome.result.predict(frame(features()))
        assert predicted.dtype == y.dtype
        assert np.mean(predicted == y) > 0.8


@each_entry(target="any", without="estimator")
def test_the_target_may_be_a_columns_name(entry, frame):
    table = frame(features().with_columns(clean_table()[entry.target]))
    entry(table, entry.target).assert_same(entry.clean, 0)


@each_entry(target="any")
def test_missing_targets_are_left_out_or_refused(entry, frame):
    table = frame(pl.concat([features()[:3], features()]))
    y = column(frame, [None] * 3 + clean_table()[entry.target].to_list())
    if "estimator" in entry.traits:
        with pytest.raises(ValueError, match=r"missing.* 3 row"):
            entry(table, y)
    elif "notes" in entry.traits:
        outcome = entry(table, y)
        outcome.assert_same(entry.clean, 0)
        assert any("Left out 3 rows" in note for note in outcome.notes)


@each_entry(target="label")
def test_a_class_of_one_row_crashes_nothing(entry, frame):
    table = frame(pl.concat([features(), features()[:1].with_columns(noise=0.0)]))
    outcome = entry(table, [*clean_table()["label"], "odd"])
    assert np.isfinite(outcome.numbers).all()
    if entry.name.startswith("complexity"):
        outcome.assert_same(entry.clean, 0)
        assert any('"odd"' in note for note in outcome.notes)


@each_entry(target="any")
def test_a_constant_target_is_refused(entry, frame):
    if entry.name == "mutual_information":
        assert entry(frame(features()), ["a"] * N_ROWS).numbers == [0]
        return
    with pytest.raises(ValueError, match=r"constant|only one|one cluster"):
        entry(frame(features()), [clean_table()[entry.target][0]] * N_ROWS)


@each_entry()
def test_an_empty_table_is_refused(entry, frame):
    y = clean_table()[entry.target or "label"].to_numpy()
    with pytest.raises(ValueError, match="no rows"):
        entry(frame(features()[:0]), y[:0])
    with pytest.raises(ValueError, match=r"no (feature )?columns"):
        entry(frame(features()), y, exclude=features().columns)


@each_entry(target="any")
def test_lengths_must_agree(entry, frame):
    with pytest.raises(ValueError, match=r"lengths differ.*300.*299"):
        entry(frame(features()), column(frame, clean_table()[entry.target][1:]))


@each_entry(target="any")
def test_pandas_indexes_in_another_order_are_refused(entry):
    pytest.importorskip("pandas")
    X, y = features().to_pandas(), clean_table()[entry.target].to_pandas()
    with pytest.raises(ValueError, match="another order"):
        entry(X, y.sample(frac=1, random_state=0))
    entry(X.set_axis(X.index + 1000), y).assert_same(entry.clean, 0)


@each_entry(having="weights")
@pytest.mark.filterwarnings("ignore:Left out 9 rows of weight 0")
def test_rows_of_weight_zero_are_ignored(entry, frame):
    if entry.name == "discretize":
        pytest.skip("every row gets a code, whatever its weight")
    table = pl.concat([clean_table(), clean_table()[:9].with_columns(pl.col("signal") * 9)])
    y = table[entry.target or "label"].to_numpy()
    weights = np.repeat([2.5, 0.0], [N_ROWS, 9])
    outcome = entry(frame(table[:, :4]), y, sample_weight=weights)
    outcome.assert_same(entry(features(), sample_weight=weights[:N_ROWS]))


@each_entry(having="weights")
@pytest.mark.parametrize("bad", [-1.0, np.nan, np.inf])
def test_bad_weights_are_refused(entry, bad):
    with pytest.raises(ValueError, match=r"sample_weight.*row 0"):
        entry(features(), sample_weight=[bad] + [1.0] * (N_ROWS - 1))


def test_identical_rows_with_different_labels_are_neighbours(frame):
    doubled = frame(pl.concat([features()] * 2))
    found = ts.complexity(doubled, ["a"] * N_ROWS + ["b"] * N_ROWS, measures=["N1", "N3"])
    assert (found["N1"], found["N3"]) == (1, 1)


@each_entry()
@pytest.mark.parametrize("option", ["exclude", "categorical"])
def test_a_misspelt_column_gets_the_nearest_name(entry, frame, option):
    with pytest.raises(ValueError, match='no column "color"; did you mean "colour"'):
        entry(frame(features()), **{option: ["color"]})


@each_entry()
@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("n_jobs", 0),
        ("n_jobs", "2"),
        ("progress", "yes"),
        ("random_state", -1),
        ("random_state", 0.5),
    ],
)
def test_a_wrong_option_is_named_with_its_value(entry, option, value):
    with pytest.raises((TypeError, ValueError), match=f"{option}={value!r} is not valid: expected"):
        entry(features(), **{option: value})


def test_k_above_the_number_of_columns_returns_them_all(frame):
    assert len(ts.rank_features(frame(features()), clean_table()["label"], k=99).features) == 4


def on_new_rows(name, table):
    """The method that a model fitted on `table` applies to new rows."""
    label, amount = clean_table()["label"], clean_table()["amount"]
    if name == "selector":
        selector = ts.MutualInfoSelector(k=2).fit(table, label)
        return lambda X: columns_of(selector.transform(X))["signal"]
    if name == "stand-in":
        return ts.ClusterPredictor.from_labels(label, table).predict
    if name == "centres":
        return ts.ClusterPredictor.from_centers({"signal": [0, 2**20]}, features()[:, :1]).predict
    if name == "classifier":
        return ts.SirusClassifier(n_trees=200).fit(table, label).predict_proba
    return ts.SirusRegressor(n_trees=200).fit(table, amount).predict


@pytest.mark.parametrize("name", ["selector", "stand-in", "centres", "classifier", "regressor"])
def test_new_rows_are_matched_by_name_or_refused(name, frame):
    apply = on_new_rows(name, frame(features()))
    expected = apply(frame(features()))
    np.testing.assert_array_equal(apply(frame(features()[:, ::-1])), expected)
    with pytest.raises(ValueError, match="signal"):
        apply(frame(features().drop("signal")))
    if name != "selector":
        for other_kind in (pl.String, pl.Date):
            signal = pl.col("signal").cast(pl.Int32).cast(other_kind)
            with pytest.raises((TypeError, ValueError), match="signal"):
                apply(frame(features().with_columns(signal)))


@pytest.mark.parametrize("explain", [ts.smart, lambda model: ts.idea(model, "signal")])
@pytest.mark.parametrize(
    ("fault", "error", "words"),
    [
        (lambda X: 1 / 0, ZeroDivisionError, "division"),
        (lambda X: np.zeros(len(X) + 1, int), ValueError, "shape|rows"),
        (lambda X: np.full(len(X), np.nan), ValueError, "nan.*missing"),
    ],
)
def test_a_faulty_predict_gives_a_clear_error(frame, explain, fault, error, words):
    answers = [lambda X: np.asarray(X["signal"]) > 2**19]
    predictor = ts.ClusterPredictor(lambda X: answers[0](X), frame(features()))
    answers[0] = fault
    with pytest.raises(error, match=words):
        explain(predictor)
