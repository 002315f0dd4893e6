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
use super::shortlist::TASK_LISTS;
use super::{
    BATCH_ROWS, Cloud, Link, Query, SHORTLIST_LENGTH, Shortlist, Shortlists, Word, distance_of,
    rank,
};
use crate::encoded::count_levels;

/// In an [`Exit`]: the list leads nowhere outside the fragment.
const USED_UP: u32 = u32::MAX;

/// A rank, and two points in ascending order.
type Edge = (u64, [usize; 2]);
const NO_EDGE: Edge = (u64::MAX, [0; 2]);

/// A list's first link out of its fragment, or the list's bound once it is used up.
#[derive(Clone, Copy)]
struct Exit {
    rank: u64,
    point: u32,
    place: u32,
}

/// The growing tree. It is laid out by place in the search order, where near points lie together.
struct Fragments {
    /// The fragment at each place, numbered from 0 without a gap.
    at: Vec<u32>,
    place_of: Vec<u32>,
    /// The place at the other end of each link of the lists.
    linked: Vec<u32>,
    edges: Vec<[usize; 2]>,
}

/// The edges of the tree, in no fixed order, given each point's nearest others.
pub(crate) fn spanning_tree(cloud: &Cloud<'_>, mut lists: Shortlists) -> Result<Vec<[usize; 2]>> {
    let (n_points, mut fragments) = (cloud.len(), Fragments::new(&lists));
    // An exit to its own place is out of date, and so is read from the list.
    let unread = || (0..n_points as u32).map(|place| Exit { rank: 0, point: 0, place }).collect();
    let mut exits: Vec<Exit> = unread();
    while fragments.count() > 1 {
        cloud.monitor.check()?;
        let mut shortest = fragments.shortest_listed(&lists, &mut exits);
        let mut doubtful = fragments.doubtful(&exits, &shortest);

        // The others will find their way to the fragment that is dearest to search from.
        let own = |place: &usize| fragments.at[*place] as usize;
        let counts = count_levels(doubtful.iter().map(|place| own(place) as u32), shortest.len());
        let searched = (0..shortest.len()).filter(|&fragment| counts[fragment] > 0);
        if let Some(dearest) = searched.max_by_key(|&fragment| counts[fragment]) {
            doubtful.retain(|place| own(place) != dearest);
            shortest[dearest] = NO_EDGE;
        }
        if !search_tree(cloud, &lists, &fragments.at, &doubtful, &mut shortest)? {
            doubtful.iter().for_each(|place| shortest[own(place)] = NO_EDGE);
        }
        if !fragments.join(&shortest) {
            let by_point: Vec<u32> = (0..n_points).map(|point| fragments.of(point)).collect();
            let points = doubtful.into_iter().map(|place| lists.get(place).0).collect();
            search_pairs(cloud, &by_point, points, &mut lists)?;
            fragments.link(&lists);
            exits = unread();
        }
    }
    Ok(fragments.edges)
}

impl Fragments {
    fn new(lists: &Shortlists) -> Self {
        let n_points = lists.points().len();
        let mut place_of = vec![0; n_points];
        for (place, &point) in (0..).zip(lists.points()) {
            place_of[point as usize] = place;
        }
        let (at, edges) = ((0..n_points as u32).collect(), Vec::with_capacity(n_points));
        let mut fragments = Self { at, place_of, linked: Vec::new(), edges };
        fragments.link(lists);
        fragments
    }

    /// Looks up all the links at once, so that the waits for memory overlap.
    fn link(&mut self, lists: &Shortlists) {
        let links = lists.links().par_iter().with_min_len(SHORTLIST_LENGTH * TASK_LISTS);
        self.linked = links.map(|link| *self.place_of.get(link.to).unwrap_or(&0)).collect();
    }

    fn count(&self) -> usize {
        self.at.len() - self.edges.len()
    }

    #[inline]
    fn of(&self, point: usize) -> u32 {
        self.at[self.place_of[point] as usize]
    }

    /// Brings the `exits` up to date, and returns the shortest of each fragment.
    fn shortest_listed(&self, lists: &Shortlists, exits: &mut [Exit]) -> Vec<Edge> {
        let of_task = |(task, exits): (usize, &mut [Exit])| {
            let mut found: Vec<(u32, Edge)> = Vec::new();
            for (place, exit) in (task * TASK_LISTS..).zip(exits) {
                let (own, (point, list)) = (self.at[place], lists.get(place));
                if exit.place != USED_UP && self.at[exit.place as usize] == own {
                    *exit =
                        self.first_exit(list, &self.linked[place * list.len()..], exit.rank, own);
                }
                if exit.place == USED_UP {
                    continue;
                }
                let edge = Link { rank: exit.rank, to: exit.point as usize }.edge(point);
                match found.last_mut() {
                    Some((last, shortest)) if *last == own => *shortest = edge.min(*shortest),
                    _ => found.push((own, edge)),
                }
            }
            found
        };
        let found: Vec<_> = exits.par_chunks_mut(TASK_LISTS).enumerate().map(of_task).collect();
        let mut shortest = vec![NO_EDGE; self.count()];
        for (own, edge) in found.into_iter().flatten() {
            shortest[own as usize] = edge.min(shortest[own as usize]);
        }
        shortest
    }

