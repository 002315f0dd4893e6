//! Reading a rule from the text that it prints as.

use jiff::SignedDuration;
use jiff::civil::Time;
use tabsight_base::cuts::gaps;
use tabsight_base::{Column, Error, Kind, Level, Result, Table, text, time};

use super::{Condition, OrderedCut, Test, short_threshold};

/// Longer ones first, so that none is taken for the start of another.
const OPERATORS: [&str; 11] =
    ["is not ", "not in ", "is ", "in ", "<=", ">=", "==", "!=", "<", ">", "="];

impl Condition {
    /// Reads the conditions of a rule on the columns of `table`, written as a model prints them.
    ///
    /// `>` and `<=` are taken too, and become the `>=` and `<` that select the same rows of `table`.
    ///
    /// ```
    /// use tabsight_rules::{Column, Condition, Table};
    ///
    /// let table = Table::new(vec![Column::numeric("age", vec![17, 64, 65]), Column::text("plan", ["a", "b", "c"])])?;
    /// let rule = Condition::parse("age > 64 and plan is not b", &table)?;
    /// assert_eq!(Condition::join(&rule), "age >= 65 and plan is not b");
    /// # Ok::<(), tabsight_rules::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a part names no column, or a value that its column cannot hold.
    pub fn parse(rule: &str, table: &Table<'_>) -> Result<Vec<Self>> {
        let rule = rule.trim();
        let mut first_error = None;
        // A name or a level may hold " and " itself, so each place is tried as the end of a clause.
        for end in rule.match_indices(" and ").map(|(at, _)| at).chain([rule.len()]) {
            match (parse_clause(&rule[..end], table), rule[end..].strip_prefix(" and ")) {
                (Ok(conditions), None) => return Ok(conditions),
                (Ok(conditions), Some(rest)) => {
                    return Ok([conditions, Self::parse(rest, table)?].concat());
                }
                (Err(error), _) => first_error = first_error.or(Some(error)),
            }
        }
        Err(first_error.expect("the whole text was tried"))
    }
}

fn parse_clause(clause: &str, table: &Table<'_>) -> Result<Vec<Condition>> {
    let clause = clause.trim();
    let bare = clause.strip_prefix('(').and_then(|it| it.strip_suffix(')')).unwrap_or(clause);
    let (bare, missing) = bare
        .strip_suffix(" or missing")
        .map_or((bare, false), |it| (it.trim_end_matches(','), true));
    let condition = |column: &Column<'_>, test: Test| {
        let missing = test == Test::IsMissing || (missing && test != Test::IsNotMissing);
        Condition { feature: column.name().to_owned(), kind: column.kind(), test, missing }
    };
    if let Some((column, rest)) = leading_column(bare, table) {
        return Ok(vec![condition(column, parse_test(rest, column)?)]);
    }
    if let Some((column, "")) =
        bare.strip_prefix("not ").and_then(|rest| leading_column(rest, table))
    {
        return Ok(vec![Condition {
            missing,
            ..condition(column, parse_test("", column)?).negated()
        }]);
    }
    for (operator, turned) in [("<=", ">="), ("<", ">")] {
        let Some((lower, rest)) = bare.split_once(operator) else { continue };
        if let Some((column, rest)) = leading_column(rest.trim_start(), table) {
            let mut tests = vec![parse_test(&format!("{turned} {lower}"), column)?];
            if !rest.is_empty() {
                tests.push(parse_test(rest, column)?);
            }
            return Ok(tests.into_iter().map(|test| condition(column, test)).collect());
        }
    }
    let spaced = OPERATORS.iter().filter_map(|operator| bare.find(&format!(" {operator}")));
    let name = bare[..spaced.min().unwrap_or(bare.len())].trim_start_matches("not ");
    Err(Error::unknown_column(name, table.columns().iter().map(Column::name)))
}

/// The column with the longest name that `text` starts with, before an operator or its end.
fn leading_column<'t, 'c, 'a>(
    text: &'t str,
    table: &'c Table<'a>,
) -> Option<(&'c Column<'a>, &'t str)> {
    let rest_after = |column: &'c Column<'a>| {
        let rest = text
            .strip_prefix(column.name())
            .or(text.strip_prefix(&format!("{:?}", column.name())))?;
        let is_whole = !rest.starts_with(char::is_alphanumeric);
        let rest = rest.trim_start();
        (is_whole && (rest.is_empty() || OPERATORS.iter().any(|it| rest.starts_with(it))))
            .then_some((column, rest))
    };
    table.columns().iter().filter_map(rest_after).min_by_key(|(_, rest)| rest.len())
}

