"""Plots draw the result's own numbers, for every kind of result."""

import datetime as dt
import io

import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import tabsight as ts

NAME = r"$\frac{ <b>"


def predictor(fuzziness=None, n_clusters=3):
    X = pl.DataFrame(np.random.default_rng(0).normal(size=(90, 3)), [NAME, "b", "c"])
    return ts.ClusterPredictor.from_centers(X[:n_clusters], X, fuzziness=fuzziness)


def drawn(plotted):
    plotted.figure.savefig(io.BytesIO(), format="raw", dpi=30)
    return plotted


def test_smart_bars():
    result = ts.smart(predictor())
    ax = pyplot.figure().add_subplot()
    assert drawn(result.plot(ax=ax)) is ax
    assert [bar.get_width() for bar in ax.patches] == pytest.approx(result.importance)
    per_cluster = ts.smart(predictor(), average=None)
    frame = per_cluster.to_frame()
    widths = [bar.get_width() for bar in drawn(per_cluster.plot()).patches]
    assert sorted(widths) == pytest.approx(sorted(frame["importance"]))
    widths = [bar.get_width() for bar in result.plot(1).patches]
    assert widths == pytest.approx(sorted(frame.filter(cluster=1)["importance"], reverse=True))
    assert drawn(result.plot(log=True)).get_xscale() == "symlog"
    assert "<b>" not in result._repr_html_()
    with pytest.raises(ValueError, match="one of 0, 1, 2"):
        result.plot(cluster=9)


@pytest.mark.parametrize("fuzziness", [None, 2])
def test_idea_curves(fuzziness):
    result = ts.idea(predictor(fuzziness), NAME)
    shares = result.to_frame()["share"].to_numpy().reshape(-1, 3).T
    assert np.array_equal([line.get_ydata() for line in drawn(result.plot()).lines], shares)
    [line] = result.plot(cluster=2).lines
    assert np.array_equal(line.get_ydata(), shares[2])
    assert not drawn(ts.idea(predictor(fuzziness), NAME, kind="local").plot()).lines
    assert len(ts.idea(predictor(fuzziness), NAME, kind="global").plot(1).lines) == 1


def test_the_band_covers_the_central_mass():
    result = ts.idea(predictor(2), "b")
    [band] = [c for c in result.plot(0, mass=0.8).collections if "Poly" in type(c).__name__]
    own = result.local().filter(cluster=0)["membership"].to_numpy().reshape(90, -1)
    edges = np.quantile(own, [0.1, 0.9], axis=0)
    assert np.unique(band.get_paths()[0].vertices[:, 1]) == pytest.approx(np.unique(edges))


def test_a_wide_band_does_not_flood_the_panel():
    def is_filled(fuzziness):
        ax = ts.idea(predictor(fuzziness), "b").plot(0, mass=0.5 if fuzziness > 2 else 0.9)
        [band] = [it for it in ax.collections if "Poly" in type(it).__name__]
        return bool(band.get_facecolor()[:, 3].any())

    assert is_filled(6)
    assert not is_filled(1.1)


def test_the_map_has_the_first_feature_across():
    result = ts.idea(predictor(2), ["b", "c"], grid=[[0, 1, 2], [-1, 1]])
    mesh = drawn(result.plot(cluster=0)).collections[0]
    shares = result.to_frame().filter(cluster=0)["share"].to_numpy().reshape(3, 2)
    assert np.array_equal(mesh.get_array(), shares.T)
    assert drawn(result.plot()).get_xlabel() == "b"


def test_by_cluster_and_many_clusters():
    result = ts.idea(predictor(2), "b", by_cluster=True)
    figure = drawn(result.plot())
    assert isinstance(figure, Figure)
    assert len(figure.axes) == len(result.plot(cluster=0).lines) == 3
    many = predictor(n_clusters=30)
    assert len(ts.idea(many, "b").plot().get_legend().get_texts()) == 8
    assert len(ts.smart(many).plot(stacked=True).get_legend().get_texts()) == 8


def test_levels_dates_and_rules(customers):
    X = customers.with_columns(day=dt.date(2020, 1, 1) + pl.duration(days="age"))
    p = ts.ClusterPredictor.from_labels("segment", X)
    ax = drawn(ts.idea(p, ["plan", "day"], grid_size=4).plot())
    assert [label.get_text() for label in ax.get_xticklabels()] == ["basic", "plus"]
    assert "Feb" in [label.get_text() for label in ax.get_yticklabels()]
    assert len(drawn(ts.idea(p, "plan").plot()).lines) == 3
    rules = ts.describe_clusters(X, "segment")
    assert len(drawn(rules.plot()).get_yticklabels()) == len(rules.to_frame())
