//! A k-d tree under the Gower distance (Friedman, Bentley and Finkel, 1977).
//!
//! Boxes and a copy of the leaves are held in single precision. They only ever rule rows out, with
//! room for their rounding.
//! Every distance that is handed over is the very one that [`Points::scan`] gives.

mod search;
mod split;

use rayon::prelude::*;

use super::points::{GowerLayout, Metric, PANEL_ROWS};
use super::{NO_ROW, Points};
use crate::{Monitor, Result};
pub use search::Visitor;

/// The slots of a leaf, and the most queries that walk the tree together.
pub const LEAF_SLOTS: usize = PANEL_ROWS;
/// The label of a node whose rows have different labels.
const MIXED: u32 = u32::MAX;
/// Fewer lines are not worth a second thread.
const TASK_LINES: usize = 1024;

/// Points sorted into leaves, each of which has [`LEAF_SLOTS`] slots and fills the first of them.
#[derive(Clone, Debug)]
pub struct KdTree {
    /// A point for each slot.
    slots: Points,
    /// The same in single precision: by leaf, then coordinate.
    rough: Vec<RoughLine>,
    rows: Vec<u32>,
    /// Each node is followed by its left subtree, and then by its right one.
    nodes: Vec<Node>,
    /// By node, then coordinate.
    extents: Vec<Extent>,
    layout: GowerLayout,
}

/// One coordinate of a leaf's slots, or of a batch of queries.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct RoughLine([f32; LEAF_SLOTS]);

#[derive(Clone, Copy, Debug)]
enum Node {
    /// Rows below `threshold`, and gaps, lie to the left. The right child is `right` nodes on.
    Split {
        column: u32,
        threshold: f32,
        right: u32,
    },
    Leaf {
        first_slot: u32,
        n_rows: u32,
    },
}

/// One side of a node's box.
#[derive(Clone, Copy, Debug)]
struct Extent {
    low: f32,
    high: f32,
    /// No value is further from the box than this: 1, or less if the box holds a gap.
    cap: f32,
    /// How far a gap is from the box.
    from_gap: f32,
}

/// A label for each slot of a [`KdTree`], so that a search can pass over nodes of one label.
#[derive(Clone, Debug)]
pub struct TreeLabels {
    by_slot: Vec<u32>,
    by_node: Vec<u32>,
}

impl TreeLabels {
    /// The label of each slot.
    #[inline]
    pub fn by_slot(&self) -> &[u32] {
        &self.by_slot
    }
}

impl KdTree {
    /// The tree of `points`, unless they are empty or their distance is not Gower's.
    pub fn new(points: &Points, monitor: &Monitor) -> Result<Option<Self>> {
        let Metric::Gower(layout) = &points.metric else { return Ok(None) };
        if points.n_rows() == 0 || points.n_columns() == 0 {
            return Ok(None);
        }
        let (order, mut nodes) = split::arrange(points, &layout.typical, monitor)?;
        let (mut rows, mut copied, mut unplaced) = (Vec::new(), Vec::new(), &order[..]);
        for node in &mut nodes {
            if let Node::Leaf { first_slot, n_rows } = node {
                let leaf;
                (leaf, unplaced) = unplaced.split_at(*n_rows as usize);
                *first_slot = rows.len() as u32;
                rows.extend(leaf);
                rows.resize(*first_slot as usize + LEAF_SLOTS, NO_ROW);
                // Spare slots repeat a row, which leaves the box as it is.
                copied.extend(leaf.iter().map(|&row| row as usize));
                copied.resize(rows.len(), leaf[0] as usize);
            }
        }
        let slots = points.take(&copied, monitor)?;
        let width = slots.n_columns();
        let line = |at: usize| slots.panel(at / width * LEAF_SLOTS)[at % width].0;
        let lines = (0..rows.len() / LEAF_SLOTS * width).into_par_iter().with_min_len(TASK_LINES);
        let rough: Vec<_> = lines.map(|at| RoughLine(line(at).map(|it| it as f32))).collect();
        let extents = enclose(&rough, &nodes, &layout.typical);
        Ok(Some(Self { slots, rough, rows, nodes, extents, layout: layout.clone() }))
    }

