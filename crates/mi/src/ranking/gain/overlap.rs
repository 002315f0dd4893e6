//! How much of each candidate the picks already hold.
//!
//! It is measured once for each pick, with the curvatures of the model without columns. Later
//! curvatures would leave the candidates a little less, so the tests err on the safe side.

use std::ops::Range;

use tabsight_additive::Projection;
use tabsight_base::Result;

use super::basis::{Basis, add_scaled, dot};
use super::candidate::Candidate;
use super::problem::Problem;
use crate::binning::Purpose;
use crate::packed::{Key, LevelSums, Summand, SumsQuery};

/// The most numbers that all the overlaps hold. Beyond that, later picks are not projected out.
const MAX_CELLS: usize = 1 << 24;
/// In a table of four times as many rows, this many show which columns overlap a pick at all.
const SCOUTED_ROWS: usize = 1 << 13;
/// The columns that a pick is set against, where not all are.
const LIKELIEST: usize = 300;
/// Binning blurs a column by up to about this over its bins squared, as a share of its variance.
const BLUR: f64 = 30.0;

/// The functions of the picks, in the order in which they came.
#[derive(Clone, Debug, Default)]
pub(super) struct Span {
    /// Each one's column, and its place in that column's basis.
    pub functions: Vec<(usize, usize)>,
    pub factor: Projection,
}

/// A candidate's functions against those of the [`Span`].
#[derive(Clone, Debug, Default)]
pub(super) struct Overlap {
    /// A row for each function of the span; rows of zeros at the end are left out.
    cross: Vec<f64>,
    /// The covariance of the part of its functions that the span holds.
    held: Vec<f64>,
    /// The factor of the covariance that is left, unless nothing is held.
    pub factor: Option<Projection>,
    /// Whether the picks tell its trend, to within the width of its bins.
    pub is_determined: bool,
}

impl Overlap {
    /// Takes from each of the `values` of the candidate's functions what it shares with the
    /// span's functions, when these have the `coefficients`.
    pub fn subtract(&self, coefficients: &[f64], values: &mut [f64]) {
        for (row, coefficient) in self.cross.chunks_exact(values.len()).zip(coefficients) {
            add_scaled(values, -coefficient, row);
        }
    }

    /// The coefficients with which the span imitates this combination of the functions.
    pub fn imitation(&self, span: &Span, combination: &[f64]) -> Vec<f64> {
        let rows = self.cross.chunks_exact(combination.len());
        let mut shared: Vec<f64> = rows.map(|row| dot(row, combination)).collect();
        shared.resize(span.functions.len(), 0.0);
        span.factor.solve(&mut shared);
        shared
    }

    /// The first few of the `earlier` columns of the span that together imitate `share` of this
    /// combination of the functions, the closest first; or none.
    pub fn imitators(
        &self,
        span: &Span,
        earlier: &[usize],
        effect: &[f64],
        share: f64,
    ) -> Vec<usize> {
        let rows = self.cross.chunks_exact(effect.len());
        let mut shared: Vec<f64> = rows.map(|row| dot(row, effect)).collect();
        shared.resize(span.functions.len(), 0.0);
        let by_column = |shared: &[f64]| {
            let part = |column: usize| {
                let own = span.functions.iter().zip(shared).filter(|(it, _)| it.0 == column);
                own.map(|(_, value)| value * value).sum::<f64>()
            };
            let mut parts = Vec::from_iter(earlier.iter().map(|&column| (column, part(column))));
            parts.sort_by(|a, b| (b.1 as f32).total_cmp(&(a.1 as f32)));
            parts
        };
        let mut needed = share * dot(effect, effect);
        if let Some(&(column, _)) = by_column(&shared).first().filter(|it| it.1 >= needed) {
            return vec![column];
        }
        span.factor.whiten(&mut shared);
        let mut found = Vec::new();
        for (column, part) in by_column(&shared) {
            found.push(column);
            needed -= part;
            if needed <= 0.0 {
                return found;
            }
        }
        Vec::new()
    }

    /// The share of the simplest shape's variance that the picks leave.
    pub fn novelty(&self, basis: &Basis) -> f64 {
        let (size, n_used) = (basis.n_functions(), basis.shapes[0].n_functions);
        1.0 - self.held.iter().step_by(size + 1).take(n_used).sum::<f64>() / n_used as f64
    }
}

