//! The exact minimum spanning tree, by Borůvka's method on the shortlists.
//!
//! The shortest edge out of a fragment belongs to the tree. The lists reveal that edge unless one
//! of the fragment's points has used up its list and might still have a shorter one. Only such
//! points are searched again: through the k-d tree at once, as in March, Ram and Gray (2010), or
//! over all pairs when nothing else can be joined.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use tabsight_base::Result;
use tabsight_base::simd::level;

use super::lanes::{WORD, within};
use super::{
    BATCH_ROWS, Cloud, Link, Query, SHORTLIST_LENGTH, Shortlist, Shortlists, Word, distance_of,
    rank,
};
use crate::encoded::count_levels;

/// The lists that one task reads.
const TASK_LISTS: usize = 4096;

/// A rank, and two points in ascending order.
type Edge = (u64, [usize; 2]);
const NO_EDGE: Edge = (u64::MAX, [0; 2]);

/// The edges of the tree, in no fixed order, given each point's nearest others.
pub(crate) fn spanning_tree(cloud: &Cloud<'_>, mut lists: Shortlists) -> Result<Vec<[usize; 2]>> {
    let n_points = cloud.len();
    let mut fragment = vec![0; n_points];
    // Numbered in search order, near fragments lie near each other in memory too.
    (0..).zip(lists.iter()).for_each(|(place, (point, _))| fragment[point] = place);
    let (mut edges, mut open) = (Vec::with_capacity(n_points - 1), vec![true; n_points]);
    while edges.len() < n_points - 1 {
        cloud.monitor.check()?;
        let n_fragments = n_points - edges.len();
        let (mut shortest, mut doubtful) = read_lists(&lists, &fragment, n_fragments, &mut open);

        // The others will find their way to the fragment that is dearest to search from.
        let counts = count_levels(doubtful.iter().map(|&point| fragment[point]), n_fragments);
        if let Some(dearest) =
            (0..n_fragments).filter(|&it| counts[it] > 0).max_by_key(|&it| counts[it])
        {
            doubtful.retain(|&point| fragment[point] as usize != dearest);
            shortest[dearest] = NO_EDGE;
        }
        if !search_tree(cloud, &fragment, &doubtful, &mut shortest)? {
            doubtful.iter().for_each(|&point| shortest[fragment[point] as usize] = NO_EDGE);
        }
        if !join(&shortest, &mut fragment, &mut edges) {
            search_pairs(cloud, &fragment, doubtful, &mut lists)?;
            open.fill(true);
        }
    }
    Ok(edges)
}

/// The shortest listed edge out of each fragment, and the points that might have a shorter one.
/// `open` tells for each list whether it may still lead out of its fragment.
fn read_lists(
    lists: &Shortlists,
    fragment: &[u32],
    n_fragments: usize,
    open: &mut [bool],
) -> (Vec<Edge>, Vec<usize>) {
    let exits_of = |(task, open): (usize, &mut [bool])| {
        let mut exits: Vec<(u32, Edge)> = Vec::new();
        for (place, is_open) in (task * TASK_LISTS..).zip(open).filter(|(_, is_open)| **is_open) {
            let (point, list) = lists.get(place);
            let own = fragment[point];
            match (list.links().find(|link| fragment[link.to] != own), exits.last_mut()) {
                (None, _) => *is_open = false,
                (Some(link), Some((last, edge))) if *last == own => {
                    *edge = link.edge(point).min(*edge)
                }
                (Some(link), _) => exits.push((own, link.edge(point))),
            }
        }
        exits
    };
    let exits: Vec<_> = open.par_chunks_mut(TASK_LISTS).enumerate().map(exits_of).collect();
    let mut shortest = vec![NO_EDGE; n_fragments];
    for (own, edge) in exits.into_iter().flatten() {
        shortest[own as usize] = edge.min(shortest[own as usize]);
    }
    let used_up =
        (0..open.len()).into_par_iter().with_min_len(TASK_LISTS).filter(|&place| !open[place]);
    let doubtful = used_up.filter_map(|place| {
        let (point, list) = lists.get(place);
        (list.bound() <= shortest[fragment[point] as usize].0).then_some(point)
    });
    let doubtful = doubtful.collect();
    (shortest, doubtful)
}

/// Adds the `shortest` edges, numbers the fragments anew, and tells whether any were joined.
fn join(shortest: &[Edge], fragment: &mut [u32], edges: &mut Vec<[usize; 2]>) -> bool {
    let (mut parents, n_before) = (Vec::from_iter(0..shortest.len() as u32), edges.len());
    let found = shortest.iter().filter(|&&edge| edge != NO_EDGE);
    let joined: Vec<_> = found.map(|&(_, ends)| (ends, ends.map(|end| fragment[end]))).collect();
    for (ends, fragments) in joined {
        let [a, b] = fragments.map(|it| root(&mut parents, it));
        if a != b {
            parents[a.max(b) as usize] = a.min(b);
            edges.push(ends);
        }
    }
    // A parent comes before its children, so it has its new number first.
    let mut n_roots = 0;
    for at in 0..parents.len() {
        let is_root = parents[at] as usize == at;
        parents[at] = if is_root { n_roots } else { parents[parents[at] as usize] };
        n_roots += u32::from(is_root);
    }
    fragment.par_iter_mut().with_min_len(TASK_LISTS).for_each(|it| *it = parents[*it as usize]);
    edges.len() > n_before
}

