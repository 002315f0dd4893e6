//! The summing kernel: each row has a line of numbers, and each level gets the sum of its rows'.

use fearless_simd::{dispatch, f64x4, f64x8, prelude::*};
use fearless_simd_macros::simd;
use serde::{Deserialize, Serialize};

use super::SparseCodes;
use crate::codes::{BYTE_LEVELS, CodeValues, Codes};

/// Keys that share one pass over lines of a single number, so that their additions overlap.
pub(super) const KEYS_PER_PASS: usize = 8;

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
        self.lines().map(|line| line[place]).collect()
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

/// The levels of the rows under one key.
#[derive(Clone, Copy)]
pub(super) enum KeyCodes<'a> {
    Dense(&'a Codes),
    Sparse(&'a SparseCodes),
}

/// The lines of consecutive rows.
#[derive(Clone, Copy)]
pub(super) struct Block<'a> {
    pub first_row: usize,
    pub lines: &'a [f64],
    /// From one line to the next, which may be more than the sums' stride.
    pub step: usize,
    /// The sum of all the lines, if a key is sparse.
    pub total: &'a [f64],
}

impl Block<'_> {
    /// Adds the lines to the `sums` of up to [`KEYS_PER_PASS`] keys.
    pub fn add_to(self, keys: &[KeyCodes<'_>], sums: &mut [LevelSums]) {
        let bytes = |key: &KeyCodes<'_>| {
            matches!(key, KeyCodes::Dense(Codes { values: CodeValues::Bytes(_), .. }))
        };
        if self.step == 1 && keys.iter().all(bytes) {
            return match keys.len() {
                1 => self.add_numbers::<1>(keys, sums),
                2 => self.add_numbers::<2>(keys, sums),
                3 => self.add_numbers::<3>(keys, sums),
                4 => self.add_numbers::<4>(keys, sums),
                5 | 6 => self.add_numbers::<6>(keys, sums),
                _ => self.add_numbers::<KEYS_PER_PASS>(keys, sums),
            };
        }
        if let Some(other) = keys
            .iter()
            .position(|key| !bytes(key))
            .filter(|_| self.step == 1 && keys.iter().any(bytes))
        {
            // The keys on either side still share their passes.
            let (first, second) = sums.split_at_mut(other.max(1));
            self.add_to(&keys[..other.max(1)], first);
            return self.add_to(&keys[other.max(1)..], second);
        }
        for (key, sums) in keys.iter().zip(sums) {
            match key {
                KeyCodes::Dense(codes) => {
                    dispatch!(tabsight_base::simd::level(), simd => add_lines(simd, self, codes, sums));
                }
                KeyCodes::Sparse(codes) => self.add_sparse(codes, sums),
            }
        }
    }

    /// Lanes beyond the `keys` repeat the last one, and are dropped.
    fn add_numbers<const N: usize>(self, keys: &[KeyCodes<'_>], sums: &mut [LevelSums]) {
        let n_rows = self.lines.len();
        let lanes: [&[u8]; N] = std::array::from_fn(|lane| match keys[lane.min(keys.len() - 1)] {
            KeyCodes::Dense(Codes { values: CodeValues::Bytes(codes), .. }) => {
                &codes[self.first_row..][..n_rows]
            }
            _ => unreachable!("the caller checked"),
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
        for ((table, lane), sums) in tables.iter_mut().zip(lanes).zip(sums) {
            for (&code, value) in lane[8 * runs.len()..].iter().zip(rest) {
                table[usize::from(code)] += value;
            }
            sums.values.iter_mut().zip(table).for_each(|(sum, part)| *sum += *part);
        }
    }

    /// The usual level gets what the stored rows leave of the total.
    fn add_sparse(self, sparse: &SparseCodes, sums: &mut LevelSums) {
        let (stride, end) = (sums.stride, self.first_row + self.lines.len() / self.step);
        let [first, last] = [self.first_row, end]
            .map(|bound| sparse.rows.partition_point(|&row| (row as usize) < bound));
        let rows = sparse.rows[first..last].iter().map(|&row| row as usize - self.first_row);
        let mut stored = vec![0.0; sums.values.len()];
        if stride == 1 {
            sparse.codes.zip(first, rows, |row, code| stored[code] += self.lines[row * self.step]);
        } else {
            sparse.codes.zip(first, rows, |row, code| {
                add(&mut stored[code * stride..][..stride], &self.lines[row * self.step..]);
            });
        }
        let usual = &mut sums.values[sparse.usual as usize * stride..][..stride];
        add(usual, self.total);
        for line in stored.chunks_exact(stride) {
            usual.iter_mut().zip(line).for_each(|(sum, part)| *sum -= part);
        }
        add(&mut sums.values, &stored);
    }
}

#[inline(always)]
pub(super) fn add(sums: &mut [f64], parts: &[f64]) {
    sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
}

#[simd]
fn add_lines<S: Simd>(simd: S, block: Block<'_>, codes: &Codes, sums: &mut LevelSums) {
    let (stride, values) = (sums.stride, &mut sums.values[..]);
    let lines = block.lines.chunks_exact(block.step);
    match stride {
        1 => codes.zip(block.first_row, lines, |line, code| values[code] += line[0]),
        4 => codes.zip(
            block.first_row,
            lines,
            #[inline(always)]
            |line, code| {
                let sums = &mut values[code * 4..][..4];
                (f64x4::from_slice(simd, sums) + f64x4::from_slice(simd, &line[..4]))
                    .store_slice(sums);
            },
        ),
        _ => codes.zip(
            block.first_row,
            lines,
            #[inline(always)]
            |line, code| {
                let sums = values[code * stride..][..stride].as_chunks_mut::<8>().0;
                for (sums, part) in sums.iter_mut().zip(line.as_chunks::<8>().0) {
                    (f64x8::from_slice(simd, sums) + f64x8::from_slice(simd, part))
                        .store_slice(sums);
                }
            },
        ),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use tabsight_base::random::mix;

    use super::*;

    proptest! {
        #[test]
        fn every_layout_agrees_with_adding_row_by_row(
            n_keys in 1..=KEYS_PER_PASS,
            n_levels in prop_oneof![2..70_usize, 250..300_usize],
            width in prop_oneof![Just(1), 1..20_usize],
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
            let mut total = vec![0.0; stride];
            lines.chunks(stride).for_each(|line| add(&mut total, line));
            let view = |key: usize| match is_sparse {
                true => KeyCodes::Sparse(&sparse[key]),
                false => KeyCodes::Dense(&dense[key]),
            };
            let mut sums = vec![LevelSums { stride, values: vec![0.0; n_levels * stride] }; n_keys];
            let block = Block { first_row, lines: &lines, step: stride, total: &total };
            block.add_to(&Vec::from_iter((0..n_keys).map(view)), &mut sums);
            for (codes, found) in dense.iter().zip(&sums) {
                let mut expected = vec![0.0; n_levels * stride];
                for (line, code) in lines.chunks(stride).zip(codes.iter().skip(first_row)) {
                    add(&mut expected[code as usize * stride..], line);
                }
                prop_assert_eq!(&found.values, &expected);
            }
        }
    }
}
