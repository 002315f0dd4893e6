//! Tables like a given one, but without groups (after Helgeson, Vock and Bair, 2021).
//!
//! Each column keeps its distribution, except that a number loses every peak but one. The columns
//! are tied by a Gaussian copula, whose correlations are adjusted until the drawn tables have the
//! given one's (Ruscio and Kaczetow, 2008).

use ndarray::{Array1, Array2, ArrayView1, ArrayView2, Axis, s};
use rand::RngExt;
use tabsight_base::quantile;
use tabsight_base::random::Stream;

use crate::standard::{Moments, Standard};

/// A number with no more distinct values is a flag or a rating, and keeps them.
const FEW_VALUES: usize = 8;
/// The places at which a peak is tried.
const N_PEAKS: usize = 20;
/// The first adjustments take a whole step. The later ones take less and less, which averages out
/// the draws' own noise.
const WHOLE_STEPS: usize = 3;
const N_STEPS: usize = 10;

pub(super) struct Reference {
    variables: Vec<Variable>,
    width: usize,
    /// The root of the copula's correlations.
    mixing: Array2<f64>,
}

/// One normal variable of the copula, and what the row of each rank gets from it.
struct Variable {
    /// Its place on a scale of mean 0 and variance 1, ascending.
    scores: Vec<f64>,
    /// An axis, and the value on it.
    cells: Vec<(usize, f64)>,
}

impl Reference {
    pub fn fit(standard: &Standard, points: &Array2<f64>, rng: &mut Stream) -> Self {
        let (_, directions) = eigen(&covariance(points.view()));
        let leading = points.dot(&directions.column(directions.ncols() - 1));
        let (mut variables, mut observed) = (Vec::new(), Vec::new());
        for block in &standard.blocks {
            let found = match block.levels {
                Some(_) => vec![Variable::of_levels(
                    points.slice(s![.., block.axes.clone()]),
                    block.axes.start,
                    &leading,
                )],
                None => block
                    .axes
                    .clone()
                    .map(|axis| Variable::of_numbers(points.column(axis), axis))
                    .collect(),
            };
            for (variable, scores) in found {
                variables.push(variable);
                observed.extend(scores);
            }
        }
        let observed = Array2::from_shape_vec((variables.len(), points.nrows()), observed)
            .expect("a score per row");
        let wanted = covariance(observed.t());
        let mut correlations = as_correlations(&wanted);
        let mut reference =
            Self { variables, width: points.ncols(), mixing: power(&correlations, 0.5) };
        for step in 0..N_STEPS {
            let ranks = reference.ranks(rng);
            let score =
                |(row, at): (usize, usize)| reference.variables[at].scores[ranks[[row, at]]];
            let found = covariance(Array2::from_shape_fn(ranks.dim(), score).view());
            let pace = 1.0 / (1 + (step + 1).saturating_sub(WHOLE_STEPS)) as f64;
            correlations = as_correlations(&(correlations + pace * (&wanted - found)));
            reference.mixing = power(&correlations, 0.5);
        }
        reference
    }

    /// Rows × axes.
    pub fn draw(&self, rng: &mut Stream) -> Array2<f64> {
        let ranks = self.ranks(rng);
        let mut points = Array2::zeros((ranks.nrows(), self.width));
        for ((row, at), &rank) in ranks.indexed_iter() {
            let (axis, value) = self.variables[at].cells[rank];
            points[[row, axis]] = value;
        }
        points
    }

    /// Rows × variables: the ranks of a draw from the copula.
    fn ranks(&self, rng: &mut Stream) -> Array2<usize> {
        let shape = (self.variables[0].scores.len(), self.variables.len());
        let normal = || {
            // Box and Muller's transform.
            let (radius, turn): (f64, f64) = (rng.random(), rng.random());
            (-2.0 * (1.0 - radius).ln()).sqrt() * (std::f64::consts::TAU * turn).cos()
        };
        let noise = Array2::from_shape_simple_fn(shape, normal);
        // The given correlations hold their sampling error already, so the noise must add none.
        let latent = noise.dot(&power(&covariance(noise.view()), -0.5).dot(&self.mixing));
        let mut ranks = Array2::zeros(shape);
        for (at, values) in latent.columns().into_iter().enumerate() {
            let mut order: Vec<(f64, usize)> = values.iter().copied().zip(0..).collect();
            order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            order.into_iter().enumerate().for_each(|(rank, (_, row))| ranks[[row, at]] = rank);
        }
        ranks
    }
}

impl Variable {
    /// The variable of one axis, and the score of each given row.
    fn of_numbers(values: ArrayView1<'_, f64>, axis: usize) -> (Self, Vec<f64>) {
        let values = values.to_vec();
        let (sorted, moments) = (quantile::sorted_present(&values), Moments::of(&values, None));
        let is_discrete = quantile::few_distinct(&values, FEW_VALUES).is_some();
        let scores = standardized(&if is_discrete { sorted } else { with_one_peak(&sorted) });
        let cells = scores.iter().map(|score| (axis, score * moments.deviation)).collect();
        (Self { scores, cells }, standardized(&values))
    }

