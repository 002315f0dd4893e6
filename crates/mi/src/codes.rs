//! A column as a small whole number per row, and the joint value of several.

use std::ops::AddAssign;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use tabsight_base::{Monitor, Result};

/// Columns with at most this many levels take one byte a row.
pub(crate) const BYTE_LEVELS: usize = 256;

/// Each row's bin or level, counted from 0.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Codes {
    pub(crate) n_levels: usize,
    pub(crate) values: CodeValues,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum CodeValues {
    Bytes(Vec<u8>),
    Words(Vec<u32>),
}

impl Codes {
    /// From codes below `n_levels`.
    pub(crate) fn new(n_levels: usize, codes: impl Iterator<Item = u32>) -> Self {
        let values = if n_levels <= BYTE_LEVELS {
            CodeValues::Bytes(codes.map(|code| code as u8).collect())
        } else {
            CodeValues::Words(codes.collect())
        };
        Self { n_levels, values }
    }

    pub(crate) fn constant(n_rows: usize) -> Self {
        Self { n_levels: 1, values: CodeValues::Bytes(vec![0; n_rows]) }
    }

    /// One more than the largest code that could occur.
    pub fn n_levels(&self) -> usize {
        self.n_levels
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        match &self.values {
            CodeValues::Bytes(codes) => codes.len(),
            CodeValues::Words(codes) => codes.len(),
        }
    }

    /// The code of `row`. Panics past the last row.
    #[inline]
    pub fn get(&self, row: usize) -> u32 {
        match &self.values {
            CodeValues::Bytes(codes) => codes[row].into(),
            CodeValues::Words(codes) => codes[row],
        }
    }

    /// The codes, row by row.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = u32> {
        (0..self.n_rows()).map(|row| self.get(row))
    }

    /// Adds the rows of `other`, which has the same levels.
    pub(crate) fn append(&mut self, other: &Self) {
        match &mut self.values {
            CodeValues::Bytes(codes) => codes.extend(other.iter().map(|code| code as u8)),
            CodeValues::Words(codes) => codes.extend(other.iter()),
        }
    }

    /// Calls `visit` with each of `slots` and the code of its row, from the row `first` on.
    #[inline(always)]
    pub(crate) fn zip<T>(
        &self,
        first: usize,
        slots: impl Iterator<Item = T>,
        mut visit: impl FnMut(T, usize),
    ) {
        match &self.values {
            CodeValues::Bytes(codes) => {
                for (slot, &code) in slots.zip(&codes[first..]) {
                    visit(slot, code.into());
                }
            }
            CodeValues::Words(codes) => {
                for (slot, &code) in slots.zip(&codes[first..]) {
                    visit(slot, code as usize);
                }
            }
        }
    }

    /// Adds to each of `sums` the entry of `table` at the code of its row, from the row `first` on.
    #[inline(always)]
    pub(crate) fn add_mapped<T: Copy + AddAssign>(
        &self,
        first: usize,
        table: &[T],
        sums: &mut [T],
    ) {
        let CodeValues::Bytes(codes) = &self.values else {
            return self.zip(first, sums.iter_mut(), |sum, code| *sum += table[code]);
        };
        // With an entry for every byte, no index needs a check.
        let mut entries = [table[0]; BYTE_LEVELS];
        entries[..table.len()].copy_from_slice(table);
        let codes = &codes[first..][..sums.len()];
        for row in 0..sums.len() {
            sums[row] += entries[usize::from(codes[row])];
        }
    }

    /// The joint value of `columns`. Only combinations that occur get a code, so there are never
    /// many more levels than rows.
    pub(crate) fn joint<'c>(
        columns: impl Iterator<Item = &'c Self>,
        n_rows: usize,
        monitor: &Monitor,
    ) -> Result<Self> {
        let columns: Vec<&Self> = columns.filter(|column| column.n_levels > 1).collect();
        match columns[..] {
            [] => return Ok(Self::constant(n_rows)),
            [only] => return Ok(only.clone()),
            _ => {}
        }
        let (mut keys, mut n_keys) = (vec![0_u64; n_rows], 1_u64);
        for column in columns {
            monitor.check()?;
            let n_levels = column.n_levels as u64;
            if n_keys.checked_mul(n_levels).is_none() {
                n_keys = renumber(&mut keys, monitor)?;
            }
            n_keys *= n_levels;
            for (key, code) in keys.iter_mut().zip(column.iter()) {
                *key = *key * n_levels + u64::from(code);
            }
        }
        if n_keys > BYTE_LEVELS as u64 {
            n_keys = renumber(&mut keys, monitor)?;
        }
        Ok(Self::new(n_keys as usize, keys.into_iter().map(|key| key as u32)))
    }
}

/// Numbers the distinct keys in order of appearance, and returns their count.
fn renumber(keys: &mut [u64], monitor: &Monitor) -> Result<u64> {
    let mut numbers = FxHashMap::default();
    for block in keys.chunks_mut(1 << 16) {
        monitor.check()?;
        for key in block {
            let next = numbers.len() as u32;
            *key = u64::from(*numbers.entry(*key).or_insert(next));
        }
    }
    Ok(numbers.len().max(1) as u64)
}
