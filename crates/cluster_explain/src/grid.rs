//! The values that IDEA sets a column to.

use tabsight_base::cuts::Quantiles;
use tabsight_base::{Column, Dense, DenseValues, Error, Monitor, Result, Table, quantile};

use crate::relation::commonest;

/// The most values on one axis of a grid of a given size.
pub const MAX_GRID_SIZE: usize = 1_000;
/// The most values on any axis, and the most points in a whole grid.
pub const MAX_OBSERVED_VALUES: usize = 100_000;
pub(crate) const MAX_GRID_POINTS: usize = MAX_GRID_SIZE * MAX_GRID_SIZE;

/// How the values of a numeric grid are spread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Spacing {
    /// Observed values at even quantiles.
    #[default]
    Quantile,
    /// Even steps from the minimum to the maximum.
    Uniform,
    /// Every observed value, whatever the size.
    All,
}

/// One axis of a grid.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Grid<'a> {
    /// The values, ascending, under the name of their column.
    pub values: Column<'a>,
    /// If the values were observed, a row that holds each, so that they can keep their own type.
    pub rows: Option<Vec<usize>>,
}

impl<'a> Grid<'a> {
    /// Up to `size` values for the column `name`: all its distinct values if they are no more.
    ///
    /// A categorical column gets all its levels, and then a missing value if it has any.
    ///
    /// # Errors
    ///
    /// If there is no such column, it has no values or too many levels, or `size` is out of range.
    pub fn new(table: &Table<'a>, name: &str, spacing: Spacing, size: usize) -> Result<Self> {
        if !(2..=MAX_GRID_SIZE).contains(&size) {
            let expected = format!("a whole number from 2 to {MAX_GRID_SIZE}");
            return Err(Error::option("grid_size", size, expected));
        }
        let table = table.select(&[table.position(name)?]);
        let observed = |rows: Vec<usize>, limit: usize| {
            let what = format!("the number of values of {name:?}");
            Error::check_limit(&what, rows.len(), limit, "list some in `grid`")?;
            Ok(Self { values: table.take_rows(&rows).columns()[0].clone(), rows: Some(rows) })
        };
        let mut grids = table.map_columns(&Monitor::default(), |dense| match dense.values {
            _ if dense.n_missing() == table.n_rows() => {
                Err(Error::column(name, "is missing in every row, so it has no grid"))
            }
            DenseValues::Categorical(_) => {
                let rows = observed_rows(&dense, usize::MAX).into_iter().chain(missing_row(&dense));
                observed(rows.collect(), MAX_GRID_SIZE)
            }
            _ if spacing == Spacing::All => {
                observed(observed_rows(&dense, usize::MAX), MAX_OBSERVED_VALUES)
            }
            DenseValues::Numeric(values, range)
                if spacing == Spacing::Uniform
                    && quantile::few_distinct(values, size).is_none() =>
            {
                let step = (range.max - range.min) / (size - 1) as f64;
                let inner = (0..size - 1).map(|at| range.min + at as f64 * step);
                let values = inner.chain([range.max]).collect::<Vec<_>>();
                let values = Column::numeric(name, values).with_kind(dense.column.kind());
                Ok(Self { values, rows: None })
            }
            DenseValues::Numeric(..) => observed(observed_rows(&dense, size), MAX_GRID_SIZE),
        })?;
        Ok(grids.remove(0))
    }
}

/// A row for each distinct value of `column`, ascending; or for `most` of them, which are numbers
/// at even quantiles or the commonest levels.
pub(crate) fn observed_rows(column: &Dense<'_>, most: usize) -> Vec<usize> {
    match column.values {
        DenseValues::Categorical(categories) => {
            let mut rows = vec![0; categories.levels().len()];
            for (row, &code) in categories.codes().iter().enumerate() {
                rows.get_mut(code as usize).into_iter().for_each(|last| *last = row);
            }
            let mut codes = commonest(categories, most);
            codes.sort_unstable();
            codes.into_iter().map(|code| rows[code]).collect()
        }
        DenseValues::Numeric(values, _) if most > MAX_GRID_SIZE => {
            let mut present: Vec<(f64, usize)> =
                values.iter().copied().zip(0..).filter(|it| !it.0.is_nan()).collect();
            present.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            present.dedup_by(|a, b| a.0 == b.0);
            let count = present.len().min(most);
            (0..count).map(|at| present[at * (present.len() - 1) / (count - 1).max(1)].1).collect()
        }
        DenseValues::Numeric(values, _) => {
            let wanted =
                quantile::few_distinct(values, most).unwrap_or_else(|| quantiles(values, most));
            rows_holding(values, &wanted)
        }
    }
}

/// The first row in which `column` is missing.
pub(crate) fn missing_row(column: &Dense<'_>) -> Option<usize> {
    (column.n_missing() > 0).then(|| column.column.to_vec().iter().position(|it| it.is_nan()))?
}

/// `size` observed values at even quantiles. Where ties make some coincide, quantiles of the other
/// distinct values take their place, so that a column of mostly zeros still gets a full grid.
fn quantiles(values: &[f64], size: usize) -> Vec<f64> {
    let quantiles = Quantiles::new(values, None);
    let rank = |at: u64| (at * quantiles.total()).div_ceil(size as u64 - 1).max(1) - 1;
    let mut grid = quantiles.at(&Vec::from_iter((0..size as u64).map(rank)));
    grid.dedup();
    let lacking = size - grid.len();
    if lacking > 0 {
        let mut present = quantile::sorted_present(values);
        present.retain(|value| position(&grid, *value).is_none());
        present.dedup();
        grid.extend((0..lacking).map(|at| present[(2 * at + 1) * present.len() / (2 * lacking)]));
        grid.sort_unstable_by(f64::total_cmp);
    }
    grid
}

pub(crate) fn position(sorted: &[f64], value: f64) -> Option<usize> {
    let at = sorted.partition_point(|&known| known < value);
    (sorted.get(at) == Some(&value)).then_some(at)
}

fn rows_holding(values: &[f64], wanted: &[f64]) -> Vec<usize> {
    let mut rows = vec![0; wanted.len()];
    for (row, &value) in values.iter().enumerate() {
        if let Some(at) = position(wanted, value) {
            rows[at] = row;
        }
    }
    rows
}
