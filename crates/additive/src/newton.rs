//! Newton's method for a concave log-likelihood with a ridge, halving steps that overshoot.

use faer::Mat;
use tabsight_base::Result;

use crate::NonNegative;

const MOST_EVALUATIONS: usize = 200;
/// The share of its promised rise that a step must bring (Armijo's condition).
pub(crate) const SUFFICIENT_RISE: f64 = 1e-4;

/// A log-likelihood and its derivatives at one point. Those of a table's pieces add up.
#[derive(Clone, Debug)]
pub struct Expansion {
    /// Up to a constant.
    pub log_likelihood: f64,
    /// By each coefficient.
    pub gradient: Vec<f64>,
    /// Minus the Hessian. Only the cells on and above the diagonal need be filled in.
    pub information: Mat<f64>,
}

impl Expansion {
    /// That of no rows, for `size` coefficients.
    pub fn zero(size: usize) -> Self {
        Self { log_likelihood: 0.0, gradient: vec![0.0; size], information: Mat::zeros(size, size) }
    }

    /// Adds that of other rows.
    pub fn add(&mut self, other: &Self) {
        self.log_likelihood += other.log_likelihood;
        self.gradient.iter_mut().zip(&other.gradient).for_each(|(sum, part)| *sum += part);
        self.information += &other.information;
    }
}

/// The penalties, bounds and precision of a fit.
#[derive(Clone, Debug)]
pub struct Newton {
    /// λ for each coefficient β, which costs λβ²/2.
    pub ridge: Vec<f64>,
    /// Whether each coefficient may not be negative.
    pub is_bounded: Vec<bool>,
    /// The promised rise in the log-likelihood below which a step is the last.
    pub tolerance: f64,
}

impl Newton {
    /// A fit without bounds.
    pub fn new(ridge: Vec<f64>, tolerance: f64) -> Self {
        Self { is_bounded: vec![false; ridge.len()], ridge, tolerance }
    }

    /// Moves `coefficients` to the maximum of the penalised log-likelihood that `expand` gives.
    ///
    /// Returns the expansion before the last small step, whole and with the penalty in it.
    ///
    /// # Errors
    ///
    /// Only those of `expand`.
    pub fn maximize(
        &self,
        coefficients: &mut Vec<f64>,
        mut expand: impl FnMut(&[f64]) -> Result<Expansion>,
    ) -> Result<Expansion> {
        let mut solver = NonNegative::bounding(self.is_bounded.clone());
        let mut here = self.penalize(expand(coefficients)?, coefficients);
        let mut step = 1.0;
        for _ in 0..MOST_EVALUATIONS {
            let pull = |at: usize| {
                dot(here.information.col_as_slice(at), coefficients) + here.gradient[at]
            };
            let linear: Vec<f64> = (0..coefficients.len()).map(pull).collect();
            let Some(goal) = solver.solve(here.information.as_ref(), 0.0, &linear) else { break };
            let way: Vec<f64> =
                goal.iter().zip(&*coefficients).map(|(to, from)| to - from).collect();
            let rise = dot(&here.gradient, &way);
            if rise < self.tolerance {
                coefficients.copy_from_slice(goal);
                break;
            }
            let trial: Vec<f64> =
                coefficients.iter().zip(&way).map(|(from, way)| from + step * way).collect();
            let there = self.penalize(expand(&trial)?, &trial);
            if there.log_likelihood >= here.log_likelihood + SUFFICIENT_RISE * step * rise {
                (*coefficients, here, step) = (trial, there, 1.0);
            } else if step * rise < self.tolerance {
                break;
            } else {
                step /= 2.0;
            }
        }
        Ok(here)
    }

    fn penalize(&self, mut expansion: Expansion, coefficients: &[f64]) -> Expansion {
        for (at, (value, ridge)) in coefficients.iter().zip(&self.ridge).enumerate() {
            expansion.log_likelihood -= ridge * value * value / 2.0;
            expansion.gradient[at] -= ridge * value;
            expansion.information[(at, at)] += ridge;
            for above in 0..at {
                expansion.information[(at, above)] = expansion.information[(above, at)];
            }
        }
        expansion
    }
}

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Family, Projection};

    /// A logistic model of two groups of 100 rows, with an intercept and a jump.
    fn two_groups(events: [f64; 2], point: &[f64]) -> Expansion {
        let mut sum = Expansion::zero(2);
        for (x, events) in [0.0, 1.0].into_iter().zip(events) {
            let mut mean = [point[0] + x * point[1]];
            sum.log_likelihood += events * mean[0] - 100.0 * Family::Logistic.cumulant(&mut mean);
            let (g, h) = (events - 100.0 * mean[0], 100.0 * Family::Logistic.variance(mean[0]));
            sum.gradient = vec![sum.gradient[0] + g, x * g];
            sum.information += Mat::from_fn(2, 2, |a, b| if a + b == 0 { h } else { x * h });
        }
        sum
    }

    #[test]
    fn it_finds_the_log_odds_ratio_from_afar_or_stops_at_its_bound() {
        let (mut newton, mut point) = (Newton::new(vec![0.0; 2], 1e-10), vec![6.0, 3.0]);
        newton.maximize(&mut point, |at| Ok(two_groups([50.0, 20.0], at))).unwrap();
        assert!(point[0].abs() < 1e-8 && (point[1] - 0.25f64.ln()).abs() < 1e-8);
        (newton.is_bounded[1], point[1]) = (true, 1.0);
        newton.maximize(&mut point, |at| Ok(two_groups([50.0, 20.0], at))).unwrap();
        assert!((point[0] - (35.0f64 / 65.0).ln()).abs() < 1e-8 && point[1] == 0.0);
    }

    #[test]
    fn the_projected_score_statistic_is_pearsons() {
        let Expansion { gradient, information, .. } =
            two_groups([50.0, 20.0], &[Family::Logistic.link(0.35), 0.0]);
        let projection = Projection::new(information.submatrix(0, 0, 1, 1));
        let (own, cross) = (information.submatrix(1, 1, 1, 1), information.submatrix(0, 1, 1, 1));
        let pearson =
            200.0 * (50.0 * 80.0 - 50.0 * 20.0f64).powi(2) / (100.0 * 100.0 * 70.0 * 130.0);
        assert!((projection.score_statistic(&gradient[1..], own, cross).0 - pearson).abs() < 1e-9);
    }
}
