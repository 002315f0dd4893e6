//! What the policy needs to know of a column, in a form that merges across the pieces of a table.

use std::cmp::Reverse;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::identifier::{self, Evidence, Naming, Repeats};
use super::wild::Extremes;
use super::{LongTail, Remark, Wild, typed_text};
use crate::task::{MAX_COUNTED_VALUES, TaskChoice};
use crate::{
    Categories, Column, Dense, DenseValues, Error, Kind, Level, Monitor, Note, NumberRange, Result,
    quantile, text,
};

/// A merged summary keeps at most this many levels, the commonest.
pub const MAX_LEVELS: usize = 1_000_000;

/// What the policy makes of a feature column.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Verdict {
    /// It can be used as it is.
    Usable,
    /// It can be used, with its many rare levels as one.
    LongTail(LongTail),
    /// All rows are alike, or differ only by rounding.
    Constant,
    /// It only names its rows.
    Identifier,
}

/// A column's size, range and levels. Those of a table's pieces [`merge`](Self::merge).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ColumnSummary {
    name: String,
    kind: Kind,
    is_declared: bool,
    n_present: usize,
    n_missing: usize,
    min: f64,
    max: f64,
    levels: Arc<[Level]>,
    counts: Arc<[usize]>,
    has_all_levels: bool,
    /// For whole numbers under a name that marks an identifier.
    repeats: Option<Repeats>,
    /// For a numeric target: each value and its rows, while they are few,
    few_values: Option<Vec<(f64, usize)>>,
    /// and its outermost values.
    extremes: Option<Extremes>,
}

impl ColumnSummary {
    /// Summarises a feature. That takes no pass over the rows, unless its name marks an identifier.
    pub fn of(dense: Dense<'_>) -> Self {
        match dense.values {
            DenseValues::Categorical(categories) => Self::of_levels(dense.column, categories),
            DenseValues::Numeric(values, range) => {
                let is_suspect = !dense.column.kind().is_temporal()
                    && Naming::of(dense.column.name()) != Naming::Plain;
                let repeats = is_suspect.then(|| Repeats::of(values));
                Self { repeats, ..Self::of_range(dense.column, range) }
            }
        }
    }

    pub(super) fn of_column(column: &Column<'_>) -> Self {
        if let Some(categories) = column.categories() {
            return Self::of_levels(column, categories);
        }
        let numbers = column.to_vec();
        let values = DenseValues::Numeric(&numbers, NumberRange::of(&numbers));
        Self::of(Dense { index: 0, column, values })
    }

    /// Summarises a target, for [`check_target`](Self::check_target), [`task`](Self::task) and
    /// [`wild_values`](Self::wild_values).
    pub fn of_target(dense: Dense<'_>) -> Self {
        let DenseValues::Numeric(values, range) = dense.values else { return Self::of(dense) };
        let few_values = few_whole_numbers(values, range);
        let extremes =
            few_values.as_deref().map_or_else(|| Extremes::of(values), Extremes::of_tally);
        Self { few_values, extremes: Some(extremes), ..Self::of_range(dense.column, range) }
    }

    /// Summarises a target for [`task`](Self::task), from its `distinct` values and their `counts`.
    pub fn of_counts(distinct: &Column<'_>, counts: &[usize]) -> Self {
        if let Some(categories) = distinct.categories() {
            return Self::of_levels(distinct, categories);
        }
        let values = distinct.to_vec();
        let pairs = values.iter().copied().zip(counts.iter().copied());
        let tally = merge_counts(pairs.filter(|(value, _)| !value.is_nan()).collect());
        Self {
            n_present: tally.iter().map(|(_, count)| count).sum(),
            few_values: Some(tally).filter(|all| all.len() <= MAX_COUNTED_VALUES),
            ..Self::of_range(distinct, NumberRange::of(&values))
        }
    }

    pub(super) fn of_levels(column: &Column<'_>, categories: &Categories) -> Self {
        let (min, max, n_missing) = (f64::INFINITY, f64::NEG_INFINITY, categories.n_missing());
        let (levels, counts) = categories.shared();
        Self { levels, counts, ..Self::of_range(column, NumberRange { min, max, n_missing }) }
    }

    fn of_range(column: &Column<'_>, NumberRange { min, max, n_missing }: NumberRange) -> Self {
        Self {
            name: column.name().to_owned(),
            kind: column.kind(),
            is_declared: column.is_declared_categorical(),
            n_present: column.len() - n_missing,
            n_missing,
            min,
            max,
            levels: Arc::default(),
            counts: Arc::default(),
            has_all_levels: true,
            repeats: None,
            few_values: None,
            extremes: None,
        }
    }

