//! The columns that rules are made of, and the way from a filter on one to a [`Condition`].

use std::borrow::Cow;
use std::sync::OnceLock;

use tabsight_base::screen::LongTail;
use tabsight_base::{Categories, Column, Kind, Level, Result, Table, chance};
use tabsight_rules::rows::RowSet;
use tabsight_rules::{Condition, OrderedCut, Test};

use super::sweep::Mass;

/// A condition on a column's numbers, or on the codes of its levels.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Filter {
    /// With a threshold of −∞, all present values are above it.
    Threshold {
        threshold: f64,
        upper: bool,
        missing: bool,
    },
    Levels {
        codes: Vec<usize>,
        missing: bool,
    },
}

/// A table whose ordered levels are numbered, and whose columns are made contiguous when needed.
pub(super) struct Columns<'a> {
    given: &'a Table<'a>,
    numbered: &'a Table<'a>,
    values: Vec<OnceLock<Cow<'a, [f64]>>>,
    tails: Vec<Option<LongTail>>,
    /// The positions of the columns that pass the input policy.
    pub usable: &'a [usize],
}

/// `table` with each column of ordered levels as their ranks, so that no rule skips a level.
pub(super) fn numbered<'a>(table: &Table<'a>) -> Result<Table<'a>> {
    let ranked = |column: &Column<'a>| {
        let categories = column.categories()?;
        let ranks = categories
            .ranks()
            .filter(|_| categories.order().is_some_and(|it| !it.may_be_arbitrary()))?;
        let rank = |&code: &u32| ranks.get(code as usize).map_or(f64::NAN, |&rank| rank as f64);
        let ranks: Vec<f64> = categories.codes().iter().map(rank).collect();
        Some(Column::numeric(column.name(), ranks).with_kind(Kind::Integer))
    };
    Table::new(table.columns().iter().map(|it| ranked(it).unwrap_or_else(|| it.clone())).collect())
}

impl<'a> Columns<'a> {
    pub fn new(given: &'a Table<'a>, numbered: &'a Table<'a>, usable: &'a [usize]) -> Self {
        let tails = numbered.columns().iter().map(LongTail::of).collect();
        Self { given, numbered, values: vec![OnceLock::new(); given.n_columns()], tails, usable }
    }

    pub fn get(&self, position: usize) -> &Column<'a> {
        &self.numbered.columns()[position]
    }

    /// Some `rows` of one column.
    pub fn take(&self, position: usize, rows: &[usize]) -> Table<'a> {
        self.numbered.select(&[position]).take_rows(rows)
    }

    pub fn numbers(&self, position: usize) -> &[f64] {
        let column = &self.numbered.columns()[position];
        let read = || column.as_slice().map_or_else(|| column.to_vec().into(), Cow::Borrowed);
        self.values[position].get_or_init(read)
    }

    /// Each row's code, and the number of levels.
    pub fn codes(&self, position: usize) -> (&[u32], usize) {
        self.get(position).categories().map_or((&[], 0), |it| (it.codes(), it.levels().len()))
    }

    /// The p-value of one column, allowing for all the others.
    pub fn adjust(&self, p_value: f64) -> f64 {
        chance::adjust(p_value, self.usable.len() as f64)
    }

    /// Takes the cluster's rows out of the `masses` of a long tail's levels, so that no rule lists one.
    pub fn forget_rare_levels(&self, position: usize, masses: &mut [Mass]) {
        let (Some(tail), Some(categories)) =
            (&self.tails[position], self.get(position).categories())
        else {
            return;
        };
        for (mass, level) in masses.iter_mut().zip(categories.levels()) {
            if !tail.is_common(level) {
                mass.inside = 0.0;
            }
        }
    }

    pub fn select(&self, position: usize, filter: &Filter) -> RowSet {
        match *filter {
            Filter::Threshold { threshold, upper, missing } => {
                RowSet::of(self.numbers(position), |value| {
                    if value.is_nan() { missing } else { (value >= threshold) == upper }
                })
            }
            Filter::Levels { ref codes, missing } => {
                let (row_codes, n_levels) = self.codes(position);
                let mut passes = vec![false; n_levels + 1];
                codes.iter().for_each(|&code| passes[code] = true);
                passes[n_levels] = missing;
                RowSet::of(row_codes, |code| passes[n_levels.min(code as usize)])
            }
        }
    }

    pub fn condition(&self, position: usize, filter: &Filter) -> Condition {
        let column = &self.given.columns()[position];
        let (test, missing) = match (filter, column.categories()) {
            (&Filter::Threshold { threshold: f64::NEG_INFINITY, upper: true, .. }, _) => {
                (Test::IsNotMissing, false)
            }
            (&Filter::Threshold { threshold, upper, missing }, levels) if threshold.is_finite() => {
                let below = match levels.and_then(Categories::order) {
                    Some(order) => {
                        Test::LevelBelow(OrderedCut::new(order.levels(), threshold as usize))
                    }
                    None => Test::Below(threshold),
                };
                (if upper { below.negated() } else { below }, missing)
            }
            (Filter::Levels { codes, missing }, Some(categories)) if !codes.is_empty() => {
                (shortest_test(categories, codes), *missing)
            }
            _ => (Test::IsMissing, true),
        };
        Condition { feature: column.name().to_owned(), kind: column.kind(), test, missing }
    }

    pub fn text(&self, conditions: &[Condition]) -> String {
        Condition::read_aloud(conditions, self.given)
    }
}

/// The test that passes just the levels with these ascending `codes`, in the fewest words.
fn shortest_test(categories: &Categories, codes: &[usize]) -> Test {
    let others: Vec<usize> =
        (0..categories.levels().len()).filter(|it| codes.binary_search(it).is_err()).collect();
    if let (Some(order), Some(ranks)) = (categories.order(), categories.ranks())
        && codes.len().min(others.len()) > 1
    {
        let span = |codes: &[usize]| {
            let ranks = || codes.iter().map(|&code| ranks[code]);
            ranks().min().unwrap_or(0)..=ranks().max().unwrap_or(0)
        };
        let (own, other) = (span(codes), span(&others));
        if own.start() > other.end() {
            return Test::LevelAtLeast(OrderedCut::new(order.levels(), *own.start()));
        } else if own.end() < other.start() {
            return Test::LevelBelow(OrderedCut::new(order.levels(), *other.start()));
        }
    }
    let levels = |codes: &[usize]| -> Vec<Level> {
        codes.iter().map(|&code| categories.levels()[code].clone()).collect()
    };
    match others.len() {
        0 if codes.len() > 1 => Test::IsNotMissing,
        count if count > 0 && count < codes.len() => Test::NotIn(levels(&others)),
        _ => Test::In(levels(codes)),
    }
}
