//! A condition as an SQL predicate.

use std::collections::BTreeSet;

use tabsight_base::{Error, Kind, Level, Result};
use unicode_normalization::UnicodeNormalization;

use super::Dialect;
use super::literal::double;
use crate::{Condition, Feature, Spelling, Test};

/// Standard SQL has no NaN. Databases that do have it order it above this, the largest double.
const LARGEST: &str = "1.7976931348623157E308";

impl Dialect {
    /// True exactly where the resolved `condition` holds; elsewhere false or NULL, which CASE treats
    /// alike.
    pub(super) fn predicate(
        self,
        condition: &Condition,
        feature: &Feature,
        name: &str,
    ) -> Result<String> {
        let Condition { kind, test, missing, .. } = condition;
        let mut column = self.name(name)?;
        if feature.is_dated_text {
            column = self.parsed_date(&column, *kind);
        }
        let may_be_nan = match kind {
            Kind::Categorical => {
                matches!(feature.levels[..], [.., Level::Integer(_) | Level::Float(_)])
            }
            _ => !kind.is_temporal(),
        };
        let [is_missing, and_not_nan] = match self.nan_tests(&column).filter(|_| may_be_nan) {
            Some([nan, not_nan]) => {
                [format!("{column} IS NULL OR {nan}"), format!(" AND {not_nan}")]
            }
            None => [format!("{column} IS NULL"), String::new()],
        };
        let guard = if *missing { "" } else { &and_not_nan[..] };
        let unwritable =
            || Error::column(name, format!("has a threshold that SQL cannot write: {condition}"));
        let passes = match test {
            Test::IsMissing if *missing => return Ok(format!("({is_missing})")),
            Test::IsMissing => "1 = 0".to_owned(),
            Test::Below(threshold) | Test::AtLeast(threshold) => {
                let (left, right) =
                    self.operands(&column, *threshold, *kind).ok_or_else(unwritable)?;
                let guard = if matches!(test, Test::AtLeast(_)) { guard } else { "" };
                format!("{left} {} {right}{guard}", test.op())
            }
            Test::In(levels) | Test::NotIn(levels) => {
                let (left, list) = self.list(&column, levels, feature)?.ok_or_else(unwritable)?;
                let guard = if matches!(test, Test::NotIn(_)) { guard } else { "" };
                format!("{left} {} ({}){guard}", test.op().to_uppercase(), list.join(", "))
            }
            Test::IsNotMissing => format!("{column} IS NOT NULL{guard}"),
            Test::LevelBelow(_) | Test::LevelAtLeast(_) => unreachable!("resolved to a list"),
        };
        Ok(if *missing { format!("({passes} OR {is_missing})") } else { passes })
    }

    /// The tests that `column` is NaN, and that it is not.
    fn nan_tests(self, column: &str) -> Option<[String; 2]> {
        match self {
            Self::Sqlite => None,
            Self::Ansi => Some([">", "<="].map(|op| format!("{column} {op} {LARGEST}"))),
            Self::Duckdb => Some(["", "NOT "].map(|not| format!("{not}isnan({column})"))),
            Self::Postgresql => Some(["=", "<>"].map(|op| format!("{column}::float8 {op} 'NaN'"))),
        }
    }

    /// What to look up, and the literals to look it up in.
    fn list(
        self,
        column: &str,
        levels: &[Level],
        feature: &Feature,
    ) -> Result<Option<(String, Vec<String>)>> {
        let has_text = matches!(levels.last(), Some(Level::Text(_)));
        if has_text && feature.spelling != Spelling::Verbatim {
            let is_caseless = feature.spelling == Spelling::Caseless;
            let left = self.trimmed(column);
            let texts: BTreeSet<String> =
                levels.iter().flat_map(|it| spellings(&it.to_string(), is_caseless)).collect();
            let list = texts.iter().map(|text| self.text(text)).collect::<Result<_>>()?;
            return Ok(Some((if is_caseless { format!("LOWER({left})") } else { left }, list)));
        }
        let (mut left, mut list) = (column.to_owned(), Vec::new());
        for level in levels {
            list.push(match level {
                Level::Boolean(value) => value.to_string().to_uppercase(),
                Level::Integer(value) => value.to_string(),
                Level::Float(value) => double(*value),
                Level::Temporal(time) => {
                    let Some(sides) = self.equated(column, time.seconds(), time.kind) else {
                        return Ok(None);
                    };
                    left = sides.0;
                    sides.1
                }
                other => self.text(&other.to_string())?,
            });
        }
        Ok(Some((left, list)))
    }

    /// `column` as text without outer spaces, tabs, line ends or no-break spaces. Standard SQL
    /// trims only spaces.
    fn trimmed(self, column: &str) -> String {
        match self {
            Self::Ansi => format!("TRIM(CAST({column} AS VARCHAR))"),
            Self::Sqlite => format!("TRIM({column}, char(32, 9, 10, 13, 160))"),
            Self::Duckdb => format!("TRIM({column}::text, e' \\t\\n\\r' || chr(160))"),
            Self::Postgresql => format!("BTRIM({column}::text, E' \\t\\n\\r' || chr(160))"),
        }
    }

    /// ISO 8601 text as a timestamp: a month is its first day, and a blank is NULL. The database
    /// may as well hold the column as dates.
    fn parsed_date(self, column: &str, kind: Kind) -> String {
        let text = self.trimmed(column);
        let date = format!(
            "CASE WHEN {text} LIKE '____-__' THEN {text} || '-01' ELSE NULLIF({text}, '') END"
        );
        match (self, kind) {
            (Self::Sqlite, _) => format!("({date})"),
            (_, Kind::DatetimeUtc) => format!("CAST({date} AS TIMESTAMP WITH TIME ZONE)"),
            _ => format!("CAST({date} AS TIMESTAMP)"),
        }
    }
}

/// What `level` may be in a database, after LOWER if `is_caseless`. Some engines lower only ASCII
/// letters, and few compose accents, so other text is listed in its usual cases and both forms.
fn spellings(level: &str, is_caseless: bool) -> Vec<String> {
    let mut cases = vec![level.to_owned()];
    if is_caseless {
        let lower = level.to_lowercase();
        let (first, rest) = lower.split_at(lower.chars().next().map_or(0, char::len_utf8));
        let upper = level.to_uppercase();
        cases.extend([first.to_uppercase() + rest, upper, lower.clone()]);
        cases.retain(|case| case.to_lowercase() == lower);
    }
    let forms = cases.into_iter().flat_map(|case| [case.nfd().collect(), case]);
    forms.map(|form: String| if is_caseless { form.to_ascii_lowercase() } else { form }).collect()
}
