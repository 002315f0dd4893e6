//! The terms −p·log₂ p of an entropy, in fixed point.
//!
//! Whole numbers add up alike in any order, so an entropy depends on neither the order of levels nor
//! the way its table was counted, and equal columns tie exactly.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use tabsight_base::simd::level;
use tabsight_base::{Error, Result};

use crate::counting::{Count, LINE_STEP};

/// The unit is the last place of a float between 1 and 2. In bits, a fair coin comes out exact.
const ONE_BIT: f64 = (1_u64 << 52) as f64;
pub(super) const ONE_NAT: f64 = ONE_BIT * LOG2_E;
/// Counts below this power of two have their term looked up.
const TABULATED: usize = 4096;
/// Differences of entropies below this many nats are rounding error.
const RESOLUTION: f64 = 1e-13;
/// Lanes whose sums stay in registers together.
const STEP: usize = 8;

pub(crate) struct Terms {
    total: f64,
    table: Box<[i64; TABULATED]>,
}

impl Terms {
    /// For cells whose counts sum to `total`.
    pub fn new(total: u64) -> Self {
        let (total, mut table) = (total as f64, Box::new([0; TABULATED]));
        let entries = table.iter_mut().take(total as usize).zip(0_u32..);
        entries.for_each(|(slot, count)| *slot = term(f64::from(count) / total));
        Self { total, table }
    }

    #[inline]
    pub fn of(&self, count: u64) -> i64 {
        match self.table.get(count as usize) {
            Some(&term) => term,
            None => term(count as f64 / self.total),
        }
    }

    /// Adds the terms of each lane of `cells` to that lane's sum; `sums` is as long as a line.
    pub(super) fn add_lines<T: Count>(&self, cells: &[T], sums: &mut [i64]) {
        if let [sum] = sums {
            *sum += cells.iter().map(|&count| self.of(count.into())).sum::<i64>();
        } else if bits_needed(cells) <= TABULATED.ilog2() {
            look_up_lines(cells, &self.table[..], sums);
        } else {
            dispatch!(level(), simd => compute_lines(simd, cells, self.total, sums));
        }
    }

    pub fn to_nats(fixed: i64) -> f64 {
        let nats = fixed as f64 / ONE_BIT * LN_2;
        if nats < RESOLUTION { 0.0 } else { nats }
    }
}

/// The bits of the largest count.
pub(super) fn bits_needed<T: Count>(cells: &[T]) -> u32 {
    u64::BITS - dispatch!(level(), simd => any_bits(simd, cells)).leading_zeros()
}

/// Adds to each lane's sum its counts' entries in `table`, whose length is a power of two above
/// them all. `sums` is as long as a line, a multiple of [`STEP`].
pub(super) fn look_up_lines<T: Count>(cells: &[T], table: &[i64], sums: &mut [i64]) {
    let Some(mask) = table.len().checked_sub(1) else { return };
    let (steps, sums) = (cells.as_chunks::<STEP>().0, sums.as_chunks_mut::<STEP>().0);
    let steps_per_line = sums.len();
    for (mut at, sums) in sums.iter_mut().enumerate() {
        let mut held = *sums;
        while let Some(counts) = steps.get(at) {
            for (sum, &count) in held.iter_mut().zip(counts) {
                *sum += table[count.into() as usize & mask];
            }
            at += steps_per_line;
        }
        *sums = held;
    }
}

#[simd]
fn any_bits<S: Simd, T: Count>(_: S, cells: &[T]) -> u64 {
    cells.iter().fold(T::default(), |bits, &count| bits | count).into()
}

#[simd]
fn compute_lines<S: Simd, T: Count>(_: S, cells: &[T], total: f64, sums: &mut [i64]) {
    for line in cells.chunks_exact(sums.len()) {
        let steps = sums.as_chunks_mut::<LINE_STEP>().0.iter_mut();
        for (sums, counts) in steps.zip(line.as_chunks::<LINE_STEP>().0) {
            for (sum, &count) in sums.iter_mut().zip(counts) {
                *sum += term(count.into() as f64 / total);
            }
        }
    }
}

/// −p·log₂ p, without calls or branches, so that it vectorises and is the same on every machine.
#[inline(always)]
fn term(share: f64) -> i64 {
    // share = m·2ᵉ with m within √2 of 1, and ln m = 2·atanh(s), whose series then converges fast.
    let exponent = share.to_bits().wrapping_sub(FRAC_1_SQRT_2.to_bits()).cast_signed() >> 52;
    let m = f64::from_bits(share.to_bits().wrapping_sub(exponent.cast_unsigned() << 52));
    let s = (m - 1.0) / (m + 1.0);
    let series = [19.0, 17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0];
    let mut sum = 0.0;
    for odd in series {
        sum = sum * (s * s) + 2.0 * LOG2_E / odd;
    }
    let log = f64::from(exponent as i32) + s * sum;
    (1.0 - share * log).to_bits().wrapping_sub(1.0_f64.to_bits()).cast_signed()
}

/// The nats in one unit of information to `base`.
pub(crate) fn nats_per_unit(base: f64) -> Result<f64> {
    if base > 1.0 && base.is_finite() {
        return Ok(base.ln());
    }
    Err(Error::option("base", base, "a number above 1, such as 2 for bits"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn terms_match_the_standard_logarithm_on_every_instruction_set() {
        let total = 1 << 40;
        let counts: Vec<u64> = (0..=4000).map(|at| (f64::from(at) / 100.0).exp2() as u64).collect();
        let terms = Terms::new(total);
        assert_eq!((terms.of(0), terms.of(total)), (0, 0));
        for &count in &counts {
            let share = count as f64 / total as f64;
            assert!(
                (terms.of(count) as f64 / ONE_BIT + share * share.log2()).abs()
                    <= 2.0 * f64::EPSILON
            );
        }
        let expected: Vec<i64> = counts[1..].iter().map(|&count| terms.of(count)).collect();
        for (_, level) in tabsight_base::simd::levels() {
            let mut sums = vec![0; expected.len()];
            dispatch!(level, simd => compute_lines(simd, &counts[1..], total as f64, &mut sums));
            assert_eq!(sums, expected);
        }
    }
}
