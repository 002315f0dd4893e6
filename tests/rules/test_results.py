"""Rules as text, frames, HTML and plots; explanations and evaluations."""

import io
import re
import statistics

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from rules_support import holds
from scipy import special, stats
from support import columns_of, load_data

import tabsight as ts


@pytest.fixture(scope="module")
def mixed():
    return load_data("mixed_regression").with_columns(high=pl.col("y") > 0)


@pytest.fixture(scope="module")
def regressor(mixed):
    return ts.SirusRegressor(n_rules=20, exclude=["high"]).fit(mixed, "y")


@pytest.fixture(scope="module")
def classifier(mixed):
    return ts.SirusClassifier(exclude=["y"]).fit(mixed, "high")


@pytest.fixture(scope="module")
def iris():
    data = load_data("iris")
    return ts.SirusClassifier().fit(data[:, :-1], data[:, -1]), data


@pytest.fixture(scope="module")
def letters():
    X = np.random.default_rng(0).normal(size=(1300, 4))
    codes = X[:, :2].sum(axis=1).argsort().argsort() // 50
    return ts.SirusClassifier(n_trees=500).fit(X, np.char.mod("%c", 65 + codes))


def cells_of(rules, **options):
    """The printed cells of each rule; a long rule's further lines are left out."""
    lines = [line for line in rules.to_string(**options).splitlines()[2:] if line[0] != " "]
    return [re.split(r" {3,}", line) for line in lines[: len(rules.printed)]]


def test_the_printed_form_is_the_whole_model(regressor, mixed):
    rules = regressor.rules_
    assert len(rules.printed) < len(rules) == 20
    heading = rules.to_string(digits=7).splitlines()[0]
    pattern = r"Mean of y: (\S+) overall, and (\S+) where no rule holds"
    overall, start = map(float, re.fullmatch(pattern, heading).groups())
    assert overall == pytest.approx(mixed["y"].mean(), abs=1e-6)
    by_hand = np.full(mixed.height, start)
    for cells, rule in zip(cells_of(rules, digits=7), rules.printed, strict=True):
        assert rule.text.startswith(cells[0])
        inside, y = holds(rule, mixed), mixed["y"].to_numpy()
        assert int(cells[2]) == inside.sum()
        sides = list(map(float, cells[3].split(" / ")))
        assert sides == pytest.approx([y[inside].mean(), y[~inside].mean()], abs=1e-6)
        by_hand += float(cells[1]) * inside
    assert by_hand == pytest.approx(regressor.predict(mixed), abs=1e-5)


def test_the_printed_odds_give_the_risk():
    crashes = load_data("nass_cds")
    model = ts.SirusClassifier(exclude=["injSeverity"]).fit(crashes, "dead")
    rules = model.rules_
    odds = np.full(crashes.height, float(re.search(r"odds of (\S+)", str(rules))[1]))
    for cells, rule in zip(cells_of(rules), rules.printed, strict=True):
        odds[holds(rule, crashes)] *= float(cells[1])
        assert len(rule.conditions) > 1 or rule.support[0] <= rule.support[1]
    assert odds / (1 + odds) == pytest.approx(model.predict_proba(crashes)[:, 1], rel=0.02)


def test_the_shares_of_a_rare_class_keep_their_digits():
    x = np.arange(40_000)
    model = ts.SirusClassifier(aggregation="average", n_rules=1, cuts={"x0": [20_000]})
    rules = model.fit(x[:, np.newaxis], x < 7).rules_
    assert cells_of(rules)[0][-1] == "0.035% / 0%"


def test_many_classes_print_the_two_that_each_rule_moves_most(letters):
    rules = letters.rules_
    assert len(rules.printed) < len(rules)
    assert max(map(len, str(rules).splitlines()[1:])) <= 100
    for cells, rule in zip(cells_of(rules), rules.printed, strict=True):
        assert cells[0] == rule.text
        ratios = dict(
            zip(
                letters.classes_,
                np.exp(np.subtract(rule.effect, statistics.median_low(rule.effect))),
                strict=True,
            )
        )
        for cell, extreme in zip(cells[1:3], (max, min), strict=True):
            name, ratio = cell.split(" × ")
            assert ratios[name] == extreme(ratios.values())
            assert float(ratio.replace(",", "")) == pytest.approx(ratios[name], rel=0.01)


def test_the_plot_of_many_classes_stacks_each_rules_shares(letters):
    [bars] = letters.rules_.plot(max_rules=2).collections
    shown = letters.rules_.printed[:2]
    boxes = [path.get_extents() for path in bars.get_paths()]
    assert [box.width for box in boxes] == pytest.approx([*shown[0].then, *shown[1].then])
    assert [box.x1 for box in boxes[26:]] == pytest.approx(np.cumsum(shown[1].then))


def test_the_frame_has_every_rule(regressor, iris):
    rule = regressor.rules_[-1]
    expected = (rule.text, rule.then, rule.otherwise, rule.weight, rule.frequency, *rule.support)
    assert regressor.rules_.to_frame().row(19) == (*expected, rule.effect)
    assert iris[0].rules_.to_frame()["then_virginica"][0] == iris[0].rules_[0].then[2]


def test_explanations_sum_to_the_prediction(regressor, classifier, mixed, frame):
    def total(model):
        return model.intercept_ + np.sum(
            [*columns_of(model.explain(frame(mixed))).values()], axis=0
        )

    assert total(regressor) == pytest.approx(regressor.predict(mixed))
    assert total(classifier) == pytest.approx(special.logit(classifier.predict_proba(mixed)[:, 1]))
    assert regressor.explain(mixed).columns == [rule.text for rule in regressor.rules_]


