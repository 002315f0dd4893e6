//! What a model predicts.

use serde::Serialize;
use tabsight_base::{Column, Kind, Level, Task};

use crate::limits::MAX_BASELINE_STEPS;

/// What a model predicts, and so what its scores mean.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub enum Predicted {
    /// A quantity: the score is the prediction.
    Values,
    /// Classes. With two, the score is the log-odds of the positive one; with more, there is a
    /// softmax score for each.
    Classes {
        /// The classes, ascending.
        classes: Vec<Level>,
        /// With two classes, the position of the one whose risk is shown.
        positive: usize,
    },
    /// Events per unit of exposure: the score is the rate's logarithm.
    Rate {
        /// The column of exposures; none for a plain count.
        exposure: Option<Clock>,
    },
    /// Time to an event: the score is the logarithm of the relative hazard.
    Survival {
        /// The column of follow-up times.
        time: Clock,
        /// The cumulative hazard of a row whose score is 0.
        baseline: BaselineHazard,
    },
}

impl Predicted {
    /// The task that the model was fitted for.
    pub fn task(&self) -> Task {
        match self {
            Self::Values => Task::Regression,
            Self::Classes { .. } => Task::Classification,
            Self::Rate { .. } => Task::Rate,
            Self::Survival { .. } => Task::Survival,
        }
    }

    /// For survival, the time of the last event of the training rows.
    pub fn last_event(&self) -> Option<f64> {
        let Self::Survival { baseline, .. } = self else { return None };
        baseline.times.last().copied()
    }

    /// The column that a rate's or a hazard's time was measured in.
    pub fn clock(&self) -> Option<&Clock> {
        match self {
            Self::Rate { exposure } => exposure.as_ref(),
            Self::Survival { time, .. } => Some(time),
            _ => None,
        }
    }
}

/// A column of exposures or follow-up times.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Clock {
    /// The column's name.
    pub name: String,
    /// Whether it held durations, so that the unit of time is the second.
    pub is_duration: bool,
}

impl Clock {
    /// Describes `column`.
    pub fn of(column: &Column<'_>) -> Self {
        Self { name: column.name().to_owned(), is_duration: column.kind() == Kind::Duration }
    }
}

/// A cumulative hazard: a step function of time that starts at 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct BaselineHazard {
    pub(super) times: Vec<f64>,
    pub(super) values: Vec<f64>,
}

impl BaselineHazard {
    /// From ascending `times` and the cumulative hazard at each. Beyond [`MAX_BASELINE_STEPS`],
    /// evenly spaced steps are kept, and the last.
    pub fn new(times: Vec<f64>, values: Vec<f64>) -> Self {
        assert_eq!(times.len(), values.len(), "each time needs a value");
        let n_steps = times.len().min(MAX_BASELINE_STEPS);
        let thinned = |all: Vec<f64>| -> Vec<f64> {
            (1..=n_steps).map(|step| all[step * all.len() / n_steps - 1]).collect()
        };
        Self { times: thinned(times), values: thinned(values) }
    }

    /// The times at which it steps up.
    pub fn times(&self) -> &[f64] {
        &self.times
    }

    /// Its value from each of those times on.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Its value at `time`. After the last step it stays level.
    pub fn at(&self, time: f64) -> f64 {
        let n_passed = self.times.partition_point(|&step| step <= time);
        n_passed.checked_sub(1).map_or(0.0, |last| self.values[last])
    }
}
