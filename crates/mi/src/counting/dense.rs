//! Count tables with a cell for every combination of levels, filled tile by tile.

use std::ops::{AddAssign, BitOr};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fearless_simd::dispatch;
use rayon::prelude::*;
use tabsight_base::{Monitor, Result, simd};

use super::kernel::{self, ByteRows, LINE_STEP};
use super::panels::{Panel, PanelCodes, Panels, Tile};
use super::{Cell, Reader, TableQuery};
use crate::codes::BYTE_LEVELS;

/// The most combinations of `given` and `against` by which tiles are sorted.
const MAX_GROUPS: usize = 1 << 14;
/// The most cells in a panel's table.
const MAX_CELLS: usize = 1 << 22;
/// With more cells than this for each row, it is faster to list the occupied ones.
const MAX_CELLS_PER_ROW: usize = 8;

/// A number of rows (`u32`) or a sum of whole-number weights (`u64`).
pub(crate) trait Count:
    Copy + Default + Send + AddAssign + BitOr<Output = Self> + Into<u64>
{
}
impl Count for u32 {}
impl Count for u64 {}

/// The counts of a panel's columns, by `given`, `against`, level and lane, in that order.
pub(crate) struct DenseTable<T> {
    pub cells: Vec<T>,
    pub n_against: usize,
    pub n_levels: usize,
    /// The lanes of a line: the columns, then padding.
    pub line_length: usize,
    pub n_columns: usize,
}

/// Each tile's rows, sorted by their group: their combination of `given` and `against`.
pub(super) struct TileOrders<'a> {
    panels: &'a Panels,
    n_against: usize,
    n_groups: usize,
    orders: Vec<TileOrder>,
}

struct TileOrder {
    rows: Vec<u16>,
    /// Where each group's rows end.
    ends: Vec<u16>,
}

impl TileOrder {
    fn new(groups: &[u16], n_groups: usize) -> Self {
        // Each row keeps its rank in its group, so only this pass waits on the counters.
        let (mut places, mut ends) = (vec![0_u16; groups.len()], vec![0_u16; n_groups]);
        for (rank, &group) in places.iter_mut().zip(groups) {
            let size = &mut ends[usize::from(group)];
            *rank = std::mem::replace(size, *size + 1);
        }
        let mut total = 0;
        let end_group = |end: &mut u16| {
            *end += total;
            std::mem::replace(&mut total, *end)
        };
        let starts: Vec<u16> = ends.iter_mut().map(end_group).collect();
        for (place, &group) in places.iter_mut().zip(groups) {
            *place += starts[usize::from(group)];
        }
        let mut rows = vec![0; groups.len()];
        places.iter().zip(0..).for_each(|(&place, row)| rows[usize::from(place)] = row);
        Self { rows, ends }
    }

    fn groups(&self) -> impl Iterator<Item = &[u16]> {
        let starts = std::iter::once(&0).chain(&self.ends);
        starts.zip(&self.ends).map(|(&start, &end)| &self.rows[start.into()..end.into()])
    }
}

impl<'a> TileOrders<'a> {
    /// `None` if there are too many groups.
    pub fn new(panels: &'a Panels, query: &TableQuery, monitor: &Monitor) -> Result<Option<Self>> {
        let layout = &panels.layout;
        let n_against = layout.levels_of(query.against);
        let n_groups = n_against.saturating_mul(query.given.map_or(1, |c| layout.n_levels[c]));
        if n_groups > MAX_GROUPS {
            return Ok(None);
        }
        let sort = |tile: &Tile| {
            let mut groups = vec![0_u16; tile.n_rows()];
            panels.zip_codes(tile, query.against, &mut groups, |group, code| *group = code as u16);
            if query.given.is_some() {
                let add = |group: &mut u16, code: u32| *group += code as u16 * n_against as u16;
                panels.zip_codes(tile, query.given, &mut groups, add);
            }
            monitor.check().map(|()| TileOrder::new(&groups, n_groups))
        };
        let orders = panels.tiles.par_iter().with_max_len(2).map(sort).collect::<Result<_>>()?;
        Ok(Some(Self { panels, n_against, n_groups, orders }))
    }

    /// Whether the table of `panel` is small enough to hold whole.
    pub fn suits(&self, panel: &Panel) -> bool {
        let n_lines = self.n_groups * panel.n_levels;
        n_lines <= MAX_CELLS_PER_ROW * self.panels.n_rows()
            && n_lines * line_length(panel) <= MAX_CELLS
    }

