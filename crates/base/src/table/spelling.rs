//! The readings of a column of levels: tidied, as dates, as labels, and as it was given.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::column::Values;
use super::level::tidy_text;
use super::{Categories, Column, Kind, Level, Table, Temporal};
use crate::time::parse_iso;

impl<'a> Column<'a> {
    /// Whether the column holds dates that were given as ISO 8601 text.
    pub fn is_dated_text(&self) -> bool {
        self.kind().is_temporal() && self.given.is_some()
    }

    /// The levels as a target's classes. Text is never read as dates, and of spellings that tidy to
    /// one level, the commonest stays, so that predictions equal the user's own labels.
    pub fn labels(&self) -> Option<Categories> {
        let Some(given) = &self.given else { return self.categories().cloned() };
        let mut by_count: Vec<_> = given.levels().iter().zip(given.counts()).collect();
        by_count.sort_by_key(|&(level, &count)| (Reverse(count), level.tidy() != *level));
        let mut commonest = BTreeMap::new();
        for (level, _) in by_count {
            commonest.entry(level.tidy()).or_insert(level);
        }
        Some(given.map_levels(|level| commonest.get(&level.tidy()).map_or(level, |it| it).clone()))
    }

    /// The column as models of format 1 read it: text is neither tidied nor read as dates.
    pub fn verbatim(&self) -> Self {
        match self.printed.as_ref().or(self.given.as_ref()) {
            Some(levels) => {
                let mut column = self.with_levels(Categories::clone(levels));
                column.given = None;
                column
            }
            None => self.clone(),
        }
    }

    /// Gives [`verbatim`](Self::verbatim) its levels: Python's `str` of dates and enums.
    #[doc(hidden)]
    pub fn with_verbatim(mut self, printed: Categories) -> Self {
        self.printed = Some(printed.into());
        self
    }

    /// New rows in the form of the column that a model was fitted on, which had this `kind` and,
    /// if categorical, these `levels` among others.
    ///
    /// Dates may be numbers, levels or ISO 8601 text on either side. Any other difference stays,
    /// for [`Contents::check`](super::Contents::check) to refuse.
    pub fn conformed(&self, kind: Kind, levels: &[Level]) -> Self {
        let has_times = levels.iter().any(|level| matches!(level, Level::Temporal(_)));
        let converted = match kind {
            Kind::Categorical if has_times => self.times().map(|times| self.with_levels(times)),
            Kind::Categorical => Some(self.spelled_like(levels)),
            _ if kind.is_temporal() && !self.kind().is_temporal() => self.times_as_numbers(),
            _ => None,
        };
        converted.unwrap_or_else(|| self.clone())
    }

    /// The column with text that was read as dates turned back into levels.
    pub(super) fn text_as_levels(self) -> Self {
        match &self.given {
            Some(given) if self.is_dated_text() => {
                self.with_levels(tidy(given).unwrap_or_else(|| Categories::clone(given)))
            }
            _ => self,
        }
    }

    fn with_levels(&self, levels: Categories) -> Self {
        self.with_values(Kind::Categorical, Values::Categorical(levels))
    }

    /// The column as levels, with dates written as those `fitted` levels are that are ISO text.
    fn spelled_like(&self, fitted: &[Level]) -> Self {
        let spellings: Option<BTreeMap<Level, &Level>> =
            fitted.iter().map(|level| Some((time_of(level)?.into(), level))).collect();
        let spellings = spellings.filter(|all| !all.is_empty());
        let Some((spellings, times)) = spellings.and_then(|all| Some((all, self.times()?))) else {
            return self.clone().text_as_levels();
        };
        self.with_levels(times.map_levels(|time| match spellings.get(time) {
            Some(&text) => text.clone(),
            None => Level::Text(time.to_string()),
        }))
    }

    /// The values as temporal levels, if all are dates or times in some form.
    fn times(&self) -> Option<Categories> {
        let Some(categories) = self.categories() else {
            let kind = self.kind();
            let level = |at: f64| (!at.is_nan()).then(|| Temporal::from_seconds(at, kind).into());
            let values = kind.is_temporal().then(|| self.to_vec())?;
            return Some(Categories::from_values(values.into_iter().map(level)));
        };
        let as_time = |level: &Level| time_of(level).map_or_else(|| level.clone(), Level::from);
        let are_times = categories.levels().iter().all(|level| time_of(level).is_some());
        are_times.then(|| categories.map_levels(as_time))
    }

    fn times_as_numbers(&self) -> Option<Self> {
        let categories = self.categories()?;
        let times: Vec<Temporal> =
            categories.levels().iter().map(time_of).collect::<Option<_>>()?;
        let kind = times.iter().map(|time| Some(time.kind)).reduce(common_kind)??;
        let seconds: Vec<f64> = times.iter().map(|time| time.seconds()).collect();
        Some(self.with_values(kind, Values::Numeric(per_row(categories, &seconds).into(), None)))
    }
}

impl Table<'_> {
    /// Every column [`verbatim`](Column::verbatim).
    pub fn verbatim(&self) -> Self {
        Self { columns: self.columns.iter().map(Column::verbatim).collect(), n_rows: self.n_rows }
    }
}

/// The levels without outer spaces and in one Unicode form, unless they are so already.
pub(super) fn tidy(given: &Categories) -> Option<Categories> {
    let is_untidy = |level: &Level| matches!(level, Level::Text(text) if tidy_text(text) != **text);
    let listed = given.order().map_or(given.levels(), |order| order.levels());
    listed.iter().any(is_untidy).then(|| given.map_levels(Level::tidy))
}

/// Each row's seconds and their kind, if every level that is not blank is an ISO 8601 date.
pub(super) fn iso_dates(given: &Categories) -> Option<(Vec<f64>, Kind)> {
    let (mut seconds, mut kind) = (Vec::new(), None);
    for level in given.levels() {
        let Level::Text(text) = level else { return None };
        if text.trim().is_empty() {
            seconds.push(f64::NAN);
            continue;
        }
        let (value, own) = parse_iso(text.trim())?;
        kind = Some(common_kind(kind.or(Some(own)), Some(own))?);
        seconds.push(value);
    }
    kind.map(|kind| (per_row(given, &seconds), kind))
}

/// Dates and datetimes mix. Times with a zone and without do not.
fn common_kind(first: Option<Kind>, second: Option<Kind>) -> Option<Kind> {
    match (first?, second?) {
        (Kind::Date, Kind::Datetime) | (Kind::Datetime, Kind::Date) => Some(Kind::Datetime),
        (first, second) => (first == second).then_some(first),
    }
}

fn time_of(level: &Level) -> Option<Temporal> {
    match level {
        Level::Temporal(time) => Some(*time),
        Level::Text(text) => parse_iso(text).map(|(at, kind)| Temporal::from_seconds(at, kind)),
        _ => None,
    }
}

fn per_row(categories: &Categories, per_level: &[f64]) -> Vec<f64> {
    let value = |&code: &u32| per_level.get(code as usize).copied().unwrap_or(f64::NAN);
    categories.codes().iter().map(value).collect()
}
