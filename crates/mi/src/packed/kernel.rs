//! The summing kernel: each row has a line of numbers, and each level gets the sum of its rows'.

use std::ops::{Deref, DerefMut, Range};

use fearless_simd::{dispatch, f64x4, f64x8, prelude::*};
use fearless_simd_macros::simd;
use serde::{Deserialize, Serialize};

use super::SparseCodes;
use crate::codes::{BYTE_LEVELS, CodeValues, Codes};

/// Keys that share one pass over lines of a single number, so that their additions overlap.
const KEYS_PER_PASS: usize = 8;

/// A line of sums for each level.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct LevelSums {
    /// The length of a line, with its padding.
    pub stride: usize,
    pub values: Vec<f64>,
}

impl LevelSums {
    pub fn lines(&self) -> std::slice::ChunksExact<'_, f64> {
        self.values.chunks_exact(self.stride)
    }

    /// The sum at this place in each line.
    pub fn at(&self, place: usize) -> Vec<f64> {
        match self.stride {
            1 => self.values.clone(),
            _ => self.lines().map(|line| line[place]).collect(),
        }
    }
}

/// The length of a line of `width` numbers, in whole vectors.
pub(super) fn stride_for(width: usize) -> usize {
    match width {
        0 | 1 => 1,
        2..=4 => 4,
        _ => width.next_multiple_of(8),
    }
}

/// Numbers that start on a cache line, so that no vector of them straddles two.
#[derive(Default)]
pub(super) struct Aligned {
    values: Vec<f64>,
    len: usize,
}

impl Aligned {
    pub fn zeros(len: usize) -> Self {
        Self { values: vec![0.0; len + 7], len }
    }

    /// Gives room for `len` numbers, with any values.
    pub fn resize(&mut self, len: usize) -> &mut [f64] {
        if self.values.len() < len + 7 {
            *self = Self::zeros(len);
        }
        self.len = len;
        self
    }

    fn range(&self) -> Range<usize> {
        let start = self.values.as_ptr().addr().wrapping_neg() % 64 / 8;
        start..start + self.len
    }
}

impl Deref for Aligned {
    type Target = [f64];

    fn deref(&self) -> &[f64] {
        self.values.get(self.range()).unwrap_or_default()
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut [f64] {
        let range = self.range();
        self.values.get_mut(range).unwrap_or_default()
    }
}

/// The levels of the rows under one key.
#[derive(Clone, Copy)]
pub(super) enum KeyCodes<'a> {
    Dense(&'a Codes),
    Sparse(&'a SparseCodes),
}

impl<'a> KeyCodes<'a> {
    pub fn n_levels(&self) -> usize {
        match self {
            Self::Dense(codes) => codes.n_levels,
            Self::Sparse(sparse) => sparse.codes.n_levels,
        }
    }

    fn bytes(&self) -> Option<&'a [u8]> {
        match *self {
            Self::Dense(Codes { values: CodeValues::Bytes(codes), .. }) => Some(codes),
            _ => None,
        }
    }
}

/// The lines of consecutive rows.
#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    pub first_row: usize,
    pub lines: &'a [f64],
    pub stride: usize,
}

/// The rows' bytes under one key, and the sums of its levels.
type Lane<'a> = (&'a [u8], &'a mut [f64]);

