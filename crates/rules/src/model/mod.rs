//! A fitted model, and what it says about itself.

mod evaluate;
mod feature;
mod observed;
mod predict;
mod predicted;
mod reasons;
mod rule;
mod saved;
mod scorecard;
mod sql;
mod text;
mod validate;

use rayon::prelude::*;
use tabsight_base::{Error, Level, Note, Result, Table};

pub use evaluate::{Interval, RuleEvaluation};
pub use feature::{Feature, Spelling};
pub use predicted::{BaselineHazard, Clock, Predicted};
pub use reasons::{Reason, Reasons};
pub use rule::Rule;
pub use sql::{Dialect, SqlOutput};
pub use text::{Layout, PrintedRules};
pub use validate::{Band, Cutoff, Metric, SurvivalCurve, Validation, ValidationOptions};

use crate::condition::clauses;
use crate::outcome::output_width;
use crate::{Aggregation, Condition};

/// A few rules whose effects add up, from a fit or [`Model::from_json`].
///
/// A row's score is the intercept plus the effect of each rule that holds for it; the
/// [`Predicted`] says what the score means. Printing a model shows it whole, up to four classes.
#[derive(Clone, Debug, PartialEq)]
pub struct Model {
    target: String,
    predicted: Predicted,
    features: Vec<Feature>,
    rules: Vec<Rule>,
    intercept: Vec<f64>,
    mean: Vec<f64>,
    /// In a scorecard, the effect of one point.
    unit: Option<f64>,
    sirus: Option<Sirus>,
    /// What was left out or cut short.
    pub notes: Vec<Note>,
    /// Anything that should be saved with the model. Predictions ignore it.
    pub metadata: serde_json::Map<String, serde_json::Value>,
}

/// What only a SIRUS model has (Bénard, Biau, Da Veiga and Scornet, 2021).
#[derive(Clone, Debug, PartialEq)]
pub struct Sirus {
    /// How the rules are combined. Regression is always weighted.
    pub aggregation: Aggregation,
    /// The paper's constant, to which each rule adds its weight times `then` or `otherwise`.
    pub intercept: Vec<f64>,
    /// The penalty on the weights, unless they are a plain average. For regression it is a
    /// multiple of the target's variance.
    pub penalty: Option<f64>,
    /// The number of trees that were grown.
    pub n_trees: usize,
}

impl Sirus {
    /// The score of a row for which none of the `rules` holds.
    fn baseline(&self, rules: &[Rule]) -> Vec<f64> {
        let mut scores = self.intercept.clone();
        for rule in rules {
            scores.iter_mut().zip(&rule.otherwise).for_each(|(sum, it)| *sum += rule.weight * it);
        }
        scores
    }
}

/// What a fit found, from which [`Model::new`] makes a model.
#[doc(hidden)]
pub struct Parts<'t, 'a> {
    pub target: String,
    pub predicted: Predicted,
    /// The training rows, with every column that a rule uses.
    pub training: &'t Table<'a>,
    pub weights: Option<&'t [f64]>,
    pub features: Vec<Feature>,
    pub rules: Vec<Rule>,
    /// The score where no rule holds. SIRUS has its own, and may leave this empty.
    pub intercept: Vec<f64>,
    pub mean: Vec<f64>,
    pub sirus: Option<Sirus>,
    pub notes: Vec<Note>,
}