impl Span {
    /// Adds some `functions` of the candidate at `pick`, and updates the active candidates.
    pub fn extend(
        &mut self,
        problem: &Problem<'_>,
        candidates: &mut [Candidate],
        pick: usize,
        functions: Range<usize>,
    ) -> Result<()> {
        let active = candidates.iter().filter(|candidate| candidate.is_active);
        let size: usize = active.map(|candidate| candidate.basis.n_functions()).sum();
        if functions.is_empty() || (self.functions.len() + functions.len()) * size > MAX_CELLS {
            return Ok(());
        }
        let crosses = measure(problem, candidates, pick, functions.clone())?;
        let n_bins = Purpose::Curve.n_bins(problem.plan.weights.n_rows);
        let blur = (BLUR / (n_bins * n_bins) as f64).min(0.05);

        // For each new function: its imitation by the earlier ones, and its variance beyond that.
        let (first, mut steps) = (self.functions.len(), Vec::new());
        for (at, function) in functions.enumerate() {
            let with = |&(column, other): &(usize, usize)| {
                let owner = candidates.partition_point(|candidate| candidate.column() < column);
                let cell = at * candidates[owner].basis.n_functions() + other;
                crosses[owner].get(cell).copied().unwrap_or(0.0)
            };
            let mut shared: Vec<f64> = self.functions.iter().map(with).collect();
            let left = self.factor.push(shared.iter().copied(), 1.0, blur / 2.0);
            self.factor.solve(&mut shared);
            self.functions.push((candidates[pick].column(), function));
            steps.push((shared, if left > blur / 2.0 { 1.0 / left } else { 0.0 }));
        }
        problem.source.update(
            candidates,
            32,
            |(at, Candidate { basis, overlap, is_active, .. })| {
                if !*is_active || crosses[at].is_empty() && overlap.cross.is_empty() {
                    return;
                }
                let size = basis.n_functions();
                overlap.held.resize(size * size, 0.0);
                overlap.cross.resize(first * size, 0.0);
                overlap.cross.extend(&crosses[at]);
                overlap.cross.resize((first + steps.len()) * size, 0.0);
                for (imitation, precision) in &steps {
                    let mut new = overlap.cross[imitation.len() * size..][..size].to_vec();
                    overlap.subtract(imitation, &mut new);
                    for (row, value) in overlap.held.chunks_exact_mut(size).zip(&new) {
                        add_scaled(row, value * precision, &new);
                    }
                }
                let left = |a: usize, b: usize| f64::from(a == b) - overlap.held[a * size + b];
                let factor = Projection::from_fn(size, left, |_| blur);
                overlap.is_determined = match basis.trend {
                    Some(trend) => factor.is_skipped(trend),
                    None => (0..size).all(|function| factor.is_skipped(function)),
                };
                overlap.factor = Some(factor);
            },
        );
        Ok(())
    }
}

/// For each candidate, the covariance of each new function with each of its own; or nothing.
fn measure(
    problem: &Problem<'_>,
    candidates: &[Candidate],
    pick: usize,
    functions: Range<usize>,
) -> Result<Vec<Vec<f64>>> {
    let basis = &candidates[pick].basis;
    let values = basis.functions().take(functions.end).skip(functions.start).map(<[f64]>::to_vec);
    let summand = Summand::Products { key: basis.key.clone(), functions: values.collect() };
    let ask = |wanted: &[usize], thinning: usize| {
        let keys: Vec<Key> = wanted.iter().map(|&at| candidates[at].basis.key.clone()).collect();
        let query = SumsQuery::new(problem.null.predictor.clone(), summand.clone(), keys);
        let sums = problem.source.sums(SumsQuery { thinning, ..query }, problem.monitor)?;
        let mass: f64 = sums.totals.iter().map(|total| total[2]).sum();
        let read = |at: usize| {
            Ok(covariances(
                &candidates[wanted[at]].basis,
                &sums.by_level[at],
                functions.len(),
                mass,
            ))
        };
        problem.source.map(wanted.len(), read).map(|found| (found, sums.n_rows))
    };

    let mut wanted: Vec<usize> =
        (0..candidates.len()).filter(|&at| candidates[at].is_active).collect();
    if !problem.compares_all && wanted.len() > LIKELIEST {
        let gain = |at: usize| candidates[at].best.gain as f32;
        wanted.sort_by(|&a, &b| gain(b).total_cmp(&gain(a)));
        let mut places = 0..;
        wanted.retain(|&at| places.next() < Some(LIKELIEST) || candidates[at].shape.is_some());
    }
    let weights = &problem.plan.weights;
    let thinning = weights.effective_rows() as usize / SCOUTED_ROWS;
    if thinning >= 4 && wanted.len() > 16 && !problem.plan.is_sparse {
        let (scouted, n_rows) = ask(&wanted, thinning)?;
        let n_rows = n_rows as f64 * weights.effective_rows() / weights.n_rows as f64;
        let mut scouted = scouted.iter();
        wanted.retain(|&at| {
            let cross = scouted.next().map_or(&[][..], Vec::as_slice);
            let freedom = cross.len() as f64;
            let stands_out = n_rows * dot(cross, cross) > freedom + 6.0 * freedom.sqrt() + 6.0;
            stands_out || at == pick
        });
    }
    let mut crosses = vec![Vec::new(); candidates.len()];
    wanted.iter().zip(ask(&wanted, 1)?.0).for_each(|(&at, cross)| crosses[at] = cross);
    Ok(crosses)
}

fn covariances(basis: &Basis, sums: &LevelSums, n_new: usize, mass: f64) -> Vec<f64> {
    let mut found = Vec::with_capacity(n_new * basis.n_functions());
    for new in 0..n_new {
        let by_level = sums.at(new);
        found.extend(basis.functions().map(|function| dot(function, &by_level) / mass));
    }
    found
}