fn root(parents: &mut [u32], mut fragment: u32) -> u32 {
    while parents[fragment as usize] != fragment {
        parents[fragment as usize] = parents[parents[fragment as usize] as usize];
        fragment = parents[fragment as usize];
    }
    fragment
}

/// The query for a point's link out of its fragment, if that is as short as any known.
struct Exit<'a> {
    point: usize,
    best: [Link; 1],
    /// The least rank that any point of the fragment has found. Sharing it saves only time.
    shortest: &'a AtomicU64,
}

impl Query for Exit<'_> {
    fn point(&self) -> usize {
        self.point
    }

    #[inline(always)]
    fn reach(&self) -> f64 {
        distance_of(self.shortest.load(Relaxed))
    }

    #[inline(always)]
    fn meet<S: Simd>(&mut self, simd: S, near: u64, word: &Word<'_>) {
        self.best.offer_all(simd, near, word);
        if self.best[0].rank < self.shortest.load(Relaxed) {
            self.shortest.fetch_min(self.best[0].rank, Relaxed);
        }
    }
}

/// Settles the `shortest` edges of the `doubtful` points' fragments, if the tree can do that.
fn search_tree(
    cloud: &Cloud<'_>,
    fragment: &[u32],
    doubtful: &[usize],
    shortest: &mut [Edge],
) -> Result<bool> {
    if doubtful.is_empty() {
        return Ok(true);
    }
    let ranks: Vec<AtomicU64> = shortest.iter().map(|edge| AtomicU64::new(edge.0)).collect();
    let exit = |&point: &usize| Exit {
        point,
        best: [Link::NONE],
        shortest: &ranks[fragment[point] as usize],
    };
    let mut exits: Vec<_> = doubtful.iter().map(exit).collect();
    cloud.monitor.begin("spanning the rows", exits.len());
    if !cloud.search_outside(fragment, &mut exits)? {
        return Ok(false);
    }
    for Exit { point, best: [link], .. } in exits {
        let edge = &mut shortest[fragment[point] as usize];
        *edge = link.edge(point).min(*edge);
    }
    Ok(true)
}

/// Gives the `doubtful` points new lists: their best links to the nearest other fragments.
fn search_pairs(
    cloud: &Cloud<'_>,
    fragment: &[u32],
    doubtful: Vec<usize>,
    lists: &mut Shortlists,
) -> Result<()> {
    let mut order: Vec<usize> = (0..cloud.len()).collect();
    order.sort_by_key(|&point| fragment[point]);
    let run_of = order.iter().map(|&point| fragment[point] as usize).collect();
    let sorted = cloud.rearranged(order, run_of)?;

    let mut is_doubtful = vec![false; cloud.len()];
    doubtful.into_iter().for_each(|point| is_doubtful[point] = true);
    let queries: Vec<usize> = (0..cloud.len()).filter(|&at| is_doubtful[sorted.rows[at]]).collect();

    cloud.monitor.begin("spanning the rows", queries.len());
    let search = |queries: &[usize]| {
        let mut found = vec![[Link::NONE; SHORTLIST_LENGTH]; queries.len()];
        let [first, last] = [0, queries.len() - 1].map(|at| sorted.class_of[queries[at]]);
        let inside = if first == last { sorted.classes[first].clone() } else { 0..0 };
        for among in [0..inside.start, inside.end..sorted.len()] {
            sorted.scan(queries, among, |query, first, distances| {
                let (point, list) = (queries[query], &mut found[query]);
                dispatch!(level(), simd => offer_runs(simd, &sorted, fragment, point, list, first, distances));
            })?;
        }
        cloud.monitor.advance(queries.len())?;
        Ok(found)
    };
    let found = queries.par_chunks(BATCH_ROWS).map(search).collect::<Result<Vec<_>>>()?;
    let mut fresh = vec![None; cloud.len()];
    for (&at, list) in queries.iter().zip(found.iter().flatten()) {
        fresh[sorted.rows[at]] = Some(list);
    }
    for (point, list) in lists.iter_mut() {
        if let Some(links) = fresh[point] {
            // A longer list repeats the last link, which keeps its bound true.
            list.fill(links[SHORTLIST_LENGTH - 1]);
            list[..SHORTLIST_LENGTH].copy_from_slice(links);
        }
    }
    Ok(())
}

/// Offers the best link into each fragment that comes within the list's reach.
#[simd]
fn offer_runs<S: Simd>(
    simd: S,
    sorted: &Cloud<'_>,
    fragment: &[u32],
    point: usize,
    list: &mut [Link],
    first: usize,
    distances: &[f64],
) {
    let (key, mut at) = (sorted.keys[point], 0);
    while at < distances.len() {
        let near = within(simd, &distances[at..distances.len().min(at + WORD)], list.reach());
        at += near.trailing_zeros() as usize;
        if near == 0 {
            continue;
        }
        let run = sorted.class_of[first + at];
        let end = distances.len().min(sorted.classes[run].end - first);
        if run != sorted.class_of[point] {
            let pairs = distances[at..end].iter().zip(&sorted.keys[first + at..]);
            let ranks = pairs.map(|(&distance, &other)| rank(distance, key, other));
            let best = ranks.clone().fold(u64::MAX, u64::min);
            if best <= list.bound() {
                let to = sorted.rows[first + at + ranks.take_while(|&rank| rank != best).count()];
                list.offer_instead(Link { rank: best, to }, |link| {
                    fragment[link.to] == fragment[to]
                });
            }
        }
        at = end;
    }
}
