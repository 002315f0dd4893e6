"""A whole model on held-out rows, and what models of rates and survival predict."""

import datetime as dt
import io
import pickle
import re

import numpy as np
import polars as pl
import pytest
from rules_support import assert_exports_agree, holds, in_duckdb, in_sqlite
from scipy import special, stats
from sklearn import metrics
from support import load_data

import tabsight as ts

RATE, SURVIVAL = ts.Rate("claims", "years"), ts.Survival("days", "died")


def table(seed, n_rows=1500):
    rng = np.random.default_rng(seed)
    age, dose = rng.integers(20, 80, n_rows), rng.normal(size=n_rows)
    smoker = rng.random(n_rows) < 0.3
    score = 0.9 * (age >= 60) + 0.7 * smoker - 0.6 * (dose > 0.5)
    years, lifetime = rng.uniform(0.2, 3, n_rows), rng.exponential(900 / np.exp(score))
    followed = rng.uniform(100, 1500, n_rows)
    return pl.DataFrame(
        {
            "age": age,
            "dose": dose,
            "smoker": smoker,
            "ill": rng.random(n_rows) < special.expit(2 * score - 2),
            "cost": 10 * score + rng.normal(size=n_rows) * 5,
            "claims": rng.poisson(0.4 * years * np.exp(score)),
            "years": years,
            "days": np.ceil(np.minimum(lifetime, followed) / 10) * 10,
            "died": lifetime < followed,
        }
    )


OLD, NEW = table(0), table(1)


def fit(estimator, y, data=OLD):
    return estimator(exclude=data.columns[3:]).fit(data, y)


@pytest.fixture(scope="module")
def classifier():
    return fit(ts.RuleClassifier, "ill")


@pytest.fixture(scope="module")
def prognosis():
    return fit(ts.RuleRegressor, SURVIVAL)


def test_the_auc_bands_and_cutoffs_are_those_of_the_predictions(classifier):
    weights = np.random.default_rng(0).uniform(0.2, 3, NEW.height)
    found = classifier.validate(NEW, "ill", sample_weight=weights)
    risk, ill = classifier.predict_proba(NEW)[:, 1], NEW["ill"].to_numpy()
    assert found.auc == pytest.approx(metrics.roc_auc_score(ill, risk, sample_weight=weights))
    assert found.interval[0] < found.auc < found.interval[1]
    assert found.r2 is None

    def share(values, rows):
        return pytest.approx(np.average(values[rows], weights=weights[rows]))

    assert found.bands["n_rows"].sum() == NEW.height
    for band in found.bands.rows(named=True):
        rows = (band["lowest"] <= risk) & (risk <= band["highest"])
        assert band["n_rows"] == rows.sum()
        assert (band["predicted"], band["observed"]) == (share(risk, rows), share(ill, rows))
    assert found.cutoffs.height >= 5
    for cutoff in found.cutoffs.rows(named=True):
        flagged = risk >= cutoff["threshold"]
        assert cutoff["sensitivity"] == share(flagged, ill)
        assert cutoff["specificity"] == share(~flagged, ~ill)
        assert cutoff["precision"] == share(ill, flagged)
        assert cutoff["rate_unflagged"] == share(ill, ~flagged)


def test_copies_and_groups_do_not_narrow_the_intervals(classifier):
    def widths(*arguments, **options):
        rules = classifier.rules_.evaluate(*arguments, **options)
        whole = classifier.validate(*arguments, **options).interval
        return [np.ptp(whole), *(rules["ratio_high"] / rules["ratio_low"]).log()]

    repeated = pl.concat([NEW] * 4)
    assert widths(repeated, "ill") == pytest.approx(widths(NEW, "ill"), rel=0.1)
    jittered = repeated.with_columns(dose=pl.col("dose") + pl.int_range(pl.len()) * 1e-12)
    groups = np.arange(repeated.height) % NEW.height
    assert widths(jittered, "ill", groups=groups) == pytest.approx(widths(NEW, "ill"), rel=0.1)


def test_a_code_or_a_stray_label_does_not_sink_the_score(classifier):
    model = fit(ts.RuleRegressor, "cost")
    clean = metrics.r2_score(NEW["cost"][1:], model.predict(NEW[1:]))
    coded = NEW["cost"].clone().scatter(0, 99_999)
    found = model.validate(NEW, coded)
    assert found.r2 == pytest.approx(clean)
    assert "99999" in found.notes[0].replace(",", "")
    assert model.validate(NEW, coded, wild_values="keep").r2 < 0.01

    labels = OLD["ill"].cast(str)
    model = ts.RuleClassifier().fit(OLD[:, :3], labels)
    found = model.validate(NEW, NEW["ill"].cast(str).scatter([0, 1], ["?", None]))
    assert found.auc == pytest.approx(classifier.validate(NEW[2:], "ill").auc)
    assert [note.kind for note in found.notes] == ["rows_left_out", "rare_class"]


