//! Rows as points, class by class, and the loops that visit them.

use std::ops::Range;

use tabsight_base::distance::Points;
use tabsight_base::{Monitor, Result};

use super::Route;
use super::index::Index;
use crate::encoded::{count_levels, gather};

/// The queries that share one pass over the points.
pub(crate) const BATCH_ROWS: usize = 32;
/// In a scan, the distance between two points of one group. No other distance exceeds 1.
const APART: f64 = 2.0;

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
    /// Points of one group are never neighbours. Without groups, each point is a group.
    pub groups: Vec<u32>,
    pub is_grouped: bool,
    pub monitor: &'m Monitor,
    /// 0, 1, 2, ...: the points in the order in which a scan passes them.
    pub(super) identity: Vec<u32>,
    pub(super) index: Option<Index>,
    pub(super) route: Route,
}

impl<'m> Cloud<'m> {
    /// The points at `order`, with `class_of` ascending from 0 without a gap. Its rows are `order`.
    pub fn rearranged(&self, order: Vec<usize>, class_of: Vec<usize>) -> Result<Self> {
        let (points, keys) = (self.points.take(&order, self.monitor)?, gather(&self.keys, &order));
        let groups = self.is_grouped.then(|| gather(&self.groups, &order));
        Ok(Self::new(points, keys, order, class_of, groups, self.monitor))
    }

    /// A cloud without a tree. `class_of` ascends from 0 without a gap.
    pub fn new(
        points: Points,
        keys: Vec<u32>,
        rows: Vec<usize>,
        class_of: Vec<usize>,
        groups: Option<Vec<u32>>,
        monitor: &'m Monitor,
    ) -> Self {
        let mut classes: Vec<Range<usize>> = Vec::new();
        for run in class_of.chunk_by(usize::eq) {
            let start = classes.last().map_or(0, |last| last.end);
            classes.push(start..start + run.len());
        }
        let (identity, is_grouped) = (Vec::from_iter(0..rows.len() as u32), groups.is_some());
        let groups = groups.unwrap_or_else(|| identity.clone());
        let (index, route) = (None, Route::Pairs);
        Self {
            points,
            keys,
            rows,
            class_of,
            classes,
            groups,
            is_grouped,
            monitor,
            identity,
            index,
            route,
        }
    }

    /// The number of points in each group.
    pub fn group_sizes(&self) -> Vec<usize> {
        let n_groups = self.groups.iter().max().map_or(0, |&last| last as usize + 1);
        count_levels(self.groups.iter().copied(), n_groups)
    }

    /// How many neighbours every point can have.
    pub fn most_neighbours(&self) -> usize {
        self.len() - self.group_sizes().into_iter().max().unwrap_or(0)
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// The points of the class of `point`. In a large cloud this is quicker than `class_of`.
    #[inline]
    pub fn class_around(&self, point: usize) -> &Range<usize> {
        &self.classes[self.classes.partition_point(|class| class.end <= point)]
    }

    /// The points in the order of their rows.
    pub fn in_row_order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.len()).collect();
        order.sort_by_key(|&point| self.rows[point]);
        order
    }

    /// Calls `visit(query, first, distances)` for each of the points at `queries` and all points
    /// in `among` other than itself. The rest of its group lie further off than any other point.
    pub fn scan(
        &self,
        queries: &[usize],
        among: Range<usize>,
        mut visit: impl FnMut(usize, usize, &[f64]),
    ) -> Result<()> {
        let batch = self.points.batch(queries.iter().copied());
        let mut screened = Vec::new();
        self.points.scan(among, &batch, self.monitor, |query, first, distances| {
            let mut distances = distances;
            if self.is_grouped {
                let (own, pairs) =
                    (self.groups[queries[query]], distances.iter().zip(&self.groups[first..]));
                screened.clear();
                screened.extend(pairs.map(|(&it, &group)| if group == own { APART } else { it }));
                distances = &screened;
            }
            match queries[query].checked_sub(first).filter(|&own| own < distances.len()) {
                None => visit(query, first, distances),
                Some(own) => {
                    visit(query, first, &distances[..own]);
                    visit(query, first + own + 1, &distances[own + 1..]);
                }
            }
        })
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
