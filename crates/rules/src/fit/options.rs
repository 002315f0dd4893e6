//! What a user may choose about the search.

use tabsight_base::{Level, Result};

use super::checks::{check_count, check_cuts};
use crate::ClassWeight;
use crate::limits::{MAX_DEPTH, MAX_RULES};

/// The options of [`fit`](super::fit). Write `Options { n_rules: Some(5), ..Default::default() }`.
#[derive(Clone, Debug, PartialEq)]
pub struct Options {
    /// The number of rules. By default it is at most 10, or 3 per class if that is more, and fewer
    /// if the rest are too weak. The first must be beyond chance; a note names any that are not.
    pub n_rules: Option<usize>,
    /// The most conditions in a rule; 2 by default.
    pub max_conditions: usize,
    /// Columns with the only thresholds that rules may use on them. Dates are in seconds.
    pub cuts: Vec<(String, Vec<f64>)>,
    /// Columns in which the prediction may only rise or only fall, whatever the others hold.
    pub monotone: Vec<(String, Direction)>,
    /// Columns that must be in a rule, even if they add no more than chance.
    pub require: Vec<String>,
    /// Of two classes, the one whose risk is modelled and shown; by default the rarer.
    pub positive: Option<Level>,
    /// Weights by class, which multiply the rows' own; none by default.
    pub class_weight: ClassWeight,
}

/// How the prediction moves as a column rises.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// It never falls.
    Increasing,
    /// It never rises.
    Decreasing,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            n_rules: None,
            max_conditions: 2,
            cuts: Vec::new(),
            monotone: Vec::new(),
            require: Vec::new(),
            positive: None,
            class_weight: ClassWeight::Uniform,
        }
    }
}

impl Options {
    pub(super) fn check(&self) -> Result<()> {
        self.n_rules.map_or(Ok(()), |n_rules| check_count("n_rules", n_rules, 1, MAX_RULES))?;
        check_count("max_conditions", self.max_conditions, 1, MAX_DEPTH)?;
        check_cuts(&self.cuts)
    }

    pub(super) fn direction(&self, column: &str) -> Option<Direction> {
        self.monotone.iter().find(|(name, _)| name == column).map(|(_, direction)| *direction)
    }
}
