//! Reassigning changed rows without recomputing their distances.
//!
//! With P = U·Uᵀ, a step δ in some columns turns the squared distance d into d + δ·(2g + Pδ), where
//! g = P(x − centre) is the same for every shuffle or grid point. So a changed row costs a few
//! operations per cluster, however many columns there are.

use std::borrow::Cow;
use std::ops::Range;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;
use tabsight_base::{Monitor, Result, Table, simd::Level};

use super::memberships::{Answers, nearest};
use super::tile::{Reader, Tile, combine, each, splat};
use super::{CANCELLATION, Changes, Engine, Native, Sink, Slot, TILE_ROWS, Variants, blocks};
use crate::encoder::Costs;
use crate::rows::Rows;
use crate::{Quadratic, Scaling};

pub(crate) struct Incremental {
    model: Quadratic,
    rows: Rows,
    level: Level,
}

impl Incremental {
    pub fn new(model: Quadratic, table: &Table<'_>, monitor: &Monitor) -> Result<Self> {
        table.check_not_empty()?;
        model.check_width(table.n_columns())?;
        let rows = Scaling::read(&model.scalings, table, monitor)?;
        Ok(Self { model, rows, level: tabsight_base::simd::level() })
    }
}

impl Engine for Incremental {
    fn reassign(
        &self,
        rows: Range<usize>,
        changes: Changes<'_>,
        sink: &mut Sink<'_>,
        monitor: &Monitor,
    ) -> Result<()> {
        let couplings = changes.groups.iter().map(|group| self.model.couplings(group, monitor));
        let couplings: Vec<Vec<f64>> = couplings.collect::<Result<_>>()?;
        dispatch!(self.level, simd => reassign(simd, self, rows, changes, &couplings, sink, monitor))
    }

    fn native(&self) -> Result<Option<Native<'_>>> {
        Ok(Some(Native { costs: Cow::Owned(Costs::of(&self.model)?), rows: &self.rows }))
    }
}

fn flat<D: ndarray::Dimension>(array: &ndarray::Array<f64, D>) -> &[f64] {
    array.as_slice().expect("the model's arrays are in standard layout")
}

impl Quadratic {
    /// 2·P between each of `columns` and those before it, cluster by cluster; empty if diagonal.
    fn couplings(&self, columns: &[usize], monitor: &Monitor) -> Result<Vec<f64>> {
        let mut couplings = Vec::new();
        let Some((factors, _)) = self.factors.as_ref().filter(|_| columns.len() > 1) else {
            return Ok(couplings);
        };
        for factor in factors.outer_iter() {
            for (place, &column) in columns.iter().enumerate() {
                monitor.check()?;
                let with = |&other: &usize| 2.0 * factor.row(column).dot(&factor.row(other));
                couplings.extend(columns[..place].iter().map(with));
            }
        }
        Ok(couplings)
    }
}

/// A tile of rows and its distances to the centres.
struct Measured<S: Simd> {
    /// Per column.
    values: Vec<Tile<S>>,
    /// Per cluster and column, (x − centre)·U; empty if U is diagonal.
    whitened: Vec<Tile<S>>,
    /// Per cluster.
    distances: Vec<Tile<S>>,
}

impl<S: Simd> Measured<S> {
    fn new(simd: S, model: &Quadratic) -> Self {
        let tiles = |count: usize| vec![splat(simd, 0.0); count];
        Self {
            values: tiles(model.centres.ncols()),
            whitened: tiles(if model.factors.is_some() { model.centres.len() } else { 0 }),
            distances: tiles(model.n_clusters()),
        }
    }
}

