"""`suspect_rows` on tables with planted mistakes."""

import numpy as np
import polars as pl
import pytest
from support import columns_of

import tabsight as ts


def blobs(n_rows, n_classes=2):
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % n_classes
    return rng.normal(size=(n_rows, 4)) + 4 * np.eye(4)[y], y, rng


@pytest.mark.parametrize(("n_classes", "is_one_sided"), [(2, False), (3, False), (2, True)])
def test_flipped_labels_come_first_and_are_counted(n_classes, is_one_sided):
    X, y, rng = blobs(1500, n_classes)
    flipped = rng.choice(np.flatnonzero(y == 0) if is_one_sided else 1500, 90, replace=False)
    typed = y.copy()
    typed[flipped] = (y[flipped] + 1) % n_classes
    found = ts.suspect_rows(X, typed)
    worst = found.worst(90)
    assert np.isin(worst["row"], flipped).mean() > 0.93
    assert (worst["suggested"].to_numpy() == y[worst["row"]]).mean() > 0.93
    assert 55 <= found.n_suspect <= 120


def test_overlap_and_noise_are_not_counted_as_mistakes():
    X, _, rng = blobs(2000)
    assert ts.suspect_rows(X, X[:, 2] * 2 + rng.logistic(size=2000) > 0).n_suspect <= 20
    found = ts.suspect_rows(X, rng.random(2000) < 0.5)
    assert found.n_suspect == 0
    assert "too weakly" in found.verdict[0]


def test_wrong_values_are_judged_by_the_errors_of_their_like():
    rng = np.random.default_rng(0)
    size = rng.uniform(1, 20, 1500)
    price = 10 * size * (1 + 0.1 * rng.normal(size=1500))
    small = np.flatnonzero((size > 2) & (size < 3))[:3]
    price[small] *= 3
    price[7] = 99_999
    found = ts.suspect_rows({"size": size}, price)
    worst = found.worst(4)
    assert (worst["row"][0], set(worst["row"][1:])) == (7, set(small))
    assert worst["suggested"][1:].to_numpy() == pytest.approx(10 * size[worst["row"][1:]], rel=0.2)
    assert found.n_suspect == 4
    ax = found.plot()
    assert (len(ax.collections[1].get_offsets()), ax.texts[0].get_text()) == (
        3,
        f"row {worst[1, 0]}",
    )


def test_a_copy_does_not_vouch_for_its_twin():
    X, y, _ = blobs(400)
    y[:4] = 1 - y[:4]
    rows = np.r_[np.arange(400), [0] * 6, 9]
    typed = y[rows]
    typed[-1] = 1 - y[9]
    found = ts.suspect_rows(X[rows], typed)
    columns = columns_of(found.to_frame())
    assert columns["copy_of"] == [None] * 400 + [0] * 6 + [9]
    assert min(columns["score"][400:]) > 0.8
    assert found.conflicts == [[9, 406]]


def test_every_input_row_is_listed_with_its_index():
    pd = pytest.importorskip("pandas")
    X, y, _ = blobs(200)
    table = pd.DataFrame(X, [f"id{row}" for row in range(200)], ["score", "b", "c", "d"])
    table["kind"] = np.array(["cat", "dog"], dtype=object)[y]
    table.loc[["id3", "id4", "id6"], "kind"] = [None, "?", "dog"]
    found = ts.suspect_rows(table, "kind")
    frame = found.to_frame()
    assert frame.index.equals(table.index)
    assert frame["score"].isna().tolist() == [row == 3 for row in range(200)]
    worst = found.worst(2)
    assert (list(worst.index), worst["suggested"].iloc[1]) == (["id4", "id6"], "cat")
    assert worst["score_"].tolist() == table["score"].iloc[[4, 6]].tolist()
    assert f"{table.loc['id6', 'score']:.12g}" in str(found)
    assert "id6" in str(found)
    assert found.plot().lines[0].get_ydata()[0] == 1


def test_difficulty_has_the_same_suspects_and_a_sample_keeps_its_positions():
    X, y, _ = blobs(600)
    table = pl.DataFrame(X).with_columns(y=y)
    found = ts.suspect_rows(table.lazy(), "y", sample_rows=200)
    assert str(ts.difficulty(table.lazy(), "y", sample_rows=200).suspects) == str(found)
    worst = found.worst()
    assert worst["column_0"].equals(table["column_0"][worst["row"]])


def test_counts_and_times_are_refused():
    with pytest.raises(ts.UnsuitableError, match="classes or a quantity"):
        ts.suspect_rows(np.eye(30), ts.Rate(np.arange(30)))


def test_an_extreme_value_that_a_linear_model_expects_is_not_suspect():
    rng = np.random.default_rng(0)
    late, wind = 5 * rng.lognormal(0, 1.3, 6000), rng.normal(size=6000)
    arrival = late + 25 * (wind > 1) * (wind < 2) + rng.normal(0, 5, 6000)
    typo = int(np.argmin(late))
    arrival[typo] += 90
    found = ts.suspect_rows({"late": late, "wind": wind}, arrival)
    scores = np.array(found.to_frame()["score"])
    assert np.argmax(scores) == typo
    assert scores[np.argsort(late)[-10:]].max() < 0.5


def test_rows_that_coincide_in_a_coarse_table_are_counted():
    X = np.random.default_rng(0).integers(0, 3, (500, 3))
    found = ts.suspect_rows(X, X.sum(axis=1) > 3)
    assert found.notes[-1].startswith("473 rows repeat the features of an earlier row. With so")
