//! The values that IDEA sets a column to.

use tabsight_base::{Column, DenseValues, Error, MISSING, Monitor, Result, Table, quantile};

/// The most values on one axis of a grid.
pub const MAX_GRID_SIZE: usize = 1_000;

/// How the values of a numeric grid are spread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Spacing {
    /// Observed values at even quantiles.
    #[default]
    Quantile,
    /// Even steps from the minimum to the maximum.
    Uniform,
}

/// One axis of a grid.
#[derive(Clone, Debug)]
pub struct Grid<'a> {
    /// The values, ascending, under the name of their column.
    pub values: Column<'a>,
    /// If the values were observed, a row that holds each, so that they can keep their own type.
    pub rows: Option<Vec<usize>>,
}

impl<'a> Grid<'a> {
    /// Up to `size` values for the column `name`: all its distinct values if they are no more, and
    /// all the levels of a categorical column.
    pub fn new(table: &Table<'a>, name: &str, spacing: Spacing, size: usize) -> Result<Self> {
        if !(2..=MAX_GRID_SIZE).contains(&size) {
            let expected = format!("a whole number from 2 to {MAX_GRID_SIZE}");
            return Err(Error::option("grid_size", size, expected));
        }
        let table = table.select(&[table.position(name)?]);
        let observed = |rows: Vec<usize>| {
            if rows.is_empty() {
                return Err(Error::column(name, "is missing in every row, so it has no grid"));
            }
            Ok(Self { values: table.take_rows(&rows).columns()[0].clone(), rows: Some(rows) })
        };
        let mut grids = table.map_columns(&Monitor::default(), |dense| match dense.values {
            DenseValues::Categorical(categories) => {
                let n_levels = categories.levels().len();
                let what = format!("the number of levels of {name:?}");
                Error::check_limit(&what, n_levels, MAX_GRID_SIZE, "list some in `grid`")?;
                let mut rows = vec![0; n_levels];
                let codes = categories.codes().iter().enumerate();
                codes.filter(|(_, code)| **code != MISSING).for_each(|(row, &code)| {
                    rows[code as usize] = row;
                });
                observed(rows)
            }
            DenseValues::Numeric(values, range) => {
                match (quantile::few_distinct(values, size), spacing) {
                    (Some(distinct), _) => observed(rows_holding(values, &distinct)),
                    (None, Spacing::Quantile) => {
                        observed(rows_holding(values, &quantiles(values, size)))
                    }
                    (None, Spacing::Uniform) => {
                        let step = (range.max - range.min) / (size - 1) as f64;
                        let inner = (0..size - 1).map(|at| range.min + at as f64 * step);
                        let values = inner.chain([range.max]).collect::<Vec<_>>();
                        let values = Column::numeric(name, values).with_kind(dense.column.kind());
                        Ok(Self { values, rows: None })
                    }
                }
            }
        })?;
        Ok(grids.remove(0))
    }
}

/// `size` observed values at even quantiles. Where ties make some coincide, quantiles of the other
/// distinct values take their place, so that a column of mostly zeros still gets a full grid.
fn quantiles(values: &[f64], size: usize) -> Vec<f64> {
    let at_even_ranks = |values: &mut [f64], count: usize| {
        let rank = |at: usize| (at * values.len()).div_ceil(count - 1).max(1) - 1;
        let ranks: Vec<usize> = (0..count).map(rank).collect();
        quantile::order_statistics(values, &ranks)
    };
    let mut present: Vec<f64> = values.iter().copied().filter(|value| !value.is_nan()).collect();
    let mut grid = at_even_ranks(&mut present, size);
    grid.dedup();
    let lacking = size - grid.len();
    if lacking > 0 {
        present.retain(|value| position(&grid, *value).is_none());
        present.sort_unstable_by(f64::total_cmp);
        present.dedup();
        grid.extend((0..lacking).map(|at| present[(2 * at + 1) * present.len() / (2 * lacking)]));
        grid.sort_unstable_by(f64::total_cmp);
    }
    grid
}

fn position(sorted: &[f64], value: f64) -> Option<usize> {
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
