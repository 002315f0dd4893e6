//! Means over a point's nearest neighbours, in which tied neighbours share the last places.

use fearless_simd::prelude::*;
use rayon::iter::Either;
use rayon::prelude::*;
use tabsight_base::Result;

use super::lanes::ones;
use super::shortlist::TASK_LISTS;
use super::{Among, Cloud, Query, Shortlist, Shortlists, Word};

/// Values are summed as whole multiples of one over this, so that their order changes nothing.
const UNITS: f64 = (1u64 << 62) as f64;

/// Sums and counts of the values strictly nearer than the last place, and of those tied for it.
struct Tally<'a, F> {
    point: usize,
    last_place: f64,
    value: &'a F,
    sums: [i128; 2],
    counts: [usize; 2],
}

impl<F: Fn(usize, usize) -> f64> Tally<'_, F> {
    #[inline(always)]
    fn add(&mut self, other: usize, distance: f64) {
        let is_tied = usize::from(distance == self.last_place);
        self.sums[is_tied] += i128::from(((self.value)(self.point, other) * UNITS) as i64);
        self.counts[is_tied] += 1;
    }

    fn mean(&self, k: usize) -> f64 {
        let ([nearer, tied], [n_nearer, n_tied]) = (self.sums, self.counts);
        (nearer as f64 + tied as f64 * (k - n_nearer) as f64 / n_tied as f64) / k as f64 / UNITS
    }
}

impl<F: Fn(usize, usize) -> f64 + Sync> Query for Tally<'_, F> {
    fn point(&self) -> usize {
        self.point
    }

    #[inline(always)]
    fn reach(&self) -> f64 {
        self.last_place
    }

    #[inline(always)]
    fn meet<S: Simd>(&mut self, _: S, near: u64, word: &Word<'_>) {
        for at in ones(near) {
            self.add(word.points[at] as usize, word.distances[at]);
        }
    }
}

/// For each point, the mean over its `k` nearest neighbours of `value(point, neighbour)`, which
/// lies between 0 and 1. Every list has at least `k` links.
pub(crate) fn mean_over_nearest(
    cloud: &Cloud<'_>,
    lists: &Shortlists,
    k: usize,
    value: impl Fn(usize, usize) -> f64 + Sync,
) -> Result<Vec<f64>> {
    let tally_of = |place: usize| {
        let (point, list) = lists.get(place);
        let last_place = list[k - 1].distance();
        let mut tally = Tally { point, last_place, value: &value, sums: [0; 2], counts: [0; 2] };
        if list.reach() == last_place {
            return Either::Right(tally);
        }
        for link in list.links().take_while(|link| link.distance() <= last_place) {
            tally.add(link.to, link.distance());
        }
        Either::Left((point, tally.mean(k)))
    };
    let (settled, mut overflowing): (Vec<_>, Vec<_>) =
        (0..cloud.len()).into_par_iter().with_min_len(TASK_LISTS).partition_map(tally_of);
    let mut means = vec![0.0; cloud.len()];
    for (point, mean) in settled {
        means[point] = mean;
    }
    // Ties that run past the end of a list take another search.
    cloud.search("counting ties", Among::All, &mut overflowing)?;
    for tally in overflowing {
        means[tally.point] = tally.mean(k);
    }
    Ok(means)
}
