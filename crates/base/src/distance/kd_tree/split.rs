//! Growing the tree: each node is split on the coordinate in which its rows differ most.

use rayon::prelude::*;

use super::{LEAF_SLOTS, Node};
use crate::distance::Points;
use crate::{Monitor, Result};

/// About this many rows of a node choose its coordinate.
const PROBED_ROWS: usize = 24;
/// Smaller nodes are not worth a second thread.
const TASK_ROWS: usize = 4096;

struct Splitter<'a> {
    /// By row, then coordinate.
    coordinates: Vec<f32>,
    typical: Vec<f32>,
    monitor: &'a Monitor,
}

/// The rows, leaf by leaf, and the nodes. The leaves' slots are not yet set.
pub(super) fn arrange(
    points: &Points,
    typical: &[f64],
    monitor: &Monitor,
) -> Result<(Vec<u32>, Vec<Node>)> {
    let mut coordinates = vec![0.0; points.n_rows() * points.n_columns()];
    let rows = coordinates.par_chunks_mut(points.n_columns()).with_min_len(TASK_ROWS);
    rows.enumerate().for_each(|(row, out)| {
        for (column, slot) in out.iter_mut().enumerate() {
            *slot = points.coordinate(row, column) as f32;
        }
    });
    let typical = typical.iter().map(|&difference| difference as f32).collect();
    // An entry has its row in the low half, and its key for the current split in the high half.
    let (mut entries, mut nodes) = (Vec::from_iter(0..points.n_rows() as u64), Vec::new());
    Splitter { coordinates, typical, monitor }.grow(&mut entries, &mut nodes)?;
    Ok((entries.into_iter().map(|entry| entry as u32).collect(), nodes))
}

impl Splitter<'_> {
    fn grow(&self, entries: &mut [u64], nodes: &mut Vec<Node>) -> Result<()> {
        let (own, n_rows) = (nodes.len(), entries.len());
        nodes.push(Node::Leaf { first_slot: 0, n_rows: n_rows as u32 });
        if n_rows <= LEAF_SLOTS {
            return Ok(());
        }
        let probed = self.widest(entries, n_rows.div_ceil(PROBED_ROWS));
        let column = probed.or_else(|| self.widest(entries, 1)).unwrap_or(0);
        for entry in entries.iter_mut() {
            let row = *entry as u32;
            *entry = u64::from(key(self.row(*entry)[column])) << 32 | u64::from(row);
        }
        let n_left = partition(entries);
        let (left, right) = entries.split_at_mut(n_left);
        let threshold = self.row(right[0])[column];

        let right_at;
        if n_rows < TASK_ROWS {
            self.grow(left, nodes)?;
            right_at = nodes.len();
            self.grow(right, nodes)?;
        } else {
            self.monitor.check()?;
            let mut later = Vec::new();
            let (left, right) =
                rayon::join(|| self.grow(left, nodes), || self.grow(right, &mut later));
            left.and(right)?;
            right_at = nodes.len();
            nodes.append(&mut later);
        }
        nodes[own] =
            Node::Split { column: column as u32, threshold, right: (right_at - own) as u32 };
        Ok(())
    }

    fn row(&self, entry: u64) -> &[f32] {
        let width = self.typical.len();
        &self.coordinates[entry as u32 as usize * width..][..width]
    }

    /// The coordinate with the largest squared differences between rows `step` apart, if any differ.
    fn widest(&self, entries: &[u64], step: usize) -> Option<usize> {
        let (mut widest, mut most) = (None, 0.0);
        for (column, &typical) in self.typical.iter().enumerate() {
            // Successive entries are in no order, except by their parent's coordinate.
            let (mut squares, half) = (0.0, entries.len() / 2);
            for at in (0..entries.len() - half).step_by(step) {
                let [a, b] = [at, at + half].map(|at| self.row(entries[at])[column]);
                let next = self.row(entries[(at + step) % entries.len()])[column];
                squares += difference(a, b, typical).powi(2) + difference(a, next, typical).powi(2);
            }
            if squares > most {
                (widest, most) = (Some(column), squares);
            }
        }
        widest
    }
}

fn difference(a: f32, b: f32, typical: f32) -> f32 {
    if a.is_nan() || b.is_nan() {
        return if a.is_nan() == b.is_nan() { 0.0 } else { typical };
    }
    (a - b).abs().min(1.0)
}

/// Gaps sort first. The bits of numbers that are not negative sort as the numbers do.
fn key(value: f32) -> u32 {
    if value >= 0.0 { value.abs().to_bits() + 1 } else { 0 }
}

/// Puts the lower keys first, and returns where the others start, with the least of them there.
///
/// The split fills whole leaves if it can, but it parts equal keys only if all are equal: a level
/// that lies on one side only can be ruled out at once.
fn partition(entries: &mut [u64]) -> usize {
    let middle = entries.len().div_ceil(LEAF_SLOTS) / 2 * LEAF_SLOTS;
    let (below, &mut pivot, above) = entries.select_nth_unstable(middle);
    let n_equal = |side: &[u64]| side.iter().filter(|&&entry| entry >> 32 == pivot >> 32).count();
    let start = middle - n_equal(below);
    if start == middle {
        return middle;
    }
    let ends = [start, middle + 1 + n_equal(above)].into_iter();
    let inside = ends.filter(|&end| 0 < end && end < entries.len());
    let at = inside.min_by_key(|end| end.abs_diff(middle)).unwrap_or(middle);
    entries.select_nth_unstable(at);
    at
}