#[simd]
fn measure<S: Simd>(simd: S, model: &Quadratic, tile: &mut Measured<S>) {
    let width = tile.values.len();
    for (cluster, distance) in tile.distances.iter_mut().enumerate() {
        let centre = &flat(&model.centres)[cluster * width..][..width];
        let mut sum = splat(simd, 0.0);
        if let Some((_, transposed)) = &model.factors {
            let transposed = &flat(transposed)[cluster * width * width..];
            let whitened = &mut tile.whitened[cluster * width..][..width];
            for ((gap, value), &centre) in whitened.iter_mut().zip(&tile.values).zip(centre) {
                *gap = each!(i => value[i] - centre);
            }
            // From the last column down, each gap is read for the last time as it is replaced.
            for column in (0..width).rev() {
                let white = combine(simd, &transposed[column * width..][..=column], whitened);
                whitened[column] = white;
                sum = each!(i => white[i].mul_add(white[i], sum[i]));
            }
        } else {
            let curvatures = &flat(&model.curvatures)[cluster * width..];
            for ((value, &centre), &curvature) in tile.values.iter().zip(centre).zip(curvatures) {
                let gap = each!(i => value[i] - centre);
                sum = each!(i => (gap[i] * curvature).mul_add(gap[i], sum[i]));
            }
        }
        *distance = sum;
    }
}

/// 2g and the diagonal of P, for one cluster and column.
#[inline(always)]
fn slope<S: Simd>(
    simd: S,
    model: &Quadratic,
    tile: &Measured<S>,
    cluster: usize,
    column: usize,
) -> (Tile<S>, f64) {
    let width = tile.values.len();
    let cell = cluster * width + column;
    let curvature = flat(&model.curvatures)[cell];
    let slope = if let Some((factors, _)) = &model.factors {
        let half =
            combine(simd, &flat(factors)[cell * width..][column..width], &tile.whitened[cell..]);
        each!(i => half[i] + half[i])
    } else {
        let (value, centre) = (&tile.values[column], flat(&model.centres)[cell]);
        each!(i => (value[i] - centre) * (2.0 * curvature))
    };
    (slope, curvature)
}

/// Whether no step in one column, whatever its size, can cancel too much of a distance.
#[inline(always)]
fn is_stable<S: Simd>(simd: S, distances: &[Tile<S>], slopes: &[(Tile<S>, f64)]) -> bool {
    let mut margin = splat(simd, 0.0);
    for (distance, (slope, curvature)) in distances.iter().zip(slopes) {
        // The lowest point of the parabola is d − slope² / (4·curvature).
        let scale = -0.25 / (curvature * (1.0 - CANCELLATION));
        margin = each!(i => margin[i].min((slope[i] * scale).mul_add(slope[i], distance[i])));
    }
    is_nowhere_negative(margin)
}

#[inline(always)]
fn is_nowhere_negative<S: Simd>(tile: Tile<S>) -> bool {
    tile[0].min(tile[1]).min(tile[2].min(tile[3])).simd_ge(0.0).all_true()
}

/// A tile of rows with one group of columns changed.
struct Changed<S: Simd> {
    /// Per cluster and column of the group.
    slopes: Vec<(Tile<S>, f64)>,
    /// Per column of the group: the new values, and how far they are from the old.
    values: Vec<Tile<S>>,
    steps: Vec<Tile<S>>,
    /// Per cluster.
    distances: Vec<Tile<S>>,
    afresh: Option<Measured<S>>,
}

