//! A uniform sample of rows that merges across pieces: those with the smallest random keys.

use serde::{Deserialize, Serialize};
use tabsight_base::random::mix;

/// A sample has about this many cells, within the bounds on its rows.
const SAMPLE_CELLS: usize = 1 << 22;
const SAMPLE_ROWS: [usize; 2] = [2_000, 100_000];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct RowSample {
    size: usize,
    /// Once the sample is full, no row with a key above this can enter.
    bound: Option<u64>,
    keys: Vec<u64>,
    /// The numbers of each column, with NaN for a categorical one, and last the weights.
    pub columns: Vec<Vec<f64>>,
}

impl RowSample {
    /// The rows of a piece that may enter this sample, and a sample of them that lacks its columns.
    pub fn draw(&self, n_columns: usize, n_rows: usize, first_key: u64) -> (Vec<usize>, Self) {
        let size = (SAMPLE_CELLS / n_columns.max(1)).clamp(SAMPLE_ROWS[0], SAMPLE_ROWS[1]);
        let key = |row: usize| mix(first_key.wrapping_add(row as u64));
        let rows = (0..n_rows).filter(|&row| key(row) <= self.bound.unwrap_or(u64::MAX));
        let mut rows: Vec<usize> = rows.collect();
        if let Some(bound) = largest_kept(rows.iter().map(|&row| key(row)).collect(), size) {
            rows.retain(|&row| key(row) <= bound);
        }
        let keys = rows.iter().map(|&row| key(row)).collect();
        (rows, Self { size, bound: None, keys, columns: Vec::new() })
    }

    pub fn n_rows(&self) -> usize {
        self.keys.len()
    }

    pub fn merge(&mut self, other: &Self) {
        self.keys.extend(&other.keys);
        self.columns.iter_mut().zip(&other.columns).for_each(|(own, more)| own.extend(more));
        if self.keys.len() > self.size + self.size / 2 {
            self.trim();
        }
    }

    /// Drops the rows beyond the sample's size.
    pub fn trim(&mut self) {
        let Some(bound) = largest_kept(self.keys.clone(), self.size) else { return };
        let kept: Vec<usize> =
            (0..self.keys.len()).filter(|&row| self.keys[row] <= bound).collect();
        for column in &mut self.columns {
            kept.iter().enumerate().for_each(|(to, &from)| column[to] = column[from]);
            column.truncate(kept.len());
        }
        self.keys.retain(|&key| key <= bound);
        self.bound = Some(bound);
    }
}

/// The largest of the `size` smallest keys, if there are more than that.
fn largest_kept(mut keys: Vec<u64>, size: usize) -> Option<u64> {
    (keys.len() > size).then(|| *keys.select_nth_unstable(size - 1).1)
}
