"""Each chance level against the measure itself, on targets that really are shuffled."""

import numpy as np
import polars as pl
import pytest

import tabsight as ts

UNCHANGED_BY_A_SHUFFLE = {"D1", "D2", "D3", "B1", "B2"}


def mixed_table(n_rows, rng):
    table = pl.DataFrame(rng.normal(size=(n_rows, 3)))
    return table.with_columns(kind=rng.choice(list("abc"), n_rows))


def target(task, table, rng):
    signal = table[:, 0].to_numpy() + 0.2 * rng.normal(size=len(table))
    return np.digitize(signal, [0.2, 1.0]) if task == "classification" else np.exp(signal / 2)


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize("n_rows", [80, 700])
def test_chance_is_what_shuffled_targets_give(task, n_rows):
    rng = np.random.default_rng(0)
    X = mixed_table(n_rows, rng)
    y = target(task, X, rng)
    found = ts.complexity(X, y, task=task)
    assert set(found.chance) == set(found.measures) - UNCHANGED_BY_A_SHUFFLE

    options = {"task": task, "chance": False}
    runs = [ts.complexity(X, rng.permutation(y), random_state=s, **options) for s in range(20)]
    for name, level in found.chance.items():
        values = [run[name] for run in runs]
        tolerance = 3 * np.std(values) + 0.03 * np.mean(values)
        assert level == pytest.approx(np.mean(values), abs=tolerance), name


def test_a_shuffled_quantity_does_not_look_easy():
    """Its errors are small numbers, which only their chance levels put in their place."""
    rng = np.random.default_rng(1)
    X = mixed_table(1500, rng)
    y = target("regression", X, rng)
    real, shuffled = ts.complexity(X, y), ts.complexity(X, rng.permutation(y))
    for name in ["L1", "L2", "S1", "S3"]:
        assert shuffled[name] == pytest.approx(shuffled.chance[name], rel=0.15), name
        assert real[name] < 0.5 * real.chance[name], name


@pytest.mark.parametrize("task", ["classification", "regression"])
@pytest.mark.parametrize(("n_rows", "is_noted"), [(60, True), (1500, False)])
def test_training_errors_that_mean_little_are_called_out(task, n_rows, is_noted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 50))
    y = X[:, 0] + rng.normal(size=n_rows)
    found = ts.complexity(X, y > 0 if task == "classification" else y, measures="linearity")
    notes = [note for note in found.notes if note.kind == "chance"]
    assert ["L1, L2, L3" in note and "difficulty" in note for note in notes] == [True] * is_noted


def test_chance_is_printed_framed_and_drawn_unless_declined():
    rng = np.random.default_rng(0)
    X = mixed_table(200, rng)
    y = target("classification", X, rng)
    found, bare = ts.complexity(X, y), ts.complexity(X, y, chance=False)
    assert dict(found.to_frame().select("measure", "chance").drop_nulls().rows()) == found.chance
    assert f"N3 {found['N3']:.3f} {found.chance['N3']:.3f}" in " ".join(str(found).split())
    marks = found.plot().collections[0].get_offsets()[:, 0]
    assert list(marks.compressed()) == list(found.chance.values())
    assert (bare.to_dict(), bare.chance) == (found.to_dict(), {})
    assert "chance" not in str(bare).lower()


@pytest.mark.parametrize(("noise", "is_noted"), [(2.0, True), (0.2, False)])
def test_a_linear_model_that_only_names_the_larger_class_is_called_out(noise, is_noted):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 3))
    score = X[:, 0] + noise * rng.normal(size=2000)
    found = ts.complexity(X, score > np.quantile(score, 0.9), measures=["F1v", "L2"])
    assert found["F1v"] < 0.8 * found.chance["F1v"]
    assert any("larger class" in note for note in found.notes) == is_noted
