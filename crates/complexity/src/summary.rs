//! Summaries of a measure's many values.

use tabsight_base::{Error, NumberRange, Result, quantile};

/// The most bins of a histogram.
pub const MAX_BINS: usize = 100_000;

/// A way to turn many values into one or a few.
///
/// Spread, skewness and kurtosis are 0 where all values are equal, a single value included.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr, strum::VariantNames,
)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Summary {
    /// The mean.
    Mean,
    /// The standard deviation, with n − 1.
    Sd,
    /// The variance, with n − 1.
    Var,
    /// The smallest value.
    Min,
    /// The largest value.
    Max,
    /// The median.
    Median,
    /// The distance between the quartiles, which are interpolated linearly.
    Iqr,
    /// Five values: the inverse of the empirical distribution at 0, 25, 50, 75 and 100%.
    Quantiles,
    /// The third central moment over the cube of `Sd`.
    Skewness,
    /// The fourth central moment over the fourth power of `Sd`, less 3.
    Kurtosis,
    /// The share of the values in each bin of a [`Histogram`].
    Histogram,
    /// The values themselves.
    Return,
}

/// Bins of equal width. A value on an edge falls in the lower bin, and one outside in none.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Histogram {
    /// How many bins there are; 10 by default.
    pub bins: usize,
    /// Their outer edges; by default, the extremes of the values.
    pub range: Option<(f64, f64)>,
}

impl Default for Histogram {
    fn default() -> Self {
        Self { bins: 10, range: None }
    }
}

impl Summary {
    /// The summary of `values`, which must be finite and not empty.
    ///
    /// # Errors
    ///
    /// If they are not, or the histogram has too many bins or an empty range.
    pub fn of(self, values: &[f64], histogram: Histogram) -> Result<Vec<f64>> {
        let range = NumberRange::of(values);
        if range.n_missing > 0 || !(range.max - range.min).is_finite() {
            return Err(Error::data("a summary needs at least one value, and all must be finite"));
        }
        let sorted = || quantile::sorted_present(values);
        let (n, span) = (values.len() as f64, range.max - range.min);
        // Moments are taken in units of the range, where no power overflows.
        let powers = |order: i32| -> f64 {
            let mean = Self::mean(values);
            values.iter().map(|value| ((value - mean) / span).powi(order)).sum()
        };
        let sd = || (powers(2) / (n - 1.0)).sqrt();
        Ok(vec![match self {
            Self::Sd | Self::Var | Self::Skewness | Self::Kurtosis if span == 0.0 => 0.0,
            Self::Mean => Self::mean(values),
            Self::Sd => sd() * span,
            Self::Var => (sd() * span).powi(2),
            Self::Skewness => powers(3) / n / sd().powi(3),
            Self::Kurtosis => powers(4) / n / sd().powi(4) - 3.0,
            Self::Min => range.min,
            Self::Max => range.max,
            Self::Median => quantile::linear(&sorted(), 0.5),
            Self::Iqr => {
                let sorted = sorted();
                quantile::linear(&sorted, 0.75) - quantile::linear(&sorted, 0.25)
            }
            Self::Quantiles => {
                let sorted = sorted();
                let at = |quarter| quantile::inverse_cdf(&sorted, f64::from(quarter) / 4.0);
                return Ok((0..=4).map(at).collect());
            }
            Self::Return => return Ok(values.to_vec()),
            Self::Histogram => return histogram.shares(values, range),
        }])
    }

    pub(crate) fn mean(values: &[f64]) -> f64 {
        values.iter().sum::<f64>() / values.len() as f64
    }
}

impl Histogram {
    fn shares(self, values: &[f64], extremes: NumberRange) -> Result<Vec<f64>> {
        if !(1..=MAX_BINS).contains(&self.bins) {
            return Err(Error::option("bins", self.bins, format!("1 to {MAX_BINS}")));
        }
        let (low, high) = self.range.unwrap_or((extremes.min, extremes.max));
        if self.range.is_some() && !(low < high && (high - low).is_finite()) {
            let expected = "two finite numbers, the smaller first";
            return Err(Error::option("range", format!("({low}, {high})"), expected));
        }
        let width = (high - low) / self.bins as f64;
        let edges: Vec<f64> = (1..self.bins).map(|bin| low + bin as f64 * width).collect();
        let mut counts = vec![0usize; self.bins];
        for value in values.iter().filter(|value| (low..=high).contains(*value)) {
            counts[edges.partition_point(|edge| edge < value)] += 1;
        }
        Ok(counts.into_iter().map(|count| count as f64 / values.len() as f64).collect())
    }
}
