//! The nearest reference of every changed copy of a row, from one set of distances.
//!
//! Take a group's terms out of the row's distances, and what is left bounds the distance of every
//! copy from below. One pass over the references then serves all shuffles or grid points, and most
//! references are dismissed by the bound alone.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;
use tabsight_base::distance::{GOWER_BITS, NO_ROW, Norm, minimum};
use tabsight_base::{Monitor, Result, quantile, simd::Level};

use super::{Nearest, Space};
use crate::engine::{Changes, Engine, Sink, Slot, Variants, blocks};
use crate::{Assigned, Mixed, Prediction};

/// Rows whose distances are held together, so that each column of references is fetched once.
const BATCH_ROWS: usize = 8;
/// References dismissed by one test.
const STRIDE: usize = 16;
/// As shares of a typical distance: the rounding error within which distances tie, and the size
/// from which taking an outlier's term out of a distance would leave too few digits.
const TIE: f64 = 1e-13;
const OUTLYING: f64 = 1e6;

const EUCLIDEAN: u8 = 0;
const MANHATTAN: u8 = 1;
const GOWER: u8 = 2;
const GOWER_WITH_GAPS: u8 = 3;

pub(super) struct Search {
    stand_in: Arc<Nearest>,
    /// The references' coordinates, axis by axis, each padded to `n_padded`.
    axes: Vec<f64>,
    n_padded: usize,
    /// The axis of each table column that has one.
    axis_of: Vec<Option<usize>>,
    /// The axes on which some row has a gap.
    gap_axes: Vec<usize>,
    tie: f64,
    outlying: f64,
    level: Level,
}

/// One row's distances to the references; under Gower, as sums over `counts` of columns.
#[derive(Clone)]
struct Query {
    sums: Vec<f64>,
    counts: Vec<f64>,
    nearest: usize,
}

/// A row's copies, which differ from it on some axes.
#[derive(Default)]
struct Copies {
    axes: Vec<usize>,
    old: Vec<f64>,
    /// Copies × axes.
    new: Vec<f64>,
    /// Per copy, the distance to beat and the reference that set it.
    found: Vec<(f64, usize)>,
}

impl Search {
    pub fn new(stand_in: Arc<Nearest>, monitor: &Monitor) -> Result<Self> {
        let (points, references) = (&stand_in.points, &stand_in.references.points);
        let n_padded = references.n_rows().next_multiple_of(STRIDE);
        let mut axes = vec![0.0; n_padded * references.n_columns()];
        let mut axis_of = vec![None; stand_in.n_columns];
        let mut gap_axes = Vec::new();
        let is_gower = matches!(stand_in.space, Space::Gower(..));
        for (axis, column) in stand_in.space.columns().into_iter().enumerate() {
            monitor.check()?;
            axis_of[column] = Some(axis);
            for row in 0..references.n_rows() {
                axes[axis * n_padded + row] = references.coordinate(row, axis);
            }
            if is_gower && (0..points.n_rows()).any(|row| points.coordinate(row, axis).is_nan()) {
                gap_axes.push(axis);
            }
        }
        let (tie, outlying) = if is_gower {
            let scale = if gap_axes.is_empty() { points.n_columns() as f64 } else { 1.0 };
            (scale * 0.5f64.powi(GOWER_BITS as i32 - 3), f64::INFINITY)
        } else {
            let typical = typical_distance(&stand_in, monitor)?;
            (TIE * typical, OUTLYING * typical)
        };
        let level = tabsight_base::simd::level();
        Ok(Self { stand_in, axes, n_padded, axis_of, gap_axes, tie, outlying, level })
    }

    fn axis(&self, axis: usize) -> &[f64] {
        &self.axes[axis * self.n_padded..][..self.n_padded]
    }

    fn measure(&self, rows: Range<usize>, queries: &mut [Query], monitor: &Monitor) -> Result<()> {
        let (points, references) = (&self.stand_in.points, &self.stand_in.references);
        let batch = points.batch(rows.clone());
        references.points.scan(
            0..references.labels.len(),
            &batch,
            monitor,
            |at, first, found| {
                queries[at].sums[first..][..found.len()].copy_from_slice(found);
            },
        )?;
        for (row, query) in rows.zip(queries) {
            if let Space::Gower(..) = self.stand_in.space {
                dispatch!(self.level, simd => undo_mean(simd, self, row, query));
            }
            if references.places[row] != NO_ROW {
                query.sums[references.places[row] as usize] = f64::INFINITY;
            }
            let least = minimum(&query.sums);
            query.nearest = query.sums.iter().position(|&sum| sum == least).unwrap_or(0);
        }
        Ok(())
    }

