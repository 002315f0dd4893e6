//! How a column becomes [`Codes`]: the choice of edges, and the assignment of rows.

mod assign;
mod equal_frequency;
mod equal_width;
mod kmeans;

use serde::{Deserialize, Serialize};
use strum::VariantNames;
use tabsight_base::{Categories, Dense, DenseValues, Error, Level, Monitor, NumberRange, Result};

use crate::codes::{BYTE_LEVELS, CodeValues, Codes};
pub(crate) use assign::bin;
pub(crate) use equal_frequency::distinct_to_keep;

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
#[non_exhaustive]
pub enum Bins {
    /// min(16, n^⅓) bins of equal frequency, or up to 64 for [`Method::Gain`](crate::Method::Gain).
    /// A column with no more distinct values keeps them.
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

/// What bins are for, which decides how many [`Bins::Auto`] makes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// A side of a count table.
    Feature,
    /// The same, but whole numbers may be classes.
    Target,
    /// The points of a smooth curve: many, and closest in the tails.
    Curve,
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

impl<'a> Sample<'a> {
    /// A whole column.
    pub fn whole(values: &'a [f64], weights: Option<&'a [u64]>, range: NumberRange) -> Self {
        Self { values, weights, distinct: None, range, n_present: values.len() - range.n_missing }
    }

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
    pub coding: Coding,
    /// Whether one more code, the last, stands for a missing value.
    pub has_missing: bool,
}

/// The bins of a numeric column or the levels of a categorical one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Coding {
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
        purpose: Purpose,
        weights: Option<&[u64]>,
        monitor: &Monitor,
    ) -> Result<(Self, Codes)> {
        let binning = match column.values {
            DenseValues::Numeric(values, range) => {
                Self::of_numbers(Sample::whole(values, weights, range), bins, purpose, monitor)?
            }
            DenseValues::Categorical(categories) => Self::of_levels(categories),
        };
        let codes = binning.assign(column)?;
        Ok((binning, codes))
    }

    pub(crate) fn of_levels(categories: &Categories) -> Self {
        let coding = Coding::Levels(categories.levels().to_vec());
        Self { coding, has_missing: categories.n_missing() > 0 }
    }

    pub(crate) fn of_numbers(
        sample: Sample<'_>,
        bins: Bins,
        purpose: Purpose,
        monitor: &Monitor,
    ) -> Result<Self> {
        let NumberRange { min, max, n_missing } = sample.range;
        let inner = match bins {
            _ if min >= max => Vec::new(),
            Bins::Auto => equal_frequency::edges(sample, purpose),
            Bins::Kmeans => kmeans::edges(sample, monitor)?,
            _ => equal_width::edges(sample, bins),
        };
        let edges = if min > max { inner } else { [&[min], &inner[..], &[max]].concat() };
        Ok(Self { coding: Coding::Edges(edges), has_missing: n_missing > 0 })
    }

    /// The codes of numbers, unchecked. Levels give every row the first code.
    pub(crate) fn codes_of(&self, values: &[f64]) -> Codes {
        let inner = match &self.coding {
            Coding::Edges(edges) if edges.len() > 1 => &edges[1..edges.len() - 1],
            _ => &[],
        };
        bin(tabsight_base::simd::level(), values, inner, self.n_levels().max(1))
    }

    /// Where each bin lies, from 0 at the least value to 1 at the greatest: the mean of its
    /// `values` under [`Bins::Auto`], and otherwise its middle. Levels have no positions.
    pub(crate) fn positions(&self, values: &[f64], codes: &Codes, bins: Bins) -> Vec<f64> {
        let Coding::Edges(edges) = &self.coding else { return Vec::new() };
        let (Some(&min), Some(&max)) = (edges.first(), edges.last()) else { return Vec::new() };
        let per_span = 1.0 / (max - min).max(f64::MIN_POSITIVE);
        let mut sums = [[0.0; 2]; BYTE_LEVELS];
        if let (Bins::Auto, CodeValues::Bytes(codes)) = (bins, &codes.values) {
            for (&code, value) in codes.iter().zip(values) {
                let [count, sum] = &mut sums[usize::from(code)];
                (*count, *sum) = (*count + 1.0, *sum + (value - min) * per_span);
            }
        }
        let position = |(bin, ends): (usize, &[f64])| match sums.get(bin) {
            Some(&[count, sum]) if count > 0.0 => sum / count,
            _ => (ends[0].midpoint(ends[1]) - min) * per_span,
        };
        edges.windows(2).enumerate().map(position).collect()
    }

    /// The number of codes, that for missing values included.
    pub fn n_levels(&self) -> usize {
        let present = match &self.coding {
            Coding::Edges(edges) => edges.len().saturating_sub(1),
            Coding::Levels(levels) => levels.len(),
        };
        present + usize::from(self.has_missing)
    }
}

/// The least whole number whose cube is at least `n`.
fn cube_root_up(n: usize) -> usize {
    let root = (n as f64).cbrt().round() as usize;
    root + usize::from(root.pow(3) < n)
}
