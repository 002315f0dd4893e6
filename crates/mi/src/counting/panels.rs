//! The codes of a table, laid out for counting.

use std::borrow::Cow;
use std::ops::Range;

use fearless_simd::{dispatch, prelude::*, u8x16};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tabsight_base::simd::prefetch;
use tabsight_base::{Error, Monitor, Result};

use crate::codes::{BYTE_LEVELS, CodeValues, Codes};

/// Columns side by side in a panel: a cache line of each row.
pub(super) const LANES: usize = 64;
/// Rows sorted and counted together. Two panels of them fit the second-level cache.
const TILE_ROWS: usize = 4096;
/// A panel costs as much as its column with the most levels, so these sizes are kept apart.
const LEVEL_CLASSES: [usize; 3] = [17, 64, BYTE_LEVELS];

/// A binned table, or a piece of one, in about a byte per cell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Panels {
    pub(super) layout: Layout,
    pub(super) tiles: Vec<Tile>,
    /// The columns that it was packed from, or none.
    #[serde(skip)]
    by_column: Vec<Option<Codes>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Layout {
    /// Of each column; those with under 2 are not held.
    pub n_levels: Vec<usize>,
    pub n_target_levels: usize,
    pub panels: Vec<Panel>,
    /// Each column's panel and lane.
    pub places: Vec<Option<(usize, usize)>>,
}

/// Columns that are counted together: up to [`LANES`] of bytes, or a single one of words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Panel {
    pub columns: Vec<usize>,
    pub n_levels: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Tile {
    pub panels: Vec<PanelCodes>,
    /// In the piece that it was packed from.
    first_row: usize,
    target: Codes,
    pub weights: Option<Vec<u64>>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) enum PanelCodes {
    /// Row after row from `start`, the first cache-line boundary, then [`LANES`] spare bytes.
    Bytes {
        bytes: Vec<u8>,
        start: usize,
    },
    Words(Vec<u32>),
}

impl Layout {
    fn new(n_levels: Vec<usize>, n_target_levels: usize) -> Self {
        let mut order: Vec<usize> = (0..n_levels.len()).filter(|&c| n_levels[c] > 1).collect();
        order.sort_by_key(|&column| n_levels[column]);
        let class = |column: usize| LEVEL_CLASSES.iter().position(|&top| n_levels[column] <= top);
        let classes = order.chunk_by(|&a, &b| class(a).is_some() && class(a) == class(b));
        let (mut panels, mut places) = (Vec::new(), vec![None; n_levels.len()]);
        for columns in classes.flat_map(|columns| columns.chunks(LANES)) {
            for (lane, &column) in columns.iter().enumerate() {
                places[column] = Some((panels.len(), lane));
            }
            let most = n_levels[columns[columns.len() - 1]];
            panels.push(Panel { columns: columns.to_vec(), n_levels: most });
        }
        Self { n_levels, n_target_levels, panels, places }
    }

    /// The levels of a column, or else of the target.
    pub fn levels_of(&self, column: Option<usize>) -> usize {
        column.map_or(self.n_target_levels, |column| self.n_levels[column])
    }
}

impl Panels {
    /// Packs `columns`; `None` stands for one that is never counted.
    pub(crate) fn new(
        columns: &[Option<Codes>],
        target: &Codes,
        weights: Option<&[u64]>,
        monitor: &Monitor,
    ) -> Result<Self> {
        let n_levels = columns.iter().map(|codes| codes.as_ref().map_or(0, Codes::n_levels));
        let layout = Layout::new(n_levels.collect(), target.n_levels);
        let n_rows = target.n_rows();
        let n_tiles = n_rows.div_ceil(TILE_ROWS);
        let tile = |index: usize| {
            let rows = index * n_rows / n_tiles..(index + 1) * n_rows / n_tiles;
            let panels = layout.panels.par_iter().map(|panel| {
                let members = panel.columns.iter().filter_map(|&column| columns[column].as_ref());
                monitor.check().map(|()| PanelCodes::new(members, rows.clone()))
            });
            Ok(Tile {
                panels: panels.collect::<Result<_>>()?,
                first_row: rows.start,
                target: Codes::new(target.n_levels, rows.clone().map(|row| target.get(row))),
                weights: weights.map(|weights| weights[rows].to_vec()),
            })
        };
        let tiles = (0..n_tiles).into_par_iter().map(tile).collect::<Result<_>>()?;
        Ok(Self { layout, tiles, by_column: Vec::new() })
    }

    /// Holds on to the `columns` that this was packed from. That doubles its size, but one column of
    /// a panel can only be read by fetching them all.
    pub(crate) fn keeping(self, columns: Vec<Option<Codes>>) -> Self {
        Self { by_column: columns, ..self }
    }

    /// The number of rows.
    pub fn n_rows(&self) -> usize {
        self.tiles.iter().map(Tile::n_rows).sum()
    }

    /// Roughly the memory that the codes take.
    pub fn n_bytes(&self) -> usize {
        let width =
            |panel: &Panel| if panel.n_levels > BYTE_LEVELS { 4 } else { panel.columns.len() };
        let codes: usize = self.layout.panels.iter().map(width).sum();
        self.n_rows() * (codes + 1 + 8 * usize::from(self.is_weighted()))
    }

