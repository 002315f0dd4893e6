//! The choices that every kind of rule model shares.

use serde::{Deserialize, Serialize};
use tabsight_base::Level;

/// How a classifier combines its rules' outputs.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Aggregation {
    /// A logistic or softmax model with a non-negative weight per rule. It gives probabilities.
    #[default]
    Weighted,
    /// The paper's plain mean. It ranks rows well, but stays close to the overall class shares.
    Average,
}

/// Weights by class, which multiply the rows' own.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ClassWeight {
    /// Every row counts alike.
    #[default]
    Uniform,
    /// Every class gets the same total weight.
    Balanced,
    /// The weight of each listed class; the others get 1.
    Given(Vec<(Level, f64)>),
}
