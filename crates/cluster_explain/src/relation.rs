//! How closely a column goes with the labels.

use std::cmp::Reverse;

use tabsight_base::chance::{self, Design};
use tabsight_base::{Categories, Column, MISSING, cuts};

const MAX_BINS: usize = 16;
/// Rarer levels than the commonest this many share a bin with the missing values.
const MAX_LEVEL_BINS: usize = 255;

/// A column's bin in each row. The last bin holds the missing values.
pub(crate) struct Binned {
    codes: Vec<u32>,
    n_bins: usize,
}

impl Binned {
    pub fn new(column: &Column<'_>) -> Self {
        let Some(categories) = column.categories() else {
            let values = column.to_vec();
            let wanted = ((values.len() as f64).cbrt() as usize).clamp(2, MAX_BINS);
            let edges = cuts::equal_frequency(&values, None, wanted);
            let codes = cuts::codes(&values, &edges).into_iter().map(u32::from).collect();
            return Self { codes, n_bins: edges.len() + 2 };
        };
        let common = commonest(categories, MAX_LEVEL_BINS);
        let mut bins = vec![common.len() as u32; categories.levels().len()];
        (0..).zip(&common).for_each(|(bin, &level)| bins[level] = bin);
        let bin =
            |&code: &u32| if code == MISSING { common.len() as u32 } else { bins[code as usize] };
        Self { codes: categories.codes().iter().map(bin).collect(), n_bins: common.len() + 1 }
    }

    /// Pearson's χ² with the `labels`, less its mean by chance. It ranks columns, and is no test.
    pub fn strength(&self, labels: &[u32], n_labels: usize) -> f64 {
        let mut cells = vec![0.0; self.n_bins * n_labels];
        let (mut bins, mut sizes) = (vec![0.0; self.n_bins], vec![0.0; n_labels]);
        for (&bin, &label) in self.codes.iter().zip(labels) {
            cells[bin as usize * n_labels + label as usize] += 1.0;
            bins[bin as usize] += 1.0;
            sizes[label as usize] += 1.0;
        }
        let mut sum = -1.0;
        for (at, count) in cells.iter().enumerate().filter(|(_, count)| **count > 0.0) {
            sum += count * count / (bins[at / n_labels] * sizes[at % n_labels]);
        }
        let freedom =
            |margin: &[f64]| margin.iter().filter(|&&count| count > 0.0).count() as f64 - 1.0;
        sum * labels.len() as f64 - freedom(&bins) * freedom(&sizes)
    }

    pub fn p_value(&self, labels: &[u32], n_labels: usize, design: Design<'_>) -> f64 {
        chance::with_classes(&self.codes, self.n_bins, labels, n_labels, design).p_value
    }
}

/// The codes of the `most` commonest levels, the commonest first.
pub(crate) fn commonest(categories: &Categories, most: usize) -> Vec<usize> {
    let mut codes: Vec<usize> = (0..categories.levels().len()).collect();
    codes.sort_by_key(|&code| Reverse(categories.counts()[code]));
    codes.truncate(most);
    codes
}