impl Model {
    /// Learns the typical values for new rows. Unless the rules are those of SIRUS, it also turns
    /// each to name the smaller group, and sorts them by importance.
    #[doc(hidden)]
    pub fn new(mut parts: Parts<'_, '_>) -> Result<Self> {
        let mut conditions: Vec<&mut Condition> =
            parts.rules.iter_mut().flat_map(|rule| &mut rule.conditions).collect();
        let mut used = Vec::new();
        for feature in &mut parts.features {
            let own: Vec<_> = conditions.extract_if(.., |it| it.feature == feature.name).collect();
            if !own.is_empty() {
                let column = &parts.training.columns()[parts.training.position(&feature.name)?];
                used.push((feature, column, own));
            }
        }
        if let Some(stray) = conditions.first() {
            return Err(Error::column(&stray.feature, "is in a rule, but is not a feature"));
        }
        used.into_par_iter()
            .for_each(|(feature, column, mut own)| feature.learn(column, parts.weights, &mut own));

        let baseline = parts.sirus.as_ref().map(|sirus| sirus.baseline(&parts.rules));
        let mut model = Self {
            target: parts.target,
            predicted: parts.predicted,
            features: parts.features,
            rules: parts.rules,
            intercept: baseline.unwrap_or(parts.intercept),
            mean: parts.mean,
            unit: None,
            sirus: parts.sirus,
            notes: parts.notes,
            metadata: Default::default(),
        };
        if model.sirus.is_none() {
            PrintedRules { intercept: model.intercept, rules: model.rules } = model.arranged();
        }
        match model.has_finite_scores() {
            true => Ok(model),
            false => Err(Error::column(&model.target, "is too large to add up; rescale it")),
        }
    }

    /// The rules, the most important first. Those of SIRUS are as the paper has them: the most
    /// frequent first, on the side that the trees took, and including those of weight 0.
    pub fn rules(&self) -> &[Rule] {
        &self.rules
    }

    /// The target's name: for a rate that of the counts, and for survival that of the event.
    pub fn target(&self) -> &str {
        &self.target
    }

    /// What the model predicts.
    pub fn predicted(&self) -> &Predicted {
        &self.predicted
    }

    /// The classes, ascending; none unless the model is a classifier.
    pub fn classes(&self) -> &[Level] {
        match &self.predicted {
            Predicted::Classes { classes, .. } => classes,
            _ => &[],
        }
    }

    /// With two classes, the position of the one that scores, effects and exports are about.
    pub fn positive(&self) -> Option<usize> {
        match &self.predicted {
            Predicted::Classes { classes, positive } if classes.len() == 2 => Some(*positive),
            _ => None,
        }
    }

    /// The same model, with its scores, effects and exports about the class `positive`.
    ///
    /// # Errors
    ///
    /// If that is not one of two classes.
    pub fn with_positive(mut self, positive: &Level) -> Result<Self> {
        let found = self.classes().iter().position(|class| class.tidy() == positive.tidy());
        let (Some(now), Some(wanted)) = (self.positive(), found) else {
            let names: Vec<String> = self.classes().iter().map(Level::to_string).collect();
            let expected = match names.len() {
                2 => format!("one of the classes {}", tabsight_base::text::list(&names)),
                _ => "none, since the target is not one of two classes".to_owned(),
            };
            return Err(Error::option("positive", format!("{:?}", positive.to_string()), expected));
        };
        if now == wanted {
            return Ok(self);
        }
        self.predicted = Predicted::Classes { classes: self.classes().to_vec(), positive: wanted };
        (self.mean[0], self.intercept[0]) = (1.0 - self.mean[0], -self.intercept[0]);
        for rule in &mut self.rules {
            (rule.then[0], rule.otherwise[0]) = (1.0 - rule.then[0], 1.0 - rule.otherwise[0]);
            rule.points = rule.points.map(|points| -points);
            rule.effect = match self.sirus {
                Some(_) => rule.weighted_difference(),
                None => vec![-rule.effect[0] + 0.0],
            };
        }
        if let Some(sirus) = &mut self.sirus {
            let total: f64 = self.rules.iter().map(|rule| rule.weight).sum();
            sirus.intercept[0] = match sirus.aggregation {
                Aggregation::Weighted => -sirus.intercept[0] - total,
                _ if self.rules.is_empty() => self.mean[0],
                _ => 0.0,
            };
            self.intercept = sirus.baseline(&self.rules);
        }
        Ok(self)
    }

    /// What SIRUS adds, if it fitted this model.
    pub fn sirus(&self) -> Option<&Sirus> {
        self.sirus.as_ref()
    }

    /// How the rules are combined: weighted, unless SIRUS was asked for an average.
    pub fn aggregation(&self) -> Aggregation {
        self.sirus().map_or(Aggregation::Weighted, |sirus| sirus.aggregation)
    }

    /// The penalty on the weights of SIRUS.
    pub fn penalty(&self) -> Option<f64> {
        self.sirus()?.penalty
    }

