//! Sample weights as whole numbers, so that their sums are exact in any order.

use serde::{Deserialize, Serialize};
use tabsight_base::{Error, Result};

/// What must be known of all the weights before any is rounded. Summaries of pieces merge.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct WeightSummary {
    pub n_rows: usize,
    /// 0 if the rows have no weights.
    largest: f64,
    /// Σw and Σw², with w relative to the largest, which keeps both finite.
    sums: [f64; 2],
}

impl WeightSummary {
    pub fn of(weights: Option<&[f64]>, n_rows: usize) -> Self {
        let weights = weights.unwrap_or_default();
        let largest = weights.iter().copied().fold(0.0, f64::max);
        let relative = weights.iter().map(|weight| weight / largest);
        let sums = relative.fold([0.0; 2], |[sum, squares], w| [sum + w, squares + w * w]);
        Self { n_rows, largest, sums }
    }

    pub fn merge(&mut self, other: &Self) {
        let largest = self.largest.max(other.largest);
        let rescaled = |part: &Self| {
            let ratio = if largest > 0.0 { part.largest / largest } else { 0.0 };
            [part.sums[0] * ratio, part.sums[1] * ratio * ratio]
        };
        let (own, more) = (rescaled(self), rescaled(other));
        let sums = [own[0] + more[0], own[1] + more[1]];
        *self = Self { n_rows: self.n_rows + other.n_rows, largest, sums };
    }

    /// Less `n_rows` rows, taken to be of the usual weight.
    pub fn without(self, n_rows: usize) -> Self {
        let share = 1.0 - n_rows as f64 / self.n_rows as f64;
        Self { n_rows: self.n_rows - n_rows, sums: self.sums.map(|sum| sum * share), ..self }
    }

    pub fn is_weighted(&self) -> bool {
        self.largest > 0.0
    }

    /// Refuses a second reading of a table that found another number of rows.
    pub fn check_rows(&self, n_rows: usize) -> Result<()> {
        if n_rows == self.n_rows {
            return Ok(());
        }
        Err(Error::data(format!(
            "the table had {} usable rows when first read and {n_rows} when read again; make its \
             source repeatable",
            self.n_rows
        )))
    }

    /// Kish's effective sample size, (Σw)²/Σw².
    pub fn effective_rows(&self) -> f64 {
        if self.is_weighted() { self.sums[0].powi(2) / self.sums[1] } else { self.n_rows as f64 }
    }

    /// Scales by a power of two, which keeps ratios exact, as far as the total stays below 2⁶².
    pub fn to_units(self, weights: &[f64]) -> Vec<u64> {
        let exponent = self.exponent();
        let units = |weight: f64| libm::scalbn(weight.min(self.largest), exponent) as u64;
        weights.iter().map(|&weight| units(weight).max((weight > 0.0).into())).collect()
    }

    pub fn to_weight(self, units: u64) -> f64 {
        libm::scalbn(units as f64, if self.is_weighted() { -self.exponent() } else { 0 })
    }

    /// The `weights` in proportion to the mean of all.
    pub fn relative(&self, weights: &[f64]) -> Vec<f64> {
        let mean = self.sums[0] / self.n_rows as f64;
        weights.iter().map(|weight| weight / self.largest / mean).collect()
    }

    fn exponent(&self) -> i32 {
        tabsight_base::cuts::whole_weight_exponent(self.largest, self.n_rows)
    }
}

/// The summary and the whole-number weights of a table held in one piece.
pub(crate) fn in_units(
    weights: Option<&[f64]>,
    n_rows: usize,
) -> (WeightSummary, Option<Vec<u64>>) {
    let summary = WeightSummary::of(weights, n_rows);
    (summary, weights.map(|weights| summary.to_units(weights)))
}