/// Sets the distances of `changed` from those of `tile`.
#[simd]
fn step_distances<S: Simd>(
    simd: S,
    model: &Quadratic,
    tile: &Measured<S>,
    (columns, mut couplings): (&[usize], &[f64]),
    changed: &mut Changed<S>,
) {
    let Changed { slopes, values, steps, distances, afresh } = changed;
    steps.clear();
    for (new, &column) in values.iter().zip(columns) {
        steps.push(each!(i => new[i] - tile.values[column][i]));
    }
    let mut margin = splat(simd, 0.0);
    for (cluster, (before, after)) in tile.distances.iter().zip(distances.iter_mut()).enumerate() {
        let slopes = &slopes[cluster * steps.len()..][..steps.len()];
        let mut sum = *before;
        for (place, (step, (slope, curvature))) in steps.iter().zip(slopes).enumerate() {
            let mut rate = each!(i => step[i].mul_add(*curvature, slope[i]));
            if let Some(earlier) = couplings.split_off(..place).filter(|_| place > 0) {
                let coupled = combine(simd, earlier, steps);
                rate = each!(i => rate[i] + coupled[i]);
            }
            sum = each!(i => step[i].mul_add(rate[i], sum[i]));
        }
        margin = each!(i => margin[i].min(before[i].mul_add(-CANCELLATION, sum[i])));
        *after = sum;
    }
    if !is_nowhere_negative(margin) {
        let afresh = afresh.get_or_insert_with(|| Measured::new(simd, model));
        afresh.values.copy_from_slice(&tile.values);
        for (new, &column) in values.iter().zip(columns) {
            afresh.values[column] = *new;
        }
        measure(simd, model, afresh);
        distances.copy_from_slice(&afresh.distances);
    }
}

