"""Rows that belong together never vouch for each other."""

import numpy as np
import polars as pl
import pytest

import tabsight as ts

N_PATIENTS, N_VISITS = 200, 5


@pytest.fixture
def visits():
    """Each patient has a place, a coin flip and a random amount, and visits lie near the place."""
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(N_PATIENTS), N_VISITS)
    places = rng.normal(size=(N_PATIENTS, 4))[who] + rng.normal(size=(len(who), 4)) / 100
    flips, amounts = rng.random(N_PATIENTS) < 0.5, rng.normal(size=N_PATIENTS)
    return pl.DataFrame(places).with_columns(who=who, flip=flips[who], amount=amounts[who])


@pytest.mark.parametrize(
    ("target", "other", "names"),
    [("flip", "amount", ["N1", "N2", "N3", "N4"]), ("amount", "flip", ["S1", "S2", "S3"])],
)
def test_noise_by_patient_is_at_chance(visits, target, other, names):
    alone = ts.complexity(visits, target, exclude=[other, "who"], measures=names)
    assert alone[names[2]] == 0
    grouped = ts.complexity(visits, target, exclude=[other], measures=names, groups="who")
    assert grouped.n_columns == 4
    for name in names:
        assert grouped[name] == pytest.approx(grouped.chance[name], rel=0.25), name


def test_signal_survives_groups(visits):
    X = visits[:, :4]
    found = ts.complexity(X, X[:, 0] > 0, groups=visits["who"], measures="N3")
    assert found["N3"] < 0.3 * found.chance["N3"]


def test_no_row_leans_on_its_own_group(visits):
    X, who, flip = visits[:, :4].to_numpy(), visits["who"].to_numpy(), visits["flip"].to_numpy()
    scaled = X / np.ptp(X, axis=0)
    distances = np.abs(scaled[:, None] - scaled).sum(axis=2) + 99 * (who[:, None] == who)
    expected = np.mean(flip[distances.argsort(axis=1)[:, :5]] != flip[:, None], axis=1)
    found = ts.instance_hardness(X, flip, groups=who).to_frame()
    np.testing.assert_allclose(found["kdn"], expected)


def test_a_class_or_a_table_of_one_group(visits):
    X, who = visits[:, :4], visits["who"].to_numpy()
    y = np.where(who == 0, "lone", np.where(visits["flip"], "a", "b"))
    found = ts.complexity(X, y, groups=who, measures="N3")
    assert found.classes == ["a", "b"]
    assert any("only one group" in note and "lone" in note for note in found.notes)
    with pytest.raises(ts.UnsuitableError, match="one group"):
        ts.complexity(X, visits["amount"], groups=np.zeros(len(X)))


def test_groups_of_measures_keep_their_meaning_beside_a_column_of_that_name(visits):
    table = visits.drop("amount").rename({"who": "network"})
    found = ts.complexity(table, "flip", groups="network")
    assert found.measures == ["G1", "G2", "G3"]
    assert any('groups=X["network"]' in note for note in found.notes)


def test_copies_never_vouch_for_each_other():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(300, 5)), rng.random(300) < 0.5
    copies = rng.permutation(np.repeat(np.arange(300), 4))
    found = ts.complexity(X[copies], y[copies], measures="N3")
    assert found["N3"] == pytest.approx(ts.complexity(X, y, measures="N3")["N3"])
    assert "copies" in [note.kind for note in found.notes]
    kdn = ts.instance_hardness(X[copies], y[copies], n_neighbors=3).to_frame()["kdn"]
    assert kdn.mean() == pytest.approx(found["N3"])


def test_rows_that_repeat_by_nature_do_vouch():
    codes = np.random.default_rng(0).integers(2, size=(1000, 3))
    assert ts.complexity(codes, codes.sum(axis=1) % 2, measures="N3")["N3"] == 0
