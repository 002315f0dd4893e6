//! What a model remembers of a column, so that new rows are read as the training rows were.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use tabsight_base::cuts::{Quantiles, whole_weights};
use tabsight_base::{Categories, Column, Kind, Level, MISSING, Result};

use crate::condition::is_flag;
use crate::{Condition, Test};

/// New levels are to be expected if this many levels, and this share of its rows, occur once.
const SINGLETONS: (usize, f64) = (10, 0.02);

/// Blanks are too few to learn from below this many rows and this share of them.
const RARE_BLANKS: (usize, f64) = (20, 0.05);

/// A column that a model was fitted on.
///
/// The fields after `ranks` are filled in only if a rule uses the column.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Feature {
    /// The column's name.
    pub name: String,
    /// What its values mean.
    pub kind: Kind,
    /// The thresholds that the fit could choose from, ascending; none for a categorical column.
    pub cuts: Vec<f64>,
    /// In SIRUS, which quantile each cut is, if it is one.
    pub ranks: Vec<Option<usize>>,
    /// The levels that the model knows, ascending.
    pub levels: Vec<Level>,
    /// What a blank counts as: the median or the commonest level. None if the fit learnt from the
    /// column's own blanks, so that the conditions say where they go.
    pub blank: Option<Level>,
    /// What a level that is not in `levels` counts as: the commonest one. None if the column had a
    /// long tail of rare levels, which no condition lists, and which a new level joins.
    pub unseen: Option<Level>,
    /// How text in new rows is matched with `levels`.
    pub spelling: Spelling,
    /// Whether it held only 0 and 1.
    pub is_flag: bool,
    /// Whether its dates were given as ISO 8601 text, which SQL and Polars must then parse.
    pub is_dated_text: bool,
}

/// How text in new rows is matched with a model's levels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum Spelling {
    /// Byte for byte, as in the first release.
    Verbatim,
    /// Whatever its outer spaces and Unicode form.
    #[default]
    Tidy,
    /// Whatever its letter case too, since no two levels differ only in that.
    Caseless,
}

impl Feature {
    /// The name and kind of `column`. [`Model::new`](crate::Model::new) fills in what new rows need.
    pub fn new(column: &Column<'_>) -> Self {
        Self::named(column.name().to_owned(), column.kind())
    }

    pub(super) fn named(name: String, kind: Kind) -> Self {
        Self {
            name,
            kind,
            cuts: Vec::new(),
            ranks: Vec::new(),
            levels: Vec::new(),
            blank: None,
            unseen: None,
            spelling: Spelling::Tidy,
            is_flag: false,
            is_dated_text: false,
        }
    }

    /// The median or the commonest level, if `column` has too few blanks to learn where they belong.
    #[doc(hidden)]
    pub fn typical_blank(column: &Column<'_>, weights: Option<&[f64]>) -> Option<Level> {
        let (most, share) = RARE_BLANKS;
        let are_rare = |count: usize| count < most && (count as f64) < share * column.len() as f64;
        if let Some(categories) = column.categories() {
            return commonest(categories, weights).filter(|_| are_rare(categories.n_missing()));
        }
        let values = column.to_vec();
        let n_blanks = values.iter().filter(|value| value.is_nan()).count();
        are_rare(n_blanks).then(|| Level::Float(weighted_median(&values, weights)))
    }

    /// Learns from the training `column` how to treat new rows under these `conditions` on it.
    pub(super) fn learn(
        &mut self,
        column: &Column<'_>,
        weights: Option<&[f64]>,
        conditions: &mut [&mut Condition],
    ) {
        (self.is_flag, self.is_dated_text) = (is_flag(column), column.is_dated_text());
        let has_blanks = || match column.categories() {
            Some(categories) => categories.n_missing() > 0,
            None => column.to_vec().iter().any(|value| value.is_nan()),
        };
        // The training rows must keep the sides that the fit gave them.
        self.blank = Self::typical_blank(column, weights).filter(|typical| {
            conditions.iter().all(|it| it.missing == it.test.passes(typical)) || !has_blanks()
        });
        match (column.categories(), &mut self.blank) {
            (Some(categories), _) => self.learn_levels(categories, weights, conditions),
            (None, Some(Level::Float(value))) => *value = shortened(*value, self.kind, conditions),
            (None, _) => {}
        }
    }

    fn learn_levels(
        &mut self,
        categories: &Categories,
        weights: Option<&[f64]>,
        conditions: &mut [&mut Condition],
    ) {
        let commonest = commonest(categories, weights);
        let mut levels = categories.levels().to_vec();
        let is_listed = |it: &&mut Condition| matches!(it.test, Test::In(_) | Test::NotIn(_));
        let is_ordered = conditions.iter().any(|it| !is_listed(it) && !it.test.levels().is_empty());
        levels.extend(conditions.iter().flat_map(|it| it.test.levels()).cloned());
        levels.sort();
        levels.dedup();
        if levels.iter().map(lowercase).collect::<FxHashSet<_>>().len() == levels.len() {
            self.spelling = Spelling::Caseless;
        }
        match rare_level(categories, conditions).filter(|_| !is_ordered) {
            Some(rare) => {
                for condition in conditions.iter_mut().filter(|it| is_listed(it)) {
                    condition.test = listing_all_but(rare, &condition.test, &levels);
                }
                levels.retain(|level| {
                    let lists = |it: &&mut Condition| it.test.levels().binary_search(level).is_ok();
                    commonest.as_ref() == Some(level) || conditions.iter().any(lists)
                });
            }
            None => self.unseen = commonest,
        }
        self.levels = levels;
    }

