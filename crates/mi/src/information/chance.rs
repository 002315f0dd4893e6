//! The chance correction: the mutual information that shuffling a column would leave, on average.
//!
//! With both margins fixed, a cell's count c is hypergeometric with mean μ, and n·I has the mean
//! Σ E[c·ln(c/μ)]. In a well-filled table that is the familiar (r − 1)(c − 1)/2. Unlike that
//! formula, it stays right for rare levels and rare classes, up to an identifier, which it cancels.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use tabsight_base::chance::mean_cell_information;

use super::terms::{ONE_NAT, bits_needed, look_up_lines};
use crate::counting::{Cell, Count};

/// Levels of up to 2 to this power rows are computed exactly; larger ones are interpolated,
const EXACT_BITS: u32 = 6;
/// between 2 to this power sizes in each doubling.
const STEP_BITS: u32 = 5;
/// From this many columns on, it pays to list the shares of small counts.
const MIN_COLUMNS_TO_LIST: usize = 512;
const UNKNOWN: i64 = i64::MIN;

/// The chance level of one query, for each level of its `given` in which `against` varies.
pub(super) struct Chance(Vec<Option<Stratum>>);

pub(super) struct Stratum {
    /// The effective rows in one unit of count, and in the whole table.
    rows_per_count: f64,
    effective_rows: f64,
    size: u64,
    /// The sizes of the levels of `against`, each with the number of levels that have it.
    classes: Vec<(f64, f64)>,
    /// The share of a level at each knot, computed on first use.
    knots: Vec<AtomicI64>,
    /// For wide tables: the share of every count below each power of two, listed on first use.
    tables: Vec<OnceLock<Vec<i64>>>,
}

impl Chance {
    pub fn new(margins: &[Cell], effective_rows: f64, n_columns: usize) -> Self {
        let rows_per_count = effective_rows / margins.iter().map(|c| c.count).sum::<u64>() as f64;
        let n_tables =
            if n_columns < MIN_COLUMNS_TO_LIST { 0 } else { n_columns.ilog2() as usize + 2 };
        let mut strata = Vec::new();
        for cells in margins.chunk_by(|a, b| a.given == b.given).filter(|cells| cells.len() > 1) {
            let rows = |cell: &Cell| ((cell.count as f64 * rows_per_count).round() as u64).max(1);
            let mut sizes: Vec<u64> = cells.iter().map(rows).collect();
            sizes.sort_unstable();
            let classes = sizes.chunk_by(u64::eq).map(|same| (same[0] as f64, same.len() as f64));
            let size = sizes.iter().sum();
            strata.resize_with(cells[0].given as usize, || None);
            strata.push(Some(Stratum {
                rows_per_count,
                effective_rows,
                size,
                classes: classes.collect(),
                knots: (0..knot_below(size) + 2).map(|_| AtomicI64::new(UNKNOWN)).collect(),
                tables: vec![OnceLock::new(); n_tables],
            }));
        }
        Self(strata)
    }

    pub fn stratum(&self, given: u32) -> Option<&Stratum> {
        self.0.get(given as usize)?.as_ref()
    }
}

impl Stratum {
    /// Adds the shares in the first `n_columns` lanes of `cells` to `sums`, as long as a line.
    pub fn add_lines<T: Count>(&self, cells: &[T], n_columns: usize, sums: &mut [i64]) {
        let bits = bits_needed(cells);
        if let Some(table) = self.tables.get(bits as usize).filter(|_| sums.len() > 1) {
            // Listing it twice is quicker than sleeping while another thread does.
            let list = || (0..1 << bits).map(|count| self.share(count)).collect();
            let listed: Vec<i64> = if table.get().is_none() { list() } else { Vec::new() };
            return look_up_lines(cells, table.get_or_init(|| listed), sums);
        }
        for line in cells.chunks_exact(sums.len()) {
            let lanes = sums[..n_columns].iter_mut().zip(line);
            lanes.for_each(|(sum, &count)| *sum += self.share(count.into()));
        }
    }

    /// What a level with this `count` adds to the chance level, in fixed point.
    #[inline]
    pub fn share(&self, count: u64) -> i64 {
        if self.rows_per_count == 1.0 && count <= 1 << EXACT_BITS {
            return self.at_knot(count as usize);
        }
        let rows = count as f64 * self.rows_per_count;
        if rows >= self.size as f64 {
            return 0;
        }
        let knot = knot_below(rows as u64);
        let (from, to) = (knot_size(knot) as f64, knot_size(knot + 1).min(self.size) as f64);
        let (low, high) = (self.at_knot(knot), self.at_knot(knot + 1));
        low + ((high - low) as f64 * (rows - from) / (to - from)) as i64
    }

    #[inline]
    fn at_knot(&self, knot: usize) -> i64 {
        match self.knots.get(knot).map_or(0, |share| share.load(Relaxed)) {
            UNKNOWN => self.compute(knot),
            share => share,
        }
    }

    /// Threads that race here store the same number.
    #[cold]
    fn compute(&self, knot: usize) -> i64 {
        let (size, drawn) = (self.size as f64, knot_size(knot).min(self.size) as f64);
        let cells =
            self.classes.iter().map(|&(class, n)| n * mean_cell_information(size, class, drawn));
        let share = (cells.sum::<f64>() / self.effective_rows * ONE_NAT).round() as i64;
        self.knots[knot].store(share, Relaxed);
        share
    }
}

fn knot_below(rows: u64) -> usize {
    if rows < 1 << EXACT_BITS {
        return rows as usize;
    }
    let octave = rows.ilog2();
    let step = (rows >> (octave - STEP_BITS)) as usize - (1 << STEP_BITS);
    (1 << EXACT_BITS) + (((octave - EXACT_BITS) as usize) << STEP_BITS) + step
}

fn knot_size(knot: usize) -> u64 {
    let Some(beyond) = (knot as u64).checked_sub(1 << EXACT_BITS) else { return knot as u64 };
    let (octaves, step) = (beyond >> STEP_BITS, beyond % (1 << STEP_BITS));
    ((1 << STEP_BITS) + step) << (octaves + u64::from(EXACT_BITS - STEP_BITS))
}
