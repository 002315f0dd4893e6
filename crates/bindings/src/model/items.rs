//! What a rule model hands to Python, as dictionaries.

use numpy::PyArray1;
use pyo3::prelude::*;
use tabsight_base::Level;
use tabsight_rules::{
    Band, Condition, Cutoff, Feature, Interval, Layout, Model, Reasons, Rule, RuleEvaluation, Test,
    Validation,
};

use crate::note::{PyNote, notes_out};
use crate::table::PyLevel;

pub fn levels_out(levels: &[Level]) -> Vec<PyLevel> {
    levels.iter().cloned().map(PyLevel).collect()
}

#[derive(IntoPyObject)]
pub struct FeatureOut<'m> {
    name: &'m str,
    kind: &'static str,
    cuts: &'m [f64],
    levels: Vec<PyLevel>,
    spelling: &'static str,
    is_dated_text: bool,
}

impl<'m> FeatureOut<'m> {
    pub fn new(feature: &'m Feature) -> Self {
        Self {
            name: &feature.name,
            kind: feature.kind.into(),
            cuts: &feature.cuts,
            levels: levels_out(&feature.levels),
            spelling: feature.spelling.into(),
            is_dated_text: feature.is_dated_text,
        }
    }
}

#[derive(IntoPyObject)]
struct ConditionOut {
    feature: String,
    kind: &'static str,
    op: &'static str,
    threshold: Option<f64>,
    /// The list, or the one level at which an order is cut.
    levels: Vec<PyLevel>,
    missing: bool,
    quantile: Option<usize>,
    text: String,
}

impl ConditionOut {
    fn new(model: &Model, condition: &Condition) -> Self {
        let (threshold, levels) = match &condition.test {
            Test::Below(threshold) | Test::AtLeast(threshold) => (Some(*threshold), &[][..]),
            Test::LevelBelow(cut) | Test::LevelAtLeast(cut) => {
                (None, std::slice::from_ref(cut.level()))
            }
            test => (None, test.levels()),
        };
        let feature = model.features().iter().find(|it| it.name == condition.feature);
        let quantile = feature.and_then(|feature| {
            *feature.ranks.get(feature.cuts.iter().position(|&cut| Some(cut) == threshold)?)?
        });
        Self {
            feature: condition.feature.clone(),
            kind: condition.kind.into(),
            op: condition.test.op(),
            threshold,
            levels: levels_out(levels),
            missing: condition.passes(feature.and_then(|it| it.blank.as_ref())),
            quantile,
            text: model.describe(std::slice::from_ref(condition)),
        }
    }
}

#[derive(IntoPyObject)]
pub struct RuleOut {
    conditions: Vec<ConditionOut>,
    effect: Vec<f64>,
    then: Vec<f64>,
    otherwise: Vec<f64>,
    support: (usize, usize),
    points: Option<i32>,
    frequency: Option<f64>,
    weight: f64,
    text: String,
}

impl RuleOut {
    pub fn new(model: &Model, rule: &Rule, conditions: &[Condition]) -> Self {
        Self {
            conditions: conditions.iter().map(|it| ConditionOut::new(model, it)).collect(),
            effect: rule.effect.clone(),
            then: rule.then.clone(),
            otherwise: rule.otherwise.clone(),
            support: rule.support,
            points: rule.points,
            frequency: model.sirus().map(|_| rule.frequency),
            weight: rule.weight,
            text: model.describe(&rule.conditions),
        }
    }
}

#[derive(IntoPyObject)]
pub struct LayoutOut {
    text: String,
    heading: String,
    header: Vec<String>,
    rows: Vec<Vec<String>>,
    footer: Vec<String>,
    totals: Vec<[String; 2]>,
}

impl LayoutOut {
    pub fn new(layout: Layout, max_rules: Option<usize>) -> Self {
        let text = layout.text(max_rules);
        let Layout { heading, header, rows, footer, totals, .. } = layout;
        Self { text, heading, header, rows, footer, totals }
    }
}

