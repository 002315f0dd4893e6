"""The report's page."""

import base64
import runpy
import sys
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import polars as pl
from support import ROOT, load_data

import tabsight as ts

SCRIPT, MATH = '<script>alert("x")</script>', "体重 $a_b$ $\\frac{$ {{ 1 }}"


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

    def values(self, *names):
        return [value for name, value in self.attributes if name in names]


def test_the_page_follows_the_readers_questions_and_stands_alone(tmp_path):
    from matplotlib import pyplot

    before, iris = dict(pyplot.rcParams), load_data("iris")
    report = ts.report(iris, "species", iris["sepal_width"] > 3)
    report.save(tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    page = Page(html)
    assert page.values("id") == [
        *("table", "columns", "rules", "difficulty", "rows", "segments", "notes", "measures")
    ]
    assert all(sentence in page.text for sentence in report.findings)
    assert all(
        it.startswith(("data:image/svg+xml;base64,", "#")) for it in page.values("src", "href")
    )
    assert html.count(">N3<") == 1
    assert html == report.to_html()
    assert (pyplot.get_fignums(), {**pyplot.rcParams}) == ([], before)


def test_names_and_levels_stay_text():
    rng = np.random.default_rng(0)
    level, size = rng.choice([SCRIPT, "<i>"], 600), rng.normal(size=600)
    is_hit = (level == SCRIPT) & (size > 0) ^ (rng.random(600) < 0.1)
    table = pl.DataFrame({SCRIPT: level, MATH: size, "<u>": np.where(is_hit, SCRIPT, "<b>")})
    table = table.with_columns(pl.lit(None, pl.Float64).alias("<s>"))
    labels = np.where(size > 0, "<em>", SCRIPT)
    report = ts.report(table, "<u>", labels, test=table.head(99), title="</title><img src=x>")
    page = Page(report.to_html())
    assert {"script", "i", "u", "b", "s", "em"}.isdisjoint(page.tags)
    assert ("class", "grid") in page.attributes
    assert all(text in page.text for text in (SCRIPT, MATH, "<em>", "<s>", "<img src=x>"))
    picture = base64.b64decode(page.values("src")[0].partition(",")[2])
    assert MATH in "".join(ElementTree.fromstring(picture).itertext())
    notebook = Page(report._repr_html_())
    assert notebook.tags == ["div", "iframe"]
    assert notebook.values("srcdoc") == [report.to_html()]


def test_the_tour(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["tour.py", str(tmp_path)])
    tour = runpy.run_path(str(ROOT / "examples" / "tour.py"))
    printed = capsys.readouterr().out
    assert '"caseid" only names the rows' in printed
    assert any("leak" in line and '"injSeverity"' in line for line in printed.splitlines())
    leaders = {"dvcat", "seatbelt", "ageOFocc"}
    report = tour["report"]
    assert leaders <= set(report.selected[:4])
    assert leaders <= {part.feature for rule in report.rules for part in rule.conditions}
    assert len(list(tmp_path.glob("*.png"))) == 4
    assert (tmp_path / "report.html").exists()
