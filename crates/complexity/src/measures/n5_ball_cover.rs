//! N5: how many balls, each within one class, a greedy cover of the points takes.
//!
//! Balls only lose points, so a size once counted is a bound, and only the ball on top of the heap
//! needs counting again. Small balls remember their members; large ones are searched again.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use rayon::prelude::*;
use tabsight_base::Result;

use crate::geometry::lanes::{count_below, for_each_within};
use crate::geometry::{BATCH_ROWS, Cloud, Link};

/// The most members that a ball remembers, which keeps memory linear in the points.
/// Unit tests take fewer, so that small tables have large balls too.
const REMEMBERED: usize = if cfg!(test) { 8 } else { 256 };
/// The most large balls that are counted again in one go.
const MAX_RECOUNTS: usize = 8 * BATCH_ROWS;

#[derive(Clone)]
pub(crate) struct Ball {
    pub radius: f64,
    /// How many other points it held when it was last counted.
    n_others: usize,
    /// Those points, unless there were too many.
    members: Vec<u32>,
}

impl Ball {
    pub fn new(radius: f64) -> Self {
        Self { radius, n_others: 0, members: Vec::new() }
    }

    /// Takes in `count` further `members`.
    #[inline(always)]
    pub fn add(&mut self, count: usize, members: impl Iterator<Item = u32>) {
        self.n_others += count;
        if self.is_small() {
            self.members.extend(members);
        } else {
            self.members = Vec::new();
        }
    }

    /// Takes in those of `points` whose `distances` are inside.
    fn admit(&mut self, distances: &[f64], points: &[usize]) {
        let radius = self.radius;
        let inside = distances.iter().zip(points).filter(move |&(&distance, _)| distance < radius);
        if let count @ 1.. = count_below(distances, radius) {
            self.add(count, inside.map(|(_, &point)| point as u32));
        }
    }

    fn is_small(&self) -> bool {
        self.n_others <= REMEMBERED
    }
}

/// Each point's radius: half the way to an enemy whose nearest it is too, or else up to that
/// enemy's ball. An enemy's own link is never longer, so short links go first and nothing recurses.
pub(crate) fn radii(enemies: &[Link]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..enemies.len()).collect();
    order.sort_unstable_by_key(|&point| enemies[point].edge(point));
    let mut radii = vec![0.0; enemies.len()];
    for point in order {
        let (enemy, distance) = (enemies[point].to, enemies[point].distance());
        let is_mutual = enemies[enemy].to == point;
        radii[point] = if is_mutual { distance / 2.0 } else { distance - radii[enemy] };
    }
    radii
}

/// The number of balls taken. No ball reaches another class, so each class is covered alone.
pub(crate) fn count(cloud: &Cloud<'_>, balls: Vec<Ball>) -> Result<usize> {
    cloud.monitor.begin("covering the classes", cloud.len());
    let mut balls = balls.into_iter();
    let mut cover =
        |class: &Range<usize>| (class.clone(), balls.by_ref().take(class.len()).collect());
    let covers: Vec<(Range<usize>, Vec<Ball>)> = cloud.classes.iter().map(&mut cover).collect();
    covers.into_par_iter().map(|(class, balls)| cover_class(cloud, class, balls)).sum()
}

fn cover_class(cloud: &Cloud<'_>, class: Range<usize>, mut balls: Vec<Ball>) -> Result<usize> {
    let mut left = Remaining::new(cloud, class.clone());
    let entry = |ball: &Ball, at: usize| (ball.n_others, Reverse(at));
    let mut heap: BinaryHeap<_> =
        balls.iter().enumerate().map(|(at, ball)| entry(ball, at)).collect();
    // How many balls had been taken when each was last counted.
    let mut counted_at = vec![0; balls.len()];
    let (mut n_taken, mut n_recounts) = (0, 1);
    while let Some((n_others, Reverse(at))) = heap.pop() {
        if !left.is_left[at] {
            continue;
        }
        let ball = &mut balls[at];
        if ball.is_small() {
            ball.members.retain(|&point| left.is_left[point as usize - class.start]);
            ball.n_others = ball.members.len();
            if ball.n_others < n_others {
                heap.push(entry(ball, at));
                continue;
            }
        } else if counted_at[at] == n_taken {
            ball.members = left.members(at, ball.radius)?;
            n_recounts = 1;
        } else {
            // The longer the search for the largest ball, the more of its rivals share a pass.
            n_recounts = MAX_RECOUNTS.min(4 * n_recounts);
            let mut stale = vec![at];
            while let Some(&(_, Reverse(next))) = heap.peek().filter(|_| stale.len() < n_recounts) {
                if balls[next].is_small() || counted_at[next] == n_taken {
                    break;
                }
                heap.pop();
                stale.extend(left.is_left[next].then_some(next));
            }
            for (&at, ball) in stale.iter().zip(left.recount(&stale, &balls)?) {
                heap.push(entry(&ball, at));
                (balls[at], counted_at[at]) = (ball, n_taken);
            }
            continue;
        }
        let members = std::mem::take(&mut ball.members);
        members.iter().for_each(|&point| left.is_left[point as usize - class.start] = false);
        left.is_left[at] = false;
        left.n_left -= 1 + members.len();
        n_taken += 1;
        cloud.monitor.advance(1 + members.len())?;
    }
    Ok(n_taken)
}

