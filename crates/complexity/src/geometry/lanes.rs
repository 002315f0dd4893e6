//! Vector sweeps over a stretch of distances, up to a word of results at a time.

use fearless_simd::{dispatch, f64x8, prelude::*, u32x16, u64x8};
use fearless_simd_macros::simd;
use tabsight_base::simd::level;

use super::{Word, rank};

/// The values that one mask covers.
pub(crate) const WORD: usize = 64;

/// The positions of the set bits, ascending.
#[inline(always)]
pub(crate) fn ones(mut mask: u64) -> impl Iterator<Item = usize> {
    (0..mask.count_ones()).map(move |_| {
        let position = mask.trailing_zeros();
        mask &= mask - 1;
        position as usize
    })
}

/// A bit for each of up to [`WORD`] distances that is at most `bound`.
#[inline(always)]
pub(crate) fn within<S: Simd>(simd: S, distances: &[f64], bound: f64) -> u64 {
    let (blocks, rest) = distances.as_chunks::<8>();
    // Most words hold nothing near, which their minimum shows more cheaply than a mask.
    if let Ok(word) = <&[[f64; 8]; WORD / 8]>::try_from(blocks) {
        let mut least = f64x8::from_slice(simd, &word[0]);
        for block in &word[1..] {
            least = least.min(f64x8::from_slice(simd, block));
        }
        if !least.simd_le(bound).any_true() {
            return 0;
        }
    }
    let mut mask = rest.iter().rfold(0, |mask, &distance| mask << 1 | u64::from(distance <= bound));
    for block in blocks.iter().rev() {
        mask = mask << 8 | f64x8::from_slice(simd, block).simd_le(bound).to_bitmask();
    }
    mask
}

/// A bit for each of up to [`WORD`] labels that equals `label`.
#[inline(always)]
pub(crate) fn equal<S: Simd>(simd: S, labels: &[u32], label: u32) -> u64 {
    let (blocks, rest) = labels.as_chunks::<16>();
    let mut mask = rest.iter().rfold(0, |mask, &other| mask << 1 | u64::from(other == label));
    for block in blocks.iter().rev() {
        mask = mask << 16 | u32x16::from_slice(simd, block).simd_eq(label).to_bitmask();
    }
    mask
}

/// A bit for each point of `word` that ranks at most `bound`, and for any after the last whole block.
#[inline(always)]
pub(crate) fn ranked_up_to<S: Simd>(simd: S, word: &Word<'_>, bound: u64) -> u64 {
    let mut mask = u64::MAX;
    let blocks = word.distances.as_chunks::<8>().0.iter().zip(word.keys.as_chunks::<8>().0);
    for (distances, keys) in blocks.rev() {
        let mut ranks = [0; 8];
        for at in 0..8 {
            ranks[at] = rank(distances[at], word.key, keys[at]);
        }
        mask = mask << 8 | u64x8::from_slice(simd, &ranks).simd_le(bound).to_bitmask();
    }
    mask
}

/// The ranks of up to [`WORD`] pairs that share one row.
#[repr(align(64))]
pub(crate) struct Ranks(pub [u64; WORD]);

impl Ranks {
    /// Places beyond the distances rank after every bound.
    #[inline(always)]
    pub fn new(distances: &[f64], key: u32, keys: &[u32]) -> Self {
        if let (Some(distances), Some(keys)) =
            (distances.first_chunk::<WORD>(), keys.first_chunk::<WORD>())
        {
            let mut ranks = [0; WORD];
            for at in 0..WORD {
                ranks[at] = rank(distances[at], key, keys[at]);
            }
            return Self(ranks);
        }
        let mut ranks = [u64::MAX; WORD];
        for ((slot, &distance), &other) in ranks.iter_mut().zip(distances).zip(keys) {
            *slot = rank(distance, key, other);
        }
        Self(ranks)
    }

