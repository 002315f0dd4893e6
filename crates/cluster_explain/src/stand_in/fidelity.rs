//! How well an assignment reproduces the labels that a clustering gave.

use tabsight_base::{Error, Result};

use crate::Assignment;

/// The errors of an assignment, beside those of always naming the largest cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fidelity {
    n_rows: usize,
    n_wrong: usize,
    n_outside_largest: usize,
}

impl Fidelity {
    /// Compares `assigned` with the `given` labels.
    pub fn of(given: &Assignment, assigned: &[u32]) -> Result<Self> {
        given.check_length(assigned.len())?;
        let n_wrong = given.labels().iter().zip(assigned).filter(|(a, b)| a != b).count();
        let largest = given.sizes().iter().max().unwrap_or(&0);
        Ok(Self { n_rows: assigned.len(), n_wrong, n_outside_largest: assigned.len() - largest })
    }

    /// The share of the labels that are reproduced.
    pub fn share(&self) -> f64 {
        (self.n_rows - self.n_wrong) as f64 / self.n_rows as f64
    }

    /// Refuses a stand-in that does less than halve the error of naming the largest cluster.
    pub fn check(&self) -> Result<()> {
        if 2 * self.n_wrong <= self.n_outside_largest {
            return Ok(());
        }
        Err(Error::data(format!(
            "the nearest-neighbour stand-in has a fidelity of only {:.1}%, where always naming the \
             largest cluster gives {:.1}%, so its explanations would be its own. Check that the \
             labels belong to these rows in this order, and give the clustering's own columns, \
             `transform` and `metric`, or a `predict` function",
            100.0 * self.share(),
            100.0 * Self { n_wrong: self.n_outside_largest, ..*self }.share(),
        )))
    }
}
