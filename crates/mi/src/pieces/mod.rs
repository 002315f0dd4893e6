//! Tables that are read in pieces, here or on other machines.
//!
//! A first pass adds each piece to a [`Survey`], which yields one [`Plan`] of bins for them all. A
//! second pass bins each piece by that plan. Counts add up, so the search is the one for tables in
//! memory: see [`Source`](crate::Source).

mod plan;
mod sample;
mod survey;

use std::borrow::Cow;

use tabsight_base::{Dataset, Result, Table};

pub use plan::Plan;
pub use survey::{MAX_LEVELS, Survey};

/// Some rows of a table. It may be empty, and have levels that other pieces lack.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'t, 'a> {
    /// The feature columns, the same in every piece.
    pub features: &'t Table<'a>,
    /// The target columns, if any.
    pub targets: &'t Table<'a>,
    /// A weight for each row.
    pub weights: Option<&'t [f64]>,
}

/// The rows of a piece that have every target and a positive weight.
struct UsableRows<'t, 'a> {
    features: Cow<'t, Table<'a>>,
    targets: Cow<'t, Table<'a>>,
    weights: Option<Cow<'t, [f64]>>,
    /// How many were left out for each target, then for their weight.
    left_out: Vec<usize>,
}

impl<'t, 'a> Piece<'t, 'a> {
    fn usable(self) -> Result<UsableRows<'t, 'a>> {
        let (rows, left_out) =
            Dataset::usable_rows(self.features.n_rows(), self.targets, self.weights)?;
        let take = |table: &'t Table<'a>| match &rows {
            Some(rows) if table.n_columns() > 0 => Cow::Owned(table.take_rows(rows)),
            _ => Cow::Borrowed(table),
        };
        let weights = self.weights.map(|all| match &rows {
            Some(rows) => rows.iter().map(|&row| all[row]).collect(),
            None => Cow::Borrowed(all),
        });
        Ok(UsableRows {
            features: take(self.features),
            targets: take(self.targets),
            weights,
            left_out,
        })
    }
}
