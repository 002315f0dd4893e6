//! Counting neighbours along a single axis, by binary search.

use std::hint::select_unpredictable;

use rayon::prelude::*;
use tabsight_base::{Monitor, Result};

use crate::order::ordered;

/// Searches that advance together, so that their loads overlap.
const BATCH: usize = 8;

/// One axis, sorted.
pub(crate) struct Line(Vec<f64>);

impl Line {
    pub fn new(values: &[f64]) -> Self {
        let mut keys: Vec<i64> = values.iter().map(|x| ordered(x.to_bits() as i64)).collect();
        keys.sort_unstable();
        Self(keys.into_iter().map(|key| f64::from_bits(ordered(key) as u64)).collect())
    }

    pub fn has_repeats(&self) -> bool {
        self.0.windows(2).any(|pair| pair[0] == pair[1])
    }

    /// For each of `rows`, how many values lie nearer to its centre than its radius. Neighbouring
    /// rows should have similar centres.
    pub fn count_within(
        &self,
        centres: &[f64],
        radii: &[f64],
        rows: &[u32],
        monitor: &Monitor,
    ) -> Result<Vec<usize>> {
        let mut counts = vec![0; rows.len()];
        let batches = counts.par_chunks_mut(BATCH).zip(rows.par_chunks(BATCH)).with_min_len(128);
        batches.try_for_each(|(counts, rows)| {
            let row = |lane: usize| rows[lane.min(rows.len() - 1)] as usize;
            let balls: [_; BATCH] = std::array::from_fn(|at| (centres[row(at)], radii[row(at)]));
            let starts = self.prefixes(|lane, x| balls[lane].0 - x >= balls[lane].1);
            let ends = self.prefixes(|lane, x| x - balls[lane].0 < balls[lane].1);
            (0..counts.len()).for_each(|at| counts[at] = ends[at].saturating_sub(starts[at]));
            monitor.check()
        })?;
        Ok(counts)
    }

    /// For each lane, the number of leading values for which `holds`.
    #[inline(always)]
    fn prefixes(&self, holds: impl Fn(usize, f64) -> bool) -> [usize; BATCH] {
        let (mut bases, mut size) = ([0; BATCH], self.0.len());
        while size > 1 {
            let half = size / 2;
            for (lane, base) in bases.iter_mut().enumerate() {
                *base =
                    select_unpredictable(holds(lane, self.0[*base + half]), *base + half, *base);
            }
            size -= half;
        }
        std::array::from_fn(|lane| bases[lane] + usize::from(holds(lane, self.0[bases[lane]])))
    }
}
