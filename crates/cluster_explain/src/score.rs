//! How well clusters survive a change: the six metrics and their averages.

use ndarray::Array2;
use tabsight_base::{Error, Result};

use crate::Assignment;
use crate::assignment::check_cluster_count;

/// How one cluster is scored against the rest. 1 means unchanged; 0/0 is 0.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Metric {
    /// The harmonic mean of precision and recall.
    #[default]
    F1,
    /// The share of the cluster's new members that were in it before.
    Precision,
    /// The share of its old members that stay.
    Recall,
    /// Rows in it both times over rows in it either time.
    Jaccard,
    /// The geometric mean of precision and recall. It also parses as FACT spells it.
    #[strum(to_string = "fowlkes_mallows", serialize = "folkes_mallows")]
    FowlkesMallows,
    /// The share of all rows that neither leave nor enter it; overall, the share that stay.
    Accuracy,
}

/// How the clusters' scores become one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Average {
    /// The plain mean.
    #[default]
    Macro,
    /// The mean weighted by cluster size.
    Weighted,
    /// The score of the pooled counts.
    Micro,
}

/// The rows that left and entered one cluster.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Flow {
    pub left: u32,
    pub entered: u32,
}

/// Counts one row's move. A label beyond `flows` is one never seen, which nobody scores.
#[inline]
pub(crate) fn count_move(flows: &mut [Flow], before: u32, after: u32) {
    flows[before as usize].left += 1;
    if let Some(flow) = flows.get_mut(after as usize) {
        flow.entered += 1;
    }
}

impl Metric {
    fn score(self, size: f64, left: f64, entered: f64, n_rows: f64) -> f64 {
        let ratio = |part: f64, whole: f64| if whole > 0.0 { part / whole } else { 0.0 };
        let stayed = size - left;
        match self {
            Self::F1 => ratio(2.0 * stayed, size + stayed + entered),
            Self::Precision => ratio(stayed, stayed + entered),
            Self::Recall => ratio(stayed, size),
            Self::Jaccard => ratio(stayed, size + entered),
            Self::FowlkesMallows => (ratio(stayed, stayed + entered) * ratio(stayed, size)).sqrt(),
            Self::Accuracy => 1.0 - (left + entered) / n_rows,
        }
    }
}

/// The scores of one reassignment.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Scores {
    /// The average.
    pub overall: f64,
    /// The score of each of [`Assignment::clusters`].
    pub per_cluster: Vec<f64>,
}

impl Scores {
    pub(crate) fn of(
        before: &Assignment,
        flows: &[Flow],
        metric: Metric,
        average: Average,
    ) -> Self {
        let n_rows = before.labels().len() as f64;
        let count = |cluster: u32| {
            let Flow { left, entered } = flows[cluster as usize];
            [before.sizes()[cluster as usize] as f64, left.into(), entered.into()]
        };
        let counts: Vec<[f64; 3]> = before.clusters().into_iter().map(count).collect();
        let score = |[size, left, entered]: [f64; 3]| metric.score(size, left, entered, n_rows);
        let per_cluster: Vec<f64> = counts.iter().copied().map(score).collect();
        let pooled = [0, 1, 2].map(|part| counts.iter().map(|count| count[part]).sum::<f64>());
        let overall = match average {
            _ if metric == Metric::Accuracy => {
                1.0 - flows.iter().map(|flow| f64::from(flow.left)).sum::<f64>() / n_rows
            }
            Average::Macro => per_cluster.iter().sum::<f64>() / per_cluster.len() as f64,
            Average::Weighted => {
                let weighted =
                    per_cluster.iter().zip(&counts).map(|(score, count)| score * count[0]);
                weighted.sum::<f64>() / pooled[0]
            }
            Average::Micro => score(pooled),
        };
        Self { overall, per_cluster }
    }
}

/// Scores the labels `after` a change against those `before` it.
///
/// Noise is not scored as a cluster. A row sent to noise or to a new label has left its cluster.
///
/// ```
/// use tabsight_cluster_explain::*;
///
/// let before = Assignment::new(vec![0, 0, 1, 1], 2, None)?;
/// let scores = cluster_scores(&before, &[0, 1, 1, 1], Metric::Recall, Average::Macro)?;
/// assert_eq!((scores.overall, scores.per_cluster), (0.75, vec![0.5, 1.0]));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
///
/// If the lengths differ, or every row is noise.
pub fn cluster_scores(
    before: &Assignment,
    after: &[u32],
    metric: Metric,
    average: Average,
) -> Result<Scores> {
    before.check_length(after.len())?;
    if before.clusters().is_empty() {
        return Err(Error::data("every row is noise: there is no cluster to score"));
    }
    let mut flows = vec![Flow::default(); before.sizes().len()];
    for (&old, &new) in before.labels().iter().zip(after).filter(|(old, new)| old != new) {
        count_move(&mut flows, old, new);
    }
    Ok(Scores::of(before, &flows, metric, average))
}

/// How many rows went from each label (down) to each label (across).
///
/// # Errors
///
/// If the lengths differ, or there are too many labels.
pub fn cluster_confusion(before: &Assignment, after: &[u32]) -> Result<Array2<u32>> {
    before.check_length(after.len())?;
    let n_old = before.sizes().len();
    let n_new = after.iter().fold(n_old, |count, &label| count.max(label as usize + 1));
    check_cluster_count(n_new)?;
    let mut counts = Array2::zeros((n_old, n_new));
    for (&old, &new) in before.labels().iter().zip(after) {
        counts[[old as usize, new as usize]] += 1;
    }
    Ok(counts)
}
