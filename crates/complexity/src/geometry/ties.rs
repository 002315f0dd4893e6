//! Means over a point's nearest neighbours, in which tied neighbours share the last places.

use rayon::prelude::*;
use tabsight_base::Result;

use super::lanes::for_each_within;
use super::{BATCH_ROWS, Cloud, Shortlist};

/// Sums and counts of the values strictly nearer than the last place, and of those tied for it.
#[derive(Clone, Copy, Default)]
struct Tally {
    sums: [f64; 2],
    counts: [usize; 2],
}

impl Tally {
    #[inline(always)]
    fn add(&mut self, is_tied: bool, value: f64) {
        self.sums[usize::from(is_tied)] += value;
        self.counts[usize::from(is_tied)] += 1;
    }
}

/// For each point, the mean of `value(point, neighbour)` over its `k` nearest neighbours.
/// Every list has at least `k` links.
pub(crate) fn mean_over_nearest(
    cloud: &Cloud<'_>,
    lists: &[Shortlist],
    k: usize,
    value: impl Fn(usize, usize) -> f64 + Sync,
) -> Result<Vec<f64>> {
    let last_place = |point: usize| lists[point].links()[k - 1].distance();
    let mut tallies = vec![Tally::default(); cloud.len()];
    let mut overflowing = Vec::new();
    for (point, list) in lists.iter().enumerate() {
        let edge = last_place(point);
        if list.reach() == edge {
            overflowing.push(point);
            continue;
        }
        for link in list.links().iter().take_while(|link| link.distance() <= edge) {
            tallies[point].add(link.distance() == edge, value(point, link.to));
        }
    }

    // Ties that run past the end of a list take another pass.
    cloud.monitor.begin("counting ties", overflowing.len());
    let recount = |queries: &[usize]| {
        let mut tallies = vec![Tally::default(); queries.len()];
        cloud.scan(queries, 0..cloud.len(), |query, first, distances| {
            let (point, tally) = (queries[query], &mut tallies[query]);
            let edge = last_place(point);
            for_each_within(distances, edge, |at| {
                tally.add(distances[at] == edge, value(point, first + at));
            });
        })?;
        cloud.monitor.advance(queries.len())?;
        Ok(tallies)
    };
    let recounted = overflowing.par_chunks(BATCH_ROWS).map(recount).collect::<Result<Vec<_>>>()?;
    for (&point, tally) in overflowing.iter().zip(recounted.into_iter().flatten()) {
        tallies[point] = tally;
    }

    let mean = |Tally { sums: [nearer, tied], counts: [n_nearer, n_tied] }| {
        (nearer + tied * (k - n_nearer) as f64 / n_tied as f64) / k as f64
    };
    Ok(tallies.into_iter().map(mean).collect())
}