    /// Adds the rows of `other`, which summarises another piece of the same column.
    pub fn merge(&mut self, other: &Self) {
        let n_missing = self.n_missing + other.n_missing;
        if self.n_present == 0 {
            // A piece without values has whatever type its library guessed.
            self.clone_from(other);
        } else if other.n_present > 0 {
            self.n_present += other.n_present;
            (self.min, self.max) = (self.min.min(other.min), self.max.max(other.max));
            self.merge_levels(other);
            let repeats = self.repeats.as_ref().zip(other.repeats.as_ref());
            self.repeats = repeats.map(|(own, more)| own.merged(more));
            let extremes = self.extremes.as_ref().zip(other.extremes.as_ref());
            self.extremes = extremes.map(|(own, more)| own.merged(more));
            let values = self.few_values.as_deref().zip(other.few_values.as_deref());
            let values = values.map(|(own, more)| merge_counts([own, more].concat()));
            self.few_values = values.filter(|all| all.len() <= MAX_COUNTED_VALUES);
        }
        self.n_missing = n_missing;
    }

    fn merge_levels(&mut self, other: &Self) {
        let mut both: Vec<(&Level, usize)> = self.tally().chain(other.tally()).collect();
        both.sort_by_key(|&(level, _)| level);
        both.dedup_by(|(level, more), (kept, count)| {
            *count += if level == kept { *more } else { 0 };
            level == kept
        });
        let has_all_levels =
            self.has_all_levels && other.has_all_levels && both.len() <= MAX_LEVELS;
        if both.len() > MAX_LEVELS {
            both.sort_by_key(|&(_, count)| Reverse(count));
            both.truncate(MAX_LEVELS);
            both.sort_by_key(|&(level, _)| level);
        }
        let counts = both.iter().map(|&(_, count)| count).collect();
        self.levels = both.into_iter().map(|(level, _)| level.clone()).collect();
        (self.counts, self.has_all_levels) = (counts, has_all_levels);
    }

    /// The column's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What its values mean.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The number of rows without a value.
    pub fn n_missing(&self) -> usize {
        self.n_missing
    }

    /// The range of its numbers, if it has any.
    pub fn range(&self) -> NumberRange {
        NumberRange { min: self.min, max: self.max, n_missing: self.n_missing }
    }

    /// Its levels, ascending, if it has any.
    pub fn levels(&self) -> &[Level] {
        &self.levels
    }

    /// The number of rows at each of those levels.
    pub fn counts(&self) -> &[usize] {
        &self.counts
    }

    /// Whether no level was dropped to stay within [`MAX_LEVELS`].
    pub fn has_all_levels(&self) -> bool {
        self.has_all_levels
    }

    pub(super) fn tally(&self) -> impl Iterator<Item = (&Level, usize)> {
        self.levels.iter().zip(self.counts.iter().copied())
    }

    pub(super) fn is_declared(&self) -> bool {
        self.is_declared
    }

    /// What the policy makes of the column as a feature.
    ///
    /// # Errors
    ///
    /// If it holds quantities or dates as text.
    pub fn verdict(&self) -> Result<Verdict> {
        if !self.has_spread() && (self.n_missing == 0 || self.n_present == 0) {
            return Ok(Verdict::Constant);
        }
        if self.is_declared {
            return Ok(Verdict::Usable);
        }
        if let Some(repeats) = &self.repeats {
            let is_identifier = repeats.is_identifier(Naming::of(&self.name));
            return Ok(if is_identifier { Verdict::Identifier } else { Verdict::Usable });
        }
        let is_sparse = identifier::is_sparse(self.levels.len(), self.counts.iter().sum());
        if !(is_sparse && identifier::are_serial_numbers(&self.name, &self.levels)) {
            self.refuse_typed_text()?;
        }
        Ok(match LongTail::find(self) {
            Some(tail) => Verdict::LongTail(tail),
            None if is_sparse => Verdict::Identifier,
            None => Verdict::Usable,
        })
    }

    /// Checks the column as a target, and warns of labels that differ only in letter case.
    ///
    /// # Errors
    ///
    /// If it is constant, or holds quantities or dates as text.
    pub fn check_target(&self, monitor: &Monitor, notes: &mut Vec<Note>) -> Result<()> {
        if !self.has_spread() {
            let level = self.levels.first().map(|level| format!("{:?}", level.to_string()));
            return Err(Error::data(format!(
                "the target {:?} is constant, with only one class or value ({}) in {}; there is \
                 nothing to predict",
                self.name,
                level.unwrap_or_else(|| self.min.to_string()),
                text::count(self.n_present, "sample"),
            )));
        }
        self.refuse_typed_text()?;
        let warning = typed_text::lookalikes(&self.name, &self.levels);
        super::add_notes(vec![warning.map(Remark::Warning)], monitor, notes);
        Ok(())
    }

