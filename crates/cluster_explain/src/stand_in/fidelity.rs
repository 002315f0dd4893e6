//! How well an assignment reproduces the labels that a clustering gave.

use serde::Serialize;
use tabsight_base::chance::{self, Design};
use tabsight_base::{Error, Result};

use crate::Assignment;

/// The kinds of stand-in of which the best is taken.
const N_TRIES: f64 = 4.0;

/// The errors of an assignment, beside those of always naming the largest cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Fidelity {
    n_rows: usize,
    n_wrong: usize,
    n_outside_largest: usize,
    is_beyond_chance: bool,
}

impl Fidelity {
    /// Compares `assigned` with the `given` labels.
    ///
    /// # Errors
    ///
    /// If their lengths differ.
    pub fn of(given: &Assignment, assigned: &[u32]) -> Result<Self> {
        given.check_length(assigned.len())?;
        let (n_rows, n_labels) = (assigned.len(), given.sizes().len());
        let n_wrong = given.labels().iter().zip(assigned).filter(|(a, b)| a != b).count();
        let n_outside_largest = n_rows - given.sizes().iter().max().unwrap_or(&0);
        let agreement = || {
            chance::with_classes(assigned, n_labels, given.labels(), n_labels, Design::default())
        };
        let is_beyond_chance =
            n_wrong == 0 || chance::adjust(agreement().p_value, N_TRIES) <= chance::SIGNIFICANCE;
        Ok(Self { n_rows, n_wrong, n_outside_largest, is_beyond_chance })
    }

    /// The share of the labels that are reproduced.
    pub fn share(&self) -> f64 {
        (self.n_rows - self.n_wrong) as f64 / self.n_rows as f64
    }

    /// The errors as a share of those of always naming the largest cluster.
    pub(super) fn relative_error(&self) -> f64 {
        self.n_wrong as f64 / self.n_outside_largest.max(1) as f64
    }

    /// Whether it has fewer errors than `other` on the same rows, by more than their spread.
    pub(super) fn beats(&self, other: &Self) -> bool {
        (self.n_wrong as f64) < other.n_wrong as f64 - (other.n_wrong as f64).sqrt()
    }

    /// Refuses a stand-in whose explanations would be its own rather than the clustering's.
    ///
    /// # Errors
    ///
    /// [`Error::Unsuitable`] unless it halves the error of naming the largest cluster, and is either
    /// perfect or beyond chance.
    pub fn check(&self) -> Result<()> {
        if 2 * self.n_wrong <= self.n_outside_largest && self.is_beyond_chance {
            return Ok(());
        }
        Err(Error::unsuitable(format!(
            "the stand-in has a fidelity of only {:.1}% on {} held-out rows, where always naming the \
             largest cluster gives {:.1}%, so its explanations would be its own. Check that the \
             labels belong to these rows in this order, and give the clustering's own columns, \
             `transform` and `metric`, or a `predict` function",
            100.0 * self.share(),
            tabsight_base::text::grouped(self.n_rows),
            100.0 * Self { n_wrong: self.n_outside_largest, ..*self }.share(),
        )))
    }
}
