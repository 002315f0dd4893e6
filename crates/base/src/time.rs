//! Dates, times and durations, which tables hold as seconds, to and from text.

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::temporal::Pieces;

use crate::Kind;

/// The seconds in a day.
pub const DAY: f64 = 86_400.0;
const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
/// Outside these years, text such as "4711-01" is a code. 9999 is the usual "no end".
const YEARS_OF_MONTHS: [std::ops::RangeInclusive<i16>; 2] = [1500..=2200, 9999..=9999];

/// A value of a column of `kind` as text, in full. `None` if the kind is not one of time, or the
/// year has more than four digits.
pub fn format(seconds: f64, kind: Kind) -> Option<String> {
    match kind {
        Kind::Date | Kind::Datetime => calendar(seconds).map(|at| match at.time() == Time::MIN {
            true => at.date().to_string(),
            false => format!("{} {}", at.date(), at.time()),
        }),
        Kind::DatetimeUtc => calendar(seconds).map(|at| format!("{} {} UTC", at.date(), at.time())),
        Kind::Time if (0.0..DAY).contains(&seconds) => {
            calendar(seconds).map(|at| at.time().to_string())
        }
        Kind::Time | Kind::Duration => format_duration(seconds),
        _ => None,
    }
}

/// The calendar date and time `seconds` after 1970 began, if its year has four digits.
pub fn calendar(seconds: f64) -> Option<DateTime> {
    EPOCH.checked_add(exact_duration(seconds)?).ok()
}

/// Seconds as a duration, without the stray nanoseconds that a binary fraction would show.
pub fn exact_duration(seconds: f64) -> Option<SignedDuration> {
    let whole = seconds.floor();
    let micros = ((seconds - whole) * 1e6).round();
    if whole + micros / 1e6 != seconds {
        return SignedDuration::try_from_secs_f64(seconds).ok();
    }
    let whole = SignedDuration::try_from_secs_f64(whole).ok()?;
    whole.checked_add(SignedDuration::from_micros(micros as i64))
}

fn format_duration(seconds: f64) -> Option<String> {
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

/// The seconds and kind of an ISO 8601 month, date or datetime. The date must have its hyphens,
/// since "20240301" may be any number. A month is its first day.
pub fn parse_iso(text: &str) -> Option<(f64, Kind)> {
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    if text.len() == "2024-03".len() {
        let first: Date = format!("{text}-01").parse().ok()?;
        let is_month = YEARS_OF_MONTHS.iter().any(|years| years.contains(&first.year()));
        return is_month.then(|| (seconds_at(first.into(), 0), Kind::Date));
    }
    let pieces = Pieces::parse(text).ok()?;
    let at = pieces.date().to_datetime(pieces.time().unwrap_or(Time::MIN));
    Some(match (pieces.time(), pieces.to_numeric_offset()) {
        (_, Some(offset)) => (seconds_at(at, offset.seconds()), Kind::DatetimeUtc),
        (Some(_), None) => (seconds_at(at, 0), Kind::Datetime),
        (None, None) => (seconds_at(at, 0), Kind::Date),
    })
}

fn seconds_at(at: DateTime, offset_seconds: i32) -> f64 {
    let nanos = at.duration_since(EPOCH).as_nanos();
    let whole = nanos.div_euclid(1_000_000_000) - i128::from(offset_seconds);
    whole as f64 + nanos.rem_euclid(1_000_000_000) as f64 / 1e9
}