fn parse_test(text: &str, column: &Column<'_>) -> Result<Test> {
    let operator = OPERATORS.iter().find(|it| text.starts_with(*it)).map_or("", |it| it.trim_end());
    let value = text[operator.len()..].trim();
    let refuse = |cause: String| {
        Error::column(column.name(), format!("cannot be tested with {text:?}: {cause}"))
    };
    match (operator, value, column.categories()) {
        ("is", "missing", _) => Ok(Test::IsMissing),
        ("is not", "missing", _) => Ok(Test::IsNotMissing),
        ("", _, _) if !super::wording::is_flag(column) => {
            Err(refuse("it needs an operator and a value".into()))
        }
        ("", _, None) => Ok(Test::AtLeast(1.0)),
        ("", _, Some(_)) => Ok(Test::In(vec![Level::Boolean(true)])),
        ("<" | "<=" | ">" | ">=", _, None) => {
            let mut threshold = number(value, column.kind())
                .ok_or_else(|| refuse(format!("{value:?} is none of its values")))?;
            if matches!(operator, "<=" | ">") {
                let above = gaps(&column.to_vec(), &[threshold.next_up()])[0]
                    .above
                    .min(threshold + threshold.abs() + 1.0);
                threshold = short_threshold(threshold, above, threshold.next_up(), column.kind());
            }
            Ok(if operator.starts_with('<') {
                Test::Below(threshold)
            } else {
                Test::AtLeast(threshold)
            })
        }
        (_, _, None) => {
            Err(refuse("it holds numbers, so use < or >=, or name it in `categorical`".into()))
        }
        ("<" | "<=" | ">" | ">=", _, Some(categories)) => {
            let order = categories
                .order()
                .ok_or_else(|| refuse("its levels have no order".into()))?
                .levels();
            let at = leading_level(value, order)
                .filter(|it| it.1.is_empty())
                .ok_or_else(|| refuse(unknown_level(order)))?
                .0;
            let at = at + usize::from(matches!(operator, "<=" | ">"));
            if !(1..order.len()).contains(&at) {
                return Err(refuse("all its levels are on one side".into()));
            }
            let cut = OrderedCut::new(order, at);
            Ok(if operator.starts_with('<') {
                Test::LevelBelow(cut)
            } else {
                Test::LevelAtLeast(cut)
            })
        }
        (_, _, Some(categories)) => {
            let mut rest = value
                .strip_prefix('{')
                .and_then(|it| it.strip_suffix('}'))
                .filter(|_| operator.ends_with("in"))
                .unwrap_or(value)
                .trim();
            let mut levels = Vec::new();
            while levels.is_empty() || !rest.is_empty() {
                let (at, after) = leading_level(rest, categories.levels())
                    .ok_or_else(|| refuse(unknown_level(categories.levels())))?;
                levels.push(categories.levels()[at].clone());
                rest = after;
            }
            levels.sort();
            levels.dedup();
            Ok(if matches!(operator, "is not" | "not in" | "!=") {
                Test::NotIn(levels)
            } else {
                Test::In(levels)
            })
        }
    }
}

/// The longest of the `levels` that `text` starts with, plain or quoted, and the rest of the list.
fn leading_level<'t>(text: &'t str, levels: &[Level]) -> Option<(usize, &'t str)> {
    let rest_after = |(at, level): (usize, &Level)| {
        let name = level.to_string();
        let spellings = [format!("{name:?}"), format!("'{name}'"), name];
        let rest = spellings.iter().find_map(|it| text.strip_prefix(it))?.trim_start();
        Some((at, if rest.is_empty() { rest } else { rest.strip_prefix(',')?.trim_start() }))
    };
    levels.iter().enumerate().filter_map(rest_after).min_by_key(|(_, rest)| rest.len())
}

fn unknown_level(levels: &[Level]) -> String {
    let names: Vec<String> = levels.iter().map(Level::to_string).collect();
    format!("its levels are {}", text::list(&names))
}

/// A threshold of a column of `kind`; dates and times become seconds.
fn number(text: &str, kind: Kind) -> Option<f64> {
    let value = match kind {
        Kind::Date | Kind::Datetime | Kind::DatetimeUtc => {
            time::parse_iso(text.trim_end_matches(" UTC"))?.0
        }
        Kind::Time => text.parse::<Time>().ok()?.duration_since(Time::MIN).as_secs_f64(),
        Kind::Duration => {
            let days = jiff::SpanRelativeTo::days_are_24_hours();
            let length: SignedDuration = text.parse::<jiff::Span>().ok()?.to_duration(days).ok()?;
            length.as_secs_f64()
        }
        _ => text.parse().ok()?,
    };
    value.is_finite().then_some(value)
}