    /// The same for one-hot `axes`, of which the first is `start`. The levels lie in the order of
    /// their rows' mean on the table's `leading` principal axis.
    fn of_levels(
        axes: ArrayView2<'_, f64>,
        start: usize,
        leading: &Array1<f64>,
    ) -> (Self, Vec<f64>) {
        let means = leading.dot(&axes) / axes.sum_axis(Axis(0)).mapv(|count| count.max(1.0));
        let mut order: Vec<usize> = (0..means.len()).collect();
        order.sort_by(|&a, &b| means[a].total_cmp(&means[b]));
        // A level without an axis comes last.
        let place = |row: ArrayView1<'_, f64>| {
            order.iter().position(|&at| row[at] > 0.0).unwrap_or(order.len()) as f64
        };
        let places: Vec<f64> = axes.outer_iter().map(place).collect();
        let sorted = quantile::sorted_present(&places);
        let cell =
            |&place: &f64| order.get(place as usize).map_or((start, 0.0), |at| (start + at, 1.0));
        (
            Self { cells: sorted.iter().map(cell).collect(), scores: standardized(&sorted) },
            standardized(&places),
        )
    }
}

fn standardized(values: &[f64]) -> Vec<f64> {
    let scaling = Moments::of(values, None).scaling();
    values.iter().map(|&value| scaling.apply(value)).collect()
}

/// The nearest `sorted` values whose gaps first shrink and then grow, so that their density has
/// one peak. On each side of it, that is Grenander's (1956) estimate.
fn with_one_peak(sorted: &[f64]) -> Vec<f64> {
    let gaps: Vec<f64> = sorted.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let (mut best, mut best_error) = (sorted.to_vec(), f64::INFINITY);
    for peak in (0..=N_PEAKS).map(|at| at * gaps.len() / N_PEAKS) {
        let mut evened = rising(gaps[..peak].iter().rev().copied());
        evened.reverse();
        evened.extend(rising(gaps[peak..].iter().copied()));
        let mut values = vec![sorted[0]];
        evened.iter().for_each(|gap| values.push(values[values.len() - 1] + gap));
        let error: f64 = values.iter().zip(sorted).map(|(a, b)| (a - b).powi(2)).sum();
        if error < best_error {
            (best, best_error) = (values, error);
        }
    }
    best
}

/// The nearest sequence that never falls, by pooling adjacent violators.
fn rising(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut pools: Vec<(f64, usize)> = Vec::new();
    for value in values {
        let (mut sum, mut count) = (value, 1);
        while let Some((earlier, size)) =
            pools.pop_if(|pool| pool.0 * count as f64 > sum * pool.1 as f64)
        {
            (sum, count) = (sum + earlier, count + size);
        }
        pools.push((sum, count));
    }
    pools
        .into_iter()
        .flat_map(|(sum, count)| std::iter::repeat_n(sum / count as f64, count))
        .collect()
}

pub(super) fn covariance(points: ArrayView2<'_, f64>) -> Array2<f64> {
    let centred = &points - &(points.sum_axis(Axis(0)) / points.nrows() as f64);
    centred.t().dot(&centred) / points.nrows() as f64
}

/// The ascending eigenvalues of a symmetric matrix, and an eigenvector in each column.
pub(super) fn eigen(matrix: &Array2<f64>) -> (Array1<f64>, Array2<f64>) {
    let size = matrix.nrows();
    match faer::Mat::from_fn(size, size, |a, b| matrix[[a, b]])
        .self_adjoint_eigen(faer::Side::Lower)
    {
        Ok(found) => (
            Array1::from_shape_fn(size, |at| found.S()[at]),
            Array2::from_shape_fn((size, size), |(a, b)| found.U()[(a, b)]),
        ),
        Err(_) => (Array1::from_elem(size, f64::NAN), Array2::eye(size)),
    }
}

/// A power of the nearest positive definite matrix.
fn power(matrix: &Array2<f64>, exponent: f64) -> Array2<f64> {
    let (values, vectors) = eigen(matrix);
    (&vectors * &values.mapv(|value| value.max(1e-6).powf(exponent))).dot(&vectors.t())
}

fn as_correlations(matrix: &Array2<f64>) -> Array2<f64> {
    let positive = power(matrix, 1.0);
    let scales = positive.diag().sqrt();
    positive / &scales / scales.view().insert_axis(Axis(1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_valley_is_filled_and_one_peak_is_left_alone() {
        let skewed: Vec<f64> = (0..50).map(|at| f64::from(at).powi(2)).collect();
        assert_eq!(with_one_peak(&skewed), skewed);
        let apart: Vec<f64> = (0..40).map(|at| f64::from(at + 100 * (at / 20))).collect();
        let filled = with_one_peak(&apart);
        assert!(filled.windows(2).all(|pair| pair[1] - pair[0] < 7.0));
        assert!((filled[39] - apart[39]).abs() < 1e-9);
    }
}
