//! A fitted model, and what it says about itself.

mod evaluate;
mod predict;
mod saved;
mod sql;
mod text;

use tabsight_base::{Error, Kind, Level, Note, Result};

pub use evaluate::{Interval, RuleEvaluation};
pub use sql::Dialect;

use crate::outcome::output_width;
use crate::{Aggregation, Condition};

/// If all `conditions` hold, the output is `then`; if not, `otherwise`.
///
/// An output has one value for regression (the mean) and for two classes (the second's share), and
/// a share per class for more.
#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    /// What a row must satisfy.
    pub conditions: Vec<Condition>,
    /// The share of the trees that have this path.
    pub frequency: f64,
    /// The mean outcome of the training rows inside the rule.
    pub then: Vec<f64>,
    /// The mean outcome of those outside.
    pub otherwise: Vec<f64>,
    /// The numbers of training rows inside and outside.
    pub support: (usize, usize),
    /// What the output is multiplied by; never negative.
    pub weight: f64,
}

/// A column that a model was fitted on.
#[derive(Clone, Debug, PartialEq)]
pub struct Feature {
    /// The column's name.
    pub name: String,
    /// What its values mean.
    pub kind: Kind,
    /// The thresholds that the trees could choose from, ascending; none for a categorical column.
    pub cuts: Vec<f64>,
}

/// A fitted SIRUS model, from a fit or [`Model::from_json`].
///
/// A row's score is the intercept plus each rule's weight times its output. For a weighted
/// classifier that is a log-odds; otherwise it is the prediction itself. Printing a model shows it
/// whole, up to four classes.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    pub(crate) target: String,
    pub(crate) classes: Vec<Level>,
    pub(crate) aggregation: Aggregation,
    pub(crate) features: Vec<Feature>,
    pub(crate) rules: Vec<Rule>,
    pub(crate) intercept: Vec<f64>,
    pub(crate) mean: Vec<f64>,
    pub(crate) penalty: Option<f64>,
    pub(crate) n_trees: usize,
    /// What was left out or cut short.
    pub notes: Vec<Note>,
    /// Anything that should be saved with the model. Predictions ignore it.
    pub metadata: serde_json::Map<String, serde_json::Value>,
}

/// What a fit found, from which [`Model::new`] makes a model.
#[doc(hidden)]
pub struct Parts {
    pub target: String,
    pub classes: Vec<Level>,
    pub aggregation: Aggregation,
    pub features: Vec<Feature>,
    pub rules: Vec<Rule>,
    pub intercept: Vec<f64>,
    pub mean: Vec<f64>,
    pub penalty: Option<f64>,
    pub n_trees: usize,
    pub notes: Vec<Note>,
}

impl Model {
    #[doc(hidden)]
    pub fn new(parts: Parts) -> Result<Self> {
        let Parts {
            target,
            classes,
            aggregation,
            features,
            rules,
            intercept,
            mean,
            penalty,
            n_trees,
            notes,
        } = parts;
        let metadata = Default::default();
        let model = Self {
            target,
            classes,
            aggregation,
            features,
            rules,
            intercept,
            mean,
            penalty,
            n_trees,
            notes,
            metadata,
        };
        match model.has_finite_scores() {
            true => Ok(model),
            false => Err(Error::column(&model.target, "is too large to add up; rescale it")),
        }
    }

    /// The rules, the most frequent first, including those of weight 0.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The target's name.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// The classes, ascending; none for regression.
    pub fn classes(&self) -> &[Level] {
        &self.classes
    }

    /// How the rules are combined. Regression is always weighted.
    pub fn aggregation(&self) -> Aggregation {
        self.aggregation
    }

    /// Whether scores are log-odds, which the logistic or softmax function makes probabilities.
    pub fn scores_are_log_odds(&self) -> bool {
        !self.classes.is_empty() && self.aggregation == Aggregation::Weighted
    }

    /// The columns at fitting, in order.
    pub fn features(&self) -> &[Feature] {
        &self.features
    }

    /// The constant of each score.
    pub fn intercept(&self) -> &[f64] {
        &self.intercept
    }

    /// The mean outcome of all training rows.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// The penalty on the weights, unless they are a plain average. For regression it is a
    /// multiple of the target's variance.
    pub fn penalty(&self) -> Option<f64> {
        self.penalty
    }

    /// The number of trees that were grown.
    pub fn n_trees(&self) -> usize {
        self.n_trees
    }

    /// Each feature's share of the model. A rule counts by the standard deviation of what it adds
    /// to the training rows' scores, divided equally among its columns.
    pub fn feature_importances(&self) -> Vec<f64> {
        let mut importances = vec![0.0; self.features.len()];
        for rule in &self.rules {
            let (inside, outside) = (rule.support.0 as f64, rule.support.1 as f64);
            let jumps =
                (0..self.width()).map(|output| rule.adds(true, output) - rule.adds(false, output));
            let spread = (inside * outside).sqrt() / (inside + outside).max(1.0);
            let is_used = |&feature: &usize| {
                rule.conditions.iter().any(|it| it.feature == self.features[feature].name)
            };
            let used: Vec<usize> = (0..self.features.len()).filter(is_used).collect();
            let share = jumps.fold(0.0, f64::hypot) * spread / used.len() as f64;
            used.iter().for_each(|&feature| importances[feature] += share);
        }
        let total = importances.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        importances.iter().map(|importance| importance / total).collect()
    }

    /// The number of scores per row.
    pub(crate) fn width(&self) -> usize {
        output_width(self.classes.len())
    }

    /// The rules that affect predictions.
    pub(crate) fn weighted_rules(&self) -> impl Iterator<Item = &Rule> {
        self.rules.iter().filter(|rule| rule.weight > 0.0)
    }

    /// Whether no row's score, nor the difference of two, can overflow.
    pub(crate) fn has_finite_scores(&self) -> bool {
        let largest =
            |rule: &Rule, output| rule.adds(true, output).abs() + rule.adds(false, output).abs();
        let reach = |(output, intercept): (usize, &f64)| {
            intercept.abs() + self.rules.iter().map(|rule| largest(rule, output)).sum::<f64>()
        };
        self.intercept.iter().enumerate().map(reach).sum::<f64>().is_finite()
    }
}

impl Rule {
    /// What the rule adds to the score of `output`, for a row inside it or outside.
    pub(crate) fn adds(&self, inside: bool, output: usize) -> f64 {
        self.weight * if inside { self.then[output] } else { self.otherwise[output] }
    }
}
