//! Exact weighted order statistics in two cheap passes.
//!
//! The first counts the values in buckets that widen away from the middle of the data, so that heavy
//! tails do no harm. The second sorts only the buckets that hold a wanted rank.

use std::ops::RangeInclusive;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

/// The buckets reach 2 to this power times the data's spread on either side of its middle.
const OCTAVES: u64 = 8;
/// Values read to guess the middle and the spread.
const PROBES: usize = 15;

/// The quantiles of some numbers, found without sorting them all. NaN is left out.
pub struct Quantiles<'a> {
    values: &'a [f64],
    weights: Option<&'a [u64]>,
    buckets: Vec<u16>,
    /// The weight in all earlier buckets. The last bucket holds the missing values.
    before: Vec<u64>,
}

impl<'a> Quantiles<'a> {
    /// Counts the `values`. [`whole_weights`](super::whole_weights) makes the `weights`.
    pub fn new(values: &'a [f64], weights: Option<&'a [u64]>) -> Self {
        let octave_bits = (values.len() / 8).clamp(4, 256).ilog2();
        let (middle, spread) = probe(values);
        let buckets = dispatch!(crate::simd::level(), simd => {
            to_buckets(simd, values, middle, spread, octave_bits)
        });
        let mut before = vec![0; 2 * (OCTAVES << octave_bits) as usize + 2];
        match weights {
            None => buckets.iter().for_each(|&bucket| before[usize::from(bucket)] += 1),
            Some(all) => buckets.iter().zip(all).for_each(|(&b, w)| before[usize::from(b)] += w),
        }
        before.iter_mut().fold(0, |sum, slot| sum + std::mem::replace(slot, sum));
        Self { values, weights, buckets, before }
    }

    /// The weight of the values that are present.
    pub fn total(&self) -> u64 {
        self.before[self.before.len() - 1]
    }

    /// The values at the zero-based `ranks`, each below the total, were each value repeated as
    /// often as its weight says.
    pub fn at(&self, ranks: &[u64]) -> Vec<f64> {
        let runs = self.runs_within(ranks.iter().map(|&rank| rank..=rank));
        let value_at =
            |&rank: &u64| runs.get(covering(&runs, rank)).map_or(f64::NAN, |run| run.value);
        ranks.iter().map(value_at).collect()
    }

    /// The quantiles at `ranks` / `q`; none if no value is present.
    ///
    /// Each is the mean value over one average weight. With equal weights, that is linear
    /// interpolation between order statistics (R's type 7).
    pub fn interpolated(&self, ranks: &[usize], q: usize) -> Vec<f64> {
        let n_present = match self.weights {
            None => self.total() as usize,
            Some(_) => self.values.iter().filter(|value| !value.is_nan()).count(),
        };
        if n_present == 0 {
            return Vec::new();
        }
        let (unit, last) = (self.total() as f64 / n_present as f64, self.total() - 1);
        let start = |rank: usize| (rank * (n_present - 1)) as f64 / q as f64 * unit;
        let span = |rank| (start(rank) as u64).min(last)..=((start(rank) + unit) as u64).min(last);
        let runs = self.runs_within(ranks.iter().map(|&rank| span(rank)));
        let quantile = |&rank: &usize| {
            let covered =
                &runs[covering(&runs, *span(rank).start())..=covering(&runs, *span(rank).end())];
            let mut rise = 0.0;
            for pair in covered.windows(2) {
                let share = (start(rank) + unit - pair[0].end as f64) / unit;
                rise += share * (pair[1].value - pair[0].value);
            }
            // A rise too small to change the sum still puts the lowest value below the quantile.
            let lowest = covered[0].value;
            if rise > 0.0 { (lowest + rise).max(lowest.next_up()) } else { lowest }
        };
        ranks.iter().map(quantile).collect()
    }

