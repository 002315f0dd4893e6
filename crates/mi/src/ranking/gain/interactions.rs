//! The screen of many pairs of columns for what they tell only together.

use std::cmp::Ordering;
use std::sync::Arc;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use tabsight_base::Result;

use super::basis::Basis;
use super::candidate::Candidate;
use super::problem::{Fit, Problem};
use crate::bands::bands_of;
use crate::packed::{Key, PairCells, PairQuery};

/// Partners that are scored together.
const LANES: usize = 16;
/// The most bands of a column in a pair.
pub const MAX_BANDS: usize = 8;

/// Which pairs to screen. Columns are places in [`Problem::bases`].
pub(super) struct PairScreen<'a> {
    pub columns: &'a [usize],
    /// The columns that are paired with all others, or `None` for every pair.
    pub pivots: Option<&'a [usize]>,
    pub n_bands: usize,
    /// About the most rows that are counted.
    pub n_rows: usize,
    pub n_wanted: usize,
    /// What the candidates' p-values allow for.
    pub n_tries: f64,
}

impl PairScreen<'_> {
    /// The likeliest of the pairs of table columns that are `wanted`, given the model's `fit`.
    pub fn run(
        &self,
        problem: &Problem<'_>,
        fit: &Fit,
        wanted: impl Fn([usize; 2]) -> bool + Sync,
    ) -> Result<Vec<Candidate>> {
        let banded = |&at: &usize| {
            let (column, basis) = &problem.bases[at];
            bands_of(*column, problem.plan.feature(*column), &basis.shares, self.n_bands)
        };
        let place = |pivot: &usize| self.columns.iter().position(|column| column == pivot);
        let query = PairQuery {
            predictor: fit.predictor.clone(),
            columns: self.columns.iter().map(banded).collect(),
            n_bands: self.n_bands,
            pivots: match self.pivots {
                Some(pivots) => pivots.iter().filter_map(place).collect(),
                None => (0..self.columns.len().saturating_sub(1)).collect(),
            },
            is_triangle: self.pivots.is_none(),
            thinning: (fit.n_rows as usize / self.n_rows).max(1),
        };
        if query.pivots.is_empty() || self.columns.len() < 2 {
            return Ok(Vec::new());
        }
        let read = |cells: &PairCells| {
            let (level, n_bands) = (tabsight_base::simd::level(), self.n_bands);
            let merits = dispatch!(level, simd => merits(simd, cells, n_bands));
            let (mut found, mut bar) = (Vec::new(), f32::NEG_INFINITY);
            for (partner, merit) in cells.partners.clone().zip(merits) {
                let pair = [cells.pivot.min(partner), cells.pivot.max(partner)];
                if merit > bar
                    && pair[0] != pair[1]
                    && wanted(pair.map(|at| query.columns[at].column))
                {
                    found.push((merit, pair));
                    if found.len() > 2 * self.n_wanted {
                        bar = found.select_nth_unstable_by(self.n_wanted - 1, best_first).1.0;
                        found.truncate(self.n_wanted);
                    }
                }
            }
            found
        };
        let mut found = problem.source.pairs(&query, read, problem.monitor)?.concat();
        // Two pivots both list their pair.
        if found.len() > 2 * self.n_wanted {
            found.select_nth_unstable_by(2 * self.n_wanted, best_first);
            found.truncate(2 * self.n_wanted);
        }
        found.sort_unstable_by(best_first);
        found.dedup_by_key(|(_, pair)| *pair);
        found.truncate(self.n_wanted);

        let axes: Vec<_> =
            found.iter().map(|(_, pair)| pair.map(|at| query.columns[at].clone())).collect();
        let masses = problem.masses(fit, axes.iter().cloned().map(Key::Grid).collect())?;
        let bases =
            axes.into_iter().zip(masses).map(|(axes, sums)| Basis::of_pair(axes, sums.at(0)));
        let bases = bases.filter(|basis| !basis.shapes.is_empty());
        Ok(bases.map(|basis| Candidate::new(Arc::new(basis), self.n_tries)).collect())
    }
}

fn best_first(a: &(f32, [usize; 2]), b: &(f32, [usize; 2])) -> Ordering {
    b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))
}

type Lanes = [f32; LANES];

#[inline(always)]
fn lanes(value: impl Fn(usize) -> f32) -> Lanes {
    let mut lanes = [0.0; LANES];
    lanes.iter_mut().enumerate().for_each(|(at, lane)| *lane = value(at));
    lanes
}

/// The cells of a pivot with the partners from `first` on, one to a lane.
struct Grid<'a> {
    cells: &'a PairCells,
    n_bands: usize,
    first: usize,
}

