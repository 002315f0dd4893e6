"""Redraw the manual's pictures: all of them, or those named as arguments."""

import contextlib
import re
import sys
from pathlib import Path

import numpy as np
import polars as pl
from matplotlib import pyplot
from matplotlib.figure import Figure
from sklearn.datasets import load_wine, make_circles
from sklearn.mixture import GaussianMixture

import tabsight as ts
from tabsight import _plotting

FOLDER = Path(__file__).parent


def ranking() -> Figure:
    crashes = ts.datasets.load_nass_cds()
    result = ts.rank_features(crashes, "dead", exclude=["injSeverity", "weight"])
    figure, (left, right) = pyplot.subplots(
        1, 2, figsize=(13, 4.4), width_ratios=[2, 3], layout="constrained"
    )
    result.plot(ax=left)
    result.plot("matrix", ax=right)
    return figure


def effects() -> Figure:
    crashes = ts.datasets.load_nass_cds().drop("caseid", "injSeverity", "weight")
    return ts.rank_features(crashes, "dead").plot("effects", max_features=4).figure


def pairs() -> Figure:
    generator = np.random.default_rng(0)
    X = generator.normal(size=(2000, 100))
    y = (X[:, 10] * X[:, 20] > 0) ^ (generator.random(2000) < 0.2)
    return ts.rank_pairs(X, y).plot().figure


def difficulty() -> Figure:
    crashes = ts.datasets.load_nass_cds().drop("caseid", "injSeverity", "weight").head(8000)
    found = ts.difficulty(crashes, "dead")
    figure, (left, right) = pyplot.subplots(1, 2, figsize=(10, 2.8), layout="constrained")
    found.plot(ax=left)
    found.plot("curve", ax=right)
    return figure


def complexity() -> Figure:
    return ts.complexity(*make_circles(600, noise=0.1, factor=0.5, random_state=0)).plot().figure


def rules() -> Figure:
    crashes = ts.datasets.load_nass_cds().drop("caseid", "injSeverity", "weight")
    return ts.RuleClassifier().fit(crashes, "dead").rules_.plot().figure


def sirus() -> Figure:
    crashes = ts.datasets.load_nass_cds().drop("caseid", "injSeverity", "weight")
    return ts.SirusClassifier().fit(crashes, "dead").rules_.plot().figure


def sirus_cv() -> Figure:
    crashes = ts.datasets.load_nass_cds().drop("caseid", "injSeverity", "weight")
    return ts.sirus_cv(crashes.head(3000), "dead", n_repeats=3, n_trees=2000).plot()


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


def _variables(name: str, last_line: str) -> dict[str, object]:
    """The variables of a page's code, up to the block that holds `last_line`."""
    page, variables = (FOLDER.parent / name).read_text(encoding="utf-8"), {}
    for block in re.findall(r"^```python\n(.*?)^```$", page, re.DOTALL | re.MULTILINE):
        with contextlib.redirect_stdout(None):
            exec(block, variables)
        if last_line in block:
            break
    return variables


def cluster_profile() -> Figure:
    return _variables("clusters.md", "print(profile)")["profile"].plot().figure


def segmentation() -> Figure:
    profile = _variables("jobs/segmentation.md", 'profile.plot("outcome")')["profile"]
    figure, (left, right) = pyplot.subplots(
        1, 2, figsize=(11.5, 4.2), width_ratios=[3, 2], layout="constrained"
    )
    profile.plot(ax=left)
    profile.plot("outcome", ax=right)
    return figure


def validation_of(job: str) -> Figure:
    """The plot of the validation that a job's page calls `check`."""
    page = (FOLDER.parent / "jobs" / f"{job}.md").read_text(encoding="utf-8")
    namespace: dict = {}
    exec("".join(re.findall(r"^```python\n(.*?)^```$", page, re.DOTALL | re.MULTILINE)), namespace)
    return namespace["check"].plot()


def credit() -> Figure:
    return validation_of("credit")


def prognosis() -> Figure:
    return validation_of("prognosis")


def performance() -> Figure:
    """The bold ratios of the performance page's table."""
    page = (FOLDER.parent / "performance.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| ([^|]+) \| ([^|]+) \|.*\*\*([\d.]+)×\*\*", page, re.MULTILINE)
    ax = _plotting.axes(None, width=9, height=_plotting.height_for(len(rows)))
    ratios = [float(ratio) for _, _, ratio in rows]
    bars = ax.barh(range(len(rows)), [r - 1 for r in ratios], 0.65, left=1, color=_plotting.BLUE)
    names = [f"{ratio}× ({peer.replace('`', '')})" for _, peer, ratio in rows]
    ax.bar_label(bars, names, padding=3, fontsize=_plotting.FONT_SIZE - 1)
    ax.set(xscale="log", xlim=(1, 4000))
    ax.set_xticks([1, 10, 100, 1000], ["1×", "10×", "100×", "1,000×"])
    _plotting.label_rows(ax, [work.replace("`", "") for work, _, _ in rows], 60)
    return _plotting.style(ax, title="Speed, as a multiple of the fastest peer's", grid="x").figure


if __name__ == "__main__":
    for draw in (
        ranking,
        effects,
        pairs,
        difficulty,
        complexity,
        rules,
        sirus,
        sirus_cv,
        clusters,
        cluster_profile,
        segmentation,
        credit,
        prognosis,
        performance,
    ):
        if draw.__name__ in sys.argv[1:] or not sys.argv[1:]:
            draw().savefig(FOLDER / f"{draw.__name__}.png", dpi=130)