    /// The ascending values of every bucket that holds a rank in one of the `spans`.
    fn runs_within(&self, spans: impl Iterator<Item = RangeInclusive<u64>>) -> Vec<Run> {
        const UNWANTED: u16 = u16::MAX;
        let bucket_of = |rank: u64| self.before.partition_point(|&sum| sum <= rank) - 1;
        let mut wanted: Vec<usize> =
            spans.flat_map(|span| bucket_of(*span.start())..=bucket_of(*span.end())).collect();
        wanted.sort_unstable();
        wanted.dedup();
        wanted.retain(|&bucket| self.before.get(bucket + 1) > self.before.get(bucket));
        let mut lists = vec![UNWANTED; self.before.len()];
        for (list, &bucket) in wanted.iter().enumerate() {
            lists[bucket] = list as u16;
        }
        let mut members =
            Vec::from_iter(wanted.iter().map(|_| Vec::<(f64, u64)>::with_capacity(32)));
        let mut hits = [0_u16; 1024];
        for (block, buckets) in self.buckets.chunks(hits.len()).enumerate() {
            // Listing the rows first, without a branch, spares a misprediction for each.
            let mut n_hits = 0;
            for (offset, &bucket) in buckets.iter().enumerate() {
                hits[n_hits % 1024] = offset as u16;
                n_hits += usize::from(lists[usize::from(bucket)] != UNWANTED);
            }
            for &offset in &hits[..n_hits] {
                let row = block * hits.len() + usize::from(offset);
                let (value, weight) = (self.values[row], self.weights.map_or(1, |all| all[row]));
                let list = &mut members[usize::from(lists[usize::from(self.buckets[row])])];
                match list.last_mut() {
                    Some(last) if last.0 == value => last.1 += weight,
                    _ => list.push((value, weight)),
                }
            }
        }
        let mut runs = Vec::with_capacity(members.iter().map(Vec::len).sum());
        for (mut list, bucket) in members.into_iter().zip(wanted) {
            list.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
            let mut end = self.before[bucket];
            for (value, weight) in list {
                end += weight;
                runs.push(Run { value: value + 0.0, end });
            }
        }
        runs
    }
}

/// A value, and the weight of all values up to it.
struct Run {
    value: f64,
    end: u64,
}

fn covering(runs: &[Run], rank: u64) -> usize {
    runs.partition_point(|run| run.end <= rank)
}

/// A rough median, and a rough distance from it to the nearer quartile.
fn probe(values: &[f64]) -> (f64, f64) {
    let stretches = values.chunks(values.len().div_ceil(PROBES).max(1));
    let first_present = |part: &[f64]| part.iter().copied().find(|value| !value.is_nan());
    let mut probes: Vec<f64> = stretches.filter_map(first_present).collect();
    probes.sort_unstable_by(f64::total_cmp);
    let middle = probes.get(probes.len() / 2).copied().unwrap_or_default();
    probes.iter_mut().for_each(|value| *value = (*value - middle).abs());
    probes.retain(|&distance| distance > 0.0);
    probes.sort_unstable_by(f64::total_cmp);
    (middle, probes.get(probes.len() / 2).copied().unwrap_or(1.0))
}

/// A bucket for each value, never lower for a larger value. A float's bits serve as its logarithm.
#[simd]
fn to_buckets<S: Simd>(_: S, values: &[f64], middle: f64, spread: f64, bits: u32) -> Vec<u16> {
    let half = OCTAVES << bits;
    let mut buckets = vec![0; values.len()];
    for (bucket, &value) in buckets.iter_mut().zip(values) {
        let distance = ((value - middle).abs() + spread).to_bits().wrapping_sub(spread.to_bits());
        let steps = (distance >> (52 - bits)).min(half);
        let place = if value < middle { half - steps } else { half + steps };
        *bucket = if value.is_nan() { 2 * half + 1 } else { place } as u16;
    }
    buckets
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn agrees_with_sorting_the_repeated_values(rows in prop::collection::vec(
            (prop_oneof![Just(f64::NAN), Just(0.0), -9.0..9.0, -1e150..1e150, 0.0..1e-300], 1..4_u64),
            1..1500,
        )) {
            let (values, weights): (Vec<f64>, Vec<u64>) = rows.iter().copied().unzip();
            let repeated = rows.iter().flat_map(|&(value, weight)| vec![value; weight as usize]);
            let sorted = crate::quantile::sorted_present(&repeated.collect::<Vec<_>>());
            let ranks: Vec<u64> = (0..sorted.len() as u64).step_by(sorted.len() / 20 + 1).collect();
            let quantiles = Quantiles::new(&values, Some(&weights));
            prop_assert_eq!(quantiles.total(), sorted.len() as u64);
            let expected: Vec<f64> = ranks.iter().map(|&rank| sorted[rank as usize]).collect();
            prop_assert_eq!(quantiles.at(&ranks), expected);

            let plain = crate::quantile::sorted_present(&values);
            for (rank, found) in Quantiles::new(&values, None).interpolated(&[0, 1, 2, 3, 4], 4).into_iter().enumerate() {
                let expected = crate::quantile::linear(&plain, rank as f64 / 4.0);
                prop_assert!((found - expected).abs() <= 1e-12 * expected.abs());
            }
        }
    }
}
