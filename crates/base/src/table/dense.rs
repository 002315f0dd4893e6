//! Reading a table one contiguous column at a time, whatever its layout.

use rayon::prelude::*;

use super::column::Values;
use super::{Categories, Column, Kind, NumberRange, Table};
use crate::{Error, Monitor, Result};

/// Neighbouring columns gathered together: one cache line of a row-major `f64` array.
const BATCH_COLUMNS: usize = 8;
/// Rows gathered from each column of a batch in turn, so that their lines stay in the first cache.
const TILE_ROWS: usize = 128;
/// The most numbers that a thread gathers at once, unless one column alone has more.
const BATCH_CELLS: usize = 1 << 23;

/// One column, contiguous and free of infinity.
#[derive(Clone, Copy, Debug)]
pub struct Dense<'a> {
    /// The column's position in its table.
    pub index: usize,
    /// Its name and kind.
    pub column: &'a Column<'a>,
    /// Its values.
    pub values: DenseValues<'a>,
}

/// The values of a [`Dense`] column.
#[derive(Clone, Copy, Debug)]
pub enum DenseValues<'a> {
    /// Numbers, with NaN for missing, and their range; `max - min` is finite.
    Numeric(&'a [f64], NumberRange),
    /// Codes and levels.
    Categorical(&'a Categories),
}

impl Dense<'_> {
    /// The number of missing values.
    pub fn n_missing(&self) -> usize {
        match self.values {
            DenseValues::Numeric(_, range) => range.n_missing,
            DenseValues::Categorical(categories) => categories.n_missing(),
        }
    }

    /// Whether the values that are present differ, by more than rounding.
    pub fn has_spread(&self) -> bool {
        match self.values {
            DenseValues::Numeric(_, range) => range.has_spread(self.column.kind()),
            DenseValues::Categorical(categories) => categories.levels().len() > 1,
        }
    }

    /// Whether all rows are alike: one value throughout, or missing throughout.
    pub fn is_constant(&self) -> bool {
        !self.has_spread() && [0, self.column.len()].contains(&self.n_missing())
    }
}

impl Table<'_> {
    /// Calls `visit` on every column, in parallel, reading the table's memory once.
    ///
    /// Refuses infinity but applies no other policy; features go through [`screen`](Self::screen).
    /// Of several errors, the first column's is returned.
    pub fn map_columns<T: Send>(
        &self,
        monitor: &Monitor,
        visit: impl Fn(Dense<'_>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        monitor.begin("reading columns", self.n_columns());
        let threads = rayon::current_num_threads();
        // Narrow tables get smaller batches, so that every thread has the same number of them.
        let rounds = self.n_columns().div_ceil(BATCH_COLUMNS * threads).max(1);
        let width = self.n_columns().div_ceil(rounds * threads);
        let width = width.min(BATCH_CELLS / self.n_rows.max(1)).max(1);

        // A buffer per thread: fresh pages for each batch would cost more than filling them.
        let buffers: Vec<_> = (0..=threads).map(|_| std::sync::Mutex::new(Vec::new())).collect();
        let visit_batch = |(batch, columns): (usize, &[Column<'_>])| -> Result<Vec<T>> {
            monitor.check()?;
            let slot = &buffers[rayon::current_thread_index().unwrap_or(threads)];
            let mut buffer =
                slot.lock().map(|mut held| std::mem::take(&mut *held)).unwrap_or_default();
            gather(columns, self.n_rows, &mut buffer);
            let mut gathered = buffer.chunks(self.n_rows.max(1));
            let results = columns.iter().enumerate().map(|(offset, column)| {
                let values = match (column.categories(), column.as_slice()) {
                    (Some(categories), _) => DenseValues::Categorical(categories),
                    (None, Some(numbers)) => finite(column, numbers)?,
                    (None, None) => finite(column, gathered.next().unwrap_or_default())?,
                };
                let result = visit(Dense { index: batch * width + offset, column, values })?;
                monitor.advance(1).map(|()| result)
            });
            let results = results.collect();
            if let Ok(mut held) = slot.lock() {
                *held = buffer;
            }
            results
        };
        let batches: Vec<_> = self.columns.par_chunks(width).enumerate().map(visit_batch).collect();
        let mut results = Vec::with_capacity(self.n_columns());
        for batch in batches {
            results.extend(batch?);
        }
        Ok(results)
    }
}

/// Copies the numeric columns that cannot be read in place into `buffer`, one after another.
fn gather(columns: &[Column<'_>], n_rows: usize, buffer: &mut Vec<f64>) {
    let scattered: Vec<_> =
        columns.iter().filter(|c| c.categories().is_none() && c.as_slice().is_none()).collect();
    if buffer.len() < scattered.len() * n_rows {
        *buffer = crate::memory::zeros(scattered.len() * n_rows);
    }
    for start in (0..n_rows).step_by(TILE_ROWS) {
        let end = n_rows.min(start + TILE_ROWS);
        for (index, (column, out)) in scattered.iter().zip(buffer.chunks_mut(n_rows)).enumerate() {
            // The next tile is fetched a share at a time, so that fetching and copying overlap.
            let share = |index: usize| n_rows.min(end + index * TILE_ROWS / scattered.len());
            for outermost in [scattered[0], scattered[scattered.len() - 1]] {
                outermost.prefetch(share(index)..share(index + 1));
            }
            column.read_into(start, &mut out[start..end]);
        }
    }
}

fn finite<'a>(column: &Column<'_>, numbers: &'a [f64]) -> Result<DenseValues<'a>> {
    let range = NumberRange::of(numbers);
    let problem = if range.min == f64::NEG_INFINITY || range.max == f64::INFINITY {
        "holds infinity; replace it with a number or a missing value"
    } else if range.max - range.min == f64::INFINITY {
        "spans more than a 64-bit float can hold; rescale it"
    } else if loses_integers(column, range) {
        "holds integers too large and too close together for 64-bit floats to tell apart; \
         subtract its minimum, or name it in `categorical`"
    } else {
        return Ok(DenseValues::Numeric(numbers, range));
    };
    Err(Error::column(column.name(), problem))
}

/// Whether rounding to `f64` blurs a column of integers by more than a millionth of its range.
fn loses_integers(column: &Column<'_>, NumberRange { min, max, .. }: NumberRange) -> bool {
    let largest = min.abs().max(max.abs());
    let is_coarse = min <= max && largest >= 2f64.powi(53) && max - min < largest * 2e-10;
    let is_exactly_constant =
        || matches!(&column.values, Values::Numeric(numbers, _) if numbers.is_one_integer());
    column.kind() == Kind::Integer && is_coarse && !is_exactly_constant()
}
