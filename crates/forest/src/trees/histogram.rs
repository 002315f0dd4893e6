//! The passes over the rows: a node's histograms, and the draws that its left child gets.

use std::ops::Range;

use fearless_simd::{f64x8, i32x16, prelude::*, u16x32};
use fearless_simd_macros::simd;
use tabsight_base::{Monitor, Result};

use super::layout::{Adds, Column, Layout};
use super::split::Split;
use super::{Draws, LANES, Lanes, lanes_of};

/// A value for every code that a group can have.
type Cells<T> = [T; 256];

/// The counts and sums of one group's cells over one segment. All zero between uses.
pub(super) struct Tally {
    counts: Box<Cells<Lanes<u16>>>,
    sums: Box<Cells<Lanes<i32>>>,
}

impl Tally {
    pub fn new() -> Self {
        Self { counts: Box::new([Lanes::default(); 256]), sums: Box::new([Lanes::default(); 256]) }
    }
}

/// Fills `histogram` with the entries of `groups`: per column, bin and channel, a total per tree.
#[simd]
pub(super) fn fill<S: Simd>(
    simd: S,
    layout: &Layout,
    groups: Range<usize>,
    draws: &[Draws],
    tally: &mut Tally,
    histogram: &mut [Lanes<f64>],
    monitor: &Monitor,
) -> Result<()> {
    let offset = layout.entries(groups.clone()).start;
    histogram.fill(Lanes::default());
    for segment in &layout.segments {
        monitor.check()?;
        let draws = &draws[segment.rows.clone()];
        for group in &layout.groups[groups.clone()] {
            let codes = &group.codes[segment.rows.clone()];
            if let Adds::Amount { .. } = segment.adds {
                let amounts = &layout.amounts[segment.rows.clone()];
                add_amounts(codes, draws, amounts, &mut tally.counts, &mut tally.sums);
            } else {
                add_counts(codes, draws, &mut tally.counts);
            }
            for column in &layout.columns[group.columns.clone()] {
                let entries = column.entries.start - offset..column.entries.end - offset;
                let bins = histogram[entries].chunks_exact_mut(layout.n_channels);
                for (bin, channels) in bins.enumerate() {
                    let count = total_count(simd, &tally.counts, column, bin);
                    add_scaled(simd, &mut channels[0], count, 1.0);
                    match segment.adds {
                        Adds::Nothing => {}
                        Adds::OneTo { channel } => {
                            add_scaled(simd, &mut channels[channel], count, 1.0)
                        }
                        Adds::Amount { unit } => {
                            let sum = total_sum(simd, &tally.sums, column, bin);
                            add_scaled(simd, &mut channels[1], sum, unit);
                        }
                    }
                }
            }
            tally.counts[..group.n_cells].fill(Lanes::default());
            if let Adds::Amount { .. } = segment.adds {
                tally.sums[..group.n_cells].fill(Lanes::default());
            }
        }
    }
    Ok(())
}

#[inline(always)]
fn add_counts(codes: &[u8], draws: &[Draws], counts: &mut Cells<Lanes<u16>>) {
    for (&code, &draws) in codes.iter().zip(draws) {
        let count = &mut counts[usize::from(code)];
        for lane in 0..LANES {
            count.0[lane] = count.0[lane].wrapping_add(draws.0[lane].into());
        }
    }
}

#[inline(always)]
fn add_amounts(
    codes: &[u8],
    draws: &[Draws],
    amounts: &[i32],
    counts: &mut Cells<Lanes<u16>>,
    sums: &mut Cells<Lanes<i32>>,
) {
    for ((&code, &draws), &amount) in codes.iter().zip(draws).zip(amounts) {
        let (count, sum) = (&mut counts[usize::from(code)], &mut sums[usize::from(code)]);
        for lane in 0..LANES {
            count.0[lane] = count.0[lane].wrapping_add(draws.0[lane].into());
        }
        for lane in 0..LANES {
            sum.0[lane] = sum.0[lane].wrapping_add(amount.wrapping_mul(draws.0[lane].into()));
        }
    }
}

