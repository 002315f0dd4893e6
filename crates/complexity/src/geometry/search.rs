//! One search with two routes: through a k-d tree, or over all pairs. Both show a query the same
//! distances, so the route changes only the time.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use tabsight_base::Result;
use tabsight_base::distance::{KdTree, LEAF_SLOTS, Points, TreeLabels};
use tabsight_base::simd::level;

use super::index::Index;
use super::lanes::{WORD, equal, within};
use super::{BATCH_ROWS, Cloud, Link, Nearest, SHORTLIST_LENGTH, rank};

/// With fewer rows or more columns, a tree hardly ever repays its building.
const MIN_TREE_ROWS: usize = 1000;
const MIN_ROWS_PER_COLUMN: usize = 200;
const MAX_TREE_COLUMNS: usize = 64;
/// One batch of queries in this many tries the tree first, and no more than `MAX_PROBES`.
const BATCHES_PER_PROBE: usize = 100;
const MAX_PROBES: usize = 16;

/// How a cloud is searched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Route {
    /// Through the tree, wherever a few trial queries find it quicker.
    Quickest,
    Pairs,
    #[cfg(test)]
    Tree,
}

/// Which points a query meets. Those of its own group it never does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Among {
    All,
    OwnClass,
    OtherClasses,
}

/// What one point is looking for.
pub(crate) trait Query: Send {
    fn point(&self) -> usize;

    /// The distance beyond which it has no more use for points. It never grows.
    fn reach(&self) -> f64;

    /// Meets the points of `word` whose bits are set in `near`. All of them are within reach.
    fn meet<S: Simd>(&mut self, simd: S, near: u64, word: &Word<'_>);
}

/// Up to a word of points, as seen from a query.
pub(crate) struct Word<'a> {
    pub distances: &'a [f64],
    pub points: &'a [u32],
    pub keys: &'a [u32],
    /// The query's own key.
    pub key: u32,
}

impl Word<'_> {
    #[inline(always)]
    pub fn link(&self, at: usize) -> Link {
        Link {
            rank: rank(self.distances[at], self.key, self.keys[at]),
            to: self.points[at] as usize,
        }
    }
}

/// A condition on a point's label, and whether it is to be the query's own or another.
#[derive(Clone, Copy)]
pub(super) struct Filter<'a> {
    pub labels: &'a TreeLabels,
    pub is_same: bool,
}

