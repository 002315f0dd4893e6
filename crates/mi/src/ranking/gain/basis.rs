//! The functions of a column's bins, or of a pair's cells, from which its effect is built.

use std::f64::consts::PI;

use crate::moments::{Moments, middle_ranks, normal_scores};
use crate::packed::{Bands, Key};
use crate::plan::FeaturePlan;

/// The terms of the two curves, the trend included.
const CURVE_TERMS: [usize; 2] = [4, 9];
/// The commonest levels of a categorical column have a function each, up to this many.
const MAX_INDICATORS: usize = 12;
/// How the chance of a false claim is shared out among a trend, the curves and separate levels.
const PRIORS: [f64; 4] = [0.65, 0.2, 0.1, 0.05];
/// A function of which the earlier ones leave less than this share is dropped.
const DEPENDENT: f64 = 1e-8;

/// One way to use a [`Basis`]: its first functions, and perhaps a free effect for each level too.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shape {
    pub n_functions: usize,
    pub has_levels: bool,
    /// Its share of the basis's chance of a false claim.
    pub prior: f64,
}

#[derive(Debug)]
pub(super) struct Basis {
    pub key: Key,
    /// Each level's share of the curvature: for a column, before any is in the model.
    pub shares: Vec<f64>,
    /// One function after another. Under `shares` they are orthonormal, with the mean 0.
    values: Vec<f64>,
    /// From simple to flexible; none if nothing varies.
    pub shapes: Vec<Shape>,
    /// The place of the trend among the functions. Before it is only that for missing values.
    pub trend: Option<usize>,
}

impl Basis {
    pub fn of_column(column: usize, feature: &FeaturePlan, masses: Vec<f64>) -> Self {
        let mut basis = Self::new(Key::Column(column), masses);
        let n_levels = basis.shares.len();
        let indicator = |level: usize| (0..n_levels).map(move |at| f64::from(at == level));
        if feature.positions.is_empty() {
            let mut commonest: Vec<usize> = (0..n_levels).collect();
            commonest.sort_by(|&a, &b| basis.shares[b].total_cmp(&basis.shares[a]));
            commonest.iter().take(MAX_INDICATORS).for_each(|&level| basis.push(indicator(level)));
            basis.close_shape(1.0, basis.n_spare_levels() > 0);
            return basis.normalized();
        }

        if feature.binning.has_missing {
            basis.push(indicator(n_levels - 1));
        }
        let (trend, ranks) = trend_and_ranks(&feature.positions, &basis.shares);
        let before = basis.n_functions();
        basis.push(trend.iter().copied());
        basis.trend = (basis.n_functions() > before).then_some(before);
        basis.close_shape(PRIORS[0], false);
        basis.push(trend.iter().map(|value| value * value));
        // cos(kπ·rank), by Chebyshev's recurrence.
        let first: Vec<f64> = ranks.iter().map(|rank| libm::cos(PI * rank)).collect();
        let (mut previous, mut wave) = (vec![1.0; n_levels], first.clone());
        for n_terms in 3..=CURVE_TERMS[1] {
            basis.push(wave.iter().copied());
            for ((previous, wave), first) in previous.iter_mut().zip(&mut wave).zip(&first) {
                (*previous, *wave) = (*wave, 2.0 * first * *wave - *previous);
            }
            if let Some(curve) = CURVE_TERMS.iter().position(|&size| size == n_terms) {
                basis.close_shape(PRIORS[1 + curve], false);
            }
        }
        basis.close_shape(PRIORS[3], basis.n_spare_levels() > 0);
        basis.normalized()
    }

    /// What the cells of a grid tell beyond its rows and columns: first the product of two trends.
    pub fn of_pair(axes: [Bands; 2], masses: Vec<f64>) -> Self {
        let (n_cells, width) = (masses.len(), axes[1].n_bands);
        let mut basis = Self::new(Key::Grid(axes), masses);
        for band in 1..width.max(n_cells / width) {
            basis.push((0..n_cells).map(|cell| f64::from(cell / width == band)));
            basis.push((0..n_cells).map(|cell| f64::from(cell % width == band)));
        }
        let n_margins = basis.n_functions();
        basis.push((0..n_cells).map(|cell| (cell / width * (cell % width)) as f64));
        let n_trends = basis.n_functions() - n_margins;
        (0..n_cells).for_each(|own| basis.push((0..n_cells).map(|cell| f64::from(cell == own))));
        basis.values.drain(..n_margins * n_cells);
        let shape = |n_functions| Shape { n_functions, has_levels: false, prior: 1.0 };
        basis.shapes = vec![shape(n_trends), shape(basis.n_functions())];
        basis.shapes.dedup_by_key(|shape| shape.n_functions);
        basis.shapes.retain(|shape| shape.n_functions > 0);
        basis.normalized()
    }

