//! The search's one pass over the table: sums of g and h per bin, within 16 sets of rows at once.
//!
//! The sums are of whole numbers, so they ignore the order of the rows and the number of threads.

use fearless_simd::{dispatch, i32x16, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;
use tabsight_base::{Monitor, Result};

use super::binned::Binned;
use crate::rows::RowSet;

/// Sets of rows that one pass serves.
pub(super) const LANES: usize = 16;
/// A row's g and h are rounded to this many bits,
const BITS: u32 = 17;
/// so that 32 bits hold the sums of this many rows.
const BLOCK_ROWS: usize = 1 << (30 - BITS);
/// Columns whose sums stay in the first cache together.
const BATCH_COLUMNS: usize = 8;
const TASK_BLOCKS: usize = 8;

/// Each row's g and h in whole units.
pub(super) struct Rounded {
    rows: Vec<[i32; 2]>,
    units: [f64; 2],
}

impl Rounded {
    pub fn new(rows: &[[f64; 2]]) -> Self {
        let larger = |most: [f64; 2], row: &[f64; 2]| {
            [0, 1].map(|at| if row[at].abs() > most[at] { row[at].abs() } else { most[at] })
        };
        let largest = rows.par_chunks(BLOCK_ROWS).map(|block| block.iter().fold([0.0; 2], larger));
        let largest = largest.reduce(|| [1e-200; 2], |a, b| larger(a, &b));
        let scales = largest.map(|largest| f64::from(1 << BITS) / largest);
        // Adding this leaves the nearest whole number in a float's low bits.
        const SHIFT: f64 = (3u64 << 51) as f64;
        let round =
            |row: &[f64; 2]| [0, 1].map(|at| (row[at] * scales[at] + SHIFT).to_bits() as i32);
        Self {
            rows: rows.par_iter().with_min_len(BLOCK_ROWS).map(round).collect(),
            units: scales.map(f64::recip),
        }
    }
}

/// The sums of g and of h within each set.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sums {
    pub g: [f64; LANES],
    pub h: [f64; LANES],
}

impl Sums {
    #[inline(always)]
    pub fn add(&mut self, other: &Self) {
        for lane in 0..LANES {
            self.g[lane] += other.g[lane];
            self.h[lane] += other.h[lane];
        }
    }
}

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Cell([[i32; LANES]; 2]);

/// For each of the `columns`, the sums in each bin within each of up to 16 `sets`.
pub(super) fn histograms(
    columns: &[&Binned],
    sets: &[&RowSet],
    rounded: &Rounded,
    monitor: &Monitor,
) -> Result<Vec<Vec<Sums>>> {
    let n_rows = rounded.rows.len();
    // An even number of batches keeps two threads equally busy.
    let n_batches = columns.len().div_ceil(BATCH_COLUMNS).next_multiple_of(2);
    let batch = |columns: &[&Binned]| -> Result<Vec<Vec<Sums>>> {
        let n_bins: usize = columns.iter().map(|column| column.n_bins()).sum();
        let task = |task: usize| {
            let (mut sums, mut cells) =
                (vec![Sums::default(); n_bins], vec![Cell::default(); n_bins]);
            for start in
                (task * TASK_BLOCKS * BLOCK_ROWS..n_rows).step_by(BLOCK_ROWS).take(TASK_BLOCKS)
            {
                let rows = &rounded.rows[start..n_rows.min(start + BLOCK_ROWS)];
                dispatch!(tabsight_base::simd::level(), simd => add_block(simd, columns, sets, start, rows, &mut cells, &mut sums));
            }
            monitor.check().map(|()| sums)
        };
        let merge = |mut sums: Vec<Sums>, more: Vec<Sums>| {
            sums.iter_mut().zip(&more).for_each(|(sums, more)| sums.add(more));
            Ok(sums)
        };
        let tasks = (0..n_rows.div_ceil(TASK_BLOCKS * BLOCK_ROWS)).into_par_iter().map(task);
        let mut sums = tasks.try_reduce_with(merge).transpose()?.unwrap_or_default().into_iter();
        let [g_unit, h_unit] = rounded.units;
        let in_units =
            |sums: Sums| Sums { g: sums.g.map(|it| it * g_unit), h: sums.h.map(|it| it * h_unit) };
        Ok(columns
            .iter()
            .map(|column| sums.by_ref().take(column.n_bins()).map(in_units).collect())
            .collect())
    };
    let batches = columns.par_chunks(columns.len().div_ceil(n_batches.max(1)).max(1)).map(batch);
    Ok(batches.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

/// Adds the `rows` from `start` on to `sums`, by way of `cells`, which it leaves at zero.
#[simd]
fn add_block<S: Simd>(
    simd: S,
    columns: &[&Binned],
    sets: &[&RowSet],
    start: usize,
    rows: &[[i32; 2]],
    cells: &mut [Cell],
    sums: &mut [Sums],
) {
    let mut places = [[0u16; 32]; BATCH_COLUMNS];
    for (part, rows) in rows.chunks(32).enumerate() {
        let first = start + 32 * part;
        let mut words = [0; LANES];
        for (word, set) in words.iter_mut().zip(sets) {
            *word = ((set.words()[first / 64] >> (first % 64)) as u32 as i32) << (32 - rows.len());
        }
        let mut offset = 0;
        for (places, column) in places.iter_mut().zip(columns) {
            for (place, &code) in places.iter_mut().zip(&column.codes[first..]) {
                *place = offset + u16::from(code);
            }
            offset += column.n_bins() as u16;
        }
        // The sign bit of each lane says whether its set has the row.
        let mut words = i32x16::from_slice(simd, &words);
        for (row, &[g, h]) in rows.iter().enumerate().rev() {
            let mask = words >> 31;
            words = words + words;
            let (g, h) = (mask & g, mask & h);
            for places in &places[..columns.len()] {
                let Cell([g_sums, h_sums]) = &mut cells[usize::from(places[row % 32])];
                (i32x16::from_slice(simd, g_sums) + g).store_slice(g_sums);
                (i32x16::from_slice(simd, h_sums) + h).store_slice(h_sums);
            }
        }
    }
    for (sums, cell) in sums.iter_mut().zip(cells) {
        let Cell([g, h]) = std::mem::take(cell);
        for lane in 0..LANES {
            sums.g[lane] += f64::from(g[lane]);
            sums.h[lane] += f64::from(h[lane]);
        }
    }
}
