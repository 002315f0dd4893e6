//! Step 3: how often each path occurs in the forest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;

use super::split::Split;
use crate::limits::MAX_DEPTH;

/// One side of one cut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Step {
    pub column: usize,
    pub cut: usize,
    pub goes_right: bool,
}

/// The steps from the root to a node, sorted, then zeros. Paths order by column, cut, left first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Path([u32; MAX_DEPTH]);

impl Path {
    /// The path to a child of this path's node.
    pub(super) fn then(mut self, split: &Split, goes_right: bool) -> Self {
        let mut step =
            (((split.column + 1) << 9) | (split.cut << 1) | usize::from(goes_right)) as u32;
        for slot in &mut self.0 {
            if *slot == 0 {
                *slot = step;
                break;
            }
            (*slot, step) = (step.min(*slot), step.max(*slot));
        }
        self
    }

    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.0.iter().take_while(|&&step| step != 0).map(|&step| Step {
            column: (step >> 9) as usize - 1,
            cut: usize::from((step >> 1) as u8),
            goes_right: step & 1 == 1,
        })
    }
}

impl Hash for Path {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        for pair in self.0.chunks_exact(2) {
            hasher.write_u64(u64::from(pair[0]) << 32 | u64::from(pair[1]));
        }
    }
}

/// A node that splits.
pub(super) struct Node {
    pub path: Path,
    pub split: Split,
}

/// All that is kept of a forest.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct PathCounts {
    pub n_trees: usize,
    /// False if the stopping rule gave up.
    pub is_settled: bool,
    counts: FxHashMap<Path, u32>,
    /// Per column and cut, how many more nodes sent missing values left than right.
    votes: FxHashMap<(usize, usize), i64>,
}

impl PathCounts {
    pub(super) fn add(&mut self, n_trees: usize, nodes: &[Node]) {
        self.n_trees += n_trees;
        for Node { path, split } in nodes {
            for goes_right in [false, true] {
                *self.counts.entry(path.then(split, goes_right)).or_default() += 1;
            }
            if let Some(left) = split.missing_left {
                *self.votes.entry((split.column, split.cut)).or_default() +=
                    if left { 1 } else { -1 };
            }
        }
    }

    /// The number of nodes with each path, in no order.
    pub(super) fn counts(&self) -> impl Iterator<Item = u32> {
        self.counts.values().copied()
    }

    /// The paths and their frequencies, the most frequent first. On ties a node comes before its
    /// children, which would otherwise make the best split redundant.
    pub fn by_frequency(&self) -> impl Iterator<Item = (&Path, f64)> {
        let entries =
            self.counts.iter().map(|(path, &count)| (count, Reverse((path.steps().count(), path))));
        let mut heap: BinaryHeap<_> = entries.collect();
        std::iter::from_fn(move || heap.pop())
            .map(|(count, Reverse((_, path)))| (path, f64::from(count) / self.n_trees as f64))
    }

    /// Whether missing values take `step`. They go where most of the nodes with its cut sent them:
    /// counting both choices as separate paths would halve a rule's frequency and list it twice.
    pub fn passes_missing(&self, step: Step) -> bool {
        let go_left = self.votes.get(&(step.column, step.cut)).is_some_and(|&lead| lead > 0);
        go_left != step.goes_right
    }
}
