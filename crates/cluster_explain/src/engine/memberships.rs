//! From squared distances to labels and memberships.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::{f64x8, prelude::*, u64x8};
use ndarray::{ArrayView2, ShapeBuilder};
use tabsight_base::{Error, Result};

use super::TILE_ROWS;
use super::tile::{Tile, each, splat};
use crate::Assigned;
use crate::quadratic::Softness;

/// Adding this rounds a float to a whole number, which then stands in its lowest bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
/// Powers of two below this count as 0, well before slow subnormal numbers begin.
const LEAST_POWER: f64 = -900.0;

/// Each row's least cost, and the first cluster that has it. `cost_of(cluster, i)` gives vector `i`
/// of a cluster's tile.
#[inline(always)]
pub(crate) fn nearest<S: Simd>(
    simd: S,
    n_clusters: usize,
    cost_of: impl Fn(usize, usize) -> f64x8<S>,
) -> (Tile<S>, [u32; TILE_ROWS]) {
    let (mut least, mut best) = (splat(simd, f64::INFINITY), [u64x8::splat(simd, 0); 4]);
    // As many of the four vectors go through the clusters together as the registers hold.
    let together = S::f64s::LEN / 2;
    for first in (0..4).step_by(together) {
        for cluster in 0..n_clusters {
            for i in first..first + together {
                let cost = cost_of(cluster, i);
                let is_nearer = cost.simd_lt(least[i]);
                best[i] = is_nearer.select(u64x8::splat(simd, cluster as u64), best[i]);
                least[i] = is_nearer.select(cost, least[i]);
            }
        }
    }
    let mut labels = [0; TILE_ROWS];
    for (labels, best) in labels.chunks_exact_mut(8).zip(best) {
        for (label, best) in labels.iter_mut().zip(best.to_array()) {
            *label = best as u32;
        }
    }
    (least, labels)
}

/// Room for the answers of one tile: labels, or memberships if they are wanted and exist.
pub(crate) struct Answers<'m> {
    offsets: &'m [f64],
    softness: Softness,
    labels: [u32; TILE_ROWS],
    memberships: Vec<f64>,
}

impl<'m> Answers<'m> {
    pub fn new(offsets: &'m [f64], softness: Softness, soft: bool) -> Self {
        let softness = if soft { softness } else { Softness::Hard };
        let memberships = vec![0.0; offsets.len() * TILE_ROWS];
        Self { offsets, softness, labels: [0; TILE_ROWS], memberships }
    }

    /// Those of the first `n_rows`, from what [`nearest`] found. Only memberships use `distances`.
    #[inline(always)]
    pub fn of<S: Simd>(
        &mut self,
        simd: S,
        (least, labels): (Tile<S>, [u32; TILE_ROWS]),
        distances: &mut [Tile<S>],
        n_rows: usize,
    ) -> Result<Assigned<'_>> {
        if !least[0].max(least[1]).max(least[2].max(least[3])).is_finite().all_true() {
            return Err(Error::data("the squared distances overflow; rescale the columns"));
        }
        if self.softness == Softness::Hard {
            self.labels = labels;
            return Ok(Assigned::Labels(&self.labels[..n_rows]));
        }
        soften(simd, distances, self.offsets, least, self.softness);
        for (vector, out) in
            distances.as_flattened().iter().zip(self.memberships.chunks_exact_mut(8))
        {
            f64x8::store_slice(vector, out);
        }
        let shape = (n_rows, distances.len()).strides((1, TILE_ROWS));
        let view = ArrayView2::from_shape(shape, &self.memberships).expect("a tile per cluster");
        Ok(Assigned::Memberships(view))
    }
}