    /// The number of trees that SIRUS grew.
    pub fn n_trees(&self) -> usize {
        self.sirus().map_or(0, |sirus| sirus.n_trees)
    }

    /// Whether scores are log-odds, which the logistic or softmax function makes probabilities.
    pub fn scores_are_log_odds(&self) -> bool {
        !self.classes().is_empty() && self.aggregation() == Aggregation::Weighted
    }

    /// Whether scores are the logarithms of rates or hazards.
    pub fn scores_are_log_rates(&self) -> bool {
        matches!(self.predicted, Predicted::Rate { .. } | Predicted::Survival { .. })
    }

    /// The columns at fitting, in order.
    pub fn features(&self) -> &[Feature] {
        &self.features
    }

    /// The score of a row for which none of the [`rules`](Self::rules) holds.
    pub fn intercept(&self) -> &[f64] {
        &self.intercept
    }

    /// The mean outcome of all training rows.
    pub fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// Each feature's share of the model. A rule's [`importance`](Rule::importance) is divided
    /// equally among its columns.
    pub fn feature_importances(&self) -> Vec<f64> {
        let mut importances = vec![0.0; self.features.len()];
        for rule in &self.rules {
            let mut used: Vec<usize> = rule.conditions.iter().map(|it| self.position(it)).collect();
            used.sort_unstable();
            used.dedup();
            used.iter().for_each(|&at| importances[at] += rule.importance() / used.len() as f64);
        }
        let total = importances.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        importances.iter().map(|importance| importance / total).collect()
    }

    /// The text of some of the model's `conditions`, in the fewest words.
    pub fn describe(&self, conditions: &[Condition]) -> String {
        let simple: Vec<_> = conditions.iter().map(|it| self.feature(it).simplify(it)).collect();
        let is_flag = |name: &str| self.features.iter().any(|it| it.is_flag && it.name == name);
        clauses(&simple, is_flag).join(" and ")
    }

    /// Some of the model's `conditions` with the typical values applied, so that they say by
    /// themselves where a blank and an unseen level go.
    pub fn resolved(&self, conditions: &[Condition]) -> Vec<Condition> {
        conditions.iter().map(|condition| self.feature(condition).resolve(condition)).collect()
    }

    /// All rules by importance, those of one condition turned to name the smaller group.
    fn arranged(&self) -> PrintedRules {
        let (mut intercept, mut rules) = (self.intercept.clone(), self.rules.clone());
        for rule in &mut rules {
            if rule.conditions.len() == 1 && rule.is_usual() {
                intercept.iter_mut().zip(&rule.effect).for_each(|(sum, effect)| *sum += effect);
                *rule = rule.turned(rule.conditions[0].negated());
            }
            rule.conditions.iter_mut().for_each(|it| *it = self.feature(it).simplify(it));
        }
        rules.sort_by(|a, b| b.importance().total_cmp(&a.importance()));
        PrintedRules { intercept, rules }
    }

    fn position(&self, condition: &Condition) -> usize {
        let position = self.features.iter().position(|it| it.name == condition.feature);
        position.expect("a model's conditions are on its features")
    }

    fn feature(&self, condition: &Condition) -> &Feature {
        &self.features[self.position(condition)]
    }

    /// The number of scores per row.
    fn width(&self) -> usize {
        output_width(self.classes().len())
    }

    /// Whether no row's score or prediction, nor the difference of two, can overflow.
    fn has_finite_scores(&self) -> bool {
        let paper = self.sirus().map_or(&[][..], |sirus| &sirus.intercept);
        let mut reach: f64 = self.intercept.iter().chain(paper).map(|it| it.abs()).sum();
        for rule in &self.rules {
            reach += rule.effect.iter().map(|it| it.abs()).sum::<f64>();
            if self.sirus.is_some() {
                let outputs = rule.then.iter().chain(&rule.otherwise);
                reach += outputs.map(|it| (rule.weight * it).abs()).sum::<f64>();
            }
        }
        let raises = self.rules.iter().map(|rule| rule.effect[0].max(0.0));
        let highest = self.intercept[0] + raises.sum::<f64>();
        reach.is_finite() && (!self.scores_are_log_rates() || highest.exp().is_finite())
    }
}
