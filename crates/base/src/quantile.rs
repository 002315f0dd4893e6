//! Quantiles and order statistics. Callers pass at least one value, and no NaN unless stated.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

/// The values that are not NaN, ascending.
pub fn sorted_present(values: &[f64]) -> Vec<f64> {
    let mut sorted: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    sorted.sort_unstable_by(f64::total_cmp);
    sorted
}

/// The distinct values that are not NaN, ascending, unless there are over `most`.
pub fn few_distinct(values: &[f64], most: usize) -> Option<Vec<f64>> {
    let mut found = dispatch!(crate::simd::level(), simd => scan_distinct(simd, values, most))?;
    found.sort_unstable_by(f64::total_cmp);
    Some(found)
}

#[simd]
fn scan_distinct<S: Simd>(simd: S, values: &[f64], most: usize) -> Option<Vec<f64>> {
    let mut found: Vec<f64> = Vec::new();
    for block in values.chunks(S::f64s::LEN) {
        if block.len() == S::f64s::LEN {
            let block = S::f64s::from_slice(simd, block);
            let mut known = block.is_nan();
            for &value in &found {
                known |= block.simd_eq(value);
            }
            if known.all_true() {
                continue;
            }
        }
        for value in block {
            if !value.is_nan() && !found.contains(value) {
                found.push(*value);
            }
        }
        if found.len() > most {
            return None;
        }
    }
    Some(found)
}

/// The quantile at `probability`, interpolated linearly between order statistics (R's type 7).
pub fn linear(sorted: &[f64], probability: f64) -> f64 {
    let position = probability * (sorted.len() - 1) as f64;
    let (lower, upper) = (sorted[position.floor() as usize], sorted[position.ceil() as usize]);
    lower + position.fract() * (upper - lower)
}

/// The smallest value with at least `probability` of all values at or below it (R's type 1).
pub fn inverse_cdf(sorted: &[f64], probability: f64) -> f64 {
    let rank = (probability * sorted.len() as f64).ceil() as usize;
    sorted[rank.clamp(1, sorted.len()) - 1]
}

/// The lower median, or 0 of no values.
pub fn median(mut values: Vec<f64>) -> f64 {
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    order_statistics(&mut values, &[last / 2])[0]
}

/// The values that would stand at the ascending, zero-based `ranks` if `values` were sorted.
///
/// Reorders `values`. Costs n·log(ranks) rather than the n·log(n) of sorting.
pub fn order_statistics(values: &mut [f64], ranks: &[usize]) -> Vec<f64> {
    settle(values, 0, ranks);
    ranks.iter().map(|&rank| values[rank]).collect()
}

fn settle(values: &mut [f64], offset: usize, ranks: &[usize]) {
    let Some(&pivot) = ranks.get(ranks.len() / 2) else { return };
    let (below, _, above) = values.select_nth_unstable_by(pivot - offset, f64::total_cmp);
    settle(below, offset, &ranks[..ranks.partition_point(|&rank| rank < pivot)]);
    settle(above, pivot + 1, &ranks[ranks.partition_point(|&rank| rank <= pivot)..]);
}
