"""The picture on the complexity page."""

from matplotlib.figure import Figure

import tabsight as ts


def complexity() -> Figure:
    crashes = ts.datasets.load_nass_cds().sample(5000, seed=0)
    X = crashes.drop("caseid", "injSeverity", "weight")
    dead, belted = (ts.complexity(X, target) for target in ["dead", "seatbelt"])
    return dead.plot(belted, labels=["dead", "seatbelt"]).figure
