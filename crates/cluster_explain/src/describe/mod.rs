//! Short rules that pick out each cluster.
//!
//! Every pair of promising columns is searched on coarse bins of a sample. The best candidates then
//! get exact thresholds, and their precision and recall, from all rows.

mod bins;
mod candidates;
mod columns;
mod evidence;
mod refine;
mod sweep;

use std::borrow::Cow;

use columns::Columns;
use evidence::Evidence;
use rayon::prelude::*;
use refine::{Cluster, Refined};
use serde::Serialize;
use tabsight_base::{
    Dataset, DenseValues, Error, Input, Level, Monitor, Note, NoteKind, Result, Table, Task, text,
};
use tabsight_rules::Condition;
use tabsight_rules::rows::RowSet;

use crate::labelled::Labelled;

/// The most rules for one cluster.
pub const MAX_RULES: usize = 100;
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
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClusterRule {
    /// The conditions, all of which must hold.
    #[serde(skip)]
    pub conditions: Vec<Condition>,
    /// The conditions as they are read aloud.
    pub text: String,
    /// The texts of rules on other columns that select exactly the same rows.
    pub alternatives: Vec<String>,
    /// The share of the selected rows that are in the cluster.
    pub precision: f64,
    /// The share of the cluster that is selected.
    pub recall: f64,
    /// Their harmonic mean.
    pub f1: f64,
}

/// One cluster and its rules, best first.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ClusterDescription {
    /// The cluster's label.
    pub label: Level,
    /// Its number of rows.
    pub size: usize,
    /// Empty if no rule selects it better than chance would, and than taking every row does.
    pub rules: Vec<ClusterRule>,
}

/// The result of [`describe_clusters`].
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Descriptions {
    /// The clusters, by ascending label.
    pub clusters: Vec<ClusterDescription>,
    /// What was left out.
    pub notes: Vec<Note>,
}

/// Gives each cluster the conjunctions of one or two conditions that select it best by F1.
///
/// `labels` is a table of one column. `weights` enter precision and recall. For groups, read an
/// [`Input`] and call [`Descriptions::analyse`].
///
/// ```
/// use tabsight_cluster_explain::*;
///
/// let table = Table::new(vec![Column::numeric("spend", (0..100).map(|row| 10 * row).collect::<Vec<i32>>())])?;
/// let tiers = Table::new(vec![Column::text("tier", (0..100).map(|row| ["low", "top"][row / 80]))])?;
/// let found = describe_clusters(&table, &tiers, None, &DescribeOptions::default(), &Monitor::default())?;
/// assert_eq!(found.clusters[1].rules[0].text, "spend >= 795");
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
///
/// If the table breaks the input policy, the labels are constant or look like measurements, or
/// `n_rules` is out of range.
pub fn describe_clusters(
    table: &Table<'_>,
    labels: &Table<'_>,
    weights: Option<&[f64]>,
    options: &DescribeOptions,
    monitor: &Monitor,
) -> Result<Descriptions> {
    let input = Input::new(table, labels).task(Task::Classification).weights(weights);
    Descriptions::analyse(input.read(monitor)?, options, monitor)
}

impl Descriptions {
    /// [`describe_clusters`] for a dataset whose classes are the labels.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn analyse(
        dataset: Dataset<'_>,
        options: &DescribeOptions,
        monitor: &Monitor,
    ) -> Result<Self> {
        if !(1..=MAX_RULES).contains(&options.n_rules) {
            let expected = format!("a whole number from 1 to {MAX_RULES}");
            return Err(Error::option("n_rules", options.n_rules, expected));
        }
        let mut data = Labelled::new(dataset, options.noise.as_ref())?;
        let (sample, given) = (data.sample(options.seed), data.dataset.features.clone());
        let numbered = columns::numbered(&given)?;
        let screened = data.screen(monitor, |column| {
            let all = match column.values {
                DenseValues::Numeric(all, _) => Cow::Borrowed(all),
                DenseValues::Categorical(_) => numbered.columns()[column.index].to_vec().into(),
            };
            Ok((column.index, sample.rows.iter().map(|&row| all[row]).collect()))
        })?;
        let (usable, sampled): (Vec<usize>, Vec<Vec<f64>>) = screened.into_iter().unzip();
        let columns = Columns::new(&given, &numbered, &usable);

        monitor.begin("describing clusters", data.clusters.len());
        let describe = |&code: &usize| {
            let n_labels = data.labels.levels().len();
            let (label, members) =
                (code as u32, RowSet::of(data.labels.codes(), |it| it as usize == code));
            let evidence =
                Evidence { columns: &columns, sample: &sample, label, members, n_labels };
            let cluster = Cluster::new(evidence, data.dataset.weights.as_deref());
            let rules = best_rules(&cluster, &sampled, options.n_rules, monitor)?;
            let (label, size) = (data.labels.levels()[code].clone(), data.labels.counts()[code]);
            monitor.advance(1).map(|()| ClusterDescription { label, size, rules })
        };
        let clusters: Vec<_> = data.clusters.par_iter().map(describe).collect::<Result<_>>()?;
        let mut notes = data.notes("gets no rule");
        let n_without = clusters.iter().filter(|cluster| cluster.rules.is_empty()).count();
        if n_without > 0 {
            let which = if n_without == clusters.len() {
                "any cluster".to_owned()
            } else {
                format!(
                    "{} of the {}",
                    text::grouped(n_without),
                    text::count(clusters.len(), "cluster")
                )
            };
            let text =
                format!("No rule does better than chance, and than taking every row, for {which}.");
            notes.push(Note::new(NoteKind::Chance, text));
        }
        Ok(Self { clusters, notes })
    }
}

/// `sampled` has each usable column's numbers or codes in the sample.
fn best_rules(
    cluster: &Cluster<'_>,
    sampled: &[Vec<f64>],
    n_rules: usize,
    monitor: &Monitor,
) -> Result<Vec<ClusterRule>> {
    // Exact thresholds may reorder the candidates, and some turn out to be near-duplicates.
    let wanted = 2 * n_rules + 4;
    let mut refined: Vec<Refined> = Vec::new();
    for filters in candidates::find(&cluster.evidence, sampled, wanted, monitor)? {
        refined.push(cluster.refine(filters, monitor)?);
    }
    let merit = |found: &Refined| found.rule.f1 - MIN_GAIN * found.filters.len() as f64;
    refined.sort_by(|a, b| {
        merit(b).total_cmp(&merit(a)).then(a.rule.text.len().cmp(&b.rule.text.len()))
    });
    let trivial = cluster.f1_of_everything();
    let mut kept: Vec<Refined> = Vec::new();
    for found in refined {
        let best = kept.first().map_or(trivial, |best| best.rule.f1);
        if let Some(same) = kept.iter_mut().find(|other| other.rows == found.rows) {
            same.add_alternative(found);
        } else if kept.len() < n_rules
            && found.rule.f1 >= trivial + (MIN_RELATIVE_GAIN * (best - trivial)).max(MIN_GAIN)
            && !kept.iter().any(|other| other.is_like(&found))
            && cluster.evidence.supports_rule(&found.filters, &found.rows)
        {
            kept.push(found);
        }
    }
    kept.sort_by(|a, b| b.rule.f1.total_cmp(&a.rule.f1));
    Ok(kept.into_iter().map(|found| found.rule).collect())
}