    /// The row in each slot, or [`NO_ROW`]. Rows in neighbouring slots lie near each other.
    #[inline]
    pub fn rows(&self) -> &[u32] {
        &self.rows
    }

    /// The point in each slot. As queries they are quicker to fetch than the original points.
    #[inline]
    pub fn slots(&self) -> &Points {
        &self.slots
    }

    /// Something of each row, by slot.
    pub fn by_slot(&self, of_row: impl Fn(usize) -> u32) -> Vec<u32> {
        self.rows.iter().map(|&row| if row == NO_ROW { 0 } else { of_row(row as usize) }).collect()
    }

    /// Labels the rows, given a number below `u32::MAX` for each slot.
    pub fn labels(&self, by_slot: Vec<u32>) -> TreeLabels {
        let mut by_node = vec![MIXED; self.nodes.len()];
        for (at, &node) in self.nodes.iter().enumerate().rev() {
            let parts = match node {
                Node::Split { right, .. } => &[by_node[at + 1], by_node[at + right as usize]],
                Node::Leaf { first_slot, n_rows } => {
                    &by_slot[first_slot as usize..][..n_rows as usize]
                }
            };
            if parts.iter().all(|&label| label == parts[0]) {
                by_node[at] = parts[0];
            }
        }
        TreeLabels { by_slot, by_node }
    }

    /// The first slot of the leaf into which each of [`LEAF_SLOTS`] `queries` falls, from the row
    /// `first` on, which is a multiple of that. They descend side by side, so that their waits overlap.
    pub fn place(&self, queries: &Points, first: usize) -> [u32; LEAF_SLOTS] {
        let (panel, mut places) = (queries.panel(first), [0; LEAF_SLOTS]);
        let (mut leaves, mut is_done) = ([0; LEAF_SLOTS], false);
        while !std::mem::replace(&mut is_done, true) {
            for (lane, at) in places.iter_mut().enumerate() {
                match self.nodes[*at as usize] {
                    Node::Leaf { first_slot, .. } => leaves[lane] = first_slot,
                    Node::Split { column, threshold, right } => {
                        let goes_right = panel[column as usize].0[lane] as f32 >= threshold;
                        *at += std::hint::select_unpredictable(goes_right, right, 1);
                        is_done = false;
                    }
                }
            }
        }
        leaves
    }
}

/// The box of every node.
fn enclose(rough: &[RoughLine], nodes: &[Node], typical: &[f64]) -> Vec<Extent> {
    let width = typical.len();
    let empty = Extent { low: f32::MAX, high: f32::MIN, cap: 1.0, from_gap: 1.0 };
    let mut extents = vec![empty; nodes.len() * width];
    for (at, &node) in nodes.iter().enumerate().rev() {
        for column in 0..width {
            extents[at * width + column] = match node {
                Node::Split { right, .. } => {
                    let [a, b] = [1, right as usize].map(|on| extents[(at + on) * width + column]);
                    let (low, high) = (a.low.min(b.low), a.high.max(b.high));
                    Extent {
                        low,
                        high,
                        cap: a.cap.min(b.cap),
                        from_gap: a.from_gap.min(b.from_gap),
                    }
                }
                Node::Leaf { first_slot, .. } => {
                    let values = rough[first_slot as usize / LEAF_SLOTS * width + column].0;
                    let low = values.into_iter().fold(empty.low, f32::min);
                    let high = values.into_iter().fold(empty.high, f32::max);
                    let typical = typical[column] as f32;
                    match values.iter().any(|value| value.is_nan()) {
                        true => Extent { low, high, cap: typical, from_gap: 0.0 },
                        false => Extent { low, high, cap: 1.0, from_gap: typical },
                    }
                }
            };
        }
    }
    extents
}
