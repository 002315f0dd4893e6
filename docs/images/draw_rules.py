"""The picture of the page on rules."""

from matplotlib.figure import Figure

import tabsight as ts


def rules() -> Figure:
    crashes = ts.datasets.load_nass_cds().drop("caseid", "injSeverity", "weight")
    return ts.SirusClassifier().fit(crashes, "dead").rules_.plot().figure
