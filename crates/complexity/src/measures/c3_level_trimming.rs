//! C3 of a level's 0/1 column, in logarithmic rather than linear time per row dropped.
//!
//! Such a column has two ranks. Dropping a row then adds 1 to the gaps of all later rows in the
//! target's order, and may take 1 from all rows at the upper rank. A binary tree over that order
//! follows the first change, and a counter the second.

use std::array::from_fn;

use tabsight_base::{Monitor, Result};

use super::c3_rank_trimming::{AGREEMENT, correlation, direction};
use crate::MAX_C3_ROWS;
use crate::linear::larger;

/// Gaps are multiples of ½, so this much less per row puts the first of equal gaps on top.
const PER_ROW: f64 = 0.25 / MAX_C3_ROWS.next_power_of_two() as f64;

/// The rows left in a stretch of the target's order. Pairs are for the lower and the upper rank.
#[derive(Clone, Copy)]
struct Stretch {
    /// The largest gaps and then the largest negated gaps, each less [`PER_ROW`] times its row.
    extremes: [f64; 4],
    counts: [f64; 2],
    sums: [f64; 2],
    squares: f64,
    /// What the drops recorded here add to the gaps of every later stretch.
    carry: f64,
}

impl Stretch {
    const EMPTY: Self = Self {
        extremes: [f64::NEG_INFINITY; 4],
        counts: [0.0; 2],
        sums: [0.0; 2],
        squares: 0.0,
        carry: 0.0,
    };

    fn of_row(row: usize, is_upper: bool, gap: f64) -> Self {
        let (mut leaf, side) = (Self { squares: gap * gap, ..Self::EMPTY }, usize::from(is_upper));
        (leaf.counts[side], leaf.sums[side]) = (1.0, gap);
        leaf.extremes[side] = gap - PER_ROW * row as f64;
        leaf.extremes[2 + side] = -gap - PER_ROW * row as f64;
        leaf
    }

    #[inline(always)]
    fn shifted(self, by: [f64; 2]) -> Self {
        let sums: [f64; 2] = from_fn(|side| self.sums[side] + by[side] * self.counts[side]);
        let growth = |side: usize| by[side] * (self.sums[side] + sums[side]);
        let signed = [by[0], by[1], -by[0], -by[1]];
        let extremes = from_fn(|at| self.extremes[at] + signed[at]);
        Self { extremes, sums, squares: self.squares + (growth(0) + growth(1)), ..self }
    }

    #[inline(always)]
    fn then(self, later: Self) -> Self {
        let later = later.shifted([self.carry; 2]);
        Self {
            extremes: from_fn(|at| larger(self.extremes[at], later.extremes[at])),
            counts: from_fn(|side| self.counts[side] + later.counts[side]),
            sums: from_fn(|side| self.sums[side] + later.sums[side]),
            squares: self.squares + later.squares,
            carry: self.carry + later.carry,
        }
    }
}

/// The share of rows dropped, given the centred ranks `x` of a 0/1 column and `y` of the target,
/// and the rows in ascending `order` of the target.
pub(super) fn share_dropped(
    x: &[f64],
    y: &[f64],
    order: &[usize],
    monitor: &Monitor,
) -> Result<f64> {
    let (n_rows, sign) = (x.len(), direction(x, y));
    let order: Vec<usize> =
        if sign < 0.0 { order.iter().rev().copied().collect() } else { order.to_vec() };
    // Node k joins nodes 2k and 2k + 1. Each row has a leaf, and knows the last of its ties' leaves.
    let first_leaf = n_rows.next_power_of_two();
    let (mut tree, mut leaves) = (vec![Stretch::EMPTY; 2 * first_leaf], vec![[0; 2]; n_rows]);
    let mut start = first_leaf;
    for tied in order.chunk_by(|&a, &b| y[a] == y[b]) {
        for (leaf, &row) in (start..).zip(tied) {
            tree[leaf] = Stretch::of_row(row, x[row] > 0.0, x[row] - sign * y[row]);
            leaves[row] = [leaf, start + tied.len() - 1];
        }
        start += tied.len();
    }
    (1..first_leaf).rev().for_each(|node| tree[node] = tree[2 * node].then(tree[2 * node + 1]));

    let (mut n_left, mut upper_shift) = (n_rows, 0.0);
    while n_left > 1 {
        monitor.check()?;
        let all = tree[1].shifted([0.0, upper_shift]);
        if correlation(all.squares, n_left).abs() >= AGREEMENT {
            break;
        }
        let worst = all.extremes.into_iter().fold(f64::NEG_INFINITY, larger);
        let row = (((2.0 * worst).ceil() / 2.0 - worst) / PER_ROW) as usize;
        upper_shift -= f64::from(x[row] <= 0.0);
        let [mut own, mut last] = leaves[row];
        tree[own] = Stretch { carry: tree[own].carry, ..Stretch::EMPTY };
        tree[last].carry += 1.0;
        while own > 1 {
            (own, last) = (own / 2, last / 2);
            tree[own] = tree[2 * own].then(tree[2 * own + 1]);
            if last != own {
                tree[last] = tree[2 * last].then(tree[2 * last + 1]);
            }
        }
        n_left -= 1;
    }
    Ok((n_rows - n_left) as f64 / n_rows as f64)
}
