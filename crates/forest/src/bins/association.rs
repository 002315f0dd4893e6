//! Whether the levels of a sparse categorical column differ in the target by more than chance.
//!
//! Sorted by their mean outcome, 100 levels of pure noise in 1,000 rows seem to explain 6% of the
//! variance, and every tree would believe it.

use tabsight_base::{Categories, MISSING, tails};

use tabsight_rules::outcome::Outcome;

/// The chance that a column of noise passes either test.
const SIGNIFICANCE: f64 = 0.001;

pub(super) enum Association {
    /// The levels differ as a whole.
    Overall,
    /// Only these levels, ascending, stand out; there may be none.
    Only(Vec<usize>),
}

/// The sums of the first, second and fourth powers of a level's weights, and its largest weight.
#[derive(Clone, Copy, Default)]
struct Size {
    first: f64,
    second: f64,
    fourth: f64,
    largest: f64,
}

/// Tests each output with an analysis of variance, then each level with Bennett's inequality.
/// Neither takes the outcome to be normal, which a rare one is far from.
pub(super) fn test(categories: &Categories, outcome: &Outcome) -> Association {
    let (n_levels, width) = (categories.levels().len(), outcome.width());
    let rows = || categories.codes().iter().enumerate().filter(|(_, code)| **code != MISSING);
    let mut sizes = vec![Size::default(); n_levels];
    for (row, &level) in rows() {
        let (size, weight) = (&mut sizes[level as usize], outcome.weight(row));
        size.first += weight;
        size.second += weight.powi(2);
        size.fourth += weight.powi(4);
        size.largest = size.largest.max(weight);
    }
    let total: f64 = sizes.iter().map(|size| size.first).sum();

    let mut stands_out = vec![false; n_levels];
    for output in 0..width {
        let value = |row: usize| match outcome.entry(row) {
            (own, value) if own == output => value,
            _ => 0.0,
        };
        let mean = rows().map(|(row, _)| outcome.weight(row) * value(row)).sum::<f64>() / total;
        let mut excesses = vec![0.0; n_levels];
        let (mut variance, mut fourth, mut lowest, mut highest) = (0.0, 0.0, 0.0f64, 0.0f64);
        for (row, &level) in rows() {
            let (weight, deviation) = (outcome.weight(row), value(row) - mean);
            excesses[level as usize] += weight * deviation;
            variance += weight * deviation.powi(2) / total;
            fourth += weight * deviation.powi(4) / total;
            (lowest, highest) = (lowest.min(deviation), highest.max(deviation));
        }
        if variance <= 0.0 {
            continue;
        }
        let kurtosis = fourth / variance.powi(2) - 3.0;
        let levels = || sizes.iter().zip(&excesses).filter(|(size, _)| size.fourth > 0.0);
        let statistic: f64 = levels().map(|(size, sum)| sum * sum / (size.second * variance)).sum();
        let unevenness: f64 = levels().map(|(size, _)| size.fourth / size.second.powi(2)).sum();
        let freedom = (n_levels - 1) as f64;
        let spread = 2.0 * freedom + kurtosis.max(0.0) * unevenness;
        if tails::chi_square_above(statistic, freedom, spread) < SIGNIFICANCE / width as f64 {
            return Association::Overall;
        }
        let needed = ((2 * n_levels * width) as f64 / SIGNIFICANCE).ln();
        for ((size, &excess), stands_out) in sizes.iter().zip(&excesses).zip(&mut stands_out) {
            let reach = size.largest * if excess > 0.0 { highest } else { -lowest };
            let ratio = reach * excess.abs() / (size.second * variance);
            let rate = (1.0 + ratio) * ratio.ln_1p() - ratio;
            *stands_out |= size.second * variance / reach.powi(2) * rate > needed;
        }
    }
    Association::Only((0..n_levels).filter(|&level| stands_out[level]).collect())
}
