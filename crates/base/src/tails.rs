//! Tail probabilities, for tests of whether a column does better than chance.

/// The chance that a standard normal variable lies below `z`.
pub fn normal_below(z: f64) -> f64 {
    libm::erfc(-z / std::f64::consts::SQRT_2) / 2.0
}

/// The chance that a scaled χ² with this mean and variance lies above `statistic`, by Wilson and
/// Hilferty's cube root.
pub fn chi_square_above(statistic: f64, mean: f64, variance: f64) -> f64 {
    let spread = variance / (9.0 * mean * mean);
    normal_below((1.0 - spread - (statistic / mean).cbrt()) / spread.sqrt())
}
