//! The policy for a table's columns and rows: what is refused, left out, pooled or warned about.
//!
//! Every decision about a column is made from its [`ColumnSummary`], so a table in pieces gets the
//! same answer as one in memory.

mod copies;
mod dates;
mod follow_up;
mod identifier;
mod long_tail;
mod summary;
mod typed_text;
mod wild;

pub use copies::{find_copies, row_keys};
pub use long_tail::{LongTail, POOLED_LEVEL};
pub use summary::{ColumnSummary, MAX_LEVELS, Verdict};
pub(crate) use wild::Extremes;
pub use wild::{Wild, WildValues, tame_range};

use crate::{Dense, DenseValues, Error, Monitor, Note, NumberRange, Result, Table};

/// What screening made of a feature column.
#[derive(Clone, Debug, PartialEq)]
pub enum Screened<T> {
    /// The column varies; this is what the visitor made of it.
    Usable(T),
    /// All rows are alike, so it carries no information. The caller says what follows.
    Constant,
    /// It only names its rows. It is left out, and the notes say so.
    Identifier,
}

impl<T> Screened<T> {
    /// The visitor's result, if the column is usable.
    pub fn usable(self) -> Option<T> {
        match self {
            Self::Usable(result) => Some(result),
            Self::Constant | Self::Identifier => None,
        }
    }
}

impl Table<'_> {
    /// Applies the column policy, and calls `visit` in parallel on each column that passes.
    ///
    /// Adds to `notes` the identifiers that it leaves out and the levels that differ only in case.
    ///
    /// # Errors
    ///
    /// If the table has no rows or columns, holds infinity, or holds quantities or dates as text.
    pub fn screen<T: Send>(
        &self,
        monitor: &Monitor,
        notes: &mut Vec<Note>,
        visit: impl Fn(Dense<'_>) -> Result<T> + Sync,
    ) -> Result<Vec<Screened<T>>> {
        self.check_not_empty()?;
        let outcomes = self.map_columns(monitor, |dense| {
            let summary = ColumnSummary::of(dense);
            let verdict = summary.verdict()?;
            let screened = match verdict {
                Verdict::Constant => Screened::Constant,
                Verdict::Identifier => Screened::Identifier,
                _ => Screened::Usable(without_rounding_noise(dense, &visit)?),
            };
            Ok((screened, summary.remark(&verdict)))
        })?;
        let (screened, remarks): (Vec<_>, Vec<_>) = outcomes.into_iter().unzip();
        add_notes(remarks, monitor, notes);
        Ok(screened)
    }

    /// Refuses a table without columns or rows.
    pub fn check_not_empty(&self) -> Result<()> {
        match (self.n_columns(), self.n_rows()) {
            (0, _) => Err(Error::data("the table has no feature columns")),
            (_, 0) => Err(Error::data("the table has no rows")),
            _ => Ok(()),
        }
    }
}

/// The verdicts and notes of [`Table::screen`], from the merged summaries of a table's pieces. The
/// notes also say which long tails are to be pooled.
///
/// # Errors
///
/// If a column holds quantities or dates as text.
pub fn screen_summaries(
    summaries: &[ColumnSummary],
    monitor: &Monitor,
    notes: &mut Vec<Note>,
) -> Result<Vec<Verdict>> {
    let verdicts = summaries.iter().map(ColumnSummary::verdict).collect::<Result<Vec<_>>>()?;
    for verdict in &verdicts {
        if let Verdict::LongTail(tail) = verdict {
            notes.push(tail.note());
        }
    }
    let remarks = summaries.iter().zip(&verdicts).map(|(summary, it)| summary.remark(it));
    add_notes(remarks.collect(), monitor, notes);
    Ok(verdicts)
}

/// What the notes have to say about one column.
enum Remark {
    /// Its name, why it is one, and a hint if its values repeat.
    Identifier(String, identifier::Evidence, Option<Note>),
    Note(Note),
    Warning(Note),
}

fn add_notes(remarks: Vec<Option<Remark>>, monitor: &Monitor, notes: &mut Vec<Note>) {
    let (mut identifiers, mut others) = (Vec::new(), Vec::new());
    for remark in remarks.into_iter().flatten() {
        match remark {
            Remark::Identifier(name, evidence, hint) => {
                identifiers.push((name, evidence));
                others.extend(hint);
            }
            Remark::Note(note) => others.push(note),
            Remark::Warning(note) => {
                monitor.warn(&note);
                others.push(note);
            }
        }
    }
    notes.extend(identifier::notes(&identifiers));
    notes.extend(others);
}

/// Visits a column of one number and perhaps gaps, rounded in different ways, as if that were exact.
pub fn without_rounding_noise<T>(dense: Dense<'_>, visit: impl Fn(Dense<'_>) -> T) -> T {
    match dense.values {
        DenseValues::Numeric(values, range) if range.min < range.max && !dense.has_spread() => {
            let exact: Vec<f64> = values.iter().map(|it| it.clamp(range.min, range.min)).collect();
            let range = NumberRange { max: range.min, ..range };
            visit(Dense { values: DenseValues::Numeric(&exact, range), ..dense })
        }
        _ => visit(dense),
    }
}
