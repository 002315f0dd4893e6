//! Short rules that pick out each cluster.
//!
//! Every pair of promising columns is searched on coarse bins of a sample. The best candidates then
//! get exact thresholds, and their precision and recall, from all rows.

mod bins;
mod candidates;
mod refine;
mod row_set;
mod sweep;

use bins::{Sample, Sorted};
use rayon::prelude::*;
use refine::{Cluster, Selection};
use tabsight_base::{
    Categories, DenseValues, Error, Input, Level, Monitor, Note, NoteKind, Result, Table, Target,
    Task, text,
};
use tabsight_forest::Condition;

use crate::assignment::check_cluster_count;

/// The most rules for one cluster.
pub const MAX_RULES: usize = 100;
/// More labels than this are no clusters if they have under two rows each.
const MANY_LABELS: usize = 50;
/// What a second condition must add to F1.
const MIN_GAIN: f64 = 0.005;
/// Rules that share a column, and this share of the rows that either selects, are near-duplicates.
const DUPLICATE_OVERLAP: f64 = 0.8;
/// A further rule must reach this share of what the best one gains over taking every row.
const MIN_RELATIVE_GAIN: f64 = 0.5;

/// The options of [`describe_clusters`].
#[derive(Clone, Debug, PartialEq)]
pub struct DescribeOptions {
    /// The most rules per cluster.
    pub n_rules: usize,
    /// The label of rows that are in no cluster. It gets no rule.
    pub noise: Option<Level>,
    /// The seed of the sample on which candidates are found.
    pub seed: u64,
}

impl Default for DescribeOptions {
    fn default() -> Self {
        Self { n_rules: 3, noise: None, seed: 0 }
    }
}

/// One or two conditions, and how well they select a cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct ClusterRule {
    /// The conditions, all of which must hold. [`Condition::join`] prints them.
    pub conditions: Vec<Condition>,
    /// The share of the selected rows that are in the cluster.
    pub precision: f64,
    /// The share of the cluster that is selected.
    pub recall: f64,
    /// Their harmonic mean.
    pub f1: f64,
}

/// One cluster and its rules, best first.
#[derive(Clone, Debug, PartialEq)]
pub struct ClusterDescription {
    /// The cluster's label.
    pub label: Level,
    /// Its number of rows.
    pub size: usize,
    /// Empty if no rule selects it better than taking every row.
    pub rules: Vec<ClusterRule>,
}

/// The result of [`describe_clusters`].
#[derive(Clone, Debug, PartialEq)]
pub struct Descriptions {
    /// The clusters, by ascending label.
    pub clusters: Vec<ClusterDescription>,
    /// What was left out.
    pub notes: Vec<Note>,
}

/// A usable column: where it stands in the table, and its order within the sample.
struct Feature {
    position: usize,
    sorted: Sorted,
}

