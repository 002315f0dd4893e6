//! The held-out predictions of a few rules.

use ndarray::Array2;
use rayon::prelude::*;
use serde::Serialize;
use tabsight_base::{Input, Monitor, Result, Target};
use tabsight_rules::{Model, Options};

use crate::problem::MAX_RULE_COLUMNS;
use crate::{Problem, Split};

/// What [`Problem::rules`] found.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HeldOutRules {
    /// Each row's prediction.
    #[serde(skip)]
    pub predicted: Array2<f64>,
    /// The mean share of their rules that two folds have in common; none if no fold has a rule.
    pub stability: Option<f64>,
}

impl Problem {
    /// Each row's prediction by the rules that [`tabsight_rules::fit`] finds, with its default
    /// options, in a `share` of the other folds.
    ///
    /// # Errors
    ///
    /// If the call is cancelled.
    pub fn rules(&self, share: f64, monitor: &Monitor) -> Result<HeldOutRules> {
        let splits = self.splits(share);
        let fits = splits.par_iter().map(|split| self.fit_rules(split, monitor));
        let (models, parts): (Vec<_>, Vec<_>) =
            fits.collect::<Result<Vec<_>>>()?.into_iter().unzip();
        let models = models.iter().take(self.n_folds()).flatten();
        let compared = self.table.take_rows(&splits[0].train);
        Ok(HeldOutRules {
            predicted: self.pool(&splits, parts.iter().map(|part| part.view())),
            stability: tabsight_rules::stability(models, &compared, monitor)?,
        })
    }

    fn fit_rules(&self, split: &Split, monitor: &Monitor) -> Result<(Option<Model>, Array2<f64>)> {
        let mut predicted = Array2::zeros((split.test.len(), self.shape().1));
        if let Some((column, value)) = self.only_outcome(&split.train) {
            predicted.column_mut(column).fill(value);
            return Ok((None, predicted));
        }
        let mut columns: Vec<usize> = (0..self.features.len()).collect();
        if columns.len() > MAX_RULE_COLUMNS {
            columns = self.by_strength(split, &columns);
            columns.truncate(MAX_RULE_COLUMNS);
        }
        let table = self.table.select(&columns);
        let (features, targets) =
            (table.take_rows(&split.train), self.targets.take_rows(&split.train));
        let input = Input::new(&features, &targets).task(self.target.task()).as_given();
        let groups = self.groups.as_ref().map(|groups| groups.take(&split.train));
        let input = input.weights(split.weights.as_deref()).groups(groups);
        let model = tabsight_rules::fit_with_rounding(input, &Options::default(), false, monitor)?;
        let own = model.predict(&table.take_rows(&split.test), monitor)?;
        for (at, values) in own.columns().into_iter().enumerate() {
            // The training rows may lack a class.
            let column = match &self.target {
                Target::Classes(classes) => classes.levels().binary_search(&model.classes()[at]),
                _ => Ok(0),
            };
            column.into_iter().for_each(|column| predicted.column_mut(column).assign(&values));
        }
        Ok((Some(model), predicted))
    }

    /// The column of the predictions to fill, and its value, if the `rows` have nothing to learn.
    fn only_outcome(&self, rows: &[usize]) -> Option<(usize, f64)> {
        fn shared<T: Copy + PartialEq>(values: &[T], rows: &[usize]) -> Option<T> {
            rows.iter().all(|&row| values[row] == values[rows[0]]).then(|| values[rows[0]])
        }
        match &self.target {
            Target::Classes(classes) => shared(classes.codes(), rows).map(|it| (it as usize, 1.0)),
            Target::Values(values) => shared(values, rows).map(|value| (0, value)),
            Target::Rate { events, .. } => (shared(events, rows) == Some(0.0)).then_some((0, 0.0)),
            Target::Survival { event, .. } => {
                (shared(event, rows) == Some(false)).then_some((0, 1.0))
            }
        }
    }
}
