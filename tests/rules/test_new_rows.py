"""Blanks, unseen levels, other spellings and dates score alike in Python, Polars and SQL."""

import datetime as dt

import numpy as np
import polars as pl
import pytest
from rules_support import assert_exports_agree

import tabsight as ts

ESTIMATORS = {"sirus": lambda **options: ts.SirusRegressor(n_trees=300, **options)}
ESTIMATORS["additive"] = lambda **options: ts.RuleRegressor(**options)


@pytest.fixture(params=ESTIMATORS)
def estimator(request):
    return ESTIMATORS[request.param]


@pytest.mark.parametrize("n_blanks", [0, 4])
def test_a_blank_scores_as_the_median(estimator, n_blanks):
    rng = np.random.default_rng(n_blanks)
    income, debt, age = rng.integers(0, 100, (3, 1500)).astype(float)
    y = np.where(income < 40, 3.0 * (debt > 50), 2.0 * (age < 30)) + rng.normal(size=1500)
    income[:n_blanks], y[:n_blanks] = np.nan, -2
    data = pl.DataFrame({"income": income, "debt": debt, "age": age})
    model = estimator().fit(data, y)
    median = data["income"].drop_nans().quantile(0.5, "lower")
    typical = model.predict(data.with_columns(income=median))
    for blank in (None, np.nan):
        rows = data.with_columns(income=pl.lit(blank, pl.Float64))
        assert np.array_equal(model.predict(rows), typical)
    assert_exports_agree(model, data[:50].with_columns(income=pl.lit(None, pl.Float64)))
    assert f"income = {median:.0f}" in str(model.rules_)
    assert "missing" not in str(model.rules_)
    counted = model.rules_.evaluate(data, y)["n_in"].to_list()
    assert counted == [rule.support[0] for rule in model.rules_]


def test_blanks_that_tell_something_keep_their_own_score(estimator):
    x = np.where(np.arange(400) % 5 == 0, np.nan, np.arange(400) % 7)
    model = estimator().fit(pl.DataFrame({"x": x}), 5.0 * np.isnan(x))
    found = assert_exports_agree(model, pl.DataFrame({"x": [None, np.nan, 3.0]}))
    assert found == pytest.approx([5, 5, 0], abs=0.05)
    assert 'A blank in x meets only the conditions that say "missing"' in str(model.rules_)


def test_levels_are_matched_as_people_type_them(estimator):
    plans = ["basic", "Café", "gold", "basic", "basic"] * 80
    y = [{"basic": 1.0, "Café": 5.0, "gold": -3.0}[plan] for plan in plans]
    model = estimator().fit(pl.DataFrame({"plan": plans}), y)
    typed = ["GOLD", " gold ", "café", "Cafe\u0301", "CAFÉ", "trial", None]
    found = assert_exports_agree(model, pl.DataFrame({"plan": typed}))
    assert found == pytest.approx([-3, -3, 5, 5, 5, 1, 1], abs=0.1)
    assert "A blank or an unseen level counts as typical: plan = basic." in str(model.rules_)


def test_levels_that_differ_only_in_case_stay_apart(estimator):
    data = pl.DataFrame({"unit": ["mW", "MW", "MW"] * 100})
    with pytest.warns(ts.TableWarning, match="kept apart"):
        model = estimator().fit(data, [0.0, 9.0, 9.0] * 100)
    found = assert_exports_agree(model, pl.DataFrame({"unit": ["mW", "MW", "mw"]}))
    assert found == pytest.approx([0, 9, 9], abs=0.1)


def test_a_new_level_of_a_long_tail_scores_as_the_rare_ones(estimator):
    shops = ["chain"] * 400 + ["mall"] * 300 + [f"corner {at}" for at in range(100)]
    y = np.repeat([0.0, 2.0, 7.0], [400, 300, 100]) + np.random.default_rng(0).normal(size=800)
    model = estimator().fit(pl.DataFrame({"shop": shops}), y)
    found = assert_exports_agree(model, pl.DataFrame({"shop": ["corner 3", "new", "chain", None]}))
    assert found == pytest.approx([7, 7, 0, 0], abs=0.4)
    assert "corner" not in model.to_json()
    assert "An unseen level of shop counts as the rare ones do." in str(model.rules_)


def test_ordered_levels_read_as_a_threshold(estimator):
    grades = ["low", "fair", "good", "high", "top"]
    ranks = np.array([0, 1, 1, 1, 2, 3, 4] * 60)
    data = pl.DataFrame({"grade": pl.Series(np.take(grades, ranks), dtype=pl.Enum(grades))})
    model = estimator(n_rules=1).fit(data, 4.0 * (ranks >= 3))
    [rule] = model.rules_.printed
    assert (rule.text, rule.conditions[0].value) == ("grade >= high", "high")
    found = assert_exports_agree(model, pl.DataFrame({"grade": [*grades, "unheard of", None]}))
    assert found == pytest.approx([0, 0, 0, 4, 4, 0, 0], abs=0.1)
    assert (
        estimator(n_rules=1).fit(data, 4.0 * (ranks == 4)).rules_.printed[0].text == "grade is top"
    )


