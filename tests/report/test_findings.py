"""What a report says and holds, on tables whose truth is known."""

import pickle
import re
from unittest.mock import Mock

import numpy as np
import polars as pl
import pytest
from sklearn.cluster import DBSCAN, KMeans
from support import load_data

import tabsight as ts
from tabsight._report import build


def loans(n_rows=800, seed=0):
    rng = np.random.default_rng(seed)
    arrears, years = rng.random(n_rows) < 0.25, rng.integers(0, 20, n_rows)
    risk = 0.08 + 0.5 * arrears + 0.25 * (years < 3)
    return pl.DataFrame(
        {
            "arrears": np.where(arrears, "yes", "no"),
            "years": years,
            "noise": rng.normal(size=n_rows),
            "status": np.where(rng.random(n_rows) < risk, "bad", "good"),
        }
    )


def says(report, words):
    return any(words in sentence for sentence in report.findings)


def test_findings_give_the_column_the_direction_and_the_size(frame):
    table = loans()
    report = ts.report(frame(table), "status")
    bad = dict(table.group_by("arrears").agg((pl.col("status") == "bad").mean()).rows())
    assert report.findings[:2] == [
        'Of 3 columns, 2 add information about "status" beyond chance: "arrears" and "years".',
        f'Where arrears is yes, "status" is bad in {bad["yes"]:.0%} of the rows, against '
        f"{bad['no']:.0%} elsewhere.",
    ]
    assert report.held_out.error == 1 - report.difficulty.scores["rules"] < 0.25
    assert report.model.predict(table).shape == (800,)
    assert str(pickle.loads(pickle.dumps(report))) == str(report)


def test_positive_turns_every_figure():
    reports = [
        ts.report(loans(), "status", positive=it, sections="columns") for it in ("bad", "good")
    ]
    pattern = r'class="value">([\d.]+)%'
    bad, good = (
        re.findall(pattern, it.to_html().partition("<figcaption>years")[2]) for it in reports
    )
    assert len(bad) > 3
    assert np.array(bad, float) + np.array(good, float) == pytest.approx(100, abs=1)
    assert says(reports[1], '"status" is good in')


def test_weights_reach_the_figures():
    table = loans().with_columns(w=1.0 + 3 * (pl.col("status") == "good"))
    report = ts.report(table, "status", sample_weight="w", sections="columns")
    inside = table.filter(arrears="yes")
    share = np.average(inside["status"] == "bad", weights=inside["w"])
    assert says(report, f"is bad in {share:.0%} of the rows")


def test_a_quantity_has_its_means():
    rng = np.random.default_rng(0)
    is_large = rng.random(400) < 0.3
    price = 90_000 + 50_000 * is_large + rng.normal(0, 5000, 400)
    report = ts.report({"size": np.where(is_large, "L", "S"), "price": price}, "price")
    inside, outside = price[is_large].mean(), price[~is_large].mean()
    assert says(report, f'"price" averages {inside:,.0f}, against {outside:,.0f} elsewhere')
    assert report.held_out.measure == "unexplained variance"


@pytest.mark.parametrize("kind", ["rate", "survival", "durations"])
def test_events_have_their_rate_ratio(kind):
    rng = np.random.default_rng(0)
    smokes = rng.random(600) < 0.3
    time = np.ceil(rng.exponential(np.where(smokes, 300, 900)))
    event = rng.random(600) < 0.8
    given = time.astype("timedelta64[D]") if kind == "durations" else time
    table = {"smokes": np.where(smokes, "yes", "no"), "days": given, "died": event}
    report = ts.report(
        table, ts.Rate("died", "days") if kind == "rate" else ts.Survival("days", "died")
    )
    inside, outside = (1000 * event[it].sum() / time[it].sum() for it in (smokes, ~smokes))
    assert says(report, f"{inside / outside:.1f} times that elsewhere: {inside:.2f} against")
    assert f'class="value">{inside:.2f}<' in report.to_html()
    assert (report.suspects, report.complexity, report.omissions) == (None, None, [])


def test_the_time_to_another_event_is_called_a_leak():
    rng = np.random.default_rng(0)
    days, relapse, age = np.ceil(rng.exponential(900, (3, 300)))
    table = {"relapse": np.minimum(relapse, days), "age": age}
    report = ts.report(table, ts.Survival(days, rng.random(300) < 0.5), sections="table")
    [finding] = report.findings
    assert f'"relapse" equals the follow-up time in {np.mean(relapse >= days):.0%}' in finding


def test_many_classes_name_the_one_that_gains():
    report = ts.report(load_data("iris"), "species")
    assert says(report, '"species" is setosa in 100% of the rows, against 0% elsewhere')
    assert report.complexity["N3"] == pytest.approx(0.06, abs=0.015)
    assert "versicolor" in report.to_html()


@pytest.mark.parametrize("seed", range(3))
def test_noise_is_called_noise(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(120, 8))
    report = ts.report(X, rng.random(120) < 0.5)
    assert says(report, "No column tells more")
    assert says(report, "No model predicts")
    assert not says(report, "Where")
    assert "No model predicts" in report.to_html()
    assert ts.report(X).findings == ["No two columns share information beyond chance."]


def test_a_direction_that_another_column_reverses_is_not_taken_at_face_value():
    rng = np.random.default_rng(0)
    carat = rng.uniform(0, 3, 1000)
    is_flawed = rng.random(1000) < carat / 4
    price = 10 * carat - 3 * is_flawed + rng.normal(size=1000)
    assert price[is_flawed].mean() > price[~is_flawed].mean()
    table = {"carat": carat, "stone": np.where(is_flawed, "flawed", "clear"), "price": price}
    report = ts.report(table, "price", sections="columns")
    assert says(report, 'alike in "carat", the mean of "price" is lower where stone is flawed')


