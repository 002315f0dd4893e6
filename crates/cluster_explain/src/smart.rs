//! SMART: how much the clusters suffer when a column is shuffled.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use fearless_simd::{dispatch, prelude::*, u32x16};
use fearless_simd_macros::simd;
use ndarray::{Array2, ShapeBuilder};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use tabsight_base::{Error, Monitor, Result, quantile, random, simd};

use crate::engine::{Changes, MAX_RESULT_CELLS, Sink, Slot, Variants, blocks, chunk_rows};
use crate::score::{Flow, count_move};
use crate::{Assigned, Assignment, Average, Metric, Predictor, Scores};

/// The most shuffles of each column.
pub const MAX_REPEATS: usize = 10_000;
/// Shuffles are held a round at a time: as many as have `ROUND_CELLS` rows in all, within these.
const ROUND_REPEATS: (usize, usize) = (10, 100);
const ROUND_CELLS: usize = 1 << 20;
/// The fewest groups that are worth scoring on another thread.
const SCORED_TOGETHER: usize = 64;

/// The options of [`smart`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SmartOptions {
    /// How each cluster is scored.
    pub metric: Metric,
    /// How the clusters' scores become one.
    pub average: Average,
    /// The number of shuffles. Every group gets the same ones, which sharpens comparisons.
    pub n_repeats: usize,
    /// The seed of the shuffles.
    pub seed: u64,
}

impl Default for SmartOptions {
    fn default() -> Self {
        Self { metric: Metric::F1, average: Average::Macro, n_repeats: 5, seed: 0 }
    }
}

/// A score's spread over the shuffles.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Spread {
    /// The median.
    pub score: f64,
    /// The 5% quantile.
    pub q05: f64,
    /// The 95% quantile.
    pub q95: f64,
}

impl Spread {
    fn of(scores: impl Iterator<Item = f64>) -> Self {
        let mut sorted: Vec<f64> = scores.collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let [q05, score, q95] = [0.05, 0.5, 0.95].map(|at| quantile::linear(&sorted, at));
        Self { score, q05, q95 }
    }

    /// 1 − the median score: 0 if shuffling changes nothing.
    pub fn importance(&self) -> f64 {
        1.0 - self.score
    }
}

/// The result of [`smart`].
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Smart {
    /// The averaged score of each group.
    pub overall: Vec<Spread>,
    /// The labels that were scored.
    pub clusters: Vec<u32>,
    /// Groups × `clusters`.
    #[serde(serialize_with = "crate::nested::rows")]
    pub per_cluster: Array2<Spread>,
    /// Rows × groups: how many of the shuffles moved the row to another cluster.
    #[serde(serialize_with = "crate::nested::rows")]
    pub row_moves: Array2<u16>,
}

/// Shuffles each group of columns, reassigns the rows, and scores the new clusters against the old
/// (Scholbeck, Funk and Casalicchio, 2023).
///
/// `groups` lists the positions of columns to shuffle together; `None` is each column alone,
/// and [`related_columns`](crate::related_columns) finds those that cover for each other.
///
/// ```
/// use tabsight_cluster_explain::{ndarray::array, *};
///
/// let table = Table::new(vec![Column::numeric("spend", vec![1.0, 2.0, 3.0, 7.0, 8.0, 9.0])])?;
/// let (model, monitor) = (Quadratic::k_means(array![[2.0], [8.0]].view())?, Monitor::default());
/// let predictor = Predictor::from_quadratic(model, &table, None, &monitor)?;
/// let options = SmartOptions { n_repeats: 50, ..SmartOptions::default() };
/// assert!(smart(&predictor, None, &options, &monitor)?.overall[0].importance() > 0.3);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
///
/// If there is only one cluster, a position is out of range, or a limit is exceeded.
pub fn smart(
    predictor: &Predictor<'_>,
    groups: Option<&[Vec<usize>]>,
    options: &SmartOptions,
    monitor: &Monitor,
) -> Result<Smart> {
    let n_columns = predictor.names().len();
    let mut groups =
        groups.map_or_else(|| (0..n_columns).map(|j| vec![j]).collect(), <[_]>::to_vec);
    for columns in &mut groups {
        columns.sort_unstable();
        columns.dedup();
        if columns.last().is_none_or(|&last| last >= n_columns) {
            let expected = format!("one or more column positions below {n_columns}");
            return Err(Error::option("groups", format!("{columns:?}"), expected));
        }
    }
    let mut tally = SmartTally::new(predictor.assignment().clone(), groups.len(), options)?;
    let n_rows = tally.before.labels().len();
    monitor.begin("shuffling columns", n_rows * groups.len() * options.n_repeats);
    for round in tally.rounds() {
        let shuffle = |repeat| monitor.check().map(|()| tally.shuffle(repeat));
        let donors: Vec<_> = round.clone().into_par_iter().map(shuffle).collect::<Result<_>>()?;
        let changes = Changes { groups: &groups, variants: Variants::Donors(&donors), soft: false };
        tally.run_round(predictor, changes, round.start, monitor)?;
    }
    tally.finish(monitor)
}

