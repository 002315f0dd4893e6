"""The reasons for a row, and a scorecard's points, in Python and in SQL."""

import numpy as np
import polars as pl
import pytest
from rules_support import assert_exports_agree, holds, in_duckdb, in_sqlite
from scipy import special
from support import load_data

import tabsight as ts


@pytest.fixture(scope="module")
def loans():
    rng = np.random.default_rng(0)
    years, income = rng.integers(0, 20, 3000), rng.integers(10, 200, 3000)
    records = rng.choice(["no", "it's on file"], 3000, p=[0.8, 0.2])
    score = -2 + 1.2 * (years < 4) + 1.6 * (records != "no") - 1.0 * (income >= 150)
    status = np.where(rng.random(3000) < special.expit(score), "bad", "good")
    return pl.DataFrame({"years": years, "income": income, "records": records, "status": status})


@pytest.fixture(scope="module", params=["sirus", "additive", "scorecard"])
def model(request, loans):
    if request.param == "sirus":
        return ts.SirusClassifier(positive="bad", n_trees=500).fit(loans, "status")
    model = ts.RuleClassifier().fit(loans, "status")
    return model.scorecard() if request.param == "scorecard" else model


def test_reasons_are_the_largest_rises_against_the_larger_side(model, loans):
    rows, wanted = loans[:200], []
    inside = [holds(rule, rows) for rule in model.rules_.printed]
    for row in range(rows.height):
        rises = []
        for rule, meets in zip(model.rules_.printed, inside, strict=True):
            is_usual = rule.support[0] > rule.support[1]
            rise = rule.effect * (int(meets[row]) - is_usual)
            rises += [(row, f"not ({rule.text})" if is_usual else rule.text, rise)] * (rise > 0)
        wanted += sorted(rises, key=lambda reason: -reason[2])[:2]
    assert len(wanted) > 60
    assert model.reasons(rows, n=2)["row", "rule", "effect"].rows() == wanted


def test_a_decline_is_explained_by_what_is_true_of_the_applicant(model):
    rows = pl.DataFrame({"years": [1, 15], "income": [60, 190], "records": ["it's on file", "no"]})
    reasons = model.reasons(rows)
    assert set(reasons["row"]) == {0}
    assert "records is it's on file" in reasons["rule"][0]


@pytest.mark.parametrize(("run", "dialect"), [(in_sqlite, "sqlite"), (in_duckdb, "duckdb")])
def test_sql_gives_the_reasons(model, loans, run, dialect):
    rows, wanted = loans[:200], np.full((200, 3), None)
    for (row,), reasons in model.reasons(rows).group_by("row"):
        wanted[row, : reasons.height] = reasons["rule"].to_list()
    assert run(rows, model.to_sql(dialect, output="reasons")).tolist() == wanted.tolist()


def test_exports_are_about_the_positive_class(model, loans):
    assert model.positive_ == "bad"
    assert str(model.rules_).startswith("Risk that status is bad")
    risks = assert_exports_agree(model, loans)
    assert risks.mean() == pytest.approx((loans["status"] == "bad").mean(), abs=0.01)
    scores = model.intercept_ + model.explain(loans).sum_horizontal().to_numpy()
    assert special.expit(scores) == pytest.approx(risks)


@pytest.mark.parametrize("aggregation", ["weighted", "average"])
def test_the_positive_class_of_sirus_changes_no_prediction(loans, aggregation):
    default, turned = (
        ts.SirusClassifier(positive=it, aggregation=aggregation, n_trees=300).fit(loans, "status")
        for it in (None, "bad")
    )
    assert str(default.rules_).startswith("Chance that status is good")
    assert turned.predict_proba(loans) == pytest.approx(default.predict_proba(loans))
    assert np.array_equal(turned.predict(loans), default.predict(loans))
    assert [it.effect for it in turned.rules_] == pytest.approx(
        [-it.effect for it in default.rules_]
    )
    assert_exports_agree(turned, loans[:50])
    with pytest.raises(ValueError, match=r'positive.*"bad".*"good"'):
        turned.set_params(positive="worse").fit(loans, "status")


def test_points_add_up_and_their_table_gives_the_risk(loans):
    model = ts.RuleClassifier().fit(loans, "status")
    card = model.scorecard(max_points=5)
    totals = sum(rule.points * holds(rule, loans) for rule in card.rules_)
    assert np.array_equal(card.points(loans), totals)
    assert np.array_equal(card.points(loans.lazy()).collect()["points"], totals)
    assert np.array_equal(loans.select(card.to_polars(output="points"))["points"], totals)
    assert np.array_equal(in_sqlite(loans, [card.to_sql("sqlite", output="points")])[:, 0], totals)
    table = dict(card.rules_.points_table().rows())
    assert [table[total] for total in totals] == card.predict_proba(loans)[:, 0].tolist()
    printed = next(it for it in str(card.rules_).splitlines() if it.startswith("total"))
    assert list(map(int, printed.split()[1:])) == list(table)
    assert [bar.get_width() for bar in card.rules_.plot().patches] == [
        rule.points for rule in card.rules_
    ]
    for call in (lambda: model.points(loans), lambda: model.to_sql(output="points")):
        with pytest.raises(ts.UnsuitableError, match="make a scorecard"):
            call()


def test_with_three_classes_the_reasons_are_for_the_predicted_one():
    iris = load_data("iris")
    model = ts.RuleClassifier().fit(iris, iris.columns[-1])
    reasons, predicted = model.reasons(iris, n=1), model.predict(iris)
    assert reasons.height > 90
    assert reasons["class"].to_list() == predicted[reasons["row"]].tolist()
    lines = str(model.rules_).splitlines()
    for line, rule in zip(lines[2:], model.rules_, strict=False):
        ratios = map(float, line.removeprefix(rule.text).replace(",", "").split()[:3])
        assert list(ratios) == pytest.approx(np.exp(rule.effect - np.median(rule.effect)), rel=0.01)
    with pytest.raises(ts.UnsuitableError, match="at most two classes"):
        model.to_sql(output="reasons")