def test_a_pure_pair_is_given_no_direction():
    X = np.random.default_rng(0).normal(size=(600, 4))
    report = ts.report(X, X[:, 1] * X[:, 2] > 0, sections="columns")
    assert (set(report.selected), report.contrasts) == ({"x1", "x2"}, {})
    assert says(report, "depends on")
    assert 'class="grid"' in report.to_html()


def test_what_is_wrong_with_the_table_comes_first():
    table = loans(400).with_row_index("id").with_columns(written_off=pl.col("status") == "bad")
    table[5, "years"], table[9, "status"] = 9999, "?"
    report = ts.report(table, "status")
    for sentence, words in zip(
        report.findings,
        ['"written_off" alone', '"id" only names', '"years" holds', "label"],
        strict=False,
    ):
        assert words in sentence
    assert list(report.model.classes_) == ["bad", "good"]
    assert report.suspects.worst(1)["row"][0] == 9


def test_copies_and_groups_give_noise_no_credit():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(100, 5)), rng.random(100) < 0.5
    first = np.repeat(np.arange(100), 5)
    copied = ts.report(X[first], y[first])
    grouped = ts.report(X[first] + rng.normal(size=(500, 5)) / 20, y[first], groups=first)
    assert says(copied, "exact copies")
    for report in (copied, grouped):
        assert (report.selected, report.difficulty.best) == ([], "baseline")


def test_a_test_table_scores_the_rules():
    test = pl.concat([loans(300, 1).with_columns(pl.col("noise") + 2), loans().head(50)])
    report = ts.report(loans(), "status", test=test)
    assert says(report, "50 of the 350 test rows leak")
    assert says(report, "on new test rows, beside")
    assert "Where the test table differs" in report.to_html()


def test_the_table_is_read_once_and_sampled_alike_in_memory(monkeypatch):
    reads = Mock(wraps=build.read_dataset)
    monkeypatch.setattr(build, "read_dataset", reads)
    lazy = ts.report(loans().lazy(), "status", sample_rows=300)
    assert reads.call_count == 1
    eager = ts.report(loans(), "status", sample_rows=300)
    assert (lazy.ranking.n_rows, eager.ranking.n_rows, eager.difficulty.n_rows) == (300, 300, 300)
    assert eager.overview.n_rows == 800
    assert eager.difficulty.scores == lazy.difficulty.scores
    assert any(note.kind == "sampled" for note in eager.notes)


def test_sections_choose_what_runs():
    report = ts.report(loans(), "status", sections=["measures", "table"])
    assert (report.model, report.difficulty, report.findings) == (None, None, [])
    assert re.findall(r' id="(\w+)"', report.to_html()) == ["table", "measures"]
    with pytest.raises(ValueError, match="'rules'"):
        ts.report(loans(), "status", sections=["rule"])


def test_a_part_that_does_not_suit_is_named_but_a_fault_is_raised():
    report = ts.report(loans(15), "status")
    assert "Left out the held-out scores" in report.omissions[0]
    assert "at least 20 rows" in report.to_html()
    with pytest.raises(ValueError, match="infinity"):
        ts.report(loans().with_columns(noise=np.inf), "status")
    with pytest.raises(ValueError, match="'bad', 'good'"):
        ts.report(loans(), "status", positive="Bad")


def test_without_a_target_it_shows_related_columns(frame):
    report = ts.report(frame(load_data("nass_cds").head(3000)))
    assert {frozenset(pair[:2]) for pair in report.related.pairs[:2]} == {
        frozenset(["abcat", "airbag"]),
        frozenset(["abcat", "deploy"]),
    }
    assert says(report, '"caseid" only names the rows')
    assert "abcat" in report.to_html()


@pytest.mark.parametrize("kind", ["model", "predictor", "stand-in", "labels", "column", "lazy"])
def test_clusters_in_every_form(kind):
    rng = np.random.default_rng(0)
    labels = np.arange(200) % 2
    table = pl.DataFrame({"a": rng.random(200), "split": labels * 9 + rng.random(200), "y": labels})
    inputs = table.select("split", "a")
    model = KMeans(2, random_state=0).fit(inputs)
    X, clusters = {
        "model": (table.drop("y"), model),
        "predictor": (table.drop("y"), ts.ClusterPredictor(model, inputs)),
        "stand-in": (inputs, DBSCAN(1).fit(inputs)),
        "labels": (inputs, labels),
        "column": (table, "y"),
        "lazy": (table.lazy(), "y"),
    }[kind]
    report = ts.report(X, clusters=clusters)
    assert list(report.profile.sizes.values()) == [100, 100]
    assert report.findings[-1] == 'Which cluster a row is in depends most on "split".'
    assert [curves.features for curves in report.idea] == [["split"]]
    assert report.cluster_rules.to_frame()["precision"].min() == 1


def test_segments_have_the_targets_figures():
    table = loans()
    report = ts.report(table, "status", "arrears", positive="good", sections="segments")
    good = dict(table.group_by("arrears").agg((pl.col("status") == "good").mean()).rows())
    assert says(report, f"from {good['yes']:.0%} in cluster yes to {good['no']:.0%} in cluster no")
    assert report.omissions[0].startswith("Left out what the segments depend on")
