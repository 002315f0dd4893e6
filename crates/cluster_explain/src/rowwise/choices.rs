//! The values that a counterfactual may give each column, and how far they are from a row's own.

use tabsight_base::screen::tame_range;
use tabsight_base::{Dense, DenseValues, Monitor, Result, Table};

use crate::grid::observed_rows;

/// The distinct values of a table's columns, less the wild ones. It serves any number of
/// [`counterfactual`](crate::Inspector::counterfactual) calls.
#[derive(Clone, Debug)]
pub struct Choices {
    pub(super) columns: Vec<Values>,
}

/// One column's choices: numbers ascending, or levels from the commonest down.
#[derive(Clone, Debug)]
pub(super) struct Values {
    pub name: String,
    /// A row that holds each choice.
    pub rows: Vec<usize>,
    /// Every row's number or code.
    all: Vec<f64>,
    /// For numbers, the distance from the first choice to the last.
    range: Option<f64>,
}

impl Choices {
    /// From the columns that may be changed, which are matched to a model's by name.
    ///
    /// # Errors
    ///
    /// If a column holds infinity.
    pub fn new(table: &Table<'_>, monitor: &Monitor) -> Result<Self> {
        Ok(Self { columns: table.map_columns(monitor, |column| Ok(Values::new(&column)))? })
    }
}

impl Values {
    fn new(column: &Dense<'_>) -> Self {
        let (mut rows, all) = (observed_rows(column, usize::MAX), column.column.to_vec());
        let range = match column.values {
            DenseValues::Numeric(..) => {
                if let Some(tame) = tame_range(column.column) {
                    rows.retain(|&row| tame.contains(&all[row]));
                }
                let ends = rows.first().zip(rows.last());
                Some(ends.map_or(0.0, |(&low, &high)| all[high] - all[low]).max(f64::MIN_POSITIVE))
            }
            DenseValues::Categorical(categories) => {
                rows.sort_by_key(|&row| std::cmp::Reverse(categories.counts()[all[row] as usize]));
                None
            }
        };
        Self { name: column.column.name().to_owned(), rows, all, range }
    }

    /// Gower's term from the value of `row` to a choice: a share of the range, and at most 1.
    pub fn distance(&self, row: usize, choice: usize) -> f64 {
        let (own, new) = (self.all[row], self.all[self.rows[choice]]);
        match self.range {
            Some(range) if !own.is_nan() => ((new - own).abs() / range).min(1.0),
            _ => f64::from(own != new),
        }
    }

    pub fn is_numeric(&self) -> bool {
        self.range.is_some()
    }

    /// The number of choices below the value of `row`, if it is a number.
    pub fn place(&self, row: usize) -> Option<usize> {
        let own = self.all[row];
        (self.range.is_some() && !own.is_nan())
            .then(|| self.rows.partition_point(|&other| self.all[other] < own))
    }

    /// About `most` choices that differ from the value of `row`: numbers that span the column, or
    /// the commonest levels.
    pub fn spread(&self, row: usize, most: usize) -> Vec<usize> {
        let count = self.rows.len();
        let mut choices: Vec<usize> = match self.range {
            Some(_) if count > most => (0..most).map(|at| at * (count - 1) / (most - 1)).collect(),
            _ => (0..count.min(most)).collect(),
        };
        choices.retain(|&choice| self.distance(row, choice) > 0.0);
        choices
    }

    /// The choice that equals the value of `row`, if there is one.
    pub fn choice_of(&self, row: usize) -> Option<usize> {
        let found = match self.range {
            Some(_) => self.place(row)?,
            None => self.rows.iter().position(|&other| self.all[other] == self.all[row])?,
        };
        self.rows.get(found).filter(|&&other| self.all[other] == self.all[row]).map(|_| found)
    }
}
