import math

import numpy as np
import polars as pl
import pytest
from ranking import naive
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression
from support import columns_of, load_data

import tabsight as ts


def test_joint_values_follow_the_definition():
    generator = np.random.default_rng(0)
    X, weights = generator.integers(3, size=(400, 50)), generator.random(400)
    X[200:] = X[generator.integers(200, size=200)]
    for x, y in [(X[:, :2], X[:, 2:5]), (X[:, :45], X[:, 45:])]:
        hx, hy, both = (
            naive.entropy(*part.T, weights=weights) for part in (x, y, np.hstack([x, y]))
        )
        options = {"base": 2, "sample_weight": weights}
        assert ts.entropy(x, **options) == pytest.approx(hx, abs=1e-12)
        assert ts.mutual_information(x, y, **options) == pytest.approx(hx + hy - both, abs=1e-12)


def test_the_entropy_of_30_columns_counts_only_occupied_cells():
    X = np.random.default_rng(0).random((50_000, 30))
    assert ts.entropy(X) == pytest.approx(math.log(50_000))


def test_constants_hold_nothing():
    assert ts.entropy([3, 3, 3]) == ts.mutual_information([1, 2, 3], [None] * 3) == 0
    assert ts.mutual_information([1.0, 2, 3], [5, 5, 5], n_neighbors=1) == 0


def test_an_identifier_is_left_out_unless_it_is_all_there_is():
    data = pl.DataFrame({"id": [f"r{row}" for row in range(64)], "x": [0, 1] * 32})
    assert ts.entropy(data["id"], base=2) == pytest.approx(6)
    with pytest.warns(ts.TableWarning, match='"id" as an identifier'):
        assert ts.entropy(data, base=2) == pytest.approx(1)
    with pytest.warns(ts.TableWarning, match='"id" as an identifier'):
        assert ts.mutual_information_matrix(data).columns == ["x"]


def test_names_and_codes_on_either_side():
    data = pl.DataFrame({"a": np.arange(60) % 30, "b": np.arange(60) % 30 * 2})
    options = {"categorical": ["a", "b"]}
    assert ts.mutual_information(data, "b", **options) == pytest.approx(math.log(30))
    assert ts.mutual_information(data["a"], data["b"], **options) == pytest.approx(math.log(30))


def test_entropy_from_counts():
    assert ts.entropy_from_counts([1e308, 1e308, 0], base=2) == 1
    for counts in ([], [0, 0], [1, -1], [1, math.nan]):
        with pytest.raises(ValueError, match="count"):
            ts.entropy_from_counts(counts)
    with pytest.raises(TypeError, match="numbers"):
        ts.entropy_from_counts(["a"])


@pytest.mark.parametrize(
    "options", [{}, {"bins": 70}, {"correction": True}, {"n_neighbors": 4}], ids=str
)
def test_the_matrix_holds_every_pair(frame, options):
    data = load_data("mixed_classes").with_columns(same=1)
    matrix = ts.mutual_information_matrix(frame(data), **options)
    assert type(matrix) is type(frame(data))
    values = np.array(list(columns_of(matrix).values()), dtype=float)
    np.testing.assert_array_equal(values, values.T)
    for a, first in enumerate(data):
        own = (
            math.nan
            if "n_neighbors" in options
            else ts.entropy(first, bins=options.get("bins", "auto"))
        )
        pairs = [ts.mutual_information(other, first, **options) for other in data[:, : a + 1]][:-1]
        # The correction interpolates over the levels of whichever column comes second.
        tolerance = 1e-5 if "correction" in options else 1e-12
        np.testing.assert_allclose(values[a, : a + 1], [*pairs, own], atol=tolerance)


@pytest.mark.parametrize(("n_x", "n_y", "k"), [(1, 1, 1), (1, 1, 20), (2, 1, 3), (3, 4, 5)])
def test_kraskov_follows_the_definition_in_any_units(n_x, n_y, k):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(301, n_x))
    y = x[:, :1] + generator.normal(size=(301, n_y))
    expected = pytest.approx(naive.kraskov(x, y, k), abs=1e-12)
    assert ts.mutual_information(x, y, n_neighbors=k) == expected
    assert ts.mutual_information(x[::-1] * 1e150, y[::-1] * 1e-12, n_neighbors=k) == expected


def test_neighbours_agree_with_scikit_learn():
    generator = np.random.default_rng(0)
    x = generator.normal(size=(3000, 1))
    y = x[:, 0] + generator.normal(size=3000)
    assert ts.mutual_information(x, y, n_neighbors=3) == pytest.approx(
        mutual_info_regression(x, y)[0], abs=1e-3
    )
    classes = np.array(["low", "high"], dtype=object)[(y > 0).astype(int)]
    classes[:3] = "alone", "pair", "pair"
    expected = pytest.approx(mutual_info_classif(x, classes)[0], abs=1e-3)
    assert ts.mutual_information(x, classes, n_neighbors=3) == expected
    assert ts.mutual_information(classes, x, n_neighbors=3) == expected


def test_neighbours_allow_repeated_values_in_any_order():
    x, other = np.random.default_rng(0).integers(4, size=(2, 5000))
    assert ts.mutual_information(x, other, n_neighbors=5) < 0.02
    found = ts.mutual_information(x, x // 2, n_neighbors=5)
    assert found == pytest.approx(math.log(2), abs=0.02)
    assert ts.mutual_information(x[::-1], x[::-1] // 2, n_neighbors=5) == pytest.approx(
        found, abs=1e-4
    )


def test_neighbours_with_numbers_and_categories_on_one_side():
    generator = np.random.default_rng(0)
    x, flips = generator.normal(size=5000), generator.random(5000) < 0.5
    y = np.where(flips, x, -x) + generator.normal(size=5000)
    found = ts.mutual_information({"x": x, "flips": flips}, y, n_neighbors=5)
    assert found == pytest.approx(math.log(2) / 2, abs=0.03)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_neighbors": 4}, "fewer than the 4 rows"),
        ({"n_neighbors": 1, "bins": 3}, "uses no bins"),
        ({"n_neighbors": 1, "correction": True}, "uses no bins"),
        ({"n_neighbors": 1, "sample_weight": [1] * 4}, "applies to bins"),
        ({"n_neighbors": 1}, '"x0" has missing values'),
    ],
)
def test_what_neighbours_cannot_do_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        ts.mutual_information([1, 2, math.nan, 4], [1, 2, 3, 4], **options)
