//! Least squares that survives collinear columns and more columns than rows.

use tabsight_base::Result;

use super::design::NOISE;
use super::{Design, Eigen, dot};

/// The normal equations lose digits, which a second solve for the residuals wins back.
const SOLVES: usize = 2;

/// The residuals of `target` after its projection on the columns of `design`.
pub(crate) fn least_squares(design: Design<'_>, target: &[f64]) -> Result<Vec<f64>> {
    let design = design.compact()?;
    let eigen = Eigen::new(design.gram(&vec![1.0; target.len()])?, design.monitor)?;
    let (mut residuals, mut fitted) = (target.to_vec(), vec![0.0; target.len()]);
    for _ in 0..SOLVES {
        let gradient = design.weighted_sum(&residuals)?;
        let mut coefficients = vec![0.0; design.width()];
        for index in eigen.n_null(NOISE)..design.width() {
            let vector = eigen.vector(index);
            let length = dot(vector, &gradient) / eigen.values[index];
            coefficients.iter_mut().zip(vector).for_each(|(sum, value)| *sum += length * value);
        }
        design.times(&coefficients, &mut fitted);
        residuals.iter_mut().zip(&fitted).for_each(|(residual, fit)| *residual -= fit);
    }
    Ok(residuals)
}
