//! Step 6: the rules' outputs, and the weights that combine them.

mod logistic;
mod ridge;

use tabsight_base::{Monitor, Result};

use crate::Aggregation;
use tabsight_rules::membership::Membership;
use tabsight_rules::outcome::Outcome;
use tabsight_rules::patterns::Patterns;

/// A rule's mean outcome inside and outside, per output.
pub(crate) struct Outputs {
    pub then: Vec<f64>,
    pub otherwise: Vec<f64>,
    pub support: (usize, usize),
}

impl Outputs {
    fn jump(&self, output: usize) -> f64 {
        self.then[output] - self.otherwise[output]
    }
}

/// The score of output k is `intercept[k] + Σ weight · (then[k] or otherwise[k])`.
pub(crate) struct Combination {
    pub intercept: Vec<f64>,
    pub weights: Vec<f64>,
    pub penalty: Option<f64>,
}

/// The rules' outputs, and a combination for each of several numbers of leading rules.
pub(crate) struct Weighted {
    pub mean: Vec<f64>,
    pub outputs: Vec<Outputs>,
    pub combinations: Vec<Combination>,
}

/// Fits, on `rows`, the first rules of `membership` for each of the ascending `sizes`.
pub(crate) fn weigh(
    membership: &Membership,
    rows: &[usize],
    outcome: &Outcome,
    aggregation: Aggregation,
    sizes: &[usize],
    seed: u64,
    monitor: &Monitor,
) -> Result<Weighted> {
    let patterns = Patterns::new(membership, rows, outcome, monitor)?;
    let mean = patterns.overall().means().unwrap_or_else(|| vec![0.0; outcome.width()]);
    let outputs = patterns.sides(monitor)?.into_iter().map(|[inside, outside]| Outputs {
        then: inside.means().unwrap_or_else(|| mean.clone()),
        otherwise: outside.means().unwrap_or_else(|| mean.clone()),
        support: (inside.n_rows, outside.n_rows),
    });
    let outputs: Vec<Outputs> = outputs.collect();
    let average = |&size: &usize| Combination {
        intercept: if size == 0 { mean.clone() } else { vec![0.0; mean.len()] },
        weights: vec![1.0 / size as f64; size],
        penalty: None,
    };
    let combinations = match aggregation {
        _ if outcome.is_regression() => {
            ridge::fit(membership, rows, outcome, &outputs, sizes, seed, monitor)?
        }
        Aggregation::Weighted => logistic::fit(&patterns, &mean, &outputs, sizes, monitor)?,
        Aggregation::Average => sizes.iter().map(average).collect(),
    };
    Ok(Weighted { mean, outputs, combinations })
}