    /// A bit for each rank below `bound`.
    #[inline(always)]
    pub fn below<S: Simd>(&self, simd: S, bound: u64) -> u64 {
        let mut mask = 0;
        for (index, block) in self.0.as_chunks::<8>().0.iter().enumerate() {
            mask |= u64x8::from_slice(simd, block).simd_lt(bound).to_bitmask() << (8 * index);
        }
        mask
    }

    /// A bit for each rank below its own one of `bounds`, which holds at least a word.
    #[inline(always)]
    pub fn below_each<S: Simd>(&self, simd: S, bounds: &[u64]) -> u64 {
        let mut mask = 0;
        let blocks = self.0.as_chunks::<8>().0.iter().zip(bounds[..WORD].as_chunks::<8>().0);
        for (index, (block, bounds)) in blocks.enumerate() {
            let below = u64x8::from_slice(simd, block).simd_lt(u64x8::from_slice(simd, bounds));
            mask |= below.to_bitmask() << (8 * index);
        }
        mask
    }
}

/// How many of `values` are below `low`, and how many above `high`. NaN is neither.
pub(crate) fn count_outside(values: &[f64], low: f64, high: f64) -> usize {
    #[simd]
    fn count<S: Simd>(_: S, values: &[f64], low: f64, high: f64) -> usize {
        values.iter().map(|&value| usize::from((value < low) | (value > high))).sum()
    }
    dispatch!(level(), simd => count(simd, values, low, high))
}

/// How many of `distances` are below `bound`.
pub(crate) fn count_below(distances: &[f64], bound: f64) -> usize {
    count_outside(distances, bound, f64::INFINITY)
}

/// Calls `visit` with the position of each distance that is at most `bound`.
pub(crate) fn for_each_within(distances: &[f64], bound: f64, mut visit: impl FnMut(usize)) {
    #[simd]
    fn sweep<S: Simd>(simd: S, distances: &[f64], bound: f64, visit: &mut impl FnMut(usize)) {
        for (word, distances) in distances.chunks(WORD).enumerate() {
            for bit in ones(within(simd, distances, bound)) {
                visit(word * WORD + bit);
            }
        }
    }
    dispatch!(level(), simd => sweep(simd, distances, bound, &mut visit));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_agree_with_plain_comparisons_at_every_level() {
        let distances: Vec<f64> = (0..64).map(|at| f64::from(at * 37 % 8) / 8.0).collect();
        let keys: Vec<u32> = (0..64u32).map(|at| at.wrapping_mul(0x9e37_79b9) | 1).collect();
        let bound = rank(0.5, keys[3], keys[9]);
        for ((name, level), length) in
            tabsight_base::simd::levels().into_iter().flat_map(|level| [(level, 64), (level, 13)])
        {
            let expected = |test: &dyn Fn(usize) -> bool| {
                (0..length).filter(|&at| test(at)).collect::<Vec<_>>()
            };
            let ranks = Ranks::new(&distances[..length], keys[3], &keys);
            let masks = dispatch!(level, simd => [
                within(simd, &distances[..length], 0.5),
                ranks.below(simd, bound),
                ranks.below_each(simd, &[bound; WORD]),
            ]);
            let [near, below, below_each] = masks.map(|mask| ones(mask).collect::<Vec<_>>());
            assert_eq!(near, expected(&|at| distances[at] <= 0.5), "{name}");
            assert_eq!(below, expected(&|at| rank(distances[at], keys[3], keys[at]) < bound));
            assert_eq!(below, below_each, "{name}");

            let (distances, keys) = (&distances[..length], &keys[..length]);
            let word = Word { distances, points: keys, keys, key: keys[3] };
            let [same, up_to] = dispatch!(level, simd => [
                equal(simd, keys, keys[9]),
                ranked_up_to(simd, &word, bound),
            ]);
            assert_eq!(same, 1 << 9, "{name}");
            let may_pass = |at: usize| word.link(at).rank <= bound || at >= length / 8 * 8;
            assert_eq!(expected(&|at| up_to >> at & 1 == 1), expected(&may_pass), "{name}");
        }
    }
}
