//! Step 1: each column as ordered bins, between which the trees may cut.

mod categorical;
mod numeric;
mod ordered;
mod tails;

use std::sync::Arc;

use tabsight_base::chance::{self, Association, Design};
use tabsight_base::cuts::whole_weights;
use tabsight_base::{Column, DenseValues, Error, Groups, Kind, Level, Result};
use tabsight_rules::outcome::{Labels, Outcome};

use crate::{Feature, Options};

/// The chance that a column of noise passes one of the tests here. It is small, since each column
/// is tested on its own and every tree would believe a false result.
const STRICT_SIGNIFICANCE: f64 = 0.001;

/// A rule needs this many independent rows on each side, or this share of a small table.
const FEWEST_ROWS: f64 = 5.0;
const SMALL_TABLE_SHARE: f64 = 0.05;

/// The bins of a flag, or of a few levels.
const FEW_BINS: usize = 5;

/// What the columns of one forest share as they are binned.
pub(crate) struct Binner<'a> {
    pub outcome: &'a Outcome,
    pub design: Design<'a>,
    whole_weights: Option<Vec<u64>>,
    /// Each output's weighted sum of squares about its mean.
    squares: Vec<f64>,
    pub options: &'a Options,
}

/// A column as a bin per row. Cut `c` sends the bins below `c` to the left.
#[derive(Clone, Debug)]
pub(crate) struct Binned {
    /// The column's position in its table.
    pub index: usize,
    pub name: String,
    pub kind: Kind,
    /// Each row's bin; a missing value has the bin `n_present()`.
    pub codes: Vec<u8>,
    pub has_missing: bool,
    /// The typical value that blanks were binned as, if they are too few to choose their own side.
    pub blank: Option<Level>,
    pub bins: Bins,
}

/// What the bins hold.
#[derive(Clone, Debug)]
pub(crate) enum Bins {
    /// The cuts between the bins, ascending.
    Numeric(Vec<Cut>),
    /// Cuts at positions in `order`, which has the levels from low to high.
    Ordered { order: Arc<[Level]>, cuts: Vec<Cut> },
    /// Each bin's levels.
    Categorical(Vec<Vec<Level>>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cut {
    pub threshold: f64,
    /// The first value above the cut, or the user's own cut.
    pub unrounded: f64,
    pub origin: Origin,
}

/// What makes a cut the same cut on other rows of the same column.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Origin {
    Quantile(usize),
    /// The bits of the value at which it lies.
    Value(u64),
    AboveCommonest,
    Tail {
        is_upper: bool,
    },
}

/// Whether the outcome differs between the levels that `codes` give its rows.
pub(crate) fn association(
    codes: &[u32],
    n_levels: usize,
    outcome: &Outcome,
    design: Design<'_>,
) -> Association {
    match &outcome.labels {
        Labels::Classes { codes: classes, n_classes } => {
            chance::with_classes(codes, n_levels, classes, *n_classes, design)
        }
        Labels::Values { values, .. } => chance::with_values(codes, n_levels, values, design),
    }
}

impl Origin {
    /// Which of the `q`-quantiles this is, from 1.
    pub fn quantile(self) -> Option<usize> {
        if let Self::Quantile(rank) = self { Some(rank) } else { None }
    }
}

/// Moves blanks to the bin of the typical value, and returns it, unless they are many.
fn bin_rare_blanks(column: &Column<'_>, design: Design<'_>, codes: &mut [u8]) -> Option<Level> {
    let typical = Feature::typical_blank(column, design.weights)?;
    // Of a categorical column, these are the positions of the levels.
    let values = column.to_vec();
    let wanted = match column.categories() {
        Some(categories) => categories.levels().binary_search(&typical).ok()? as f64,
        None => typical.as_number()?,
    };
    let bin = codes[values.iter().position(|&value| value == wanted)?];
    codes.iter_mut().zip(values).filter(|it| it.1.is_nan()).for_each(|it| *it.0 = bin);
    Some(typical)
}

impl Cut {
    fn new(cut: tabsight_rules::cuts::Cut, origin: Origin) -> Self {
        Self { threshold: cut.threshold, unrounded: cut.unrounded, origin }
    }
}

impl<'a> Binner<'a> {
    pub fn new(outcome: &'a Outcome, groups: Option<&'a Groups>, options: &'a Options) -> Self {
        let (mut sums, mut squares) = (vec![0.0; outcome.width()], vec![0.0; outcome.width()]);
        for row in 0..outcome.n_rows() {
            let (output, value) = outcome.entry(row);
            sums[output] += outcome.weight(row) * value;
            squares[output] += outcome.weight(row) * value * value;
        }
        for (squares, sum) in squares.iter_mut().zip(sums) {
            *squares -= sum * sum / outcome.n_rows() as f64;
        }
        let weights = outcome.weights.as_deref();
        let (design, whole_weights) = (Design::new(weights, groups), weights.map(whole_weights));
        Self { outcome, design, whole_weights, squares, options }
    }

