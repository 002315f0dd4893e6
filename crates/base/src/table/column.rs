//! One named column and what its values mean.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Categories, Numbers, spelling};

/// What a column's values mean. Dates, times and durations are held as seconds.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::IntoStaticStr,
    strum::VariantNames,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Kind {
    /// Floats or decimals.
    Number,
    /// Floats that their source holds in single precision.
    Float32,
    /// Whole numbers.
    Integer,
    /// Days, as seconds since 1970-01-01.
    Date,
    /// Wall-clock times without a zone, as seconds since 1970-01-01 00:00.
    Datetime,
    /// Instants, as seconds since 1970-01-01 00:00 UTC.
    DatetimeUtc,
    /// Times of day, as seconds since midnight.
    Time,
    /// Lengths of time, in seconds.
    Duration,
    /// Text, booleans or codes.
    Categorical,
}

impl Kind {
    /// Whether the values are dates, times or durations.
    pub fn is_temporal(self) -> bool {
        !matches!(self, Self::Number | Self::Float32 | Self::Integer | Self::Categorical)
    }
}

/// A named column of numbers (NaN is missing) or of categories.
#[derive(Clone, Debug)]
pub struct Column<'a> {
    name: Arc<str>,
    kind: Kind,
    declared: bool,
    pub(super) values: Values<'a>,
    /// The levels as they were given, where `values` holds them tidied or as dates.
    pub(super) given: Option<Arc<Categories>>,
    /// The levels of [`verbatim`](Self::verbatim), where they are not those given.
    pub(super) printed: Option<Arc<Categories>>,
}

/// Positions of rows, shared between the columns of a table.
pub(super) type RowPositions = Arc<[usize]>;

#[derive(Clone, Debug)]
pub(super) enum Values<'a> {
    /// The numbers, and which of them are the column's rows if not all.
    Numeric(Numbers<'a>, Option<RowPositions>),
    Categorical(Categories),
}

impl<'a> Column<'a> {
    /// A column of numbers from a `Vec`, slice or array view of `f64`, `f32`, `i64` or `i32`.
    pub fn numeric(name: impl AsRef<str>, numbers: impl Into<Numbers<'a>>) -> Self {
        let numbers = numbers.into();
        Self::of(name.as_ref(), numbers.kind(), Values::Numeric(numbers, None))
    }

    /// A column of levels. Outer spaces and Unicode forms do not make a new level.
    ///
    /// If every level is an ISO 8601 month, date or datetime, or blank, the column holds dates,
    /// unless it is [`declared_categorical`](Self::declared_categorical).
    pub fn categorical(name: impl AsRef<str>, categories: Categories) -> Self {
        let read = spelling::iso_dates(&categories)
            .map(|(seconds, kind)| (kind, Values::Numeric(seconds.into(), None)))
            .or_else(|| {
                Some((Kind::Categorical, Values::Categorical(spelling::tidy(&categories)?)))
            });
        match read {
            Some((kind, values)) => {
                Self { given: Some(categories.into()), ..Self::of(name.as_ref(), kind, values) }
            }
            None => Self::of(name.as_ref(), Kind::Categorical, Values::Categorical(categories)),
        }
    }

    /// A column of text, read as by [`categorical`](Self::categorical); `None` is missing.
    pub fn text<'s, T: Into<Option<&'s str>>>(
        name: impl AsRef<str>,
        values: impl IntoIterator<Item = T>,
    ) -> Self {
        Self::categorical(name, Categories::from_text(values.into_iter().map(Into::into)))
    }

    /// Says what the numbers mean: dates, for one. Numbers stay numbers and levels stay levels.
    pub fn with_kind(mut self, kind: Kind) -> Self {
        if self.kind != Kind::Categorical && kind != Kind::Categorical {
            self.kind = kind;
        }
        self
    }

    /// Vouches for the levels, so that they are taken for neither identifiers, numbers nor dates.
    pub fn declared_categorical(self) -> Self {
        Self { declared: true, ..self.text_as_levels() }
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the values mean.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Whether [`declared_categorical`](Self::declared_categorical) was called.
    pub fn is_declared_categorical(&self) -> bool {
        self.declared
    }

    /// The codes and levels, if the column is categorical.
    pub fn categories(&self) -> Option<&Categories> {
        match &self.values {
            Values::Categorical(categories) => Some(categories),
            Values::Numeric(..) => None,
        }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        match &self.values {
            Values::Numeric(_, Some(rows)) => rows.len(),
            Values::Numeric(numbers, None) => numbers.len(),
            Values::Categorical(categories) => categories.codes().len(),
        }
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The numbers of the rows from `start` on, as many as fit `out`, unchecked for infinity.
    /// A categorical column gives its codes, with NaN for missing. Panics past the last row.
    pub fn read_into(&self, start: usize, out: &mut [f64]) {
        match &self.values {
            Values::Numeric(numbers, None) => numbers.copy_range(start, out),
            Values::Numeric(numbers, Some(rows)) => {
                numbers.copy_rows(&rows[start..start + out.len()], out);
            }
            Values::Categorical(categories) => {
                let codes = &categories.codes()[start..start + out.len()];
                for (slot, &code) in out.iter_mut().zip(codes) {
                    *slot = if code == super::MISSING { f64::NAN } else { f64::from(code) };
                }
            }
        }
    }

    /// Starts to fetch the numbers at `rows`, if they lie too far apart for the processor to guess.
    #[doc(hidden)]
    pub fn prefetch(&self, rows: std::ops::Range<usize>) {
        if let Values::Numeric(numbers, None) = &self.values {
            numbers.prefetch(rows);
        }
    }

    /// All rows, as [`read_into`](Self::read_into) gives them.
    pub fn to_vec(&self) -> Vec<f64> {
        let mut values = vec![0.0; self.len()];
        self.read_into(0, &mut values);
        values
    }

    /// The numbers in place, if they lie contiguous as `f64`.
    pub fn as_slice(&self) -> Option<&[f64]> {
        match &self.values {
            Values::Numeric(numbers, None) => numbers.as_slice(),
            _ => None,
        }
    }

    pub(super) fn of(name: &str, kind: Kind, values: Values<'a>) -> Self {
        Self { name: name.into(), kind, declared: false, values, given: None, printed: None }
    }

    /// The same rows in another form.
    pub(super) fn with_values(&self, kind: Kind, values: Values<'a>) -> Self {
        Self { kind, values, ..self.clone() }
    }

    /// The column at `rows`, whose `values` are taken already.
    pub(super) fn with_rows(&self, values: Values<'a>, rows: &[usize]) -> Self {
        let take = |all: &Option<Arc<Categories>>| all.as_ref().map(|it| it.take(rows).into());
        let (given, printed) = (take(&self.given), take(&self.printed));
        Self { name: self.name.clone(), values, given, printed, ..*self }
    }
}
