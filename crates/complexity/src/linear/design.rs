//! Some rows of the encoded table as a matrix, behind the few products that the solvers need.

use std::ops::Range;

use faer::linalg::matmul::matmul;
use faer::linalg::matmul::triangular::{self, BlockStructure};
use faer::{Accum, ColMut, ColRef, Mat, MatMut, MatRef, Par};
use rayon::prelude::*;
use tabsight_base::{Monitor, Result};

use super::{Eigen, dot};
use crate::encoded::{Encoded, EncodedColumn, centre, count_levels};

/// Sums over rows are split down to this size and no further, whatever the thread count.
const TASK_ROWS: usize = 4096;
/// The rows, or for a kernel the columns, that are copied and multiplied at once.
const BLOCK: usize = 256;
/// Directions with less than this share of the largest variance are rounding error.
pub(super) const NOISE: f64 = 1e-13;

/// A column of ones, then the columns that vary on these rows, each with a variance of 1.
///
/// Level indicators stay implicit and so are not centred; the column of ones makes up for that.
pub(crate) struct Design<'m> {
    dense: Mat<f64>,
    /// Row by row, the ascending columns whose indicator is 1.
    active: Vec<u32>,
    n_factors: usize,
    /// What each stored column is multiplied by.
    scales: Vec<f64>,
    /// Each column's standard deviation in its own units; 0 for the ones.
    pub spreads: Vec<f64>,
    pub monitor: &'m Monitor,
}

impl<'m> Design<'m> {
    /// Takes at least two `rows`.
    pub fn new(encoded: &Encoded, rows: &[usize], monitor: &'m Monitor) -> Result<Self> {
        let (n_rows, degrees) = (rows.len(), (rows.len() - 1) as f64);
        let (mut numeric, mut factors) = (Vec::new(), Vec::new());
        for column in &encoded.columns {
            match column {
                EncodedColumn::Numbers(values) if varies(values, rows) => numeric.push(values),
                EncodedColumn::Levels { codes, n_levels } if varies(codes, rows) => {
                    factors.push((codes, *n_levels));
                }
                _ => {}
            }
        }

        let mut dense = Mat::ones(n_rows, 1 + numeric.len());
        let (mut scales, mut spreads) = (vec![1.0], vec![0.0]);
        for (index, values) in numeric.into_iter().enumerate() {
            monitor.check()?;
            let column = dense.col_as_slice_mut(1 + index);
            column.iter_mut().zip(rows).for_each(|(slot, &row)| *slot = values[row]);
            let range = centre(column);
            let spread = (dot(column, column) / degrees).sqrt();
            scales.push(1.0 / spread);
            spreads.push(spread * range);
        }

        let n_factors = factors.len();
        let mut active = vec![0; n_rows * n_factors];
        for (index, (codes, n_levels)) in factors.into_iter().enumerate() {
            monitor.check()?;
            let mut column_of = Vec::with_capacity(n_levels);
            for count in count_levels(rows.iter().map(|&row| codes[row]), n_levels) {
                column_of.push(scales.len() as u32);
                if count > 0 {
                    let spread =
                        (count as f64 * (1.0 - count as f64 / n_rows as f64) / degrees).sqrt();
                    scales.push(1.0 / spread);
                    spreads.push(spread);
                }
            }
            for (active, &row) in active.chunks_exact_mut(n_factors).zip(rows) {
                active[index] = column_of[codes[row] as usize];
            }
        }
        Ok(Self { dense, active, n_factors, scales, spreads, monitor })
    }

    pub fn n_rows(&self) -> usize {
        self.dense.nrows()
    }

    /// The number of columns, the ones included.
    pub fn width(&self) -> usize {
        self.scales.len()
    }

    pub fn is_wide(&self) -> bool {
        self.width() - 1 > self.n_rows()
    }

    /// Multiplies each column but the ones by `factor(column)`.
    pub fn rescale(&mut self, factor: impl Fn(usize) -> f64) {
        (1..self.width()).for_each(|column| self.scales[column] *= factor(column));
    }

