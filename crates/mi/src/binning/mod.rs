//! How a column becomes [`Codes`]: the choice of edges, and the assignment of rows.

mod assign;
mod equal_frequency;
mod equal_width;
mod kmeans;
mod select;

use serde::{Deserialize, Serialize};
use strum::VariantNames;
use tabsight_base::{Dense, DenseValues, Error, Level, Monitor, NumberRange, Result};

use crate::Codes;
pub(crate) use equal_frequency::{MAX_AUTO_BINS, distinct_to_keep};

/// The most bins that can be asked for by number.
pub const MAX_BINS: usize = 10_000;

/// How numeric columns are cut into bins. Categorical columns keep their levels, and missing values
/// are a level of their own.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    strum::EnumString,
    strum::VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Bins {
    /// min(16, n^⅓) bins of equal frequency. A column with no more distinct values keeps them.
    #[default]
    Auto,
    /// n^⅓ bins of equal width.
    Cencov,
    /// 2·n^⅓ bins of equal width.
    Rice,
    /// (2n)^⅓ bins of equal width.
    TerrellScott,
    /// log₂n + 1 bins of equal width.
    Sturges,
    /// Bins 3.49·σ/n^⅓ wide.
    Scott,
    /// Freedman and Diaconis: bins 2·IQR/n^⅓ wide, or Sturges' where the quartiles are equal.
    Fd,
    /// Sturges' count, raised for skewness.
    Doane,
    /// Optimal k-means, with the first k that lowers the sum of squares by 20% or less.
    Kmeans,
    /// This many bins of equal width.
    #[strum(disabled)]
    Count(usize),
}

impl Bins {
    /// The rule called `name`, or an error that lists the rules.
    pub fn named(name: &str) -> Result<Self> {
        name.parse().map_err(|_| Self::refusal(format!("{name:?}")))
    }

    pub(crate) fn check(self) -> Result<()> {
        match self {
            Self::Count(count) if !(2..=MAX_BINS).contains(&count) => Err(Self::refusal(count)),
            _ => Ok(()),
        }
    }

    /// Whether the edges depend on more than a column's length and extremes.
    pub(crate) fn reads_values(self) -> bool {
        matches!(self, Self::Auto | Self::Scott | Self::Fd | Self::Doane | Self::Kmeans)
    }

    fn refusal(value: impl std::fmt::Display) -> Error {
        let rules = Self::VARIANTS.iter().filter(|&&rule| rule != "count");
        let rules: Vec<String> = rules.map(|rule| format!("{rule:?}")).collect();
        let expected = format!("a count from 2 to {MAX_BINS}, or one of {}", rules.join(", "));
        Error::option("bins", value, expected)
    }
}

/// A column's numbers, with what the rules need to know of them.
#[derive(Clone, Copy)]
pub(crate) struct Sample<'a> {
    /// All the column's values or a sample of them; NaN is missing.
    pub values: &'a [f64],
    pub weights: Option<&'a [u64]>,
    /// The distinct values of the whole column, if they are known and few.
    pub distinct: Option<&'a [f64]>,
    /// The extremes and gaps of the whole column.
    pub range: NumberRange,
    /// How many values the whole column has, gaps aside.
    pub n_present: usize,
}

impl Sample<'_> {
    /// The values that are present, each with its weight.
    fn weighted(&self) -> impl Iterator<Item = (f64, u64)> {
        let weight = |row: usize| self.weights.map_or(1, |weights| weights[row]);
        let rows = self.values.iter().enumerate().filter(|(_, value)| !value.is_nan());
        rows.map(move |(row, &value)| (value, weight(row)))
    }
}

/// What the codes of one column stand for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binning {
    /// The bins or levels, in the order of their codes.
    pub scale: Scale,
    /// Whether one more code, the last, stands for a missing value.
    pub has_missing: bool,
}

/// The bins of a numeric column or the levels of a categorical one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Scale {
    /// The minimum, the inner edges and the maximum. A value on an inner edge is in the lower bin.
    /// Empty if every value is missing.
    Edges(Vec<f64>),
    /// The distinct values, ascending.
    Levels(Vec<Level>),
}

impl Binning {
    /// Chooses the bins of `column` and assigns its rows.
    pub(crate) fn apply(
        column: Dense<'_>,
        bins: Bins,
        is_target: bool,
        weights: Option<&[u64]>,
        monitor: &Monitor,
    ) -> Result<(Self, Codes)> {
        let binning = match column.values {
            DenseValues::Numeric(values, range) => {
                let n_present = values.len() - range.n_missing;
                let sample = Sample { values, weights, distinct: None, range, n_present };
                Self::of_numbers(sample, bins, is_target, monitor)?
            }
            DenseValues::Categorical(categories) => Self {
                scale: Scale::Levels(categories.levels().to_vec()),
                has_missing: categories.n_missing() > 0,
            },
        };
        let codes = binning.assign(column)?;
        Ok((binning, codes))
    }

    pub(crate) fn of_numbers(
        sample: Sample<'_>,
        bins: Bins,
        is_target: bool,
        monitor: &Monitor,
    ) -> Result<Self> {
        let NumberRange { min, max, n_missing } = sample.range;
        let inner = match bins {
            _ if min >= max => Vec::new(),
            Bins::Auto => equal_frequency::edges(sample, is_target),
            Bins::Kmeans => kmeans::edges(sample, monitor)?,
            _ => equal_width::edges(sample, bins),
        };
        let edges = if min > max { inner } else { [&[min], &inner[..], &[max]].concat() };
        Ok(Self { scale: Scale::Edges(edges), has_missing: n_missing > 0 })
    }

    /// The number of codes, that for missing values included.
    pub fn n_levels(&self) -> usize {
        let present = match &self.scale {
            Scale::Edges(edges) => edges.len().saturating_sub(1),
            Scale::Levels(levels) => levels.len(),
        };
        present + usize::from(self.has_missing)
    }
}

/// The least whole number whose cube is at least `n`.
fn cube_root_up(n: usize) -> usize {
    let root = (n as f64).cbrt().round() as usize;
    root + usize::from(root.pow(3) < n)
}
