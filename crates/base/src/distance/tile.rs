//! The kernels: a few query rows against a stretch of reference rows, summed in registers.

use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::points::{Line, Metric, Norm, PANEL_ROWS, Points};
use crate::simd::Level;
use crate::{Monitor, Result};

/// Gower distances are whole multiples of 2 to the minus this power (4e-12), so that distances
/// which differ only by rounding error come out equal.
pub const GOWER_BITS: u32 = 38;
/// Adding and subtracting this rounds to such a multiple.
pub(super) const GOWER_ROUNDER: f64 = (1u64 << (52 - GOWER_BITS)) as f64;

const TILE_QUERIES: usize = 4;
const MAX_TILE_PANELS: usize = 32;
/// The reference lines of one tile, which stay in the second cache while all queries pass.
const TILE_LINES: usize = 2048;

type Tile = [[f64; MAX_TILE_PANELS * PANEL_ROWS]; TILE_QUERIES];

#[repr(align(64))]
struct AlignedTile(Tile);

/// A few dozen query rows, packed for [`Points::scan`].
#[derive(Clone, Debug)]
pub struct Batch {
    values: Vec<[f64; TILE_QUERIES]>,
    len: usize,
    irregular: bool,
}

#[derive(Clone, Copy)]
enum Kernel<'a> {
    Plain(Norm),
    Gower { n_ranged: usize, n_complete: usize, typical: &'a [f64] },
}

impl Points {
    /// Packs the points at `rows` as queries. Panics on a row out of range.
    pub fn batch(&self, rows: impl ExactSizeIterator<Item = usize>) -> Batch {
        let (len, width) = (rows.len(), self.width());
        let mut values = vec![[0.0; TILE_QUERIES]; len.div_ceil(TILE_QUERIES) * width];
        for (query, row) in rows.enumerate() {
            let group = &mut values[query / TILE_QUERIES * width..][..width];
            for (column, slots) in group.iter_mut().enumerate() {
                slots[query % TILE_QUERIES] = self.coordinate(row, column);
            }
        }
        Batch { values, len, irregular: self.irregular }
    }

    /// Calls `visit(query, first, distances)` with the distances from each query of `batch` to the
    /// points `first`, `first + 1`, ..., until all of `rows` are covered, in ascending order.
    ///
    /// Runs on the calling thread. The batch must come from points under the same metric.
    pub fn scan(
        &self,
        rows: Range<usize>,
        batch: &Batch,
        monitor: &Monitor,
        visit: impl FnMut(usize, usize, &[f64]),
    ) -> Result<()> {
        self.scan_at(crate::simd::level(), rows, batch, monitor, visit)
    }

    pub(super) fn scan_at(
        &self,
        level: Level,
        rows: Range<usize>,
        batch: &Batch,
        monitor: &Monitor,
        mut visit: impl FnMut(usize, usize, &[f64]),
    ) -> Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        let kernel = match &self.metric {
            &Metric::Plain(norm) => Kernel::Plain(norm),
            Metric::Gower(layout) => {
                let (n_ranged, n_complete) = match self.irregular || batch.irregular {
                    true => (0, 0),
                    false => (layout.n_ranged, layout.n_complete),
                };
                Kernel::Gower { n_ranged, n_complete, typical: &layout.typical }
            }
        };
        let width = self.width();
        let step = (TILE_LINES / width).clamp(1, MAX_TILE_PANELS);
        let last_panel = rows.end.div_ceil(PANEL_ROWS);
        let AlignedTile(tile) = &mut AlignedTile([[0.0; _]; _]);
        for panel in (rows.start / PANEL_ROWS..last_panel).step_by(step) {
            monitor.check()?;
            let lines = &self.lines[panel * width..last_panel.min(panel + step) * width];
            let offset = panel * PANEL_ROWS;
            let (first, end) = (rows.start.max(offset), rows.end.min(offset + step * PANEL_ROWS));
            for (group, queries) in batch.values.chunks_exact(width).enumerate() {
                dispatch!(level, simd => fill_tile(simd, kernel, queries, lines, tile));
                for (query, distances) in (group * TILE_QUERIES..batch.len).zip(tile.iter()) {
                    visit(query, first, &distances[first - offset..end - offset]);
                }
            }
        }
        Ok(())
    }
}

