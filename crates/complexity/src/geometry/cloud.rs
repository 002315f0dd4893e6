//! Rows as points, class by class, and the loops that visit them.

use std::ops::Range;

use rand::Rng;
use rayon::prelude::*;
use tabsight_base::distance::{Gower, Points};
use tabsight_base::{Monitor, Result};

use super::Shortlist;
use crate::problem::{Outcome, Problem, Purpose};

/// The queries that share one pass over the points.
pub(crate) const BATCH_ROWS: usize = 32;

/// Points sorted by class and then by row. Regression has one class.
pub(crate) struct Cloud<'m> {
    pub points: Points,
    /// Odd random numbers that order tied distances.
    pub keys: Vec<u32>,
    /// Each point's row in the problem.
    pub rows: Vec<usize>,
    pub class_of: Vec<usize>,
    /// The points of each class.
    pub classes: Vec<Range<usize>>,
    pub monitor: &'m Monitor,
}

impl<'m> Cloud<'m> {
    /// The points of the ascending `rows`, among which every class occurs.
    pub fn new(problem: &Problem<'_>, mut rows: Vec<usize>, monitor: &'m Monitor) -> Result<Self> {
        let class = |&row: &usize| match &problem.outcome {
            Outcome::Classes(classes) => classes.of_row[row] as usize,
            Outcome::Values(_) => 0,
        };
        problem.columns.check_resolution()?;
        rows.sort_by_key(class);
        let gower = Gower::fit(&problem.features, monitor)?;
        let points = gower.points(&problem.features.take_rows(&rows), monitor)?;
        let rng = &mut problem.stream(Purpose::Ties, 0);
        let keys = rows.iter().map(|_| rng.next_u32() | 1).collect();
        let class_of = rows.iter().map(class).collect();
        Ok(Self::grouped(points, keys, rows, class_of, monitor))
    }

    /// The points at `order`, with `class_of` ascending from 0 without a gap. Its rows are `order`.
    pub fn regroup(&self, order: Vec<usize>, class_of: Vec<usize>) -> Result<Self> {
        let keys = order.iter().map(|&point| self.keys[point]).collect();
        Ok(Self::grouped(
            self.points.take(&order, self.monitor)?,
            keys,
            order,
            class_of,
            self.monitor,
        ))
    }

    fn grouped(
        points: Points,
        keys: Vec<u32>,
        rows: Vec<usize>,
        class_of: Vec<usize>,
        monitor: &'m Monitor,
    ) -> Self {
        let mut classes: Vec<Range<usize>> = Vec::new();
        for run in class_of.chunk_by(usize::eq) {
            let start = classes.last().map_or(0, |last| last.end);
            classes.push(start..start + run.len());
        }
        Self { points, keys, rows, class_of, classes, monitor }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The points in the order of their rows.
    pub fn in_row_order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.sort_by_key(|&point| self.rows[point]);
        order
    }

    /// Calls `visit(query, first, distances)` for each of the points at `queries` and all points
    /// in `among` other than itself.
    pub fn scan(
        &self,
        queries: &[usize],
        among: Range<usize>,
        mut visit: impl FnMut(usize, usize, &[f64]),
    ) -> Result<()> {
        let batch = self.points.batch(queries.iter().copied());
        self.points.scan(among, &batch, self.monitor, |query, first, distances| {
            match queries[query].checked_sub(first).filter(|&own| own < distances.len()) {
                None => visit(query, first, distances),
                Some(own) => {
                    visit(query, first, &distances[..own]);
                    visit(query, first + own + 1, &distances[own + 1..]);
                }
            }
        })
    }

    /// Runs `work` in parallel on batches of points of one class, with a state for each point, as
    /// the stage `label` of the monitor.
    pub fn for_each_batch<T: Send>(
        &self,
        label: &'static str,
        mut states: &mut [T],
        work: impl Fn(&[usize], Range<usize>, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        self.monitor.begin(label, self.len());
        let mut batches = Vec::new();
        for class in &self.classes {
            let (own, rest) = states.split_at_mut(class.len());
            let starts = class.clone().step_by(BATCH_ROWS);
            batches.extend(starts.zip(own.chunks_mut(BATCH_ROWS)).map(|batch| (class, batch)));
            states = rest;
        }
        batches.into_par_iter().with_max_len(1).try_for_each(|(class, (start, states))| {
            let queries: Vec<usize> = (start..start + states.len()).collect();
            work(&queries, class.clone(), states)?;
            self.monitor.advance(queries.len())
        })
    }

    /// For each point, its `length` nearest others.
    pub fn shortlists(&self, length: usize) -> Result<Vec<Shortlist>> {
        let mut lists: Vec<_> = (0..self.len()).map(|_| Shortlist::new(length)).collect();
        self.for_each_batch("finding neighbours", &mut lists, |queries, _, lists| {
            self.scan(queries, 0..self.len(), |query, first, distances| {
                lists[query].offer_all(first, distances, self.keys[queries[query]], &self.keys);
            })
        })?;
        Ok(lists)
    }

    /// The nearest point to each of the `new` ones, which take over this cloud's keys in reverse.
    pub fn nearest_to(&self, new: &Points) -> Result<Vec<usize>> {
        self.monitor.begin("placing new points", new.n_rows());
        let mut nearest = vec![0; new.n_rows()];
        let batches = nearest.par_chunks_mut(BATCH_ROWS).with_max_len(1).enumerate();
        batches.try_for_each(|(index, nearest)| {
            let start = index * BATCH_ROWS;
            let batch = new.batch(start..start + nearest.len());
            let mut lists: Vec<_> = nearest.iter().map(|_| Shortlist::new(1)).collect();
            self.points.scan(0..self.len(), &batch, self.monitor, |query, first, distances| {
                let key = self.keys[start + query].reverse_bits() | 1;
                lists[query].offer_all(first, distances, key, &self.keys);
            })?;
            nearest.iter_mut().zip(lists).for_each(|(slot, list)| *slot = list.links()[0].to);
            self.monitor.advance(nearest.len())
        })?;
        Ok(nearest)
    }

    /// Writes the point at `position` on the way between two others. Where either has a gap, the
    /// nearer one's value stands in. A level comes from the point that `donor` names.
    pub fn interpolate(
        &self,
        ends: [usize; 2],
        position: f64,
        mut donor: impl FnMut() -> usize,
        out: &mut [f64],
    ) {
        for (column, slot) in out.iter_mut().enumerate() {
            *slot = if self.points.is_categorical(column) {
                self.points.coordinate(donor(), column)
            } else {
                let values = ends.map(|end| self.points.coordinate(end, column));
                let between = values[0] + position * (values[1] - values[0]);
                if between.is_nan() { values[usize::from(position > 0.5)] } else { between }
            };
        }
    }
}
