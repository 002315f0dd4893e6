//! A model as SQL expressions.

use jiff::civil::Time;
use tabsight_base::{Error, Kind, Level, Result};

use super::Model;
use crate::condition::format::{DAY, calendar, exact_duration, number};
use crate::{Condition, Test};

/// Standard SQL has no NaN. Databases that do have it order it above this, the largest double.
const LARGEST: &str = "1.7976931348623157E308";
/// Whole numbers below this are the same in every numeric type.
const EXACT_WHOLE: f64 = (1 << 24) as f64;

/// The database that SQL is written for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "lowercase")]
pub enum Dialect {
    /// Standard SQL.
    #[default]
    Ansi,
    /// SQLite 3.35 or later, with dates and times as ISO 8601 text and durations in seconds.
    Sqlite,
    /// DuckDB.
    Duckdb,
    /// PostgreSQL.
    #[strum(to_string = "postgresql", serialize = "postgres")]
    Postgresql,
}

impl Model {
    /// An expression for the prediction, or for the second class's probability; with more than two
    /// classes, one for each class's probability.
    ///
    /// `names`, if given, has the database's name for each of [`features`](Self::features).
    pub fn to_sql(&self, dialect: Dialect, names: Option<&[String]>) -> Result<Vec<String>> {
        let n_features = self.features.len();
        if let Some(names) = names.filter(|names| names.len() != n_features) {
            let found = format!("<{} names>", names.len());
            return Err(Error::option("feature_names", found, format!("{n_features} names")));
        }
        let known: Vec<&String> = match names {
            Some(names) => names.iter().collect(),
            None => self.features.iter().map(|it| &it.name).collect(),
        };
        let predicate = |condition: &Condition| {
            let position = self.features.iter().position(|it| it.name == condition.feature);
            let name = position.map_or(&condition.feature, |at| known[at]);
            if let Some(twin) = known.iter().find(|other| dialect.confuses(name, other)) {
                let cause = format!(
                    "differs from {twin:?} only in letter case, which SQLite and DuckDB ignore; \
                     give the database's names in `feature_names`, or use the postgresql dialect"
                );
                return Err(Error::column(name, cause));
            }
            dialect.predicate(condition, name)
        };
        let constant = |&value: &f64| format!("CAST({} AS DOUBLE PRECISION)", double(value));
        let mut scores: Vec<String> = self.intercept.iter().map(constant).collect();
        for rule in self.weighted_rules() {
            let holds =
                rule.conditions.iter().map(predicate).collect::<Result<Vec<_>>>()?.join(" AND ");
            for (output, score) in scores.iter_mut().enumerate() {
                let [then, otherwise] =
                    [true, false].map(|inside| double(rule.adds(inside, output)));
                *score += &format!("\n  + CASE WHEN {holds} THEN {then} ELSE {otherwise} END");
            }
        }
        Ok(match &scores[..] {
            _ if !self.scores_are_log_odds() => scores.iter().map(|it| format!("({it})")).collect(),
            [score] => vec![format!("(1 / (1 + EXP(-({score}))))")],
            _ => {
                let powers: Vec<String> = scores.iter().map(|it| format!("EXP({it})")).collect();
                let total = powers.join("\n + ");
                powers.iter().map(|power| format!("({power}\n/ ({total}))")).collect()
            }
        })
    }
}

impl Dialect {
    /// Whether a database that runs this dialect takes two different quoted names for the same.
    fn confuses(self, name: &str, other: &str) -> bool {
        self != Self::Postgresql && name != other && name.eq_ignore_ascii_case(other)
    }

    /// True exactly where `condition` holds; elsewhere false or NULL, which CASE treats alike.
    fn predicate(self, condition: &Condition, name: &str) -> Result<String> {
        let Condition { kind, test, missing, .. } = condition;
        if name.is_empty() {
            return Err(Error::column(name, "has no name that SQL can use; give `feature_names`"));
        }
        // SQLite reads an unknown name in double quotes as text, and would not complain.
        let column = quoted(name, if self == Self::Sqlite { '`' } else { '"' })?;
        let may_be_nan = match test {
            Test::In(levels) => matches!(levels[..], [.., Level::Integer(_) | Level::Float(_)]),
            _ => matches!(kind, Kind::Number | Kind::Float32 | Kind::Integer),
        };
        let nan_tests = match self {
            _ if !may_be_nan => None,
            Self::Sqlite => None,
            Self::Ansi => Some([">", "<="].map(|op| format!("{column} {op} {LARGEST}"))),
            Self::Duckdb => Some(["", "NOT "].map(|not| format!("{not}isnan({column})"))),
            Self::Postgresql => Some(["=", "<>"].map(|op| format!("{column}::float8 {op} 'NaN'"))),
        };
        let [is_missing, and_not_nan] = match nan_tests {
            Some([nan, not_nan]) => {
                [format!("{column} IS NULL OR {nan}"), format!(" AND {not_nan}")]
            }
            None => [format!("{column} IS NULL"), String::new()],
        };
        let passes = match test {
            Test::IsMissing => return Ok(format!("({is_missing})")),
            Test::IsNotMissing => format!("{column} IS NOT NULL{and_not_nan}"),
            Test::Below(threshold) | Test::AtLeast(threshold) => {
                let (left, right) = self.operands(&column, *threshold, *kind).ok_or_else(|| {
                    Error::column(
                        name,
                        format!("has a threshold that SQL cannot write: {condition}"),
                    )
                })?;
                let guard = if matches!(test, Test::AtLeast(_)) && !missing {
                    &and_not_nan[..]
                } else {
                    ""
                };
                format!("{left} {} {right}{guard}", test.op())
            }
            Test::In(levels) => {
                let levels: Vec<String> =
                    levels.iter().map(|it| self.level(it)).collect::<Result<_>>()?;
                format!("{column} IN ({})", levels.join(", "))
            }
        };
        Ok(if *missing { format!("({passes} OR {is_missing})") } else { passes })
    }

