//! A model's residuals row by row, beside a contrast, for the test of one candidate.

use serde::{Deserialize, Serialize};
use tabsight_base::{Monitor, Result};

use super::pairs::RUN;
use super::rows::{Rows, Scratch};
use super::{Key, Packed, Predictor, Summand};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ResidualsQuery {
    pub predictor: Predictor,
    pub output: usize,
    /// A row's contrast is the sum of its entries in these tables.
    pub contrast: Vec<(Key, Vec<f64>)>,
    /// One row in this many is listed.
    pub thinning: usize,
}

/// Residuals and variances are without their weights. Absent weights or groups are empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Residuals {
    pub residuals: Vec<f64>,
    pub variances: Vec<f64>,
    pub contrast: Vec<f64>,
    pub weights: Vec<f64>,
    pub groups: Vec<u64>,
}

impl Residuals {
    pub fn append(&mut self, other: &Self) {
        self.residuals.extend(&other.residuals);
        self.variances.extend(&other.variances);
        self.contrast.extend(&other.contrast);
        self.weights.extend(&other.weights);
        self.groups.extend(&other.groups);
    }
}

impl Packed {
    pub(super) fn residuals(&self, query: &ResidualsQuery, monitor: &Monitor) -> Result<Residuals> {
        let rows = Rows::new(self, &query.predictor, &Summand::Gradient)?;
        let (outcome, width) = (self.outcome()?, rows.n_scores());
        let keys: Vec<&Key> = query.contrast.iter().map(|(key, _)| key).collect();
        let codes = self.all_codes(&keys)?;
        let (mut found, mut scratch) = (Residuals::default(), Scratch::default());
        for run in self.runs(RUN, query.thinning) {
            monitor.check()?;
            rows.evaluate(run.clone(), &mut scratch);
            let start = found.contrast.len();
            found.contrast.resize(start + run.len(), 0.0);
            for (codes, (_, table)) in codes.iter().zip(&query.contrast) {
                let sums = found.contrast[start..].iter_mut();
                codes.zip(run.start, sums, |sum, code| *sum += table[code]);
            }
            for (at, row) in run.clone().enumerate() {
                let weight = rows.weight(row).max(f64::MIN_POSITIVE);
                found.residuals.push(scratch.gradients[at * width + query.output] / weight);
                found.variances.push(scratch.curvatures[at * width + query.output] / weight);
                found.weights.extend(outcome.weights.as_ref().map(|_| weight));
            }
            found.groups.extend(outcome.groups.iter().flat_map(|all| &all[run.clone()]));
        }
        Ok(found)
    }
}
