//! What a column holds, in the terms that must agree between fitting and predicting.

use super::{Column, Kind, Level, Table};
use crate::{Error, Result};

/// A family of column types whose values can stand in for each other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[allow(missing_docs)]
pub enum Contents {
    #[strum(to_string = "text")]
    Text,
    #[strum(to_string = "numbers or booleans")]
    Numbers,
    #[strum(to_string = "dates without a time zone")]
    Dates,
    #[strum(to_string = "dates with a time zone")]
    Instants,
    #[strum(to_string = "times of day")]
    Times,
    #[strum(to_string = "durations")]
    Durations,
}

impl Contents {
    /// The contents of a column of `kind`, whose ascending `levels` matter if it is categorical.
    pub fn of(kind: Kind, levels: &[Level]) -> Self {
        let kind = match (kind, levels.last()) {
            (Kind::Categorical, Some(Level::Text(_))) => return Self::Text,
            (Kind::Categorical, Some(Level::Temporal(last))) => last.kind,
            _ => kind,
        };
        match kind {
            Kind::Categorical | Kind::Number | Kind::Float32 | Kind::Integer => Self::Numbers,
            Kind::Date | Kind::Datetime => Self::Dates,
            Kind::DatetimeUtc => Self::Instants,
            Kind::Time => Self::Times,
            Kind::Duration => Self::Durations,
        }
    }

    /// Refuses a column of other contents than these, which a model was fitted on.
    pub fn check(self, column: &Column<'_>) -> Result<()> {
        column.contents().filter(|&found| found != self).map_or(Ok(()), |found| {
            let problem = format!("holds {found}, but the model was fitted on {self}; convert it");
            Err(Error::column(column.name(), problem))
        })
    }
}

impl Column<'_> {
    /// What the column holds. One of nothing but gaps has whatever type its library guessed, and
    /// so has no contents.
    pub fn contents(&self) -> Option<Contents> {
        if let Some(categories) = self.categories() {
            let levels = categories.levels();
            return (!levels.is_empty()).then(|| Contents::of(self.kind(), levels));
        }
        let is_present = |row| {
            let mut value = [0.0];
            self.read_into(row, &mut value);
            !value[0].is_nan()
        };
        (0..self.len()).any(is_present).then(|| Contents::of(self.kind(), &[]))
    }
}

impl Table<'_> {
    /// The [`contents`](Column::contents) of each column.
    pub fn contents(&self) -> Vec<Option<Contents>> {
        self.columns.iter().map(Column::contents).collect()
    }

    /// Refuses a table whose columns differ in number or contents from the `fitted` ones.
    pub fn check_contents(&self, fitted: &[Option<Contents>]) -> Result<()> {
        if self.n_columns() != fitted.len() {
            let (found, fitted) = (self.n_columns(), fitted.len());
            return Err(Error::data(format!("expected {fitted} columns, found {found}")));
        }
        let mut pairs = self.columns.iter().zip(fitted);
        pairs.try_for_each(|(column, fitted)| fitted.map_or(Ok(()), |it| it.check(column)))
    }
}
