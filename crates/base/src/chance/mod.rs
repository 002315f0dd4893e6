//! Is it beyond chance? The one place for p-values and intervals.
//!
//! The tests allow for weights, which may depend on the outcome, for groups, and for rare levels,
//! rare classes and heavy tails. Each p-value is two-sided and stands for one try. It stays valid
//! far into the tail, so [`adjust`] may allow for millions of tries.
//!
//! ```
//! use tabsight_base::chance::{self, Design};
//!
//! let smokes: Vec<u32> = (0..200).map(|row| u32::from(row < 40)).collect();
//! let is_ill: Vec<u32> = (0..200).map(|row| u32::from(row < 15 || row > 190)).collect();
//! let found = chance::with_classes(&smokes, 2, &is_ill, 2, Design::default());
//! assert!(chance::adjust(found.p_value, 100.0) < chance::SIGNIFICANCE);
//! ```

mod association;
mod design;
mod distribution;
pub(crate) mod interval;
mod levels;
mod ratio;
mod saddlepoint;
mod score;
mod table;

pub use association::{Association, of_table, with_classes, with_values};
pub use design::{Design, OwnedDesign};
pub(crate) use design::{effective_count, sum_of_squares};
pub use distribution::Distribution;
pub use interval::{Estimate, mean, rate, share};
pub use ratio::RatioSums;
pub use score::{ScoreTest, score_p_value};
pub use table::mean_cell_information;

/// The chance of a false claim that one call accepts, over all that it tried.
pub const SIGNIFICANCE: f64 = 0.05;

/// The p-value of the best of `n_tries`, however the tries depend on each other (Bonferroni).
pub fn adjust(p_value: f64, n_tries: f64) -> f64 {
    (p_value * n_tries.max(1.0)).min(1.0)
}

/// Each of `p_values`, allowing for all the others by Holm's (1979) steps.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let (mut adjusted, mut so_far) = (vec![1.0; order.len()], 0.0f64);
    for (n_better, &at) in order.iter().enumerate() {
        so_far = so_far.max(adjust(p_values[at], (order.len() - n_better) as f64));
        adjusted[at] = so_far;
    }
    adjusted
}
