//! A feature column as a model takes it.

use std::cmp::Reverse;
use std::sync::OnceLock;

use tabsight_base::Column;

/// The most levels of a column that a model tells apart. The rarest share the last code.
pub const MAX_LEVELS: usize = 127;

/// How a column's values become a model's numbers.
#[derive(Debug)]
pub(crate) enum Feature {
    /// With each row's quantile, once that has been needed.
    Numbers(OnceLock<Vec<u8>>),
    Levels {
        /// A code below [`MAX_LEVELS`] for each level. The levels' names have no say in it.
        codes: Vec<u8>,
        /// Whether the codes run from low to high, or are only two.
        is_ordered: bool,
    },
}

impl Feature {
    pub fn new(column: &Column<'_>) -> Self {
        let Some(categories) = column.categories() else { return Self::Numbers(OnceLock::new()) };
        let counts = categories.counts();
        let is_meant = categories.order().is_some_and(|order| !order.may_be_arbitrary());
        if let Some(ranks) = categories.ranks().filter(|it| is_meant && it.len() <= MAX_LEVELS) {
            let position = |rank: &usize| ranks.iter().filter(|&other| other < rank).count() as u8;
            return Self::Levels { codes: ranks.iter().map(position).collect(), is_ordered: true };
        }
        let mut first_rows = vec![0; counts.len()];
        for (row, &code) in categories.codes().iter().enumerate().rev() {
            first_rows.get_mut(code as usize).into_iter().for_each(|first| *first = row);
        }
        let mut levels: Vec<usize> = (0..counts.len()).collect();
        levels.sort_unstable_by_key(|&level| (Reverse(counts[level]), first_rows[level]));
        let mut codes = vec![0; counts.len()];
        for (place, level) in levels.into_iter().enumerate() {
            codes[level] = place.min(MAX_LEVELS - 1) as u8;
        }
        Self::Levels { codes, is_ordered: counts.len() <= 2 }
    }
}
