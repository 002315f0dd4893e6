//! Columns that hold the time to another event, such as a relapse beside the time of death.
//!
//! Such a column equals the follow-up time wherever its own event never came, and it is known only
//! afterwards.

use crate::{Column, Dataset, Note, NoteKind, quantile};

/// A column is first tried on about this many rows.
const TRIED_ROWS: usize = 2_000;
/// It must equal the time in this share of the rows, beyond what a coarse clock explains.
const LEAST_SHARE: f64 = 0.1;

impl Dataset<'_> {
    /// Adds a note on each feature that often equals the follow-up `time`.
    pub(crate) fn note_other_times(&mut self, time: &[f64]) {
        let rows = Vec::from_iter((0..time.len()).step_by(time.len().div_ceil(TRIED_ROWS).max(1)));
        let tried: Vec<f64> = rows.iter().map(|&row| time[row]).collect();
        // No column that is unrelated to the time can equal it more often than its commonest value.
        let sorted = quantile::sorted_present(&tried);
        let commonest = sorted.chunk_by(f64::eq).map(<[f64]>::len).max().unwrap_or(0);
        let least = 2.0 * commonest as f64 / tried.len() as f64 + LEAST_SHARE;
        let share = |column: &Column<'_>, time: &[f64]| {
            let pairs = column.to_vec().into_iter().zip(time);
            pairs.filter(|(value, time)| value == *time).count() as f64 / time.len() as f64
        };
        for (at, column) in self.features.columns().iter().enumerate() {
            let sample = || self.features.select(&[at]).take_rows(&rows);
            if column.categories().is_none() && share(&sample().columns()[0], &tried) >= least {
                let text = format!(
                    "{:?} equals the follow-up time in {:.0}% of the rows, so it may be the time to \
                     another event, and a leak. If it is not known at the time of predicting, \
                     exclude it and any column that marks that event.",
                    column.name(),
                    100.0 * share(column, time),
                );
                self.notes.push(Note::new(NoteKind::PossibleLeak, text).about(&[column.name()]));
            }
        }
    }
}
