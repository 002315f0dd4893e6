"""The picture on the page about clusters."""

import polars as pl
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.datasets import load_wine
from sklearn.mixture import GaussianMixture

import tabsight as ts


def clusters() -> Figure:
    wine = load_wine()
    X = pl.DataFrame(wine.data, wine.feature_names)
    model = GaussianMixture(3, covariance_type="diag", random_state=0).fit(X)
    p = ts.ClusterPredictor(model, X, soft=True)
    figure = pyplot.figure(figsize=(11, 6.6), layout="constrained")
    panels = figure.subplot_mosaic([["smart", "curves"], ["smart", "map"]], width_ratios=[4, 5])
    ts.smart(p, average=None, n_repeats=50).plot(ax=panels["smart"])
    ts.idea(p, "proline", grid_size=40).plot(mass=0, ax=panels["curves"])
    ts.idea(p, ["proline", "flavanoids"], grid="uniform", grid_size=40).plot(ax=panels["map"])
    return figure
