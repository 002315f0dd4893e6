//! How a target is read: as bins for count tables, and as the outcome of a model.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use tabsight_base::{
    Column, Dataset, Error, Level, Monitor, Note, NoteKind, NumberRange, Result, Target, Task, text,
};

use crate::binning::{Binning, Bins, Purpose, Sample};
use crate::outcome_plan::{OutcomePlan, Standardization};
use crate::packed::{Observed, Outcome};
use crate::weights::WeightSummary;
use crate::{Codes, Method};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct TargetPlan {
    pub names: Vec<String>,
    /// The bins of each target column, whose joint value is counted.
    pub binnings: Vec<Binning>,
    pub is_for_gain: bool,
    /// What a model is fitted to. `None` where the ranking holds count tables instead.
    pub outcome: Option<OutcomePlan>,
    /// For a table in pieces: a target column with wild values, and the range of its others.
    pub tame: Option<(usize, RangeInclusive<f64>)>,
}

impl TargetPlan {
    /// The plan, the joint codes and the outcome of a table in memory.
    pub fn of_dataset(
        dataset: &Dataset<'_>,
        bins: Bins,
        method: Option<Method>,
        summary: &WeightSummary,
        units: Option<&[u64]>,
        monitor: &Monitor,
    ) -> Result<(Self, Codes, Option<Outcome>)> {
        let (targets, n_rows) = (&dataset.targets, dataset.features.n_rows());
        let Some(method) = method else {
            return Ok((Self::default(), Codes::constant(n_rows), None));
        };
        let mut plan = Self::new(targets.columns().iter().map(Column::name), dataset.task, method)?;
        let is_single =
            targets.n_columns() == 1 || matches!(dataset.task, Task::Rate | Task::Survival);
        let mut counted = Codes::constant(n_rows);
        let observed =
            match (plan.is_for_gain && is_single).then(|| dataset.target()).transpose()? {
                None => {
                    let parts = targets.map_columns(monitor, |column| {
                        Ok(Binning::apply(column, bins, Purpose::Target, units, monitor)?.1)
                    })?;
                    counted = Codes::joint(parts.iter(), n_rows, monitor)?;
                    plan.outcome =
                        OutcomePlan::classes(counted.n_levels, &[]).filter(|_| plan.is_for_gain);
                    Observed::Classes(counted.clone())
                }
                Some(Target::Classes(classes)) => {
                    counted = Codes::new(classes.levels().len(), classes.codes().iter().copied());
                    plan.outcome = OutcomePlan::classes(counted.n_levels, classes.levels());
                    Observed::Classes(counted.clone())
                }
                Some(Target::Values(values)) => {
                    let sample = Sample::whole(&values, units, NumberRange::of(&values));
                    plan.outcome =
                        Some(OutcomePlan::Values(Standardization::of(sample, bins, monitor)?));
                    Observed::Values(values)
                }
                Some(Target::Rate { events, exposure }) => {
                    plan.outcome = Some(OutcomePlan::Rate);
                    Observed::Events { events, exposure }
                }
                Some(Target::Survival { time, event }) => {
                    let events: Vec<f64> = event.into_iter().map(f64::from).collect();
                    plan.outcome = Some(OutcomePlan::survival(&time, &events, 1.0));
                    Observed::Events { events, exposure: time }
                }
            };
        let weights = dataset.weights.as_deref().map(|weights| summary.relative(weights));
        let groups = dataset.groups.as_ref().map(|groups| groups.codes());
        let groups = groups.map(|codes| codes.iter().map(|&code| code.into()).collect());
        let outcome = Outcome::if_needed(plan.outcome.as_ref(), observed, weights, groups);
        Ok((plan, counted, outcome))
    }

    /// A plan without bins or an outcome, if the `method` suits the `task`.
    pub fn new<'n>(
        names: impl Iterator<Item = &'n str>,
        task: Task,
        method: Method,
    ) -> Result<Self> {
        let names: Vec<String> = names.map(str::to_owned).collect();
        if names.is_empty() {
            return Err(Error::data("there is no target column"));
        }
        if matches!(task, Task::Rate | Task::Survival) && method != Method::Gain {
            return Err(Error::unsuitable(format!(
                "method={:?} counts classes or bins, and has no meaning for a rate or a survival \
                 time; method=\"gain\" takes them",
                <&str>::from(method)
            )));
        }
        Ok(Self { names, is_for_gain: method == Method::Gain, ..Self::default() })
    }

    pub fn feature_purpose(&self) -> Purpose {
        if self.outcome.is_some() { Purpose::Curve } else { Purpose::Feature }
    }

    /// Says so if a model sees the normal scores of a quantity.
    pub fn note(&self) -> Option<Note> {
        let Some(OutcomePlan::Values(Standardization { normal_scores: Some(_), .. })) =
            self.outcome
        else {
            return None;
        };
        let sentence = format!(
            "{} has heavy tails, so the ranking's scores and shares are those of its ranks.",
            text::list(&self.names)
        );
        Some(Note::new(NoteKind::Method, sentence).about(&self.names))
    }
}

/// The values of a target's column, with levels as the numbers that they are; NaN for text.
pub(crate) fn numbers(column: &Column<'_>) -> Vec<f64> {
    let Some(categories) = column.categories() else { return column.to_vec() };
    let number = |level: &Level| level.as_number().unwrap_or(f64::NAN);
    let levels: Vec<f64> = categories.levels().iter().map(number).collect();
    let value = |&code: &u32| levels.get(code as usize).copied().unwrap_or(f64::NAN);
    categories.codes().iter().map(value).collect()
}
