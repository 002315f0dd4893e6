import numpy as np
import pytest
from matplotlib import pyplot
from support import load_data

import tabsight as ts


def texts(labels):
    return [label.get_text() for label in labels]


def test_bars_show_relevance_and_score():
    ranking = ts.rank_features(load_data("wine").rename({"hue": "$\\hue$"}), "cultivar")
    _, given = pyplot.subplots()
    ax = ranking.plot(ax=given, title="$\\mine$")
    assert ax is given
    ax.figure.canvas.draw()
    assert [bar.get_width() for bar in ax.patches] == [*ranking.relevance, *ranking.scores]
    assert texts(ax.get_yticklabels())[0] == ranking.features[0]


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_the_heat_map_is_a_triangle(direction):
    ranking = ts.rank_features(
        load_data("mixed_classes"), "label", method="peng", direction=direction
    )
    ax = ranking.plot("matrix")
    shown = ~np.ma.getmaskarray(ax.images[0].get_array())
    triangle = np.tri(7, dtype=bool)
    np.testing.assert_array_equal(shown, triangle if direction == "forward" else triangle[::-1])
    bold = [text for text in ax.texts if text.get_fontweight() == "bold"]
    assert (len(ax.texts), texts(bold)) == (28, [f"{score:z.3f}" for score in ranking.scores])
    assert len(ax.figure.axes) == 2


def test_the_heat_maps_options():
    ranking = ts.rank_features(load_data("mixed_classes"), "label")
    ax = ranking.plot(
        "matrix",
        cell_labels=False,
        separators=False,
        key=False,
        palette=["white", "red"],
        max_features=3,
    )
    assert (len(ax.texts), len(ax.collections), len(ax.figure.axes)) == (0, 0, 1)
    assert ax.images[0].get_array().shape == (3, 3)
    assert ax.images[0].cmap(1.0) == (1, 0, 0, 1)
    with pytest.raises(ValueError, match="'bars', 'matrix'"):
        ranking.plot("pie")


def test_many_columns_stay_legible():
    X = np.random.default_rng(0).normal(size=(300, 250))
    ranking = ts.rank_features(X, X[:, :5].sum(axis=1), method="peng", scheme="miq")
    assert len(ranking.plot().get_yticklabels()) == 30
    ax = ranking.plot("matrix")
    assert (len(ax.get_yticklabels()), len(ax.texts)) == (50, 0)
