//! How the rows and keys of one query are shared among the threads.
//!
//! Each task makes the lines of its own rows, and sums them while they are in its cache. The tasks'
//! sums are added in a fixed tree, so their order does not depend on the threads.

use std::ops::Range;

use rayon::prelude::*;
use tabsight_base::{Monitor, Result};

use super::Sums;
use super::kernel::{Aligned, Block, KeyCodes, LevelSums, add};
use super::rows::{Rows, Scratch};

/// The rows whose lines are made at once; of lines of one number, three times as many.
const TILE_ROWS: usize = 1024;
/// A sparse key has few rows in a tile, so each adds this many to it, up to a bound.
const SPARSE_TILE_ROWS: (usize, usize) = (32, 1 << 16);
/// A task has this many rows for each level of a key, or adding up the tasks would take too long.
const ROWS_PER_LEVEL: usize = 16;
const MAX_TASKS: usize = 32;
/// The most sums that a task holds, unless one key has more.
const MAX_SUMS: usize = 1 << 19;
/// Keys go to another thread in batches of at least this many, since it makes the lines again.
const MIN_KEYS: usize = 64;

pub(super) struct Tasks<'a> {
    rows: &'a Rows<'a>,
    keys: &'a [KeyCodes<'a>],
    tiles: Vec<Range<usize>>,
    tiles_per_task: usize,
    monitor: &'a Monitor,
}

impl<'a> Tasks<'a> {
    /// Takes one tile in every `thinning`.
    pub fn new(
        rows: &'a Rows<'a>,
        keys: &'a [KeyCodes<'a>],
        n_rows: usize,
        thinning: usize,
        monitor: &'a Monitor,
    ) -> Self {
        let is_narrow = rows.stride.max(rows.n_scores()) == 1;
        let n_sparse = keys.iter().filter(|key| matches!(key, KeyCodes::Sparse(_))).count();
        let most = if is_narrow { 3 * TILE_ROWS } else { TILE_ROWS };
        let most = most + (n_sparse * SPARSE_TILE_ROWS.0).min(SPARSE_TILE_ROWS.1);
        let length = match n_rows.div_ceil(most) {
            _ if thinning > 1 => TILE_ROWS,
            0 | 1 => most,
            n_tiles => n_rows.div_ceil(n_tiles.next_multiple_of(2)),
        };
        let starts = (0..n_rows).step_by(length * thinning);
        let tiles: Vec<_> = starts.map(|start| start..n_rows.min(start + length)).collect();
        let n_levels = keys.iter().map(KeyCodes::n_levels).sum::<usize>() / keys.len().max(1);
        let tiles_per_task =
            (ROWS_PER_LEVEL * n_levels).div_ceil(length).max(tiles.len().div_ceil(MAX_TASKS));
        Self { rows, keys, tiles, tiles_per_task: tiles_per_task.max(1), monitor }
    }

    /// The totals, and each key's sums by level. How the keys are batched changes no sum.
    pub fn run(&self) -> Result<Sums> {
        let (keys, stride) = (self.keys, self.rows.stride);
        let n_sums = stride * keys.iter().map(KeyCodes::n_levels).sum::<usize>();
        let n_tasks = self.tiles.len().div_ceil(self.tiles_per_task).max(1);
        let for_threads = (2 * rayon::current_num_threads() / n_tasks).min(keys.len() / MIN_KEYS);
        let n_batches = n_sums.div_ceil(MAX_SUMS).max(for_threads).max(1);
        let of_batch = |keys: &[KeyCodes<'_>]| {
            let (mut sums, values) = self.sum(keys, &self.tiles)?;
            let mut values = &values[..];
            for key in keys {
                let own = values.split_off(..key.n_levels() * stride).unwrap_or_default();
                sums.by_level.push(LevelSums { stride, values: own.to_vec() });
            }
            Ok(sums)
        };
        if n_batches == 1 {
            return of_batch(keys);
        }
        let batches = keys.par_chunks(keys.len().div_ceil(n_batches)).map(of_batch);
        let mut batches = batches.collect::<Result<Vec<Sums>>>()?.into_iter();
        let mut sums = batches.next().unwrap_or_default();
        sums.by_level.extend(batches.flat_map(|batch| batch.by_level));
        Ok(sums)
    }

    fn sum(&self, keys: &[KeyCodes<'_>], tiles: &[Range<usize>]) -> Result<(Sums, Aligned)> {
        if tiles.len() > self.tiles_per_task {
            let (first, second) = tiles.split_at(tiles.len() / 2);
            let (first, second) = rayon::join(|| self.sum(keys, first), || self.sum(keys, second));
            let ((mut totals, mut values), (more_totals, more_values)) = (first?, second?);
            totals.merge_totals(&more_totals);
            add(&mut values, &more_values);
            return Ok((totals, values));
        }
        let (stride, mut scratch) = (self.rows.stride, Scratch::default());
        let n_levels: usize = keys.iter().map(KeyCodes::n_levels).sum();
        let (mut totals, mut values) = (Sums::default(), Aligned::zeros(n_levels * stride));
        for tile in tiles {
            self.monitor.check()?;
            let (part, lines) = self.rows.lines(tile.clone(), &mut scratch);
            totals.merge_totals(&part);
            Block { first_row: tile.start, lines, stride }.add_to(keys, &mut values);
        }
        Ok((totals, values))
    }
}
