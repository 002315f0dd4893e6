//! One order for all pairs of rows: by distance, and then by a seeded key of the pair.

use tabsight_base::distance::GOWER_BITS;

const TIE_BITS: u32 = 24;

/// The place of a pair in that order, given the odd random keys of its two rows.
#[inline(always)]
pub(crate) fn rank(distance: f64, key: u32, other_key: u32) -> u64 {
    // The addition leaves the distance in the low bits, as a whole number.
    let steps = (distance + (1u64 << (52 - GOWER_BITS)) as f64).to_bits();
    steps << TIE_BITS | u64::from(key.wrapping_mul(other_key) >> (32 - TIE_BITS))
}

/// The distance of a pair of this rank. Above 1 for `u64::MAX`.
#[inline(always)]
pub(crate) fn distance_of(rank: u64) -> f64 {
    (rank >> TIE_BITS) as i64 as f64 / (1u64 << GOWER_BITS) as f64
}

/// The way from some point to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Link {
    pub rank: u64,
    pub to: usize,
}

impl Link {
    /// Ranks after every link.
    pub const NONE: Self = Self { rank: u64::MAX, to: usize::MAX };

    #[inline(always)]
    pub fn distance(self) -> f64 {
        distance_of(self.rank)
    }

    /// A key that is the same from both ends, and differs between any two pairs.
    pub fn edge(self, from: usize) -> (u64, [usize; 2]) {
        (self.rank, [from.min(self.to), from.max(self.to)])
    }
}
