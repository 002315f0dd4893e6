//! Intervals from sums alone, for tables whose rows are not at hand.

use serde::{Deserialize, Serialize};

use super::{Estimate, SIGNIFICANCE};
use crate::tails::student_critical;

/// From this many units on, Student's critical value is the normal one to three digits.
const MANY_UNITS: f64 = 2000.0;
const NORMAL_CRITICAL: f64 = 1.959_963_984_540_054;

/// Sums over independent units, rows or groups, for the ratio Σa / Σb.
///
/// A unit's a is its weighted amount, and its b its weight or its weighted exposure.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct RatioSums {
    pub n_units: f64,
    pub a: f64,
    pub b: f64,
    pub aa: f64,
    pub ab: f64,
    pub bb: f64,
}

impl RatioSums {
    /// Adds one unit.
    pub fn add(&mut self, a: f64, b: f64) {
        self.n_units += 1.0;
        (self.a, self.b) = (self.a + a, self.b + b);
        (self.aa, self.ab, self.bb) = (self.aa + a * a, self.ab + a * b, self.bb + b * b);
    }

    /// The ratio as a mean, unless Σb is 0.
    pub fn mean(&self) -> Option<Estimate> {
        let (value, variance) = self.ratio()?;
        let reach = self.critical() * variance.sqrt();
        let reach = if self.n_units > 1.0 { reach } else { f64::INFINITY };
        Some(Estimate { value, low: value - reach, high: value + reach })
    }

    /// The ratio as a share of `n_rows` rows, unless Σb is 0.
    pub fn share(&self, n_rows: f64) -> Option<Estimate> {
        let (value, variance) = self.ratio()?;
        let (value, is_pure) = (value.clamp(0.0, 1.0), value <= 0.0 || value > 1.0 - 1e-12);
        let effective_rows = match is_pure || self.n_units < 2.0 {
            true => self.b * self.b / self.bb,
            false => (value * (1.0 - value) / variance * n_rows / (n_rows - 1.0)).min(n_rows),
        };
        Some(Estimate::wilson(value, effective_rows, self.critical()))
    }

    /// The ratio as events per unit of exposure, unless Σb is 0. The weights have a mean of 1.
    pub fn rate(&self) -> Option<Estimate> {
        let (value, variance) = self.ratio()?;
        let seen = if value > 0.0 { variance / value } else { 0.0 };
        Some(Estimate::poisson(value, seen.max(1.0 / self.b), self.critical()))
    }

    fn ratio(&self) -> Option<(f64, f64)> {
        let value = self.a / self.b;
        let squares = (self.aa - 2.0 * value * self.ab + value * value * self.bb).max(0.0);
        let variance = squares / (self.b * self.b) * self.n_units / (self.n_units - 1.0).max(1.0);
        (self.b > 0.0).then_some((value, variance))
    }

    fn critical(&self) -> f64 {
        match self.b * self.b / self.bb {
            MANY_UNITS.. => NORMAL_CRITICAL,
            units => student_critical(SIGNIFICANCE, (units - 1.0).max(1.0)),
        }
    }
}
