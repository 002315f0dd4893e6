//! Columns that were written at the end of the follow-up, and so give a survival target away.

use crate::{Column, Dataset, Note, NoteKind, quantile};

/// A column is first tried on about this many rows.
const TRIED_ROWS: usize = 2_000;
/// It must equal the time in this share of the rows, beyond what a coarse clock explains.
const LEAST_SHARE: f64 = 0.1;
/// A column marks the event if it errs in under this share of the rows of the rarer outcome,
const MOST_ERRORS: f64 = 0.05;
/// of which there must be this many for each of its levels.
const ROWS_PER_LEVEL: usize = 5;

impl Dataset<'_> {
    /// Adds a note on each feature that tells who had the `event`, as a cause of death does.
    pub(crate) fn note_event_marks(&mut self, event: &[bool]) {
        let n_events = event.iter().filter(|&&it| it).count();
        let n_rarer = n_events.min(event.len() - n_events);
        let most_errors = (MOST_ERRORS * n_rarer as f64) as usize;
        for column in
            self.features.columns().iter().filter(|it| marks(it, event, n_rarer, most_errors))
        {
            let text = format!(
                "{:?} tells who had the event in nearly every row, so it may be a leak. If it is \
                 not known at the time of predicting, exclude it.",
                column.name(),
            );
            self.notes.push(Note::new(NoteKind::PossibleLeak, text).about(&[column.name()]));
        }
    }

    /// Adds a note on each feature that often equals the follow-up `time`. The time to a relapse
    /// does so wherever none came.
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

/// Whether the levels of `column` tell the `event`; of numbers, whether they are missing or 0.
fn marks(column: &Column<'_>, event: &[bool], n_rarer: usize, most_errors: usize) -> bool {
    let n_levels = column.categories().map(|categories| categories.levels().len());
    let mut counts = vec![[0_usize; 2]; 1 + n_levels.unwrap_or(2)];
    if n_rarer < ROWS_PER_LEVEL * counts.len() {
        return false;
    }
    let mut values = vec![0.0; TRIED_ROWS.min(event.len())];
    // The errors never fall, so most columns fail in the first block.
    event.chunks(TRIED_ROWS).enumerate().all(|(block, event)| {
        column.read_into(block * TRIED_ROWS, &mut values[..event.len()]);
        for (&value, &happened) in values.iter().zip(event) {
            let level = if n_levels.is_some() { value as usize } else { usize::from(value != 0.0) };
            counts[if value.is_nan() { 0 } else { 1 + level }][usize::from(happened)] += 1;
        }
        counts.iter().map(|[without, with]| without.min(with)).sum::<usize>() <= most_errors
    })
}
