//! Counting neighbours along a single axis, by binary search.

use std::hint::select_unpredictable;

use rayon::prelude::*;
use tabsight_base::{Monitor, Result};

use crate::order::ordered;

/// Searches that advance together, so that their loads overlap.
const BATCH: usize = 8;
/// Searches that share their first steps.
const BLOCK: usize = 64;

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
        let blocks = counts.par_chunks_mut(BLOCK).zip(rows.par_chunks(BLOCK)).with_min_len(16);
        blocks.try_for_each(|(counts, rows)| {
            let ball = |at: usize| {
                let row = rows[at.min(rows.len() - 1)] as usize;
                (centres[row], radii[row])
            };
            let balls: [(f64, f64); BLOCK] = std::array::from_fn(ball);
            let window = self.window(&balls);
            for (counts, balls) in counts.chunks_mut(BATCH).zip(balls.as_chunks::<BATCH>().0) {
                let starts = prefixes(window, |lane, x| balls[lane].0 - x >= balls[lane].1);
                let ends = prefixes(window, |lane, x| x - balls[lane].0 < balls[lane].1);
                (0..counts.len()).for_each(|at| counts[at] = ends[at].saturating_sub(starts[at]));
            }
            monitor.check()
        })?;
        Ok(counts)
    }

    /// A stretch of values that holds all those in any of `balls`.
    fn window(&self, balls: &[(f64, f64)]) -> &[f64] {
        let (mut low, mut high, mut reach) = (f64::MAX, f64::MIN, 0.0_f64);
        for &(centre, radius) in balls {
            (low, high, reach) = (low.min(centre), high.max(centre), reach.max(radius));
        }
        let rest = &self.0[self.0.partition_point(|x| low - x >= reach)..];
        &rest[..rest.partition_point(|x| x - high < reach)]
    }
}

/// For each lane, the number of leading `values` for which `holds`.
#[inline(always)]
fn prefixes(values: &[f64], holds: impl Fn(usize, f64) -> bool) -> [usize; BATCH] {
    let (mut bases, mut size) = ([0; BATCH], values.len());
    while size > 1 {
        let half = size / 2;
        for (lane, base) in bases.iter_mut().enumerate() {
            *base = select_unpredictable(holds(lane, values[*base + half]), *base + half, *base);
        }
        size -= half;
    }
    let is_counted = |lane: usize| values.get(bases[lane]).is_some_and(|&x| holds(lane, x));
    std::array::from_fn(|lane| bases[lane] + usize::from(is_counted(lane)))
}
