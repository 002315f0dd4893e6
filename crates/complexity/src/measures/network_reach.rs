//! How far each point reaches in the network: the rank of its k-th nearest other point.
//!
//! A sample of the points brackets that rank, so that the full pass only counts what lies below
//! the bracket and keeps what lies inside it.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use tabsight_base::Result;
use tabsight_base::simd::level;

use crate::geometry::lanes::{Ranks, WORD, ones};
use crate::geometry::{BATCH_ROWS, Cloud, rank};

/// Half the width of a bracket, in standard errors. A point that it misses is searched again.
const MARGIN: f64 = 2.5;

#[derive(Clone)]
struct Bracket {
    low: u64,
    high: u64,
    n_below: usize,
    inside: Vec<u64>,
}

impl Bracket {
    fn new(low: u64, high: u64, capacity: usize) -> Self {
        Self { low, high, n_below: 0, inside: Vec::with_capacity(capacity) }
    }

    /// Around the share `share` of the ranks in `sample`, for a pass over `n_points`.
    fn around(sample: &mut [u64], share: f64, n_points: usize) -> Self {
        let size = sample.len() as f64;
        let margin = MARGIN * (size * share * (1.0 - share)).sqrt() + 1.0;
        let (low, high) = (size * share - margin, (size * share + margin) as usize);
        let (below, high) = match high < sample.len() {
            true => {
                let (below, high, _) = sample.select_nth_unstable(high);
                (below, *high)
            }
            false => (sample, u64::MAX),
        };
        let low = if low < 0.0 { 0 } else { *below.select_nth_unstable(low as usize).1 };
        Self::new(low, high, (3.0 * margin / size * n_points as f64) as usize)
    }

    /// The `k`-th smallest rank, if it lies inside.
    fn select(&mut self, k: usize) -> Option<u64> {
        let at = (k - 1).checked_sub(self.n_below).filter(|&at| at < self.inside.len())?;
        Some(*self.inside.select_nth_unstable(at).1)
    }
}

/// For each point, the rank below which its `k` nearest others lie; then a word of zeros.
pub(super) fn reaches(cloud: &Cloud<'_>, k: usize) -> Result<Vec<u64>> {
    let n = cloud.len();
    let size = ((n as f64).powf(2.0 / 3.0) as usize).next_multiple_of(16).min(n);
    let sample = cloud.rearranged((0..size).map(|at| at * n / size).collect(), vec![0; size])?;
    let sift_all = |queries: &[usize], brackets: &mut [Bracket]| {
        cloud.scan(queries, 0..n, |query, first, distances| {
            let (key, keys) = (cloud.keys[queries[query]], &cloud.keys[first..]);
            dispatch!(level(), simd => sift(simd, &mut brackets[query], distances, key, keys));
        })
    };

    let mut reaches = vec![0; n + WORD];
    cloud.monitor.begin("linking neighbours", n);
    let batches = reaches[..n].par_chunks_mut(BATCH_ROWS).with_max_len(1).enumerate();
    batches.try_for_each(|(index, reaches)| {
        let queries = &Vec::from_iter((index * BATCH_ROWS..n).take(BATCH_ROWS));
        let mut sampled = vec![0; queries.len() * size];
        let batch = cloud.points.batch(queries.iter().copied());
        sample.points.scan(0..size, &batch, cloud.monitor, |query, first, distances| {
            let (key, pairs) =
                (cloud.keys[queries[query]], distances.iter().zip(&sample.keys[first..]));
            for (slot, (&distance, &other)) in sampled[query * size + first..].iter_mut().zip(pairs)
            {
                *slot = rank(distance, key, other);
            }
        })?;
        let around = |sample| Bracket::around(sample, k as f64 / n as f64, n);
        let mut brackets: Vec<Bracket> = sampled.chunks_mut(size).map(around).collect();
        sift_all(queries, &mut brackets)?;
        for ((&point, mut bracket), reach) in queries.iter().zip(brackets).zip(reaches) {
            *reach = loop {
                if let Some(rank) = bracket.select(k) {
                    break rank + 1;
                }
                bracket = Bracket::new(0, u64::MAX, n);
                sift_all(&[point], std::slice::from_mut(&mut bracket))?;
            };
        }
        cloud.monitor.advance(queries.len())
    })?;
    Ok(reaches)
}

#[simd]
fn sift<S: Simd>(simd: S, bracket: &mut Bracket, distances: &[f64], key: u32, keys: &[u32]) {
    for (distances, keys) in distances.chunks(WORD).zip(keys.chunks(WORD)) {
        let ranks = Ranks::new(distances, key, keys);
        let below = ranks.below(simd, bracket.low);
        bracket.n_below += below.count_ones() as usize;
        let inside = ranks.below(simd, bracket.high) & !below;
        bracket.inside.extend(ones(inside).map(|at| ranks.0[at % WORD]));
    }
}