    /// `condition` with the typical values applied, and with a list in place of an order.
    pub(super) fn resolve(&self, condition: &Condition) -> Condition {
        let test = match (&self.unseen, &condition.test) {
            (_, test) if test.levels().is_empty() => test.clone(),
            (Some(typical), test) => listing_all_but(typical, test, &self.levels),
            (None, test) => test.clone(),
        };
        Condition { test, missing: condition.passes(self.blank.as_ref()), ..condition.clone() }
    }

    /// The same condition in the fewest words.
    pub(super) fn simplify(&self, condition: &Condition) -> Condition {
        let mut condition = condition.clone();
        if self.blank.is_some() {
            condition.missing = condition.test == Test::IsMissing;
        }
        // Only where an unseen level counts as a known one do a list and its complement agree.
        if self.unseen.is_some() && matches!(condition.test, Test::In(_) | Test::NotIn(_)) {
            let (inside, outside): (Vec<Level>, Vec<Level>) =
                self.levels.iter().cloned().partition(|level| condition.test.passes(level));
            condition.test = match inside.len() <= outside.len() {
                _ if inside.is_empty() || outside.is_empty() => condition.test,
                true => Test::In(inside),
                false => Test::NotIn(outside),
            };
        }
        condition
    }

    /// A new `column` in the form that this one had at fitting.
    pub(super) fn conform<'a>(&self, column: &Column<'a>) -> Result<Column<'a>> {
        if self.spelling == Spelling::Verbatim {
            return Ok(column.verbatim());
        }
        let column = column.conformed(self.kind, &self.levels);
        let is_known = |level: &Level| self.levels.binary_search(level).is_ok();
        let Some(found) = column.categories().filter(|found| {
            self.spelling == Spelling::Caseless && !found.levels().iter().all(is_known)
        }) else {
            return Ok(column);
        };
        let texts = self.levels.iter().filter(|level| matches!(level, Level::Text(_)));
        let known: BTreeMap<String, &Level> =
            texts.map(|level| (lowercase(level), level)).collect();
        let respelt = |level: &Level| match level {
            Level::Text(_) => known.get(&lowercase(level)).copied().unwrap_or(level).clone(),
            _ => level.clone(),
        };
        let levels: Vec<Level> = found.levels().iter().map(respelt).collect();
        let respelt = Column::categorical(&self.name, Categories::new(found.codes(), &levels)?);
        Ok(respelt.declared_categorical())
    }
}

fn lowercase(level: &Level) -> String {
    level.to_string().to_lowercase()
}

/// `test` as a list of those `levels` that it treats otherwise than `unlisted`.
fn listing_all_but(unlisted: &Level, test: &Test, levels: &[Level]) -> Test {
    let passes = test.passes(unlisted);
    let others: Vec<Level> =
        levels.iter().filter(|it| test.passes(it) != passes).cloned().collect();
    match passes {
        true if others.is_empty() => Test::IsNotMissing,
        false if others.is_empty() => Test::IsMissing,
        true => Test::NotIn(others),
        false => Test::In(others),
    }
}

/// In a column with a long tail, a level that the conditions treat like most of those seen once.
/// By Good and Turing's argument, the next new level is more like them than like a common one.
fn rare_level<'c>(categories: &'c Categories, conditions: &[&mut Condition]) -> Option<&'c Level> {
    let levels = categories.levels().iter().zip(categories.counts());
    let once: Vec<&Level> = levels.filter(|(_, count)| **count == 1).map(|(it, _)| it).collect();
    let (fewest, least_share) = SINGLETONS;
    if once.len() < fewest || (once.len() as f64) < least_share * categories.codes().len() as f64 {
        return None;
    }
    let mut alike: BTreeMap<Vec<bool>, Vec<&Level>> = BTreeMap::new();
    for level in once {
        let passed = conditions.iter().map(|it| it.test.passes(level)).collect();
        alike.entry(passed).or_default().push(level);
    }
    alike.into_values().max_by_key(Vec::len).map(|levels| levels[0])
}

/// The level with the most weight; the first on ties.
fn commonest(categories: &Categories, weights: Option<&[f64]>) -> Option<Level> {
    let mut totals: Vec<f64> = categories.counts().iter().map(|&count| count as f64).collect();
    if let Some(weights) = weights {
        totals.fill(0.0);
        let rows = categories.codes().iter().zip(weights).filter(|(code, _)| **code != MISSING);
        rows.for_each(|(&code, weight)| totals[code as usize] += weight);
    }
    let level = (0..totals.len()).rev().max_by(|&a, &b| totals[a].total_cmp(&totals[b]))?;
    Some(categories.levels()[level].clone())
}

/// The smallest value with at least half of the weight at or below it. Blanks do not count.
fn weighted_median(values: &[f64], weights: Option<&[f64]>) -> f64 {
    let weights = weights.map(whole_weights);
    let quantiles = Quantiles::new(values, weights.as_deref());
    quantiles.at(&[quantiles.total().saturating_sub(1) / 2])[0]
}

/// `value` with as few digits as the `conditions` cannot tell from it, but at least three.
fn shortened(value: f64, kind: Kind, conditions: &[&mut Condition]) -> f64 {
    let is_alike = |&short: &f64| {
        let agrees =
            |test: &Test| test.passes(&Level::Float(short)) == test.passes(&Level::Float(value));
        short.is_finite() && conditions.iter().all(|it| agrees(&it.test))
    };
    let mut rounded = (2..17).filter_map(|decimals| format!("{value:.decimals$e}").parse().ok());
    let is_measured = matches!(kind, Kind::Number | Kind::Float32) && value.fract() != 0.0;
    rounded.find(is_alike).filter(|_| is_measured).unwrap_or(value) + 0.0
}
