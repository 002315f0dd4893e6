//! Whether clusters are further apart than k-means finds them in a table without groups.
//!
//! The variance between k clusters cannot exceed that along the first k − 1 principal axes (Ding and
//! He, 2004). Their ratio is 1 if each cluster is a point on those axes, and 2/π for a normal
//! variable cut in half. Further axes of noise do not dilute it.

use ndarray::{Array2, ArrayView2, Axis, s};
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde::Serialize;
use tabsight_base::{Groups, Monitor, Result, Table, random};

use super::k_means;
use super::reference::{Reference, covariance, eigen};
use crate::labelled::Labelled;
use crate::standard::{Standard, centres};

pub(super) const NEEDS: &str = "Separation is not measured: it needs 2 to 50 clusters, 30 independent rows, and 5 for each cluster.";
const MAX_CLUSTERS: usize = 50;
const MIN_ROWS: usize = 30;
const MIN_ROWS_PER_CLUSTER: usize = 5;
const SAMPLE_ROWS: usize = 1_500;
const MAX_WIDTH: usize = 64;
/// A column takes part if the labels explain this share as much of it as of the leading one.
const LEAST_RELATIVE_SHARE: f64 = 0.1;
const N_REFERENCES: usize = 12;
/// Clear clusters lie this many standard deviations above the reference tables, and this share of
/// the way from those to 1. The share allows for shapes that the reference tables do not have.
const CLEAR_DEVIATIONS: f64 = 2.5;
const CLEAR_SHARE: f64 = 0.15;

/// How far apart the clusters are, beside what k-means finds in tables without groups.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Separation {
    /// From 0 to 1: the variance between the clusters, as a share of the most that it could be.
    pub value: f64,
    /// The mean value for k-means on tables with these columns' spreads and correlations, but one
    /// peak each.
    pub chance: f64,
    /// Whether `value` is well above `chance`.
    pub is_clear: bool,
}

pub(super) fn measure(
    data: &Labelled<'_>,
    usable: &[usize],
    seed: u64,
    monitor: &Monitor,
) -> Result<Option<Separation>> {
    let rows = independent_rows(data, seed);
    let labels = Groups::new(rows.iter().map(|&row| data.labels.codes()[row]));
    let (labels, n_clusters) = (labels.codes(), labels.n_groups());
    if !(2..=MAX_CLUSTERS).contains(&n_clusters)
        || rows.len() < MIN_ROWS.max(MIN_ROWS_PER_CLUSTER * n_clusters)
    {
        return Ok(None);
    }
    let table = data.dataset.features.take_rows(&rows);
    let standard = Standard::fit(
        &table,
        &telling_columns(&table, usable, labels, n_clusters),
        labels,
        MAX_WIDTH,
    );
    let points = standard.points(&table);
    let value = tightness(points.view(), labels, n_clusters);
    if !value.is_finite() {
        return Ok(None);
    }

    monitor.begin("clustering tables without groups", N_REFERENCES);
    let reference = Reference::fit(&standard, &points, &mut random::stream(seed, &[2]));
    let one = |draw: usize| {
        let rng = &mut random::stream(seed, &[3, draw as u64]);
        let points = reference.draw(rng);
        let labels = k_means::cluster(points.view(), n_clusters, rng);
        monitor.advance(1).map(|()| tightness(points.view(), &labels, n_clusters))
    };
    let found: Vec<f64> = (0..N_REFERENCES).into_par_iter().map(one).collect::<Result<_>>()?;
    let found = ndarray::aview1(&found);
    let chance = found.sum() / N_REFERENCES as f64;
    let needed = (CLEAR_DEVIATIONS * found.std(1.0)).max(CLEAR_SHARE * (1.0 - chance)).max(1e-6);
    Ok(Some(Separation { value, chance, is_clear: value - chance > needed }))
}

/// A sample by weight of the rows that are in a cluster, with at most one from each group.
fn independent_rows(data: &Labelled<'_>, seed: u64) -> Vec<usize> {
    let rng = &mut random::stream(seed, &[1]);
    let is_clustered =
        |&row: &usize| data.clusters.binary_search(&(data.labels.codes()[row] as usize)).is_ok();
    let mut rows: Vec<usize> = (0..data.labels.codes().len()).filter(is_clustered).collect();
    rows.shuffle(rng);
    if data.dataset.weights.is_some() {
        // Efraimidis and Spirakis (2006): the least exponential draws over the weights.
        let draw = |&row: &usize| {
            (-(1.0 - rand::RngExt::random::<f64>(rng)).ln() / data.weight(row)).abs().to_bits()
        };
        rows.sort_by_cached_key(draw);
    }
    if let Some(groups) = &data.dataset.groups {
        let mut is_taken = vec![false; groups.n_groups()];
        rows.retain(|&row| !std::mem::replace(&mut is_taken[groups.codes()[row] as usize], true));
    }
    rows.truncate(SAMPLE_ROWS);
    rows
}

/// The columns that the clusters differ in, so that those which were never clustered hide nothing.
fn telling_columns(
    table: &Table<'_>,
    usable: &[usize],
    labels: &[u32],
    n_clusters: usize,
) -> Vec<usize> {
    let standard = Standard::fit(table, usable, labels, 4 * MAX_WIDTH);
    let points = standard.points(table);
    let explained = |axes: std::ops::Range<usize>| {
        let own = points.slice(s![.., axes]);
        between(own, labels, n_clusters) / own.var_axis(Axis(0), 0.0).sum().max(f64::MIN_POSITIVE)
    };
    let shares: Vec<f64> =
        standard.blocks.iter().map(|block| explained(block.axes.clone())).collect();
    let least = LEAST_RELATIVE_SHARE * shares.iter().copied().fold(0.0, f64::max);
    let telling = standard.blocks.iter().zip(shares).filter(|(_, share)| *share >= least);
    telling.map(|(block, _)| block.column).collect()
}

/// The variance between the clusters.
fn between(points: ArrayView2<'_, f64>, labels: &[u32], n_clusters: usize) -> f64 {
    let (centres, sizes) = centres(points, labels, n_clusters);
    let shares = ndarray::aview1(&sizes).mapv(|size| size / labels.len() as f64);
    let apart: Array2<f64> = &centres - &shares.dot(&centres);
    shares.dot(&apart.pow2()).sum()
}

fn tightness(points: ArrayView2<'_, f64>, labels: &[u32], n_clusters: usize) -> f64 {
    let (variances, _) = eigen(&covariance(points));
    (between(points, labels, n_clusters) / variances.iter().rev().take(n_clusters - 1).sum::<f64>())
        .clamp(0.0, 1.0)
}
