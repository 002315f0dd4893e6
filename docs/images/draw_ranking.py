"""The picture on the ranking page."""

from matplotlib import pyplot
from matplotlib.figure import Figure

import tabsight as ts


def ranking() -> Figure:
    crashes = ts.datasets.load_nass_cds()
    result = ts.rank_features(crashes, "dead", exclude=["injSeverity", "weight"])
    figure, (left, right) = pyplot.subplots(
        1, 2, figsize=(13, 4.4), width_ratios=[2, 3], layout="constrained"
    )
    result.plot(ax=left)
    result.plot("matrix", ax=right)
    return figure
