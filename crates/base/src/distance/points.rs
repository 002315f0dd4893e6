//! Rows laid out for the distance kernels.

use std::sync::Arc;

use ndarray::ArrayView2;
use rayon::prelude::*;

use crate::{Error, Monitor, Result};

/// Rows stored side by side, so that one column of them fills whole vectors.
pub(super) const PANEL_ROWS: usize = 16;
/// How many rows ahead a loop over scattered rows asks for them.
pub const PREFETCHED_ROWS: usize = 8;
/// So many lines fit the caches of most processors.
const CACHED_LINES: usize = 1 << 15;
/// Cells below which building points is not worth a second thread.
const TASK_CELLS: usize = 1 << 15;
/// Cells allocated and filled between two checks for cancellation.
const SLAB_CELLS: usize = 1 << 21;

/// One column of a panel.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(super) struct Line(pub [f64; PANEL_ROWS]);

/// A distance between rows of plain numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Norm {
    /// The sum of squared differences, which orders neighbours as its root does.
    SquaredEuclidean,
    /// The sum of absolute differences.
    Manhattan,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Metric {
    Plain(Norm),
    Gower(GowerLayout),
}

/// Gower coordinates come in three runs, each with a kernel of its own: complete columns within
/// [0, 1], complete columns of codes, and columns with gaps.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct GowerLayout {
    pub n_ranged: usize,
    pub n_complete: usize,
    pub categorical: Arc<[bool]>,
    /// On each coordinate, how far a value is from a gap.
    pub typical: Arc<[f64]>,
}

/// Rows as coordinates under one metric.
#[derive(Clone, Debug)]
pub struct Points {
    pub(super) metric: Metric,
    /// Whether a column that the layout takes for complete has a gap or an unseen level here.
    pub(super) irregular: bool,
    /// Panel by panel: a line per column, then one with the sums of the ranged columns.
    pub(super) lines: Vec<Line>,
    n_rows: usize,
    n_columns: usize,
}

impl Points {
    /// The rows of a rows × columns array of finite numbers.
    pub fn from_matrix(matrix: ArrayView2<'_, f64>, norm: Norm, monitor: &Monitor) -> Result<Self> {
        let (n_rows, n_columns) = matrix.dim();
        let points = Self::build(Metric::Plain(norm), n_rows, n_columns, monitor, |row, out| {
            out.iter_mut().zip(matrix.row(row)).for_each(|(slot, &value)| *slot = value);
        })?;
        if points.irregular {
            return Err(Error::data(
                "Euclidean and Manhattan distances need finite numbers, but a value is missing or \
                 infinite; fill it in, or use the Gower distance",
            ));
        }
        Ok(points)
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.n_rows
    }

    /// The number of coordinates. Gower drops constant columns and reorders the others.
    pub fn n_columns(&self) -> usize {
        self.n_columns
    }

    /// One coordinate. Under Gower it is a share of the range, a level's code, or NaN for a gap.
    #[inline]
    pub fn coordinate(&self, row: usize, column: usize) -> f64 {
        self.lines[row / PANEL_ROWS * self.width() + column].0[row % PANEL_ROWS]
    }

    /// Whether the coordinate `column` holds codes, between which nothing lies.
    pub fn is_categorical(&self, column: usize) -> bool {
        matches!(&self.metric, Metric::Gower(layout) if layout.categorical[column])
    }

    /// Under Gower, what a value and a gap add to the sum on the coordinate `column`.
    pub fn gap_distance(&self, column: usize) -> Option<f64> {
        match &self.metric {
            Metric::Gower(layout) => Some(layout.typical[column]),
            Metric::Plain(_) => None,
        }
    }

    /// New points under the same metric; `fill` writes each one's coordinates.
    pub fn derive(
        &self,
        n_rows: usize,
        monitor: &Monitor,
        fill: impl Fn(usize, &mut [f64]) + Sync,
    ) -> Result<Self> {
        Self::build(self.metric.clone(), n_rows, self.n_columns, monitor, fill)
    }