    /// The first link out of the fragment `own`. Those that rank below `least` are known to be inside.
    #[inline]
    fn first_exit(&self, list: &[Link], places: &[u32], least: u64, own: u32) -> Exit {
        let mut links = list.links().zip(places);
        match links.find(|&(link, &place)| link.rank >= least && self.at[place as usize] != own) {
            Some((Link { rank, to }, &place)) => Exit { rank, point: to as u32, place },
            None => Exit { rank: list.bound(), point: USED_UP, place: USED_UP },
        }
    }

    /// The places whose lists are used up before they reach their fragment's `shortest` edge.
    fn doubtful(&self, exits: &[Exit], shortest: &[Edge]) -> Vec<usize> {
        let of_task = |(task, exits): (usize, &[Exit])| {
            let (mut places, mut count) = (vec![0; exits.len()], 0);
            for (place, exit) in (task * TASK_LISTS..).zip(exits) {
                let is_short = exit.rank <= shortest[self.at[place] as usize].0;
                places[count] = place;
                count += usize::from(is_short & (exit.place == USED_UP));
            }
            places.truncate(count);
            places
        };
        exits.par_chunks(TASK_LISTS).enumerate().map(of_task).collect::<Vec<_>>().concat()
    }

    /// Adds the `shortest` edges, numbers the fragments anew, and tells whether any were joined.
    fn join(&mut self, shortest: &[Edge]) -> bool {
        let mut parents = Vec::from_iter(0..shortest.len() as u32);
        let tasks = shortest.par_iter().with_min_len(TASK_LISTS);
        // A fragment without an edge joins the first point to itself.
        let joined: Vec<[u32; 2]> = tasks.map(|&(_, [a, b])| [self.of(a), self.of(b)]).collect();
        for (&(_, ends), [a, b]) in shortest.iter().zip(joined) {
            let (a, b) = (root(&mut parents, a), root(&mut parents, b));
            if a != b {
                parents[a.max(b) as usize] = a.min(b);
                self.edges.push(ends);
            }
        }
        // A parent comes before its children, so it has its new number first.
        let mut n_roots = 0;
        for at in 0..parents.len() {
            let is_root = parents[at] as usize == at;
            parents[at] = if is_root { n_roots } else { parents[parents[at] as usize] };
            n_roots += u32::from(is_root);
        }
        self.at.iter_mut().for_each(|fragment| *fragment = parents[*fragment as usize]);
        self.count() < shortest.len()
    }
}

fn root(parents: &mut [u32], mut fragment: u32) -> u32 {
    while parents[fragment as usize] != fragment {
        parents[fragment as usize] = parents[parents[fragment as usize] as usize];
        fragment = parents[fragment as usize];
    }
    fragment
}

/// The query for a point's link out of its fragment, if that is as short as any known.
struct WayOut<'a> {
    point: usize,
    best: [Link; 1],
    /// The least rank that any point of the fragment has found. Sharing it saves only time.
    shortest: &'a AtomicU64,
}

impl Query for WayOut<'_> {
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

/// Settles the `shortest` edges of the fragments at the `doubtful` places, if the tree can do that.
fn search_tree(
    cloud: &Cloud<'_>,
    lists: &Shortlists,
    fragment_at: &[u32],
    doubtful: &[usize],
    shortest: &mut [Edge],
) -> Result<bool> {
    if doubtful.is_empty() || !cloud.has_tree() {
        return Ok(doubtful.is_empty());
    }
    let ranks: Vec<AtomicU64> = shortest.iter().map(|edge| AtomicU64::new(edge.0)).collect();
    let query = |&place: &usize| WayOut {
        point: lists.get(place).0,
        best: [Link::NONE],
        shortest: &ranks[fragment_at[place] as usize],
    };
    let mut queries: Vec<_> = doubtful.iter().map(query).collect();
    cloud.monitor.begin("spanning the rows", queries.len());
    if !cloud.search_outside(fragment_at, &mut queries)? {
        return Ok(false);
    }
    for (&place, WayOut { point, best: [link], .. }) in doubtful.iter().zip(queries) {
        let edge = &mut shortest[fragment_at[place] as usize];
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
