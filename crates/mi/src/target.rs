//! How a target is read: as bins for count tables, and as the outcome of a model.

use std::f64::consts::E;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use tabsight_additive::Family;
use tabsight_base::quantile::sorted_present;
use tabsight_base::{
    Column, Dataset, Error, Level, Monitor, Note, NoteKind, NumberRange, Result, Target, Task, text,
};

use crate::binning::{Binning, Bins, Purpose, Sample};
use crate::moments::{Moments, normal_scores};
use crate::packed::{Observed, Outcome};
use crate::weights::WeightSummary;
use crate::{Codes, Method};

/// The most classes that [`Method::Gain`] models.
pub const MAX_CLASSES: usize = 64;
/// The most steps of a baseline hazard.
const MAX_EVENT_TIMES: usize = 1024;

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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum OutcomePlan {
    /// A joint target has no `labels`.
    Classes {
        n_classes: usize,
        labels: Vec<Level>,
    },
    Values(Standardization),
    Rate,
    /// The baseline hazard rises at each of `times`. The event is coded as `event`.
    Survival {
        times: Vec<f64>,
        event: f64,
    },
}

/// How a quantity is brought to a mean of 0 and a variance of 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Standardization {
    pub center: f64,
    pub spread: f64,
    /// Where the tails are heavy: fine bins, and the normal score that a model sees for each.
    pub normal_scores: Option<(Binning, Vec<f64>)>,
    /// Of the quantity in the bins of a count table, in nats.
    pub entropy: f64,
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
            "{} has heavy tails, so the scores and shares are those of its ranks (as normal scores).",
            text::list(&self.names)
        );
        Some(Note::new(NoteKind::Method, sentence).about(&self.names))
    }
}

impl OutcomePlan {
    /// `None` for too many.
    pub fn classes(n_classes: usize, labels: &[Level]) -> Option<Self> {
        let plan = || Self::Classes { n_classes, labels: labels.to_vec() };
        (n_classes <= MAX_CLASSES).then(plan)
    }

    /// From all rows or a sample of them.
    pub fn survival(time: &[f64], status: &[f64], event: f64) -> Self {
        let ended = time.iter().zip(status).filter(|(_, status)| **status == event);
        let mut times = sorted_present(&Vec::from_iter(ended.map(|(&time, _)| time)));
        if times.chunk_by(|a, b| a == b).count() > MAX_EVENT_TIMES {
            times =
                (0..MAX_EVENT_TIMES).map(|at| times[at * times.len() / MAX_EVENT_TIMES]).collect();
        }
        times.dedup();
        Self::Survival { times, event }
    }

    pub fn family(&self) -> Family {
        match self {
            Self::Classes { n_classes: ..=2, .. } => Family::Logistic,
            Self::Classes { .. } => Family::Softmax,
            Self::Values(_) => Family::Gaussian,
            Self::Rate | Self::Survival { .. } => Family::Poisson,
        }
    }

    /// The number of scores that a model gives each row.
    pub fn width(&self) -> usize {
        if let Self::Classes { n_classes: count @ 3.., .. } = *self { count } else { 1 }
    }
}

impl Standardization {
    pub fn of(sample: Sample<'_>, bins: Bins, monitor: &Monitor) -> Result<Self> {
        let NumberRange { min, max, .. } = sample.range;
        let span = (max - min).max(f64::MIN_POSITIVE);
        let weight = |row: usize| sample.weights.map_or(1.0, |units| units[row] as f64);
        let rows = sample.values.iter().enumerate();
        let moments = Moments::of(rows.map(|(row, value)| ((value - min) / span, weight(row))));
        let spread = if moments.deviation > 0.0 { moments.deviation } else { 1.0 };
        let mut scale = Self {
            center: min + moments.mean * span,
            spread: (spread * span).max(f64::MIN_POSITIVE),
            normal_scores: None,
            entropy: f64::NAN,
        };
        let binned = |bins: Bins, purpose: Purpose| -> Result<(Binning, Vec<f64>)> {
            let binning = Binning::of_numbers(sample, bins, purpose, monitor)?;
            let mut masses = vec![0.0; binning.n_levels()];
            let codes = binning.codes_of(sample.values);
            codes.zip(0, 0..sample.values.len(), |row, code| masses[code] += weight(row));
            Ok((binning, masses))
        };
        scale.entropy = crate::entropy_from_counts(&binned(bins, Purpose::Target)?.1, E)?;
        if moments.has_heavy_tails() {
            let (binning, masses) = binned(Bins::Auto, Purpose::Curve)?;
            scale.normal_scores = Some((binning, normal_scores(&masses)));
        }
        Ok(scale)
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