def test_three_classes_get_the_mean_auc():
    iris = load_data("iris")
    X, y = iris[:, :2], iris[:, -1]
    model = ts.SirusClassifier(n_trees=200).fit(X, y)
    found = model.validate(X, y)
    wanted = metrics.roc_auc_score(y, model.predict_proba(X), multi_class="ovr")
    assert (found.auc, found.observed) == pytest.approx((wanted, model.score(X, y)))
    assert found.cutoffs is None


def test_a_rate_is_scored_by_its_deviance():
    model = fit(ts.RuleRegressor, RATE)
    rates, (claims, years) = assert_exports_agree(model, NEW), NEW["claims", "years"].to_numpy().T
    wanted = metrics.d2_tweedie_score(claims / years, rates, sample_weight=years, power=1)
    found = model.validate(NEW, RATE)
    assert found.deviance_explained == model.score(NEW, RATE) == pytest.approx(wanted)
    assert found.observed == pytest.approx(claims.sum() / years.sum())
    assert found.predicted == pytest.approx(np.average(rates, weights=years))
    first, inside = model.rules_.evaluate(NEW, RATE).row(0, named=True), holds(model.rules_[0], NEW)
    assert first["rate_in"] == pytest.approx(claims[inside].sum() / years[inside].sum())
    assert first["ratio_low"] < first["rate_in"] / first["rate_out"] < first["ratio_high"]
    assert "rate ×" in str(model.rules_)


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
def test_concordance_and_kaplan_meier_curves(prognosis):
    found, hazards = prognosis.validate(NEW, SURVIVAL, time=400), prognosis.predict(NEW)
    days, died = NEW["days"].to_numpy(), NEW["died"].to_numpy()
    earlier = died[:, None] & ((days[:, None] < days) | ((days[:, None] == days) & ~died))
    right = (hazards[:, None] > hazards) + (hazards[:, None] == hazards) / 2
    assert found.concordance == pytest.approx(right[earlier].mean())

    risk = 1 - prognosis.predict_survival(NEW, 400)[:, 0]
    for band in found.bands.rows(named=True):
        rows = (band["lowest"] - 1e-12 <= risk) & (risk <= band["highest"] + 1e-12)
        curve = stats.ecdf(stats.CensoredData.right_censored(days[rows], ~died[rows])).sf
        assert band["predicted"] == pytest.approx(risk[rows].mean())
        assert band["observed"] == pytest.approx(1 - curve.evaluate(400))
        interval = curve.confidence_interval(method="log-log")
        wanted = [1 - it.evaluate(400) for it in (interval.high, interval.low)]
        assert [band["observed_low"], band["observed_high"]] == pytest.approx(wanted, abs=2e-3)
    own = prognosis.validate(OLD, SURVIVAL, time=400).bands
    assert own["observed"].to_numpy() == pytest.approx(own["predicted"].to_numpy(), abs=0.02)


def test_survival_is_the_same_in_every_form(prognosis):
    assert_exports_agree(prognosis, NEW)
    with pytest.warns(ts.TableWarning, match="beyond the last event"):
        shares = prognosis.predict_survival(NEW, [0, 365, 1e9])
    assert (shares[:, 0] == 1).all()
    assert (np.diff(shares) < 0).all()
    for found in (
        NEW.select(prognosis.to_polars(time=365)).to_numpy(),
        in_sqlite(NEW, [prognosis.to_sql("sqlite", time=365)]),
        in_duckdb(NEW, [prognosis.to_sql("postgresql", time=365)]),
        prognosis.predict_survival(NEW.lazy(), 365).collect().to_numpy(),
        pickle.loads(pickle.dumps(prognosis)).predict_survival(NEW, 365),
    ):
        assert found == pytest.approx(shares[:, [1]])


def test_the_printed_model_gives_a_prognosis(prognosis):
    printed = " ".join(str(prognosis.rules_).split())
    time, share = map(float, re.search(r"at days = (\S+) is (\S+) to the power", printed).groups())
    start = re.search(r"Multiply a relative hazard of (\S+) by each rule that holds", printed)[1]
    hazards = np.full(NEW.height, float(start))
    for rule in prognosis.rules_:
        hazards[holds(rule, NEW)] *= float(printed.split(f" {rule.text} ")[1].split()[0])
    assert share**hazards == pytest.approx(prognosis.predict_survival(NEW, time)[:, 0], abs=0.01)


