//! Features, targets and weights that belong together, less the rows that cannot be used.

use std::borrow::Cow;

use crate::table::check_labels;
use crate::{DenseValues, Error, Monitor, Result, Table, text};

/// The usable rows of a supervised problem: those with every target and a positive weight.
#[derive(Clone, Debug)]
pub struct Dataset<'t, 'a> {
    /// The feature columns, not yet screened.
    pub features: Cow<'t, Table<'a>>,
    /// The target columns, without missing values, each of which varies.
    pub targets: Cow<'t, Table<'a>>,
    /// Positive, finite weights.
    pub weights: Option<Vec<f64>>,
    /// Each row's position in the input, unless all rows were kept.
    pub rows: Option<Vec<usize>>,
    /// What was left out.
    pub notes: Vec<String>,
}

impl<'t, 'a> Dataset<'t, 'a> {
    /// Checks that the parts fit, and leaves out rows with a missing target or a weight of 0.
    ///
    /// `targets` may have no columns, for measures that take weights but no target.
    pub fn new(
        features: &'t Table<'a>,
        targets: &'t Table<'a>,
        weights: Option<&[f64]>,
        monitor: &Monitor,
    ) -> Result<Self> {
        features.check_not_empty()?;
        let (rows, left_out) = Self::usable_rows(features.n_rows(), targets, weights)?;
        if let Some(weights) = weights {
            Self::check_weights(weights, features.n_rows())?;
        }
        let notes = Self::left_out_notes(targets.columns().iter().map(|y| y.name()), &left_out);
        let mut dataset = Self {
            features: Cow::Borrowed(features),
            targets: Cow::Borrowed(targets),
            weights: weights.map(<[f64]>::to_vec),
            rows: None,
            notes,
        };
        if let Some(rows) = rows {
            dataset.keep_rows(&rows);
        }
        dataset.check_targets(monitor)?;
        Ok(dataset)
    }

    /// The rows with every target and a positive weight, unless all have them; and how many were
    /// left out for each target, then for their weight. It suits one piece of a table too.
    pub fn usable_rows(
        n_rows: usize,
        targets: &Table<'_>,
        weights: Option<&[f64]>,
    ) -> Result<(Option<Vec<usize>>, Vec<usize>)> {
        let mut usable = vec![true; n_rows];
        let mut leave_out = |values: &[f64], is_unusable: fn(f64) -> bool| {
            let rows = values.iter().zip(&mut usable).filter(|(value, _)| is_unusable(**value));
            rows.map(|(_, usable)| usize::from(std::mem::take(usable))).sum()
        };
        let mut left_out: Vec<usize> = Vec::new();
        for target in targets.columns() {
            check_length("the target", target.len(), n_rows)?;
            left_out.push(leave_out(&target.to_vec(), f64::is_nan));
        }
        if let Some(weights) = weights {
            check_each_weight(weights, n_rows)?;
            left_out.push(leave_out(weights, |weight| weight == 0.0));
        }
        let rows = || (0..n_rows).filter(|&row| usable[row]).collect();
        Ok((left_out.iter().any(|&count| count > 0).then(rows), left_out))
    }

    /// The notes on the rows that [`usable_rows`](Self::usable_rows) left out.
    pub fn left_out_notes<'n>(
        target_names: impl Iterator<Item = &'n str>,
        left_out: &[usize],
    ) -> Vec<String> {
        let reasons = target_names.map(|name| format!("where {name:?} is missing"));
        let causes = reasons.chain(["of weight 0".to_owned()]).zip(left_out);
        let note = |(reason, &count)| format!("Left out {} {reason}.", text::count(count, "row"));
        causes.filter(|(_, count)| **count > 0).map(note).collect()
    }

    /// Refuses weights that are not one per row, finite, non-negative and not all zero.
    pub fn check_weights(weights: &[f64], n_rows: usize) -> Result<()> {
        check_each_weight(weights, n_rows)?;
        if weights.iter().all(|&weight| weight == 0.0) {
            return Err(Error::data("every sample weight is zero; at least one must be positive"));
        }
        Ok(())
    }

    /// Keeps only the rows now at `rows`. Panics on a row out of range.
    pub fn keep_rows(&mut self, rows: &[usize]) {
        self.features = Cow::Owned(self.features.take_rows(rows));
        if self.targets.n_columns() > 0 {
            self.targets = Cow::Owned(self.targets.take_rows(rows));
        }
        self.weights = self.weights.take().map(|all| rows.iter().map(|&row| all[row]).collect());
        self.rows = Some(rows.iter().map(|&row| self.input_row(row)).collect());
    }

    /// The position in the input of the row now at `row`.
    pub fn input_row(&self, row: usize) -> usize {
        self.rows.as_ref().map_or(row, |rows| rows[row])
    }

    fn check_targets(&mut self, monitor: &Monitor) -> Result<()> {
        if self.features.n_rows() == 0 {
            return Err(Error::data("no rows are left: the target is missing in all of them"));
        }
        self.targets.map_columns(monitor, |target| {
            let value = match target.values {
                _ if target.has_spread() => return Ok(()),
                DenseValues::Numeric(_, range) => range.min.to_string(),
                DenseValues::Categorical(classes) => {
                    format!("{:?}", classes.levels()[0].to_string())
                }
            };
            Err(Error::data(format!(
                "the target {:?} is constant, with only one class or value ({value}) in {}; \
                 there is nothing to predict",
                target.column.name(),
                text::count(target.column.len(), "sample"),
            )))
        })?;
        let notes = &mut self.notes;
        self.targets.columns().iter().try_for_each(|target| check_labels(target, monitor, notes))
    }
}

fn check_each_weight(weights: &[f64], n_rows: usize) -> Result<()> {
    check_length("sample_weight", weights.len(), n_rows)?;
    if let Some(row) = weights.iter().position(|weight| !(0.0..f64::INFINITY).contains(weight)) {
        return Err(Error::data(format!(
            "sample_weight is {} in row {row}; weights must be finite and not negative",
            weights[row]
        )));
    }
    Ok(())
}

fn check_length(what: &str, length: usize, n_rows: usize) -> Result<()> {
    if length == n_rows {
        return Ok(());
    }
    Err(Error::data(format!(
        "the lengths differ: the table has {}, but {what} has {}",
        text::count(n_rows, "row"),
        text::count(length, "value")
    )))
}
