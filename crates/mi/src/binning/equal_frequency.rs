//! The `auto` rule: bins of equal frequency that respect ties.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use tabsight_base::cuts::Quantiles;
use tabsight_base::quantile::few_distinct;
use tabsight_base::simd::level;

use super::{Purpose, Sample, cube_root_up};

const MAX_AUTO_BINS: usize = 16;
const CURVE_BINS: [usize; 2] = [8, 64];
/// Shares of the weight are whole numbers of these parts, so that equal weights give the same bins
/// as none.
const SHARE_PARTS: u128 = 1 << 24;
/// A whole-number target keeps up to this many values as classes,
const MAX_TARGET_CLASSES: usize = 100;
/// if it has at least this many rows for each.
const ROWS_PER_TARGET_CLASS: usize = 20;

/// The inner edges of a column that varies. Each is a value of the column.
pub(super) fn edges(sample: Sample<'_>, purpose: Purpose) -> Vec<f64> {
    let n_bins = purpose.n_bins(sample.n_present);
    let n_classes = MAX_TARGET_CLASSES.min(sample.n_present / ROWS_PER_TARGET_CLASS);
    let most = if purpose == Purpose::Target { n_bins.max(n_classes) } else { n_bins };
    let values = sample.distinct.unwrap_or(sample.values);
    let distinct = few_distinct(values, most)
        .filter(|found| found.len() <= n_bins || found.iter().all(|value| value.fract() == 0.0));
    let mut edges = distinct.unwrap_or_else(|| cut_at_quantiles(sample, n_bins, purpose));
    edges.retain(|edge| (sample.range.min..sample.range.max).contains(edge));
    edges.sort_unstable_by(f64::total_cmp);
    edges.dedup();
    if edges.is_empty() {
        // Only a sample can miss every value below the maximum.
        edges.push(sample.range.min);
    }
    edges
}

impl Purpose {
    /// The most bins that this rule makes of `n_values`.
    pub(crate) fn n_bins(self, n_values: usize) -> usize {
        match self {
            Self::Curve => (2 * n_values.isqrt()).clamp(CURVE_BINS[0], CURVE_BINS[1]),
            Self::Feature | Self::Target => cube_root_up(n_values).clamp(2, MAX_AUTO_BINS),
        }
    }

    /// The share of the weight up to an `edge`, as a fraction.
    fn share_below(self, edge: usize, n_bins: usize) -> (u128, u128) {
        if self != Self::Curve {
            return (edge as u128, n_bins as u128);
        }
        let share = (1.0 - libm::cos(std::f64::consts::PI * edge as f64 / n_bins as f64)) / 2.0;
        ((share * SHARE_PARTS as f64).round() as u128, SHARE_PARTS)
    }
}

/// The distinct values, unless there are more than this rule ever keeps.
pub(crate) fn distinct_to_keep(values: &[f64]) -> Option<Vec<f64>> {
    few_distinct(values, MAX_TARGET_CLASSES)
}

fn cut_at_quantiles(sample: Sample<'_>, n_bins: usize, purpose: Purpose) -> Vec<f64> {
    let quantiles = Quantiles::new(sample.values, sample.weights);
    let rank = |edge: usize| {
        let (parts, whole) = purpose.share_below(edge, n_bins);
        ((parts * u128::from(quantiles.total())).div_ceil(whole) as u64).checked_sub(1)
    };
    let ranks: Vec<u64> = (1..n_bins).filter_map(rank).collect();
    let mut edges = Vec::new();
    for equal in quantiles.at(&ranks).chunk_by(|a, b| a == b) {
        edges.push(equal[0]);
        // A value that fills a bin by itself is not mixed with smaller ones.
        if equal[0] > sample.range.min && (equal.len() > 1 || equal[0] == sample.range.max) {
            edges.push(dispatch!(level(), simd => largest_below(simd, sample.values, equal[0])));
        }
    }
    edges
}

#[simd]
fn largest_below<S: Simd>(simd: S, values: &[f64], bound: f64) -> f64 {
    let none = S::f64s::splat(simd, f64::NEG_INFINITY);
    let blocks = values.chunks_exact(S::f64s::LEN);
    let rest = blocks.remainder().iter().filter(|&&value| value < bound);
    let mut largest = none;
    for block in blocks {
        let block = S::f64s::from_slice(simd, block);
        largest = largest.max(block.simd_lt(bound).select(block, none));
    }
    rest.fold(largest.reduce_max(), |largest, &value| largest.max(value))
}