    /// The occupied cells of `given` by `against`.
    pub fn margins(&self) -> Vec<Cell> {
        let mut totals = vec![0; self.n_groups];
        for (tile, order) in self.panels.tiles.iter().zip(&self.orders) {
            for (total, rows) in totals.iter_mut().zip(order.groups()) {
                *total += tile.weights.as_ref().map_or(rows.len() as u64, |weights| {
                    rows.iter().map(|&row| weights[usize::from(row)]).sum()
                });
            }
        }
        let occupied = totals.into_iter().enumerate().filter(|&(_, count)| count > 0);
        occupied.map(|(group, count)| Cell::in_group(group, self.n_against, 0, count)).collect()
    }

    /// Counts the panel at `index`, one of `n_panels` being counted at once.
    pub fn read<R: Reader>(
        &self,
        index: usize,
        n_panels: usize,
        reader: &R,
        monitor: &Monitor,
    ) -> Result<Vec<R::Output>> {
        if self.panels.is_weighted() || self.panels.n_rows() > u32::MAX as usize {
            let weight_of = |tile: &Tile, row: usize| tile.weights.as_ref().map_or(1, |w| w[row]);
            let add = |tile: &Tile, panel: ByteRows<'_>, rows: &[u16], cells: &mut [u64]| {
                panel.scatter(rows, |row| weight_of(tile, row), cells);
            };
            return Ok(reader.dense(&self.count(index, n_panels, weight_of, add, monitor)?));
        }
        Ok(reader.dense(&self.count_rows(index, n_panels, monitor)?))
    }

    /// The same table without weights.
    pub fn count_rows(
        &self,
        index: usize,
        n_panels: usize,
        monitor: &Monitor,
    ) -> Result<DenseTable<u32>> {
        let level = simd::level_for(self.panels.layout.panels[index].columns.len());
        let add = |_: &Tile, panel: ByteRows<'_>, rows: &[u16], cells: &mut [u32]| {
            dispatch!(level, simd => kernel::tally(simd, panel, rows, cells));
        };
        self.count(index, n_panels, |_, _| 1, add, monitor)
    }

    fn count<T: Count>(
        &self,
        index: usize,
        n_panels: usize,
        weight_of: impl Fn(&Tile, usize) -> T + Sync,
        add_bytes: impl Fn(&Tile, ByteRows<'_>, &[u16], &mut [T]) + Sync,
        monitor: &Monitor,
    ) -> Result<DenseTable<T>> {
        let panel = &self.panels.layout.panels[index];
        let (width, n_levels, line_length) =
            (panel.columns.len(), panel.n_levels, line_length(panel));
        let (tiles, n_taken) = (&self.panels.tiles, AtomicUsize::new(0));
        // Each worker takes the next tile as it starts on one, so that all finish together.
        let take = || Some(n_taken.fetch_add(1, Relaxed)).filter(|&at| at < tiles.len());
        let work = |_| {
            let Some(first) = take() else { return Ok(Vec::new()) };
            let mut table = vec![T::default(); self.n_groups * n_levels * line_length];
            let mut next = Some(first);
            while let Some(at) = next {
                monitor.check()?;
                next = take();
                let (tile, order) = (&tiles[at], &self.orders[at]);
                let later =
                    next.map(|at| &tiles[at].panels[index]).or(tiles[0].panels.get(index + 1));
                let mut ahead = later.unwrap_or(&tile.panels[index]).start();
                let groups = order.groups().zip(table.chunks_exact_mut(n_levels * line_length));
                for (rows, cells) in groups.filter(|(rows, _)| !rows.is_empty()) {
                    match &tile.panels[index] {
                        PanelCodes::Bytes { bytes, start } => {
                            let codes = &bytes[*start..];
                            add_bytes(
                                tile,
                                ByteRows { codes, width, n_levels, ahead },
                                rows,
                                cells,
                            );
                            ahead = ahead.wrapping_add(rows.len() * width);
                        }
                        PanelCodes::Words(codes) => {
                            for row in rows.iter().map(|&row| usize::from(row)) {
                                cells[codes[row] as usize] += weight_of(tile, row);
                            }
                        }
                    }
                }
            }
            Ok(table)
        };
        // Where panels are too few to keep every thread busy, threads share the rows of each.
        let threads = rayon::current_num_threads();
        let n_workers =
            if n_panels >= 4 * threads { 1 } else { threads.min(tiles.len() / 2).max(1) };
        let cells = (0..n_workers).into_par_iter().map(work).try_reduce_with(|one, other| {
            let (mut sum, part) = if one.is_empty() { (other, one) } else { (one, other) };
            sum.iter_mut().zip(part).for_each(|(cell, count)| *cell += count);
            Ok(sum)
        });
        let (cells, n_against) = (cells.transpose()?.unwrap_or_default(), self.n_against);
        Ok(DenseTable { cells, n_against, n_levels, line_length, n_columns: width })
    }
}

fn line_length(panel: &Panel) -> usize {
    if panel.n_levels > BYTE_LEVELS { 1 } else { panel.columns.len().next_multiple_of(LINE_STEP) }
}
