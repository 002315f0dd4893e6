//! Rules for each cluster.

use numpy::PyReadonlyArray1;
use pyo3::prelude::*;
use tabsight_cluster_explain::{ClusterDescription, ClusterRule, Condition, DescribeOptions};

use crate::note::{PyNote, notes_out};
use crate::run::Runtime;
use crate::table::{PyLevel, TableArg};

/// A cluster's label and size, and the text, precision, recall and F1 of each of its rules.
type ClusterOut = (PyLevel, usize, Vec<(String, f64, f64, f64)>);

#[pyfunction]
fn describe_clusters(
    table: TableArg<'_>,
    labels: TableArg<'_>,
    weights: Option<PyReadonlyArray1<'_, f64>>,
    n_rules: usize,
    noise: Option<PyLevel>,
    seed: u64,
    runtime: Runtime<'_>,
) -> PyResult<(Vec<ClusterOut>, Vec<PyNote>)> {
    let options = DescribeOptions { n_rules, noise: noise.map(|level| level.0), seed };
    let (table, labels) = (table.view()?, labels.view()?);
    let weights = weights.as_ref().map(PyReadonlyArray1::as_slice).transpose()?;
    let found = runtime.run(|monitor| {
        let (table, labels) = (table.build(monitor)?, labels.build(monitor)?);
        tabsight_cluster_explain::describe_clusters(&table, &labels, weights, &options, monitor)
    })?;
    let rule = |rule: ClusterRule| {
        (Condition::join(&rule.conditions), rule.precision, rule.recall, rule.f1)
    };
    let cluster = |ClusterDescription { label, size, rules }| {
        (PyLevel(label), size, rules.into_iter().map(rule).collect())
    };
    Ok((found.clusters.into_iter().map(cluster).collect(), notes_out(&found.notes)))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(describe_clusters, module)?)
}
