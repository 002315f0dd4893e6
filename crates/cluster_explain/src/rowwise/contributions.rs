//! Why a row is in its cluster: Shapley values of its margin over the runner-up.
//!
//! They compare the row with a blend of the two clusters' rows, in the proportions that make the
//! mean margin 0. So they sum to the margin, with nothing left over. For k-means that has converged
//! the blend is half and half, and a column's value is its squared distance to the runner-up's
//! centre less that to the row's own.

use ndarray::{Array2, Array3, ArrayView1, aview1, s};
use serde::Serialize;
use tabsight_base::{Error, Monitor, Result};

use super::{Asked, Inspector};
use crate::MAX_RESULT_CELLS;
use crate::encoder::least;
use crate::engine::Native;

/// The most rows × columns in one explanation. In a frame, each takes some fifty bytes.
const MAX_EXPLAINED_CELLS: usize = 10_000_000;

/// Why one row is in its cluster.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The row's position in the table.
    pub row: usize,
    /// Its label.
    pub cluster: u32,
    /// The cluster that comes next.
    pub runner_up: u32,
    /// By how much the row's own leads: in cost for a native model, and otherwise in membership,
    /// which for a hard model is 1.
    pub margin: f64,
    /// What each column adds to the margin. They sum to it.
    pub contributions: Vec<f64>,
}

impl Inspector<'_> {
    /// Splits each row's margin over the runner-up among the columns, as Shapley values.
    ///
    /// They are exact for a native model. For any other they are estimated from random orders of
    /// the columns (Štrumbelj and Kononenko, 2014), drawn from `seed`, and still sum to the margin.
    ///
    /// # Errors
    ///
    /// If a row is out of range, there is only one cluster, or the model fails.
    pub fn explain(&mut self, rows: &[usize], seed: u64) -> Result<Vec<Explanation>> {
        let cells = rows.len().saturating_mul(self.names.len());
        Error::check_limit("rows × columns", cells, MAX_EXPLAINED_CELLS, "ask for fewer rows")?;
        rows.iter().try_for_each(|&row| self.unchanged(row).map(drop))?;
        let Asked::Native(native) = &self.model else {
            return self.explain_by_sampling(rows, seed);
        };
        let means = Means::of(native, self.assignment.labels(), self.monitor)?;
        let mut outputs = vec![0.0; native.costs.encoder.width()];
        let mut found = Vec::with_capacity(rows.len());
        for &row in rows {
            self.monitor.check()?;
            let (cells, cluster) = (native.rows.row(row), self.assignment.labels()[row]);
            native.costs.encoder.apply(|column| cells[column], &mut outputs);
            let cost = |cluster: u32| native.costs.cost(&outputs, cluster as usize);
            let runner_up = least(self.rivals(cluster)?, cost).unwrap_or(cluster);
            let pair = [cluster as usize, runner_up as usize];
            let margins =
                pair.map(|origin| means.costs[[origin, pair[1]]] - means.costs[[origin, pair[0]]]);
            let mut contributions = vec![0.0; cells.len()];
            for (origin, share) in pair.into_iter().zip(blend(margins)) {
                for (column, sum) in contributions.iter_mut().enumerate() {
                    let rise = |of| means.shapley(native, (cells, &outputs), column, origin, of);
                    *sum += share * (rise(pair[1]) - rise(pair[0]));
                }
            }
            let margin = cost(runner_up) - cost(cluster);
            found.push(Explanation { row, cluster, runner_up, margin, contributions });
        }
        Ok(found)
    }
}

/// The shares of two sets of rows, with these mean `margins`, in a blend whose mean margin is 0.
pub(super) fn blend([own, other]: [f64; 2]) -> [f64; 2] {
    let share = if own > other { other / (other - own) } else { 0.5 };
    [share, 1.0 - share]
}

/// Means over the rows of each cluster of origin.
struct Means {
    /// Origins × outputs.
    outputs: Array2<f64>,
    /// Origins × clusters.
    costs: Array2<f64>,
    /// Origins × columns × outputs: what the column adds.
    terms: Array3<f64>,
    /// Origins × columns × clusters: that, times the row's outputs, in the cluster's block.
    products: Array3<f64>,
}

impl Means {
    fn of(native: &Native<'_>, labels: &[u32], monitor: &Monitor) -> Result<Self> {
        let (costs, encoder) = (&*native.costs, &native.costs.encoder);
        let (n_clusters, n_columns, width) =
            (costs.n_clusters(), encoder.terms.len(), encoder.width());
        let cells = (n_clusters * n_columns).saturating_mul(width);
        Error::check_limit("clusters² × columns", cells, MAX_RESULT_CELLS, "use fewer clusters")?;
        let mut means = Self {
            outputs: Array2::zeros((n_clusters, width)),
            costs: Array2::zeros((n_clusters, n_clusters)),
            terms: Array3::zeros((n_clusters, n_columns, width)),
            products: Array3::zeros((n_clusters, n_columns, n_clusters)),
        };
        let mut sizes = vec![0.0; n_clusters];
        labels.iter().for_each(|&label| sizes[label as usize] += 1.0);
        let mut outputs = vec![0.0; width];
        for (row, &label) in labels.iter().enumerate() {
            monitor.check()?;
            let (cells, origin) = (native.rows.row(row), label as usize);
            let weight = 1.0 / sizes[origin];
            encoder.apply(|column| cells[column], &mut outputs);
            means.outputs.row_mut(origin).scaled_add(weight, &aview1(&outputs));
            for cluster in 0..n_clusters {
                means.costs[[origin, cluster]] += weight * costs.cost(&outputs, cluster);
            }
            let terms = means.terms.as_slice_mut().expect("standard layout");
            let terms = terms[origin * n_columns * width..].chunks_exact_mut(width);
            for (column, (term, sums)) in encoder.terms.iter().zip(terms).enumerate() {
                term.add(cells[column], weight, sums);
                let (factor, vector) = term.at(cells[column]);
                for cluster in (0..n_clusters).filter(|_| costs.squared.is_some()) {
                    let product = aview1(costs.block(vector, cluster))
                        .dot(&aview1(costs.block(&outputs, cluster)));
                    means.products[[origin, column, cluster]] += weight * factor * product;
                }
            }
        }
        Ok(means)
    }

    /// What `column` adds to the cost of `cluster` for a row, against the rows of `origin`.
    ///
    /// For a sum of squares ‖y‖² and one other row z, that is (ψ − ψ_z)·(y + y_z), where ψ is the
    /// column's term.
    fn shapley(
        &self,
        native: &Native<'_>,
        (cells, outputs): (&[f64], &[f64]),
        column: usize,
        origin: usize,
        cluster: usize,
    ) -> f64 {
        let (factor, vector) = native.costs.encoder.terms[column].at(cells[column]);
        let Some(size) = native.costs.squared else {
            return factor * vector[cluster] - self.terms[[origin, column, cluster]];
        };
        let block = cluster * size..(cluster + 1) * size;
        let (term, own) = (aview1(&vector[block.clone()]), aview1(&outputs[block.clone()]));
        let mean_term: ArrayView1<'_, f64> = self.terms.slice(s![origin, column, block.clone()]);
        let mean_outputs: ArrayView1<'_, f64> = self.outputs.slice(s![origin, block]);
        factor * (term.dot(&own) + term.dot(&mean_outputs))
            - mean_term.dot(&own)
            - self.products[[origin, column, cluster]]
    }
}
