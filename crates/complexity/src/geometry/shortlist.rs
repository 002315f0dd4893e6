//! The few nearest points seen so far.

use std::hint::select_unpredictable;

use fearless_simd::prelude::*;
use rayon::prelude::*;
use tabsight_base::Result;

use super::lanes::{ones, ranked_up_to};
use super::{Among, Cloud, Link, Query, Word, distance_of};

/// The lists that are worth a task of their own.
pub(super) const TASK_LISTS: usize = 4096;
/// Enough links per point to hold nearly all of the minimum spanning tree.
pub(crate) const SHORTLIST_LENGTH: usize = 6;
/// More candidates than this in a word are ranked by vector, since they may be a mass of ties.
const FEW_CANDIDATES: u32 = 4;

/// At least one link, nearest first, with [`Link::NONE`] in the places not yet taken.
pub(crate) trait Shortlist {
    /// The links found.
    fn links(&self) -> impl Iterator<Item = Link>;

    /// No link left off the list ranks below this; `u64::MAX` until the list is full.
    fn bound(&self) -> u64;

    /// The distance beyond which nothing can join the list.
    #[inline(always)]
    fn reach(&self) -> f64 {
        distance_of(self.bound())
    }

    fn offer(&mut self, link: Link);

    /// Offers `link`, keeping only the better one if the list has a link that `is_rival` to it.
    fn offer_instead(&mut self, link: Link, is_rival: impl Fn(Link) -> bool);

    /// Offers the `near` points of `word`.
    fn offer_all<S: Simd>(&mut self, simd: S, near: u64, word: &Word<'_>);
}

impl Shortlist for [Link] {
    fn links(&self) -> impl Iterator<Item = Link> {
        self.iter().copied().take_while(|&link| link != Link::NONE)
    }

    #[inline(always)]
    fn bound(&self) -> u64 {
        self[self.len() - 1].rank
    }

    #[inline(always)]
    fn offer(&mut self, link: Link) {
        let mut at = self.len() - 1;
        if link >= self[at] {
            return;
        }
        while at > 0 && link < self[at - 1] {
            self[at] = self[at - 1];
            at -= 1;
        }
        self[at] = link;
    }

    fn offer_instead(&mut self, link: Link, is_rival: impl Fn(Link) -> bool) {
        let last = self.links().position(is_rival).unwrap_or(self.len() - 1);
        self[..=last].offer(link);
    }

    #[inline(always)]
    fn offer_all<S: Simd>(&mut self, simd: S, mut near: u64, word: &Word<'_>) {
        if near.count_ones() > FEW_CANDIDATES && self.bound() < u64::MAX {
            near &= ranked_up_to(simd, word, self.bound());
        }
        match <&mut [Link; SHORTLIST_LENGTH]>::try_from(&mut *self) {
            Ok(list) => {
                for at in ones(near) {
                    sift_in(list, word.link(at));
                }
            }
            Err(_) => {
                for at in ones(near) {
                    self.offer(word.link(at));
                }
            }
        }
    }
}

/// [`Shortlist::offer`] without branches: no processor can guess where a link will land.
#[inline(always)]
fn sift_in(list: &mut [Link; SHORTLIST_LENGTH], mut link: Link) {
    let key = |link: Link| u128::from(link.rank) << 64 | link.to as u128;
    for held in list {
        let Link { rank, to } = *held;
        let is_nearer = key(link) < key(*held);
        held.rank = select_unpredictable(is_nearer, link.rank, rank);
        held.to = select_unpredictable(is_nearer, link.to, to);
        link.rank = select_unpredictable(is_nearer, rank, link.rank);
        link.to = select_unpredictable(is_nearer, to, link.to);
    }
}

/// The query that fills a shortlist.
pub(crate) struct Nearest<'a> {
    pub point: usize,
    pub list: &'a mut [Link],
}

impl Query for Nearest<'_> {
    fn point(&self) -> usize {
        self.point
    }

    #[inline(always)]
    fn reach(&self) -> f64 {
        self.list.reach()
    }

    #[inline(always)]
    fn meet<S: Simd>(&mut self, simd: S, near: u64, word: &Word<'_>) {
        self.list.offer_all(simd, near, word);
    }
}

/// A shortlist for every point of a cloud, in its search order.
pub(crate) struct Shortlists {
    points: Vec<u32>,
    links: Vec<Link>,
    length: usize,
}

impl Shortlists {
    /// For each point, its `length` nearest `among` the others.
    pub fn find(cloud: &Cloud<'_>, length: usize, among: Among) -> Result<Self> {
        let links = rayon::iter::repeat_n(Link::NONE, cloud.len() * length).collect();
        let mut lists = Self { points: cloud.search_order(), links, length };
        let mut queries: Vec<_> =
            lists.iter_mut().map(|(point, list)| Nearest { point, list }).collect();
        cloud.search("finding neighbours", among, &mut queries)?;
        Ok(lists)
    }

    /// The point at `place` in the order, and its list.
    #[inline]
    pub fn get(&self, place: usize) -> (usize, &[Link]) {
        (self.points[place] as usize, &self.links[place * self.length..][..self.length])
    }

    /// The point at each place.
    pub fn points(&self) -> &[u32] {
        &self.points
    }

    /// One list after another.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// Each point with its list.
    pub fn iter(&self) -> impl Iterator<Item = (usize, &[Link])> {
        (0..self.points.len()).map(|place| self.get(place))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (usize, &mut [Link])> {
        self.points.iter().map(|&point| point as usize).zip(self.links.chunks_mut(self.length))
    }
}
