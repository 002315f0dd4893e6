//! One rule of a model.

use crate::Condition;

/// If all `conditions` hold, `effect` is added to the score.
///
/// `effect`, `then` and `otherwise` have one value, or one per class with more than two classes.
/// With two, they are about the model's positive class.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rule {
    /// What a row must satisfy.
    pub conditions: Vec<Condition>,
    /// What the rule adds to the score of a row inside it: to a quantity, a log-odds, or the
    /// logarithm of a rate or hazard.
    pub effect: Vec<f64>,
    /// The mean outcome of the training rows inside the rule: a share, a mean, or events per unit
    /// of time.
    pub then: Vec<f64>,
    /// The mean outcome of those outside.
    pub otherwise: Vec<f64>,
    /// The numbers of training rows inside and outside.
    pub support: (usize, usize),
    /// In a scorecard, the rule's points.
    pub points: Option<i32>,
    /// In SIRUS, the share of the trees that have this path; otherwise 0.
    pub frequency: f64,
    /// In SIRUS, the effect over `then` − `otherwise`, which is never negative; otherwise 1.
    pub weight: f64,
}

impl Rule {
    /// A rule whose effect was fitted directly.
    pub fn new(
        conditions: Vec<Condition>,
        effect: Vec<f64>,
        then: Vec<f64>,
        otherwise: Vec<f64>,
        support: (usize, usize),
    ) -> Self {
        let (points, frequency, weight) = (None, 0.0, 1.0);
        Self { conditions, effect, then, otherwise, support, points, frequency, weight }
    }

    /// A rule of SIRUS, which adds `weight` times `then` or `otherwise`.
    pub fn of_path(
        conditions: Vec<Condition>,
        frequency: f64,
        then: Vec<f64>,
        otherwise: Vec<f64>,
        support: (usize, usize),
        weight: f64,
    ) -> Self {
        let rule =
            Self { frequency, weight, ..Self::new(conditions, vec![], then, otherwise, support) };
        Self { effect: rule.weighted_difference(), ..rule }
    }

    pub(super) fn weighted_difference(&self) -> Vec<f64> {
        let sides = self.then.iter().zip(&self.otherwise);
        sides.map(|(then, otherwise)| self.weight * (then - otherwise) + 0.0).collect()
    }

    /// The standard deviation of what the rule adds to the training rows' scores.
    pub fn importance(&self) -> f64 {
        let (inside, outside) = (self.support.0 as f64, self.support.1 as f64);
        let spread = (inside * outside).sqrt() / (inside + outside).max(1.0);
        self.effect.iter().copied().fold(0.0, f64::hypot) * spread
    }

    /// Whether the rule moves any prediction.
    pub fn is_active(&self) -> bool {
        self.effect.iter().any(|&effect| effect != 0.0)
    }

    /// The effect on one score. Only the differences of several scores matter, so there it is
    /// taken against their median, so that the classes which a rule singles out stand out.
    pub(super) fn centred_effect(&self, output: usize) -> f64 {
        match self.effect[..] {
            [effect] => effect,
            _ => self.effect[output] - tabsight_base::quantile::median(self.effect.clone()),
        }
    }

    /// Whether most training rows are inside the rule.
    pub(super) fn is_usual(&self) -> bool {
        self.support.0 > self.support.1
    }

    /// The rule about the other rows, whose one condition is `opposite`. The intercept must gain
    /// this rule's effect.
    pub(super) fn turned(&self, opposite: Condition) -> Self {
        Self {
            conditions: vec![opposite],
            effect: self.effect.iter().map(|effect| -effect + 0.0).collect(),
            then: self.otherwise.clone(),
            otherwise: self.then.clone(),
            support: (self.support.1, self.support.0),
            points: self.points.map(|points| -points),
            ..*self
        }
    }
}
