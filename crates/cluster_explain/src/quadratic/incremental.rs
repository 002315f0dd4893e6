//! Reassigning changed rows without recomputing their distances.
//!
//! With P = U·Uᵀ, a step δ in some columns turns the squared distance d into d + δ·(2g + Pδ), where
//! g = P(x − centre) is the same for every shuffle or grid point. So a changed row costs a few
//! operations per cluster, however many columns there are.

use std::ops::Range;

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;
use ndarray::{ArrayView2, ShapeBuilder};
use tabsight_base::{Error, Monitor, Result, Table, simd::Level};

use super::Quadratic;
use super::memberships::{nearest, soften};
use super::tile::{Reader, Tile, combine, each, splat};
use crate::engine::{Changes, Engine, Sink, Slot, TILE_ROWS, Variants, blocks};
use crate::rows::Rows;
use crate::{Assigned, Scaling};

/// A distance that shrinks below this share of itself has lost too many digits, as when an outlier
/// is replaced, and is computed afresh.
const CANCELLATION: f64 = 1e-6;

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

/// Writes the distances after `steps`, and says whether they can be trusted.
#[inline(always)]
fn step_distances<S: Simd>(
    simd: S,
    before: &[Tile<S>],
    slopes: &[(Tile<S>, f64)],
    mut couplings: &[f64],
    steps: &[Tile<S>],
    after: &mut [Tile<S>],
) -> bool {
    let mut margin = splat(simd, 0.0);
    for (cluster, (before, after)) in before.iter().zip(after).enumerate() {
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
    margin[0].min(margin[1]).min(margin[2].min(margin[3])).simd_ge(0.0).all_true()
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
    let n_clusters = model.n_clusters();
    let soft = changes.soft && model.is_soft();
    let (mut tile, mut afresh) = (Measured::new(simd, model), None);
    let (mut own, mut donors, mut slopes) = (Reader::new(simd), Vec::new(), Vec::new());
    let (mut news, mut steps) = (Vec::new(), Vec::new());
    let share = TILE_ROWS.div_ceil(changes.groups.len());
    let mut distances = tile.distances.clone();
    let mut memberships = vec![0.0; n_clusters * TILE_ROWS];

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
            slopes.clear();
            for cluster in 0..n_clusters {
                for &column in columns {
                    slopes.push(slope(simd, model, &tile, cluster, column));
                }
            }
            for variant in 0..changes.n_variants() {
                monitor.check()?;
                if let Variants::Donors(shuffles) = changes.variants {
                    // Donors lie all over memory: ask for the next tile's, a few with each group.
                    let ahead = shuffles[variant].get(rows.end + group * share..).unwrap_or_default();
                    let count = share.min(TILE_ROWS.saturating_sub(group * share));
                    ahead.iter().take(count).for_each(|&row| engine.rows.prefetch(row as usize));
                }
                news.clear();
                steps.clear();
                for (place, &column) in columns.iter().enumerate() {
                    let new = match changes.variants {
                        Variants::Donors(_) => donors[variant].read(simd, table, column),
                        Variants::Points(points) => {
                            splat(simd, model.scalings[column].apply(points[variant][place]))
                        }
                    };
                    news.push(new);
                    steps.push(each!(i => new[i] - tile.values[column][i]));
                }
                let (before, after) = (&tile.distances, &mut distances);
                // The same call twice, so that the usual case is compiled without its inner loops.
                let is_exact = match steps[..] {
                    [step] => step_distances(simd, before, &slopes, &[], &[step], after),
                    _ => step_distances(simd, before, &slopes, couplings, &steps, after),
                };
                if !is_exact {
                    let afresh = afresh.get_or_insert_with(|| Measured::new(simd, model));
                    afresh.values.copy_from_slice(&tile.values);
                    for (&column, new) in columns.iter().zip(&news) {
                        afresh.values[column] = *new;
                    }
                    measure(simd, model, afresh);
                    distances.copy_from_slice(&afresh.distances);
                }
                let (least, labels) = nearest(simd, &distances, &model.offsets);
                if !((least[0] + least[1]) + (least[2] + least[3])).is_finite().all_true() {
                    return Err(Error::data("the squared distances overflow; rescale the columns"));
                }
                let slot = Slot { group, variant, start: rows.start };
                if !soft {
                    sink(slot, Assigned::Labels(&labels[..rows.len()]))?;
                    continue;
                }
                soften(simd, &mut distances, &model.offsets, least, model.softness);
                for (vector, out) in
                    distances.as_flattened().iter().zip(memberships.chunks_exact_mut(8))
                {
                    f64x8::store_slice(vector, out);
                }
                let shape = (rows.len(), n_clusters).strides((1, TILE_ROWS));
                let view = ArrayView2::from_shape(shape, &memberships).expect("a tile per cluster");
                sink(slot, Assigned::Memberships(view))?;
            }
        }
        monitor.advance(rows.len() * changes.groups.len() * changes.n_variants())?;
    }
    Ok(())
}