    /// If there are more columns than rows, the same centred rows in fewer coordinates.
    pub fn compact(self) -> Result<Self> {
        if !self.is_wide() {
            return Ok(self);
        }
        let eigen = Eigen::new(self.centred_kernel()?, self.monitor)?;
        let n_null = eigen.n_null(NOISE);
        let mut scales = vec![1.0];
        scales.extend(eigen.values[n_null..].iter().map(|value| value.sqrt()));
        let dense = Mat::from_fn(self.n_rows(), scales.len(), |row, column| match column {
            0 => 1.0,
            _ => eigen.vectors[(row, n_null + column - 1)],
        });
        Ok(Self { dense, active: Vec::new(), n_factors: 0, scales, spreads: Vec::new(), ..self })
    }

    /// The matrix times `coefficients`: a number per row.
    pub fn times(&self, coefficients: &[f64], out: &mut [f64]) {
        let scaled: Vec<f64> = coefficients.iter().zip(&self.scales).map(|(a, b)| a * b).collect();
        let head = ColRef::from_slice(&scaled[..self.dense.ncols()]);
        out.par_chunks_mut(TASK_ROWS).enumerate().for_each(|(task, out)| {
            let start = task * TASK_ROWS;
            let dense = self.dense.subrows(start, out.len());
            matmul(ColMut::from_slice_mut(out), Accum::Replace, dense, head, 1.0, Par::Seq);
            for (slot, active) in out.iter_mut().zip(self.active_from(start)) {
                *slot += active.iter().map(|&column| scaled[column as usize]).sum::<f64>();
            }
        });
    }

    /// The sum of the rows, each times its weight: a number per column.
    pub fn weighted_sum(&self, weights: &[f64]) -> Result<Vec<f64>> {
        let mut sums = sum_over(0..self.n_rows(), &|rows| {
            self.monitor.check()?;
            let (mut sums, weights) = (vec![0.0; self.width()], &weights[rows.clone()]);
            let dense = self.dense.subrows(rows.start, rows.len()).transpose();
            let head = ColMut::from_slice_mut(&mut sums[..dense.nrows()]);
            matmul(head, Accum::Replace, dense, ColRef::from_slice(weights), 1.0, Par::Seq);
            for (weight, active) in weights.iter().zip(self.active_from(rows.start)) {
                active.iter().for_each(|&column| sums[column as usize] += weight);
            }
            Ok(sums)
        })?;
        sums.iter_mut().zip(&self.scales).for_each(|(sum, scale)| *sum *= scale);
        Ok(sums)
    }

    /// The diagonal of [`gram`](Self::gram).
    pub fn weighted_squares(&self, weights: &[f64]) -> Result<Vec<f64>> {
        // An indicator is its own square.
        let mut squares = self.weighted_sum(weights)?;
        for (column, (square, scale)) in squares.iter_mut().zip(&self.scales).enumerate() {
            if column < self.dense.ncols() {
                let values = self.dense.col_as_slice(column).iter().zip(weights);
                *square = scale * values.map(|(value, weight)| weight * value * value).sum::<f64>();
            }
            *square *= scale;
        }
        Ok(squares)
    }

    /// The sum of each row's outer product with itself, times its weight.
    pub fn gram(&self, weights: &[f64]) -> Result<Mat<f64>> {
        let width = self.width();
        let upper = sum_over(0..self.n_rows(), &|rows| self.upper_gram(rows, weights))?;
        Ok(Mat::from_fn(width, width, |i, j| {
            upper[i.max(j) * width + i.min(j)] * (self.scales[i] * self.scales[j])
        }))
    }

