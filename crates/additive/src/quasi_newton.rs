//! Newton's method where the information is too large to form: with many classes or levels, or on
//! other machines.
//!
//! It is L-BFGS (Nocedal, 1980), which starts from the caller's rough inverse of the information
//! and corrects it by how the gradient changed over the last steps.

use std::collections::VecDeque;

use tabsight_base::Result;

use crate::newton::{SUFFICIENT_RISE, dot};

const STEPS_REMEMBERED: usize = 12;

/// The penalties and precision of a fit from gradients alone.
#[derive(Clone, Debug)]
pub struct QuasiNewton {
    /// λ for each coefficient β, which costs λβ²/2.
    pub ridge: Vec<f64>,
    /// The promised rise in the log-likelihood below which no step is taken.
    pub tolerance: f64,
    /// The same, as a share of the rise so far.
    pub relative_tolerance: f64,
    /// The most steps that are tried.
    pub most_steps: usize,
}

/// A step, and by how much the gradient fell over it.
struct Secant {
    step: Vec<f64>,
    fall: Vec<f64>,
    curvature: f64,
}

impl QuasiNewton {
    /// A fit of up to 100 steps that stops only at its `tolerance`.
    pub fn new(ridge: Vec<f64>, tolerance: f64) -> Self {
        Self { ridge, tolerance, relative_tolerance: 0.0, most_steps: 100 }
    }

    /// Moves `coefficients` to the maximum of the penalised log-likelihood, and returns it.
    ///
    /// `evaluate` gives the log-likelihood and its gradient, without the penalty. `precondition`
    /// multiplies a vector by roughly the inverse of the information.
    ///
    /// # Errors
    ///
    /// Only those of `evaluate`.
    pub fn maximize(
        &self,
        coefficients: &mut Vec<f64>,
        mut evaluate: impl FnMut(&[f64]) -> Result<(f64, Vec<f64>)>,
        precondition: impl Fn(&mut [f64]),
    ) -> Result<f64> {
        let mut penalized = |point: &[f64]| -> Result<(f64, Vec<f64>)> {
            let (mut value, mut gradient) = evaluate(point)?;
            for ((slope, coefficient), ridge) in gradient.iter_mut().zip(point).zip(&self.ridge) {
                value -= ridge * coefficient * coefficient / 2.0;
                *slope -= ridge * coefficient;
            }
            Ok((value, gradient))
        };
        let (mut value, mut gradient) = penalized(coefficients)?;
        let (start, mut secants) = (value, VecDeque::new());
        let mut way = direction(&gradient, &secants, &precondition);
        for _ in 0..self.most_steps {
            let rise = dot(&gradient, &way);
            if rise.is_nan() || rise < self.tolerance.max(self.relative_tolerance * (value - start))
            {
                break;
            }
            let trial: Vec<f64> = coefficients.iter().zip(&way).map(|(at, by)| at + by).collect();
            let (new_value, new_gradient) = penalized(&trial)?;
            if new_value >= value + SUFFICIENT_RISE * rise {
                let fall: Vec<f64> =
                    gradient.iter().zip(&new_gradient).map(|(old, new)| old - new).collect();
                let curvature = dot(&fall, &way);
                if curvature > 0.0 {
                    secants.truncate(STEPS_REMEMBERED - 1);
                    secants.push_front(Secant { step: way, fall, curvature });
                }
                (*coefficients, value, gradient) = (trial, new_value, new_gradient);
                way = direction(&gradient, &secants, &precondition);
            } else {
                // The top of the parabola through what is known.
                let share = rise / (2.0 * (value + rise - new_value));
                let share = if share > 0.1 { share } else { 0.1 };
                way.iter_mut().for_each(|by| *by *= share);
            }
        }
        Ok(value)
    }
}

/// The two-loop recursion; `secants` has the newest first.
fn direction(
    gradient: &[f64],
    secants: &VecDeque<Secant>,
    precondition: impl Fn(&mut [f64]),
) -> Vec<f64> {
    let add = |sum: &mut [f64], factor: f64, term: &[f64]| {
        sum.iter_mut().zip(term).for_each(|(sum, term)| *sum += factor * term);
    };
    let (mut way, mut shares) = (gradient.to_vec(), Vec::new());
    for secant in secants {
        let share = dot(&secant.step, &way) / secant.curvature;
        add(&mut way, -share, &secant.fall);
        shares.push(share);
    }
    precondition(&mut way);
    if let Some(newest) = secants.front() {
        // The information shrinks as a model grows sure, and the last step shows by how much.
        let mut solved = newest.fall.clone();
        precondition(&mut solved);
        let scale = (newest.curvature / dot(&newest.fall, &solved)).max(1.0);
        way.iter_mut().for_each(|by| *by *= scale);
    }
    for (secant, share) in secants.iter().zip(shares).rev() {
        let excess = dot(&secant.fall, &way) / secant.curvature;
        add(&mut way, share - excess, &secant.step);
    }
    way
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_the_rates_of_two_groups_with_a_poor_preconditioner() {
        let evaluate = |point: &[f64]| {
            let scores = [point[0], point[0] + point[1]];
            let residuals = [500.0 - 10.0 * scores[0].exp(), 2.0 - 40.0 * scores[1].exp()];
            let value = 500.0 * scores[0] + 2.0 * scores[1] + residuals[0] + residuals[1];
            Ok((value, vec![residuals[0] + residuals[1], residuals[1]]))
        };
        let (fit, mut point) = (QuasiNewton::new(vec![0.0; 2], 1e-11), vec![0.0; 2]);
        fit.maximize(&mut point, evaluate, |_| {}).unwrap();
        assert!((point[0] - 50f64.ln()).abs() < 1e-5 && (point[1] - 0.001f64.ln()).abs() < 1e-5);
    }
}
