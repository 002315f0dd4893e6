//! One number for each of 32 rows, held as four vectors so that their operations overlap.

use fearless_simd::{f64x8, prelude::*};

use crate::engine::TILE_ROWS;

pub(super) type Tile<S> = [f64x8<S>; 4];

/// The tile whose vector number `$i` is `$vector`. A macro, because a closure might not be inlined
/// and would then lose the vector instructions.
macro_rules! each {
    ($i:ident => $vector:expr) => {
        each!(@ $i, $vector, 0 1 2 3)
    };
    (@ $i:ident, $vector:expr, $($index:literal)*) => {
        [$({ let $i: usize = $index; $vector }),*]
    };
}
pub(super) use each;

#[inline(always)]
pub(super) fn splat<S: Simd>(simd: S, value: f64) -> Tile<S> {
    [f64x8::splat(simd, value); 4]
}

/// The values at `offset` past each of `starts`.
#[inline(always)]
pub(super) fn gather<S: Simd>(
    simd: S,
    values: &[f64],
    starts: &[usize; TILE_ROWS],
    offset: usize,
) -> Tile<S> {
    let values = &values[offset..];
    each!(i => f64x8::from_fn(simd, #[inline(always)] |lane| values[starts[8 * i + lane]]))
}

/// Σ weight·tile.
#[inline(always)]
pub(super) fn combine<S: Simd>(simd: S, weights: &[f64], tiles: &[Tile<S>]) -> Tile<S> {
    let mut sum = splat(simd, 0.0);
    for (&weight, tile) in weights.iter().zip(tiles) {
        sum = each!(i => tile[i].mul_add(weight, sum[i]));
    }
    sum
}
