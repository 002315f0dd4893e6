//! The saved form of a model: JSON with a format version.
//!
//! These types are the format, and are kept apart from the model's own so that those may change.
//! Every later release must read version 1 as it is defined here; a change needs a new version.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tabsight_base::{Error, Kind, Level, Note, NoteKind, Result};

use super::{Feature, Model, Rule};
use crate::limits::{MAX_CLASSES, MAX_DEPTH, MAX_RULES};
use crate::{Aggregation, Condition, Test};

/// The version of the format that [`Model::to_json`] writes, and the newest that can be read.
const FORMAT_VERSION: u64 = 1;
const FORMAT: &str = "tabsight-rules";

/// What every version starts with.
#[derive(Deserialize)]
struct Header {
    format: Option<Value>,
    version: Option<Value>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelV1 {
    format: String,
    version: u64,
    task: TaskV1,
    target: String,
    classes: Vec<Level>,
    aggregation: Aggregation,
    intercept: Vec<f64>,
    rules: Vec<RuleV1>,
    features: Vec<FeatureV1>,
    mean: Vec<f64>,
    penalty: Option<f64>,
    n_trees: usize,
    notes: Vec<String>,
    metadata: Map<String, Value>,
}

#[derive(Serialize, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum TaskV1 {
    Classification,
    Regression,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FeatureV1 {
    name: String,
    kind: Kind,
    cuts: Vec<f64>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct RuleV1 {
    conditions: Vec<ConditionV1>,
    then: Vec<f64>,
    otherwise: Vec<f64>,
    weight: f64,
    frequency: f64,
    support: (usize, usize),
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ConditionV1 {
    feature: String,
    op: String,
    value: Value,
    missing: bool,
}

impl Model {
    /// The model as JSON, which [`from_json`](Self::from_json) reads back exactly, in this release
    /// and every later one. It holds no training rows.
    pub fn to_json(&self) -> String {
        let feature = |Feature { name, kind, cuts }| FeatureV1 { name, kind, cuts };
        let saved = ModelV1 {
            format: FORMAT.to_owned(),
            version: FORMAT_VERSION,
            task: if self.classes.is_empty() { TaskV1::Regression } else { TaskV1::Classification },
            target: self.target.clone(),
            classes: self.classes.clone(),
            aggregation: self.aggregation,
            intercept: self.intercept.clone(),
            rules: self.rules.iter().map(RuleV1::new).collect(),
            features: self.features.iter().cloned().map(feature).collect(),
            mean: self.mean.clone(),
            penalty: self.penalty,
            n_trees: self.n_trees,
            notes: self.notes.iter().map(Note::to_string).collect(),
            metadata: self.metadata.clone(),
        };
        serde_json::to_string_pretty(&saved).expect("every key is text, so JSON can hold it")
    }

    /// Reads a saved model. A damaged or newer one is refused with the cause; no code is run.
    pub fn from_json(text: &str) -> Result<Self> {
        read(text.trim_start_matches('\u{feff}')).map_err(Error::Model)
    }
}

fn read(text: &str) -> Result<Model, String> {
    let header: Header = serde_json::from_str(text)
        .map_err(|error| format!("the text is not the JSON of a model ({error})"))?;
    let is_ours = header.format.is_some_and(|format| format == FORMAT);
    ensure(is_ours, || format!("its \"format\" is not {FORMAT:?}"))?;
    match header.version.as_ref().and_then(Value::as_u64) {
        Some(1) => {
            serde_json::from_str::<ModelV1>(text).map_err(|error| error.to_string())?.check()
        }
        Some(version) if version > FORMAT_VERSION => Err(format!(
            "it has format version {version}, which is newer than the version {FORMAT_VERSION} \
             that this release reads; upgrade tabsight"
        )),
        _ => Err("its \"version\" is not a whole number of at least 1".to_owned()),
    }
}

fn ensure(holds: bool, cause: impl FnOnce() -> String) -> Result<(), String> {
    if holds { Ok(()) } else { Err(cause()) }
}

impl ModelV1 {
    fn check(self) -> Result<Model, String> {
        let n_classes = self.classes.len();
        let fits_task = match self.task {
            TaskV1::Regression => n_classes == 0 && self.aggregation == Aggregation::Weighted,
            TaskV1::Classification => (2..=MAX_CLASSES).contains(&n_classes),
        };
        ensure(fits_task, || {
            format!("its task does not fit its aggregation or its {n_classes} classes")
        })?;
        ensure(self.classes.is_sorted_by(|a, b| a < b), || "its classes are not ascending".into())?;
        ensure(self.rules.len() <= MAX_RULES, || format!("it has more than {MAX_RULES} rules"))?;
        ensure(self.penalty.is_none_or(|penalty| penalty >= 0.0), || {
            "its penalty is negative".into()
        })?;
        ensure(!self.features.is_empty(), || "it has no features".into())?;
        let mut kinds = HashMap::new();
        for FeatureV1 { name, kind, cuts } in &self.features {
            ensure(kinds.insert(&name[..], *kind).is_none(), || {
                format!("feature {name:?} appears twice")
            })?;
            ensure(cuts.is_sorted_by(|a, b| a < b), || {
                format!("the cuts of {name:?} are not ascending")
            })?;
        }
        check_output("mean", &self.mean, n_classes)?;
        check_length("intercept", &self.intercept, n_classes)?;
        let rules = self.rules.into_iter().zip(1..).map(|(rule, number)| {
            rule.check(&kinds, n_classes).map_err(|cause| format!("in rule {number}, {cause}"))
        });
        let rules: Vec<Rule> = rules.collect::<Result<_, _>>()?;

        if self.aggregation == Aggregation::Average {
            let total: f64 = rules.iter().map(|rule| rule.weight).sum();
            let is_average = match rules.is_empty() {
                true => self.intercept == self.mean,
                false => (total - 1.0).abs() < 1e-6 && self.intercept.iter().all(|&it| it == 0.0),
            };
            ensure(is_average, || "its weights and intercept are not those of an average".into())?;
        }
        let feature = |FeatureV1 { name, kind, cuts }| Feature { name, kind, cuts };
        let model = Model {
            target: self.target,
            classes: self.classes,
            aggregation: self.aggregation,
            features: self.features.into_iter().map(feature).collect(),
            rules,
            intercept: self.intercept,
            mean: self.mean,
            penalty: self.penalty,
            n_trees: self.n_trees,
            notes: self.notes.iter().map(|text| Note::new(NoteKind::Method, text)).collect(),
            metadata: self.metadata,
        };
        ensure(model.has_finite_scores(), || "its weights are too large to add up".into())?;
        Ok(model)
    }
}

fn check_length(field: &str, values: &[f64], n_classes: usize) -> Result<(), String> {
    let (found, expected) = (values.len(), crate::outcome::output_width(n_classes));
    ensure(found == expected, || format!("{field:?} has {found} values instead of {expected}"))
}

fn check_output(field: &str, values: &[f64], n_classes: usize) -> Result<(), String> {
    check_length(field, values, n_classes)?;
    let are_shares = values.iter().all(|share| (0.0..=1.0).contains(share))
        && (n_classes == 2 || (values.iter().sum::<f64>() - 1.0).abs() < 1e-6);
    ensure(n_classes == 0 || are_shares, || format!("{field:?} does not hold class shares"))
}

impl RuleV1 {
    fn new(rule: &Rule) -> Self {
        let Rule { conditions, frequency, then, otherwise, support, weight } = rule.clone();
        let conditions =
            conditions.into_iter().map(|Condition { feature, test, missing, .. }| {
                let value = match &test {
                    Test::Below(threshold) | Test::AtLeast(threshold) => (*threshold).into(),
                    Test::In(levels) => serde_json::json!(levels),
                    Test::IsMissing | Test::IsNotMissing => Value::Null,
                };
                ConditionV1 { feature, op: test.op().to_owned(), value, missing }
            });
        Self { conditions: conditions.collect(), then, otherwise, weight, frequency, support }
    }

    fn check(self, kinds: &HashMap<&str, Kind>, n_classes: usize) -> Result<Rule, String> {
        let Self { conditions, then, otherwise, weight, frequency, support } = self;
        let count = conditions.len();
        ensure((1..=MAX_DEPTH).contains(&count), || format!("there are {count} conditions"))?;
        check_output("then", &then, n_classes)?;
        check_output("otherwise", &otherwise, n_classes)?;
        ensure(weight >= 0.0, || format!("the weight {weight} is negative"))?;
        ensure((0.0..=1.0).contains(&frequency), || {
            format!("the frequency {frequency} is no share")
        })?;
        let is_countable = support.0.max(support.1) <= i32::MAX as usize;
        ensure(is_countable, || "the support is more rows than a table can have".into())?;
        let conditions = conditions.into_iter().map(|condition| condition.check(kinds));
        let conditions = conditions.collect::<Result<_, _>>()?;
        Ok(Rule { conditions, frequency, then, otherwise, support, weight })
    }
}

impl ConditionV1 {
    fn check(self, kinds: &HashMap<&str, Kind>) -> Result<Condition, String> {
        let Self { feature, op, value, missing } = self;
        let kind =
            *kinds.get(&feature[..]).ok_or_else(|| format!("{feature:?} is not a feature"))?;
        let threshold = value.as_f64().filter(|_| kind != Kind::Categorical);
        let test = match op.as_str() {
            "<" => threshold.map(Test::Below),
            ">=" => threshold.map(Test::AtLeast),
            "in" if kind == Kind::Categorical => Vec::<Level>::deserialize(&value)
                .ok()
                .filter(|levels| !levels.is_empty() && levels.is_sorted_by(|a, b| a < b))
                .map(Test::In),
            "is missing" if value.is_null() && missing => Some(Test::IsMissing),
            "is not missing" if value.is_null() && !missing => Some(Test::IsNotMissing),
            _ => None,
        };
        let test = test.ok_or_else(|| {
            let kind: &str = kind.into();
            format!(
                "op {op:?} with value {value} and missing {missing} is no condition on the {kind} \
                 feature {feature:?}"
            )
        })?;
        Ok(Condition { feature, kind, test, missing })
    }
}