    /// The label of one copy of `row`, once the search has run.
    fn label(
        &self,
        row: usize,
        query: &Query,
        copies: &Copies,
        copy: usize,
        monitor: &Monitor,
    ) -> Result<u32> {
        let Nearest { points, references, assignment, .. } = &*self.stand_in;
        let new = &copies.new[copy * copies.axes.len()..][..copies.axes.len()];
        if new.iter().zip(&copies.old).all(|(new, old)| new.to_bits() == old.to_bits()) {
            return Ok(assignment.labels()[row]);
        }
        let nearest = copies.found[copy].1;
        if query.sums[nearest] <= self.outlying {
            return Ok(references.labels[nearest]);
        }
        let changed = points.derive(1, monitor, |_, out| {
            (0..out.len()).for_each(|axis| out[axis] = points.coordinate(row, axis));
            copies.axes.iter().zip(new).for_each(|(&axis, &value)| out[axis] = value);
        })?;
        Ok(references.label(&changed, &[row as u32], monitor)?[0])
    }
}

/// The median of the positive distances from a few references to all.
fn typical_distance(stand_in: &Nearest, monitor: &Monitor) -> Result<f64> {
    let references = &stand_in.references.points;
    let batch = references.batch(0..references.n_rows().min(BATCH_ROWS));
    let mut distances = vec![f64::MIN_POSITIVE];
    references.scan(0..references.n_rows(), &batch, monitor, |_, _, found| {
        distances.extend(found.iter().filter(|&&distance| distance > 0.0));
    })?;
    let middle = distances.len() / 2;
    Ok(quantile::order_statistics(&mut distances, &[middle])[0])
}

impl Engine for Search {
    fn reassign(
        &self,
        rows: Range<usize>,
        changes: Changes<'_>,
        sink: &mut Sink<'_>,
        monitor: &Monitor,
    ) -> Result<()> {
        let Nearest { points, space, assignment, .. } = &*self.stand_in;
        let n_copies = changes.n_variants();
        let counts = vec![points.n_columns() as f64; self.n_padded];
        let blank = Query { sums: vec![f64::INFINITY; self.n_padded], counts, nearest: 0 };
        let mut queries = vec![blank; BATCH_ROWS];
        let mut copies = Copies::default();
        let mut labels = vec![[0; BATCH_ROWS]; n_copies];
        for rows in blocks(rows, BATCH_ROWS) {
            self.measure(rows.clone(), &mut queries, monitor)?;
            for (group, columns) in changes.groups.iter().enumerate() {
                let placed = || {
                    let axes = columns.iter().map(|&column| self.axis_of[column]).enumerate();
                    axes.filter_map(|(place, axis)| Some((place, axis?)))
                };
                copies.axes = placed().map(|(_, axis)| axis).collect();
                for (at, (row, query)) in rows.clone().zip(&queries).enumerate() {
                    if copies.axes.is_empty() {
                        labels.iter_mut().for_each(|labels| labels[at] = assignment.labels()[row]);
                        continue;
                    }
                    copies.old.clear();
                    copies.old.extend(placed().map(|(_, axis)| points.coordinate(row, axis)));
                    copies.new.clear();
                    for copy in 0..n_copies {
                        copies.new.extend(placed().map(|(place, axis)| match changes.variants {
                            Variants::Donors(of) => points.coordinate(of[copy][row] as usize, axis),
                            Variants::Points(grid) => space.coordinate(axis, grid[copy][place]),
                        }));
                    }
                    let copies = &mut copies;
                    dispatch!(self.level, simd => match space {
                        Space::Plain(Norm::SquaredEuclidean, _) => {
                            search::<_, EUCLIDEAN>(simd, self, query, copies, monitor)
                        }
                        Space::Plain(..) => search::<_, MANHATTAN>(simd, self, query, copies, monitor),
                        _ if self.gap_axes.is_empty() => {
                            search::<_, GOWER>(simd, self, query, copies, monitor)
                        }
                        _ => search::<_, GOWER_WITH_GAPS>(simd, self, query, copies, monitor),
                    })?;
                    for (copy, labels) in labels.iter_mut().enumerate() {
                        labels[at] = self.label(row, query, copies, copy, monitor)?;
                    }
                }
                for (variant, labels) in labels.iter().enumerate() {
                    let slot = Slot { group, variant, start: rows.start };
                    sink(slot, Assigned::Labels(&labels[..rows.len()]))?;
                }
            }
            monitor.advance(rows.len() * changes.groups.len() * n_copies)?;
        }
        Ok(())
    }

