//! Counting neighbours along a single axis: a table finds the stretch, and a binary search the place.

use std::hint::select_unpredictable;

use rayon::prelude::*;
use tabsight_base::{Monitor, Result};

use super::tree::{LEAF, Lanes, TASK_LEAVES};
use crate::order::ordered;

const VALUES_PER_BUCKET: usize = 4;
/// One value in this many, at each end, lies beyond the even buckets, so outliers do not widen them.
const TAIL: usize = 256;

/// One axis, sorted, and cut into buckets of equal width.
pub(crate) struct Line {
    values: Vec<f64>,
    origin: f64,
    buckets_per_unit: f64,
    /// Where each bucket's values start, and where the last ones end.
    starts: Vec<u32>,
}

impl Line {
    /// From at least one value.
    pub fn new(values: &[f64]) -> Self {
        let mut keys: Vec<i64> = values.iter().map(|x| ordered(x.to_bits() as i64)).collect();
        keys.sort_unstable();
        let values: Vec<f64> =
            keys.into_iter().map(|key| f64::from_bits(ordered(key) as u64)).collect();
        let n = values.len();
        let (origin, top) = (values[n / TAIL], values[n - 1 - n / TAIL]);
        let n_buckets = n.div_ceil(VALUES_PER_BUCKET);
        let buckets_per_unit = (n_buckets as f64 / (top - origin)).min(1e100);
        let mut line = Self { values, origin, buckets_per_unit, starts: vec![0; n_buckets + 1] };
        for at in 0..n {
            let bucket = line.bucket(line.values[at]);
            line.starts[bucket] += 1;
        }
        line.starts.iter_mut().fold(0, |sum, slot| sum + std::mem::replace(slot, sum));
        line
    }

    pub fn has_repeats(&self) -> bool {
        self.values.windows(2).any(|pair| pair[0] == pair[1])
    }

    /// For each point of each leaf, how many values lie nearer to its centre than its radius.
    pub fn count_within(
        &self,
        centres: impl Fn(usize) -> Lanes + Sync,
        radii: &[Lanes],
        monitor: &Monitor,
    ) -> Result<Vec<usize>> {
        let mut counts = vec![[0; LEAF]; radii.len()];
        let leaves = counts.par_iter_mut().zip(radii).enumerate().with_min_len(TASK_LEAVES);
        leaves.try_for_each(|(leaf, (counts, radii))| {
            let centres = centres(leaf);
            let balls = std::array::from_fn(|lane| (centres[lane], radii[lane]));
            let starts = self.prefixes(&balls, -1.0, |(centre, radius), x| centre - x >= radius);
            let ends = self.prefixes(&balls, 1.0, |(centre, radius), x| x - centre < radius);
            *counts = std::array::from_fn(|lane| ends[lane].saturating_sub(starts[lane]));
            monitor.check()
        })?;
        Ok(counts.into_flattened())
    }

    /// Never lower for a larger `x`.
    #[inline(always)]
    fn bucket(&self, x: f64) -> usize {
        (((x - self.origin) * self.buckets_per_unit) as u32 as usize).min(self.starts.len() - 2)
    }

    /// For each ball, the number of leading values for which `holds`, which stops holding at the
    /// ball's lower or upper `side` (−1 or 1), give or take rounding.
    #[inline(always)]
    fn prefixes(
        &self,
        balls: &[(f64, f64); LEAF],
        side: f64,
        holds: impl Fn((f64, f64), f64) -> bool,
    ) -> [usize; LEAF] {
        let (mut bases, mut size) = ([0; LEAF], 1);
        for (base, &(centre, radius)) in bases.iter_mut().zip(balls) {
            let (edge, slack) =
                (centre + side * radius, 4.0 * f64::EPSILON * (centre.abs() + radius));
            *base = self.starts[self.bucket(edge - slack)] as usize;
            size = size
                .max((self.starts[self.bucket(edge + slack) + 1] as usize).saturating_sub(*base));
        }
        // The lanes advance together, so that their loads overlap. All search as far as the longest
        // stretch, so those near the end start earlier.
        bases = bases.map(|base| base.min(self.values.len() - size));
        while size > 1 {
            let half = size / 2;
            for (base, &ball) in bases.iter_mut().zip(balls) {
                let is_before = holds(ball, self.values[*base + half]);
                *base = select_unpredictable(is_before, *base + half, *base);
            }
            size -= half;
        }
        std::array::from_fn(|at| bases[at] + usize::from(holds(balls[at], self.values[bases[at]])))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn agrees_with_comparing_every_value(
            pairs in prop::collection::vec(
                (prop_oneof![Just(0.1), -1.0..1.0, -1e3..1e3, 0.0..1e-9], 0..600_usize),
                1..600,
            ),
        ) {
            let values: Vec<f64> = pairs.iter().map(|&(value, _)| value).collect();
            // As in the estimator, another value lies exactly on the edge of each ball.
            let radius = |&(value, other): &(f64, usize)| (values[other % values.len()] - value).abs();
            let radii: Vec<f64> = pairs.iter().map(radius).collect();
            let naive = values.iter().zip(&radii).map(|(centre, &radius)| {
                values.iter().filter(|&x| (x - centre).abs() < radius).count()
            });
            let (centres, leaves) = (values.as_chunks().0, radii.as_chunks().0);
            let found = Line::new(&values).count_within(|at| centres[at], leaves, &Monitor::default());
            prop_assert_eq!(found.unwrap(), naive.take(LEAF * leaves.len()).collect::<Vec<_>>());
        }
    }
}
