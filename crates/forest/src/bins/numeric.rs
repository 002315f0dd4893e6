//! The cuts of a numeric column.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use tabsight_base::Kind;

use super::{Cut, Origin};
use crate::{Options, short_threshold};

/// The values that are present, ascending.
struct Sorted {
    values: Vec<f64>,
    /// The running total of their weights, scaled to end at their number.
    ends: Option<Vec<f64>>,
}

/// Ascending cuts, each with values on both sides and no two splitting the rows alike.
pub(super) fn cuts(
    values: &[f64],
    weights: Option<&[f64]>,
    kind: Kind,
    given: Option<&[f64]>,
    options: &Options,
) -> Vec<Cut> {
    let sorted = Sorted::new(values, weights);
    let runs = || sorted.values.chunk_by(|a, b| a == b);
    let at_value = |value: f64| (value, Origin::Value(value.to_bits()));
    let mut wanted: Vec<(f64, Origin)> = match given {
        Some(cuts) => cuts.iter().map(|&cut| at_value(as_meant(cut, kind))).collect(),
        None if runs().nth(options.discrete_limit).is_none() => {
            runs().map(|run| at_value(run[0])).collect()
        }
        None => (1..options.q)
            .map(|rank| (sorted.quantile(rank, options.q), Origin::Quantile(rank)))
            .chain(sorted.above_commonest().map(|value| (value, Origin::AboveCommonest)))
            .collect(),
    };
    wanted.sort_by(|a, b| a.0.total_cmp(&b.0));

    let mut cuts = Vec::with_capacity(wanted.len());
    let mut n_passed = 0;
    for (cut, origin) in wanted {
        let n_below = sorted.values.partition_point(|&value| value < cut);
        if n_below > n_passed && n_below < sorted.values.len() {
            let (below, above) = (sorted.values[n_below - 1], sorted.values[n_below]);
            let threshold = given.map_or_else(|| short_threshold(below, above, cut, kind), |_| cut);
            cuts.push(Cut { threshold, unrounded: given.map_or(above, |_| cut), origin });
            n_passed = n_below;
        }
    }
    cuts
}

/// A user's cut of 0.7 puts a single-precision 0.7 above it, though that is 0.69999999.
fn as_meant(cut: f64, kind: Kind) -> f64 {
    let single = cut as f32;
    if kind != Kind::Float32 || f64::from(single) >= cut || !single.is_finite() {
        return cut + 0.0;
    }
    short_threshold(single.next_down().into(), single.into(), single.into(), kind)
}

impl Sorted {
    fn new(values: &[f64], weights: Option<&[f64]>) -> Self {
        // Integers sort faster than floats do. This map keeps the order and is its own inverse.
        let flip = |bits: i64| bits ^ ((bits >> 63) & i64::MAX);
        let key = |value: f64| flip((value + 0.0).to_bits() as i64);
        let value = |key: i64| f64::from_bits(flip(key) as u64);
        let Some(weights) = weights else {
            let mut keys = Vec::with_capacity(values.len());
            keys.extend(values.iter().filter(|v| !v.is_nan()).map(|&v| key(v)));
            keys.sort_unstable();
            return Self { values: keys.into_iter().map(value).collect(), ends: None };
        };
        let present = values.iter().zip(weights).filter(|(value, _)| !value.is_nan());
        let mut pairs: Vec<(i64, f64)> = present.map(|(&v, &weight)| (key(v), weight)).collect();
        pairs.sort_unstable_by_key(|&(key, _)| key);
        let total = pairs.iter().map(|(_, weight)| weight).sum::<f64>().max(f64::MIN_POSITIVE);
        let ends = pairs.iter().scan(0.0, |sum, (_, weight)| {
            *sum += weight;
            Some(*sum / total * pairs.len() as f64)
        });
        let ends = Some(ends.collect());
        Self { values: pairs.iter().map(|&(key, _)| value(key)).collect(), ends }
    }

    /// The weight of the first `count` values.
    fn weight_of_first(&self, count: usize) -> f64 {
        match &self.ends {
            Some(ends) if count > 0 => ends[count - 1],
            _ => count as f64,
        }
    }

    /// The index of the value whose weight covers `position`.
    fn index_at(&self, position: f64) -> usize {
        let covering = |ends: &Vec<f64>| ends.partition_point(|&end| end <= position);
        self.ends.as_ref().map_or(position as usize, covering).min(self.values.len() - 1)
    }

    /// The mean value over one unit of weight; with equal weights, that is linear interpolation.
    fn quantile(&self, rank: usize, q: usize) -> f64 {
        let Some(last) = self.values.len().checked_sub(1) else { return 0.0 };
        let start = (rank * last) as f64 / q as f64;
        let (first, last) = (self.index_at(start), self.index_at(start + 1.0));
        let rises = (first + 1..=last).map(|index| {
            let share = start + 1.0 - self.weight_of_first(index);
            share * (self.values[index] - self.values[index - 1])
        });
        let (lowest, rise) = (self.values[first], rises.sum::<f64>());
        // A rise too small to change the sum still puts the lowest value below the cut.
        if rise > 0.0 { (lowest + rise).max(lowest.next_up()) } else { lowest }
    }

    /// The next value above one that fills half the rows.
    fn above_commonest(&self) -> Option<f64> {
        let half = self.values.len() as f64 / 2.0;
        [half - 0.25, half].into_iter().find_map(|middle| {
            let common = self.values[self.index_at(middle)];
            let start = self.values.partition_point(|&value| value < common);
            let end = self.values.partition_point(|&value| value <= common);
            let fills_half = self.weight_of_first(end) - self.weight_of_first(start) >= half;
            self.values.get(end).copied().filter(|_| fills_half)
        })
    }
}

/// Each value's bin: the number of cuts at or below it, or one past the last bin if it is missing.
pub(super) fn codes(values: &[f64], cuts: &[Cut]) -> Vec<u8> {
    let mut codes = vec![0; values.len()];
    dispatch!(tabsight_base::simd::level(), simd => count_cuts(simd, values, cuts, &mut codes));
    codes
}

#[simd]
fn count_cuts<S: Simd>(_: S, values: &[f64], cuts: &[Cut], codes: &mut [u8]) {
    const BLOCK: usize = 256;
    let mut bins = [0u64; BLOCK];
    for (values, codes) in values.chunks(BLOCK).zip(codes.chunks_mut(BLOCK)) {
        for (bin, value) in bins.iter_mut().zip(values) {
            *bin = if value.is_nan() { cuts.len() as u64 + 1 } else { 0 };
        }
        for cut in cuts {
            for (bin, &value) in bins.iter_mut().zip(values) {
                *bin += u64::from(value >= cut.threshold);
            }
        }
        for (code, &bin) in codes.iter_mut().zip(&bins) {
            *code = bin as u8;
        }
    }
}
