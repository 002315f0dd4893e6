//! The rows that each model is fitted on, and those that it predicts.

use ndarray::{Array2, ArrayView2};
use tabsight_additive::Response;
use tabsight_base::Target;

use crate::Problem;
use crate::problem::take;

/// One fit.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Split {
    /// The rows to fit on, ascending.
    pub train: Vec<usize>,
    /// Their weights, with a mean of 1. They undo a sample's favouring of rare classes.
    pub weights: Option<Vec<f64>>,
    /// The rows to predict, ascending.
    pub test: Vec<usize>,
    /// The columns to use, ascending: all, unless the table is wide.
    pub columns: Vec<usize>,
}

impl Problem {
    /// The number of folds: five, or fewer in a table with few groups or very many rows.
    pub fn n_folds(&self) -> usize {
        self.folds.partition.n_folds()
    }

    /// A split for each fold, with a `share` of its training rows. With all of them, a last split
    /// predicts the caller's test rows, if there are any.
    pub fn splits(&self, share: f64) -> Vec<Split> {
        let has_test = share >= 1.0 && self.n_train < self.table.n_rows();
        (0..self.n_folds() + usize::from(has_test)).map(|at| self.split(at, share)).collect()
    }

    /// About how many rows the splits with that `share` fit on.
    pub fn training_size(&self, share: f64) -> usize {
        self.folds.sample(0, share).len()
    }

    fn split(&self, index: usize, share: f64) -> Split {
        let rows = self.rows_of_split(index, share);
        Split { columns: self.leading_columns(&rows), ..rows }
    }

    /// A split without its columns.
    pub(crate) fn rows_of_split(&self, index: usize, share: f64) -> Split {
        let (train, mut weights): (Vec<usize>, Vec<f64>) =
            self.folds.sample(index, share).into_iter().unzip();
        weights.iter_mut().zip(&train).for_each(|(it, &row)| *it *= self.design().weight(row));
        let weights = weights.iter().any(|&weight| weight != weights[0]).then(|| {
            let mean: f64 = weights.iter().map(|weight| weight / train.len() as f64).sum();
            weights.iter().map(|weight| weight / mean).collect()
        });
        let test = match index < self.n_folds() {
            true => self.folds.partition.fold(index).test,
            false => (self.n_train..self.table.n_rows()).collect(),
        };
        Split { train, weights, test, columns: Vec::new() }
    }

    /// The target of some `rows`. Classes keep their codes, even if some are absent.
    pub(crate) fn response(&self, rows: &[usize], weights: Option<&[f64]>) -> Response {
        match &self.target {
            Target::Classes(classes) => {
                Response::classes(&take(classes.codes(), rows), classes.levels().len(), weights)
            }
            Target::Values(values) => Response::new(&Target::Values(take(values, rows)), weights),
            Target::Rate { events, exposure } => {
                Response::counts(&take(events, rows), &take(exposure, rows), weights)
            }
            Target::Survival { time, event } => {
                Response::survival(&take(time, rows), &take(event, rows), weights)
            }
        }
    }

    /// Puts the splits' predictions together. Rows that none predicts get 0.
    pub(crate) fn pool<'p>(
        &self,
        splits: &[Split],
        parts: impl IntoIterator<Item = ArrayView2<'p, f64>>,
    ) -> Array2<f64> {
        let mut pooled = Array2::zeros(self.shape());
        for (split, part) in splits.iter().zip(parts) {
            // Each fit's hazards are relative to a baseline of its own.
            let unit = match self.target {
                Target::Survival { .. } => part.mapv(|it| (it / part[(0, 0)]).ln()).mean(),
                _ => None,
            };
            let unit = unit.map_or(1.0, |mean| part[(0, 0)] * mean.exp());
            for (&row, predicted) in split.test.iter().zip(part.rows()) {
                pooled.row_mut(row).zip_mut_with(&predicted, |to, from| *to = from / unit);
            }
        }
        pooled
    }
}

/// Tunes a model without a second layer of folds. From the folds × settings `losses`, each fold
/// gets the setting that does best on the *other* folds. One more is added, the best on all folds.
pub fn choose_settings(losses: ArrayView2<'_, f64>) -> Vec<usize> {
    let best_without = |fold: usize| {
        let total = |setting: usize| -> f64 {
            let others = (0..losses.nrows()).filter(|&other| other != fold);
            others.map(|other| losses[(other, setting)]).sum()
        };
        let totals = (0..losses.ncols()).map(|setting| (total(setting), setting));
        let finite = totals.filter(|(total, _)| total.is_finite());
        finite.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, setting)| setting)
    };
    (0..=losses.nrows()).map(best_without).collect()
}