/// SMART's shuffles and counts, for a caller who runs the model itself.
///
/// For each group and repeat, give every row the group's values from the row that
/// [`shuffle`](Self::shuffle) names, and [`record`](Self::record) the model's answer.
#[derive(Debug)]
pub struct SmartTally {
    before: Assignment,
    n_groups: usize,
    options: SmartOptions,
    /// Repeats × groups × labels.
    flows: Vec<Flow>,
    /// Groups × rows.
    row_moves: Vec<u16>,
}

impl SmartTally {
    /// An empty tally for `n_groups` groups of columns.
    pub fn new(before: Assignment, n_groups: usize, options: &SmartOptions) -> Result<Self> {
        if !(1..=MAX_REPEATS).contains(&options.n_repeats) {
            let expected = format!("a whole number from 1 to {MAX_REPEATS}");
            return Err(Error::option("n_repeats", options.n_repeats, expected));
        }
        if n_groups == 0 {
            return Err(Error::data("there are no features to shuffle"));
        }
        before.check_varies()?;
        let cells = n_groups.saturating_mul(options.n_repeats * before.sizes().len());
        let remedy = "ask for fewer features or repeats";
        Error::check_limit("features × repeats × clusters", cells, MAX_RESULT_CELLS, remedy)?;
        let row_moves = vec![0; before.labels().len() * n_groups];
        Ok(Self {
            before,
            n_groups,
            options: *options,
            flows: Vec::with_capacity(cells),
            row_moves,
        })
    }

    /// The repeats, in runs whose shuffles are small enough to hold together.
    pub fn rounds(&self) -> Vec<Range<usize>> {
        let size =
            (ROUND_CELLS / self.before.labels().len()).clamp(ROUND_REPEATS.0, ROUND_REPEATS.1);
        blocks(0..self.options.n_repeats, size).collect()
    }

    /// The row that each row takes its values from in this repeat.
    pub fn shuffle(&self, repeat: usize) -> Vec<u32> {
        let mut donors: Vec<u32> = (0..self.before.labels().len() as u32).collect();
        donors.shuffle(&mut random::stream(self.options.seed, &[repeat as u64]));
        donors
    }

    /// Counts the model's answer for the rows from `start` on.
    pub fn record(
        &mut self,
        group: usize,
        repeat: usize,
        start: usize,
        answer: Assigned<'_>,
    ) -> Result<()> {
        self.before.check_block(start, &answer)?;
        if group >= self.n_groups || repeat >= self.options.n_repeats {
            return Err(Error::data(format!("there is no group {group} in a repeat {repeat}")));
        }
        self.make_room(repeat + 1);
        let n_labels = self.before.sizes().len();
        let flows = &mut self.flows[(repeat * self.n_groups + group) * n_labels..][..n_labels];
        let (before, after) = (self.before.labels(), answer.labels());
        let moves = &mut self.row_moves[group * before.len() + start..];
        dispatch!(simd::level(), simd => count_moves(simd, &before[start..], &after, flows, moves));
        Ok(())
    }

    /// Zeroing the flows of all repeats at once could take a second, which nobody can cancel.
    fn make_room(&mut self, n_repeats: usize) {
        let cells = n_repeats * self.n_groups * self.before.sizes().len();
        self.flows.resize(cells.max(self.flows.len()), Flow::default());
    }

