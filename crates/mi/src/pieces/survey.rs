//! The first pass over a table in pieces: ranges, levels, weights and, if bins need it, a sample.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use tabsight_base::random::mix;
use tabsight_base::{Dense, DenseValues, Error, Level, Monitor, Result};

use super::Piece;
use super::sample::RowSample;
use crate::binning::{self, Bins};
use crate::weights::WeightSummary;

/// The most levels of a column in a table that is read in pieces.
pub const MAX_LEVELS: usize = 1_000_000;

/// What the pieces seen so far hold. Surveys of different pieces merge.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Survey {
    pub(super) bins: Bins,
    seed: u64,
    /// The features, then the targets.
    pub(super) columns: Vec<ColumnSurvey>,
    pub(super) n_features: usize,
    pub(super) weights: WeightSummary,
    pub(super) left_out: Vec<usize>,
    pub(super) sample: RowSample,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct ColumnSurvey {
    pub name: String,
    pub is_declared: bool,
    pub n_missing: usize,
    /// The least and the greatest number.
    pub extremes: (f64, f64),
    /// The distinct numbers, while `auto` might keep them all.
    pub distinct: Option<Vec<f64>>,
    /// The levels, up to one more than [`MAX_LEVELS`].
    pub levels: BTreeSet<Level>,
}

impl Survey {
    /// A survey of no rows. The `seed` picks the sample from which most rules take their edges.
    pub fn new(bins: Bins, seed: u64) -> Result<Self> {
        bins.check()?;
        let (columns, left_out, weights, sample) = Default::default();
        Ok(Self { bins, seed, columns, n_features: 0, weights, left_out, sample })
    }

    /// Adds a piece whose rows are numbered from `first_row` on. Any numbers will do for the
    /// sample, if no two rows of the table share one.
    pub fn add(&mut self, piece: Piece<'_, '_>, first_row: u64, monitor: &Monitor) -> Result<()> {
        let usable = piece.usable()?;
        let (n_rows, n_features) = (usable.features.n_rows(), piece.features.n_columns());
        let n_drawn = if self.bins.reads_values() { n_rows } else { 0 };
        let first_key = mix(self.seed).wrapping_add(first_row);
        let (rows, mut sample) = self.sample.draw(n_features, n_drawn, first_key);
        let pick = |values: &[f64]| rows.iter().map(|&row| values[row]).collect::<Vec<_>>();
        let look = |dense: Dense<'_>| {
            let drawn = match dense.values {
                DenseValues::Numeric(values, _) => pick(values),
                DenseValues::Categorical(_) => vec![f64::NAN; rows.len()],
            };
            Ok((ColumnSurvey::of(dense), drawn))
        };
        let mut found = usable.features.map_columns(monitor, look)?;
        found.extend(usable.targets.map_columns(monitor, look)?);
        let columns;
        (columns, sample.columns) = found.into_iter().unzip();
        sample.columns.extend(usable.weights.as_deref().map(pick));
        let weights = WeightSummary::of(usable.weights.as_deref(), n_rows);
        self.merge(&Self {
            columns,
            n_features,
            weights,
            left_out: usable.left_out,
            sample,
            ..*self
        })
    }

    /// Adds the pieces that `other` has seen.
    pub fn merge(&mut self, other: &Self) -> Result<()> {
        if self.columns.is_empty() {
            self.clone_from(other);
        } else if !other.columns.is_empty() {
            let [own, others] =
                [&*self, other].map(|survey| survey.columns.iter().map(|c| &c.name));
            if !own.eq(others) || self.left_out.len() != other.left_out.len() {
                return Err(Error::data("the pieces of the table have different columns"));
            }
            self.columns.iter_mut().zip(&other.columns).for_each(|(own, more)| own.merge(more));
            self.left_out.iter_mut().zip(&other.left_out).for_each(|(sum, count)| *sum += count);
            self.weights.merge(&other.weights);
            self.sample.merge(&other.sample);
        }
        Ok(())
    }
}

impl ColumnSurvey {
    fn of(dense: Dense<'_>) -> Self {
        let (mut extremes, mut distinct) = ((f64::INFINITY, f64::NEG_INFINITY), Some(Vec::new()));
        let mut levels = BTreeSet::new();
        match dense.values {
            DenseValues::Numeric(values, range) => {
                (extremes, distinct) = ((range.min, range.max), binning::distinct_to_keep(values));
            }
            DenseValues::Categorical(categories) => {
                levels = categories.levels().iter().take(MAX_LEVELS + 1).cloned().collect();
            }
        }
        let (name, is_declared) =
            (dense.column.name().to_owned(), dense.column.is_declared_categorical());
        Self { name, is_declared, n_missing: dense.n_missing(), extremes, distinct, levels }
    }

    fn merge(&mut self, other: &Self) {
        self.n_missing += other.n_missing;
        self.extremes =
            (self.extremes.0.min(other.extremes.0), self.extremes.1.max(other.extremes.1));
        let both = self.distinct.as_deref().zip(other.distinct.as_deref());
        self.distinct =
            both.and_then(|(own, more)| binning::distinct_to_keep(&[own, more].concat()));
        for level in &other.levels {
            if self.levels.len() <= MAX_LEVELS && !self.levels.contains(level) {
                self.levels.insert(level.clone());
            }
        }
    }
}