impl Block<'_> {
    /// Adds the lines to `sums`, which has the levels of one key after another.
    pub fn add_to(self, keys: &[KeyCodes<'_>], mut sums: &mut [f64]) {
        let (mut lanes, mut total) = (Vec::new(), None);
        for key in keys {
            let own = sums.split_off_mut(..key.n_levels() * self.stride).unwrap_or_default();
            match (key, key.bytes()) {
                (_, Some(bytes)) if self.stride == 1 => lanes.push((bytes, own)),
                (KeyCodes::Dense(codes), _) => {
                    dispatch!(tabsight_base::simd::level(), simd => add_lines(simd, self, codes, own));
                }
                (KeyCodes::Sparse(codes), _) => {
                    self.add_sparse(codes, total.get_or_insert_with(|| self.total()), own);
                }
            }
        }
        let together = lanes.len().div_ceil(lanes.len().div_ceil(KEYS_PER_PASS).max(1));
        for lanes in lanes.chunks_mut(together.max(1)) {
            match lanes.len() {
                1 => self.add_numbers::<1>(lanes),
                2 => self.add_numbers::<2>(lanes),
                3 | 4 => self.add_numbers::<4>(lanes),
                5 | 6 => self.add_numbers::<6>(lanes),
                _ => self.add_numbers::<KEYS_PER_PASS>(lanes),
            }
        }
    }

    fn total(self) -> Vec<f64> {
        let mut total = vec![0.0; self.stride];
        self.lines.chunks_exact(self.stride).for_each(|line| add(&mut total, line));
        total
    }

    /// Lanes beyond those `given` repeat the last one, and are dropped.
    fn add_numbers<const N: usize>(self, given: &mut [Lane<'_>]) {
        let lanes: [&[u8]; N] = std::array::from_fn(|lane| {
            &given[lane.min(given.len() - 1)].0[self.first_row..][..self.lines.len()]
        });
        // The spare cells keep the tables of different lanes apart in the cache.
        let mut tables = [[0.0; BYTE_LEVELS + 72]; N];
        let (runs, rest) = self.lines.as_chunks::<8>();
        let words = lanes.map(|lane| &lane.as_chunks::<8>().0[..runs.len()]);
        for (at, run) in runs.iter().enumerate() {
            let mut codes = [0; N];
            for lane in 0..N {
                codes[lane] = u64::from_le_bytes(words[lane][at]);
            }
            for &value in run {
                for lane in 0..N {
                    tables[lane][usize::from(codes[lane] as u8)] += value;
                    codes[lane] >>= 8;
                }
            }
        }
        for ((table, lane), (_, sums)) in tables.iter_mut().zip(lanes).zip(given) {
            for (&code, value) in lane[8 * runs.len()..].iter().zip(rest) {
                table[usize::from(code)] += value;
            }
            add(sums, table);
        }
    }

    /// The usual level gets what the stored rows leave of the total.
    fn add_sparse(self, sparse: &SparseCodes, total: &[f64], sums: &mut [f64]) {
        let (stride, end) = (self.stride, self.first_row + self.lines.len() / self.stride);
        let [first, last] = [self.first_row, end]
            .map(|bound| sparse.rows.partition_point(|&row| (row as usize) < bound));
        let rows = sparse.rows[first..last].iter().map(|&row| row as usize - self.first_row);
        let mut stored = vec![0.0; sums.len()];
        if stride == 1 {
            sparse.codes.zip(first, rows, |row, code| stored[code] += self.lines[row]);
        } else {
            sparse.codes.zip(first, rows, |row, code| {
                add(&mut stored[code * stride..][..stride], &self.lines[row * stride..]);
            });
        }
        let usual = &mut sums[sparse.usual as usize * stride..][..stride];
        add(usual, total);
        for line in stored.chunks_exact(stride) {
            usual.iter_mut().zip(line).for_each(|(sum, part)| *sum -= part);
        }
        add(sums, &stored);
    }
}

#[inline(always)]
pub(super) fn add(sums: &mut [f64], parts: &[f64]) {
    sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
}

/// Evaluates `$body` with `$stride` a constant for the commonest strides, so that its loops unroll.
macro_rules! with_stride {
    ($given:expr, |$stride:ident| $body:expr) => {
        with_stride!(@ $given, $stride, $body, 1 4 8 16 24 32)
    };
    (@ $given:expr, $stride:ident, $body:expr, $($size:literal)*) => {
        match $given {
            $($size => { let $stride: usize = $size; $body })*
            $stride => $body,
        }
    };
}
pub(super) use with_stride;

/// [`add`] for two lines whose length is a stride.
#[inline(always)]
pub(super) fn add_line<S: Simd>(simd: S, sums: &mut [f64], parts: &[f64]) {
    match sums.len() {
        1 => sums[0] += parts[0],
        4 => (f64x4::from_slice(simd, sums) + f64x4::from_slice(simd, parts)).store_slice(sums),
        _ => {
            for (sums, part) in sums.as_chunks_mut::<8>().0.iter_mut().zip(parts.as_chunks::<8>().0)
            {
                (f64x8::from_slice(simd, sums) + f64x8::from_slice(simd, part)).store_slice(sums);
            }
        }
    }
}

#[simd]
fn add_lines<S: Simd>(simd: S, block: Block<'_>, codes: &Codes, sums: &mut [f64]) {
    with_stride!(block.stride, |stride| codes.zip(
        block.first_row,
        block.lines.chunks_exact(stride),
        #[inline(always)]
        |line, code| add_line(simd, &mut sums[code * stride..][..stride], &line[..stride]),
    ));
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tabsight_base::random::mix;

    use super::*;

    proptest! {
        #[test]
        fn every_layout_agrees_with_adding_row_by_row(
            n_keys in 1..=2 * KEYS_PER_PASS,
            n_levels in prop_oneof![2..70_usize, 250..300_usize],
            width in prop_oneof![Just(1), 1..45_usize],
            n_rows in 0..90_usize,
            is_sparse: bool,
        ) {
            let (stride, first_row) = (stride_for(width), 5);
            let code = |key: usize, row: usize| (mix((key * 1000 + row) as u64) % n_levels as u64) as u32;
            let all = |key| (0..first_row + n_rows).map(move |row| code(key, row) * (row as u32 % 2));
            let dense = Vec::from_iter((0..n_keys).map(|key| Codes::new(n_levels, all(key))));
            let sparse = Vec::from_iter((0..n_keys).map(|key| SparseCodes {
                rows: (1..(first_row + n_rows) as u32).step_by(2).collect(),
                codes: Codes::new(n_levels, all(key).skip(1).step_by(2)),
                usual: 0,
            }));
            let lines = Vec::from_iter((0..n_rows * stride).map(|at| (mix(at as u64) % 99) as f64));
            let view = |key: usize| match is_sparse {
                true => KeyCodes::Sparse(&sparse[key]),
                false => KeyCodes::Dense(&dense[key]),
            };
            let mut sums = Aligned::zeros(n_keys * n_levels * stride);
            let block = Block { first_row, lines: &lines, stride };
            block.add_to(&Vec::from_iter((0..n_keys).map(view)), &mut sums);
            for (codes, found) in dense.iter().zip(sums.chunks(n_levels * stride)) {
                let mut expected = vec![0.0; n_levels * stride];
                for (line, code) in lines.chunks(stride).zip(codes.iter().skip(first_row)) {
                    add(&mut expected[code as usize * stride..], line);
                }
                prop_assert_eq!(found, &expected);
            }
        }
    }
}