def test_explanations_of_three_classes_keep_the_index(iris):
    model, data = iris
    pytest.importorskip("pandas")
    table = data.to_pandas().set_axis(range(300, 0, -2))
    added = model.explain(table)
    scores = np.column_stack([added[name].sum(axis=1) for name in model.classes_])
    assert special.softmax(scores + model.intercept_, axis=1) == pytest.approx(
        model.predict_proba(data)
    )
    assert added["setosa"].index.equals(table.index)


def test_importances_share_out_the_spread_of_the_contributions(regressor, mixed):
    expected = dict.fromkeys(regressor.feature_names_in_, 0.0)
    for rule, added in zip(regressor.rules_, regressor.explain(mixed), strict=True):
        names = {part.feature for part in rule.conditions}
        expected |= {name: expected[name] + added.std(ddof=0) / len(names) for name in names}
    shares = np.array([*expected.values()])
    assert regressor.feature_importances_ == pytest.approx(shares / shares.sum())


def test_evaluation_on_the_training_rows_repeats_the_rules(regressor, mixed, iris):
    table, rules = regressor.rules_.evaluate(mixed, "y"), regressor.rules_.to_frame()
    assert table.select("rule", "n_in", "n_out").equals(rules.select("rule", "n_in", "n_out"))
    assert table["rate_in"].to_numpy() == pytest.approx(rules["then"].to_numpy())
    model, data = iris
    table = model.rules_.evaluate(data, data.columns[-1])
    assert table["class"].to_list() == [*model.classes_] * 10
    assert table["rate_out"].to_numpy() == pytest.approx(
        np.ravel([it.otherwise for it in model.rules_])
    )


def test_intervals(regressor, classifier, mixed):
    rows = mixed.head(60)

    def inside(model):
        return rows.filter(holds(model.rules_[0], rows))

    found, y = regressor.rules_.evaluate(rows, "y").row(0, named=True), inside(regressor)["y"]
    # Student's, with Satterthwaite's degrees of freedom if a few rows carry the variance.
    squares = (y - y.mean()) ** 2
    freedom = min(2 / (((squares / squares.sum()) ** 2).sum() - 1 / len(y)), len(y) - 1)
    expected = list(stats.t.interval(0.95, freedom, y.mean(), stats.sem(y)))
    assert [found["rate_in_low"], found["rate_in_high"]] == pytest.approx(expected, rel=1e-5)

    found, y = (
        classifier.rules_.evaluate(rows, "high").row(0, named=True),
        inside(classifier)["high"],
    )
    expected = stats.binomtest(y.sum(), len(y)).proportion_ci(method="wilson")
    assert (found["rate_in_low"], found["rate_in_high"]) == pytest.approx(expected)
    events, sizes = (
        np.array([y.sum(), rows["high"].sum() - y.sum()]),
        np.array([len(y), 60 - len(y)]),
    )
    assert found["ratio"] == pytest.approx(np.divide(*events / sizes))
    reach = 1.959964 * np.sqrt(np.sum(1 / (events + 0.5) - 1 / (sizes + 0.5)))
    assert found["ratio_high"] == pytest.approx(
        np.divide(*(events + 0.5) / (sizes + 0.5)) * np.exp(reach)
    )


def test_evaluation_takes_any_rows(classifier, mixed):
    one_class = classifier.rules_.evaluate(mixed.filter("high"), "high")
    assert set(one_class["rate_in"].drop_nans()) == {1.0}
    gaps = mixed.with_columns(pl.when(pl.col("a") > 0).then("high"))
    expected = classifier.rules_.evaluate(mixed.filter(pl.col("a") > 0), "high")
    assert classifier.rules_.evaluate(gaps, "high").equals(expected)
    weighted = classifier.rules_.evaluate(mixed, "high", sample_weight=mixed["a"] > 0)
    assert_frame_equal(weighted, expected, check_exact=False)
    with pytest.raises(ValueError, match='"maybe", which is not a class'):
        classifier.rules_.evaluate(mixed, ["maybe"] * 400)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_markup_stays_text(n_classes):
    levels = [f"<i>$\\bad{at}$" for at in np.arange(90) % n_classes]
    data = pl.DataFrame({"<b>$x^$": levels, "<u>$y^$": levels})
    rules = ts.SirusClassifier().fit(data, "<u>$y^$").rules_
    assert "&lt;b&gt;" in rules._repr_html_()
    assert not any(tag in rules._repr_html_() for tag in ("<b>", "<i>", "<u>"))
    rules.plot().figure.savefig(io.BytesIO())


def test_the_plot_shows_each_weighted_rule(regressor, mixed):
    from matplotlib import pyplot

    ax = pyplot.subplot()
    assert regressor.rules_.plot(ax, max_rules=4) is ax
    shown = regressor.rules_.printed[:4]
    assert [it.get_text().replace("\n", " ") for it in ax.get_yticklabels()] == [
        it.text for it in shown
    ]
    assert ax.collections[-1].get_offsets()[:, 0].tolist() == [rule.then for rule in shown]
    empty = ts.SirusRegressor(p0=0.99).fit(mixed, "y").rules_.plot()
    assert empty.get_title("left") == "No rules for y"
