//! Rows that belong together, such as the visits of one patient.

use rustc_hash::FxHashMap;

use crate::{Column, Error, Result, text};

/// A group for each row. Rows of one group are not independent evidence, and share a fold.
///
/// Groups are numbered in the order of their first rows, so their labels change no result.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Groups {
    codes: Vec<u32>,
    n_groups: usize,
}

impl Groups {
    /// Rows with equal `labels` are one group.
    pub fn new<T: Eq + std::hash::Hash>(labels: impl IntoIterator<Item = T>) -> Self {
        let mut known = FxHashMap::default();
        let number = |label| {
            let next = known.len() as u32;
            *known.entry(label).or_insert(next)
        };
        let codes = labels.into_iter().map(number).collect();
        Self { codes, n_groups: known.len() }
    }

    /// Rows with equal values in `column` are one group.
    ///
    /// # Errors
    ///
    /// If a value is missing.
    pub fn from_column(column: &Column<'_>) -> Result<Self> {
        let values = column.to_vec();
        match values.iter().filter(|value| value.is_nan()).count() {
            0 => Ok(Self::new(values.iter().map(|value| (value + 0.0).to_bits()))),
            n_missing => Err(Error::data(format!(
                "groups is missing in {}; give each row a group",
                text::count(n_missing, "row")
            ))),
        }
    }

    /// Each row's group, from 0.
    pub fn codes(&self) -> &[u32] {
        &self.codes
    }

    /// The number of groups.
    pub fn n_groups(&self) -> usize {
        self.n_groups
    }

    /// The groups of the rows at `rows`. Panics on a row out of range.
    pub fn take(&self, rows: &[usize]) -> Self {
        Self::new(rows.iter().map(|&row| self.codes[row]))
    }
}
