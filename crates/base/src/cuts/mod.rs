//! Cutting numbers into bins at their weighted quantiles.
//!
//! A cut sends the values below it to the left. Every result is exact, and ignores the rows' order.

mod quantiles;

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;
pub use quantiles::Quantiles;

use crate::quantile::few_distinct;

/// Weights as whole numbers in the same proportions, whose sums are exact in any order.
pub fn whole_weights(weights: &[f64]) -> Vec<u64> {
    let largest = weights.iter().copied().fold(0.0, f64::max);
    let exponent = whole_weight_exponent(largest, weights.len());
    let whole = |&weight: &f64| (libm::scalbn(weight, exponent) as u64).max((weight > 0.0).into());
    weights.iter().map(whole).collect()
}

/// The power of two by which [`whole_weights`] scales: as much as keeps the total below 2⁶².
pub fn whole_weight_exponent(largest: f64, n_rows: usize) -> i32 {
    62 - (usize::BITS - n_rows.leading_zeros()) as i32 - libm::frexp(largest).1
}

/// Ascending cuts into about `n_bins` bins of equal weight. Each is the least value of its bin.
///
/// With no more distinct values than bins, each has its own; so has a value that fills a bin.
pub fn equal_frequency(values: &[f64], weights: Option<&[u64]>, n_bins: usize) -> Vec<f64> {
    if let Some(distinct) = few_distinct(values, n_bins) {
        return distinct.into_iter().skip(1).collect();
    }
    let quantiles = Quantiles::new(values, weights);
    let rank = |edge: usize| (edge as u128 * u128::from(quantiles.total()) / n_bins as u128) as u64;
    let found = quantiles.at(&(0..n_bins).map(rank).collect::<Vec<_>>());
    let mut wanted = Vec::new();
    for equal in found.chunk_by(|a, b| a == b) {
        wanted.push(equal[0]);
        wanted.extend((equal.len() > 1).then(|| equal[0].next_up()));
    }
    let splitting = gaps(values, &wanted).into_iter().filter(Gap::splits);
    let mut cuts: Vec<f64> = splitting.map(|gap| gap.above).collect();
    cuts.dedup();
    cuts
}

/// The values on either side of a cut; infinite where there is none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Gap {
    /// The largest value below the cut.
    pub below: f64,
    /// The least value at or above it.
    pub above: f64,
}

impl Gap {
    /// Whether there are values on both sides.
    pub fn splits(&self) -> bool {
        self.below.is_finite() && self.above.is_finite()
    }
}

/// The gap in `values` in which each of the `cuts` lies.
pub fn gaps(values: &[f64], cuts: &[f64]) -> Vec<Gap> {
    dispatch!(crate::simd::level(), simd => find_gaps(simd, values, cuts))
}

#[simd]
fn find_gaps<S: Simd>(simd: S, values: &[f64], cuts: &[f64]) -> Vec<Gap> {
    const TILE: usize = 2048;
    let mut gaps = vec![Gap { below: f64::NEG_INFINITY, above: f64::INFINITY }; cuts.len()];
    for tile in values.chunks(TILE) {
        let (blocks, rest) = tile.as_chunks::<16>();
        for (gap, &cut) in gaps.iter_mut().zip(cuts) {
            let mut lanes = [(f64x8::splat(simd, gap.below), f64x8::splat(simd, gap.above)); 2];
            let (low, high) = lanes[0];
            for block in blocks {
                for ((below, above), half) in lanes.iter_mut().zip(block.chunks_exact(8)) {
                    let half = f64x8::from_slice(simd, half);
                    *below = below.max(half.simd_lt(cut).select(half, low));
                    *above = above.min(half.simd_ge(cut).select(half, high));
                }
            }
            let [a, b] = lanes;
            let (mut below, mut above) = (a.0.max(b.0).reduce_max(), a.1.min(b.1).reduce_min());
            for &value in rest {
                if value < cut {
                    below = below.max(value);
                } else {
                    above = above.min(value);
                }
            }
            *gap = Gap { below: below + 0.0, above: above + 0.0 };
        }
    }
    gaps
}

/// Each value's bin: the number of cuts at or below it, or one past the last bin if it is missing.
///
/// There may be 254 cuts at most.
pub fn codes(values: &[f64], cuts: &[f64]) -> Vec<u8> {
    assert!(cuts.len() < 255, "too many cuts for a byte");
    let mut codes = vec![0; values.len()];
    dispatch!(crate::simd::level(), simd => count_cuts(simd, values, cuts, &mut codes));
    codes
}

#[simd]
fn count_cuts<S: Simd>(_: S, values: &[f64], cuts: &[f64], codes: &mut [u8]) {
    const BLOCK: usize = 256;
    let mut bins = [0u64; BLOCK];
    for (values, codes) in values.chunks(BLOCK).zip(codes.chunks_mut(BLOCK)) {
        for (bin, value) in bins.iter_mut().zip(values) {
            *bin = if value.is_nan() { cuts.len() as u64 + 1 } else { 0 };
        }
        for cut in cuts {
            for (bin, &value) in bins.iter_mut().zip(values) {
                *bin += u64::from(value >= *cut);
            }
        }
        for (code, &bin) in codes.iter_mut().zip(&bins) {
            *code = bin as u8;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn bins_have_equal_weight_and_a_common_value_has_its_own() {
        let values: Vec<f64> = (0..100).map(f64::from).collect();
        assert_eq!(equal_frequency(&values, None, 4), [25.0, 50.0, 75.0]);
        let weights: Vec<f64> = (0..100).map(|row| if row < 25 { 0.3 } else { 0.1 }).collect();
        let cuts = equal_frequency(&values, Some(&whole_weights(&weights)), 7);
        assert_eq!(cuts, [7.0, 14.0, 21.0, 35.0, 57.0, 78.0]);
        let mostly_zero: Vec<f64> = values.iter().map(|value| (value - 90.0).max(0.0)).collect();
        assert_eq!(equal_frequency(&mostly_zero, None, 4), [1.0]);
    }

    proptest! {
        #[test]
        fn gaps_and_codes_agree_with_plain_scans(
            values in prop::collection::vec(prop_oneof![Just(f64::NAN), Just(1.0), -9.0..9.0], 0..99),
        ) {
            let cuts = [-10.0, -2.5, 1.0, 8.0];
            for (gap, cut) in gaps(&values, &cuts).into_iter().zip(cuts) {
                let below = values.iter().filter(|&&it| it < cut).fold(f64::NEG_INFINITY, |a, &b| a.max(b));
                let above = values.iter().filter(|&&it| it >= cut).fold(f64::INFINITY, |a, &b| a.min(b));
                prop_assert_eq!(gap, Gap { below, above });
            }
            for (code, value) in codes(&values, &cuts).into_iter().zip(values) {
                let expected = if value.is_nan() { 5 } else { cuts.partition_point(|&cut| cut <= value) };
                prop_assert_eq!(usize::from(code), expected);
            }
        }
    }
}
