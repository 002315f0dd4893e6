//! The passes over the rows: a node's histograms, and the draws that its left child gets.

use std::ops::{Add, Range};

use fearless_simd::prelude::*;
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
    _: S,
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
                    let count = total(&tally.counts, column, bin, group.n_cells);
                    add_scaled(&mut channels[0], count, 1.0);
                    match segment.adds {
                        Adds::Nothing => {}
                        Adds::OneTo { channel } => add_scaled(&mut channels[channel], count, 1.0),
                        Adds::Amount { unit } => {
                            let sum = total(&tally.sums, column, bin, group.n_cells);
                            add_scaled(&mut channels[1], sum, unit);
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

/// The total of the cells in which `column` has `bin`.
#[inline(always)]
fn total<T>(cells: &Cells<Lanes<T>>, column: &Column, bin: usize, n_cells: usize) -> Lanes<T>
where
    T: Copy + Default + Add<Output = T>,
{
    let mut total = Lanes::<T>::default();
    column.for_each_cell(
        bin,
        n_cells,
        #[inline(always)]
        |cell| {
            let cell = &cells[cell % cells.len()];
            for lane in 0..LANES {
                total.0[lane] = total.0[lane] + cell.0[lane];
            }
        },
    );
    total
}

#[inline(always)]
fn add_scaled<T: Copy + Into<f64>>(total: &mut Lanes<f64>, part: Lanes<T>, unit: f64) {
    for lane in 0..LANES {
        total.0[lane] += part.0[lane].into() * unit;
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
            column.for_each_cell(bin, n_cells, |cell| cells[cell].0[lane] = u8::MAX);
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
pub(super) fn subtract<S: Simd>(_: S, parent: &mut [Lanes<f64>], child: &[Lanes<f64>]) {
    for (parent, &child) in parent.iter_mut().zip(child) {
        add_scaled(parent, child, -1.0);
    }
}