    /// The two sides of a comparison of `column` with `threshold`. SQL's times end at microseconds.
    fn operands(self, column: &str, threshold: f64, kind: Kind) -> Option<(String, String)> {
        let literal = match kind {
            Kind::Date | Kind::Datetime | Kind::DatetimeUtc | Kind::Time => {
                let in_range = |_: &_| kind != Kind::Time || (0.0..DAY).contains(&threshold);
                let at = calendar(threshold).filter(in_range).filter(|at| at.year() >= 1)?;
                let (date, time) = (at.date(), at.time());
                let (keyword, text) = match kind {
                    Kind::Time => ("TIME", time.to_string()),
                    Kind::DatetimeUtc => {
                        ("TIMESTAMP WITH TIME ZONE", format!("{date} {time}+00:00"))
                    }
                    _ if time == Time::MIN => ("DATE", date.to_string()),
                    _ => ("TIMESTAMP", format!("{date} {time}")),
                };
                match (self, kind) {
                    (Self::Sqlite, Kind::DatetimeUtc) => {
                        return Some((
                            format!("julianday({column})"),
                            format!("julianday('{text}')"),
                        ));
                    }
                    // As text, which keeps microseconds. Stored times may lack their seconds.
                    (Self::Sqlite, _) => {
                        let text = text.strip_suffix(":00").unwrap_or(&text);
                        return Some((format!("replace({column}, 'T', ' ')"), format!("'{text}'")));
                    }
                    _ if time.nanosecond() != 0 => return None,
                    // DuckDB does not compare its nanosecond times with others.
                    (_, Kind::Time) => {
                        return Some((format!("CAST({column} AS TIME)"), format!("TIME '{text}'")));
                    }
                    _ => format!("{keyword} '{text}'"),
                }
            }
            Kind::Duration if self != Self::Sqlite => {
                let length =
                    exact_duration(threshold).filter(|it| it.subsec_nanos() % 1000 == 0)?;
                let sign = if length.is_negative() { "-" } else { "" };
                let length = length.unsigned_abs();
                let seconds = format!("{sign}{}.{:06}", length.as_secs(), length.subsec_micros());
                match (self, seconds.trim_end_matches('0').trim_end_matches('.')) {
                    (Self::Ansi, seconds) => format!("INTERVAL '{seconds}' SECOND"),
                    (_, seconds) => format!("INTERVAL '{seconds} seconds'"),
                }
            }
            _ if threshold.fract() == 0.0 && threshold.abs() < EXACT_WHOLE => number(threshold),
            _ => double(threshold),
        };
        Some((column.to_owned(), literal))
    }

    fn level(self, level: &Level) -> Result<String> {
        Ok(match level {
            Level::Boolean(value) => value.to_string().to_uppercase(),
            Level::Integer(value) => value.to_string(),
            Level::Float(value) => double(*value),
            // This form means the same whatever `standard_conforming_strings` is set to.
            Level::Text(text) if self == Self::Postgresql && text.contains('\\') => {
                format!("E{}", quoted(&text.replace('\\', "\\\\"), '\'')?)
            }
            other => quoted(&other.to_string(), '\'')?,
        })
    }
}

/// A literal with an exponent, which makes it a double rather than a decimal.
fn double(value: f64) -> String {
    let text = number(value).to_uppercase();
    if text.contains('E') { text } else { text + "E0" }
}

fn quoted(text: &str, quote: char) -> Result<String> {
    if text.contains('\0') {
        return Err(Error::data(format!("SQL cannot hold the NUL character in {text:?}")));
    }
    Ok(format!("{quote}{}{quote}", text.replace(quote, &format!("{quote}{quote}"))))
}
