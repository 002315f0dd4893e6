//! The terms −p·ln p of an entropy, in fixed point.
//!
//! Whole numbers add up alike in any order, so an entropy depends on neither the order of levels nor
//! the way its table was counted, and equal columns tie exactly.

use tabsight_base::{Error, Result};

use crate::counting::Count;

/// One nat. Entropies stay below 2⁵ nats.
pub(super) const ONE: f64 = (1_u64 << 56) as f64;
/// Counts below this have their term looked up.
const TABULATED: u64 = 4096;
/// Differences of entropies below this many nats are rounding error.
const RESOLUTION: f64 = 1e-14;

pub(crate) struct Terms {
    total: f64,
    table: Vec<i64>,
}

impl Terms {
    /// For cells whose counts sum to `total`. A table pays only if they count rows, not weights.
    pub fn new(total: u64, counts_rows: bool) -> Self {
        let mut terms = Self { total: total as f64, table: vec![0] };
        let size = if counts_rows { TABULATED.min(total + 1) } else { 1 };
        terms.table = (0..size).map(|count| terms.of(count)).collect();
        terms
    }

    #[inline]
    pub fn of(&self, count: u64) -> i64 {
        match self.table.get(count as usize) {
            Some(&term) => term,
            None => self.compute(count),
        }
    }

    #[inline(never)]
    fn compute(&self, count: u64) -> i64 {
        let share = count as f64 / self.total;
        (-share * share.ln() * ONE + 0.5) as i64
    }

    /// Adds the terms of each lane of `cells` to that lane's sum.
    pub(super) fn add_lines<T: Count>(&self, cells: &[T], line_length: usize, sums: &mut [i64]) {
        for line in cells.chunks_exact(line_length) {
            sums.iter_mut().zip(line).for_each(|(sum, &count)| *sum += self.of(count.into()));
        }
    }

    pub fn to_nats(fixed: i64) -> f64 {
        let nats = fixed as f64 / ONE;
        if nats < RESOLUTION { 0.0 } else { nats }
    }
}

/// The nats in one unit of information to `base`.
pub(crate) fn nats_per_unit(base: f64) -> Result<f64> {
    if base > 1.0 && base.is_finite() {
        return Ok(base.ln());
    }
    Err(Error::option("base", base, "a number above 1, such as 2 for bits"))
}
