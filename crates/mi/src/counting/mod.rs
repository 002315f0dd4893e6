//! Count tables of every column against one or two others.
//!
//! The codes lie row by row, 64 columns side by side. The rows are sorted by the one or two columns
//! that a [`TableQuery`] names, and a vector kernel then tallies all 64 columns of a row at once.

mod cells;
mod dense;
mod kernel;
mod panels;
mod sparse;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tabsight_base::{Monitor, Result};

pub(crate) use cells::Cell;
pub(crate) use cells::CountTables;
use dense::TileOrders;
pub(crate) use dense::{Count, DenseTable};
pub(crate) use kernel::LINE_STEP;
pub(crate) use panels::Panels;

/// Below this many codes, a task is not worth handing to another thread.
const MIN_CODES_PER_TASK: usize = 1 << 17;
/// The same for work of a few nanoseconds a column.
pub(crate) const MIN_COLUMNS_PER_TASK: usize = 1 << 11;

/// A request for one count table per column: its levels by those of `given` and `against`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TableQuery {
    /// The column to condition on, if any.
    pub(crate) given: Option<usize>,
    /// The column to measure dependence on, or else the target.
    pub(crate) against: Option<usize>,
    /// Which columns need a table. Others may get one too.
    pub(crate) wanted: Vec<bool>,
}

/// What is made of each count table as soon as it is complete, so that few exist at once.
pub(crate) trait Reader: Sync {
    type Output: Clone + Default + Send + Sync;

    /// One output for each column of the table.
    fn dense<T: Count>(&self, table: &DenseTable<T>) -> Vec<Self::Output>;

    /// The output for one column's occupied cells, in which those of one `given` level are adjacent.
    fn sparse(&self, cells: Vec<Cell>, n_levels: usize) -> Self::Output;
}

impl Panels {
    /// Passes to `visit` the unweighted counts by `given` and the target of each panel from that
    /// of the column `first` on, with the panel's columns. All columns have the same few levels.
    pub(crate) fn visit_tables(
        &self,
        given: usize,
        first: usize,
        monitor: &Monitor,
        mut visit: impl FnMut(&[usize], &DenseTable<u32>),
    ) -> Result<()> {
        let query = TableQuery { given: Some(given), against: None, wanted: Vec::new() };
        let Some(orders) = TileOrders::new(self, &query, monitor)? else { return Ok(()) };
        for (index, panel) in self.layout.panels.iter().enumerate().skip(first / panels::LANES) {
            visit(&panel.columns, &orders.count_rows(index, usize::MAX, monitor)?);
        }
        Ok(())
    }

    /// Counts, and passes each table to the reader that `make_reader` builds from the occupied cells
    /// of `given` by `against`. Columns without a table get the default output.
    pub(crate) fn read<R: Reader>(
        &self,
        query: &TableQuery,
        make_reader: impl FnOnce(Vec<Cell>) -> Result<R>,
        monitor: &Monitor,
    ) -> Result<(R, Vec<R::Output>)> {
        let panels = self.layout.panels.iter().enumerate();
        let wanted = panels.filter(|(_, panel)| panel.columns.iter().any(|&c| query.wanted[c]));
        let by_tile = TileOrders::new(self, query, monitor)?;
        let (roomy, crowded): (Vec<_>, Vec<_>) = wanted
            .partition(|(_, panel)| by_tile.as_ref().is_some_and(|orders| orders.suits(panel)));
        let overall = (by_tile.is_none() || !crowded.is_empty())
            .then(|| sparse::RowOrder::new(self, query, monitor))
            .transpose()?;
        let margins = by_tile.as_ref().map(TileOrders::margins);
        let margins = margins.or_else(|| overall.as_ref().map(sparse::RowOrder::margins));
        let reader = make_reader(margins.unwrap_or_default())?;

        let panels_per_task = MIN_CODES_PER_TASK / (panels::LANES * self.n_rows().max(1)) + 1;
        // Left to itself, rayon makes so few tasks that one thread waits long for the last.
        let tasks = roomy.par_iter().with_min_len(panels_per_task).with_max_len(panels_per_task);
        let read = tasks.map(|&(index, _)| {
            let read = |orders: &TileOrders<'_>| orders.read(index, roomy.len(), &reader, monitor);
            by_tile.as_ref().map_or(Ok(Vec::new()), read)
        });
        let mut by_panel = vec![Vec::new(); self.layout.panels.len()];
        for (&(index, _), found) in roomy.iter().zip(read.collect::<Result<Vec<_>>>()?) {
            by_panel[index] = found;
        }
        let places = self.layout.places.par_iter().with_min_len(MIN_COLUMNS_PER_TASK);
        let output = |(panel, lane): (usize, usize)| by_panel[panel].get(lane).cloned();
        let mut outputs: Vec<_> =
            places.map(|at| at.and_then(output).unwrap_or_default()).collect();
        if let Some(order) = &overall {
            let columns = crowded.iter().flat_map(|(_, panel)| &panel.columns);
            let columns: Vec<usize> = columns.copied().filter(|&c| query.wanted[c]).collect();
            let read = columns.par_iter().map(|&column| {
                let cells = order.cells(column, monitor)?;
                Ok(reader.sparse(cells, self.layout.n_levels[column]))
            });
            for (&column, output) in columns.iter().zip(read.collect::<Result<Vec<_>>>()?) {
                outputs[column] = output;
            }
        }
        Ok((reader, outputs))
    }
}
