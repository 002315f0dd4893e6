//! The held-out linear model: least squares, logistic, softmax, Poisson or Cox, with a ridge.

mod terms;

use ndarray::{Array2, s};
use rayon::prelude::*;
use tabsight_additive::{Expansion, Family, Newton, Response};
use tabsight_base::{Monitor, Result, Target};

use crate::problem::take;
use crate::{Problem, Split, choose_settings};
use terms::{ModelMatrix, Terms};

/// The penalties that are tried on the standardised terms. Each fit starts from the one before.
const RIDGES: [f64; 6] = [3000.0, 400.0, 60.0, 10.0, 1.5, 0.05];
/// With more rows per coefficient, only the two lightest penalties are worth trying.
const MANY_ROWS: usize = 200;
/// Keeps the intercept of a class without rows finite, and softmax's intercepts determined.
const INTERCEPT_RIDGE: f64 = 1e-3;
const LOWEST_INTERCEPT: f64 = -30.0;
/// A rise in the log-likelihood that no held-out score would show.
const TOLERANCE: f64 = 0.05;
/// How often the coefficients and Cox's baseline hazard are fitted in turn, for each penalty.
const BASELINE_ROUNDS: usize = 3;

impl Problem {
    /// Each row's prediction by a linear model that was fitted on a `share` of the other folds.
    ///
    /// Numbers have a slope, and each level or gap a jump. Each fold takes the ridge penalty that
    /// does best on the others.
    ///
    /// # Errors
    ///
    /// If the call is cancelled.
    pub fn linear(&self, share: f64, monitor: &Monitor) -> Result<Array2<f64>> {
        let splits = self.splits(share);
        let size = self.shape().1 * splits[0].columns.len();
        let is_tall = splits[0].train.len() > MANY_ROWS * size;
        let ridges = &RIDGES[if is_tall { RIDGES.len() - 2 } else { 0 }..];
        monitor.begin("fitting linear models", splits.len() * ridges.len());
        let paths = splits.par_iter().map(|split| self.ridge_path(split, ridges, monitor));
        let paths = paths.collect::<Result<Vec<_>>>()?;
        let losses = Array2::from_shape_fn((self.n_folds(), ridges.len()), |(fold, ridge)| {
            self.loss(&paths[fold][ridge], &splits[fold].test)
        });
        let chosen = paths.iter().zip(choose_settings(losses.view()));
        Ok(self.pool(&splits, chosen.map(|(path, ridge)| path[ridge].view())))
    }

    /// The test rows' predictions under each penalty.
    fn ridge_path(
        &self,
        split: &Split,
        ridges: &[f64],
        monitor: &Monitor,
    ) -> Result<Vec<Array2<f64>>> {
        let mut response = self.response(&split.train, split.weights.as_deref());
        let terms = Terms::new(self, split, response.width());
        let (train, test) = (terms.matrix(self, &split.train), terms.matrix(self, &split.test));
        let mut coefficients = vec![0.0; response.width() * terms.len()];
        for (own, score) in coefficients.chunks_mut(terms.len()).zip(response.null_scores()) {
            own[0] = score.clamp(LOWEST_INTERCEPT, -LOWEST_INTERCEPT);
        }
        let mut path = Vec::new();
        for &ridge in ridges {
            let penalty = |at| if at % terms.len() == 0 { INTERCEPT_RIDGE } else { ridge };
            let newton = Newton::new((0..coefficients.len()).map(penalty).collect(), TOLERANCE);
            for _ in 0..if response.has_baseline() { BASELINE_ROUNDS } else { 1 } {
                newton.maximize(&mut coefficients, |at| expand(&train, &response, at, monitor))?;
                response.update_baseline(|row| train.score(row, &coefficients).exp());
            }
            path.push(predict(&test, split.test.len(), &response, &coefficients));
            monitor.advance(1)?;
        }
        Ok(path)
    }

    /// The loss of predictions for the `rows` alone, in a unit that adds up over folds.
    fn loss(&self, predicted: &Array2<f64>, rows: &[usize]) -> f64 {
        let total = |loss: &dyn Fn(usize, usize) -> f64| -> f64 {
            rows.iter()
                .enumerate()
                .map(|(at, &row)| self.design().weight(row) * loss(at, row))
                .sum()
        };
        let log = |mean: f64| mean.max(f64::MIN_POSITIVE).ln();
        match &self.target {
            Target::Classes(classes) => {
                total(&|at, row| -log(predicted[(at, classes.codes()[row] as usize)]))
            }
            Target::Values(values) => total(&|at, row| (values[row] - predicted[(at, 0)]).powi(2)),
            Target::Rate { events, exposure } => total(&|at, row| {
                predicted[(at, 0)] * exposure[row] - events[row] * log(predicted[(at, 0)])
            }),
            Target::Survival { event, .. } if !take(event, rows).contains(&true) => 0.0,
            Target::Survival { .. } => {
                self.score_rows(predicted.view(), rows).map_or(0.0, |it| -it.estimate().value)
            }
        }
    }
}

/// The log-likelihood and its derivatives. The `coefficients` come output after output.
fn expand(
    matrix: &ModelMatrix,
    response: &Response,
    coefficients: &[f64],
    monitor: &Monitor,
) -> Result<Expansion> {
    let (n_rows, width) = (response.n_rows(), response.width());
    let size = coefficients.len() / width;
    let mut sum = Expansion::zero(coefficients.len());
    let mut means = vec![0.0; n_rows * width];
    for (row, means) in means.chunks_mut(width).enumerate() {
        for (score, own) in means.iter_mut().zip(coefficients.chunks(size)) {
            *score = matrix.score(row, own);
        }
        sum.log_likelihood += response.log_likelihood(row, means);
        for (output, own) in sum.gradient.chunks_mut(size).enumerate() {
            matrix.add_row(row, response.gradient(row, output, means[output]), own);
        }
    }
    let mut curvatures = vec![0.0; n_rows];
    for second in 0..width {
        for first in 0..=second {
            monitor.check()?;
            for (row, (curvature, means)) in
                curvatures.iter_mut().zip(means.chunks(width)).enumerate()
            {
                *curvature = match first == second {
                    true => response.curvature(row, means[first]),
                    false => -response.masses()[row] * means[first] * means[second],
                };
            }
            let block = sum.information.submatrix_mut(first * size, second * size, size, size);
            matrix.gram(&curvatures, block);
        }
    }
    Ok(sum)
}

fn predict(
    matrix: &ModelMatrix,
    n_rows: usize,
    response: &Response,
    coefficients: &[f64],
) -> Array2<f64> {
    let (family, width, (center, scale)) = (response.family(), response.width(), response.units());
    let first = usize::from(family == Family::Logistic);
    let mut predicted = Array2::zeros((n_rows, first + width));
    let mut means = vec![0.0; width];
    for (row, mut out) in predicted.rows_mut().into_iter().enumerate() {
        for (score, own) in means.iter_mut().zip(coefficients.chunks(coefficients.len() / width)) {
            *score = matrix.score(row, own);
        }
        family.inverse_link(&mut means);
        out[0] = 1.0 - means[0];
        for (to, mean) in out.slice_mut(s![first..]).iter_mut().zip(&means) {
            *to = center + scale * mean;
        }
    }
    predicted
}