/// Turns `distances` into memberships in place, given the `least` of each row.
#[inline(always)]
fn soften<S: Simd>(
    simd: S,
    distances: &mut [Tile<S>],
    offsets: &[f64],
    least: Tile<S>,
    softness: Softness,
) {
    let (one, mut total) = (f64x8::splat(simd, 1.0), splat(simd, 0.0));
    for (tile, &offset) in distances.iter_mut().zip(offsets) {
        *tile = if let Softness::Fuzzy { exponent } = softness {
            // A row on a centre belongs to it alone.
            let ratio = each!(i => tile[i].simd_le(least[i]).select(one, least[i] / tile[i]));
            if exponent == 1.0 { ratio } else { each!(i => power(simd, ratio[i], exponent)) }
        } else {
            each!(i => exp2(simd, (least[i] - (tile[i] + offset)) * (0.5 * LOG2_E)))
        };
        total = each!(i => total[i] + tile[i]);
    }
    let share = each!(i => one / total[i]);
    for tile in distances {
        *tile = each!(i => tile[i] * share[i]);
    }
}

/// 2ˣ for x ≤ 0, within a few units in the last place.
#[inline(always)]
fn exp2<S: Simd>(simd: S, x: f64x8<S>) -> f64x8<S> {
    /// The series of 2ʳ: (ln 2)ⁿ / n!.
    const SERIES: [f64; 13] = {
        let (mut terms, mut n) = ([1.0; 13], 1);
        while n < terms.len() {
            terms[n] = terms[n - 1] * LN_2 / n as f64;
            n += 1;
        }
        terms
    };
    let bounded = x.max(LEAST_POWER);
    let rounded = bounded + ROUNDER;
    let fraction = polynomial(simd, &SERIES, bounded - (rounded - ROUNDER));
    let scaled = f64x8::from_bits(fraction.to_bits() + (rounded.to_bits() << 52));
    x.simd_gt(LEAST_POWER).select(scaled, f64x8::splat(simd, 0.0))
}

/// x to a positive power, for x from 0 to 1.
#[inline(always)]
fn power<S: Simd>(simd: S, x: f64x8<S>, exponent: f64) -> f64x8<S> {
    /// The series of log₂((1 + s)/(1 − s)) / s in s².
    const SERIES: [f64; 10] = {
        let (mut terms, mut n) = ([0.0; 10], 0);
        while n < terms.len() {
            terms[n] = 2.0 * LOG2_E / (2 * n + 1) as f64;
            n += 1;
        }
        terms
    };
    // x = mantissa·2^−halvings, with the mantissa between √½ and √2.
    let halvings =
        (u64x8::splat(simd, FRAC_1_SQRT_2.to_bits() + (1 << 52) - 1) - x.to_bits()) >> 52;
    let mantissa = f64x8::from_bits(x.to_bits() + (halvings << 52));
    let whole = f64x8::from_bits(halvings + ROUNDER.to_bits()) - ROUNDER;
    let s = (mantissa - 1.0) / (mantissa + 1.0);
    let log = polynomial(simd, &SERIES, s * s).mul_sub(s, whole);
    x.simd_gt(0.0).select(exp2(simd, log * exponent), x)
}

#[inline(always)]
fn polynomial<S: Simd, const N: usize>(simd: S, terms: &[f64; N], x: f64x8<S>) -> f64x8<S> {
    let mut sum = f64x8::splat(simd, terms[N - 1]);
    for n in (0..N - 1).rev() {
        sum = sum.mul_add(x, terms[n]);
    }
    sum
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;

    #[test]
    fn powers_match_the_standard_library_at_every_level() {
        for (name, level) in tabsight_base::simd::levels() {
            for step in 0..=2000 {
                let x = if step == 2000 { 0.0 } else { 0.93f64.powi(step) };
                for exponent in [0.01, 0.5, 3.0] {
                    let found =
                        dispatch!(level, s => power(s, f64x8::splat(s, x), exponent).to_array()[0]);
                    let expected = x.powf(exponent);
                    assert!((found - expected).abs() <= 1e-12 * expected, "{name}: {x}^{exponent}");
                }
            }
        }
    }
}
