//! Step 6: the rules' outputs, and the weights that combine them.

mod logistic;
mod ridge;

use tabsight_base::{Monitor, Result};

use crate::Condition;
use crate::problem::{Combiner, Problem};
use crate::selection::Selected;
use tabsight_rules::membership::Membership;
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

impl Problem<'_, '_> {
    /// Applies the `selected` rules to all rows. Fits, on `rows`, the weights of the first rules
    /// for each of the ascending `sizes`.
    pub fn weigh(
        &self,
        selected: &[Selected],
        rows: &[usize],
        sizes: &[usize],
        seed: u64,
        monitor: &Monitor,
    ) -> Result<(Membership, Weighted)> {
        let rules: Vec<&[Condition]> = selected.iter().map(|path| &path.conditions[..]).collect();
        let membership = Membership::new(&rules, &self.dataset.features, monitor)?;
        let patterns = Patterns::new(&membership, rows, &self.outcome, monitor)?;
        let mean = patterns.overall().means().unwrap_or_else(|| vec![0.0; self.outcome.width()]);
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
        let combinations = match self.combiner {
            Combiner::Ridge => {
                let folds = ridge::folds(rows, self.groups(), seed)?;
                ridge::fit(&membership, &folds, &self.outcome, &outputs, sizes, monitor)?
            }
            Combiner::Logistic => logistic::fit(&patterns, &mean, &outputs, sizes, monitor)?,
            Combiner::Average => sizes.iter().map(average).collect(),
        };
        Ok((membership, Weighted { mean, outputs, combinations }))
    }
}
