//! 95% intervals for weighted means, shares and rates, with groups as the independent units.

use serde::{Deserialize, Serialize};

use super::SIGNIFICANCE;
use super::design::{Design, sum_of_squares};
use crate::tails::student_critical;

/// A value, with the ends of its 95% confidence interval. They may be infinite.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The estimate itself.
    pub value: f64,
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Estimate {
    /// Student's interval, from each group's `influence` on the value.
    pub(crate) fn student(value: f64, influence: &[f64]) -> Self {
        let (n_groups, squares) = (influence.len() as f64, sum_of_squares(influence));
        // Satterthwaite (1946): a variance that rests on a few large terms is poorly known.
        let largest_shares: f64 = influence.iter().map(|it| (it * it / squares).powi(2)).sum();
        let freedom = (2.0 / (largest_shares - 1.0 / n_groups).max(0.0)).min(n_groups - 1.0);
        let reach = match n_groups > 1.0 {
            true => student_critical(SIGNIFICANCE, freedom) * variance(influence).sqrt(),
            false => f64::INFINITY,
        };
        Self { value, low: value - reach, high: value + reach }
    }

    /// Wilson's (1927) interval for a share θ whose variance is θ(1 − θ) / `n_rows`.
    pub(crate) fn wilson(value: f64, n_rows: f64, critical: f64) -> Self {
        let pull = critical * critical / n_rows;
        let reach = (pull * value * (1.0 - value) + pull * pull / 4.0).sqrt();
        let [low, high] = [-reach, reach].map(|end| (value + pull / 2.0 + end) / (1.0 + pull));
        Self { value, low: low.max(0.0).min(value), high: high.min(1.0).max(value) }
    }

    /// The score interval for a rate θ whose variance is θ × `variance_per_rate`.
    pub(crate) fn poisson(value: f64, variance_per_rate: f64, critical: f64) -> Self {
        let pull = critical * critical * variance_per_rate;
        let high = value + pull / 2.0 + (pull * value + pull * pull / 4.0).sqrt();
        Self { value, low: value * value / high, high }
    }
}

/// The variance of an estimate, from each group's influence on it.
pub(crate) fn variance(influence: &[f64]) -> f64 {
    let n_groups = influence.len() as f64;
    sum_of_squares(influence) * n_groups / (n_groups - 1.0).max(1.0)
}

/// The normal critical value, widened as far as there are fewer groups than rows (Korn and
/// Graubard, 1998).
pub(crate) fn critical_value(n_rows: usize, design: Design<'_>) -> f64 {
    let student = |count: f64| student_critical(SIGNIFICANCE, (count - 1.0).max(1.0));
    student(f64::INFINITY) * student(design.effective_groups(n_rows)) / student(n_rows as f64)
}

/// The ratio Σ w·above / Σ w·below, and each group's influence on it.
pub(crate) fn ratio(
    above: &[f64],
    below: impl Fn(usize) -> f64,
    design: Design<'_>,
) -> Option<(f64, Vec<f64>)> {
    let rows = || 0..above.len();
    let total: f64 = rows().map(|row| design.weight(row) * below(row)).sum();
    let value = rows().map(|row| design.weight(row) * above[row]).sum::<f64>() / total;
    let influence = |row| design.weight(row) * (above[row] - value * below(row)) / total;
    (total > 0.0).then(|| (value, design.group_sums(rows().map(influence))))
}

/// The weighted mean of `values`, unless there are none.
pub fn mean(values: &[f64], design: Design<'_>) -> Option<Estimate> {
    ratio(values, |_| 1.0, design).map(|(value, influence)| Estimate::student(value, &influence))
}

/// The weighted share of the rows that are true, unless there are no rows.
pub fn share(is_true: &[bool], design: Design<'_>) -> Option<Estimate> {
    let ones: Vec<f64> = is_true.iter().map(|&it| f64::from(it)).collect();
    let (value, influence) = ratio(&ones, |_| 1.0, design)?;
    let (n_rows, variance) = (ones.len() as f64, variance(&influence));
    let effective_rows = match is_true.contains(&true) && is_true.contains(&false) {
        true => (value * (1.0 - value) / variance * n_rows / (n_rows - 1.0)).min(n_rows),
        false => design.effective_groups(ones.len()),
    };
    Some(Estimate::wilson(value, effective_rows, critical_value(ones.len(), design)))
}

/// The weighted events per unit of exposure, unless there is no exposure. It is the score interval
/// of a Poisson count, widened where the counts vary more.
pub fn rate(events: &[f64], exposure: &[f64], design: Design<'_>) -> Option<Estimate> {
    let (value, influence) = ratio(events, |row| exposure[row], design)?;
    let sum = |of: &[f64], power: i32| -> f64 {
        of.iter().enumerate().map(|(row, it)| design.weight(row).powi(power) * it).sum()
    };
    let variance_per_rate = match value > 0.0 {
        true => variance(&influence).max(sum(events, 2) / sum(exposure, 1).powi(2)) / value,
        false => sum(exposure, 2) / sum(exposure, 1).powi(2),
    };
    Some(Estimate::poisson(value, variance_per_rate, critical_value(events.len(), design)))
}
