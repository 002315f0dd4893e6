//! Names and values as SQL writes them.

use jiff::civil::Time;
use tabsight_base::time::{DAY, calendar, exact_duration};
use tabsight_base::{Error, Kind, Result};

use super::Dialect;
use crate::condition::format::number;

/// Whole numbers below this are the same in every numeric type.
const EXACT_WHOLE: f64 = (1 << 24) as f64;

impl Dialect {
    pub(super) fn name(self, name: &str) -> Result<String> {
        if name.is_empty() {
            return Err(Error::column(name, "has no name that SQL can use; give `feature_names`"));
        }
        // SQLite reads an unknown name in double quotes as text, and would not complain.
        quoted(name, if self == Self::Sqlite { '`' } else { '"' })
    }

    pub(super) fn text(self, text: &str) -> Result<String> {
        if self == Self::Postgresql && text.contains('\\') {
            // This form means the same whatever `standard_conforming_strings` is set to.
            return Ok(format!("E{}", quoted(&text.replace('\\', "\\\\"), '\'')?));
        }
        quoted(text, '\'')
    }

    /// The two sides of a comparison of `column` with `value`. SQL's times end at microseconds.
    pub(super) fn operands(self, column: &str, value: f64, kind: Kind) -> Option<(String, String)> {
        let literal = match kind {
            Kind::Duration if self == Self::Sqlite => {
                // A fraction of a second is rounded one way or another on its way to a double.
                let length = exact_duration(value).filter(|it| it.subsec_nanos() % 1000 == 0);
                if let Some(length) = length.filter(|_| value.fract() != 0.0) {
                    let micros = length.as_micros().to_string();
                    return Some((format!("ROUND({column} * 1000000)"), micros));
                }
                plain(value)
            }
            Kind::Duration => self.interval(value)?,
            _ if kind.is_temporal() => return self.moment(column, value, kind),
            _ => plain(value),
        };
        Some((column.to_owned(), literal))
    }

    /// The same, for a test of equality.
    pub(super) fn equated(self, column: &str, value: f64, kind: Kind) -> Option<(String, String)> {
        match (self, kind) {
            (Self::Sqlite, Kind::Duration) => {
                Some((format!("ROUND({column} * 1000000)"), format!("{:.0}", value * 1e6)))
            }
            // One moment can be stored as several texts.
            (Self::Sqlite, _) => {
                let (_, text) = keyword_and_text(value, kind)?;
                Some((format!("julianday({column})"), format!("julianday('{text}')")))
            }
            _ => self.operands(column, value, kind),
        }
    }

    fn moment(self, column: &str, value: f64, kind: Kind) -> Option<(String, String)> {
        let (keyword, text) = keyword_and_text(value, kind)?;
        match (self, kind) {
            (Self::Sqlite, Kind::DatetimeUtc) => self.equated(column, value, kind),
            // As text, which keeps microseconds. Stored times may lack their seconds.
            (Self::Sqlite, _) => {
                let text = text.strip_suffix(":00").unwrap_or(&text);
                Some((format!("replace({column}, 'T', ' ')"), format!("'{text}'")))
            }
            _ if calendar(value)?.nanosecond() != 0 => None,
            // DuckDB does not compare its nanosecond times with others.
            (_, Kind::Time) => Some((format!("CAST({column} AS TIME)"), format!("TIME '{text}'"))),
            _ => Some((column.to_owned(), format!("{keyword} '{text}'"))),
        }
    }

    fn interval(self, seconds: f64) -> Option<String> {
        let length = exact_duration(seconds).filter(|it| it.subsec_nanos() % 1000 == 0)?;
        let sign = if length.is_negative() { "-" } else { "" };
        let length = length.unsigned_abs();
        let seconds = format!("{sign}{}.{:06}", length.as_secs(), length.subsec_micros());
        Some(match (self, seconds.trim_end_matches('0').trim_end_matches('.')) {
            (Self::Ansi, seconds) => format!("INTERVAL '{seconds}' SECOND"),
            (_, seconds) => format!("INTERVAL '{seconds} seconds'"),
        })
    }
}

fn keyword_and_text(seconds: f64, kind: Kind) -> Option<(&'static str, String)> {
    let in_range = |_: &_| kind != Kind::Time || (0.0..DAY).contains(&seconds);
    let at = calendar(seconds).filter(in_range).filter(|at| at.year() >= 1)?;
    let (date, time) = (at.date(), at.time());
    Some(match kind {
        Kind::Time => ("TIME", time.to_string()),
        Kind::DatetimeUtc => ("TIMESTAMP WITH TIME ZONE", format!("{date} {time}+00:00")),
        _ if time == Time::MIN => ("DATE", date.to_string()),
        _ => ("TIMESTAMP", format!("{date} {time}")),
    })
}

fn plain(value: f64) -> String {
    if value.fract() == 0.0 && value.abs() < EXACT_WHOLE { number(value) } else { double(value) }
}

/// A literal with an exponent, which makes it a double rather than a decimal.
pub(super) fn double(value: f64) -> String {
    let text = number(value).to_uppercase();
    if text.contains('E') { text } else { text + "E0" }
}

fn quoted(text: &str, quote: char) -> Result<String> {
    if text.contains('\0') {
        return Err(Error::data(format!("SQL cannot hold the NUL character in {text:?}")));
    }
    Ok(format!("{quote}{}{quote}", text.replace(quote, &format!("{quote}{quote}"))))
}
