//! Targets made of events: counts with an exposure, and follow-up times that may be censored.

use super::Target;
use crate::{Column, Error, Level, Result, text};

/// The columns are the counts and, optionally, their exposure.
pub(super) fn read_rate(columns: &[Column<'_>]) -> Result<Target> {
    let (counts, given) = match columns {
        [counts] => (counts, None),
        [counts, exposure] => (counts, Some(exposure)),
        _ => return Err(Error::data("a rate needs a column of counts, and may have an exposure")),
    };
    let events = amounts(counts, "a count")?;
    let mut exposure = vec![1.0; events.len()];
    if let Some(given) = given {
        exposure = amounts(given, "an exposure")?;
        let impossible = events.iter().zip(&exposure).filter(|&(&n, &time)| n > 0.0 && time == 0.0);
        if let n_rows @ 1.. = impossible.count() {
            let problem = format!(
                "is 0 in {} where {:?} counts events, which would be an infinite rate; correct \
                 the exposure, or leave those rows out",
                text::count(n_rows, "row"),
                counts.name()
            );
            return Err(Error::column(given.name(), problem));
        }
    }
    check_some_event(counts, events.iter().any(|&count| count > 0.0))?;
    Ok(Target::Rate { events, exposure })
}

/// The columns are the follow-up time, and whether it ended in the event.
pub(super) fn read_survival(columns: &[Column<'_>]) -> Result<Target> {
    let [time, status] = columns else {
        return Err(Error::data("a survival target needs a column of times and one of events"));
    };
    let (time, event) = (amounts(time, "a follow-up time")?, happened(status)?);
    check_some_event(status, event.contains(&true))?;
    Ok(Target::Survival { time, event })
}

/// A column's values as numbers, unless some are text.
fn numbers(column: &Column<'_>) -> Option<Vec<f64>> {
    let Some(categories) = column.categories() else { return Some(column.to_vec()) };
    let levels: Vec<f64> =
        categories.levels().iter().map(Level::as_number).collect::<Option<_>>()?;
    Some(categories.codes().iter().map(|&code| levels[code as usize]).collect())
}

fn amounts(column: &Column<'_>, what: &str) -> Result<Vec<f64>> {
    use crate::Contents::{Durations, Numbers};
    let refuse =
        |found| Error::column(column.name(), format!("holds {found}, but {what} is needed"));
    let values = match column.contents() {
        None | Some(Numbers | Durations) => numbers(column).ok_or_else(|| refuse("text".into()))?,
        Some(other) => return Err(refuse(other.to_string())),
    };
    match values.iter().find(|value| !(0.0..f64::INFINITY).contains(*value)) {
        Some(value) => Err(Error::column(
            column.name(),
            format!("holds {value}, but {what} must be finite and not negative"),
        )),
        None => Ok(values),
    }
}

/// 1 or true is the event. With the codes 1 and 2 it is 2, as in R's `Surv`.
fn happened(status: &Column<'_>) -> Result<Vec<bool>> {
    const REMEDY: &str = "an event column holds true or 1 for the event and false or 0 for a \
                          censored time, so compare it with the value that marks your event";
    let Some(codes) = numbers(status) else {
        let levels = status.categories().map_or(&[][..], |categories| categories.levels());
        let levels: Vec<String> = levels.iter().map(Level::to_string).collect();
        return Err(Error::column(
            status.name(),
            format!("holds {}; {REMEDY}", text::list(&levels)),
        ));
    };
    let mut distinct = crate::quantile::sorted_present(&codes);
    distinct.dedup();
    let event = match distinct[..] {
        [] | [0.0] | [1.0] | [0.0, 1.0] => 1.0,
        [1.0, 2.0] => 2.0,
        _ => {
            let found: Vec<String> = distinct.iter().map(f64::to_string).collect();
            let problem = format!("holds the codes {}; {REMEDY}", text::list(&found));
            return Err(Error::column(status.name(), problem));
        }
    };
    Ok(codes.iter().map(|&code| code == event).collect())
}

fn check_some_event(column: &Column<'_>, has_event: bool) -> Result<()> {
    match has_event {
        true => Ok(()),
        false => {
            Err(Error::column(column.name(), "has no event at all; there is nothing to predict"))
        }
    }
}