#[derive(IntoPyObject)]
pub struct ReasonsOut<'py> {
    texts: Vec<String>,
    rows: Bound<'py, PyArray1<i64>>,
    rules: Bound<'py, PyArray1<i64>>,
    outputs: Bound<'py, PyArray1<i64>>,
    effects: Bound<'py, PyArray1<f64>>,
}

impl<'py> ReasonsOut<'py> {
    pub fn new(py: Python<'py>, Reasons { texts, found, .. }: Reasons) -> Self {
        Self {
            texts,
            rows: PyArray1::from_iter(py, found.iter().map(|it| it.row as i64)),
            rules: PyArray1::from_iter(py, found.iter().map(|it| it.rule as i64)),
            outputs: PyArray1::from_iter(py, found.iter().map(|it| it.output as i64)),
            effects: PyArray1::from_iter(py, found.iter().map(|it| it.effect)),
        }
    }
}

#[derive(IntoPyObject)]
struct IntervalOut {
    value: f64,
    low: f64,
    high: f64,
}

impl From<Interval> for IntervalOut {
    fn from(Interval { value, low, high, .. }: Interval) -> Self {
        Self { value, low, high }
    }
}

#[derive(IntoPyObject)]
pub struct EvaluationOut {
    rule: usize,
    output: usize,
    n_in: usize,
    n_out: usize,
    rate_in: IntervalOut,
    rate_out: IntervalOut,
    ratio: IntervalOut,
}

impl EvaluationOut {
    pub fn new(found: &RuleEvaluation) -> Self {
        Self {
            rule: found.rule,
            output: found.output,
            n_in: found.support.0,
            n_out: found.support.1,
            rate_in: found.inside.into(),
            rate_out: found.outside.into(),
            ratio: found.ratio.into(),
        }
    }
}

#[derive(IntoPyObject)]
struct BandOut {
    lowest: f64,
    highest: f64,
    points: Option<(i32, i32)>,
    n_rows: usize,
    predicted: f64,
    observed: IntervalOut,
    times: Vec<f64>,
    survival: Vec<f64>,
}

impl BandOut {
    fn new(Band { lowest, highest, points, n_rows, predicted, observed, curve, .. }: Band) -> Self {
        let (times, survival) = curve.map(|it| (it.times, it.survival)).unwrap_or_default();
        Self {
            lowest,
            highest,
            points,
            n_rows,
            predicted,
            observed: observed.into(),
            times,
            survival,
        }
    }
}

#[derive(IntoPyObject)]
struct CutoffOut {
    threshold: f64,
    points: Option<i32>,
    flagged: f64,
    sensitivity: f64,
    specificity: f64,
    precision: f64,
    rate_unflagged: f64,
}

impl CutoffOut {
    fn new(cutoff: Cutoff) -> Self {
        let Cutoff {
            threshold,
            points,
            flagged,
            sensitivity,
            specificity,
            precision,
            rate_unflagged,
            ..
        } = cutoff;
        Self { threshold, points, flagged, sensitivity, specificity, precision, rate_unflagged }
    }
}

#[derive(IntoPyObject)]
pub struct ValidationOut {
    metric: &'static str,
    score: IntervalOut,
    overall: BandOut,
    bands: Vec<BandOut>,
    cutoffs: Vec<CutoffOut>,
    time: Option<f64>,
    notes: Vec<PyNote>,
}

impl ValidationOut {
    pub fn new(found: Validation) -> Self {
        Self {
            metric: found.metric.into(),
            score: found.score.into(),
            overall: BandOut::new(found.overall),
            bands: found.bands.into_iter().map(BandOut::new).collect(),
            cutoffs: found.cutoffs.into_iter().map(CutoffOut::new).collect(),
            time: found.time,
            notes: notes_out(&found.notes),
        }
    }
}
