//! A single target as classes or values, and how the task is chosen.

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
pub enum Task {
    /// Classification for a categorical target, and for whole numbers with at most 20 distinct
    /// values and at least 5 rows per value on average; otherwise regression.
    #[default]
    Auto,
    /// Each distinct value is a class.
    Classification,
    /// The target is a quantity.
    Regression,
}

/// The one target of a [`Dataset`]: it varies and has no missing values.
#[derive(Clone, Debug)]
pub enum Target {
    /// A class per row.
    Classes(Categories),
    /// A finite number per row.
    Values(Vec<f64>),
}

impl Target {
    /// The task that this target poses; never [`Task::Auto`].
    pub fn task(&self) -> Task {
        match self {
            Self::Classes(_) => Task::Classification,
            Self::Values(_) => Task::Regression,
        }
    }
}

impl Dataset<'_, '_> {
    /// Reads the only target column for `task`.
    pub fn target(&self, task: Task) -> Result<Target> {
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
