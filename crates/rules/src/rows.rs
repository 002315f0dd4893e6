//! Sets of rows as bits.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use tabsight_base::simd::level;

/// Some of a table's rows. The bits past its last row are 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RowSet {
    words: Vec<u64>,
    n_rows: usize,
}

impl RowSet {
    /// From a bit per row, the lowest first; bits past the last row are ignored.
    pub fn from_words(mut words: Vec<u64>, n_rows: usize) -> Self {
        assert_eq!(words.len(), n_rows.div_ceil(64));
        if let Some(last) = words.last_mut() {
            *last &= u64::MAX >> (n_rows.next_multiple_of(64) - n_rows);
        }
        Self { words, n_rows }
    }

    pub fn all(n_rows: usize) -> Self {
        Self::from_words(vec![u64::MAX; n_rows.div_ceil(64)], n_rows)
    }

    /// The rows whose value `passes`.
    pub fn of<T: Copy>(values: &[T], passes: impl Fn(T) -> bool) -> Self {
        let words = dispatch!(level(), simd => pack(simd, values, passes));
        Self { words, n_rows: values.len() }
    }

    pub fn words(&self) -> &[u64] {
        &self.words
    }

    /// The number of rows in the table.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    #[inline]
    pub fn contains(&self, row: usize) -> bool {
        self.words[row / 64] >> (row % 64) & 1 == 1
    }

    fn join(&self, other: &Self, join: impl Fn(u64, u64) -> u64) -> Self {
        let words = self.words.iter().zip(&other.words).map(|(&a, &b)| join(a, b)).collect();
        Self { words, n_rows: self.n_rows }
    }

    pub fn and(&self, other: &Self) -> Self {
        self.join(other, |a, b| a & b)
    }

    pub fn or(&self, other: &Self) -> Self {
        self.join(other, |a, b| a | b)
    }

    pub fn without(&self, other: &Self) -> Self {
        self.join(other, |a, b| a & !b)
    }

    pub fn complement(&self) -> Self {
        Self::from_words(self.words.iter().map(|word| !word).collect(), self.n_rows)
    }

    /// The number of rows in the set.
    pub fn count(&self) -> usize {
        self.count_shared(self)
    }

    /// The number of rows in both sets.
    pub fn count_shared(&self, other: &Self) -> usize {
        dispatch!(level(), simd => count_both(simd, &self.words, &other.words))
    }

    /// The rows in both sets, as a share of those in either; 1 if both are empty.
    pub fn overlap(&self, other: &Self) -> f64 {
        let shared = self.count_shared(other);
        match self.count() + other.count() - shared {
            0 => 1.0,
            either => shared as f64 / either as f64,
        }
    }

    /// The rows, ascending.
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        self.words.iter().enumerate().flat_map(|(index, &word)| {
            let lower = |&word: &u64| Some(word & (word - 1)).filter(|&rest| rest != 0);
            let words = std::iter::successors(Some(word).filter(|&word| word != 0), lower);
            words.map(move |word| 64 * index + word.trailing_zeros() as usize)
        })
    }
}

#[simd]
fn count_both<S: Simd>(_: S, a: &[u64], b: &[u64]) -> usize {
    a.iter().zip(b).map(|(a, b)| (a & b).count_ones() as usize).sum()
}

#[simd]
fn pack<S: Simd, T: Copy, F: Fn(T) -> bool>(_: S, values: &[T], passes: F) -> Vec<u64> {
    let mut words = vec![0; values.len().div_ceil(64)];
    for (word, values) in words.iter_mut().zip(values.chunks(64)) {
        let mut bytes = [0u8; 64];
        for (byte, &value) in bytes.iter_mut().zip(values) {
            *byte = u8::from(passes(value));
        }
        // The product gathers the low bits of eight bytes in its highest byte.
        for (part, &eight) in bytes.as_chunks::<8>().0.iter().enumerate() {
            *word |=
                u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56 << (8 * part);
        }
    }
    words
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn sets_agree_with_plain_lists(values in prop::collection::vec(0..4u8, 0..200)) {
            let rows = |passes: fn(u8) -> bool| -> Vec<usize> {
                (0..values.len()).filter(|&row| passes(values[row])).collect()
            };
            let (low, odd) = (RowSet::of(&values, |it| it < 2), RowSet::of(&values, |it| it % 2 == 1));
            prop_assert_eq!(low.complement().rows().collect::<Vec<_>>(), rows(|it| it >= 2));
            prop_assert_eq!(low.without(&odd).rows().collect::<Vec<_>>(), rows(|it| it == 0));
            prop_assert_eq!(low.count_shared(&odd), rows(|it| it == 1).len());
            prop_assert_eq!(low.or(&low.complement()), RowSet::all(values.len()));
        }
    }
}
