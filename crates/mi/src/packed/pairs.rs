//! Sums of a model's residuals over the bands of every two columns, on the counting kernel.
//!
//! The kernel only counts. So each residual is rounded to one of a few values, the rows are counted
//! by those, and the counts are then multiplied by the values.

use std::ops::Range;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tabsight_base::{Monitor, Result};

use super::rows::{Rows, Scratch};
use super::{Bands, Packed, Predictor, Summand};
use crate::Codes;
use crate::codes::CodeValues;
use crate::counting::{DenseTable, Panels};

/// The most classes that are told apart; later ones share their places.
const MAX_OUTPUTS: usize = 8;
/// Runs of this many rows are taken or skipped together.
pub(super) const RUN: usize = 256;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PairQuery {
    pub predictor: Predictor,
    /// The columns, each in at most `n_bands` bands.
    pub columns: Vec<Bands>,
    pub n_bands: usize,
    /// The places among them of those that are paired with others.
    pub pivots: Vec<usize>,
    /// Whether each is paired only with later columns.
    pub is_triangle: bool,
    /// One row in this many is counted.
    pub thinning: usize,
}

impl PairQuery {
    pub fn cells_per_pivot(&self) -> usize {
        let n_outputs = self.predictor.intercept.len().min(MAX_OUTPUTS);
        self.columns.len() * self.n_bands * self.n_bands * (1 + n_outputs)
    }
}

/// The sums of one pivot with each of its partners.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PairCells {
    pub pivot: usize,
    pub partners: Range<usize>,
    /// For each output, the sum of the squares of the rounded residuals.
    pub squares: Vec<f32>,
    /// By the pivot's band, the partner's band, the rows or else an output, and the partner.
    pub values: Vec<f32>,
}

impl PairCells {
    pub fn merge(&mut self, other: &Self) {
        let own = self.squares.iter_mut().chain(&mut self.values);
        own.zip(other.squares.iter().chain(&other.values)).for_each(|(sum, part)| *sum += part);
    }
}

/// Residuals as codes, each of which adds one value to one output.
struct Rounded {
    codes: Codes,
    values: Vec<(usize, f32)>,
    squares: Vec<f32>,
}

impl Rounded {
    /// Of several outputs, a row adds 1 to that of its class. One output has four values: the means
    /// of the small and of the large residuals of either sign.
    fn new(gradients: &[f64], n_outputs: usize) -> Self {
        if n_outputs > 1 {
            let class = |row: &[f64]| row.iter().position(|&g| g > 0.0).unwrap_or(0) % MAX_OUTPUTS;
            let classes = gradients.chunks_exact(n_outputs).map(|row| class(row) as u32);
            let codes = Codes::new(n_outputs.min(MAX_OUTPUTS), classes);
            let mut squares = vec![0.0; codes.n_levels];
            codes.iter().for_each(|code| squares[code as usize] += 1.0);
            return Self {
                values: (0..codes.n_levels).map(|at| (at, 1.0)).collect(),
                codes,
                squares,
            };
        }
        let means = |code: &dyn Fn(f64) -> usize| {
            let mut sums = [(0.0, 0.0_f64); 4];
            for &g in gradients {
                let (sum, count) = &mut sums[code(g)];
                (*sum, *count) = (*sum + g, *count + 1.0);
            }
            sums.map(|(sum, count)| (sum / count.max(1.0), count))
        };
        let sides = means(&|g| usize::from(g > 0.0));
        // With no model yet, the residuals of a class are equal but for rounding.
        let is_large = |g: f64| g.abs() > 1.001 * sides[usize::from(g > 0.0)].0.abs();
        let code = |g: f64| usize::from(g > 0.0) + 2 * usize::from(is_large(g));
        let means = means(&code);
        let n_codes = if means[2].1 + means[3].1 > 0.0 { 4 } else { 2 };
        Self {
            codes: Codes::new(n_codes, gradients.iter().map(|&g| code(g) as u32)),
            values: means[..n_codes].iter().map(|&(mean, _)| (0, mean as f32)).collect(),
            squares: vec![means.iter().map(|(mean, count)| mean * mean * count).sum::<f64>() as f32],
        }
    }
}