    /// All the codes of a column, or else of the target.
    pub fn codes(&self, column: Option<usize>) -> Cow<'_, Codes> {
        match column.and_then(|column| self.by_column.get(column)?.as_ref()) {
            Some(codes) => Cow::Borrowed(codes),
            None => {
                let n_levels = self.layout.levels_of(column).max(1);
                Cow::Owned(Codes::new(n_levels, self.words(column).into_iter()))
            }
        }
    }

    /// The same, as plain numbers.
    pub(super) fn words(&self, column: Option<usize>) -> Vec<u32> {
        let (mut codes, mut start) = (vec![0; self.n_rows()], 0);
        for tile in &self.tiles {
            let slots = &mut codes[start..start + tile.n_rows()];
            self.zip_codes(tile, column, slots, |slot, code| *slot = code);
            start += tile.n_rows();
        }
        codes
    }

    /// Adds the rows of another piece that was binned by the same plan.
    pub fn append(&mut self, other: Self) -> Result<()> {
        if self.layout != other.layout {
            return Err(Error::data("the pieces were not binned by the same plan"));
        }
        self.tiles.extend(other.tiles);
        Ok(())
    }

    pub(super) fn is_weighted(&self) -> bool {
        self.tiles.iter().any(|tile| tile.weights.is_some())
    }

    /// Calls `visit` with each of `slots` and its row's code in a column, or else in the target.
    #[inline]
    pub(super) fn zip_codes<T>(
        &self,
        tile: &Tile,
        column: Option<usize>,
        slots: &mut [T],
        visit: impl Fn(&mut T, u32),
    ) {
        let (codes, first) = match column.map(|c| (self.by_column.get(c), self.layout.places[c])) {
            None => (&tile.target, 0),
            Some((Some(Some(codes)), _)) => (codes, tile.first_row),
            Some((_, None)) => return slots.iter_mut().for_each(|slot| visit(slot, 0)),
            Some((_, Some((panel, lane)))) => match &tile.panels[panel] {
                PanelCodes::Words(words) => {
                    return slots.iter_mut().zip(words).for_each(|(slot, &code)| visit(slot, code));
                }
                PanelCodes::Bytes { bytes, start } => {
                    let (bytes, width) =
                        (&bytes[start + lane..], self.layout.panels[panel].columns.len());
                    let slots = slots.iter_mut().enumerate();
                    return slots.for_each(|(row, slot)| visit(slot, bytes[row * width].into()));
                }
            },
        };
        codes.zip(first, slots.iter_mut(), |slot, code| visit(slot, code as u32));
    }
}

impl Tile {
    pub fn n_rows(&self) -> usize {
        self.target.n_rows()
    }
}

impl PanelCodes {
    pub fn start(&self) -> *const u8 {
        match self {
            Self::Bytes { bytes, start } => bytes.as_ptr().wrapping_add(*start),
            Self::Words(words) => words.as_ptr().cast(),
        }
    }

    fn new<'a>(members: impl Iterator<Item = &'a Codes>, rows: Range<usize>) -> Self {
        let mut columns = Vec::with_capacity(LANES);
        for member in members {
            match &member.values {
                CodeValues::Bytes(bytes) => columns.push(&bytes[rows.clone()]),
                CodeValues::Words(words) => return Self::Words(words[rows].to_vec()),
            }
        }
        let mut bytes = vec![0; rows.len() * columns.len() + 2 * LANES];
        let start = bytes.as_ptr().addr().wrapping_neg() % LANES;
        let level = tabsight_base::simd::level();
        dispatch!(level, simd => transpose(simd, &columns, &mut bytes[start..]));
        Self::Bytes { bytes, start }
    }
}

/// Writes `columns` to `out` row by row, in squares of 16.
#[simd]
fn transpose<S: Simd>(simd: S, columns: &[&[u8]], out: &mut [u8]) {
    let (width, n_rows) = (columns.len(), columns[0].len());
    let whole = n_rows - n_rows % 16;
    for top in (0..whole).step_by(16) {
        // A last square with under 16 columns spills into the next row, so it is written first.
        for (square, group) in columns.chunks(16).enumerate().rev() {
            let mut lines = [u8x16::splat(simd, 0); 16];
            for (line, column) in lines.iter_mut().zip(group) {
                prefetch(column.as_ptr().wrapping_add(top + 4 * LANES));
                *line = u8x16::from_slice(simd, &column[top..top + 16]);
            }
            for _ in 0..4 {
                let before = lines;
                for pair in 0..8 {
                    (lines[2 * pair], lines[2 * pair + 1]) =
                        before[pair].interleave(before[pair + 8]);
                }
            }
            for (row, line) in lines.iter().enumerate() {
                line.store_slice(&mut out[(top + row) * width + 16 * square..][..16]);
            }
        }
    }
    for (lane, column) in columns.iter().enumerate() {
        (whole..n_rows).for_each(|row| out[row * width + lane] = column[row]);
    }
}
