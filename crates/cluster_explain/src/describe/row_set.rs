//! Sets of rows as bits.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct RowSet(Vec<u64>);

impl RowSet {
    /// The rows whose value `passes`.
    pub fn of<T: Copy>(values: &[T], passes: impl Fn(T) -> bool) -> Self {
        Self(dispatch!(tabsight_base::simd::level(), simd => pack(simd, values, passes)))
    }

    fn join(&self, other: &Self, join: impl Fn(u64, u64) -> u64) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(&a, &b)| join(a, b)).collect())
    }

    pub fn and(&self, other: &Self) -> Self {
        self.join(other, |a, b| a & b)
    }

    pub fn without(&self, other: &Self) -> Self {
        self.join(other, |a, b| a & !b)
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The rows in both sets, as a share of those in either; 1 if both are empty.
    pub fn overlap(&self, other: &Self) -> f64 {
        match self.join(other, |a, b| a | b).len() {
            0 => 1.0,
            either => self.and(other).len() as f64 / either as f64,
        }
    }

    /// The rows, ascending.
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        self.0.iter().enumerate().flat_map(|(index, &word)| {
            let lower = |&word: &u64| Some(word & (word - 1)).filter(|&rest| rest != 0);
            let words = std::iter::successors(Some(word).filter(|&word| word != 0), lower);
            words.map(move |word| 64 * index + word.trailing_zeros() as usize)
        })
    }
}

#[simd]
fn pack<S: Simd, T: Copy, F: Fn(T) -> bool>(_: S, values: &[T], passes: F) -> Vec<u64> {
    let mut words = vec![0; values.len().div_ceil(64)];
    for (word, values) in words.iter_mut().zip(values.chunks(64)) {
        for (bit, &value) in values.iter().enumerate() {
            *word |= u64::from(passes(value)) << bit;
        }
    }
    words
}