    /// Bins the `values` of `column`, which has a row for each of the outcome's.
    pub fn bin(
        &self,
        index: usize,
        column: &Column<'_>,
        values: DenseValues<'_>,
    ) -> Result<Binned> {
        let (name, kind) = (column.name(), column.kind());
        let given = self.options.cuts.iter().find(|(known, _)| known == name);
        let (bins, mut codes, n_missing) = match values {
            DenseValues::Numeric(values, range) => {
                let (cuts, codes) = self.cut(values, kind, given.map(|(_, cuts)| &cuts[..]));
                (Bins::Numeric(cuts), codes, range.n_missing)
            }
            DenseValues::Categorical(_) if given.is_some() => {
                return Err(Error::column(name, "is categorical, so it cannot be given `cuts`"));
            }
            DenseValues::Categorical(categories) => {
                let (bins, codes) = match self.cut_order(categories) {
                    Some(ordered) => ordered,
                    None => self.sort_common_levels(column, categories)?,
                };
                (bins, codes, categories.n_missing())
            }
        };
        let blank = (n_missing > 0).then(|| bin_rare_blanks(column, self.design, &mut codes));
        let (has_missing, blank) = (matches!(blank, Some(None)), blank.flatten());
        Ok(Binned { index, name: name.to_owned(), kind, codes, has_missing, blank, bins })
    }

    /// The rows that each side of a rule needs. A group counts as one.
    pub fn fewest_rows(&self) -> usize {
        let n_rows = self.outcome.n_rows();
        let n_independent = self.design.groups.map_or(n_rows, Groups::n_groups) as f64;
        let share = (FEWEST_ROWS / n_independent).min(SMALL_TABLE_SHARE);
        (share * n_rows as f64).round().max(1.0) as usize
    }

    /// What `row` adds to `output`.
    fn output(&self, row: usize, output: usize) -> f64 {
        let (own, value) = self.outcome.entry(row);
        if own == output { value } else { 0.0 }
    }
}

impl Binned {
    /// Moves each threshold up to the next value. Which side a held-out row between two values
    /// falls on then ignores the column's units, as a round number would not.
    pub fn without_rounding(mut self) -> Self {
        if let Bins::Numeric(cuts) = &mut self.bins {
            cuts.iter_mut().for_each(|cut| cut.threshold = cut.unrounded);
        }
        self
    }

    /// The number of bins of values that are present.
    pub fn n_present(&self) -> usize {
        match &self.bins {
            Bins::Numeric(cuts) | Bins::Ordered { cuts, .. } => cuts.len() + 1,
            Bins::Categorical(bins) => bins.len(),
        }
    }

    pub fn n_bins(&self) -> usize {
        self.n_present() + usize::from(self.has_missing)
    }

    pub fn has_few_cuts(&self) -> bool {
        self.n_bins() <= FEW_BINS
    }

    pub fn can_split(&self) -> bool {
        self.n_bins() > 1
    }
}
