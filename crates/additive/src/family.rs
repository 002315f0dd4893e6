//! How scores become means, and what a fit maximises.
//!
//! Each family has its canonical link (McCullagh and Nelder, 1989). Rows that share the scores η
//! then enter only by their *mass* m (the sum of weight × exposure) and their weighted *sums* s:
//! the log-likelihood is s·η − m·A(η), the gradient g = s − m·μ and the curvature h = m·V(μ).

use serde::{Deserialize, Serialize};

/// The least mean that [`Family::link`] takes a logarithm of.
const SMALLEST_MEAN: f64 = 1e-300;

/// A distribution of the target, with its link.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Family {
    /// Squared error: the score is the mean.
    Gaussian,
    /// Two classes: the score is the log-odds of the second.
    Logistic,
    /// More classes, with a score for each.
    Softmax,
    /// Events: the score is the logarithm of their rate, or of a relative hazard.
    Poisson,
}

impl Family {
    /// The score of a `mean`.
    pub fn link(self, mean: f64) -> f64 {
        let log = |value: f64| value.max(SMALLEST_MEAN).ln();
        match self {
            Self::Gaussian => mean,
            Self::Logistic => log(mean) - log(1.0 - mean),
            Self::Softmax | Self::Poisson => log(mean),
        }
    }

    /// Turns one row's scores into its means.
    #[inline]
    pub fn inverse_link(self, scores: &mut [f64]) {
        match self {
            Self::Gaussian => {}
            Self::Logistic | Self::Softmax => _ = to_probabilities(scores),
            Self::Poisson => scores[0] = scores[0].exp(),
        }
    }

    /// The same, and returns the cumulant A(η).
    #[inline]
    pub fn cumulant(self, scores: &mut [f64]) -> f64 {
        match self {
            Self::Gaussian => scores[0] * scores[0] / 2.0,
            Self::Logistic | Self::Softmax => to_probabilities(scores)(),
            Self::Poisson => {
                self.inverse_link(scores);
                scores[0]
            }
        }
    }

    /// V(μ): the curvature per unit of mass. Two softmax scores also have −μ₁μ₂ between them.
    #[inline]
    pub fn variance(self, mean: f64) -> f64 {
        match self {
            Self::Gaussian => 1.0,
            Self::Logistic | Self::Softmax => mean * (1.0 - mean),
            Self::Poisson => mean,
        }
    }
}

/// Turns one row's scores into probabilities: logistic for one score, softmax for more. Returns
/// a function for the logarithm of their denominator, which only fitting needs.
#[inline]
pub fn to_probabilities(scores: &mut [f64]) -> impl FnOnce() -> f64 + use<> {
    // With two classes, the first has the score 0.
    let unlisted = if scores.len() == 1 { 0.0 } else { f64::NEG_INFINITY };
    let largest = scores.iter().copied().fold(unlisted, f64::max);
    let relative = |score: f64| if score == largest { 1.0 } else { (score - largest).exp() };
    scores.iter_mut().for_each(|score| *score = relative(*score));
    let total = scores.iter().sum::<f64>() + if scores.len() == 1 { relative(0.0) } else { 0.0 };
    scores.iter_mut().for_each(|score| *score /= total);
    move || largest + total.ln()
}