#[simd]
fn reassign<S: Simd>(
    simd: S,
    engine: &Incremental,
    rows: Range<usize>,
    changes: Changes<'_>,
    couplings: &[Vec<f64>],
    sink: &mut Sink<'_>,
    monitor: &Monitor,
) -> Result<()> {
    let (model, table, width) = (&engine.model, engine.rows.padded(), engine.rows.width());
    let (n_clusters, offsets) = (model.n_clusters(), &model.offsets[..]);
    let soft = changes.soft && model.is_soft();
    let (mut tile, mut own, mut donors) =
        (Measured::new(simd, model), Reader::new(simd), Vec::new());
    let distances = tile.distances.clone();
    let changed =
        &mut Changed { slopes: vec![], values: vec![], steps: vec![], distances, afresh: None };
    let mut answers = Answers::new(offsets, model.softness, soft);
    let share = TILE_ROWS.div_ceil(changes.groups.len());

    for rows in blocks(rows, TILE_ROWS) {
        own.seek(rows.clone(), width);
        for (column, values) in tile.values.iter_mut().enumerate() {
            *values = own.read(simd, table, column);
        }
        measure(simd, model, &mut tile);
        if let Variants::Donors(shuffles) = changes.variants {
            donors.resize_with(shuffles.len(), || Reader::new(simd));
            for (reader, of) in donors.iter_mut().zip(shuffles) {
                reader.seek(of[rows.clone()].iter().map(|&row| row as usize), width);
            }
        }
        for (group, (columns, couplings)) in changes.groups.iter().zip(couplings).enumerate() {
            changed.slopes.resize(n_clusters * columns.len(), (splat(simd, 0.0), 0.0));
            changed.values.resize(columns.len(), splat(simd, 0.0));
            for (place, &column) in columns.iter().enumerate() {
                for cluster in 0..n_clusters {
                    changed.slopes[cluster * columns.len() + place] =
                        slope(simd, model, &tile, cluster, column);
                }
            }
            // The usual case needs only the winner, so its distances never leave the registers.
            let is_plain =
                !soft && columns.len() == 1 && is_stable(simd, &tile.distances, &changed.slopes);
            for variant in 0..changes.n_variants() {
                monitor.check()?;
                for (place, (new, &column)) in changed.values.iter_mut().zip(columns).enumerate() {
                    *new = match changes.variants {
                        Variants::Donors(_) => donors[variant].read(simd, table, column),
                        Variants::Points(points) => {
                            splat(simd, model.scalings[column].apply(points[variant][place]))
                        }
                    };
                }
                if let Variants::Donors(shuffles) = changes.variants
                    && group * share < TILE_ROWS
                {
                    // Donors lie all over memory: ask for the next tile's, a few with each group.
                    let ahead =
                        shuffles[variant].get(rows.end + group * share..).unwrap_or_default();
                    ahead.iter().take(share).for_each(|&row| engine.rows.prefetch(row as usize));
                }
                let found = if is_plain {
                    let step = each!(i => changed.values[0][i] - tile.values[columns[0]][i]);
                    let (slopes, before) =
                        (&changed.slopes[..n_clusters], &tile.distances[..n_clusters]);
                    nearest(
                        simd,
                        n_clusters,
                        #[inline(always)]
                        |cluster, i| {
                            let (slope, curvature) = &slopes[cluster];
                            let rate = step[i].mul_add(*curvature, slope[i]);
                            step[i].mul_add(rate, before[cluster][i]) + offsets[cluster]
                        },
                    )
                } else {
                    step_distances(simd, model, &tile, (columns, couplings), changed);
                    nearest(
                        simd,
                        n_clusters,
                        #[inline(always)]
                        |cluster, i| changed.distances[cluster][i] + offsets[cluster],
                    )
                };
                let answer = answers.of(simd, found, &mut changed.distances, rows.len())?;
                sink(Slot { group, variant, start: rows.start }, answer)?;
            }
        }
        monitor.advance(rows.len() * changes.groups.len() * changes.n_variants())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use ndarray::{Array1, Array2, Array3, array};
    use rand::RngExt;
    use tabsight_base::{random, simd};

    use super::*;
    use crate::{Assigned, Precision};

    /// The posterior probabilities of one row, straight from the definition.
    fn posterior(row: &Array1<f64>, means: &Array2<f64>, factors: &Array3<f64>) -> Array1<f64> {
        let density = Array1::from_shape_fn(means.nrows(), |cluster| {
            let factor = factors.index_axis(ndarray::Axis(0), cluster);
            let white = (row - &means.row(cluster)).dot(&factor);
            factor.diag().product() * (-0.5 * white.dot(&white)).exp()
        });
        &density / density.sum()
    }

    #[test]
    fn every_level_matches_the_definition() -> Result<()> {
        let mut rng = random::stream(0, &[]);
        let data = Array2::from_shape_simple_fn((45, 11), || rng.random_range(-1.0..1.0));
        let means = Array2::from_shape_simple_fn((3, 11), || rng.random_range(-1.0..1.0));
        let factors = Array3::from_shape_fn((3, 11, 11), |(_, i, j)| {
            if i > j { 0.0 } else { rng.random_range(-0.3..0.3) + f64::from(u8::from(i == j)) }
        });
        let precision = Precision::Cholesky(factors.view());
        let model =
            Quadratic::gaussian_mixture(array![1.0, 1.0, 1.0].view(), means.view(), precision)?;
        let donors = [(0..45).rev().collect::<Vec<u32>>()];
        let (groups, monitor) = ([vec![10], vec![0, 3, 9]], Monitor::default());
        let mut engine = Incremental::new(model, &Table::from_array(data.view())?, &monitor)?;
        for ((name, level), soft) in
            simd::levels().into_iter().flat_map(|l| [(l, false), (l, true)])
        {
            engine.level = level;
            let mut n_checked = 0;
            let sink: &mut Sink<'_> = &mut |slot, answer| {
                for (at, row) in (slot.start..slot.start + answer.n_rows()).enumerate() {
                    let mut changed = data.row(row).to_owned();
                    groups[slot.group].iter().for_each(|&j| changed[j] = data[[44 - row, j]]);
                    let expected = posterior(&changed, &means, &factors);
                    let largest = expected[answer.labels()[at] as usize];
                    assert!(expected.iter().all(|&other| other <= largest), "{name}");
                    if let Assigned::Memberships(found) = answer {
                        assert!((expected - found.row(at)).abs().sum() < 1e-12, "{name}");
                    }
                    n_checked += 1;
                }
                Ok(())
            };
            let changes = Changes { groups: &groups, variants: Variants::Donors(&donors), soft };
            engine.reassign(0..45, changes, sink, &monitor)?;
            assert_eq!(n_checked, 90);
        }
        Ok(())
    }
}