    fn assign_mixed(&self, mixed: Mixed<'_>, monitor: &Monitor) -> Result<Prediction> {
        let (points, columns) = (&self.stand_in.points, self.stand_in.space.columns());
        let queries = points.derive(mixed.sources.nrows(), monitor, |row, out| {
            for (axis, &column) in columns.iter().enumerate() {
                out[axis] = points.coordinate(mixed.sources[[row, column]] as usize, axis);
            }
        })?;
        self.stand_in.label(&queries, mixed.origins, monitor).map(Prediction::Labels)
    }
}

/// Turns Gower distances back into sums, and counts the columns that each sum is over.
#[simd]
fn undo_mean<S: Simd>(_: S, search: &Search, row: usize, query: &mut Query) {
    let points = &search.stand_in.points;
    if !search.gap_axes.is_empty() {
        query.counts.fill(points.n_columns() as f64);
    }
    for &axis in search.gap_axes.iter().filter(|&&axis| points.coordinate(row, axis).is_nan()) {
        for (count, value) in query.counts.iter_mut().zip(search.axis(axis)) {
            *count -= if value.is_nan() { 1.0 } else { 0.0 };
        }
    }
    let real = &mut query.sums[..search.stand_in.references.labels.len()];
    real.iter_mut().zip(&query.counts).for_each(|(sum, count)| *sum *= count);
}

/// The distances to a stride of references, as sums over counts of columns.
#[derive(Clone, Copy)]
struct Partial<S: Simd> {
    sums: [f64x8<S>; 2],
    counts: [f64x8<S>; 2],
}

impl<S: Simd> Partial<S> {
    /// Adds the terms of `values` on `axes`, or takes them out if `sign` is −1. An axis is the
    /// references' coordinates, and the term of a value against a gap.
    #[inline(always)]
    fn with_terms<const KIND: u8>(
        mut self,
        simd: S,
        (axes, start): (&[(&[f64], f64)], usize),
        values: &[f64],
        sign: f64,
    ) -> Self {
        for (&(axis, typical), &value) in axes.iter().zip(values) {
            let references = &axis[start..start + STRIDE];
            for half in 0..2 {
                let reference = f64x8::from_slice(simd, &references[8 * half..][..8]);
                let apart = reference - value;
                let mut term = match KIND {
                    EUCLIDEAN => apart * apart,
                    MANHATTAN => apart.abs(),
                    _ => apart.abs().min(1.0),
                };
                if KIND == GOWER_WITH_GAPS {
                    let neither = reference.is_nan() & f64x8::splat(simd, value).is_nan();
                    let counted = neither.select(f64x8::splat(simd, 0.0), f64x8::splat(simd, 1.0));
                    term = apart.is_nan().select(counted * typical, term);
                    self.counts[half] = counted.mul_add(sign, self.counts[half]);
                }
                self.sums[half] = term.mul_add(sign, self.sums[half]);
            }
        }
        self
    }

    /// Whether any distance might fall to `bound`, if up to `more` columns are still to be added.
    #[inline(always)]
    fn may_reach<const KIND: u8>(self, bound: f64, more: f64) -> bool {
        if KIND != GOWER_WITH_GAPS {
            return self.sums[0].min(self.sums[1]).simd_le(bound).any_true();
        }
        let low = self.sums[0].simd_le((self.counts[0] + more).max(1.0) * bound);
        (low | self.sums[1].simd_le((self.counts[1] + more).max(1.0) * bound)).any_true()
    }

    #[inline(always)]
    fn distances<const KIND: u8>(mut self) -> [f64x8<S>; 2] {
        for half in 0..if KIND == GOWER_WITH_GAPS { 2 } else { 0 } {
            self.sums[half] /= self.counts[half].max(1.0);
        }
        self.sums
    }
}

