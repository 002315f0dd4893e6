//! The few nearest points seen so far.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use tabsight_base::simd::level;

use super::lanes::{Ranks, WORD, ones, within};
use super::{Link, distance_of, rank};

/// Enough links per point to hold nearly all of the minimum spanning tree.
pub(crate) const SHORTLIST_LENGTH: usize = 6;
/// More candidates than this in a word are ranked by vector, since they may be a mass of ties.
const FEW_CANDIDATES: u32 = 4;

#[derive(Clone, Debug)]
pub(crate) struct Shortlist {
    links: Vec<Link>,
    length: usize,
    /// No link left off the list ranks below this; `u64::MAX` until the list is full.
    bound: u64,
}

impl Shortlist {
    pub fn new(length: usize) -> Self {
        Self { links: Vec::with_capacity(length), length, bound: u64::MAX }
    }

    /// Nearest first.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    pub fn bound(&self) -> u64 {
        self.bound
    }

    /// The distance beyond which nothing can join the list.
    pub fn reach(&self) -> f64 {
        distance_of(self.bound)
    }

    /// Offers the points from `first` on, to the point with `key`.
    pub fn offer_all(&mut self, first: usize, distances: &[f64], key: u32, keys: &[u32]) {
        dispatch!(level(), simd => sweep(simd, self, first, distances, key, keys));
    }

    #[inline]
    pub fn offer(&mut self, link: Link) {
        if self.links.len() < self.length {
            self.links.push(link);
        } else if link >= self.links[self.length - 1] {
            return;
        }
        let mut at = self.links.len() - 1;
        while at > 0 && link < self.links[at - 1] {
            self.links[at] = self.links[at - 1];
            at -= 1;
        }
        self.links[at] = link;
        if self.links.len() == self.length {
            self.bound = self.links[self.length - 1].rank;
        }
    }

    /// Offers `link`, keeping only the better one if the list has a link that `is_rival` to it.
    pub fn offer_instead(&mut self, link: Link, is_rival: impl Fn(&Link) -> bool) {
        match self.links.iter().position(is_rival) {
            Some(at) if self.links[at] < link => return,
            Some(at) => drop(self.links.remove(at)),
            None => {}
        }
        self.offer(link);
    }
}

#[simd]
fn sweep<S: Simd>(
    simd: S,
    list: &mut Shortlist,
    first: usize,
    distances: &[f64],
    key: u32,
    keys: &[u32],
) {
    for (start, distances) in (first..).step_by(WORD).zip(distances.chunks(WORD)) {
        let mut candidates = within(simd, distances, list.reach());
        if candidates.count_ones() > FEW_CANDIDATES {
            let ranks = Ranks::new(distances, key, &keys[start..]);
            candidates = ranks.below(simd, list.bound.saturating_add(1));
        }
        for at in ones(candidates) {
            list.offer(Link { rank: rank(distances[at], key, keys[start + at]), to: start + at });
        }
    }
}