/// The points of one class that no ball has covered yet, by their positions in the class.
struct Remaining<'c> {
    cloud: &'c Cloud<'c>,
    class: Range<usize>,
    is_left: Vec<bool>,
    n_left: usize,
    /// The points that were left not long ago, packed for searching.
    packed: Option<Cloud<'c>>,
}

impl<'c> Remaining<'c> {
    fn new(cloud: &'c Cloud<'c>, class: Range<usize>) -> Self {
        Self { cloud, is_left: vec![true; class.len()], n_left: class.len(), class, packed: None }
    }

    fn members(&mut self, centre: usize, radius: f64) -> Result<Vec<u32>> {
        let mut members = Vec::new();
        let (packed, exile) = self.pack()?;
        let centre = self.class.start + centre;
        scan_left(&packed, &exile, &[centre], |_, points, distances| {
            for_each_within(distances, radius.next_down(), |at| members.push(points[at] as u32));
        })?;
        self.packed = Some(packed);
        Ok(members)
    }

    fn recount(&mut self, centres: &[usize], balls: &[Ball]) -> Result<Vec<Ball>> {
        let ((packed, exile), start) = (self.pack()?, self.class.start);
        let count = |centres: &[usize]| {
            let mut fresh: Vec<Ball> =
                centres.iter().map(|&at| Ball::new(balls[at].radius)).collect();
            let centres: Vec<usize> = centres.iter().map(|at| start + at).collect();
            scan_left(&packed, &exile, &centres, |query, points, distances| {
                fresh[query].admit(distances, points);
            })?;
            Ok(fresh)
        };
        let fresh = centres.par_chunks(BATCH_ROWS).map(count).collect::<Result<Vec<_>>>()?;
        self.packed = Some(packed);
        Ok(fresh.into_iter().flatten().collect())
    }

    /// The packed points, and what to add to each one's distance: infinity if it is covered.
    fn pack(&mut self) -> Result<(Cloud<'c>, Vec<f64>)> {
        let is_left = |point: &usize| self.is_left[point - self.class.start];
        let recent = self.packed.take().filter(|packed| 4 * self.n_left > 3 * packed.len());
        let packed = match recent {
            Some(packed) => packed,
            None => self
                .cloud
                .rearranged(self.class.clone().filter(is_left).collect(), vec![0; self.n_left])?,
        };
        let exile =
            packed.rows.iter().map(|point| if is_left(point) { 0.0 } else { f64::INFINITY });
        let exile = exile.collect();
        Ok((packed, exile))
    }
}

/// Calls `visit(query, points, distances)` for each of the points `centres` and all others left.
fn scan_left(
    packed: &Cloud<'_>,
    exile: &[f64],
    centres: &[usize],
    mut visit: impl FnMut(usize, &[usize], &[f64]),
) -> Result<()> {
    let place = |centre: &usize| packed.rows.partition_point(|point| point < centre);
    let queries: Vec<usize> = centres.iter().map(place).collect();
    let mut shifted = Vec::new();
    packed.scan(&queries, 0..packed.len(), |query, first, distances| {
        shifted.clear();
        shifted.extend(distances.iter().zip(&exile[first..]).map(|(distance, add)| distance + add));
        visit(query, &packed.rows[first..], &shifted);
    })
}
