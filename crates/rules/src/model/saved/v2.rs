//! Format version 2: every kind of model. Once released, these types must never change.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use tabsight_base::{NoteKind, Temporal};

use super::check::SavedCondition;
use super::v1::{self, Aggregation, Kind, frozen_enum};
use super::{FORMAT, each_rule};
use crate::{self as live, BaselineHazard, Model, OrderedCut, Predicted, Test};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Saved {
    format: String,
    version: u64,
    target: Target,
    intercept: Vec<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unit: Option<f64>,
    rules: Vec<Rule>,
    features: Vec<Feature>,
    mean: Vec<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    sirus: Option<Sirus>,
    notes: Vec<Note>,
    metadata: Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "task", rename_all = "snake_case", deny_unknown_fields)]
enum Target {
    Regression { name: String },
    Classification { name: String, classes: Vec<Level>, positive: usize },
    Rate { name: String, exposure: Option<Clock> },
    Survival { name: String, time: Clock, times: Vec<f64>, cumulative_hazard: Vec<f64> },
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Clock {
    name: String,
    is_duration: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Level {
    Plain(v1::Level),
    Temporal { kind: Kind, micros: i64 },
}

frozen_enum!(Spelling: Verbatim, Tidy, Caseless);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Feature {
    name: String,
    kind: Kind,
    cuts: Vec<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    ranks: Vec<Option<usize>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    levels: Vec<Level>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    blank: Option<Level>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unseen: Option<Level>,
    spelling: Spelling,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_flag: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_dated_text: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    conditions: Vec<Condition>,
    effect: Vec<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    points: Option<i32>,
    then: Vec<f64>,
    otherwise: Vec<f64>,
    support: (usize, usize),
    #[serde(default, skip_serializing_if = "Option::is_none")]
    weight: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    frequency: Option<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Condition {
    feature: String,
    op: String,
    value: Value,
    missing: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    order: Vec<Level>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Sirus {
    aggregation: Aggregation,
    intercept: Vec<f64>,
    penalty: Option<f64>,
    n_trees: usize,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Note {
    /// Text, since the kinds of notes grow without a new version.
    kind: String,
    columns: Vec<String>,
    text: String,
}

impl Saved {
    pub fn new(model: &Model) -> Self {
        let name = model.target.clone();
        let clock = |it: &live::Clock| Clock { name: it.name.clone(), is_duration: it.is_duration };
        let target = match &model.predicted {
            Predicted::Values => Target::Regression { name },
            Predicted::Classes { classes, positive } => {
                Target::Classification { name, classes: saved_levels(classes), positive: *positive }
            }
            Predicted::Rate { exposure } => {
                Target::Rate { name, exposure: exposure.as_ref().map(clock) }
            }
            Predicted::Survival { time, baseline } => Target::Survival {
                name,
                time: clock(time),
                times: baseline.times().to_vec(),
                cumulative_hazard: baseline.values().to_vec(),
            },
        };
        let sirus =
            model.sirus.clone().map(|live::Sirus { aggregation, intercept, penalty, n_trees }| {
                Sirus { aggregation: aggregation.into(), intercept, penalty, n_trees }
            });
        let note = |note: &live::Note| Note {
            kind: <&str>::from(note.kind()).to_owned(),
            columns: note.columns().to_vec(),
            text: note.to_string(),
        };
        Self {
            format: FORMAT.to_owned(),
            version: 2,
            target,
            intercept: model.intercept.clone(),
            unit: model.unit,
            rules: model.rules.iter().map(|rule| Rule::new(rule, sirus.is_some())).collect(),
            features: model.features.iter().map(Feature::new).collect(),
            mean: model.mean.clone(),
            sirus,
            notes: model.notes.iter().map(note).collect(),
            metadata: model.metadata.clone(),
        }
    }

    pub fn into_model(self) -> Result<Model, String> {
        let clock = |Clock { name, is_duration }| live::Clock { name, is_duration };
        let (target, predicted) = match self.target {
            Target::Regression { name } => (name, Predicted::Values),
            Target::Classification { name, classes, positive } => {
                (name, Predicted::Classes { classes: live_levels(classes), positive })
            }
            Target::Rate { name, exposure } => {
                (name, Predicted::Rate { exposure: exposure.map(clock) })
            }
            Target::Survival { name, time, times, cumulative_hazard: values } => {
                let baseline = BaselineHazard { times, values };
                (name, Predicted::Survival { time: clock(time), baseline })
            }
        };
        let features: Vec<live::Feature> =
            self.features.into_iter().map(Feature::into_live).collect();
        let sirus = self.sirus.map(|saved| live::Sirus {
            aggregation: saved.aggregation.into(),
            intercept: saved.intercept,
            penalty: saved.penalty,
            n_trees: saved.n_trees,
        });
        let note = |Note { kind, columns, text }| {
            live::Note::new(kind.parse().unwrap_or(NoteKind::Method), text).about(&columns)
        };
        Ok(Model {
            target,
            predicted,
            rules: each_rule(self.rules, |rule| rule.into_live(&features, sirus.is_some()))?,
            features,
            intercept: self.intercept,
            mean: self.mean,
            unit: self.unit,
            sirus,
            notes: self.notes.into_iter().map(note).collect(),
            metadata: self.metadata,
        })
    }
}

impl Level {
    fn new(level: &live::Level) -> Self {
        Self::Plain(match *level {
            live::Level::Boolean(value) => v1::Level::Boolean(value),
            live::Level::Integer(value) => v1::Level::Integer(value),
            live::Level::Float(value) => v1::Level::Float(value),
            live::Level::Temporal(Temporal { kind, micros }) => {
                return Self::Temporal { kind: kind.into(), micros };
            }
            _ => v1::Level::Text(level.to_string()),
        })
    }

    fn into_live(self) -> live::Level {
        match self {
            Self::Plain(level) => level.into(),
            Self::Temporal { kind, micros } => Temporal { kind: kind.into(), micros }.into(),
        }
    }
}

fn saved_levels(levels: &[live::Level]) -> Vec<Level> {
    levels.iter().map(Level::new).collect()
}

fn live_levels(levels: Vec<Level>) -> Vec<live::Level> {
    levels.into_iter().map(Level::into_live).collect()
}

impl Feature {
    fn new(feature: &live::Feature) -> Self {
        Self {
            name: feature.name.clone(),
            kind: feature.kind.into(),
            cuts: feature.cuts.clone(),
            ranks: feature.ranks.clone(),
            levels: saved_levels(&feature.levels),
            blank: feature.blank.as_ref().map(Level::new),
            unseen: feature.unseen.as_ref().map(Level::new),
            spelling: feature.spelling.into(),
            is_flag: feature.is_flag,
            is_dated_text: feature.is_dated_text,
        }
    }

    fn into_live(self) -> live::Feature {
        live::Feature {
            name: self.name,
            kind: self.kind.into(),
            cuts: self.cuts,
            ranks: self.ranks,
            levels: live_levels(self.levels),
            blank: self.blank.map(Level::into_live),
            unseen: self.unseen.map(Level::into_live),
            spelling: self.spelling.into(),
            is_flag: self.is_flag,
            is_dated_text: self.is_dated_text,
        }
    }
}

impl Rule {
    fn new(rule: &live::Rule, is_sirus: bool) -> Self {
        Self {
            conditions: rule.conditions.iter().map(Condition::new).collect(),
            effect: rule.effect.clone(),
            points: rule.points,
            then: rule.then.clone(),
            otherwise: rule.otherwise.clone(),
            support: rule.support,
            weight: is_sirus.then_some(rule.weight),
            frequency: is_sirus.then_some(rule.frequency),
        }
    }

    fn into_live(self, features: &[live::Feature], is_sirus: bool) -> Result<live::Rule, String> {
        let conditions = self.conditions.into_iter().map(|it| it.into_live(features));
        let conditions = conditions.collect::<Result<_, _>>()?;
        let mut rule =
            live::Rule::new(conditions, self.effect, self.then, self.otherwise, self.support);
        rule.points = self.points;
        match (self.weight, self.frequency) {
            (Some(weight), Some(frequency)) if is_sirus => {
                Ok(live::Rule { weight, frequency, ..rule })
            }
            (None, None) if !is_sirus => Ok(rule),
            _ => Err("\"weight\" and \"frequency\" go with \"sirus\", and only with it".to_owned()),
        }
    }
}

impl Condition {
    fn new(condition: &live::Condition) -> Self {
        let (value, order) = match &condition.test {
            Test::Below(threshold) | Test::AtLeast(threshold) => (json!(threshold), &[][..]),
            Test::In(levels) | Test::NotIn(levels) => (json!(saved_levels(levels)), &[][..]),
            Test::LevelBelow(cut) | Test::LevelAtLeast(cut) => {
                (json!(Level::new(cut.level())), cut.order())
            }
            Test::IsMissing | Test::IsNotMissing => (Value::Null, &[][..]),
        };
        let (feature, op) = (condition.feature.clone(), condition.test.op().to_owned());
        Self { feature, op, value, missing: condition.missing, order: saved_levels(order) }
    }

    fn into_live(self, features: &[live::Feature]) -> Result<live::Condition, String> {
        let Self { feature, op, value, missing, order } = self;
        let list = || Vec::<Level>::deserialize(&value).ok().map(live_levels);
        let cut = || {
            let (level, order) = (Level::deserialize(&value).ok()?.into_live(), live_levels(order));
            let at = order.iter().position(|other| *other == level).filter(|&at| at > 0)?;
            Some(OrderedCut::new(order, at))
        };
        let on_levels = match &op[..] {
            "in" => list().map(Test::In),
            "not in" => list().map(Test::NotIn),
            "<" => cut().map(Test::LevelBelow),
            ">=" => cut().map(Test::LevelAtLeast),
            _ => None,
        };
        SavedCondition { feature: &feature, op: &op, value: &value, missing }
            .check(features, on_levels)
    }
}
