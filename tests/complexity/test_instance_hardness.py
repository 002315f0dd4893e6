import pickle

import numpy as np
import polars as pl
import pytest
from sklearn.neighbors import NearestNeighbors
from support import columns_of, load_data

import tabsight as ts


def test_flipped_labels_lead():
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 2
    # The classes do not overlap, so only flips make rows hard.
    X = rng.normal(size=(2000, 5)) + 5 * y[:, None]
    flipped = rng.choice(2000, 100, replace=False)
    y[flipped] ^= 1
    result = ts.instance_hardness(X, y)

    search = NearestNeighbors(n_neighbors=5, metric="manhattan").fit(X / np.ptp(X, axis=0))
    kdn = np.mean(y[search.kneighbors(return_distance=False)] != y[:, None], axis=1)
    np.testing.assert_allclose(result.to_frame()["kdn"], kdn)
    # Flipped rows that lie near each other hide each other, so a few come later.
    assert np.isin(result.hardest(80)["row"], flipped).all()
    assert np.isin(flipped, result.hardest(200)["row"]).mean() >= 0.95


def test_a_small_table_by_its_definition(frame):
    table = frame({"x": [0, 1, 3, 4, 6, 10], "y": list("aaabbb")})
    assert columns_of(ts.instance_hardness(table, "y", n_neighbors=2).to_frame()) == {
        "row": [0, 1, 2, 3, 4, 5],
        "class": list("aaabbb"),
        "kdn": [0, 0, 0.5, 0.5, 0.5, 0],
        "N2": pytest.approx([1 / 5, 1 / 4, 2 / 3, 2 / 3, 2 / 5, 4 / 11]),
        "border": [False, False, True, True, False, False],
        "local_set_size": [3, 3, 1, 1, 2, 3],
        "nearest_enemy": [3, 3, 3, 2, 2, 2],
    }


def test_rows_that_are_left_out_keep_their_place():
    table = pl.DataFrame({"x": [9, 0, 1, 5, 3, 4], "y": [None, "a", "a", "lone", "b", "b"]})
    scores = ts.instance_hardness(table, "y").to_frame()
    assert scores["row"].to_list() == [0, 1, 2, 3, 4, 5]
    assert scores["nearest_enemy"].to_list() == [None, 4, 4, None, 2, 2]


def test_a_pandas_result_keeps_the_index():
    pytest.importorskip("pandas")
    table = load_data("iris").to_pandas().sample(frac=1, random_state=0)
    result = ts.instance_hardness(table, "species")
    assert result.to_frame()["class"].to_dict() == table["species"].to_dict()
    assert list(result.hardest(3).index) == list(table.index[result.hardest(3)["row"]])


def test_regression_gives_l1_and_s3():
    table = load_data("diabetes")
    scores = ts.instance_hardness(table, "progression").to_frame()
    whole = ts.complexity(table, "progression")
    for name in ["L1", "S3"]:
        assert scores[name].to_list() == whole.values(name)["value"].to_list()
    some = ts.instance_hardness(table, "progression", max_rows=50).to_frame().drop_nulls()
    sampled = ts.complexity(table, "progression", max_rows=50).values("S3")
    assert some.select("row", "S3").rows() == sampled.rows()
    assert some["L1"].to_list() == scores["L1"][some["row"]].to_list()


@pytest.mark.parametrize(("data", "target"), [("iris", "species"), ("diabetes", "progression")])
def test_it_prints_pickles_and_numbers_the_hardest_rows(data, target):
    result = pickle.loads(pickle.dumps(ts.instance_hardness(load_data(data), target)))
    hardest = [str(row) for row in result.hardest(3)["row"]]
    assert [line.split()[0] for line in str(result).splitlines()[2:5]] == hardest
    ax = result.plot(n_labels=3)
    ax.figure.canvas.draw()
    assert sorted(text.get_text() for text in ax.texts) == sorted(hardest)
