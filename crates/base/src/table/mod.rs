//! The typed table that every analysis reads.

#[cfg(feature = "arrow")]
mod arrow;
mod categories;
mod column;
mod contents;
mod dense;
mod level;
mod numbers;
mod order;
mod spelling;

use std::sync::Arc;

use ndarray::{ArrayView1, ArrayView2, Axis};
use rustc_hash::{FxBuildHasher, FxHashSet};

pub use categories::{Categories, MISSING};
pub use column::{Column, Kind};
use column::{RowPositions, Values};
pub use contents::Contents;
pub use dense::{Dense, DenseValues};
pub use level::{Level, Temporal};
pub use numbers::{NumberRange, Numbers};
pub use order::LevelOrder;

use crate::{Error, Result};

/// Named columns of equal length. Numbers may be borrowed, in any layout, and are never changed.
///
/// Read it with [`screen`](Self::screen) or [`map_columns`](Self::map_columns). Cloning it and
/// taking rows or columns copies no borrowed numbers.
#[derive(Clone, Debug)]
pub struct Table<'a> {
    columns: Vec<Column<'a>>,
    n_rows: usize,
}

impl<'a> Table<'a> {
    /// A table of `columns`, which need distinct names and equal lengths.
    pub fn new(columns: Vec<Column<'a>>) -> Result<Self> {
        let n_rows = columns.first().map_or(0, Column::len);
        Error::check_limit("the number of rows", n_rows, i32::MAX as usize, "take a sample")?;
        let mut seen = FxHashSet::with_capacity_and_hasher(columns.len(), FxBuildHasher);
        for column in &columns {
            if !seen.insert(column.name()) {
                return Err(Error::column(column.name(), "appears twice; rename or drop one"));
            }
            if column.len() != n_rows {
                let problem = format!("has {} rows, but the first has {n_rows}", column.len());
                return Err(Error::column(column.name(), problem));
            }
        }
        Ok(Self { columns, n_rows })
    }

    /// Borrows a rows × columns array as the columns `x0`, `x1`, ...
    pub fn from_array<T>(array: ArrayView2<'a, T>) -> Result<Self>
    where
        Numbers<'a>: From<ArrayView1<'a, T>>,
    {
        let column = |j| Column::numeric(format!("x{j}"), array.index_axis_move(Axis(1), j));
        Self::new((0..array.ncols()).map(column).collect())
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The number of columns.
    pub fn n_columns(&self) -> usize {
        self.columns.len()
    }

    /// The columns, in order.
    pub fn columns(&self) -> &[Column<'a>] {
        &self.columns
    }

    /// The name of the column at `index`.
    pub fn name(&self, index: usize) -> &str {
        self.columns[index].name()
    }

    /// The position of the column `name`, or an error that suggests the nearest name.
    pub fn position(&self, name: &str) -> Result<usize> {
        let names = || self.columns.iter().map(Column::name);
        names().position(|other| other == name).ok_or_else(|| Error::unknown_column(name, names()))
    }

    /// The columns at `indices`, in that order. Panics on an index out of range.
    pub fn select(&self, indices: &[usize]) -> Self {
        let columns = indices.iter().map(|&index| self.columns[index].clone()).collect();
        Self { columns, n_rows: self.n_rows }
    }

    /// The features and the target of a table that holds both: the other columns, and those named.
    ///
    /// # Errors
    ///
    /// If there is no column of one of the names.
    pub fn split(&self, target_names: &[&str]) -> Result<(Self, Self)> {
        let targets: Vec<usize> =
            target_names.iter().map(|name| self.position(name)).collect::<Result<_>>()?;
        let others: Vec<usize> = (0..self.n_columns()).filter(|at| !targets.contains(at)).collect();
        Ok((self.select(&others), self.select(&targets)))
    }

    /// Puts `column`, which has the same name and length, in the place of the one at `index`.
    pub(crate) fn replace(&mut self, index: usize, column: Column<'a>) {
        self.columns[index] = column;
    }

    /// The rows at `rows`, in that order; levels that no longer occur are dropped. Panics on a row
    /// out of range.
    pub fn take_rows(&self, rows: &[usize]) -> Self {
        assert!(rows.iter().all(|&row| row < self.n_rows), "row out of range");
        let direct: RowPositions = rows.into();
        // Columns that shared a selection of rows share the new one too.
        let mut composed: Option<(&RowPositions, RowPositions)> = None;
        let mut columns = Vec::with_capacity(self.columns.len());
        for column in &self.columns {
            let values = match &column.values {
                Values::Categorical(categories) => Values::Categorical(categories.take(rows)),
                Values::Numeric(numbers, None) => {
                    Values::Numeric(numbers.clone(), Some(direct.clone()))
                }
                Values::Numeric(numbers, Some(earlier)) => {
                    composed.take_if(|(known, _)| !Arc::ptr_eq(known, earlier));
                    let (_, both) = composed.get_or_insert_with(|| {
                        (earlier, rows.iter().map(|&row| earlier[row]).collect())
                    });
                    Values::Numeric(numbers.clone(), Some(both.clone()))
                }
            };
            columns.push(column.with_rows(values, rows));
        }
        Self { columns, n_rows: rows.len() }
    }
}