impl Grid<'_> {
    #[inline(always)]
    fn line(&self, own: usize, other: usize, place: usize) -> Lanes {
        let Self { cells, n_bands, first } = self;
        let line = (own * n_bands + other) * (1 + cells.squares.len()) + place;
        let rest = &cells.values[line * cells.partners.len() + first..];
        rest.first_chunk().copied().unwrap_or_else(|| lanes(|at| *rest.get(at).unwrap_or(&0.0)))
    }

    #[inline(always)]
    fn margins(&self, place: usize) -> [[Lanes; MAX_BANDS]; 2] {
        let mut sums = [[[0.0; LANES]; MAX_BANDS]; 2];
        for own in 0..self.n_bands {
            for other in 0..self.n_bands {
                let cell = self.line(own, other, place);
                sums[0][own] = lanes(|at| sums[0][own][at] + cell[at]);
                sums[1][other] = lanes(|at| sums[1][other][at] + cell[at]);
            }
        }
        sums
    }
}

/// For each partner, about the z-score of the product of two trends or of all cells together,
/// whichever is larger. It is exact only for unrelated columns, and serves to make a shortlist.
#[simd]
#[allow(clippy::needless_range_loop)]
fn merits<S: Simd>(_: S, cells: &PairCells, n_bands: usize) -> Vec<f32> {
    let (n_partners, n_outputs) = (cells.partners.len(), cells.squares.len());
    let n_free = n_outputs.saturating_sub(1).max(1) as f32;
    let mut merits = Vec::with_capacity(n_partners + LANES);
    for first in (0..n_partners).step_by(LANES) {
        let grid = Grid { cells, n_bands, first };
        let sizes = grid.margins(0);
        let (mut total, mut centres, mut n_used) =
            ([0.0; LANES], [[0.0; LANES]; 2], [[-1.0; LANES]; 2]);
        for band in 0..n_bands {
            total = lanes(|at| total[at] + sizes[0][band][at]);
            for side in 0..2 {
                let size = sizes[side][band];
                centres[side] = lanes(|at| centres[side][at] + band as f32 * size[at]);
                n_used[side] = lanes(|at| n_used[side][at] + size[at].min(1.0));
            }
        }
        let centres = centres.map(|sum| lanes(|at| sum[at] / total[at]));
        let (mut of_cells, mut of_trends) = ([0.0; LANES], [0.0; LANES]);
        for (output, squares) in cells.squares.iter().enumerate().filter(|it| *it.1 > 0.0) {
            let mut means = grid.margins(1 + output);
            let (mut all, mut explained) = ([0.0; LANES], [0.0; LANES]);
            for band in 0..n_bands {
                all = lanes(|at| all[at] + means[0][band][at]);
                for side in 0..2 {
                    let sum = means[side][band];
                    means[side][band] = lanes(|at| sum[at] / sizes[side][band][at].max(1.0));
                    explained = lanes(|at| explained[at] - sum[at] * means[side][band][at]);
                }
            }
            let mean = lanes(|at| all[at] / total[at]);
            let (mut along, mut variance) = ([0.0; LANES], [1e-3; LANES]);
            for own in 0..n_bands {
                for other in 0..n_bands {
                    let (size, sum) = (grid.line(own, other, 0), grid.line(own, other, 1 + output));
                    explained = lanes(|at| explained[at] + sum[at] * sum[at] / size[at].max(1.0));
                    let additive = lanes(|at| means[0][own][at] + means[1][other][at] - mean[at]);
                    let product =
                        lanes(|at| (own as f32 - centres[0][at]) * (other as f32 - centres[1][at]));
                    along =
                        lanes(|at| along[at] + product[at] * (sum[at] - size[at] * additive[at]));
                    variance = lanes(|at| variance[at] + size[at] * product[at] * product[at]);
                }
            }
            let precision = lanes(|at| total[at] / squares);
            of_cells =
                lanes(|at| of_cells[at] + (explained[at] + all[at] * mean[at]) * precision[at]);
            of_trends =
                lanes(|at| of_trends[at] + along[at] * along[at] / variance[at] * precision[at]);
        }
        // The root of a χ² is nearly normal, with the variance ½.
        let z = |statistic: f32, freedom: f32| statistic.max(0.0).sqrt() - (freedom - 0.5).sqrt();
        merits.extend(lanes(|at| {
            let freedom = (n_used[0][at] * n_used[1][at]).max(1.0) * n_free;
            z(of_cells[at], freedom).max(z(of_trends[at], n_free))
        }));
    }
    merits.truncate(n_partners);
    merits
}
