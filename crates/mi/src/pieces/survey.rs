//! The first pass over a table in pieces: a summary of each column, the weights, and a sample.

use serde::{Deserialize, Serialize};
use tabsight_base::random::mix;
use tabsight_base::screen::{ColumnSummary, WildValues};
use tabsight_base::{Dense, DenseValues, Error, Level, LevelOrder, Monitor, Result, Task};

use super::Piece;
use super::sample::RowSample;
use crate::binning::{self, Bins};
use crate::target::numbers;
use crate::weights::WeightSummary;
use crate::{Method, RankOptions};

/// What the pieces seen so far hold. Surveys of different pieces merge.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Survey {
    pub(super) bins: Bins,
    seed: u64,
    /// `None` for plain measures.
    pub(super) method: Option<Method>,
    pub(super) task: Task,
    pub(super) wild_values: WildValues,
    /// The features, then the targets.
    pub(super) columns: Vec<ColumnSurvey>,
    pub(super) n_features: usize,
    pub(super) weights: WeightSummary,
    pub(super) has_groups: bool,
    pub(super) left_out: Vec<usize>,
    /// For a rate, the rows with events but no exposure.
    pub(super) n_unexposed: usize,
    pub(super) sample: RowSample,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ColumnSurvey {
    pub summary: ColumnSummary,
    /// The distinct numbers, while `auto` might keep them all.
    pub distinct: Option<Vec<f64>>,
    /// The levels from low to high, if they have an order that is meant.
    order: Option<Vec<Level>>,
    pub is_dated_text: bool,
}

impl Survey {
    /// A survey of no rows, for entropies and information matrices. The `seed` picks the sample from
    /// which most rules take their edges.
    ///
    /// # Errors
    ///
    /// If `bins` is out of range.
    pub fn new(bins: Bins, seed: u64) -> Result<Self> {
        bins.check().map(|()| Self { bins, seed, ..Self::default() })
    }

    /// A survey of no rows, for a ranking with these `options`.
    ///
    /// # Errors
    ///
    /// If an option is out of range.
    pub fn for_ranking(options: &RankOptions) -> Result<Self> {
        options.check()?;
        Ok(Self { method: Some(options.method), ..Self::new(options.bins, options.seed)? })
    }

    /// Says how the targets are read.
    pub fn task(self, task: Task) -> Self {
        Self { task, ..self }
    }

    /// Says what to do about codes such as 9999 in the target.
    pub fn wild_values(self, wild_values: WildValues) -> Self {
        Self { wild_values, ..self }
    }

    /// Adds a piece whose rows are numbered from `first_row` on. Any numbers will do for the
    /// sample, if no two rows of the table share one.
    ///
    /// # Errors
    ///
    /// If its columns are not those of the other pieces, or hold infinity.
    pub fn add(&mut self, piece: Piece<'_, '_>, first_row: u64, monitor: &Monitor) -> Result<()> {
        let usable = piece.usable(None)?;
        let (n_rows, n_features) = (usable.features.n_rows(), piece.features.n_columns());
        let needs_sample = self.bins.reads_values() || self.method == Some(Method::Gain);
        let first_key = mix(self.seed).wrapping_add(first_row);
        let (rows, mut sample) =
            self.sample.draw(n_features, if needs_sample { n_rows } else { 0 }, first_key);
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row]).collect::<Vec<_>>();
        let mut found = usable.features.map_columns(monitor, |dense| {
            let drawn = match dense.values {
                DenseValues::Numeric(values, _) => pick(values),
                DenseValues::Categorical(_) => vec![f64::NAN; rows.len()],
            };
            Ok((ColumnSurvey::of(dense, ColumnSummary::of(dense)), drawn))
        })?;
        found.extend(usable.targets.map_columns(monitor, |dense| {
            Ok((
                ColumnSurvey::of(dense, ColumnSummary::of_target(dense)),
                pick(&numbers(dense.column)),
            ))
        })?);
        let columns;
        (columns, sample.columns) = found.into_iter().unzip();
        sample.columns.extend(usable.weights.as_deref().map(pick));
        let n_unexposed = match usable.targets.columns() {
            [events, exposure] if self.task == Task::Rate => {
                let rows = numbers(events).into_iter().zip(numbers(exposure));
                rows.filter(|&(events, exposure)| events > 0.0 && exposure == 0.0).count()
            }
            _ => 0,
        };
        self.merge(&Self {
            columns,
            n_features,
            weights: WeightSummary::of(usable.weights.as_deref(), n_rows),
            has_groups: piece.groups.is_some(),
            left_out: usable.left_out,
            n_unexposed,
            sample,
            ..*self
        })
    }

    /// Adds the pieces that `other` has seen.
    ///
    /// # Errors
    ///
    /// If they have other columns.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if self.columns.is_empty() {
            self.clone_from(other);
        } else if !other.columns.is_empty() {
            let [own, others] = [&*self, other].map(|it| it.columns.iter().map(ColumnSurvey::name));
            if !own.eq(others) || self.left_out.len() != other.left_out.len() {
                return Err(Error::data("the pieces of the table have different columns"));
            }
            self.columns.iter_mut().zip(&other.columns).for_each(|(own, more)| own.merge(more));
            self.left_out.iter_mut().zip(&other.left_out).for_each(|(sum, count)| *sum += count);
            self.n_unexposed += other.n_unexposed;
            self.weights.merge(&other.weights);
            self.sample.merge(&other.sample);
        }
        Ok(())
    }
}

impl ColumnSurvey {
    fn of(dense: Dense<'_>, summary: ColumnSummary) -> Self {
        let (distinct, order) = match dense.values {
            DenseValues::Numeric(values, _) => (binning::distinct_to_keep(values), None),
            DenseValues::Categorical(categories) => {
                let order = categories.order().filter(|order| !order.may_be_arbitrary());
                (Some(Vec::new()), order.map(|order| order.levels().to_vec()))
            }
        };
        Self { summary, distinct, order, is_dated_text: dense.column.is_dated_text() }
    }

    pub fn name(&self) -> &str {
        self.summary.name()
    }

    /// The place of each of `levels` in the column's order, if it has one that holds them all.
    pub fn ranks(&self, levels: &[Level]) -> Option<Vec<f64>> {
        let order = LevelOrder::new(self.order.clone()?);
        levels.iter().map(|level| order.rank(level).map(|rank| rank as f64)).collect()
    }

    fn merge(&mut self, other: &Self) {
        self.summary.merge(&other.summary);
        let both = self.distinct.as_deref().zip(other.distinct.as_deref());
        self.distinct =
            both.and_then(|(own, more)| binning::distinct_to_keep(&[own, more].concat()));
        self.order = self.order.take().or_else(|| other.order.clone());
        self.is_dated_text |= other.is_dated_text;
    }
}
