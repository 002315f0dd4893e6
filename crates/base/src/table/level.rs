//! One value of a categorical column, and when two are the same.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use unicode_normalization::{UnicodeNormalization, is_nfc};

use super::Kind;
use crate::time;

/// One value of a categorical column, or one class. Numbers are equal by value: `1` is `1.0`.
///
/// Numbers sort first, then dates and times, then text.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Level {
    /// True or false.
    Boolean(bool),
    /// A whole-number code.
    Integer(i64),
    /// Any other numeric code.
    Float(f64),
    /// Text.
    Text(String),
    /// A date, time or duration.
    Temporal(Temporal),
}

impl Level {
    /// The level as a number, unless it is text or a time.
    pub fn as_number(&self) -> Option<f64> {
        match *self {
            Self::Boolean(value) => Some(f64::from(u8::from(value))),
            Self::Integer(value) => Some(value as f64),
            Self::Float(value) => Some(value + 0.0),
            Self::Text(_) | Self::Temporal(_) => None,
        }
    }

    /// The level as a feature column holds it: text has no outer spaces, and is in Unicode's
    /// composed form (NFC).
    pub fn tidy(&self) -> Self {
        match self {
            Self::Text(text) => Self::Text(tidy_text(text).into_owned()),
            other => other.clone(),
        }
    }

    /// Tells apart integers that round to the same float.
    fn whole_part(&self) -> i128 {
        match *self {
            Self::Integer(value) => value.into(),
            _ => self.as_number().map_or(0, |value| value as i128),
        }
    }
}

impl Ord for Level {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Text(_), _) => Ordering::Greater,
            (_, Self::Text(_)) => Ordering::Less,
            (Self::Temporal(a), Self::Temporal(b)) => a.key().cmp(&b.key()),
            _ => match (self.as_number(), other.as_number()) {
                (Some(a), Some(b)) => {
                    a.total_cmp(&b).then(self.whole_part().cmp(&other.whole_part()))
                }
                (Some(_), None) => Ordering::Less,
                (None, _) => Ordering::Greater,
            },
        }
    }
}

impl PartialOrd for Level {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Level {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Level {}

impl fmt::Display for Level {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Boolean(value) => value.fmt(formatter),
            Self::Integer(value) => value.fmt(formatter),
            Self::Float(value) => value.fmt(formatter),
            Self::Text(value) => value.fmt(formatter),
            Self::Temporal(value) => match time::format(value.seconds(), value.kind) {
                Some(text) => text.fmt(formatter),
                None => write!(formatter, "{} s", value.seconds()),
            },
        }
    }
}

impl From<&str> for Level {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<bool> for Level {
    fn from(value: bool) -> Self {
        Self::Boolean(value)
    }
}

impl From<i64> for Level {
    fn from(value: i64) -> Self {
        Self::Integer(value)
    }
}

impl From<Temporal> for Level {
    fn from(value: Temporal) -> Self {
        Self::Temporal(value)
    }
}

/// A date, time or duration as a level, to the microsecond. A date equals the datetime of its
/// midnight, since pandas holds it as one.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Temporal {
    /// Which of the kinds of time it is.
    pub kind: Kind,
    /// Microseconds, from where `kind` counts its seconds.
    pub micros: i64,
}

impl Temporal {
    /// The level for a value of a column of `kind`.
    pub fn from_seconds(seconds: f64, kind: Kind) -> Self {
        let whole = seconds.floor();
        let rest = ((seconds - whole) * 1e6).round() as i64;
        Self { kind, micros: (whole as i64).saturating_mul(1_000_000).saturating_add(rest) }
    }

    /// The value that a column of its kind would hold.
    pub fn seconds(self) -> f64 {
        self.micros.div_euclid(1_000_000) as f64 + self.micros.rem_euclid(1_000_000) as f64 / 1e6
    }

    fn key(self) -> (u8, i64) {
        let family = if self.kind == Kind::Date { Kind::Datetime } else { self.kind };
        (family as u8, self.micros)
    }
}

/// `text` without outer spaces, in Unicode's composed form (NFC).
pub(super) fn tidy_text(text: &str) -> Cow<'_, str> {
    let text = text.trim();
    if text.is_ascii() || is_nfc(text) { text.into() } else { text.nfc().collect() }
}
