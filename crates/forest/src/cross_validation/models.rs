//! The models of one fold: one forest, and weights for each number of its rules.

use rayon::prelude::*;
use tabsight_additive::to_probabilities;
use tabsight_base::folds::Fold;
use tabsight_base::{DenseValues, Error, Monitor, NumberRange, Result};
use tabsight_rules::patterns::{Patterns, Totals};

use crate::bins::{Binned, Binner};
use crate::problem::{Combiner, Problem};
use crate::selection::{Identity, select};
use crate::trees::Forest;
use crate::weights::{Combination, Outputs};

/// One fold's models, one for each number of rules that some p0 selects.
pub(super) struct FoldModels {
    pub identities: Vec<Identity>,
    /// The model of each p0.
    pub model_at: Vec<usize>,
    /// Each model's rules with a positive weight.
    pub weighted: Vec<Vec<usize>>,
    pub tested: Vec<Totals>,
    /// Each model's predictions for the patterns of `tested`.
    pub predictions: Vec<Vec<f64>>,
    /// The classes that have no training row.
    pub unseen_classes: Vec<usize>,
}

impl FoldModels {
    /// Fits a model for each p0 of the descending `grid`.
    pub fn fit(
        problem: &Problem<'_, '_>,
        fold: &Fold,
        grid: &[f64],
        seed: u64,
        monitor: &Monitor,
    ) -> Result<Self> {
        let unseen_classes = unseen_classes(problem, &fold.train)?;
        let options = problem.options;
        let table = problem.dataset.features.select(&problem.usable).take_rows(&fold.train);
        let outcome = problem.outcome.take(&fold.train);
        let groups = problem.groups().map(|groups| groups.take(&fold.train));
        let binner = Binner::new(&outcome, groups.as_ref(), options);
        let columns = table.columns().par_iter().zip(&problem.usable).map(|(column, &index)| {
            monitor.check()?;
            let numbers = if column.categories().is_none() { column.to_vec() } else { Vec::new() };
            let numeric = DenseValues::Numeric(&numbers, NumberRange::of(&numbers));
            let values = column.categories().map_or(numeric, DenseValues::Categorical);
            binner.bin(index, column, values).map(Binned::without_rounding)
        });
        let mut columns: Vec<Binned> = columns.collect::<Result<_>>()?;
        columns.retain(Binned::can_split);
        let paths = Forest::new(&columns, &outcome, options, seed, monitor)?.grow(monitor, 0)?;
        let (p0, most) = (grid[grid.len() - 1], options.max_rules);
        let selected = select(&paths, &columns, &binner, p0, most, monitor)?.rules;

        let size = |&p0: &f64| selected.partition_point(|path| path.frequency > p0);
        let mut sizes: Vec<usize> = grid.iter().map(size).collect();
        sizes.dedup();
        let model_at = grid.iter().map(|p0| sizes.partition_point(|&fewer| fewer < size(p0)));
        let model_at = model_at.collect();
        let (membership, fitted) = problem.weigh(&selected, &fold.train, &sizes, seed, monitor)?;
        let tested = Patterns::new(&membership, &fold.test, &problem.outcome, monitor)?;
        let (mut weighted, mut predictions) = (Vec::new(), Vec::new());
        for combination in &fitted.combinations {
            monitor.check()?;
            let weights = &combination.weights;
            weighted.push((0..weights.len()).filter(|&rule| weights[rule] > 0.0).collect());
            predictions.push(predict(&tested, &fitted.outputs, combination, problem.combiner));
        }
        let identities = selected.into_iter().map(|path| path.identity).collect();
        let tested = tested.totals;
        Ok(Self { identities, model_at, weighted, tested, predictions, unseen_classes })
    }
}

/// The classes that `rows` lack. Refuses rows of one class, whose model would predict a constant.
fn unseen_classes(problem: &Problem<'_, '_>, rows: &[usize]) -> Result<Vec<usize>> {
    let Some(codes) = problem.class_codes() else { return Ok(Vec::new()) };
    let mut is_seen = vec![false; problem.classes.len()];
    rows.iter().for_each(|&row| is_seen[codes[row] as usize] = true);
    let (seen, unseen): (Vec<usize>, _) = (0..is_seen.len()).partition(|&class| is_seen[class]);
    if let [only] = seen[..] {
        return Err(Error::unsuitable(format!(
            "a fold has only the class {:?} to train on, so its error would mean nothing; at least \
             two classes need rows, or groups, in more than one fold",
            problem.classes[only].to_string()
        )));
    }
    Ok(unseen)
}

fn predict(
    patterns: &Patterns<'_>,
    outputs: &[Outputs],
    combination: &Combination,
    combiner: Combiner,
) -> Vec<f64> {
    let mut predictions = combination.intercept.repeat(patterns.totals.len());
    for (pattern, scores) in predictions.chunks_exact_mut(patterns.width).enumerate() {
        for (at, (rule, weight)) in outputs.iter().zip(&combination.weights).enumerate() {
            let output = if patterns.holds(pattern, at) { &rule.then } else { &rule.otherwise };
            scores.iter_mut().zip(output).for_each(|(score, output)| *score += weight * output);
        }
        if combiner == Combiner::Logistic {
            _ = to_probabilities(scores);
        }
    }
    predictions
}
