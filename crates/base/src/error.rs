//! The one error type of all tabsight crates.

use std::fmt::Display;
use std::str::FromStr;

use strum::VariantNames;

/// The result of a tabsight call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call gave no result. Each message names the cause and, where there is one, the remedy.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option has a value outside its valid set.
    #[error("{name}={value} is not valid: expected {expected}")]
    Option {
        /// The option's name.
        name: &'static str,
        /// The value given.
        value: String,
        /// The valid values.
        expected: String,
    },
    /// No column has this name.
    #[error("there is no column {name:?}{hint}")]
    UnknownColumn {
        /// The name asked for.
        name: String,
        /// The nearest name or the likely cause, with its leading punctuation; may be empty.
        hint: String,
    },
    /// A column cannot be used as it is.
    #[error("column {name:?} {problem}")]
    Column {
        /// The column's name.
        name: String,
        /// What is wrong and what to do, as the rest of a sentence.
        problem: String,
    },
    /// The table, target or weights cannot be used as a whole.
    #[error("{0}")]
    Data(String),
    /// The table is sound, but this analysis has no meaning for it: it has too few rows, say, or
    /// another kind of target.
    #[error("{0}")]
    Unsuitable(String),
    /// The call exceeds a documented limit.
    #[error("{what} is {value}, above the limit of {limit}; {remedy}")]
    Limit {
        /// What was counted.
        what: String,
        /// The count.
        value: usize,
        /// The largest count allowed.
        limit: usize,
        /// What to do instead.
        remedy: &'static str,
    },
    /// A saved model is damaged or too new.
    #[error("cannot load the model: {0}")]
    Model(String),
    /// Code supplied by the caller failed.
    #[error(transparent)]
    External(Box<dyn std::error::Error + Send + Sync>),
    /// [`Monitor::cancel`](crate::Monitor::cancel) was called.
    #[error("the call was cancelled")]
    Cancelled,
}

impl Error {
    /// An [`Error::Option`].
    pub fn option(name: &'static str, value: impl Display, expected: impl Into<String>) -> Self {
        Self::Option { name, value: value.to_string(), expected: expected.into() }
    }

    /// An [`Error::Column`]; `problem` continues the sentence "column "x" ...".
    pub fn column(name: &str, problem: impl Into<String>) -> Self {
        Self::Column { name: name.to_owned(), problem: problem.into() }
    }

    /// An [`Error::Data`].
    pub fn data(message: impl Into<String>) -> Self {
        Self::Data(message.into())
    }

    /// An [`Error::Unsuitable`].
    pub fn unsuitable(message: impl Into<String>) -> Self {
        Self::Unsuitable(message.into())
    }

    /// An [`Error::UnknownColumn`] that suggests the nearest of the `known` names.
    pub fn unknown_column<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let known: Vec<&str> = known.into_iter().collect();
        Self::UnknownColumn { name: name.to_owned(), hint: crate::text::column_hint(name, &known) }
    }

    /// Refuses a `value` above `limit`.
    pub fn check_limit(what: &str, value: usize, limit: usize, remedy: &'static str) -> Result<()> {
        if value > limit {
            return Err(Self::Limit { what: what.to_owned(), value, limit, remedy });
        }
        Ok(())
    }
}

/// Parses the option `name` as a variant of `T`, listing the valid choices on failure.
pub fn parse_choice<T: FromStr + VariantNames>(name: &'static str, value: &str) -> Result<T> {
    value.parse().map_err(|_| {
        let choices: Vec<String> = T::VARIANTS.iter().map(|choice| format!("{choice:?}")).collect();
        Error::option(name, format!("{value:?}"), format!("one of {}", choices.join(", ")))
    })
}
