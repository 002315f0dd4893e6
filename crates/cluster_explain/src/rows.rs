//! A table copied row by row, so that a shuffle finds all of a donor's values side by side.

use ndarray::ArrayView2;
use rayon::prelude::*;
use tabsight_base::{Monitor, Result, Table, memory, simd};

/// Rows read from each column in turn.
const READ_ROWS: usize = 128;
const PADDING: usize = 7;
const PREFETCH_CELLS: usize = 32;
const MIN_PARALLEL_CELLS: usize = 1 << 16;

#[derive(Clone, Copy)]
pub(crate) enum Variants<'a> {
    /// Per variant, the row that each row takes its new values from.
    Donors(&'a [Vec<u32>]),
    /// Per variant, the new value of each column of the group, the same in all rows.
    Points(&'a [Vec<f64>]),
}

pub(crate) struct Rows {
    values: Vec<f64>,
    width: usize,
}

impl Rows {
    /// Copies `table`, passing each stretch of a column through `prepare` with its position.
    pub fn read(
        table: &Table<'_>,
        monitor: &Monitor,
        prepare: impl Fn(usize, &mut [f64]) -> Result<()> + Sync,
    ) -> Result<Self> {
        table.check_not_empty()?;
        let width = table.n_columns();
        let mut values = memory::zeros(table.n_rows() * width + PADDING);
        let read_block = |(block, out): (usize, &mut [f64])| {
            let stretch = &mut [0.0; READ_ROWS][..out.len() / width];
            for (index, column) in table.columns().iter().enumerate() {
                // Eight columns of a row-major array share a cache line, and the fetching of the next.
                let ahead = (block + 1) * READ_ROWS + index % 8 * READ_ROWS / 8;
                table.columns()[index / 8 * 8].prefetch(ahead..ahead + READ_ROWS / 8);
                column.read_into(block * READ_ROWS, stretch);
                prepare(index, stretch)?;
                for (row, &value) in out.chunks_exact_mut(width).zip(&*stretch) {
                    row[index] = value;
                }
            }
            monitor.check()
        };
        let blocks = values[..table.n_rows() * width].par_chunks_mut(READ_ROWS * width).enumerate();
        let blocks = blocks.with_min_len(MIN_PARALLEL_CELLS.div_ceil(READ_ROWS * width));
        blocks.map(read_block).find_first(Result::is_err).unwrap_or(Ok(()))?;
        Ok(Self { values, width })
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn len(&self) -> usize {
        (self.values.len() - PADDING) / self.width
    }

    /// Row after row, and then enough spare values for a vector load from the last cell.
    pub fn padded(&self) -> &[f64] {
        &self.values
    }

    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.width..][..self.width]
    }

    pub fn view(&self) -> ArrayView2<'_, f64> {
        ArrayView2::from_shape((self.len(), self.width), &self.values).expect("whole rows")
    }

    /// Starts fetching the beginning of `row` from memory.
    #[inline(always)]
    pub fn prefetch(&self, row: usize) {
        let cells = &self.values[row * self.width..][..self.width.min(PREFETCH_CELLS) + PADDING];
        cells.chunks(8).for_each(|line| simd::prefetch(line.as_ptr()));
    }

    /// What `row` holds under a variant in `column`, which stands at `place` in its group.
    #[inline]
    pub fn changed(
        &self,
        variants: Variants<'_>,
        variant: usize,
        row: usize,
        (place, column): (usize, usize),
    ) -> f64 {
        match variants {
            Variants::Donors(donors) => self.row(donors[variant][row] as usize)[column],
            Variants::Points(points) => points[variant][place],
        }
    }
}