/// Runs `$body` for each column in `$columns`, query `$q` and vector `$v`, with `$a` the query's
/// coordinate in every lane and `$b` the references' coordinates.
macro_rules! for_cells {
    ($simd:ident, $queries:ident, $panel:ident, $lane:ident, $columns:expr,
     |$q:ident, $v:ident, $a:ident, $b:ident| $body:expr) => {
        for (query, line) in $queries[$columns].iter().zip(&$panel[$columns]) {
            let (low, high) = line.0[$lane..$lane + 2 * S::f64s::LEN].split_at(S::f64s::LEN);
            let references = [S::f64s::from_slice($simd, low), S::f64s::from_slice($simd, high)];
            for $q in 0..TILE_QUERIES {
                let $a = S::f64s::splat($simd, query[$q]);
                for $v in 0..2 {
                    let $b = references[$v];
                    $body;
                }
            }
        }
    };
}

#[simd]
#[allow(clippy::needless_range_loop, reason = "the indices name registers")]
fn fill_tile<S: Simd>(
    simd: S,
    kernel: Kernel<'_>,
    queries: &[[f64; TILE_QUERIES]],
    lines: &[Line],
    tile: &mut Tile,
) {
    let (lanes, n_columns) = (S::f64s::LEN, queries.len() - 1);
    let (zero, one) = (S::f64s::splat(simd, 0.0), S::f64s::splat(simd, 1.0));
    let share = 1.0 / n_columns as f64;
    for (index, panel) in lines.chunks_exact(queries.len()).enumerate() {
        for half in 0..PANEL_ROWS / (2 * lanes) {
            let lane = half * 2 * lanes;
            let mut sums = [[zero; 2]; TILE_QUERIES];
            macro_rules! add {
                ($columns:expr, |$q:ident, $v:ident, $a:ident, $b:ident| $body:expr) => {
                    for_cells!(simd, queries, panel, lane, $columns, |$q, $v, $a, $b| $body)
                };
            }
            macro_rules! store {
                (|$q:ident, $v:ident| $distance:expr) => {
                    for $q in 0..TILE_QUERIES {
                        for $v in 0..2 {
                            let at = index * PANEL_ROWS + lane + $v * lanes;
                            $distance.store_slice(&mut tile[$q][at..at + lanes]);
                        }
                    }
                };
            }
            match kernel {
                Kernel::Plain(Norm::SquaredEuclidean) => {
                    add!(..n_columns, |q, v, a, b| sums[q][v] = (a - b).mul_add(a - b, sums[q][v]));
                    store!(|q, v| sums[q][v]);
                }
                Kernel::Plain(Norm::Manhattan) => {
                    add!(..n_columns, |q, v, a, b| sums[q][v] += (a - b).abs());
                    store!(|q, v| sums[q][v]);
                }
                Kernel::Gower { n_ranged, n_complete, typical } => {
                    // Σ|a − b| = Σa + Σb − 2·Σmin(a, b): two operations a cell instead of three.
                    if n_ranged > 0 {
                        add!(..n_ranged, |q, v, a, b| sums[q][v] += a.min(b));
                        add!(n_columns..=n_columns, |q, v, a, b| {
                            sums[q][v] = (a - sums[q][v]) + (b - sums[q][v])
                        });
                    }
                    add!(n_ranged..n_complete, |q, v, a, b| {
                        sums[q][v] = a.simd_eq(b).select(sums[q][v], sums[q][v] + one)
                    });
                    if n_complete == n_columns && n_columns > 0 {
                        store!(|q, v| (sums[q][v] * share + GOWER_ROUNDER) - GOWER_ROUNDER);
                        continue;
                    }
                    let mut counts = [[zero + n_complete as f64; 2]; TILE_QUERIES];
                    for column in n_complete..n_columns {
                        let typical = S::f64s::splat(simd, typical[column]);
                        add!(column..column + 1, |q, v, a, b| {
                            let (apart, either) = ((a - b).abs(), a.simd_eq(a) | b.simd_eq(b));
                            let term = apart.simd_eq(apart).select(apart.min(one), typical);
                            sums[q][v] = either.select(sums[q][v] + term, sums[q][v]);
                            counts[q][v] = either.select(counts[q][v] + one, counts[q][v])
                        });
                    }
                    store!(
                        |q, v| (sums[q][v] / counts[q][v].max(one) + GOWER_ROUNDER) - GOWER_ROUNDER
                    );
                }
            }
        }
    }
}