    fn new(key: Key, mut shares: Vec<f64>) -> Self {
        let total: f64 = shares.iter().sum();
        // The usual level of a sparse column comes by subtraction, and may be rounding error.
        let share = |mass: f64| if mass > 1e-13 * total { mass / total } else { 0.0 };
        shares.iter_mut().for_each(|mass| *mass = share(*mass));
        Self { key, shares, values: Vec::new(), shapes: Vec::new(), trend: None }
    }

    pub fn n_levels(&self) -> usize {
        self.shares.len()
    }

    pub fn n_functions(&self) -> usize {
        self.values.len() / self.n_levels()
    }

    pub fn functions(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.n_levels())
    }

    /// The degrees of freedom that separate levels have beyond all the functions.
    pub fn n_spare_levels(&self) -> usize {
        let n_used = self.shares.iter().filter(|&&share| share > 0.0).count();
        n_used.saturating_sub(1 + self.n_functions())
    }

    /// Adds what the earlier functions leave of this one (Gram and Schmidt).
    fn push(&mut self, function: impl Iterator<Item = f64>) {
        let start = self.values.len();
        self.values.extend(function);
        let (earlier, new) = self.values.split_at_mut(start);
        let (whole, mean) = (product(new, new, &self.shares), dot(new, &self.shares));
        new.iter_mut().for_each(|value| *value -= mean);
        for other in earlier.chunks_exact(new.len()) {
            add_scaled(new, -product(new, other, &self.shares), other);
        }
        let left = product(new, new, &self.shares);
        if left > DEPENDENT * whole {
            let scale = left.sqrt().recip();
            for (value, &share) in new.iter_mut().zip(&self.shares) {
                *value = if share > 0.0 { *value * scale } else { 0.0 };
            }
        } else {
            self.values.truncate(start);
        }
    }

    fn close_shape(&mut self, prior: f64, has_levels: bool) {
        let n_functions = self.n_functions();
        match self.shapes.last_mut() {
            Some(last) if last.n_functions == n_functions && !has_levels => last.prior += prior,
            _ if n_functions == 0 => {}
            _ => self.shapes.push(Shape { n_functions, has_levels, prior }),
        }
    }

    fn normalized(mut self) -> Self {
        let total: f64 = self.shapes.iter().map(|shape| shape.prior).sum();
        self.shapes.iter_mut().for_each(|shape| shape.prior /= total);
        self
    }
}

/// Each level's standardised value, or its normal score where a few rows would decide a slope; and
/// its rank from 0 to 1. A level for missing values gets the middle of both.
fn trend_and_ranks(positions: &[f64], shares: &[f64]) -> (Vec<f64>, Vec<f64>) {
    let mut order: Vec<usize> = (0..positions.len()).collect();
    order.sort_by(|&a, &b| positions[a].total_cmp(&positions[b]));
    let masses: Vec<f64> = order.iter().map(|&level| shares[level]).collect();
    let moments = Moments::of(positions.iter().copied().zip(shares.iter().copied()));
    let standardized = |&level: &usize| (positions[level] - moments.mean) / moments.deviation;
    let values = match moments.deviation > 1e-30 && !moments.has_heavy_tails() {
        true => order.iter().map(standardized).collect(),
        false => normal_scores(&masses),
    };
    let (mut trend, mut ranks) = (vec![0.0; shares.len()], vec![0.5; shares.len()]);
    for ((&level, value), rank) in order.iter().zip(values).zip(middle_ranks(&masses)) {
        (trend[level], ranks[level]) = (value, rank);
    }
    (trend, ranks)
}

/// In four lanes, so that the additions overlap.
#[inline]
pub(super) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<4>(), b[..length].as_chunks::<4>());
    let mut lanes = [0.0; 4];
    for (a, b) in a.iter().zip(b) {
        lanes = std::array::from_fn(|at| lanes[at] + a[at] * b[at]);
    }
    lanes.iter().sum::<f64>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f64>()
}

#[inline]
pub(super) fn add_scaled(sums: &mut [f64], factor: f64, terms: &[f64]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
}

fn product(a: &[f64], b: &[f64], shares: &[f64]) -> f64 {
    a.iter().zip(b).zip(shares).map(|((a, b), share)| a * b * share).sum()
}
