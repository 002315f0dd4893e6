//! What each point sees around it: its neighbours, its nearest enemy, and its own class before that.
//!
//! Enemies come first, because the nearest one sets the radii within which a point then counts its
//! own class.

use fearless_simd::prelude::*;
use tabsight_base::{Error, Result};

use super::n2_ratio;
use super::n5_ball_cover::{self, Ball};
use crate::geometry::lanes::{ones, within};
use crate::geometry::{Among, Cloud, Link, Nearest, Query, Shortlist, Shortlists, Word};

/// How much of its own class a point must count. Each includes the one before.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Depth {
    NearestFriend,
    LocalSet,
    Ball,
}

pub(crate) struct Surroundings {
    /// Each point's nearest points of any class.
    pub lists: Shortlists,
    /// Its nearest point of another class.
    pub enemies: Vec<Link>,
    /// N2: a/(a + e).
    pub ratios: Vec<f64>,
    /// How many points, itself included, are nearer than that enemy; from [`Depth::LocalSet`] on.
    pub local_sets: Vec<usize>,
    /// Empty unless at [`Depth::Ball`].
    pub balls: Vec<Ball>,
}

impl Surroundings {
    /// Keeps lists of `length`.
    pub fn new(cloud: &Cloud<'_>, length: usize, depth: Depth) -> Result<Self> {
        // Over all pairs, the search of a point's own class completes its list, so that each pair
        // is seen once. A tree finds whole lists sooner, and those leave most points nothing to do.
        let are_whole = cloud.has_tree();
        let among = if are_whole { Among::All } else { Among::OtherClasses };
        let mut lists = Shortlists::find(cloud, length, among)?;
        let enemies = nearest_enemies(cloud, &lists)?;
        let mut balls = Vec::new();
        if depth == Depth::Ball {
            balls.extend(n5_ball_cover::radii(&enemies).into_iter().map(Ball::new));
        }

        let (mut ratios, mut local_sets) = (vec![0.0; cloud.len()], vec![0; cloud.len()]);
        let mut ball_of: Vec<Option<&mut Ball>> = balls.iter_mut().map(Some).collect();
        let mut record = |found: &Friends<'_>| {
            ratios[found.point] = n2_ratio(found.nearest, found.enemy);
            local_sets[found.point] = found.n_inside + usize::from(found.enemy > 0.0);
        };
        let mut queries = Vec::new();
        for (point, list) in lists.iter_mut() {
            let enemy = enemies[point].distance();
            let radius = if depth >= Depth::LocalSet { enemy } else { 0.0 };
            let ball = ball_of.get_mut(point).and_then(Option::take);
            let mut query =
                Friends { point, list: None, nearest: 1.0, enemy, radius, n_inside: 0, ball };
            if !are_whole {
                query.list = Some(list);
            } else if query.read(list, cloud) {
                record(&query);
                continue;
            }
            queries.push(query);
        }
        cloud.search("searching within classes", Among::OwnClass, &mut queries)?;
        queries.iter().for_each(record);
        Ok(Self { lists, enemies, ratios, local_sets, balls })
    }
}

fn nearest_enemies(cloud: &Cloud<'_>, lists: &Shortlists) -> Result<Vec<Link>> {
    let (mut enemies, mut unlisted) = (vec![Link::NONE; cloud.len()], Vec::new());
    for (point, list) in lists.iter() {
        let own = cloud.class_around(point);
        match list.links().find(|link| !own.contains(&link.to)) {
            Some(link) => enemies[point] = link,
            None => unlisted.push((point, [Link::NONE])),
        }
    }
    let mut queries: Vec<_> =
        unlisted.iter_mut().map(|(point, list)| Nearest { point: *point, list }).collect();
    cloud.search("finding nearest enemies", Among::OtherClasses, &mut queries)?;
    for (point, [link]) in unlisted {
        if link == Link::NONE {
            return Err(Error::unsuitable(
                "the sample has too few groups for every row to have a neighbour of another class; \
                 raise max_rows",
            ));
        }
        enemies[point] = link;
    }
    Ok(enemies)
}

/// The query among a point's own class.
struct Friends<'a> {
    point: usize,
    /// The point's list, if its own class is still to be offered to it.
    list: Option<&'a mut [Link]>,
    nearest: f64,
    enemy: f64,
    /// The points nearer than this are counted in `n_inside`.
    radius: f64,
    n_inside: usize,
    ball: Option<&'a mut Ball>,
}

impl Friends<'_> {
    /// Takes what it can from the point's whole `list`, and tells whether that was everything.
    fn read(&mut self, list: &[Link], cloud: &Cloud<'_>) -> bool {
        let own = cloud.class_around(self.point);
        let Some(friend) = list.links().find(|link| own.contains(&link.to)) else { return false };
        self.nearest = friend.distance();
        if self.radius > list.reach() {
            return false;
        }
        for link in list.links().take_while(|link| link.distance() < self.radius) {
            self.n_inside += 1;
            if let Some(ball) = self.ball.as_mut().filter(|ball| link.distance() < ball.radius) {
                ball.add(1, [link.to as u32].into_iter());
            }
        }
        true
    }

    /// The distance up to which single points matter, and not only their number.
    #[inline(always)]
    fn close(&self) -> f64 {
        self.list.as_ref().map_or(self.nearest, |list| list.reach().max(self.nearest))
    }
}

impl Query for Friends<'_> {
    fn point(&self) -> usize {
        self.point
    }

    #[inline(always)]
    fn reach(&self) -> f64 {
        self.close().max(self.radius)
    }

    #[inline(always)]
    fn meet<S: Simd>(&mut self, simd: S, near: u64, word: &Word<'_>) {
        for at in ones(near & within(simd, word.distances, self.nearest.next_down())) {
            self.nearest = self.nearest.min(word.distances[at]);
        }
        if let Some(list) = &mut self.list {
            list.offer_all(simd, near & within(simd, word.distances, list.reach()), word);
        }
        let inside = near & within(simd, word.distances, self.radius.next_down());
        self.n_inside += inside.count_ones() as usize;
        if let Some(ball) = self.ball.as_mut().filter(|_| inside != 0) {
            let members = inside & within(simd, word.distances, ball.radius.next_down());
            ball.add(members.count_ones() as usize, ones(members).map(|at| word.points[at]));
        }
    }
}
