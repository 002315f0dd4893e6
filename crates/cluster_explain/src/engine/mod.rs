//! What SMART and IDEA ask of any model: the clusters of rows with some columns replaced.

mod encoded;
mod incremental;
mod memberships;
mod tile;

use std::borrow::Cow;
use std::ops::Range;

pub(crate) use encoded::Encoded;
pub(crate) use incremental::Incremental;
use tabsight_base::{Error, Monitor, Result};

use crate::encoder::Costs;
use crate::rows::Rows;
pub(crate) use crate::rows::Variants;
use crate::{Assigned, Mixed, Prediction};

/// The most cells in the counts behind a result.
pub const MAX_RESULT_CELLS: usize = 50_000_000;
/// Chunks are whole multiples of this many rows, so that kernels work on full tiles.
pub(crate) const TILE_ROWS: usize = 32;
/// A distance that shrinks below this share of itself has lost too many digits, as when an outlier
/// is replaced, and is computed afresh.
const CANCELLATION: f64 = 1e-6;
const MAX_CHUNKS: usize = 128;
/// Reassignments below which a chunk is not worth another thread.
const MIN_CHUNK_WORK: usize = 1 << 14;

/// Every group of columns in turn takes every variant of new values.
#[derive(Clone, Copy)]
pub(crate) struct Changes<'a> {
    pub groups: &'a [Vec<usize>],
    pub variants: Variants<'a>,
    /// Whether memberships are wanted, if the model has them, or labels will do.
    pub soft: bool,
}

impl Changes<'_> {
    /// The rows as they are.
    pub const NONE: Changes<'static> =
        Changes { groups: &[Vec::new()], variants: Variants::Points(&[Vec::new()]), soft: false };

    pub fn n_variants(&self) -> usize {
        match self.variants {
            Variants::Donors(donors) => donors.len(),
            Variants::Points(points) => points.len(),
        }
    }
}

/// Which change, and which rows, a block of answers is for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slot {
    pub group: usize,
    pub variant: usize,
    pub start: usize,
}

pub(crate) type Sink<'a> = dyn FnMut(Slot, Assigned<'_>) -> Result<()> + 'a;

/// A model together with the table that it explains.
pub(crate) trait Engine: Send + Sync {
    /// Hands `sink` the answer for each of `rows` under each change, in blocks, and advances
    /// `monitor` by one step for each.
    fn reassign(
        &self,
        rows: Range<usize>,
        changes: Changes<'_>,
        sink: &mut Sink<'_>,
        monitor: &Monitor,
    ) -> Result<()>;

    /// The model's costs, if it has any. An engine without them answers for mixed rows instead.
    fn native(&self) -> Result<Option<Native<'_>>> {
        Ok(None)
    }

    fn assign_mixed(&self, _: Mixed<'_>, _: &Monitor) -> Result<Prediction> {
        Err(Error::data("a native model assigns mixed rows by its costs"))
    }
}

/// A model's costs, and the cells of its table.
pub(crate) struct Native<'a> {
    pub costs: Cow<'a, Costs>,
    pub rows: &'a Rows,
}

impl Native<'_> {
    pub fn assign_mixed(&self, mixed: Mixed<'_>) -> Prediction {
        let mut outputs = vec![0.0; self.costs.encoder.width()];
        let mut labels = Vec::with_capacity(mixed.sources.nrows());
        for sources in mixed.sources.outer_iter() {
            let cell = |column: usize| self.rows.row(sources[column] as usize)[column];
            self.costs.encoder.apply(cell, &mut outputs);
            labels.push(self.costs.label(&outputs));
        }
        Prediction::Labels(labels)
    }
}

/// The rows in each parallel piece of work. It ignores the thread count, and so do float sums.
pub(crate) fn chunk_rows(n_rows: usize, changes_per_row: usize) -> usize {
    let worthwhile = MIN_CHUNK_WORK.div_ceil(changes_per_row.max(1));
    n_rows.div_ceil(MAX_CHUNKS).max(worthwhile).next_multiple_of(TILE_ROWS)
}

/// Consecutive parts of `rows`, each of at most `size` rows.
pub(crate) fn blocks(rows: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    rows.clone().step_by(size).map(move |start| start..rows.end.min(start + size))
}
