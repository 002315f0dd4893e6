//! Thresholds and names as text.

use jiff::civil::{DateTime, Time};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use tabsight_base::Kind;

pub(crate) const DAY: f64 = 86_400.0;

/// A value of a column of `kind`, in full: a number as it parses back, and a date as a date.
pub(super) fn of_kind(value: f64, kind: Kind) -> String {
    let text = match kind {
        Kind::Date | Kind::Datetime => calendar(value).map(|at| match at.time() == Time::MIN {
            true => at.date().to_string(),
            false => format!("{} {}", at.date(), at.time()),
        }),
        Kind::DatetimeUtc => calendar(value).map(|at| format!("{} {} UTC", at.date(), at.time())),
        Kind::Time if (0.0..DAY).contains(&value) => {
            calendar(value).map(|at| at.time().to_string())
        }
        Kind::Time | Kind::Duration => duration(value),
        _ => return number(value),
    };
    text.unwrap_or_else(|| format!("{} s", number(value)))
}

/// The calendar date and time `seconds` after 1970 began, if its year has four digits.
pub(crate) fn calendar(seconds: f64) -> Option<DateTime> {
    Some(Offset::UTC.to_datetime(Timestamp::from_duration(exact_duration(seconds)?).ok()?))
}

/// Seconds as a duration, without the stray nanoseconds that a binary fraction would show.
pub(crate) fn exact_duration(seconds: f64) -> Option<SignedDuration> {
    let whole = seconds.floor();
    let micros = ((seconds - whole) * 1e6).round();
    if whole + micros / 1e6 != seconds {
        return SignedDuration::try_from_secs_f64(seconds).ok();
    }
    let whole = SignedDuration::try_from_secs_f64(whole).ok()?;
    whole.checked_add(SignedDuration::from_micros(micros as i64))
}

fn duration(seconds: f64) -> Option<String> {
    let length = exact_duration(seconds)?.checked_mul(if seconds < 0.0 { -1 } else { 1 })?;
    let days = length.as_hours() / 24;
    let rest = length - SignedDuration::from_hours(24 * days);
    let sign = if seconds < 0.0 { "-" } else { "" };
    Some(match days {
        0 => format!("{sign}{rest:#}"),
        _ if rest.is_zero() => format!("{sign}{days}d"),
        _ => format!("{sign}{days}d {rest:#}"),
    })
}

pub(crate) fn number(value: f64) -> String {
    match value == 0.0 || (1e-5..1e16).contains(&value.abs()) {
        true => (value + 0.0).to_string(),
        false => format!("{value:e}"),
    }
}

/// `text` itself, or in quotes if a reader could not tell where it begins and ends.
pub(super) fn unambiguous(text: &str, separators: &[char]) -> String {
    let is_plain = !text.is_empty()
        && text.trim() == text
        && !text.starts_with('"')
        && !text.contains(|c: char| c.is_control() || separators.contains(&c));
    if is_plain { text.to_owned() } else { format!("{text:?}") }
}