/// The counts of the cells in which `column` has `bin`, as two halves.
#[inline(always)]
fn total_count<S: Simd>(
    simd: S,
    cells: &Cells<Lanes<u16>>,
    column: &Column,
    bin: usize,
) -> [i32x16<S>; 2] {
    let mut total = u16x32::splat(simd, 0);
    for cell in column.cells(bin) {
        total += u16x32::from_slice(simd, &cells[usize::from(cell)].0);
    }
    let (low, high) = total.widen();
    [low.cast_signed(), high.cast_signed()]
}

/// The sums of the same cells.
#[inline(always)]
fn total_sum<S: Simd>(
    simd: S,
    cells: &Cells<Lanes<i32>>,
    column: &Column,
    bin: usize,
) -> [i32x16<S>; 2] {
    let mut total = [i32x16::splat(simd, 0); 2];
    for cell in column.cells(bin) {
        let (low, high) = cells[usize::from(cell)].0.split_at(LANES / 2);
        total[0] += i32x16::from_slice(simd, low);
        total[1] += i32x16::from_slice(simd, high);
    }
    total
}

#[inline(always)]
fn add_scaled<S: Simd>(simd: S, total: &mut Lanes<f64>, [low, high]: [i32x16<S>; 2], unit: f64) {
    let ((a, b), (c, d)) = (low.widen(), high.widen());
    for (total, part) in total.0.chunks_exact_mut(8).zip([a, b, c, d]) {
        (f64x8::from_slice(simd, total) + part.to_float::<f64x8<S>>() * unit).store_slice(total);
    }
}

/// Moves from `draws` to `left` what the `splits` of `lanes` send to the left.
#[simd]
pub(super) fn send_left<S: Simd>(
    _: S,
    layout: &Layout,
    splits: &[Split; LANES],
    lanes: u32,
    draws: &mut [Draws],
    left: &mut [Draws],
) {
    const BLOCK_ROWS: usize = 256;
    // For each group that a tree splits on and each of its cells, all ones in the trees that go left.
    let mut masks: Vec<(usize, Vec<Draws>)> = Vec::new();
    for lane in lanes_of(lanes) {
        let (split, column) = (&splits[lane], &layout.columns[splits[lane].column]);
        let n_cells = layout.groups[column.group].n_cells;
        let slot =
            masks.iter().position(|(group, _)| *group == column.group).unwrap_or_else(|| {
                masks.push((column.group, vec![Draws::default(); n_cells]));
                masks.len() - 1
            });
        let cells = &mut masks[slot].1;
        let missing = (split.missing_left == Some(true)).then_some(column.n_present);
        for bin in (0..split.cut).chain(missing) {
            column.cells(bin).for_each(|cell| cells[usize::from(cell)].0[lane] = u8::MAX);
        }
    }
    let blocks = draws.chunks_mut(BLOCK_ROWS).zip(left.chunks_mut(BLOCK_ROWS));
    for (block, (draws, left)) in blocks.enumerate() {
        left.fill(Draws::default());
        for (group, cells) in &masks {
            for (left, &code) in
                left.iter_mut().zip(&layout.groups[*group].codes[block * BLOCK_ROWS..])
            {
                let mask = cells[usize::from(code)];
                for lane in 0..LANES {
                    left.0[lane] |= mask.0[lane];
                }
            }
        }
        for (left, draws) in left.iter_mut().zip(draws) {
            let (mut moved, mut kept) = (*left, *draws);
            for lane in 0..LANES {
                moved.0[lane] &= kept.0[lane];
                kept.0[lane] ^= moved.0[lane];
            }
            (*left, *draws) = (moved, kept);
        }
    }
}

/// Turns a parent's histogram into that of the sibling of `child`.
#[simd]
pub(super) fn subtract<S: Simd>(simd: S, parent: &mut [Lanes<f64>], child: &[Lanes<f64>]) {
    for (parent, child) in parent.iter_mut().zip(child) {
        for (parent, child) in parent.0.chunks_exact_mut(8).zip(child.0.chunks_exact(8)) {
            (f64x8::from_slice(simd, parent) - f64x8::from_slice(simd, child)).store_slice(parent);
        }
    }
}