    fn run_round(
        &mut self,
        predictor: &Predictor<'_>,
        changes: Changes<'_>,
        first_repeat: usize,
        monitor: &Monitor,
    ) -> Result<()> {
        self.make_room(first_repeat + changes.n_variants());
        let (before, n_labels) = (self.before.labels(), self.before.sizes().len());
        let n_groups = self.n_groups;
        let n_changes = n_groups * changes.n_variants();
        let size = chunk_rows(before.len(), n_changes);
        let total = Mutex::new(&mut self.flows[first_repeat * n_groups * n_labels..]);
        let mut chunks: Vec<_> =
            blocks(0..before.len(), size).map(|rows| (rows, Vec::new())).collect();
        for of_group in self.row_moves.chunks_mut(before.len()) {
            of_group.chunks_mut(size).zip(&mut chunks).for_each(|(part, chunk)| chunk.1.push(part));
        }
        let level = simd::level();
        chunks.into_par_iter().try_for_each(|(rows, mut row_moves)| {
            monitor.check()?;
            let first = rows.start;
            if first_repeat == 0 {
                // They are zero already, but one sweep fetches them faster than scattered counts.
                row_moves.iter_mut().for_each(|moves| moves.fill(0));
            }
            let mut flows = vec![Flow::default(); n_changes * n_labels];
            let sink: &mut Sink<'_> = &mut |Slot { group, variant, start }, answer| {
                let flows = &mut flows[(variant * n_groups + group) * n_labels..][..n_labels];
                let (after, moves) = (answer.labels(), &mut row_moves[group][start - first..]);
                dispatch!(level, simd => count_moves(simd, &before[start..], &after, flows, moves));
                Ok(())
            };
            predictor.engine.reassign(rows, changes, sink, monitor)?;
            let mut total = total.lock().unwrap_or_else(PoisonError::into_inner);
            for (total, flow) in total.iter_mut().zip(flows) {
                total.left += flow.left;
                total.entered += flow.entered;
            }
            Ok(())
        })
    }

    /// Scores every shuffle.
    pub fn finish(mut self, monitor: &Monitor) -> Result<Smart> {
        self.make_room(self.options.n_repeats);
        let SmartOptions { metric, average, n_repeats, .. } = self.options;
        let (clusters, n_labels) = (self.before.clusters(), self.before.sizes().len());
        let mut per_cluster = vec![Spread::default(); self.n_groups * clusters.len()];
        let score_group = |(group, spreads): (usize, &mut [Spread])| {
            monitor.check()?;
            let score = |repeat| {
                let flows = &self.flows[(repeat * self.n_groups + group) * n_labels..][..n_labels];
                Scores::of(&self.before, flows, metric, average)
            };
            let scores: Vec<Scores> = (0..n_repeats).map(score).collect();
            for (cluster, spread) in spreads.iter_mut().enumerate() {
                *spread = Spread::of(scores.iter().map(|scores| scores.per_cluster[cluster]));
            }
            Ok(Spread::of(scores.iter().map(|scores| scores.overall)))
        };
        let groups = per_cluster.par_chunks_mut(clusters.len()).enumerate();
        let overall =
            groups.with_min_len(SCORED_TOGETHER).map(score_group).collect::<Result<_>>()?;
        let per_cluster = Array2::from_shape_vec((self.n_groups, clusters.len()), per_cluster);
        let per_cluster = per_cluster.expect("a spread per cell");
        let shape = (self.before.labels().len(), self.n_groups).f();
        let row_moves = Array2::from_shape_vec(shape, self.row_moves).expect("a count per cell");
        Ok(Smart { overall, clusters, per_cluster, row_moves })
    }
}

/// Visits only the rows that moved, found 32 at a time, since a branch per row would mispredict.
#[simd]
fn count_moves<S: Simd>(
    simd: S,
    before: &[u32],
    after: &[u32],
    flows: &mut [Flow],
    row_moves: &mut [u16],
) {
    let (whole, rest) = after.as_chunks::<32>();
    for ((after, before), row_moves) in
        whole.iter().zip(before.as_chunks::<32>().0).zip(row_moves.as_chunks_mut::<32>().0)
    {
        let mut moved = 0;
        for half in [0, 16] {
            let old = u32x16::from_slice(simd, &before[half..half + 16]);
            moved |=
                old.simd_ne(u32x16::from_slice(simd, &after[half..half + 16])).to_bitmask() << half;
        }
        for lane in 0..32 {
            row_moves[lane] += u16::from(before[lane] != after[lane]);
        }
        while moved != 0 {
            let lane = moved.trailing_zeros() as usize % 32;
            moved &= moved - 1;
            count_move(flows, before[lane], after[lane]);
        }
    }
    for (row, &new) in
        (after.len() - rest.len()..).zip(rest).filter(|&(row, &new)| before[row] != new)
    {
        count_move(flows, before[row], new);
        row_moves[row] += 1;
    }
}
