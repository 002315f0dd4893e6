//! Columns with a few common levels and a great many rare ones, such as e-mail domains.

use serde::{Deserialize, Serialize};

use super::ColumnSummary;
use super::identifier::{MIN_LEVELS, ROWS_PER_LEVEL};
use crate::{Categories, Column, Dataset, Level, Note, NoteKind, Table, text};

/// The level that stands for all the rare ones.
pub const POOLED_LEVEL: &str = "(other)";
/// A level stands out with this many times the mean number of rows. Repeated visits of patients
/// put about 4% of the rows in such levels,
const STANDS_OUT: usize = 5;
/// and a long tail needs this share.
const MIN_OUTSTANDING_SHARE: f64 = 0.1;

/// The common levels of a column whose rare levels count as one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LongTail {
    name: String,
    common: Vec<Level>,
    n_rare: Option<usize>,
}

impl LongTail {
    /// The long tail of `column`, if it has one and was not declared categorical.
    pub fn of(column: &Column<'_>) -> Option<Self> {
        let summary = ColumnSummary::of_levels(column, column.categories()?);
        // Quantities held as text stay as they are, for screening to refuse.
        Self::find(&summary).filter(|_| summary.verdict().is_ok())
    }

    pub(super) fn find(summary: &ColumnSummary) -> Option<Self> {
        let counts = summary.counts();
        let n_rare = counts.iter().filter(|&&count| count < ROWS_PER_LEVEL).count();
        if summary.is_declared() || n_rare < MIN_LEVELS || 2 * n_rare < counts.len() {
            return None;
        }
        let n_rows: usize = counts.iter().sum();
        let outstanding =
            counts.iter().filter(|&&count| count * counts.len() >= STANDS_OUT * n_rows);
        if (outstanding.sum::<usize>() as f64) < MIN_OUTSTANDING_SHARE * n_rows as f64 {
            return None;
        }
        let common = summary.tally().filter(|&(_, count)| count >= ROWS_PER_LEVEL);
        Some(Self {
            name: summary.name().to_owned(),
            common: common.map(|(level, _)| level.clone()).collect(),
            n_rare: summary.has_all_levels().then_some(n_rare),
        })
    }

    /// The levels that stay apart, ascending.
    pub fn common(&self) -> &[Level] {
        &self.common
    }

    /// Whether `level` stays apart.
    pub fn is_common(&self, level: &Level) -> bool {
        self.common.binary_search(level).is_ok()
    }

    /// The levels of a pooled column, ascending.
    pub fn levels(&self) -> Vec<Level> {
        let mut levels = self.common.clone();
        if let Err(place) = levels.binary_search(&POOLED_LEVEL.into()) {
            levels.insert(place, POOLED_LEVEL.into());
        }
        levels
    }

    /// `column`, or a piece of it, with [`POOLED_LEVEL`] for every level that is not common.
    pub fn pool<'a>(&self, column: &Column<'a>) -> Column<'a> {
        let Some(categories) = column.categories() else { return column.clone() };
        let pooled = |level: &Level| match self.is_common(level) {
            true => level.clone(),
            false => POOLED_LEVEL.into(),
        };
        let pooled: Categories = categories.map_levels(pooled);
        Column::categorical(column.name(), pooled).declared_categorical()
    }

    /// The note that says so.
    pub fn note(&self) -> Note {
        let n_rare = self.n_rare.map_or("the many".to_owned(), text::grouped);
        let text = format!(
            "Column {:?} keeps {}, and {n_rare} levels with under {ROWS_PER_LEVEL} rows each count \
             as one. To keep them apart, name it in `categorical`.",
            self.name,
            text::count(self.common.len(), "common level"),
        );
        Note::new(NoteKind::Levels, text).about(&[&self.name])
    }
}

impl Table<'_> {
    /// The table with each [`LongTail`] pooled, and a note on each.
    pub fn pool_long_tails(&self, notes: &mut Vec<Note>) -> Self {
        let mut table = self.clone();
        for (index, column) in self.columns().iter().enumerate() {
            if let Some(tail) = LongTail::of(column) {
                table.replace(index, tail.pool(column));
                notes.push(tail.note());
            }
        }
        table
    }
}

impl Dataset<'_> {
    /// Pools each [`LongTail`] among the features, with a note.
    pub fn pool_long_tails(&mut self) {
        self.features = self.features.pool_long_tails(&mut self.notes);
    }
}
