//! A target as classes, values, rates or survival times, and how the task is chosen.

mod events;

use crate::quantile::few_distinct;
use crate::{Categories, Column, Dataset, Error, Kind, Level, Result};

const AUTO_MAX_CLASSES: usize = 20;
const AUTO_MIN_ROWS_PER_CLASS: usize = 5;

/// Which kind of problem a target poses.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Task {
    /// Classification for a categorical target, and for whole numbers with at most 20 distinct
    /// values and at least 5 rows per value on average; otherwise regression.
    #[default]
    Auto,
    /// Each distinct value is a class.
    Classification,
    /// The target is a quantity.
    Regression,
    /// The target's columns are a count of events and, optionally, the exposure in which they fell.
    Rate,
    /// The target's columns are a follow-up time, and whether it ended in the event.
    Survival,
}

/// The one target of a [`Dataset`]: it varies and has no missing values.
#[derive(Clone, Debug)]
pub enum Target {
    /// A class per row.
    Classes(Categories),
    /// A finite number per row.
    Values(Vec<f64>),
    /// Events per unit of exposure.
    Rate {
        /// Each row's count; never negative.
        events: Vec<f64>,
        /// Each row's exposure; 0 only where there is no event.
        exposure: Vec<f64>,
    },
    /// Times to an event, some of them censored.
    Survival {
        /// How long each row was followed; never negative.
        time: Vec<f64>,
        /// Whether that ended in the event.
        event: Vec<bool>,
    },
}

impl Target {
    /// The task that this target poses; never [`Task::Auto`].
    pub fn task(&self) -> Task {
        match self {
            Self::Classes(_) => Task::Classification,
            Self::Values(_) => Task::Regression,
            Self::Rate { .. } => Task::Rate,
            Self::Survival { .. } => Task::Survival,
        }
    }
}

impl Dataset<'_> {
    /// Reads the target's columns as the task says.
    ///
    /// # Errors
    ///
    /// If they are too many or too few, or hold what the task cannot use.
    pub fn target(&self) -> Result<Target> {
        let task = self.task;
        match task {
            Task::Rate => return events::read_rate(self.targets.columns()),
            Task::Survival => return events::read_survival(self.targets.columns()),
            _ => {}
        }
        let [column] = self.targets.columns() else {
            let found = self.targets.n_columns();
            return Err(Error::data(format!("expected one target column, found {found}")));
        };
        let Some(classes) = column.categories() else {
            return Ok(numeric_target(column, task));
        };
        if task != Task::Regression {
            return Ok(Target::Classes(classes.clone()));
        }
        let numbers: Option<Vec<f64>> = classes.levels().iter().map(Level::as_number).collect();
        let numbers = numbers.ok_or_else(|| {
            Error::column(column.name(), "holds text, but regression needs a numeric target")
        })?;
        Ok(Target::Values(classes.codes().iter().map(|&code| numbers[code as usize]).collect()))
    }
}

fn numeric_target(column: &Column<'_>, task: Task) -> Target {
    let values = column.to_vec();
    if task == Task::Regression || (task == Task::Auto && !looks_like_classes(column, &values)) {
        return Target::Values(values);
    }
    let level = |&value: &f64| match column.kind() {
        Kind::Integer if value as i64 as f64 == value => Some(Level::Integer(value as i64)),
        _ => Some(Level::Float(value)),
    };
    Target::Classes(Categories::from_values(values.iter().map(level)))
}

fn looks_like_classes(column: &Column<'_>, values: &[f64]) -> bool {
    let most = AUTO_MAX_CLASSES.min(values.len() / AUTO_MIN_ROWS_PER_CLASS);
    matches!(column.kind(), Kind::Number | Kind::Float32 | Kind::Integer)
        && few_distinct(values, most).is_some_and(|all| all.iter().all(|it| it.fract() == 0.0))
}
