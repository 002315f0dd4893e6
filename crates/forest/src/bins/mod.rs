//! Step 1: each column as ordered bins, between which the trees may cut.

mod association;
mod categorical;
mod numeric;

use tabsight_base::{Column, DenseValues, Error, Kind, Level, Result};

use crate::Options;
use tabsight_rules::outcome::Outcome;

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
    pub scale: Scale,
}

/// What the bins hold.
#[derive(Clone, Debug)]
pub(crate) enum Scale {
    /// The cuts between the bins, ascending.
    Numeric(Vec<Cut>),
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
}

impl Binned {
    /// Bins the `values` of `column`, which has a row for each of `outcome`'s.
    pub fn new(
        index: usize,
        column: &Column<'_>,
        values: DenseValues<'_>,
        outcome: &Outcome,
        options: &Options,
    ) -> Result<Self> {
        let (name, kind) = (column.name(), column.kind());
        let given = options.cuts.iter().find(|(known, _)| known == name).map(|(_, cuts)| &cuts[..]);
        let (scale, codes, n_missing) = match values {
            DenseValues::Numeric(values, range) => {
                let cuts = numeric::cuts(values, outcome.weights.as_deref(), kind, given, options);
                let codes = numeric::codes(values, &cuts);
                (Scale::Numeric(cuts), codes, range.n_missing)
            }
            DenseValues::Categorical(_) if given.is_some() => {
                return Err(Error::column(name, "is categorical, so it cannot be given `cuts`"));
            }
            DenseValues::Categorical(categories) => {
                let (bins, codes) = categorical::bin(categories, outcome, options);
                (Scale::Categorical(bins), codes, categories.n_missing())
            }
        };
        Ok(Self { index, name: name.to_owned(), kind, codes, has_missing: n_missing > 0, scale })
    }

    /// Moves each threshold up to the next value. Which side a held-out row between two values
    /// falls on then ignores the column's units, as a round number would not.
    pub fn without_rounding(mut self) -> Self {
        if let Scale::Numeric(cuts) = &mut self.scale {
            cuts.iter_mut().for_each(|cut| cut.threshold = cut.unrounded);
        }
        self
    }

    /// The number of bins of values that are present.
    pub fn n_present(&self) -> usize {
        match &self.scale {
            Scale::Numeric(cuts) => cuts.len() + 1,
            Scale::Categorical(bins) => bins.len(),
        }
    }

    pub fn n_bins(&self) -> usize {
        self.n_present() + usize::from(self.has_missing)
    }

    pub fn can_split(&self) -> bool {
        self.n_bins() > 1
    }
}