/// Finds each copy's nearest reference: the first of those that tie.
#[simd]
fn search<S: Simd, const KIND: u8>(
    simd: S,
    search: &Search,
    query: &Query,
    copies: &mut Copies,
    monitor: &Monitor,
) -> Result<()> {
    let typical = |axis| search.stand_in.points.gap_distance(axis).unwrap_or_default();
    let axes = Vec::from_iter(copies.axes.iter().map(|&axis| (search.axis(axis), typical(axis))));
    let (old, width) = (&copies.old[..], axes.len());
    macro_rules! rest_at {
        ($start:expr) => {{
            macro_rules! load {
                ($values:expr) => {{
                    let (low, high) = $values[$start..$start + STRIDE].split_at(8);
                    [f64x8::from_slice(simd, low), f64x8::from_slice(simd, high)]
                }};
            }
            let sums = load!(query.sums);
            let counts = if KIND == GOWER_WITH_GAPS { load!(query.counts) } else { sums };
            Partial { sums, counts }.with_terms::<KIND>(simd, (&axes, $start), old, -1.0)
        }};
    }

    // The row's own neighbour is a good first guess for every copy.
    let start = query.nearest / STRIDE * STRIDE;
    let rest = rest_at!(start);
    copies.found.clear();
    for new in copies.new.chunks_exact(width) {
        let [low, high] =
            rest.with_terms::<KIND>(simd, (&axes, start), new, 1.0).distances::<KIND>();
        copies.found.push((low.min(high).reduce_min() + search.tie, query.nearest));
    }
    let loosest = |found: &[(f64, usize)]| found.iter().fold(0.0, |most, found| found.0.max(most));
    let mut bound = loosest(&copies.found);

    for start in (0..search.n_padded).step_by(STRIDE) {
        let rest = rest_at!(start);
        if !rest.may_reach::<KIND>(bound, width as f64) {
            continue;
        }
        monitor.check()?;
        let mut improved = false;
        for (new, found) in copies.new.chunks_exact(width).zip(&mut copies.found) {
            let whole = rest.with_terms::<KIND>(simd, (&axes, start), new, 1.0);
            if whole.may_reach::<KIND>(found.0, 0.0) {
                let [low, high] = whole.distances::<KIND>();
                let least = low.min(high).reduce_min();
                if least <= found.0 {
                    let tied = least + search.tie;
                    let lanes =
                        low.simd_le(tied).to_bitmask() | high.simd_le(tied).to_bitmask() << 8;
                    *found =
                        ((least - search.tie).next_down(), start + lanes.trailing_zeros() as usize);
                    improved = true;
                }
            }
        }
        if improved {
            bound = loosest(&copies.found);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, Axis};
    use rand::RngExt;
    use tabsight_base::{Table, random, simd};

    use super::*;
    use crate::stand_in::Model;
    use crate::{Assignment, Distance, StandIn, StandInOptions};

    #[test]
    fn every_level_matches_a_full_search() -> Result<()> {
        let (mut rng, monitor) = (random::stream(0, &[]), Monitor::default());
        let cases = [Distance::Euclidean, Distance::Manhattan, Distance::Gower].map(|d| (d, 0.0));
        for (distance, gap_share) in cases.into_iter().chain([(Distance::Gower, 0.1)]) {
            let data = Array2::from_shape_fn((150, 4), |(row, column)| {
                let value = f64::from(rng.random_range(0..12)) + 9.0 * (row % 3) as f64;
                if column > 0 && rng.random_bool(gap_share) { f64::NAN } else { value }
            });
            let given = Assignment::new((0..150).map(|row| row % 3).collect(), 3, None)?;
            let options =
                StandInOptions { distance, nearest_only: true, ..StandInOptions::default() };
            let table = Table::from_array(data.view())?;
            let stand_in = StandIn::fit(&table, &given, &options, &monitor)?;
            let Model::Nearest(nearest) = &stand_in.model else { unreachable!() };
            let mut search = Search::new(nearest.clone(), &monitor)?;
            let origins: Vec<u32> = (0..150).collect();
            let donors = [origins.iter().rev().copied().collect::<Vec<_>>()];
            for group in [vec![2], vec![0, 1, 3]] {
                let (mut changed, mut reversed) = (data.clone(), data.view());
                reversed.invert_axis(Axis(0));
                group.iter().for_each(|&j| changed.column_mut(j).assign(&reversed.column(j)));
                let changed = Table::from_array(changed.view())?;
                let expected = stand_in.predict(&changed, Some(&origins), &monitor)?;
                assert_ne!(expected, stand_in.assignment().labels());
                let changes =
                    Changes { groups: &[group], variants: Variants::Donors(&donors), soft: false };
                for (name, level) in simd::levels() {
                    search.level = level;
                    let mut found = Vec::new();
                    let sink: &mut Sink<'_> = &mut |_, answer| {
                        found.extend_from_slice(&answer.labels());
                        Ok(())
                    };
                    search.reassign(0..150, changes, sink, &monitor)?;
                    assert_eq!(found, expected, "{name}, {distance:?}");
                }
            }
        }
        Ok(())
    }
}
