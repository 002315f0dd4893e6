//! Steps 2 to 4: growing the forest, of which only the count of each path is kept.
//!
//! Trees grow 32 at a time, one per vector lane. A row's bin is the same in all of them, so adding
//! its 32 draw counts to a histogram is one vector addition.

mod batch;
mod histogram;
mod layout;
mod paths;
mod sampling;
mod split;
mod stopping;

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use tabsight_base::simd::{self, Level};
use tabsight_base::{Monitor, Result};

pub(crate) use paths::{PathCounts, Step};

use crate::Options;
use crate::bins::Binned;
use crate::limits::MAX_AUTOMATIC_TREES;
use batch::Batch;
use layout::Layout;
use sampling::Sampler;
use tabsight_rules::outcome::Outcome;

/// Trees in a batch.
const LANES: usize = 32;
/// The memory for draws, above which fewer batches grow at once than there are threads.
const MOST_DRAW_BYTES: u64 = 4 << 30;

/// A value for each tree of a batch.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(64))]
struct Lanes<T>([T; LANES]);

/// How often each tree of a batch drew one row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(32))]
struct Draws([u8; LANES]);

/// What all trees of a forest share.
pub(crate) struct Forest<'a> {
    layout: Layout,
    sampler: Sampler,
    options: &'a Options,
    mtry: usize,
    seed: u64,
    level: Level,
}

impl<'a> Forest<'a> {
    /// A forest on `columns`, each of which can be split.
    pub fn new(
        columns: &[Binned],
        outcome: &Outcome,
        options: &'a Options,
        seed: u64,
        monitor: &Monitor,
    ) -> Result<Self> {
        let (layout, rates) = Layout::new(columns, outcome, options, monitor)?;
        let sampler = Sampler::new(&rates, outcome, options);
        Ok(Self {
            layout,
            sampler,
            options,
            mtry: options.columns_per_node(columns),
            seed,
            level: simd::level(),
        })
    }

    /// Grows the trees, and advances `monitor` by `steps_per_tree` for each.
    pub fn grow(&self, monitor: &Monitor, steps_per_tree: usize) -> Result<PathCounts> {
        let counts = Mutex::new(PathCounts::default());
        if self.layout.columns.is_empty() {
            return Ok(PathCounts::default());
        }
        let idle = Mutex::new(Vec::new());
        let grow_batch = |trees: &Range<usize>, index: usize| {
            let spare = lock(&idle).pop();
            let mut batch = spare.unwrap_or_else(|| Batch::new(self));
            let lanes = (0..LANES).filter(|lane| trees.contains(&(index * LANES + lane)));
            let lanes = lanes.fold(0u32, |mask, lane| mask | 1 << lane);
            let nodes = batch.grow(index, lanes, monitor)?;
            lock(&counts).add(lanes.count_ones() as usize, nodes);
            lock(&idle).push(batch);
            monitor.advance(steps_per_tree * lanes.count_ones() as usize)
        };

        let options = self.options;
        let most = options.n_trees.unwrap_or(MAX_AUTOMATIC_TREES.min(options.most_trees()));
        let batch_bytes =
            (size_of::<Draws>() * options.max_depth) as u64 * self.layout.n_rows as u64;
        let most_at_once = (MOST_DRAW_BYTES / batch_bytes).max(2) as usize;
        let step = options.n_trees.unwrap_or(options.n_trees_step);
        for start in (0..most).step_by(step) {
            let trees = start..most.min(start + step);
            let batches = start / LANES..trees.end.div_ceil(LANES);
            let in_turn = batches.len().div_ceil(most_at_once);
            batches
                .into_par_iter()
                .with_min_len(in_turn)
                .with_max_len(in_turn)
                .try_for_each(|index| grow_batch(&trees, index))?;
            let mut counts = lock(&counts);
            counts.is_settled =
                options.n_trees.is_some() || stopping::is_stable(&counts, options.alpha);
            if counts.is_settled {
                break;
            }
        }
        Ok(std::mem::take(&mut lock(&counts)))
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The lanes whose bits are set in `mask`.
fn lanes_of(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros() as usize;
        mask &= mask.wrapping_sub(1);
        (lane < LANES).then_some(lane)
    })
}

#[cfg(test)]
mod tests;