def test_a_cut_just_above_zero_is_a_plain_number(estimator):
    data = pl.DataFrame(
        {"visits": [0.0, 0.0, 0.0, 1.0, 2.0, 30.0] * 90 + list(range(3, 30))}, strict=False
    )
    model = estimator(n_rules=1).fit(data, 2.0 * (data["visits"] > 0).to_numpy())
    assert model.rules_.printed[0].text in ("visits < 1", "visits >= 1")


def test_flags_and_lists_read_aloud(estimator):
    row = np.arange(600)
    plans = np.take(["basic", "basic", "basic", "gold", "trial"], row % 5)
    data = pl.DataFrame({"member": row % 3 > 0, "frontal": np.minimum(row % 4, 1), "plan": plans})
    for y, text in [
        (~data["member"], "not member"),
        (data["frontal"] == 0, "not frontal"),
        (data["plan"] != "basic", "plan is not basic"),
        (data["plan"] == "gold", "plan is gold"),
    ]:
        assert estimator(n_rules=1).fit(data, y.cast(float)).rules_.printed[0].text == text


def test_a_long_list_of_levels_is_wrapped_between_them(estimator):
    towns = [f"Upper Town {at}" for at in range(30)] * 20
    y = [float(at % 30 < 14) for at in range(600)]
    printed = str(estimator(n_rules=1).fit(pl.DataFrame({"town": towns}), y).rules_)
    assert max(map(len, printed.splitlines())) <= 100
    assert all(f"{town}," in printed or f"{town}}}" in printed for town in towns[:14])


TIMES = {
    "date": pl.Series([dt.date(2024, 1, day) for day in (1, 2, 3, 4)]),
    "datetime": pl.Series([dt.datetime(2024, 1, 1, hour) for hour in (0, 6, 12, 18)]),
    "zoned": pl.Series([dt.datetime(2024, 1, 1, hour) for hour in (0, 6, 12, 18)])
    .dt.replace_time_zone("Europe/Paris")
    .dt.cast_time_unit("ns"),
    "time": pl.Series([dt.time(hour, 30) for hour in (0, 6, 12, 18)]),
    "duration": pl.Series([dt.timedelta(seconds=it) for it in (-90, 0.25, 60, 86_400)]),
}


@pytest.mark.parametrize("kind", TIMES)
def test_times_named_as_categorical_predict_alike_everywhere(kind, frame):
    codes = np.array([0, 0, 1, 2] * 50)
    data = pl.DataFrame({"batch": TIMES[kind].gather(codes)})
    model = ts.SirusRegressor(categorical=["batch"], n_trees=100)
    model.fit(frame(data), np.take([1.0, 6.0, -2.0], codes))
    rows = pl.DataFrame({"batch": TIMES[kind].extend_constant(None, 1)})
    assert assert_exports_agree(model, rows) == pytest.approx([1, 6, -2, 1, 1], abs=0.05)


@pytest.mark.parametrize("pattern", ["%Y-%m-%d", "%Y-%m", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%MZ"])
def test_dates_held_as_text_are_parsed_by_the_exports(estimator, pattern):
    moments = pl.Series(
        [dt.datetime(2020, 1, 1) + dt.timedelta(hours=61 * at) for at in range(400)]
    )
    data = pl.DataFrame({"sold": moments.dt.strftime(pattern).scatter([5], None)})
    y = 3.0 * (moments >= dt.datetime(2021, 6, 1)).to_numpy()
    found = assert_exports_agree(estimator().fit(data, y), data)
    assert np.corrcoef(found, y)[0, 1] > 0.9


def test_an_open_ended_date_is_written_as_sql(estimator):
    ends = [dt.date(2023, 1, 1) + dt.timedelta(at) for at in range(200)] + [dt.date.max] * 100
    data = pl.DataFrame({"valid_to": ends})
    y = np.repeat([0.0, 1.0], [200, 100])
    found = assert_exports_agree(estimator().fit(data, y), data)
    assert found[-1] > 0.9


def test_nan_among_codes_is_missing_in_sql(estimator):
    data = pl.DataFrame({"code": [1.0, 2.0, 3.0, np.nan] * 100})
    model = estimator(categorical=["code"]).fit(data, [0.0, 0.0, 2.0, 1.0] * 100)
    known, nan, null = assert_exports_agree(model, pl.DataFrame({"code": [1.0, np.nan, None]}))
    assert nan == null > known + 0.9


def test_three_plain_steps_are_all_found(estimator):
    steps = np.repeat([0, 1, 2], [400, 300, 100])
    y = np.take([0.0, 2.0, 7.0], steps) + np.random.default_rng(0).normal(size=800)
    model = estimator().fit(steps[:, np.newaxis], y)
    assert model.predict(np.array([[0], [1], [2]])) == pytest.approx([0, 2, 7], abs=0.3)
