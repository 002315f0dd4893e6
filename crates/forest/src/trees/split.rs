//! The best cut of one column, in each tree of a batch.

use fearless_simd::{f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::layout::Column;
use super::{LANES, Lanes};

/// A node with no more draws than this is a leaf.
const LEAF_DRAWS: f64 = 5.0;
/// The gain of a tree that cannot split.
pub(super) const NO_GAIN: f64 = -1.0;

/// A node's split: the bins of `column` below `cut` go left. Cut 0 splits off the missing values.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Split {
    pub column: usize,
    pub cut: usize,
    /// Whether missing values go left, if the node has any.
    pub missing_left: Option<bool>,
}

/// Each tree's best cut of one column.
#[derive(Default)]
pub(super) struct BestCuts {
    pub gain: Lanes<f64>,
    /// The first and last of the cuts that split the node's draws in the best way.
    first: Lanes<f64>,
    last: Lanes<f64>,
    /// 1 if missing values go left, -1 if right, and 0 if the node has none.
    missing_side: Lanes<f64>,
}

impl BestCuts {
    /// The split of `lane`, halfway between the occupied bins on either side.
    pub fn split(&self, column: usize, lane: usize) -> Split {
        let (first, last) = (self.first.0[lane] as usize, self.last.0[lane] as usize);
        let side = self.missing_side.0[lane];
        let cut = if first == 0 { 0 } else { (first + last) / 2 };
        Split { column, cut, missing_left: (side != 0.0).then_some(side > 0.0) }
    }
}

/// Searches a column's `histogram` in the trees of `lanes`.
///
/// The gain is Σ (S_L·n_R - S_R·n_L)² / (n_L·n_R) over the outputs. Within a node that orders splits
/// as S_L²/n_L + S_R²/n_R does, and it cancels nothing.
#[simd]
pub(super) fn search<S: Simd>(
    simd: S,
    column: &Column,
    histogram: &[Lanes<f64>],
    is_regression: bool,
    lanes: u32,
    best: &mut BestCuts,
) {
    let zero = f64x8::splat(simd, 0.0);
    match histogram.len() / column.n_bins {
        // With one output, the running sums stay in registers.
        2 => search_with(simd, column, histogram, is_regression, lanes, &mut [zero; 4], best),
        n_channels => {
            let scratch = &mut vec![zero; 2 * n_channels];
            search_with(simd, column, histogram, is_regression, lanes, scratch, best);
        }
    }
}

#[inline(always)]
fn search_with<S: Simd>(
    simd: S,
    column: &Column,
    histogram: &[Lanes<f64>],
    is_regression: bool,
    lanes: u32,
    scratch: &mut [f64x8<S>],
    best: &mut BestCuts,
) {
    let n_channels = scratch.len() / 2;
    let (totals, left) = scratch.split_at_mut(n_channels);
    let (present, missing) = histogram.split_at(column.n_present * n_channels);
    let splat = |value: f64| f64x8::splat(simd, value);
    let zero = splat(0.0);

    for part in (0..LANES / 8).filter(|part| (lanes >> (8 * part)) as u8 != 0) {
        let own = 8 * part..8 * part + 8;
        let read = |entry: &Lanes<f64>| f64x8::from_slice(simd, &entry.0[own.clone()]);
        totals.fill(zero);
        for bin in histogram.chunks_exact(n_channels) {
            for (total, entry) in totals.iter_mut().zip(bin) {
                *total += read(entry);
            }
        }
        let n_draws = totals[0];
        let n_missing = if missing.is_empty() { zero } else { read(&missing[0]) };

        // For regression, only a pure node has no split with a positive gain.
        let floor = splat(if is_regression { 0.0 } else { NO_GAIN });
        let (mut gain, mut first, mut last, mut side) = (floor, zero, zero, zero);
        for missing_left in [false, true].into_iter().take(1 + usize::from(!missing.is_empty())) {
            let (this_side, n_most) =
                if missing_left { (1.0, n_draws) } else { (-1.0, n_draws - n_missing) };
            let (mut n_left, mut n_best) = (zero, splat(-1.0));
            left.fill(zero);
            for cut in usize::from(!missing_left)..column.n_present {
                let bin = if cut == 0 { missing } else { &present[(cut - 1) * n_channels..] };
                let bin = &bin[..n_channels];
                n_left += read(&bin[0]);
                let n_right = n_draws - n_left;
                let mut contrast = zero;
                for output in 1..n_channels {
                    left[output] += read(&bin[output]);
                    let difference =
                        left[output] * n_right - (totals[output] - left[output]) * n_left;
                    contrast += difference * difference;
                }
                let candidate = contrast / (n_left * n_right);
                let wins = candidate.simd_gt(gain) & n_left.simd_gt(zero) & n_left.simd_lt(n_most);
                gain = wins.select(candidate, gain);
                first = wins.select(splat(cut as f64), first);
                side = wins.select(splat(this_side), side);
                n_best = wins.select(n_left, n_best);
                last = n_left.simd_eq(n_best).select(splat(cut as f64), last);
            }
        }

        let mut splits = n_draws.simd_gt(splat(LEAF_DRAWS)) & gain.simd_gt(floor);
        if !is_regression {
            let mut commonest = zero;
            for &total in &totals[1..] {
                commonest = commonest.max(total);
            }
            splits &= commonest.simd_gt(zero) & commonest.simd_lt(n_draws);
        }
        splits.select(gain, splat(NO_GAIN)).store_slice(&mut best.gain.0[own.clone()]);
        first.store_slice(&mut best.first.0[own.clone()]);
        last.store_slice(&mut best.last.0[own.clone()]);
        n_missing.simd_gt(zero).select(side, zero).store_slice(&mut best.missing_side.0[own]);
    }
}
