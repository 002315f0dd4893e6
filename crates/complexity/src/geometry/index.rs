//! The route through the k-d tree: batches of queries walk it together.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use tabsight_base::distance::{KdTree, LEAF_SLOTS, NO_ROW, TreeLabels, Visitor};
use tabsight_base::simd::level;
use tabsight_base::{Monitor, Result};

use super::lanes::equal;
use super::search::{Asker, Askers, Filter, References};
use super::{Cloud, Query, Route};

/// A box or a leaf of the tree takes about as long as this many pairs of a scan.
const PAIRS_PER_STEP: usize = 48;

/// A cloud's tree, with what its points carry in the order of its slots.
pub(super) struct Index {
    pub tree: KdTree,
    /// The slot of each point.
    slots: Vec<u32>,
    keys: Vec<u32>,
    groups: Vec<u32>,
    pub classes: TreeLabels,
}

impl Index {
    pub fn new(tree: KdTree, cloud: &Cloud<'_>) -> Self {
        let mut slots = vec![0; cloud.len()];
        for (slot, &point) in (0..).zip(tree.rows()).filter(|&(_, &point)| point != NO_ROW) {
            slots[point as usize] = slot;
        }
        let (classes, (keys, groups)) = rayon::join(
            || tree.labels(tree.by_slot(|point| cloud.class_of[point] as u32)),
            || (tree.by_slot(|point| cloud.keys[point]), tree.by_slot(|point| cloud.groups[point])),
        );
        Self { tree, slots, keys, groups, classes }
    }

    pub fn order(&self) -> Vec<u32> {
        self.tree.rows().iter().copied().filter(|&point| point != NO_ROW).collect()
    }

    /// Spreads values in the search order over the slots.
    pub fn by_slot(&self, values: &[u32]) -> Vec<u32> {
        let mut values = values.iter().copied();
        let value = |&point: &u32| if point == NO_ROW { 0 } else { values.next().unwrap_or(0) };
        self.tree.rows().iter().map(value).collect()
    }

    /// Answers the `probes`, and tells whether that took less than a scan would have.
    pub fn is_quicker<Q: Query>(
        &self,
        cloud: &Cloud<'_>,
        askers: Askers<'_>,
        probes: Vec<&mut [Q]>,
    ) -> Result<bool> {
        let n_pairs = probes.iter().map(|batch| batch.len()).sum::<usize>() * cloud.len();
        let n_steps = self.answer(cloud, askers, probes)?;
        Ok(cloud.route != Route::Quickest || n_steps * PAIRS_PER_STEP <= n_pairs)
    }

    /// Returns the number of steps taken.
    pub fn answer<Q: Query>(
        &self,
        cloud: &Cloud<'_>,
        askers: Askers<'_>,
        batches: Vec<&mut [Q]>,
    ) -> Result<usize> {
        let monitor: &Monitor = cloud.monitor;
        let answer = |batch: &mut [Q]| {
            monitor.advance(batch.len())?;
            Ok(dispatch!(level(), simd => walk(simd, self, cloud, askers, batch)))
        };
        batches.into_par_iter().with_max_len(64).map(answer).sum()
    }
}

/// A batch of queries on its way through the tree.
struct Walk<'a, Q> {
    references: References<'a>,
    filter: Option<Filter<'a>>,
    labels: [u32; LEAF_SLOTS],
    askers: [Asker; LEAF_SLOTS],
    queries: &'a mut [Q],
}

#[simd]
fn walk<S: Simd, Q: Query>(
    simd: S,
    index: &Index,
    cloud: &Cloud<'_>,
    askers: Askers<'_>,
    queries: &mut [Q],
) -> usize {
    let (points, filter) = match askers {
        Askers::Own(filter) => (index.tree.slots(), filter),
        Askers::New(new) => (new, None),
    };
    let (mut rows, mut labels, mut each) =
        ([0; LEAF_SLOTS], [0; LEAF_SLOTS], [Asker::default(); _]);
    for (lane, query) in queries.iter().enumerate() {
        let point = query.point();
        if let Askers::Own(_) = askers {
            let slot = index.slots[point] as usize;
            (rows[lane], each[lane]) =
                (slot, Asker { key: index.keys[slot], group: index.groups[slot] });
            labels[lane] = filter.map_or(0, |filter| filter.labels.by_slot()[slot]);
        } else {
            (rows[lane], each[lane]) = (point, askers.of(cloud, point));
        }
    }
    let rows = &rows[..queries.len()];
    let references =
        References { points: index.tree.rows(), keys: &index.keys, groups: &index.groups };
    let avoided = filter.filter(|filter| !filter.is_same).map(|filter| (filter.labels, labels));
    let mut walk = Walk { references, filter, labels, askers: each, queries };
    index.tree.search(simd, points, rows, avoided, &mut walk)
}

impl<Q: Query> Visitor for Walk<'_, Q> {
    #[inline(always)]
    fn reach(&self, lane: usize) -> f64 {
        self.queries[lane].reach()
    }

    #[inline(always)]
    fn visit<S: Simd>(
        &mut self,
        simd: S,
        lane: usize,
        first: usize,
        mut near: u64,
        distances: &[f64],
    ) {
        if let Some(Filter { labels, is_same }) = self.filter {
            let same = equal(simd, &labels.by_slot()[first..first + LEAF_SLOTS], self.labels[lane]);
            near &= if is_same { same } else { !same };
        }
        let (asker, query) = (self.askers[lane], &mut self.queries[lane]);
        self.references.introduce(simd, asker, query, (first, near), distances);
    }
}
