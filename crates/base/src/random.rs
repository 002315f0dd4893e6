//! Seeded random streams and samples.
//!
//! Each tree, fold or repeat draws from a stream of its own, so results ignore the thread count.

use rand::SeedableRng;
use rand::seq::SliceRandom;

/// The generator behind every stream.
pub type Stream = rand_xoshiro::Xoshiro256PlusPlus;

/// The stream that `path` (a purpose, then a tree or repeat number, say) names under `seed`.
pub fn stream(seed: u64, path: &[u64]) -> Stream {
    Stream::seed_from_u64(path.iter().fold(mix(seed), |state, &step| mix(state ^ mix(!step))))
}

/// Scrambles a word one-to-one (SplitMix64's output function), for seeds and tie-breaking keys.
#[inline]
pub fn mix(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

/// How many rows each group gives to a sample of `size`: its share, but at least `floor` (or all
/// it has), so that rare groups stay. The floor shrinks, down to 1, if it cannot fit in `size`.
pub fn stratum_sizes(counts: &[usize], size: usize, floor: usize) -> Vec<usize> {
    let mut rows_left: usize = counts.iter().sum();
    if size >= rows_left {
        return counts.to_vec();
    }
    let mut smallest_first: Vec<usize> = (0..counts.len()).filter(|&g| counts[g] > 0).collect();
    smallest_first.sort_by_key(|&group| counts[group]);
    let floor = floor.min(size / smallest_first.len()).max(1);
    let mut sizes = vec![0; counts.len()];
    let mut wanted = size;
    for group in smallest_first {
        let share = (counts[group] as f64 * wanted as f64 / rows_left as f64).round() as usize;
        sizes[group] = share.max(floor).min(counts[group]);
        wanted = wanted.saturating_sub(sizes[group]);
        rows_left -= counts[group];
    }
    sizes
}

/// The ascending positions of a sample of rows, stratified by `groups` as in [`stratum_sizes`].
pub fn stratified_sample(
    groups: &[u32],
    size: usize,
    floor: usize,
    rng: &mut Stream,
) -> Vec<usize> {
    let n_groups = groups.iter().max().map_or(0, |&last| last as usize + 1);
    let mut members = vec![Vec::new(); n_groups];
    for (row, &group) in groups.iter().enumerate() {
        members[group as usize].push(row);
    }
    let counts: Vec<usize> = members.iter().map(Vec::len).collect();
    let mut sample = Vec::new();
    for (rows, size) in members.iter_mut().zip(stratum_sizes(&counts, size, floor)) {
        sample.extend_from_slice(rows.partial_shuffle(rng, size).0);
    }
    sample.sort_unstable();
    sample
}
