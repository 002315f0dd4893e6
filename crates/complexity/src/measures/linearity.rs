//! L1, L2 and L3: the errors of a linear model.
//!
//! The model is linear in Z, so its output between two rows follows from its outputs at them, and
//! L3 builds no points.

use rand::RngExt;
use tabsight_base::random::Stream;
use tabsight_base::{Monitor, Result};

use super::{draw_between, squash, steps_in_order};
use crate::Measure::{L1, L2, L3};
use crate::encoded::Encoded;
use crate::linear::{Design, can_decompose, least_squares, svm_margins};
use crate::measure::Wanted;
use crate::problem::{Problem, Purpose};
use crate::result::{Findings, Labels};

/// A margin this near 0 is on the boundary, within the solver's precision, and half an error.
const BOUNDARY: f64 = 1e-6;

/// L1, L2 and L3 of two classes: the first `n_first` rows of `design`, and the rest.
pub(crate) fn of_pair(
    design: Design<'_>,
    n_first: usize,
    tolerance: f64,
    rng: &mut Stream,
) -> Result<[f64; 3]> {
    let margins = svm_margins(design, n_first, tolerance)?;
    let n_rows = margins.len();
    let error = |margin: f64| if margin.abs() <= BOUNDARY { 0.5 } else { f64::from(margin < 0.0) };
    let new_margin = |_| {
        let is_first = rng.random_range(0..n_rows) < n_first;
        let ([a, b], position) =
            draw_between(&if is_first { 0..n_first } else { n_first..n_rows }, rng);
        margins[a] + position * (margins[b] - margins[a])
    };
    let new_errors: f64 = (0..n_rows).map(new_margin).map(error).sum();
    let depth =
        margins.iter().filter(|&&margin| margin < -BOUNDARY).fold(0.0, |sum, margin| sum - margin);
    let errors: f64 = margins.iter().copied().map(error).sum();
    Ok([squash(depth / n_rows as f64), errors / n_rows as f64, new_errors / n_rows as f64])
}

/// L1, L2 and L3 of regression.
pub(crate) fn of_regression(
    problem: &Problem<'_>,
    encoded: &Encoded,
    target: &[f64],
    wanted: &Wanted,
    monitor: &Monitor,
) -> Result<Findings> {
    let (mut findings, n_rows) = (Findings::default(), encoded.n_rows);
    let shape = (n_rows, encoded.features.len());
    if !can_decompose(&[L1, L2, L3], wanted, shape, &mut findings.notes) {
        return Ok(findings);
    }
    let rows: Vec<usize> = (0..n_rows).collect();
    let residuals = least_squares(Design::new(encoded, &rows, monitor)?, target)?;
    for (measure, power) in [(L1, 1), (L2, 2)] {
        let values = residuals.iter().map(|residual| squash(residual.abs().powi(power)));
        findings.add(measure, n_rows, values.collect(), Labels::Rows(rows.clone()));
    }
    if wanted.has(L3) {
        let (steps, rng) = (steps_in_order(target), &mut problem.stream(Purpose::LinearPoints, 0));
        let between = |&[a, b]: &[usize; 2]| {
            squash((residuals[a] + rng.random::<f64>() * (residuals[b] - residuals[a])).powi(2))
        };
        findings.add(L3, n_rows, steps.iter().map(between).collect(), Labels::RowPairs(steps));
    }
    Ok(findings)
}
