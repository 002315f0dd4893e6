//! Which cluster each row is in, and what a model answers for changed rows.

use std::borrow::Cow;

use ndarray::{ArrayView1, ArrayView2};
use tabsight_base::{Error, Result, text};

/// The most clusters that a model may have.
pub const MAX_CLUSTERS: usize = 10_000;
/// How far rounding in single precision may carry a membership outside 0 to 1.
const MEMBERSHIP_SLACK: f64 = 1e-4;

/// The cluster of each row of the unchanged table, which every explanation compares with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    labels: Vec<u32>,
    sizes: Vec<usize>,
    noise: Option<u32>,
}

impl Assignment {
    /// From labels below `n_clusters`. The label `noise` marks rows that are in no cluster.
    pub fn new(labels: Vec<u32>, n_clusters: usize, noise: Option<u32>) -> Result<Self> {
        check_cluster_count(n_clusters)?;
        if labels.is_empty() {
            return Err(Error::data("the table has no rows"));
        }
        let mut sizes = vec![0; n_clusters];
        for &label in &labels {
            *sizes.get_mut(label as usize).ok_or_else(|| {
                Error::data(format!("label {label} is beyond the {n_clusters} clusters"))
            })? += 1;
        }
        Ok(Self { labels, sizes, noise })
    }

    /// Each row's label.
    pub fn labels(&self) -> &[u32] {
        &self.labels
    }

    /// The number of rows with each label.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    /// The label of rows that are in no cluster.
    pub fn noise(&self) -> Option<u32> {
        self.noise
    }

    /// The labels that have rows, less the noise.
    pub fn clusters(&self) -> Vec<u32> {
        let labels = 0..self.sizes.len() as u32;
        labels.filter(|&c| self.sizes[c as usize] > 0 && Some(c) != self.noise).collect()
    }

    pub(crate) fn check_varies(&self) -> Result<()> {
        if self.sizes.contains(&self.labels.len()) {
            return Err(Error::data(
                "every row has the same label: with only one cluster there is nothing to explain",
            ));
        }
        Ok(())
    }

    pub(crate) fn check_length(&self, n_rows: usize) -> Result<()> {
        if self.labels.len() == n_rows {
            return Ok(());
        }
        let (labels, rows) = (text::count(self.labels.len(), "label"), text::count(n_rows, "row"));
        Err(Error::data(format!("the lengths differ: {labels} for {rows}")))
    }

    /// Refuses a block that reaches past the last row.
    pub(crate) fn check_block(&self, start: usize, block: &Assigned<'_>) -> Result<()> {
        if start.saturating_add(block.n_rows()) > self.labels.len() {
            return Err(Error::data("the block of answers reaches past the table's last row"));
        }
        block.check()
    }
}

pub(crate) fn check_cluster_count(n_clusters: usize) -> Result<()> {
    let remedy = "check that these are cluster labels, not measurements";
    Error::check_limit("the number of clusters", n_clusters, MAX_CLUSTERS, remedy)
}

/// A model's answer for a block of rows.
#[derive(Clone, Copy, Debug)]
pub enum Assigned<'a> {
    /// A cluster per row.
    Labels(&'a [u32]),
    /// Rows × clusters, each from 0 to 1.
    Memberships(ArrayView2<'a, f64>),
}

impl<'a> Assigned<'a> {
    /// The number of rows answered for.
    pub fn n_rows(&self) -> usize {
        match self {
            Self::Labels(labels) => labels.len(),
            Self::Memberships(memberships) => memberships.nrows(),
        }
    }

    /// Each row's cluster: the one with the largest membership, the first on ties.
    #[inline]
    pub fn labels(&self) -> Cow<'a, [u32]> {
        let largest = |row: ArrayView1<'_, f64>| {
            let keep = |best: (usize, f64), (cluster, &value): (usize, &f64)| {
                if value > best.1 { (cluster, value) } else { best }
            };
            row.iter().enumerate().fold((0, f64::NEG_INFINITY), keep).0 as u32
        };
        match *self {
            Self::Labels(labels) => Cow::Borrowed(labels),
            Self::Memberships(memberships) => memberships.outer_iter().map(largest).collect(),
        }
    }

    /// Refuses memberships that are missing or outside 0 to 1, such as distances.
    pub fn check(&self) -> Result<()> {
        let Self::Memberships(memberships) = self else { return Ok(()) };
        let is_valid = |value: &f64| (value - 0.5).abs() <= 0.5 + MEMBERSHIP_SLACK;
        if memberships.fold(true, |all, value| all & is_valid(value)) {
            return Ok(());
        }
        let found = memberships.iter().find(|value| !is_valid(value)).unwrap_or(&f64::NAN);
        Err(Error::data(format!(
            "the model returned a membership of {found}; memberships must lie from 0 to 1"
        )))
    }
}
