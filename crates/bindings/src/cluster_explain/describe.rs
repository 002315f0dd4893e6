//! Rules for each cluster.

use pyo3::prelude::*;
use tabsight_cluster_explain::{ClusterDescription, ClusterRule, DescribeOptions, Descriptions};

use crate::dataset::DatasetArg;
use crate::level::PyLevel;
use crate::note::{PyNote, notes_out};
use crate::run::Runtime;

/// The columns within which a printed rule is wrapped.
const RULE_WIDTH: usize = 60;

#[derive(IntoPyObject)]
struct RuleOut {
    text: String,
    lines: Vec<String>,
    alternatives: Vec<String>,
    precision: f64,
    recall: f64,
    f1: f64,
}

#[derive(IntoPyObject)]
struct ClusterOut {
    label: PyLevel,
    size: usize,
    rules: Vec<RuleOut>,
}

#[derive(IntoPyObject)]
struct DescriptionsOut {
    clusters: Vec<ClusterOut>,
    notes: Vec<PyNote>,
}

#[pyfunction]
fn describe_clusters(
    dataset: DatasetArg<'_>,
    n_rules: usize,
    noise: Option<PyLevel>,
    seed: u64,
    runtime: Runtime<'_>,
) -> PyResult<DescriptionsOut> {
    let options = DescribeOptions { n_rules, noise: noise.map(|level| level.0), seed };
    let found = dataset.run(&runtime, |input, monitor| {
        Descriptions::analyse(input.read(monitor)?, &options, monitor)
    })?;
    let rule = |ClusterRule { text, alternatives, precision, recall, f1, .. }| RuleOut {
        lines: tabsight_rules::wrap(&text, RULE_WIDTH),
        text,
        alternatives,
        precision,
        recall,
        f1,
    };
    let cluster = |ClusterDescription { label, size, rules, .. }| ClusterOut {
        label: PyLevel(label),
        size,
        rules: rules.into_iter().map(rule).collect(),
    };
    Ok(DescriptionsOut {
        clusters: found.clusters.into_iter().map(cluster).collect(),
        notes: notes_out(&found.notes),
    })
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(describe_clusters, module)?)
}
