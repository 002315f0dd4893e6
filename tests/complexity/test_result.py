"""Options, the result's views, summaries and the profile plot."""

import pickle

import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot
from support import columns_of, load_data

import tabsight as ts


@pytest.fixture(scope="module")
def iris():
    return ts.complexity(load_data("iris"), "species")


def test_the_literatures_names_are_accepted_in_any_case(iris):
    aliases = {"t1": "N5", "LSC": "N6", "T3": "D2", "c2": "B2", "clscoef": "G2", "HUBS": "G3"}
    assert [iris[alias] for alias in aliases] == [iris[name] for name in aliases.values()]
    some = ts.complexity(load_data("iris"), "species", measures=aliases, groups="Linearity")
    assert some.measures == ["N5", "N6", "L1", "L2", "L3", "D2", "B2", "G2", "G3"]
    assert "t1" in some
    assert "N1" not in some
    assert ts.complexity(load_data("cars"), "speed", measures="c2").measures == ["C2"]


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"measures": ["S1"]}, ValueError, "S1.*classification measure: F1, F1v"),
        ({"measures": []}, ValueError, r"measures=\[\]"),
        ({"measures": [1]}, TypeError, r"measures=\[1\]"),
        ({"groups": "smoothness"}, ValueError, "smoothness.*classification group"),
        ({"measures": "overlap"}, ValueError, "overlap.*featurebased"),
        ({"groups": "overlap"}, ValueError, "no column.*overlap"),
        ({"summary": "mode"}, ValueError, "mode.*median"),
        ({"summary": 3}, TypeError, "summary=3"),
        ({"eps": 0}, ValueError, "eps=0"),
        ({"max_rows": "all"}, ValueError, "max_rows='all'"),
        ({"task": "ranking"}, ValueError, "task='ranking'"),
        ({"task": "regression"}, ValueError, "species.*numeric target"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        ts.complexity(load_data("iris"), "species", **options)


def test_values_are_labelled(frame):
    table = {"size": [1, 2, 3, 4, 5, 9], "hue": ["r", "r", None, "g", "g", "g"]}
    result = ts.complexity(frame(table), ["b", "b", "c", "c", "a", "a"])
    f1 = columns_of(result.values("F1"))
    assert f1["feature"] == ["size", "hue", "hue", "hue"]
    assert f1["level"][1:] == ["g", "r", "(missing)"]
    assert f1["value"][2] == 0
    pairs = columns_of(result.values("F3"))
    assert (pairs["class_a"], pairs["class_b"]) == (["a", "a", "b"], ["b", "c", "c"])
    assert columns_of(result.by_class())["class"] == ["a", "b", "c"]
    assert type(result.to_frame()) is type(frame(table))

    steps = columns_of(ts.complexity(frame(table), [0.5, 0.1, 3, 2, 1, 0]).values("S2"))
    assert (steps["row_a"], steps["row_b"]) == ([5, 1, 0, 4, 3], [1, 0, 4, 3, 2])


def test_by_class_averages_to_the_whole(iris):
    by_class = iris.by_class()
    for name in ["N1", "N2", "N3"]:
        assert by_class[name].mean() == pytest.approx(iris[name])
    assert by_class["N3"][0] == 0
    with pytest.raises(ValueError, match="classification"):
        ts.complexity(load_data("cars"), "speed").by_class()


def test_meta_features_survive_pickling_with_a_users_function():
    summary = ["max", lambda values: values[:2], lambda values: values.sum()]
    result = ts.complexity(load_data("iris"), "species", measures=["F1", "N1"], summary=summary)
    restored = pickle.loads(pickle.dumps(result))
    assert list(restored.to_dict()) == ["F1.max", "F1.lambda.1", "F1.lambda.2", "F1.lambda_", "N1"]
    assert restored.to_dict()["F1.lambda_"] == pytest.approx(4 * result["F1"])
    assert str(restored) == str(result)


def test_summaries():
    values = np.array([1.0, 2, 2, 4, 7, 11])
    centred, sd = values - values.mean(), values.std(ddof=1)
    expected = {
        "mean": 4.5,
        "sd": sd,
        "var": sd**2,
        "min": 1,
        "max": 11,
        "median": 3,
        "iqr": 4.25,
        "skewness": np.mean(centred**3) / sd**3,
        "kurtosis": np.mean(centred**4) / sd**4 - 3,
    }
    assert ts.summarize(values, expected) == pytest.approx(expected)
    quantiles = ts.summarize(pl.Series(values), "quantiles")
    assert quantiles == {f"quantiles.{25 * i}": q for i, q in enumerate([1, 2, 2, 7, 11])}
    shares = ts.summarize(values, "histogram", bins=2, range=(0, 8))
    assert shares == {"histogram.1": 4 / 6, "histogram.2": 1 / 6}
    assert set(ts.summarize([3], ["sd", "var", "skewness", "kurtosis", "iqr"]).values()) == {0}
    for bad in ([], [1, np.nan], [np.inf]):
        for summary in ("mean", len):
            with pytest.raises(ValueError, match="finite"):
                ts.summarize(bad, summary)


def test_printing_explains_each_measure_and_keeps_names_as_text():
    result = ts.complexity(load_data("iris").rename({"petal_length": "<b>$x$"}), "species")
    assert all(meaning in str(result) for meaning in result.to_frame()["meaning"])
    assert "best column, <b>$x$" in str(result)
    assert "&lt;b&gt;$x$" in result._repr_html_()


def test_the_profile_draws_the_values(iris):
    ax = iris.plot()
    assert [bar.get_width() for bar in ax.patches] == [iris[name] for name in iris]
    wine = ts.complexity(load_data("wine"), "cultivar", groups="network")
    _, given = pyplot.subplots()
    assert iris.plot(wine, labels=["iris", "$\\wine$"], ax=given) is given
    given.figure.canvas.draw()
    assert list(given.collections[-1].get_offsets()[:, 0]) == [wine[name] for name in wine]
    with pytest.raises(ValueError, match="2 names"):
        iris.plot(wine, labels=["iris"])
    with pytest.raises(ValueError, match="different measures"):
        iris.plot(ts.complexity(load_data("cars"), "speed"))