    /// The points at `rows`, in that order. Panics on a row out of range.
    pub fn take(&self, rows: &[usize], monitor: &Monitor) -> Result<Self> {
        self.derive(rows.len(), monitor, |at, out| {
            if let Some(&ahead) = rows.get(at + PREFETCHED_ROWS).filter(|_| self.exceeds_cache()) {
                self.prefetch(ahead);
            }
            for (column, slot) in out.iter_mut().enumerate() {
                *slot = self.coordinate(rows[at], column);
            }
        })
    }

    /// Whether scattered rows are worth a [`prefetch`](Self::prefetch).
    #[inline]
    pub fn exceeds_cache(&self) -> bool {
        self.lines.len() > CACHED_LINES
    }

    /// Starts to fetch the coordinates of `row`.
    #[inline]
    pub fn prefetch(&self, row: usize) {
        for line in &self.panel(row)[..self.n_columns] {
            crate::simd::prefetch(&line.0[row % PANEL_ROWS]);
        }
    }

    /// The lines of the panel that holds `row`.
    #[inline(always)]
    pub(super) fn panel(&self, row: usize) -> &[Line] {
        &self.lines[row / PANEL_ROWS * self.width()..][..self.width()]
    }

    /// Lines per panel.
    #[inline(always)]
    pub(super) fn width(&self) -> usize {
        self.n_columns + 1
    }

    pub(super) fn build(
        metric: Metric,
        n_rows: usize,
        n_columns: usize,
        monitor: &Monitor,
        fill: impl Fn(usize, &mut [f64]) + Sync,
    ) -> Result<Self> {
        let (width, n_panels) = (n_columns + 1, n_rows.div_ceil(PANEL_ROWS));
        let fill_panel = |buffer: &mut Vec<f64>, (panel, lines): (usize, &mut [Line])| {
            let mut irregular = false;
            for row in panel * PANEL_ROWS..n_rows.min((panel + 1) * PANEL_ROWS) {
                let (coordinates, sum) = buffer.split_at_mut(n_columns);
                fill(row, coordinates);
                match &metric {
                    Metric::Plain(_) => irregular |= !coordinates.iter().all(|x| x.is_finite()),
                    Metric::Gower(layout) => {
                        layout.snap(coordinates);
                        sum[0] = coordinates[..layout.n_ranged].iter().sum();
                        irregular |= !coordinates[..layout.n_complete].iter().all(|&x| x >= 0.0);
                    }
                }
                for (line, &value) in lines.iter_mut().zip(buffer.iter()) {
                    line.0[row % PANEL_ROWS] = value;
                }
            }
            irregular
        };
        let (mut lines, mut irregular) = (Vec::with_capacity(n_panels * width), false);
        let slab = SLAB_CELLS.div_ceil(width * PANEL_ROWS);
        for first in (0..n_panels).step_by(slab) {
            monitor.check()?;
            let end = n_panels.min(first + slab);
            lines.resize(end * width, Line::default());
            irregular |=
                ((first..end).into_par_iter().zip(lines[first * width..].par_chunks_mut(width)))
                    .with_min_len(TASK_CELLS.div_ceil(width * PANEL_ROWS))
                    .map_init(|| vec![0.0; width], &fill_panel)
                    .reduce(|| false, |a, b| a | b);
        }
        Ok(Self { metric, irregular, lines, n_rows, n_columns })
    }
}

impl GowerLayout {
    /// Rounds to the finest grid on which every sum over the columns is exact. A distance is then
    /// the same in both directions and on every processor, and 0 between identical rows.
    pub(super) fn on_grid(&self, value: f64) -> f64 {
        let shift = self.categorical.len().next_power_of_two() as f64;
        (value + shift) - shift
    }

    fn snap(&self, coordinates: &mut [f64]) {
        for (value, &categorical) in coordinates.iter_mut().zip(self.categorical.iter()) {
            *value = if categorical { *value } else { self.on_grid(*value) };
        }
    }
}