/// Gives each cluster the conjunctions of one or two conditions that select it best by F1.
///
/// `labels` is a table of one column. `weights` enter precision and recall.
pub fn describe_clusters(
    table: &Table<'_>,
    labels: &Table<'_>,
    weights: Option<&[f64]>,
    options: &DescribeOptions,
    monitor: &Monitor,
) -> Result<Descriptions> {
    if !(1..=MAX_RULES).contains(&options.n_rules) {
        let expected = format!("a whole number from 1 to {MAX_RULES}");
        return Err(Error::option("n_rules", options.n_rules, expected));
    }
    let mut data =
        Input::new(table, labels).task(Task::Classification).weights(weights).read(monitor)?;
    let Target::Classes(classes) = data.target()? else {
        return Err(Error::data("the labels must be classes"));
    };
    let (n_labels, n_rows) = (classes.levels().len(), classes.codes().len());
    check_cluster_count(n_labels)?;
    if n_labels > MANY_LABELS && 2 * n_labels > n_rows {
        return Err(Error::data(format!(
            "{} have {} different labels; these look like measurements or identifiers, not clusters",
            text::count(n_rows, "row"),
            text::grouped(n_labels),
        )));
    }
    let weights = data.weights.as_deref();
    let sample = Sample::new(&classes, weights, options.seed);
    let screened = data.features.screen(monitor, &mut data.notes, |column| {
        let sorted = match column.values {
            DenseValues::Numeric(values, _) => sample.sort_numbers(values),
            DenseValues::Categorical(categories) => sample.sort_levels(categories),
        };
        Ok(Feature { position: column.index, sorted })
    })?;
    let features: Vec<Feature> = screened.into_iter().filter_map(|c| c.usable()).collect();
    if features.is_empty() {
        return Err(Error::data("no column varies, so no rule can tell clusters apart"));
    }

    let columns = refine::Columns::new(&data.features);
    let is_cluster = |&code: &usize| Some(&classes.levels()[code]) != options.noise.as_ref();
    let codes: Vec<usize> = (0..classes.levels().len()).filter(is_cluster).collect();
    monitor.begin("describing clusters", codes.len());
    let describe = |&code: &usize| {
        let cluster = Cluster::new(&columns, classes.codes(), code as u32, weights);
        let rules = best_rules(&cluster, &features, &sample, options.n_rules, monitor)?;
        let (label, size) = (classes.levels()[code].clone(), classes.counts()[code]);
        monitor.advance(1).map(|()| ClusterDescription { label, size, rules })
    };
    let clusters: Vec<_> = codes.par_iter().map(describe).collect::<Result<_>>()?;
    data.notes.extend(note_on_undescribed(&clusters, &classes, options));
    Ok(Descriptions { clusters, notes: data.notes })
}

fn best_rules(
    cluster: &Cluster<'_>,
    features: &[Feature],
    sample: &Sample,
    n_rules: usize,
    monitor: &Monitor,
) -> Result<Vec<ClusterRule>> {
    // Exact thresholds may reorder the candidates, and some turn out to be near-duplicates.
    let wanted = 2 * n_rules + 4;
    let mut refined: Vec<Selection> = Vec::new();
    for conditions in candidates::find(cluster, features, sample, wanted, monitor)? {
        refined.push(cluster.refine(conditions, monitor)?);
    }
    let merit = |found: &Selection| found.rule.f1 - MIN_GAIN * found.columns.len() as f64;
    refined.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
    let best = refined.first().map_or(0.0, |found| found.rule.f1);
    let trivial = cluster.f1_of_everything();
    let least = trivial + (MIN_RELATIVE_GAIN * (best - trivial)).max(MIN_GAIN);
    let mut kept: Vec<Selection> = Vec::new();
    for found in refined.into_iter().filter(|found| found.rule.f1 >= least) {
        if kept.len() < n_rules && !kept.iter().any(|other| other.is_like(&found)) {
            kept.push(found);
        }
    }
    kept.sort_by(|a, b| b.rule.f1.total_cmp(&a.rule.f1));
    Ok(kept.into_iter().map(|found| found.rule).collect())
}

fn note_on_undescribed(
    clusters: &[ClusterDescription],
    classes: &Categories,
    options: &DescribeOptions,
) -> Vec<Note> {
    let noise = options.noise.as_ref().and_then(|noise| classes.levels().binary_search(noise).ok());
    let noise = noise.map(|code| {
        let (rows, label) = (text::count(classes.counts()[code], "row"), &classes.levels()[code]);
        Note::new(
            NoteKind::Method,
            format!("The label {label} ({rows}) is taken for noise and gets no rule."),
        )
    });
    let without = clusters.iter().filter(|cluster| cluster.rules.is_empty());
    let without: Vec<String> = without.map(|cluster| cluster.label.to_string()).collect();
    let without = (!without.is_empty()).then(|| {
        Note::new(
            NoteKind::Chance,
            format!("No rule does better than taking every row for: {}.", text::list(&without)),
        )
    });
    noise.into_iter().chain(without).collect()
}
