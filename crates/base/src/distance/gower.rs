//! The Gower distance: how a table's columns become coordinates.

use std::sync::Arc;

use super::points::{GowerLayout, Metric, Points};
use crate::quantile::sorted_present;
use crate::{Dense, DenseValues, Error, Level, MISSING, Monitor, NumberRange, Result, Table};

/// The code of a level that the fitted table lacks: at least 1 away from every other code.
const UNSEEN: f64 = -1.0;

/// The ranges and levels of a table, which fix the Gower distance between any rows like its own.
///
/// The distance is the mean over the columns of |a − b| / range for numbers, and of 0 or 1 for
/// levels. Constant columns count for nothing, and a number outside the fitted range counts as the
/// nearer end of it.
///
/// A value and a gap are as far apart as two random values of their column (or 1, if the fitted
/// column has no gap, or only one value). A column that neither row has is skipped, and two empty
/// rows are 0 apart. Gower's own rule skips every gap, which leaves a row with gaps fewer columns to
/// match and makes it the nearest of more than its share of rows.
#[derive(Clone, Debug)]
pub struct Gower {
    domains: Vec<Domain>,
    /// The table column behind each coordinate.
    order: Vec<usize>,
    layout: GowerLayout,
}

#[derive(Clone, Debug)]
enum Domain {
    Range(NumberRange),
    Levels(Arc<[Level]>),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Run {
    Ranged,
    Codes,
    Gaps,
    Constant,
}

impl Gower {
    /// Measures the columns of `table`. Refuses infinity.
    pub fn fit(table: &Table<'_>, monitor: &Monitor) -> Result<Self> {
        let described = table.map_columns(monitor, |dense| {
            let domain = match dense.values {
                DenseValues::Numeric(_, range) => Domain::Range(range),
                DenseValues::Categorical(categories) => Domain::Levels(categories.levels().into()),
            };
            let run = match &domain {
                _ if dense.is_constant() => Run::Constant,
                _ if dense.n_missing() > 0 => Run::Gaps,
                // Two codes, 0 and 1, are as far apart as the ends of a range.
                Domain::Levels(levels) if levels.len() > 2 => Run::Codes,
                _ => Run::Ranged,
            };
            let typical = if run == Run::Gaps { typical_difference(&dense) } else { 1.0 };
            Ok((domain, run, typical))
        })?;
        let (domains, runs, typical): (Vec<Domain>, Vec<Run>, Vec<f64>) =
            described.into_iter().collect();
        let mut order: Vec<usize> = (0..runs.len()).filter(|&j| runs[j] != Run::Constant).collect();
        order.sort_by_key(|&j| runs[j]);
        let mut layout = GowerLayout {
            n_ranged: order.partition_point(|&j| runs[j] <= Run::Ranged),
            n_complete: order.partition_point(|&j| runs[j] <= Run::Codes),
            categorical: order.iter().map(|&j| matches!(domains[j], Domain::Levels(_))).collect(),
            typical: Arc::default(),
        };
        layout.typical = order.iter().map(|&j| layout.on_grid(typical[j])).collect();
        Ok(Self { domains, order, layout })
    }

    /// The table column behind each coordinate.
    pub fn columns(&self) -> &[usize] {
        &self.order
    }

    /// The coordinate of one `value` of a table column: a number, or a position in its levels.
    pub fn coordinate(&self, column: usize, value: f64) -> f64 {
        match self.domains[column] {
            Domain::Range(range) => share_of(range, value),
            Domain::Levels(_) => value,
        }
    }

    /// The rows of `table`, which has the fitted table's columns in the same order.
    pub fn points(&self, table: &Table<'_>, monitor: &Monitor) -> Result<Points> {
        if table.n_columns() != self.domains.len() {
            let (found, fitted) = (table.n_columns(), self.domains.len());
            return Err(Error::data(format!("expected {fitted} columns, found {found}")));
        }
        let columns = (table.select(&self.order))
            .map_columns(monitor, |dense| self.domains[self.order[dense.index]].apply(dense))?;
        let metric = Metric::Gower(self.layout.clone());
        Points::build(metric, table.n_rows(), columns.len(), monitor, |row, out| {
            out.iter_mut().zip(&columns).for_each(|(slot, column)| *slot = column[row]);
        })
    }
}

fn share_of(NumberRange { min, max, .. }: NumberRange, value: f64) -> f64 {
    (value.clamp(min, max) - min) / if max > min { max - min } else { 1.0 }
}

/// The mean difference between two values of a column, each drawn at random.
fn typical_difference(dense: &Dense<'_>) -> f64 {
    let n = (dense.column.len() - dense.n_missing()) as f64;
    match dense.values {
        _ if !dense.has_spread() => 1.0,
        DenseValues::Numeric(values, range) => {
            // A value is added for each one below it, and subtracted for each one above.
            let net = |(below, value)| (2.0 * below as f64 + 1.0 - n) * share_of(range, value);
            2.0 * sorted_present(values).into_iter().enumerate().map(net).sum::<f64>() / (n * n)
        }
        DenseValues::Categorical(categories) => {
            1.0 - categories.counts().iter().map(|&count| (count as f64 / n).powi(2)).sum::<f64>()
        }
    }
}

impl Domain {
    fn apply(&self, dense: Dense<'_>) -> Result<Vec<f64>> {
        match (self, dense.values) {
            (&Self::Range(range), DenseValues::Numeric(values, _)) => {
                Ok(values.iter().map(|&value| share_of(range, value)).collect())
            }
            (Self::Levels(known), DenseValues::Categorical(categories)) => {
                let find = |level| known.binary_search(level).map_or(UNSEEN, |code| code as f64);
                let codes: Vec<f64> = categories.levels().iter().map(find).collect();
                let recode = |&code| if code == MISSING { f64::NAN } else { codes[code as usize] };
                Ok(categories.codes().iter().map(recode).collect())
            }
            // A column of nothing but gaps has no kind of its own.
            _ if dense.n_missing() == dense.column.len() => Ok(vec![f64::NAN; dense.column.len()]),
            _ => Err(Error::column(
                dense.column.name(),
                "holds numbers in one table and categories in the other",
            )),
        }
    }
}