    /// Whether the target is classes or a quantity, where the caller did not say.
    pub fn task(&self) -> TaskChoice {
        TaskChoice::new(&self.name, self.kind, self.few_values.as_deref())
    }

    /// The target's wild values, if it is a quantity and has any.
    pub fn wild_values(&self) -> Option<Wild> {
        self.extremes.as_ref()?.of_target(&self.name, self.kind)
    }

    /// The same for a count, an exposure or a follow-up time.
    pub fn wild_events(&self) -> Option<Wild> {
        self.extremes.as_ref()?.of_events(&self.name, self.kind)
    }

    fn has_spread(&self) -> bool {
        self.levels.len() > 1 || self.range().has_spread(self.kind)
    }

    fn refuse_typed_text(&self) -> Result<()> {
        match self.is_declared || self.answer_in_words().is_some() {
            true => Ok(()),
            false => typed_text::refuse(&self.name, &self.levels),
        }
    }

    /// A level such as "none" among a few numbers as text, if there are rows enough for each.
    fn answer_in_words(&self) -> Option<&str> {
        let is_dense = self.n_present >= identifier::ROWS_PER_LEVEL * self.levels.len();
        typed_text::answer_in_words(&self.name, &self.levels).filter(|_| is_dense)
    }

    pub(super) fn remark(&self, verdict: &Verdict) -> Option<Remark> {
        let (n_values, n_rows) = match &self.repeats {
            Some(repeats) => repeats.counts(),
            None => (self.levels.len(), self.counts.iter().sum()),
        };
        let groups_hint = || identifier::groups_hint(&self.name, n_values, n_rows);
        let lookalikes = |levels| typed_text::lookalikes(&self.name, levels).map(Remark::Warning);
        match verdict {
            Verdict::Constant => None,
            Verdict::Identifier => {
                let evidence =
                    if self.repeats.is_some() { Evidence::Name } else { Evidence::Levels };
                Some(Remark::Identifier(self.name.clone(), evidence, groups_hint()))
            }
            Verdict::LongTail(tail) => lookalikes(tail.common()),
            Verdict::Usable if self.is_declared => lookalikes(&self.levels),
            Verdict::Usable => lookalikes(&self.levels).or_else(|| {
                let answers = |word| typed_text::answers_note(&self.name, word);
                self.answer_in_words().map(answers).or_else(groups_hint).map(Remark::Note)
            }),
        }
    }
}

impl NumberRange {
    /// Whether the numbers, of this `kind`, differ by more than a few units in their last place.
    pub(crate) fn has_spread(self, kind: Kind) -> bool {
        let rounding = match kind {
            Kind::Number => 8.0 * f64::EPSILON,
            Kind::Float32 => 4.0 * f64::from(f32::EPSILON),
            _ => 0.0,
        };
        self.min < self.max && self.max - self.min > rounding * self.min.abs().max(self.max.abs())
    }
}

/// Each value, ascending, with its number of rows, unless they are many or not all whole.
fn few_whole_numbers(values: &[f64], range: NumberRange) -> Option<Vec<(f64, usize)>> {
    let present = values.iter().filter(|value| !value.is_nan());
    if range.max - range.min < MAX_COUNTED_VALUES as f64 {
        let mut counts = [0; MAX_COUNTED_VALUES];
        for value in present {
            let step = (value - range.min) as u32;
            if f64::from(step) != value - range.min {
                return None;
            }
            counts[step as usize] += 1;
        }
        let tally = (0..).zip(counts).map(|(step, count)| (range.min + f64::from(step), count));
        return Some(tally.filter(|&(_, count)| count > 0).collect());
    }
    let distinct = quantile::few_distinct(values, MAX_COUNTED_VALUES)?;
    let mut counts = vec![0; distinct.len()];
    present.for_each(|value| counts[distinct.partition_point(|known| known < value)] += 1);
    Some(distinct.into_iter().zip(counts).collect())
}

/// Each distinct value, ascending, with the sum of its counts.
pub(super) fn merge_counts(mut pairs: Vec<(f64, usize)>) -> Vec<(f64, usize)> {
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let total = |same: &[(f64, usize)]| (same[0].0, same.iter().map(|(_, count)| count).sum());
    pairs.chunk_by(|a, b| a.0 == b.0).map(total).collect()
}