impl Packed {
    /// One in every `thinning` runs of `length` rows.
    pub(super) fn runs(
        &self,
        length: usize,
        thinning: usize,
    ) -> impl Iterator<Item = Range<usize>> {
        let n_rows = self.n_rows();
        (0..n_rows).step_by(length * thinning).map(move |start| start..n_rows.min(start + length))
    }

    /// What `read` makes of the cells of each pivot.
    pub(super) fn pairs<T: Send>(
        &self,
        query: &PairQuery,
        read: impl Fn(&PairCells) -> T + Sync,
        monitor: &Monitor,
    ) -> Result<Vec<T>> {
        let run_rows = if query.thinning == 1 { 16 * RUN } else { RUN };
        let runs: Vec<_> = self.runs(run_rows, query.thinning).collect();
        let rows = Rows::new(self, &query.predictor, &Summand::Gradient)?;
        let width = query.predictor.intercept.len();
        let (mut gradients, mut scratch) = (Vec::new(), Scratch::default());
        for run in &runs {
            rows.evaluate(run.clone(), &mut scratch);
            match rows.n_scores() {
                1 => gradients.extend_from_slice(&scratch.gradients),
                n_scores => {
                    gradients.extend(scratch.gradients.chunks(n_scores).flat_map(|it| &it[..width]))
                }
            }
            monitor.check()?;
        }
        let rounded = Rounded::new(&gradients, width);
        let banded = query.columns.par_iter().map(|Bands { column, of_level, .. }| {
            let (codes, mut bands) = (self.column(*column)?, vec![0; rounded.codes.n_rows()]);
            for (run, bands) in runs.iter().zip(bands.chunks_mut(run_rows)) {
                codes.add_mapped(run.start, of_level, bands);
            }
            Ok(Some(Codes { n_levels: query.n_bands, values: CodeValues::Bytes(bands) }))
        });
        let banded = banded.collect::<Result<Vec<_>>>()?;
        let panels = Panels::new(&banded, &rounded.codes, None, monitor)?.keeping(banded);

        let count = |cells: &mut PairCells, &pivot: &usize| {
            let first = if query.is_triangle { pivot + 1 } else { 0 };
            (cells.pivot, cells.partners) = (pivot, first..query.columns.len());
            cells.squares.clone_from(&rounded.squares);
            let n_lines = query.n_bands * query.n_bands * (1 + cells.squares.len());
            cells.values.clear();
            cells.values.resize(n_lines * cells.partners.len(), 0.0);
            panels.visit_tables(pivot, first, monitor, |columns, table| {
                dispatch!(tabsight_base::simd::level(), simd => {
                    add_table(simd, table, columns[0], &rounded.values, cells);
                });
            })?;
            monitor.check().map(|()| read(cells))
        };
        query.pivots.par_iter().with_max_len(16).map_init(PairCells::default, count).collect()
    }
}

/// Adds the counts of a panel whose first column is at the place `start`.
#[simd]
fn add_table<S: Simd>(
    _: S,
    table: &DenseTable<u32>,
    start: usize,
    values: &[(usize, f32)],
    cells: &mut PairCells,
) {
    let (n_partners, per_cell) = (cells.partners.len(), 1 + cells.squares.len());
    let skipped = cells.partners.start.saturating_sub(start).min(table.n_columns);
    let first = (start + skipped).saturating_sub(cells.partners.start);
    let mut lines = table.cells.chunks_exact(table.line_length);
    for own in 0..table.n_levels {
        for &(output, value) in values {
            for (other, counts) in lines.by_ref().take(table.n_levels).enumerate() {
                let counts = &counts[skipped..table.n_columns];
                let cell = (own * table.n_levels + other) * per_cell;
                for (line, value) in [(cell, 1.0), (cell + 1 + output, value)] {
                    let sums = &mut cells.values[line * n_partners + first..];
                    for (sum, &count) in sums.iter_mut().zip(counts) {
                        *sum += count.cast_signed() as f32 * value;
                    }
                }
            }
        }
    }
}
