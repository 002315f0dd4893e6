"""The report's findings, parts and page."""

import base64
import pickle
import runpy
import sys
from html.parser import HTMLParser
from unittest.mock import Mock
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from sklearn.cluster import DBSCAN, KMeans
from support import ROOT, load_data

import tabsight as ts
from tabsight._table import dataset

SCRIPT, MATH = '<script>alert("x")</script>', "$a_b$ $\\frac{$"


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def pictures(report):
    sources = [value for name, value in Page(report.to_html()).attributes if name == "src"]
    return [base64.b64decode(source.partition(",")[2]) for source in sources]


def test_classification(frame, tmp_path):
    report = ts.report(frame(load_data("iris")), "species")
    assert report.ranking.features[0].startswith("petal")
    assert report.complexity["N3"] == pytest.approx(0.06, abs=0.015)
    assert report.held_out.error < 0.05 < report.held_out.baseline_error == 0.5
    assert report.rules is report.model.rules_
    assert any("AUC of 0.9" in sentence for sentence in report.findings)

    report.save(tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert all(sentence in page.text for sentence in report.findings + report.notes)
    sources = [value for name, value in page.attributes if name in ("src", "href")]
    assert len(sources) == 4
    assert all(source.startswith("data:image/svg+xml;base64,") for source in sources)


def test_regression():
    report = ts.report(load_data("diabetes"), "progression")
    assert report.selected[0] == "bmi"
    assert report.held_out.measure == "unexplained variance"
    assert 0.5 < report.held_out.error < 0.65
    assert str(pickle.loads(pickle.dumps(report))) == str(report)
    assert "baseline that ignores the columns" in report.to_html()


@pytest.mark.parametrize("seed", range(4))
def test_noise_is_called_noise(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(120, 8))
    findings = " ".join(ts.report(X, rng.random(120) < 0.5).findings)
    assert "No column on its own" in findings
    assert "no better than ignoring the columns" in findings
    assert ts.report(X).findings == ["No two columns share much information."]


def test_a_leak_is_among_the_findings():
    report = ts.report(load_data("nass_cds").head(3000), "dead")
    assert (report.ranking.target, report.ranking.possible_leaks) == ("dead", ["injSeverity"])
    assert any('"injSeverity"' in it and "exclude" in it for it in report.findings)


def test_possible_leaks_are_those_that_the_notes_name():
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.5
    X = {f"flips{share}": y ^ (rng.random(4000) < share / 100) for share in (4, 5, 6, 7)}
    ranking = ts.rank_features(X, y)
    assert 0 < len(ranking.possible_leaks) < 4
    assert set(ranking.possible_leaks) == {name for name in X if name in ranking.notes[0]}


@pytest.mark.parametrize("by_name", [True, False])
def test_numbered_classes_are_ranked_as_classes(by_name):
    y = np.arange(220) % 22
    table = pl.DataFrame({"odd": y % 2, "y": y})
    given = (table, "y") if by_name else (table.drop("y"), y)
    report = ts.report(*given, task="classification")
    assert report.ranking.target_entropy == pytest.approx(np.log(22))
    assert report.selected == ["odd"]


def test_swamped_distances_are_explained():
    X = np.random.default_rng(0).normal(size=(300, 30))
    assert "swamp" in " ".join(ts.report(X, X[:, 0] > 0).findings)
    assert "swamp" not in " ".join(ts.report(X[:, :2], X[:, 0] > 0).findings)


def test_many_classes_do_not_pass_for_swamped_distances():
    rng = np.random.default_rng(0)
    X = rng.random((1500, 1))
    # Only neighbouring classes overlap, so the mean error over all pairs is small.
    y = (X[:, 0] * 15 + rng.random(1500)).astype(int)
    found = ts.complexity(X, y)
    assert found["N3"] > 2 * found["L2"] + 0.1
    assert "swamp" not in str(ts.Report(complexity=found))


def test_findings_do_without_measures_that_were_left_out():
    table = pl.DataFrame({"code": np.arange(4200) // 2, "y": np.arange(4200) % 2})
    found = ts.complexity(table, "y", categorical=["code"])
    assert "L2" not in found
    assert "For 100.0% of rows" in ts.Report(complexity=found).findings[0]


def test_a_lazy_table_is_sampled_once_for_the_same_results(monkeypatch):
    table = load_data("nass_cds").head(4000).lazy()
    options = {"exclude": ["injSeverity", "caseid"], "sample_rows": 600}
    draws = Mock(wraps=dataset.collect_sample)
    monkeypatch.setattr(dataset, "collect_sample", draws)
    report = ts.report(table, "dead", **options)
    assert draws.call_count == 1

    cv = ts.sirus_cv(table, "dead", n_folds=5, n_repeats=3, max_rules=10, **options)
    assert "Rare classes" in cv.notes[0]
    assert (str(report.cv), str(report.rules)) == (str(cv), str(cv.best_estimator.rules_))
    assert report.model.get_params() == cv.best_estimator.get_params()
    assert str(report.complexity) == str(ts.complexity(table, "dead", **options))
    assert str(report.hardness) == str(ts.instance_hardness(table, "dead", **options))


def test_clusters_that_many_columns_share_are_not_credited_to_a_few():
    X = np.random.default_rng(0).normal(size=(200, 12)) + (np.arange(200) % 2)[:, None] * 1.3
    [finding] = ts.report(X, clusters=KMeans(2, random_state=0).fit(X)).findings
    assert "depend little on any single column" in finding


def test_plots_keep_text_in_any_script():
    names = {"petal_width": "体重 🐧", "petal_length": "a\x01<b>", "sepal_width": MATH}
    report = ts.report(load_data("iris").rename(names))
    [picture] = pictures(report)
    text = "".join(ElementTree.fromstring(picture).itertext())
    assert all(name in text for name in ("体重 🐧", "a <b>", MATH))
    assert pictures(report) == [picture]


def test_a_mark_for_each_row_does_not_swell_the_page():
    X = np.random.default_rng(0).normal(size=(3000, 2))
    report = ts.Report(hardness=ts.instance_hardness(X, X[:, 0] > 0))
    assert pictures(report)[0].count(b"<use") < 200


def test_without_a_target_it_shows_related_columns(frame):
    report = ts.report(frame(load_data("nass_cds")))
    assert {frozenset(pair[:2]) for pair in report.related.pairs[:2]} == {
        frozenset(["abcat", "airbag"]),
        frozenset(["abcat", "deploy"]),
    }
    assert '"caseid" as an identifier' in report.notes[0]
    assert Page(report.to_html()).tags.count("img") == 1


@pytest.mark.parametrize("kind", ["model", "predictor", "stand-in", "labels", "column", "lazy"])
def test_clusters_in_every_form(kind):
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 2
    table = pl.DataFrame({"a": rng.random(200), "split": labels * 9 + rng.random(200), "y": labels})
    inputs = table.select("split", "a")
    model = KMeans(2, random_state=0).fit(inputs)
    X, clusters = {
        "model": (table, model),
        "predictor": (table, ts.ClusterPredictor(model, inputs)),
        "stand-in": (inputs, DBSCAN(1).fit(inputs)),
        "labels": (inputs, labels),
        "column": (table, "y"),
        "lazy": (table.lazy(), "y"),
    }[kind]
    report = ts.report(X, clusters=clusters)
    assert report.findings == ['The 2 clusters depend most on "split".']
    assert [curves.features for curves in report.idea] == [["split"]]
    assert report.cluster_rules.to_frame()["precision"].min() == 1


def test_a_part_that_cannot_run_is_named():
    rng = np.random.default_rng(0)
    report = ts.report(rng.random((200, 3)), clusters=rng.integers(0, 3, 200))
    assert report.smart is None
    assert report.notes[0].startswith("Left out SMART and IDEA")


def test_names_and_levels_stay_text():
    iris = load_data("iris").rename({"petal_width": SCRIPT, "petal_length": MATH})
    iris = iris.with_columns(pl.col("species").replace({"setosa": SCRIPT, "virginica": MATH}))
    report = ts.report(iris, "species", iris["species"], title="</title><img src=x>")
    page = Page(report.to_html())
    assert "script" not in page.tags
    assert ("src", "x") not in page.attributes
    assert SCRIPT in page.text
    assert MATH in page.text
    notebook = Page(report._repr_html_())
    assert notebook.tags == ["div", "iframe"]
    assert dict(notebook.attributes)["srcdoc"] == report.to_html()


def test_matplotlib_is_left_as_it_was():
    from matplotlib import pyplot

    before = dict(pyplot.rcParams)
    ts.report(load_data("iris"), "species", load_data("iris")["species"]).to_html()
    assert pyplot.get_fignums() == []
    assert {**pyplot.rcParams} == before


def test_the_tour(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["tour.py", str(tmp_path)])
    tour = runpy.run_path(str(ROOT / "examples" / "tour.py"))
    printed = capsys.readouterr().out
    assert '"caseid" as an identifier' in printed
    assert any("leak" in line and '"injSeverity"' in line for line in printed.splitlines())
    leaders = {"dvcat", "seatbelt", "ageOFocc"}
    assert set(tour["ranking"].features[:3]) == leaders
    assert leaders <= {part.feature for rule in tour["model"].rules_ for part in rule.conditions}
    assert len(list(tmp_path.glob("*.png"))) == 4
    assert (tmp_path / "report.html").exists()
