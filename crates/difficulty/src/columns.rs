//! The feature columns as numbers for a model, and which of them a wide table keeps.

use ndarray::Array2;
use rayon::prelude::*;
use tabsight_base::{MISSING, cuts};

use crate::feature::{Feature, MAX_LEVELS};
use crate::{Problem, Split};

/// A common value adds a cut but takes the place of two, so there are never more bins.
const N_QUANTILES: usize = 100;
/// A fit gets a column for so many rows, within `COLUMNS`.
const ROWS_PER_COLUMN: usize = 5;
const COLUMNS: std::ops::RangeInclusive<usize> = 60..=300;

impl Problem {
    /// The `rows` × `columns` codes for a model of trees, all below [`MAX_LEVELS`]: a level's, or
    /// that of a number's quantile. NaN is missing. Panics on a position out of range.
    pub fn matrix(&self, rows: &[usize], columns: &[usize]) -> Array2<f64> {
        let mut cells = Vec::with_capacity(rows.len() * columns.len());
        for &column in columns {
            let Feature::Numbers(binned) = &self.features[column] else {
                cells.extend(self.values(column, rows));
                continue;
            };
            let values = self.numbers(column);
            let codes = binned.get_or_init(|| {
                cuts::codes(values, &cuts::equal_frequency(values, None, N_QUANTILES))
            });
            let code =
                |&row: &usize| if values[row].is_nan() { f64::NAN } else { codes[row].into() };
            cells.extend(rows.iter().map(code));
        }
        let by_column = Array2::from_shape_vec((columns.len(), rows.len()), cells);
        by_column.expect("a value for each cell").reversed_axes()
    }

    /// Whether [`matrix`](Self::matrix) gives `column` as codes that have no order.
    pub fn is_nominal(&self, column: usize) -> bool {
        matches!(self.features[column], Feature::Levels { is_ordered: false, .. })
    }

    /// A column's numbers, or the codes of its levels.
    pub(crate) fn values(&self, column: usize, rows: &[usize]) -> Vec<f64> {
        match (&self.features[column], self.table.columns()[column].categories()) {
            (Feature::Levels { codes, .. }, Some(categories)) => {
                let code = |&row: &usize| match categories.codes()[row] {
                    MISSING => f64::NAN,
                    level => codes[level as usize].into(),
                };
                rows.iter().map(code).collect()
            }
            _ => crate::problem::take(self.numbers(column), rows),
        }
    }

    fn numbers(&self, column: usize) -> &[f64] {
        self.table.columns()[column].as_slice().expect("the problem holds numbers of its own")
    }

    /// The positions of the columns, those first that tell most about the target on their own.
    pub fn strongest_columns(&self) -> Vec<usize> {
        let all: Vec<usize> = (0..self.features.len()).collect();
        self.by_strength(&self.rows_of_split(self.n_folds(), 1.0), &all)
    }

    pub(crate) fn most_columns(&self) -> usize {
        (self.n_train / ROWS_PER_COLUMN).clamp(*COLUMNS.start(), *COLUMNS.end())
    }

    /// The columns that tell most on their own, judged on the training rows alone.
    pub(crate) fn leading_columns(&self, split: &Split) -> Vec<usize> {
        let mut columns: Vec<usize> = (0..self.features.len()).collect();
        if columns.len() > self.most_columns() {
            columns = self.by_strength(split, &columns);
            columns.truncate(self.most_columns());
            columns.sort_unstable();
        }
        columns
    }

    /// The `columns`, those first whose levels or bands explain most of the target's residuals.
    pub(crate) fn by_strength(&self, split: &Split, columns: &[usize]) -> Vec<usize> {
        let response = self.response(&split.train, split.weights.as_deref());
        let mut means = response.null_scores();
        response.family().inverse_link(&mut means);
        let residuals: Vec<Vec<f64>> = (0..means.len())
            .map(|output| {
                let gradient = |row| response.gradient(row, output, means[output]);
                standardized((0..split.train.len()).map(gradient).collect())
            })
            .collect();
        let strength = |&column: &usize| {
            let values = self.values(column, &split.train);
            let is_numeric = matches!(self.features[column], Feature::Numbers(_));
            (strength(values, is_numeric, &residuals), column)
        };
        let mut scored: Vec<(f64, usize)> = columns.par_iter().map(strength).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().map(|(_, column)| column).collect()
    }
}

/// By how many standard deviations a χ² for the levels, or for a trend or a bend, exceeds its mean.
fn strength(values: Vec<f64>, is_numeric: bool, residuals: &[Vec<f64>]) -> f64 {
    let excess = |statistic: f64, terms: usize| {
        let freedom = (terms * residuals.len()) as f64;
        (statistic - freedom) / (2.0 * freedom).sqrt()
    };
    if is_numeric {
        let trend = standardized(values);
        let bend = standardized(trend.iter().map(|it| it.abs()).collect());
        let statistic = |contrast: &[f64]| -> f64 {
            let dot = |of: &Vec<f64>| of.iter().zip(contrast).map(|(a, b)| a * b).sum::<f64>();
            residuals.iter().map(|it| dot(it).powi(2) / contrast.len() as f64).sum()
        };
        let straight = statistic(&trend);
        return excess(straight, 1).max(excess(straight + statistic(&bend), 2) - 1.0);
    }
    let level = |value: f64| if value.is_nan() { MAX_LEVELS } else { value as usize };
    let (mut counts, mut statistic) = ([0.0f64; MAX_LEVELS + 1], 0.0);
    values.iter().for_each(|&value| counts[level(value)] += 1.0);
    for residuals in residuals {
        let mut sums = [0.0; MAX_LEVELS + 1];
        values.iter().zip(residuals).for_each(|(&value, it)| sums[level(value)] += it);
        statistic += sums.iter().zip(counts).map(|(sum, n)| sum * sum / n.max(1.0)).sum::<f64>();
    }
    excess(statistic, counts.iter().filter(|&&count| count > 0.0).count().max(2) - 1)
}

/// The centre and spread of the values that are present.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Standard {
    low: f64,
    high: f64,
    /// As shares of the range, so that no square overflows.
    mean: f64,
    spread: f64,
}

impl Standard {
    /// None if the values do not vary.
    pub fn of(values: &[f64]) -> Option<Self> {
        let range = tabsight_base::NumberRange::of(values);
        let (low, high, n_present) = (range.min, range.max, values.len() - range.n_missing);
        let shares = || values.iter().filter(|it| !it.is_nan()).map(|it| (it - low) / (high - low));
        let mean = shares().sum::<f64>() / n_present as f64;
        let variance = shares().map(|it| (it - mean).powi(2)).sum::<f64>() / n_present as f64;
        (low < high).then(|| Self { low, high, mean, spread: variance.sqrt() })
    }

    /// A gap becomes the mean, and a value beyond the range its nearer end.
    pub fn apply(&self, value: f64) -> f64 {
        let share = (value.clamp(self.low, self.high) - self.low) / (self.high - self.low);
        if value.is_nan() { 0.0 } else { (share - self.mean) / self.spread }
    }
}

fn standardized(mut values: Vec<f64>) -> Vec<f64> {
    let standard = Standard::of(&values);
    values.iter_mut().for_each(|it| *it = standard.map_or(0.0, |standard| standard.apply(*it)));
    values
}