/// Who asks: the cloud's own points, or new ones, which belong to no group and take over the
/// cloud's keys in reverse.
#[derive(Clone, Copy)]
pub(super) enum Askers<'a> {
    Own(Option<Filter<'a>>),
    New(&'a Points),
}

impl Cloud<'_> {
    /// Grows a tree, and keeps it if it finds a few points' neighbours sooner than a scan would.
    pub fn indexed(mut self, route: Route) -> Result<Self> {
        let n_columns = self.points.n_columns();
        let is_promising = n_columns <= MAX_TREE_COLUMNS
            && self.len() >= MIN_TREE_ROWS.max(MIN_ROWS_PER_COLUMN * n_columns);
        if route == Route::Pairs || (route == Route::Quickest && !is_promising) {
            return Ok(self);
        }
        self.monitor.begin("sorting the rows", 0);
        let Some(tree) = KdTree::new(&self.points, self.monitor)? else { return Ok(self) };
        let index = Index::new(tree, &self);
        self.route = route;

        let order = index.order();
        let batches = order.chunks(LEAF_SLOTS);
        let stride = probe_stride(batches.len());
        let tried = batches.skip(stride / 2).step_by(stride).flatten();
        let mut lists: Vec<_> =
            tried.map(|&point| (point, [Link::NONE; SHORTLIST_LENGTH])).collect();
        let mut probes: Vec<_> = lists
            .iter_mut()
            .map(|(point, list)| Nearest { point: *point as usize, list })
            .collect();
        let probes = probes.chunks_mut(LEAF_SLOTS).collect();
        self.index = index.is_quicker(&self, Askers::Own(None), probes)?.then_some(index);
        Ok(self)
    }

    pub fn has_tree(&self) -> bool {
        self.index.is_some()
    }

    /// The points, in the order in which their queries are answered soonest.
    pub fn search_order(&self) -> Vec<u32> {
        self.index.as_ref().map_or_else(|| self.identity.clone(), Index::order)
    }

    /// Answers `queries`, as the stage `label` of the monitor.
    pub fn search(
        &self,
        label: &'static str,
        among: Among,
        queries: &mut [impl Query],
    ) -> Result<()> {
        self.monitor.begin(label, queries.len());
        let filter = (self.index.as_ref().filter(|_| among != Among::All))
            .map(|index| Filter { labels: &index.classes, is_same: among == Among::OwnClass });
        let left = self.through_tree(Askers::Own(filter), queries)?;
        self.over_pairs(Askers::Own(None), among, left)
    }

    /// Answers `queries` among the points with another label than their own, and tells whether it
    /// did. It does not if there is no tree, or if the tree would be slower than all pairs.
    /// The `labels` are in the search order.
    pub fn search_outside(&self, labels: &[u32], queries: &mut [impl Query]) -> Result<bool> {
        let Some(index) = &self.index else { return Ok(false) };
        let labels = &index.tree.labels(index.by_slot(labels));
        let askers = Askers::Own(Some(Filter { labels, is_same: false }));
        Ok(self.through_tree(askers, queries)?.is_empty())
    }

    /// The nearest point to each of the `new` ones.
    pub fn nearest_to(&self, new: &Points) -> Result<Vec<usize>> {
        self.monitor.begin("placing new points", new.n_rows());
        let mut order: Vec<(u32, u32)> = (0..new.n_rows() as u32).map(|at| (0, at)).collect();
        if let Some(Index { tree, .. }) = &self.index {
            order.par_chunks_mut(LEAF_SLOTS).for_each(|batch| {
                let leaves = tree.place(new, batch[0].1 as usize);
                batch.iter_mut().zip(leaves).for_each(|(entry, leaf)| entry.0 = leaf);
            });
            order.par_sort_unstable();
        }
        let mut links = vec![Link::NONE; order.len()];
        let lists = order.iter().zip(links.chunks_mut(1));
        let mut queries: Vec<_> =
            lists.map(|(&(_, at), list)| Nearest { point: at as usize, list }).collect();
        let left = self.through_tree(Askers::New(new), &mut queries)?;
        self.over_pairs(Askers::New(new), Among::All, left)?;
        let mut nearest = vec![0; order.len()];
        queries.iter().for_each(|query| nearest[query.point] = query.list[0].to);
        Ok(nearest)
    }

    /// Returns the queries that are better left to a pass over all pairs.
    fn through_tree<'q, Q: Query>(
        &self,
        askers: Askers<'_>,
        queries: &'q mut [Q],
    ) -> Result<Vec<&'q mut Q>> {
        let Some(index) = &self.index else { return Ok(queries.iter_mut().collect()) };
        let stride = probe_stride(queries.len().div_ceil(LEAF_SLOTS));
        let (mut probes, mut rest) = (Vec::new(), Vec::new());
        for (at, batch) in queries.chunks_mut(LEAF_SLOTS).enumerate() {
            if at % stride == stride / 2 { &mut probes } else { &mut rest }.push(batch);
        }
        if !index.is_quicker(self, askers, probes)? {
            return Ok(rest.into_iter().flatten().collect());
        }
        index.answer(self, askers, rest)?;
        Ok(Vec::new())
    }

    fn over_pairs<Q: Query>(
        &self,
        askers: Askers<'_>,
        among: Among,
        mut queries: Vec<&mut Q>,
    ) -> Result<()> {
        queries.sort_unstable_by_key(|query| query.point());
        let class_of =
            |query: &Q| if among == Among::All { 0 } else { self.class_of[query.point()] };
        let classes = queries.chunk_by_mut(|a, b| class_of(a) == class_of(b));
        let batches: Vec<_> = classes.flat_map(|class| class.chunks_mut(BATCH_ROWS)).collect();
        batches.into_par_iter().with_max_len(1).try_for_each(|batch| {
            let class = self.classes[class_of(batch[0])].clone();
            let ranges = match among {
                Among::All => [0..self.len(), 0..0],
                Among::OwnClass => [class, 0..0],
                Among::OtherClasses => [0..class.start, class.end..self.len()],
            };
            let points = if let Askers::New(new) = askers { new } else { &self.points };
            let packed = points.batch(batch.iter().map(|query| query.point()));
            let askers: Vec<_> = batch.iter().map(|query| askers.of(self, query.point())).collect();
            let references = References { points: &self.identity, keys: &self.keys, groups: &self.groups };
            for range in ranges {
                self.points.scan(range, &packed, self.monitor, |at, first, distances| {
                    let (query, asker) = (&mut *batch[at], askers[at]);
                    dispatch!(level(), simd => sweep(simd, references, asker, query, first, distances));
                })?;
            }
            self.monitor.advance(batch.len())
        })
    }
}

fn probe_stride(n_batches: usize) -> usize {
    (n_batches / (n_batches / BATCHES_PER_PROBE).clamp(1, MAX_PROBES)).max(1)
}

/// A query's key and group.
#[derive(Clone, Copy, Default)]
pub(super) struct Asker {
    pub key: u32,
    pub group: u32,
}

impl Askers<'_> {
    pub fn of(self, cloud: &Cloud<'_>, point: usize) -> Asker {
        match self {
            Self::Own(_) => Asker { key: cloud.keys[point], group: cloud.groups[point] },
            Self::New(_) => {
                Asker { key: cloud.keys[point % cloud.len()].reverse_bits() | 1, group: u32::MAX }
            }
        }
    }
}

/// What the points carry, in the order in which a route passes them.
#[derive(Clone, Copy)]
pub(super) struct References<'a> {
    pub points: &'a [u32],
    pub keys: &'a [u32],
    pub groups: &'a [u32],
}

impl References<'_> {
    /// Introduces to `query` those of the `near` points that are not of its group.
    #[inline(always)]
    pub fn introduce<S: Simd>(
        self,
        simd: S,
        asker: Asker,
        query: &mut impl Query,
        (first, near): (usize, u64),
        distances: &[f64],
    ) {
        let places = first..first + distances.len();
        let near = near & !equal(simd, &self.groups[places.clone()], asker.group);
        if near != 0 {
            let (points, keys) = (&self.points[places.clone()], &self.keys[places]);
            query.meet(simd, near, &Word { distances, points, keys, key: asker.key });
        }
    }
}

#[simd]
fn sweep<S: Simd, Q: Query>(
    simd: S,
    references: References<'_>,
    asker: Asker,
    query: &mut Q,
    first: usize,
    distances: &[f64],
) {
    let mut reach = query.reach();
    for (start, distances) in (first..).step_by(WORD).zip(distances.chunks(WORD)) {
        let near = within(simd, distances, reach);
        if near != 0 {
            references.introduce(simd, asker, query, (start, near), distances);
            reach = query.reach();
        }
    }
}