    fn upper_gram(&self, rows: Range<usize>, weights: &[f64]) -> Result<Vec<f64>> {
        let (width, n_dense) = (self.width(), self.dense.ncols());
        let mut upper = vec![0.0; width * width];
        let mut weighted = Mat::zeros(BLOCK.min(rows.len()), n_dense);
        let mut head = vec![0.0; n_dense];
        for start in rows.clone().step_by(BLOCK) {
            self.monitor.check()?;
            let block = start..rows.end.min(start + BLOCK);
            let weights = &weights[block.clone()];
            for column in 0..n_dense {
                let values = self.dense.col_as_slice(column)[block.clone()].iter().zip(weights);
                for (slot, (value, weight)) in
                    weighted.col_as_slice_mut(column).iter_mut().zip(values)
                {
                    *slot = value * weight;
                }
            }
            let corner = MatMut::from_column_major_slice_mut(&mut upper, width, width);
            add_upper_product(
                corner.submatrix_mut(0, 0, n_dense, n_dense),
                weighted.subrows(0, block.len()).transpose(),
                self.dense.subrows(start, block.len()),
            );
            for (row, (weight, active)) in weights.iter().zip(self.active_from(start)).enumerate() {
                head.iter_mut().zip(weighted.row(row).iter()).for_each(|(slot, &x)| *slot = x);
                for (index, &column) in active.iter().enumerate() {
                    let sums = &mut upper[column as usize * width..][..width];
                    sums.iter_mut().zip(&head).for_each(|(sum, value)| *sum += value);
                    active[..=index].iter().for_each(|&other| sums[other as usize] += weight);
                }
            }
        }
        Ok(upper)
    }

    /// The inner products of the centred rows.
    pub fn centred_kernel(&self) -> Result<Mat<f64>> {
        let (n_rows, n_dense) = (self.n_rows(), self.dense.ncols());
        let mut upper = Mat::zeros(n_rows, n_rows);
        for start in (1..n_dense).step_by(BLOCK) {
            self.monitor.check()?;
            let block = Mat::from_fn(n_rows, BLOCK.min(n_dense - start), |row, offset| {
                self.dense[(row, start + offset)] * self.scales[start + offset]
            });
            add_upper_product(upper.as_mut(), block.as_ref(), block.transpose());
        }
        for (row, active) in self.active_from(0).enumerate() {
            self.monitor.check()?;
            let squares: Vec<f64> =
                active.iter().map(|&j| self.scales[j as usize].powi(2)).collect();
            for (sum, other) in
                upper.col_as_slice_mut(row)[..=row].iter_mut().zip(self.active_from(0))
            {
                let shared = active.iter().zip(other).zip(&squares);
                *sum += shared.map(|((a, b), square)| f64::from(a == b) * square).sum::<f64>();
            }
        }
        let entry = |i: usize, j: usize| upper[(i.min(j), i.max(j))];
        let mean_of = |i| (0..n_rows).map(|j| entry(i, j)).sum::<f64>() / n_rows as f64;
        let means: Vec<f64> = (0..n_rows).map(mean_of).collect();
        let overall = crate::Summary::mean(&means);
        Ok(Mat::from_fn(n_rows, n_rows, |i, j| entry(i, j) - (means[i] + means[j]) + overall))
    }

    /// The active indicators of each row from `start` on; nothing if there are no factors.
    fn active_from(&self, start: usize) -> impl Iterator<Item = &[u32]> {
        self.active[start * self.n_factors..].chunks_exact(self.n_factors.max(1))
    }
}

fn varies<T: PartialEq>(values: &[T], rows: &[usize]) -> bool {
    rows.iter().any(|&row| values[row] != values[rows[0]])
}

fn add_upper_product(sum: MatMut<'_, f64>, left: MatRef<'_, f64>, right: MatRef<'_, f64>) {
    let (upper, full) = (BlockStructure::TriangularUpper, BlockStructure::Rectangular);
    triangular::matmul(sum, upper, Accum::Add, left, full, right, full, 1.0, Par::Seq);
}

/// Adds up `part` over pieces of `rows`, in parallel but always in the same order.
fn sum_over(
    rows: Range<usize>,
    part: &(impl Fn(Range<usize>) -> Result<Vec<f64>> + Sync),
) -> Result<Vec<f64>> {
    if rows.len() <= TASK_ROWS {
        return part(rows);
    }
    let middle = rows.start + rows.len() / 2;
    let (low, high) =
        rayon::join(|| sum_over(rows.start..middle, part), || sum_over(middle..rows.end, part));
    let mut sums = low?;
    sums.iter_mut().zip(high?).for_each(|(sum, other)| *sum += other);
    Ok(sums)
}
