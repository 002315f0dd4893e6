//! Format version 1, of release 0.1.0: SIRUS only. These types must never change.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tabsight_base::{Note, NoteKind};

use super::check::{SavedCondition, ensure};
use super::each_rule;
use crate::{self as live, Model, Predicted, Sirus, Spelling, Test};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Saved {
    #[serde(rename = "format")]
    _format: String,
    #[serde(rename = "version")]
    _version: u64,
    task: Task,
    target: String,
    classes: Vec<Level>,
    aggregation: Aggregation,
    intercept: Vec<f64>,
    rules: Vec<Rule>,
    features: Vec<Feature>,
    mean: Vec<f64>,
    penalty: Option<f64>,
    n_trees: usize,
    notes: Vec<String>,
    metadata: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Task {
    Classification,
    Regression,
}

/// An enum of the format, with conversions to and from the live one that has the same variants.
macro_rules! frozen_enum {
    ($name:ident: $($variant:ident),+) => {
        #[derive(Serialize, Deserialize)]
        #[serde(rename_all = "snake_case")]
        pub(super) enum $name { $($variant),+ }

        impl From<$name> for crate::$name {
            fn from(saved: $name) -> Self {
                match saved { $($name::$variant => Self::$variant),+ }
            }
        }

        impl From<crate::$name> for $name {
            fn from(live: crate::$name) -> Self {
                #[allow(unreachable_patterns)]
                match live {
                    $(crate::$name::$variant => Self::$variant,)+
                    other => unreachable!("{other:?} needs a new version of the format"),
                }
            }
        }
    };
}
pub(super) use frozen_enum;

frozen_enum!(Aggregation: Weighted, Average);
frozen_enum!(Kind: Number, Float32, Integer, Date, Datetime, DatetimeUtc, Time, Duration, Categorical);

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(super) enum Level {
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Text(String),
}

impl From<Level> for live::Level {
    fn from(saved: Level) -> Self {
        match saved {
            Level::Boolean(value) => Self::Boolean(value),
            Level::Integer(value) => Self::Integer(value),
            Level::Float(value) => Self::Float(value),
            Level::Text(value) => Self::Text(value),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Feature {
    name: String,
    kind: Kind,
    cuts: Vec<f64>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    conditions: Vec<Condition>,
    then: Vec<f64>,
    otherwise: Vec<f64>,
    weight: f64,
    frequency: f64,
    support: (usize, usize),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Condition {
    feature: String,
    op: String,
    value: Value,
    missing: bool,
}

impl Saved {
    pub fn into_model(self) -> Result<Model, String> {
        let classes: Vec<live::Level> = self.classes.into_iter().map(Into::into).collect();
        let predicted = match self.task {
            Task::Classification => Predicted::Classes { classes, positive: 1 },
            Task::Regression => {
                ensure(classes.is_empty(), || "its task does not fit its classes".into())?;
                Predicted::Values
            }
        };
        // It has no typical values, and its levels are spelt as they were read.
        let feature = |Feature { name, kind, cuts }| live::Feature {
            cuts,
            spelling: Spelling::Verbatim,
            ..live::Feature::named(name, kind.into())
        };
        let mut features: Vec<live::Feature> = self.features.into_iter().map(feature).collect();
        let rules = each_rule(self.rules, |rule| rule.into_live(&features))?;
        for feature in &mut features {
            let conditions = rules.iter().flat_map(|rule| &rule.conditions);
            let own = conditions.filter(|condition| condition.feature == feature.name);
            feature.levels = own.flat_map(|it| it.test.levels()).cloned().collect();
            feature.levels.sort();
            feature.levels.dedup();
        }
        let Self { aggregation, intercept, penalty, n_trees, .. } = self;
        let sirus = Sirus { aggregation: aggregation.into(), intercept, penalty, n_trees };
        Ok(Model {
            target: self.target,
            predicted,
            features,
            intercept: sirus.baseline(&rules),
            rules,
            mean: self.mean,
            unit: None,
            sirus: Some(sirus),
            notes: self.notes.iter().map(|text| Note::new(NoteKind::Method, text)).collect(),
            metadata: self.metadata,
        })
    }
}

impl Rule {
    fn into_live(self, features: &[live::Feature]) -> Result<live::Rule, String> {
        let Self { conditions, then, otherwise, weight, frequency, support } = self;
        let condition = |Condition { feature, op, value, missing }: &Condition| {
            let levels = Vec::<Level>::deserialize(value).ok().filter(|_| op == "in");
            let on_levels = levels.map(|all| Test::In(all.into_iter().map(Into::into).collect()));
            SavedCondition { feature, op, value, missing: *missing }.check(features, on_levels)
        };
        let conditions = conditions.iter().map(condition).collect::<Result<_, _>>()?;
        Ok(live::Rule::of_path(conditions, frequency, then, otherwise, support, weight))
    }
}
