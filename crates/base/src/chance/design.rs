//! How the rows were drawn: their weights, and which of them belong together.

use crate::{Dataset, Groups};

/// The weights and groups of some rows. The default is independent rows of equal weight.
///
/// A weight says how much of the population a row stands for, not how often it was seen. So the
/// scale of the weights changes no p-value or interval.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Design<'a> {
    /// A positive weight for each row.
    pub weights: Option<&'a [f64]>,
    /// The rows that belong together.
    pub groups: Option<&'a Groups>,
}

impl<'a> Design<'a> {
    /// Rows with these weights and groups.
    pub fn new(weights: Option<&'a [f64]>, groups: Option<&'a Groups>) -> Self {
        Self { weights, groups }
    }

    /// The design of the rows at `rows`. Panics on a row out of range.
    pub fn take(&self, rows: &[usize]) -> OwnedDesign {
        OwnedDesign {
            weights: self.weights.map(|all| rows.iter().map(|&row| all[row]).collect()),
            groups: self.groups.map(|groups| groups.take(rows)),
        }
    }

    /// The weight of a row.
    #[inline]
    pub fn weight(&self, row: usize) -> f64 {
        self.weights.map_or(1.0, |weights| weights[row])
    }

    /// The sum of each group's `terms`, which come one per row. Without groups, the terms themselves.
    pub(crate) fn group_sums(&self, terms: impl Iterator<Item = f64>) -> Vec<f64> {
        let Some(groups) = self.groups else { return terms.collect() };
        let mut sums = vec![0.0; groups.n_groups()];
        for (&group, term) in groups.codes().iter().zip(terms) {
            sums[group as usize] += term;
        }
        sums
    }

    /// The weighted mean of `values`, which come one per row.
    pub(crate) fn mean(&self, values: impl Iterator<Item = f64>) -> f64 {
        let (mut sum, mut total) = (0.0, 0.0);
        for (row, value) in values.enumerate() {
            sum += self.weight(row) * value;
            total += self.weight(row);
        }
        sum / total
    }

    /// How many groups of equal weight the first `n_rows` are worth.
    pub(crate) fn effective_groups(&self, n_rows: usize) -> f64 {
        effective_count(self.group_sums((0..n_rows).map(|row| self.weight(row))))
    }
}

/// A [`Design`] that holds its weights and groups.
#[derive(Clone, Debug, Default)]
pub struct OwnedDesign {
    weights: Option<Vec<f64>>,
    groups: Option<Groups>,
}

impl OwnedDesign {
    /// Lends them.
    pub fn design(&self) -> Design<'_> {
        Design::new(self.weights.as_deref(), self.groups.as_ref())
    }
}

impl Dataset<'_> {
    /// The rows' weights and groups, for tests and intervals.
    pub fn design(&self) -> Design<'_> {
        Design::new(self.weights.as_deref(), self.groups.as_ref())
    }
}

/// Kish's (Σw)² / Σw²: how many equal weights give a mean as precise as these do.
pub(crate) fn effective_count(weights: impl IntoIterator<Item = f64>) -> f64 {
    let (mut sum, mut squares) = (0.0, 0.0);
    for weight in weights {
        sum += weight;
        squares += weight * weight;
    }
    if squares > 0.0 { sum * sum / squares } else { 0.0 }
}

pub(crate) fn sum_of_squares(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum()
}
