//! C3: how many rows must go before a column's ranks agree with the target's.
//!
//! Ranks are halves of whole numbers, which single precision holds exactly at every allowed size.

use fearless_simd::{dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use tabsight_base::simd::level;
use tabsight_base::{Monitor, Result};

pub(super) const AGREEMENT: f64 = 0.9;
const LANES: usize = 16;
/// The rank of a dropped row: above no other, so its gap of 0 never changes.
const DROPPED: f32 = f32::MIN;

/// The ranks of some rows, and the gap between them as it has been updated.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Block {
    x: [f32; LANES],
    y: [f32; LANES],
    gap: [f32; LANES],
}

/// Spearman's ρ of `m` rows, from the sum of the `squares` of the gaps between their ranks.
pub(super) fn correlation(squares: f64, m: usize) -> f64 {
    1.0 - 6.0 * squares / ((m as f64).powi(3) - m as f64)
}

/// −1 if the centred ranks `y` must be reversed to agree with `x`, and otherwise 1.
pub(super) fn direction(x: &[f64], y: &[f64]) -> f64 {
    let squares = x.iter().zip(y).map(|(x, y)| (x - y).powi(2)).sum();
    if correlation(squares, x.len()) < 0.0 { -1.0 } else { 1.0 }
}

/// The share of rows dropped, given the centred ranks of a column and of the target.
pub(super) fn share_dropped(x: &[f64], y: &[f64], monitor: &Monitor) -> Result<f64> {
    let sign = direction(x, y);
    let rows =
        x.iter().zip(y).map(|(&x, &y)| [x, sign * y, x - sign * y].map(|value| value as f32));
    let (mut blocks, mut n_left) = (pack(rows), x.len());
    let mut dropped = (f32::MAX, f32::MAX);
    while n_left > 1 {
        monitor.check()?;
        let (worst, rough) = dispatch!(level(), simd => update(simd, &mut blocks, dropped));
        let exact =
            || blocks.iter().flat_map(|block| block.gap).map(|gap| f64::from(gap).powi(2)).sum();
        // Each addition may put the rough sum out by a rounding, so a close call is summed again.
        let slack = 2.0 * (blocks.len() + LANES) as f64 * f64::from(f32::EPSILON);
        if correlation(rough.into(), n_left).abs() >= AGREEMENT - slack
            && correlation(exact(), n_left).abs() >= AGREEMENT
        {
            break;
        }
        let (block, lane) = (&mut blocks[worst / LANES], worst % LANES);
        dropped = (block.x[lane], block.y[lane]);
        (block.x[lane], block.y[lane], block.gap[lane]) = (DROPPED, DROPPED, 0.0);
        n_left -= 1;
        if n_left + LANES < blocks.len() * LANES * 7 / 8 {
            let rows =
                blocks.iter().flat_map(|b| (0..LANES).map(|at| [b.x[at], b.y[at], b.gap[at]]));
            blocks = pack(rows.filter(|row| row[0] != DROPPED));
        }
    }
    Ok((x.len() - n_left) as f64 / x.len() as f64)
}

fn pack(rows: impl Iterator<Item = [f32; 3]>) -> Vec<Block> {
    let mut blocks = Vec::new();
    for (at, [x, y, gap]) in rows.enumerate() {
        if at % LANES == 0 {
            blocks.push(Block { x: [DROPPED; LANES], y: [DROPPED; LANES], gap: [0.0; LANES] });
        }
        let (block, lane) = (&mut blocks[at / LANES], at % LANES);
        (block.x[lane], block.y[lane], block.gap[lane]) = (x, y, gap);
    }
    blocks
}

/// Closes the ranks over the row just `dropped`. Returns the first row with the largest gap, and
/// roughly the sum of the squared gaps.
#[simd]
fn update<S: Simd>(simd: S, blocks: &mut [Block], dropped: (f32, f32)) -> (usize, f32) {
    let (mut largest, mut squares) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
    for block in blocks.iter_mut() {
        let mut gap = f32x16::from_slice(simd, &block.gap);
        gap = f32x16::from_slice(simd, &block.y).simd_gt(dropped.1).select(gap + 1.0, gap);
        gap = f32x16::from_slice(simd, &block.x).simd_gt(dropped.0).select(gap - 1.0, gap);
        gap.store_slice(&mut block.gap);
        largest = largest.max(gap.abs());
        squares += gap * gap;
    }
    let (largest, mut worst) = (largest.reduce_max(), 0);
    for (index, block) in blocks.iter().enumerate() {
        let found = f32x16::from_slice(simd, &block.gap).abs().simd_eq(largest).to_bitmask();
        if found != 0 {
            worst = index * LANES + found.trailing_zeros() as usize;
            break;
        }
    }
    (worst, squares.reduce_sum())
}
