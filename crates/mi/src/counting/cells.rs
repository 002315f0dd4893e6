//! Count tables as lists of occupied cells, which add up across the pieces of a table.

use serde::{Deserialize, Serialize};
use tabsight_base::{Error, Monitor, Result};

use super::{Count, DenseTable, Panels, Reader, TableQuery};

/// One occupied cell of a count table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Cell {
    pub given: u32,
    pub against: u32,
    pub level: u32,
    pub count: u64,
}

impl Cell {
    pub(super) fn in_group(group: usize, n_against: usize, level: usize, count: u64) -> Self {
        let (given, against) = ((group / n_against) as u32, (group % n_against) as u32);
        Self { given, against, level: level as u32, count }
    }
}

/// The answer to a [`TableQuery`] from one or more pieces of a table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct CountTables {
    pub(crate) margins: Vec<Cell>,
    pub(crate) columns: Vec<Vec<Cell>>,
}

impl CountTables {
    /// Adds the counts of another piece.
    pub fn merge(&mut self, other: &Self) {
        add_cells(&mut self.margins, &other.margins);
        self.columns.resize(self.columns.len().max(other.columns.len()), Vec::new());
        self.columns.iter_mut().zip(&other.columns).for_each(|(sum, part)| add_cells(sum, part));
    }
}

fn add_cells(sum: &mut Vec<Cell>, part: &[Cell]) {
    let key = |cell: &Cell| (cell.given, cell.against, cell.level);
    sum.extend_from_slice(part);
    sum.sort_by_key(key);
    sum.dedup_by(|next, kept| {
        kept.count += if key(next) == key(kept) { next.count } else { 0 };
        key(next) == key(kept)
    });
}

impl Panels {
    /// This piece's share of the answer to `query`.
    pub fn count(&self, query: &TableQuery, monitor: &Monitor) -> Result<CountTables> {
        if query.wanted.len() != self.layout.n_levels.len() {
            return Err(Error::data("the query is for a table with other columns"));
        }
        let (CellReader(margins), columns) =
            self.read(query, |margins| Ok(CellReader(margins)), monitor)?;
        Ok(CountTables { margins, columns })
    }
}

/// Keeps the tables themselves.
struct CellReader(Vec<Cell>);

impl Reader for CellReader {
    type Output = Vec<Cell>;

    fn dense<T: Count>(&self, table: &DenseTable<T>) -> Vec<Vec<Cell>> {
        let mut columns = vec![Vec::new(); table.n_columns];
        for (index, line) in table.cells.chunks_exact(table.line_length).enumerate() {
            let cell =
                Cell::in_group(index / table.n_levels, table.n_against, index % table.n_levels, 0);
            for (cells, count) in columns.iter_mut().zip(line.iter().map(|&count| count.into())) {
                cells.extend((count > 0).then_some(Cell { count, ..cell }));
            }
        }
        columns
    }

    fn sparse(&self, cells: Vec<Cell>, _: usize) -> Vec<Cell> {
        cells
    }
}
