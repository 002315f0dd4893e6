//! Tables that are read in pieces, here or on other machines.
//!
//! A first pass adds each piece to a [`Survey`], which yields one [`Plan`](crate::Plan) of bins for
//! them all. A second pass bins each piece by that plan. Counts and sums add up, so the search is
//! the one for tables in memory: see [`CountSource`](crate::CountSource).

mod packing;
mod planning;
mod sample;
mod survey;
mod target;

use std::borrow::Cow;
use std::ops::RangeInclusive;

pub use survey::Survey;
pub use tabsight_base::screen::MAX_LEVELS;
use tabsight_base::{Dataset, Result, Table};

/// Some rows of a table. It may be empty, and have levels that other pieces lack.
#[derive(Clone, Copy, Debug)]
pub struct Piece<'t, 'a> {
    /// The feature columns, the same in every piece.
    pub features: &'t Table<'a>,
    /// The target columns, if any.
    pub targets: &'t Table<'a>,
    /// A weight for each row.
    pub weights: Option<&'t [f64]>,
    /// One column, in which rows that belong together are equal. A group may span pieces.
    pub groups: Option<&'t Table<'a>>,
}

/// The rows of a piece that have every target and a positive weight.
struct UsableRows<'t, 'a> {
    features: Cow<'t, Table<'a>>,
    targets: Cow<'t, Table<'a>>,
    weights: Option<Cow<'t, [f64]>>,
    groups: Option<Cow<'t, Table<'a>>>,
    /// How many were left out for each target, then for their weight.
    left_out: Vec<usize>,
}

impl<'t, 'a> Piece<'t, 'a> {
    /// A piece of independent rows of equal weight.
    pub fn new(features: &'t Table<'a>, targets: &'t Table<'a>) -> Self {
        Self { features, targets, weights: None, groups: None }
    }

    /// With `tame`, the target at that position must also lie in that range.
    fn usable(self, tame: Option<&(usize, RangeInclusive<f64>)>) -> Result<UsableRows<'t, 'a>> {
        let n_rows = self.features.n_rows();
        let (mut rows, left_out) = Dataset::usable_rows(n_rows, self.targets, self.weights)?;
        if let Some((column, range)) =
            tame.and_then(|(at, it)| Some((self.targets.columns().get(*at)?, it)))
        {
            let values = column.to_vec();
            rows.get_or_insert_with(|| (0..n_rows).collect())
                .retain(|&row| range.contains(&values[row]));
        }
        let take = |table: &'t Table<'a>| match &rows {
            Some(rows) if table.n_columns() > 0 => Cow::Owned(table.take_rows(rows)),
            _ => Cow::Borrowed(table),
        };
        let weights = self.weights.map(|all| match &rows {
            Some(rows) => rows.iter().map(|&row| all[row]).collect(),
            None => Cow::Borrowed(all),
        });
        let (features, targets, groups) =
            (take(self.features), take(self.targets), self.groups.map(take));
        Ok(UsableRows { features, targets, weights, groups, left_out })
    }
}