def test_durations_stay_durations(prognosis):
    def lasting(data):
        return data.with_columns(days=pl.duration(days="days"))

    model = fit(ts.RuleRegressor, SURVIVAL, lasting(OLD))
    found = model.predict_survival(NEW, dt.timedelta(365))
    assert found == pytest.approx(prognosis.predict_survival(NEW, 365))
    assert "by 365 days" in str(model.validate(lasting(NEW), SURVIVAL, time=dt.timedelta(365)))
    with pytest.raises(TypeError, match="a timedelta"):
        model.predict_survival(NEW, 365)
    with pytest.raises(ValueError, match="must hold durations"):
        model.validate(NEW, SURVIVAL)


def test_what_does_not_suit_the_model_is_refused(classifier, prognosis):
    for call, cause in [
        (lambda: prognosis.validate(NEW, "days"), "ts.Survival"),
        (lambda: prognosis.predict_survival(NEW, -1), "at least 0"),
        (lambda: prognosis.predict_survival(NEW, []), "one or more times"),
        (lambda: classifier.validate(NEW, "ill", time=3), "ts.Survival"),
        (lambda: classifier.validate(NEW.filter("ill"), "ill"), "the same in all"),
        (lambda: classifier.validate(NEW, "ill", n_bands=101), "1 to 100"),
    ]:
        with pytest.raises(ValueError, match=cause):
            call()


@pytest.mark.parametrize(
    ("estimator", "y", "panels"),
    [
        ("RuleClassifier", "<b>$x^$", ["Cut-offs (ROC curve)", "Calibration"]),
        ("RuleRegressor", ts.Rate("claims", "years"), ["Calibration"]),
        (
            "RuleRegressor",
            ts.Survival("days", "<b>$x^$"),
            ["Kaplan–Meier curves by risk band", "Calibration"],
        ),
    ],
)
def test_a_validation_prints_and_plots(estimator, y, panels):
    old, new = (it.rename({"died": "<b>$x^$"}) for it in (OLD, NEW))
    model = fit(getattr(ts, estimator), y, old)
    found = model.validate(new, y)
    assert f"{found.score:.3f}" in str(found).splitlines()[0]
    assert "<b>" not in found._repr_html_() + model.rules_._repr_html_()
    figure = found.plot()
    figure.savefig(io.BytesIO(), dpi=20)
    assert [ax.get_title("left") for ax in figure.axes] == panels
    drawn = np.asarray(figure.axes[-1].collections[-1].get_offsets())
    assert drawn[:, 1] / drawn[:, 0] == pytest.approx(
        (found.bands["observed"] / found.bands["predicted"]).to_numpy()
    )


@pytest.mark.parametrize("as_scorecard", [False, True])
def test_a_printed_threshold_flags_the_rows_that_its_line_counts(as_scorecard):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 6))
    y = X.sum(axis=1) + rng.normal(0, 2, 3000) > 2
    model = ts.RuleClassifier().fit(X, y)
    model = model.scorecard() if as_scorecard else model
    risks = model.predict_proba(X)[:, 1]
    header, *lines = map(str.split, str(model.validate(X, y)).split("\n\n")[1].splitlines()[1:])
    assert len(lines) >= 7
    for line in lines:
        flagged = float(line[header.index("flagged")])
        assert np.mean(risks >= float(line[0])) == pytest.approx(flagged, abs=6e-4)


def test_a_curve_that_ends_with_one_event_is_not_sure_of_everyone():
    rng = np.random.default_rng(0)
    age = rng.normal(size=600)
    onset = rng.exponential(20 * np.exp(-age))
    times, events = np.minimum(onset, 5), onset < 5
    times[0], events[0] = 9, True
    model = ts.RuleRegressor().fit({"age": age}, ts.Survival(times, events))
    found = model.validate({"age": age}, ts.Survival(times, events), time=9, n_bands=1)
    assert found.observed == 1
    assert found.bands["observed_low"][0] < events.mean()
    with pytest.warns(ts.TableWarning, match="time 30 is well beyond the last event"):
        model.predict_survival({"age": age}, [2, 30])


def test_reasons_keep_the_index_of_a_pandas_frame():
    X = pytest.importorskip("pandas").DataFrame({"debt": np.arange(200)}, index=np.arange(200) * 7)
    reasons = ts.RuleClassifier().fit(X, X["debt"] >= 150).reasons(X)
    assert list(reasons.index) == list(X.index[150:]) == list(7 * reasons["row"])
