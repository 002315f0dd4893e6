//! The exact minimum spanning tree, by Borůvka's method on the shortlists.
//!
//! The shortest edge out of a fragment belongs to the tree. The lists reveal that edge unless one
//! of the fragment's points has used up its list and might still have a shorter one. Only such
//! points are searched again, and only when nothing else can be joined.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use tabsight_base::Result;
use tabsight_base::simd::level;

use super::lanes::{WORD, within};
use super::{BATCH_ROWS, Cloud, Link, SHORTLIST_LENGTH, Shortlist, rank};

const NO_EDGE: (u64, [usize; 2]) = (u64::MAX, [0; 2]);

/// The edges of the tree, given each point's nearest others.
pub(crate) fn spanning_tree(
    cloud: &Cloud<'_>,
    mut lists: Vec<Shortlist>,
) -> Result<Vec<[usize; 2]>> {
    let n_points = cloud.len();
    let mut parents: Vec<usize> = (0..n_points).collect();
    let mut edges = Vec::with_capacity(n_points - 1);
    while edges.len() < n_points - 1 {
        cloud.monitor.check()?;
        let fragment: Vec<usize> = (0..n_points).map(|point| root(&mut parents, point)).collect();
        let (mut shortest, mut used_up) = (vec![NO_EDGE; n_points], Vec::new());
        for (point, (list, &own)) in lists.iter().zip(&fragment).enumerate() {
            match list.links().iter().find(|link| fragment[link.to] != own) {
                Some(link) => shortest[own] = shortest[own].min(link.edge(point)),
                None => used_up.push(point),
            }
        }
        used_up.retain(|&point| lists[point].bound() <= shortest[fragment[point]].0);
        used_up.iter().for_each(|&point| shortest[fragment[point]] = NO_EDGE);

        let n_before = edges.len();
        for (_, ends) in shortest.into_iter().filter(|&edge| edge != NO_EDGE) {
            let [a, b] = ends.map(|end| root(&mut parents, end));
            if a != b {
                parents[a.max(b)] = a.min(b);
                edges.push(ends);
            }
        }
        if edges.len() == n_before {
            search_again(cloud, &fragment, used_up, &mut lists)?;
        }
    }
    Ok(edges)
}

fn root(parents: &mut [usize], mut point: usize) -> usize {
    while parents[point] != point {
        parents[point] = parents[parents[point]];
        point = parents[point];
    }
    point
}

/// Gives the `doubtful` points new lists: their best links to the nearest other fragments.
fn search_again(
    cloud: &Cloud<'_>,
    fragment: &[usize],
    doubtful: Vec<usize>,
    lists: &mut [Shortlist],
) -> Result<()> {
    let mut order: Vec<usize> = (0..cloud.len()).collect();
    order.sort_by_key(|&point| fragment[point]);
    let runs = order.chunk_by(|&a, &b| fragment[a] == fragment[b]).enumerate();
    let run_of = runs.flat_map(|(run, points)| std::iter::repeat_n(run, points.len())).collect();
    let sorted = cloud.regroup(order, run_of)?;

    let mut is_doubtful = vec![false; cloud.len()];
    doubtful.into_iter().for_each(|point| is_doubtful[point] = true);
    let mut queries: Vec<Vec<usize>> = (sorted.classes.iter())
        .map(|run| run.clone().filter(|&at| is_doubtful[sorted.rows[at]]).collect())
        .collect();
    // The others will find their way to the fragment that is dearest to search from.
    queries.iter_mut().max_by_key(|run| run.len()).into_iter().for_each(Vec::clear);
    let queries = queries.concat();

    cloud.monitor.begin("spanning the rows", queries.len());
    let search = |queries: &[usize]| {
        let mut found = vec![Shortlist::new(SHORTLIST_LENGTH); queries.len()];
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
    for (&at, list) in queries.iter().zip(found.into_iter().flatten()) {
        lists[sorted.rows[at]] = list;
    }
    Ok(())
}

/// Offers the best link into each fragment that comes within the list's reach.
#[simd]
fn offer_runs<S: Simd>(
    simd: S,
    sorted: &Cloud<'_>,
    fragment: &[usize],
    point: usize,
    list: &mut Shortlist,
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
