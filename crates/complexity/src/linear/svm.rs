//! The linear support vector machine with hinge loss, C = 1 and a free intercept.
//!
//! It minimises ½|w|² + Σξ subject to y·f + ξ − 1 = s, with ξ and s not negative, by Mehrotra's
//! predictor-corrector interior-point method. α and 1 − α are the multipliers of s and ξ. The rows'
//! unknowns are eliminated, so a step costs rows × columns², and a few dozen steps suffice however
//! much the classes overlap.

use faer::linalg::solvers::Solve;
use faer::{ColMut, Side};
use tabsight_base::{Error, Result};

use super::{Design, dot, larger};

const MAX_STEPS: usize = 300;
/// Duality gaps at which to stop, as shares of the objective: for a measure, and for a chance level.
pub(crate) const EXACT: f64 = 1e-9;
pub(crate) const ROUGH: f64 = 3e-3;
/// If rounding stops the steps sooner, this share is still far below any digit that is read.
const ACCEPTABLE: f64 = 1e-5;
/// How much of the way to the boundary a step goes.
const DAMPING: f64 = 0.995;
/// Keeps the system positive definite under rounding; it slows steps but moves no optimum.
const JITTER: f64 = 1e-13;

/// A row's unknowns, or a step in them. `spare` is 1 − α, held apart to keep its small digits.
#[derive(Clone, Copy, Default)]
struct Row {
    alpha: f64,
    spare: f64,
    surplus: f64,
    loss: f64,
}

impl Row {
    fn moved(self, step: Self, length: f64) -> Self {
        Self {
            alpha: self.alpha + length * step.alpha,
            spare: self.spare + length * step.spare,
            surplus: self.surplus + length * step.surplus,
            loss: self.loss + length * step.loss,
        }
    }

    fn inverse(self) -> Self {
        let (duals, primals) = (1.0 / (self.alpha * self.spare), 1.0 / (self.surplus * self.loss));
        Self {
            alpha: duals * self.spare,
            spare: duals * self.alpha,
            surplus: primals * self.loss,
            loss: primals * self.surplus,
        }
    }

    fn gap(self) -> f64 {
        self.alpha * self.surplus + self.spare * self.loss
    }

    /// How much α·s and (1 − α)·ξ must change to reach `centre`, given the `earlier` step's guess.
    fn shortfalls(self, earlier: Self, centre: f64) -> (f64, f64) {
        (
            centre - self.alpha * self.surplus - earlier.alpha * earlier.surplus,
            centre - self.spare * self.loss - earlier.spare * earlier.loss,
        )
    }
}

/// Each row's decision value times its sign y, which is +1 for the first `n_first` rows and −1
/// for the rest. A row is misclassified if this margin is negative.
pub(crate) fn svm_margins(design: Design<'_>, n_first: usize, tolerance: f64) -> Result<Vec<f64>> {
    let design = design.compact()?;
    let (n_rows, width) = (design.n_rows(), design.width());
    let sign = |row: usize| if row < n_first { 1.0 } else { -1.0 };
    // At w = 0 this start meets y·f + ξ − 1 = s, and every step keeps it so.
    let mut rows = vec![Row { alpha: 0.5, spare: 0.5, surplus: 1.0, loss: 2.0 }; n_rows];
    let mut coefficients = vec![0.0; width];
    let (mut inverses, mut steps) = (rows.clone(), rows.clone());
    let [mut weights, mut pulls, mut scratch] = [(); 3].map(|()| vec![0.0; n_rows]);
    let (mut infeasibility, mut error) = (1.0, 1.0);

    for _ in 0..MAX_STEPS {
        let (mut gap, mut objective) = (0.0, dot(&coefficients[1..], &coefficients[1..]) / 2.0);
        for ((row, inverse), weight) in rows.iter().zip(&mut inverses).zip(&mut weights) {
            *inverse = row.inverse();
            *weight = 1.0 / (row.loss * inverse.spare + row.surplus * inverse.alpha);
            gap += row.gap();
            objective += row.loss;
        }
        error = f64::max(gap / objective, infeasibility);
        if error <= tolerance {
            break;
        }
        let mut system = design.gram(&weights)?;
        for column in 0..width {
            system[(column, column)] =
                system[(column, column)] * (1.0 + JITTER) + f64::from(column > 0);
        }
        // It fails only once the weights span so many digits that no step could gain anything.
        let Ok(factor) = system.llt(Side::Lower) else { break };

        // Newton's step toward `centre`, given the step before; returns how far it can be taken.
        let mut solve = |steps: &mut [Row], centre: f64| -> Result<(Vec<f64>, f64)> {
            for at in 0..n_rows {
                let (first, second) = rows[at].shortfalls(steps[at], centre);
                pulls[at] = first * inverses[at].alpha - second * inverses[at].spare;
                scratch[at] = sign(at) * (rows[at].alpha + weights[at] * pulls[at]);
            }
            let mut change = design.weighted_sum(&scratch)?;
            (1..width).for_each(|column| change[column] -= coefficients[column]);
            factor.solve_in_place(ColMut::from_slice_mut(&mut change).as_mat_mut());
            design.times(&change, &mut scratch);
            let mut steepest = DAMPING;
            for at in 0..n_rows {
                let (row, inverse) = (rows[at], inverses[at]);
                let (first, second) = row.shortfalls(steps[at], centre);
                let alpha = weights[at] * (pulls[at] - sign(at) * scratch[at]);
                let surplus = (first - row.surplus * alpha) * inverse.alpha;
                let loss = (second + row.loss * alpha) * inverse.spare;
                steps[at] = Row { alpha, spare: -alpha, surplus, loss };
                let dual = larger(-alpha * inverse.alpha, alpha * inverse.spare);
                let primal = larger(-surplus * inverse.surplus, -loss * inverse.loss);
                steepest = larger(steepest, larger(dual, primal));
            }
            Ok((change, DAMPING / steepest))
        };
        steps.fill(Row::default());
        let (_, length) = solve(&mut steps, 0.0)?;
        let reached: f64 =
            rows.iter().zip(&steps).map(|(row, &step)| row.moved(step, length).gap()).sum();
        let (change, length) =
            solve(&mut steps, (reached / gap).powi(3) * gap / (2 * n_rows) as f64)?;
        if !change.iter().all(|value| value.is_finite()) {
            break;
        }
        coefficients.iter_mut().zip(change).for_each(|(value, change)| *value += length * change);
        rows.iter_mut().zip(&steps).for_each(|(row, &step)| *row = row.moved(step, length));
        infeasibility *= 1.0 - length;
    }
    if error > ACCEPTABLE.max(tolerance) {
        return Err(Error::data("the linear SVM did not converge; leave out the linearity group"));
    }
    design.times(&coefficients, &mut scratch);
    scratch[n_first..].iter_mut().for_each(|value| *value = -*value);
    Ok(scratch)
}
