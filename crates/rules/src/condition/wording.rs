//! Conditions as text that reads aloud.

use std::fmt;

use tabsight_base::{Column, Kind, Level, Table};
use unicode_width::UnicodeWidthStr;

use super::format::{self, unambiguous};
use super::{Condition, Test};

impl Condition {
    /// The text of all `conditions` holding at once: `10 <= age < 20 and (bmi >= 30 or missing)`.
    pub fn join(conditions: &[Self]) -> String {
        Self::clauses(conditions).join(" and ")
    }

    /// The texts that [`join`](Self::join) puts `and` between. Two bounds on a column make one.
    pub fn clauses(conditions: &[Self]) -> Vec<String> {
        clauses(conditions, |_| false)
    }

    /// As [`join`](Self::join), but a column of `table` that holds only 0 and 1 reads `smoker` or
    /// `not smoker`.
    pub fn read_aloud(conditions: &[Self], table: &Table<'_>) -> String {
        let is_flag =
            |name: &str| table.position(name).is_ok_and(|at| is_flag(&table.columns()[at]));
        clauses(conditions, is_flag).join(" and ")
    }

    /// The text without what it says of missing values.
    fn wording(&self, is_flag: bool) -> String {
        let name = unambiguous(&self.feature, &[]);
        let says_true = match &self.test {
            Test::Below(cut) | Test::AtLeast(cut) if is_flag && 0.0 < *cut && *cut <= 1.0 => {
                Some(matches!(self.test, Test::AtLeast(_)))
            }
            Test::In(levels) | Test::NotIn(levels) if is_boolean(levels, is_flag) => {
                Some(self.test.passes(&Level::Boolean(true)))
            }
            _ => None,
        };
        match (&self.test, says_true) {
            (_, Some(true)) => name,
            (_, Some(false)) => format!("not {name}"),
            (Test::In(levels), _) if levels.len() == 1 => {
                format!("{name} is {}", alone(&levels[0]))
            }
            (Test::NotIn(levels), _) if levels.len() == 1 => {
                format!("{name} is not {}", alone(&levels[0]))
            }
            (Test::LevelBelow(cut), _) if cut.below().len() == 1 => {
                format!("{name} is {}", alone(&cut.below()[0]))
            }
            (Test::LevelAtLeast(cut), _) if cut.below().len() + 1 == cut.order().len() => {
                format!("{name} is {}", alone(cut.level()))
            }
            (Test::In(levels) | Test::NotIn(levels), _) => {
                let listed = |level: &Level| unambiguous(&level.to_string(), &[',', '{', '}']);
                let levels: Vec<String> = levels.iter().map(listed).collect();
                format!("{name} {} {{{}}}", self.test.op(), levels.join(", "))
            }
            _ => match self.bound() {
                Some(bound) => format!("{name} {} {bound}", self.test.op()),
                None => format!("{name} {}", self.test.op()),
            },
        }
    }

    fn bound(&self) -> Option<String> {
        match &self.test {
            Test::Below(cut) | Test::AtLeast(cut) => Some(format::of_kind(*cut, self.kind)),
            Test::LevelBelow(cut) | Test::LevelAtLeast(cut) => Some(alone(cut.level())),
            _ => None,
        }
    }

    /// `10 <= age < 20`, if this and `other` bound one column from both sides.
    fn band(&self, other: &Self) -> Option<String> {
        let (lower, upper) = match (self.test.op(), other.test.op()) {
            _ if self.feature != other.feature => return None,
            (">=", "<") => (self, other),
            ("<", ">=") => (other, self),
            _ => return None,
        };
        let name = unambiguous(&self.feature, &[]);
        Some(format!("{} <= {name} < {}", lower.bound()?, upper.bound()?))
    }
}

pub(crate) fn clauses(conditions: &[Condition], is_flag: impl Fn(&str) -> bool) -> Vec<String> {
    let mut rest: Vec<&Condition> = conditions.iter().collect();
    let mut parts = Vec::new();
    while !rest.is_empty() {
        let first = rest.remove(0);
        let band = rest.iter().enumerate().find_map(|(at, other)| Some((at, first.band(other)?)));
        let (text, missing) = match band {
            Some((at, text)) => (text, rest.remove(at).missing && first.missing),
            None => (first.wording(is_flag(&first.feature)), first.missing),
        };
        // Without a comma, "not" would seem to cover "missing" too.
        let comma = if text.starts_with("not ") || text.contains(" is not ") { "," } else { "" };
        parts.push(match missing && first.test != Test::IsMissing {
            true => (format!("{text}{comma} or missing"), true),
            false => (text, false),
        });
    }
    let is_alone = parts.len() == 1;
    let bracketed = |(text, has_or)| if has_or && !is_alone { format!("({text})") } else { text };
    parts.into_iter().map(bracketed).collect()
}

/// Whether the column holds both 0 and 1, or false and true, and nothing else.
pub(crate) fn is_flag(column: &Column<'_>) -> bool {
    if let Some(categories) = column.categories() {
        return categories.levels() == [Level::Boolean(false), Level::Boolean(true)];
    }
    if !matches!(column.kind(), Kind::Number | Kind::Float32 | Kind::Integer) {
        return false;
    }
    let (mut buffer, mut seen) = ([0.0; 256], [false; 2]);
    for start in (0..column.len()).step_by(buffer.len()) {
        let values = &mut buffer[..(column.len() - start).min(256)];
        column.read_into(start, values);
        for &value in values.iter().filter(|value| !value.is_nan()) {
            if value != 0.0 && value != 1.0 {
                return false;
            }
            seen[value as usize] = true;
        }
    }
    seen == [true; 2]
}

fn is_boolean(levels: &[Level], is_flag: bool) -> bool {
    matches!(levels, [level] if is_flag || matches!(level, Level::Boolean(_)))
}

/// A level outside a list, in quotes if it could be taken for the rule's own words.
fn alone(level: &Level) -> String {
    let text = level.to_string();
    let is_keyword = |word| matches!(word, "missing" | "not" | "and" | "or");
    if text.split(' ').any(is_keyword) { format!("{text:?}") } else { unambiguous(&text, &[]) }
}

/// Breaks a rule's text into lines of about `width` columns: before an `and`, or else after a comma.
/// No name or level is cut, so a line may be longer.
///
/// ```
/// let lines = tabsight_rules::wrap("age < 30 and town in {Ayr, Bath, Deal}", 24);
/// assert_eq!(lines, ["age < 30", "and town in {Ayr, Bath,", "Deal}"]);
/// ```
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = vec![String::new()];
    for (at, clause) in text.split(" and ").enumerate() {
        let clause = if at == 0 { clause.to_owned() } else { format!("and {clause}") };
        let pieces = match clause.width() <= width {
            true => vec![&clause[..]],
            false => clause.split_inclusive(", ").map(str::trim_end).collect(),
        };
        let starts_line = pieces.len() > 1;
        for (at, piece) in pieces.into_iter().enumerate() {
            let line = lines.last_mut().expect("there is a first line");
            if line.is_empty() {
                line.push_str(piece);
            } else if line.width() + piece.width() >= width || (starts_line && at == 0) {
                lines.push(piece.to_owned());
            } else {
                *line += &format!(" {piece}");
            }
        }
    }
    lines
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&Self::join(std::slice::from_ref(self)))
    }
}
